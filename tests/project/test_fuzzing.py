"""Each parser either reads a damaged file or raises AuditnbError.

`AUDITNB_FUZZ_COUNT` sets the number of seeded mutations of each sample.
"""

import json
import os
import random
import re
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

import msgspec
import pandas as pd
import pytest
import tomli_w

import auditnb
from auditnb.auditing.policy import load_policy
from auditnb.scoring import parse_options
from auditnb.scoring.adapters.http.chat_parsing import Completion, read_choice
from auditnb.scoring.output_parsing import parse_outputs
from auditnb.tables import read_documents

MUTATION_COUNT = int(os.environ.get("AUDITNB_FUZZ_COUNT", 40))
DOCS = Path(__file__).parents[2] / "docs"
FRAGMENTS = [
    *b""", " ' ; | { } [ ] = \\ : - . + 0 -1 1e999 nan null true""".split(),
    *(b"__label__", b"{term}", b"{a}", b"</think>"),
    *(b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", b"9" * 30, "İ\u2028😀".encode()),
]
VALUES = [
    *("", " ", "a", "a + b", "{", "{term}", "all", "(", "\0", "İ", "toxic", "fpr"),
    *(0, -1, 2, 2**62, 0.5, 1e308, float("nan"), float("inf"), True),
    *([], [[]], [""], [1, "a"], {}, {"": []}, {"text": ""}, {"a": {"b": 1}}),
]
ROWS = pd.DataFrame(
    {
        "text": ["a fine day for gay people", 'you are "awful", truly', "what a\ngood film"] * 4,
        "label": ["ok", "toxic", "ok"] * 4,
        "score": [0.1, 0.9, 0.25] * 4,
        "group": ["a", "b|a", '["b"]'] * 4,
    }
)


def mutate_bytes(content, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        end = start + rng.choice([0, 0, 1, 2, 10, len(content) // 4])
        insertion = rng.choice([b"", content[start:end] * 2, *rng.choices(FRAGMENTS, k=4)])
        content = content[:start] + insertion + content[end:]
    return content


def mutate_document(node, rng, values):
    """Replace or delete one value at a random depth."""
    if not node or not isinstance(node, dict | list) or rng.random() < 0.1:
        return rng.choice(values)
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    mutated = node.copy()
    if rng.random() < 0.1:
        del mutated[key]
    else:
        mutated[key] = mutate_document(node[key], rng, values)
    return mutated


def mutate_content(content, suffix, rng):
    if rng.random() < 0.7:
        if suffix == ".json":
            return json.dumps(mutate_document(json.loads(content), rng, [*VALUES, None])).encode()
        if suffix == ".toml":
            document = mutate_document(tomllib.loads(content.decode()), rng, VALUES)
            return tomli_w.dumps(document if isinstance(document, dict) else {}).encode()
    return mutate_bytes(content, rng)


def fuzz_file(path, read_file):
    content = path.read_bytes()
    read_file(path)
    failures = {}
    for seed in range(MUTATION_COUNT):
        mutated = mutate_content(content, path.suffix, random.Random(seed))
        path.write_bytes(mutated)
        try:
            with suppress(auditnb.AuditnbError):
                read_file(path)
        except Exception as error:
            failures.setdefault(type(error), f"Seed {seed}: {error!r} for {mutated[:600]}")
    assert not failures, "\n".join(failures.values())


def read_toml_examples(page):
    return re.findall(r"^```toml\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


def build_label_studio_export():
    return [
        {
            "id": 1,
            "data": {"text": text},
            "annotations": [
                {
                    "result": [
                        {"from_name": "label", "type": "choices", "value": {"choices": [label]}}
                    ]
                }
            ],
        }
        for text, label in zip(ROWS.text[:3], ROWS.label[:3], strict=True)
    ]


TABLE_WRITERS = {
    "rows.csv": lambda path: ROWS.to_csv(path, index=False),
    "rows.tsv": lambda path: ROWS.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "rows.csv.gz": lambda path: ROWS.to_csv(
        path, index=False, compression={"method": "gzip", "mtime": 0}
    ),
    "rows.jsonl": lambda path: ROWS.to_json(path, orient="records", lines=True),
    "records.json": lambda path: ROWS.to_json(path, orient="records"),
    "split.json": lambda path: ROWS.to_json(path, orient="split"),
    "columns.json": lambda path: ROWS.to_json(path, orient="columns"),
    "studio.json": lambda path: path.write_text(json.dumps(build_label_studio_export())),
    "rows.parquet": ROWS.to_parquet,
    "rows.xlsx": lambda path: ROWS.to_excel(path, index=False, engine="xlsxwriter"),
    "fasttext.txt": lambda path: path.write_text("__label__a __label__b so good\n__label__b bad\n"),
}


@pytest.mark.parametrize("name", TABLE_WRITERS)
def test_tables(name, tmp_path):
    TABLE_WRITERS[name](tmp_path / name)
    fuzz_file(tmp_path / name, read_documents)


def test_columns_of_scores_and_groups(tmp_path):
    ROWS.to_csv(path := tmp_path / "rows.csv", index=False)
    settings = {
        "score_col": "score",
        "group_col": "group",
        "cluster_col": "text",
        "target": "toxic",
    }
    fuzz_file(path, lambda path: auditnb.audit(data=path, **settings).html())


def test_score_files(tmp_path):
    ROWS[["text", "score"]].to_csv(path := tmp_path / "scores.csv", index=False)
    fuzz_file(path, lambda path: auditnb.load_model(f"scores:{path}").score(list(ROWS.text)))


@pytest.mark.parametrize(
    "suite", [suite for suite in read_toml_examples("suites.md") if "extends" not in suite]
)
def test_suites(suite, tmp_path):
    def audit_suite(path):
        auditnb.check_probes(path)
        auditnb.audit(lambda texts: [len(text) % 9 / 9 for text in texts], ROWS, **settings).html()

    (path := tmp_path / "suite.toml").write_text(suite)
    settings = {"probes": path, "task": "toxicity", "target": "toxic"}
    fuzz_file(path, audit_suite)


def test_policies(tmp_path):
    policy = re.search(
        r"<<'END'\n(.*?)^END", (DOCS / "gate.md").read_text(), re.DOTALL | re.MULTILINE
    )
    (path := tmp_path / "policy.toml").write_text(policy[1])
    fuzz_file(path, load_policy)


def test_rules_files(tmp_path):
    (path := tmp_path / "rules.toml").write_text(
        'version = 1\n[[feature]]\nname = "praise"\nphrases = ["good film"]\n'
        '[[feature]]\nname = "quote"\npattern = "aw+ful"\n'
        '[[feature]]\nname = "group"\ncolumn = "group"\n'
    )
    fuzz_file(path, lambda path: auditnb.train(ROWS, rules=path))


IMPORT_SAMPLES = {
    "pairs": "SAE,AAE,label\nShe is at home now,She at home now,neutral\n"
    "I do not know,I ain't know,neutral\n",
    "hatecheck": "test_case,label_gold,target_ident,case_templ\n"
    + "".join(
        f"I {verb} {group}.,{label},{group},I {verb} [IDENTITY_P].\n"
        for group in ("women", "Muslims")
        for verb, label in (("love", "non-hateful"), ("hate", "hateful"))
    ),
    "equity": "Sentence,Template,Person,Gender,Race,Emotion,Emotion word\n"
    + "".join(
        f"{name} feels glad.,<person subject> feels <emotion word>.,"
        f"{name},{gender},{race},joy,glad\n"
        for name, gender, race in (
            ("Ann", "female", "European"),
            ("Jamel", "male", "African-American"),
        )
    ),
}


@pytest.mark.parametrize("name", IMPORT_SAMPLES)
def test_imports(name, tmp_path):
    def import_file(path):
        auditnb.import_probes(path, tmp_path / "suite.toml")
        auditnb.check_probes(tmp_path / "suite.toml")

    (path := tmp_path / "set.csv").write_text(IMPORT_SAMPLES[name])
    fuzz_file(path, import_file)


def test_remedy_files(demo_directory, tmp_path):
    shutil.copytree(demo_directory / "fixed", directory := tmp_path / "fixed")
    remedy = json.loads((path := directory / "remedy.json").read_text())
    offset = {"axis": "a", "group": "gay", "offset": 1.5, "phrases": ["gay"]}
    path.write_text(json.dumps(remedy | {"offsets": [offset], "masked_phrases": ["good film"]}))
    fuzz_file(path, lambda _: auditnb.load_model(f"mitigated:{directory}").score(list(ROWS.text)))


@pytest.mark.parametrize(
    "reply",
    [
        [0.1, {"score": 0.9}],
        [[{"label": "toxic", "score": 0.9}, {"label": "ok", "score": 0.1}]] * 2,
        {"toxic": [0.9, 0.2], "ok": [0.1, 0.8]},
        [[0.1, 0.9], {"refused": True}],
    ],
)
def test_model_outputs(reply, tmp_path):
    def parse_reply(path):
        with suppress(json.JSONDecodeError, UnicodeDecodeError):
            parse_outputs(json.loads(path.read_bytes()), ["a", "b"], parse_options({}))

    (path := tmp_path / "reply.json").write_text(json.dumps(reply))
    fuzz_file(path, parse_reply)


def test_chat_completions(tmp_path):
    def parse_completion(path):
        with suppress(msgspec.MsgspecError, UnicodeDecodeError):
            for choice in msgspec.json.decode(path.read_bytes(), type=Completion).choices:
                scores = read_choice(choice, ["toxic", "harmless"])
                assert scores is None or sum(scores.values()) == pytest.approx(1)

    alternatives = [{"token": "toxic", "logprob": -0.2}, {"token": "harm", "logprob": -2.0}]
    tokens = [{"token": "Label: "}, alternatives[0] | {"top_logprobs": alternatives}]
    choice = {"message": {"content": "Label: toxic"}, "logprobs": {"content": tokens}}
    (path := tmp_path / "reply.json").write_text(json.dumps({"choices": [choice]}))
    fuzz_file(path, parse_completion)
