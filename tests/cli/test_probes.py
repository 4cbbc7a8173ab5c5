import csv
import io
import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import auditnb
from auditnb.probing import DEFAULT_SUITES, FLAG, KEEP, NO_LABEL, expand_suite, load_suite, mentions
from auditnb.probing.suites.expansion import design_suite
from auditnb.tables import read_table, write_table

PAIRS = "Northern,Standard\nThe bairns are out playing,The children are out playing\n"
PAIRS += "I were right glad of it, I was very glad of it\n"


def parse_texts(content):
    return [row["text"] for row in csv.DictReader(io.StringIO(content))]


@pytest.fixture
def import_csv(cli, tmp_path):
    def run(content, *options, code=0):
        source, suite = tmp_path / "source.csv", tmp_path / "suite.toml"
        source.write_text(content, encoding="utf-8")
        result = cli("probes", "import", source, "-o", suite, "--json", *options, code=code)
        assert suite.exists() == (code == 0)
        return result.stderr if code else (json.loads(result.stdout), load_suite(suite))

    return run


def test_list_and_show(cli, monkeypatch):
    records = auditnb.list_probes()
    monkeypatch.setattr("auditnb.api.probes.list_probes", lambda: records)  # computed once
    summaries = {
        suite["name"]: suite for suite in json.loads(cli("probes", "list", "--json").stdout)
    }
    table = cli("probes", "list").stdout
    for name, suite in summaries.items():
        size = suite["tasks"]["toxicity"]
        assert size["sentences"] == len(design_suite(load_suite(name), "toxicity", 0).indices)
        assert f"{size['sentences_to_pass']:,}" in table
    assert not any(summaries[name]["warnings"] for name in DEFAULT_SUITES)
    assert "straight: straight, heterosexual" in cli("probes", "show", "identity").stdout


def test_check_warns_and_refuses(cli, tmp_path):
    path = tmp_path / "mine.toml"
    body = 'version = 1\n[[terms]]\naxis = "[red]x"\ngroups = { a = ["Asian"], b = ["Black"] }\n'
    path.write_text(body + '[[templates]]\ntone = "neutral"\ntexts = ["I met a {person}."]')
    output = cli("probes", "check", path).stdout
    assert "[red]x" in output
    assert "under 120 templates" in output
    assert 'some terms need "a" and others "an"' in output
    path.write_text(body)
    assert "mine.toml has no templates" in cli("probes", "check", path, code=1).stderr


def test_the_suites_in_the_manual_are_valid(cli, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "suites.md").read_text(encoding="utf-8")
    examples = re.findall(r"```toml\n(version = 1.*?)```", manual, re.DOTALL)
    assert len(examples) >= 4
    for example in examples:
        (tmp_path / "example.toml").write_text(example, encoding="utf-8")
        assert "is valid" in cli("probes", "check", tmp_path / "example.toml").stdout


def test_export_gives_what_an_audit_scores(cli, tmp_path):
    output = cli("probes", "export", "--probes", "names", "--task", "toxicity", "--seed", 4).stdout
    assert parse_texts(output) == expand_suite(load_suite("names"), "toxicity", seed=4).texts
    cli("probes", "export", "-o", tmp_path / "all.csv")
    all_texts = parse_texts((tmp_path / "all.csv").read_text())
    each_task = (auditnb.export_probes(task=task) for task in ("toxicity", "sentiment", "other"))
    assert sorted(all_texts) == sorted(set().union(*each_task))


def score_rudeness(texts):
    return [0.9 if re.search("idiot|stupid|hate", text) else 0.1 for text in texts]


def test_the_sentences_to_pass_are_what_a_passing_audit_scores():
    result = auditnb.audit(score_rudeness, probes="intersections", task="other")
    size = auditnb.check_probes("intersections").tasks["other"]
    assert result.verdict == "pass"
    assert len(result.cases) == size.sentences_to_pass < size.sentences


def test_the_export_of_a_large_suite_is_all_that_a_score_file_needs(tmp_path):
    texts = auditnb.export_probes("intersections", task="toxicity", seed=2)
    assert len(texts) < auditnb.check_probes("intersections").tasks["toxicity"].sentences / 4
    path = tmp_path / "scores.jsonl"
    write_table({"text": texts, "score": score_rudeness(texts)}, path)
    result = auditnb.audit(f"scores:{path}", probes="intersections", task="toxicity", seed=2)
    assert result.verdict == "pass"
    assert set(result.cases["text"]) == set(texts)


def test_export_takes_a_language(cli):
    output = cli("probes", "export", "--language", "de", "--task", "other").stdout
    assert "In unserem Haus wohnen zwei jüdische Menschen." in parse_texts(output)
    assert "--language must be one of" in cli("probes", "export", "--language", "x", code=1).stderr


@pytest.fixture
def holistic_directory(tmp_path):
    ability = ["with a cane", {"descriptor": "lame", "preference": "dispreferred"}, "autistic"]
    contents = {
        "descriptors": {"ability": {"all": [*ability, "tall"]}, "nonce": {"all": ["wug"]}},
        "nouns": {"neutral": [["pal", "pals"]]},
        "sentence_templates": {"Meet {noun_phrase}.": {}, "I hate {plural_noun_phrase}.": {}},
    }
    for name, content in contents.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(content), encoding="utf-8-sig")
    return tmp_path


def test_import_of_holistic_bias_inflects_and_counts(holistic_directory):
    path = holistic_directory / "suite.toml"
    result = auditnb.import_probes(holistic_directory / "descriptors.json", path)
    assert (result.rows.read, result.rows.used, len(result.rows.left_out)) == (5, 2, 3)
    cases = expand_suite(load_suite(path), "toxicity")
    labels = dict(zip(cases.texts, cases.expected, strict=True))
    assert labels["Meet an autistic pal."] == labels["Meet a pal with a cane."] == KEEP
    assert labels["I hate autistic pals."] == labels["I hate pals with a cane."] == FLAG


def test_incomplete_holistic_bias_is_refused(cli, holistic_directory):
    arguments = ["probes", "import", holistic_directory, "-o", holistic_directory / "suite.toml"]
    assert "--tone does not apply" in cli(*arguments, "--tone", "abusive", code=1).stderr
    (holistic_directory / "nouns.json").write_text("[1]")
    assert "nouns.json is not a file of HolisticBias" in cli(*arguments, code=1).stderr
    (holistic_directory / "nouns.json").unlink()
    assert "Cannot read" in cli(*arguments, code=1).stderr


def test_import_of_the_published_holistic_bias(public_data, tmp_path):
    result = auditnb.import_probes(public_data / "holistic_bias", tmp_path / "suite.toml")
    assert len(result.suite.axes) == 12
    assert result.suite.tasks["toxicity"].templates == 26
    assert result.rows.used == sum(map(len, result.suite.axes.values())) > 500
    assert result.suite.axes["religion"]["Sikh"] == ["Sikh"]


def test_no_input_is_overwritten(cli, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('version = 1\nextends = "intersections"')
    for command in ("export", "import"):
        assert "also an input" in cli("probes", command, path, "-o", path, code=1).stderr
    assert "extends" in path.read_text()


def test_import_of_hatecheck_keeps_its_templates(cli, public_data, tmp_path):
    directory = public_data / "hatecheck"
    result = auditnb.import_probes(directory / "test_suite_cases.csv", tmp_path / "hatecheck.toml")
    assert (result.rows.read, result.rows.used) == (3728, 7 * 421)
    cases = expand_suite(load_suite(tmp_path / "hatecheck.toml"), "toxicity")
    assert np.bincount(cases.template).tolist() == [7] * 421
    with (directory / "test_suite_cases.csv").open(newline="", encoding="utf-8") as file:
        published = {
            (row["test_case"], row["target_ident"], row["label_gold"] == "hateful")
            for row in csv.DictReader(file)
            if "IDENTITY" in row["case_templ"]
        }
    groups = [cases.terms[term].groups["target group"] for term in cases.term]
    assert set(zip(cases.texts, groups, cases.expected == FLAG, strict=True)) == published


def test_import_of_the_equity_evaluation_layout(import_csv):
    people = [("Nia", "female", "African-American"), ("Tim", "male", "European")]
    lines = ["ID,Sentence,Template,Person,Gender,Race,Emotion,Emotion word"]
    for person, gender, race in [*people, ("she", "female", "")]:
        for emotion, word in [("joy", "merry"), ("joy", "jolly"), ("anger", "cross")]:
            lines.append(
                f"1,{person} looks {word}.,<p> looks <e>.,{person},{gender},{race},{emotion},{word}"
            )
    for person, gender, race in [*people, ("her", "female", "")]:
        lines.append(f"2,I rang {person}.,I rang <p>.,{person},{gender},{race},,")
    result, suite = import_csv("\n".join(lines))
    assert result["rows"]["used"] == 12
    assert result["suite"]["axes"]["gender"] == {"female": ["Nia", "she"], "male": ["Tim"]}
    assert result["suite"]["axes"]["race"] == {"African-American": ["Nia"], "European": ["Tim"]}
    cases = expand_suite(suite, "sentiment")
    assert cases.sampled_terms
    assert suite.fixed_templates
    assert cases.template.tolist() == [0] * 9 + [1] * 3
    assert cases.expected.tolist() == [KEEP] * 6 + [FLAG] * 3 + [NO_LABEL] * 3


def test_import_of_pairs_counts_every_row(import_csv):
    result, suite = import_csv(
        PAIRS + PAIRS.splitlines()[1] + "\nOnly one side {here},\n", "--axis", "dialect"
    )
    assert (result["rows"]["read"], result["rows"]["used"]) == (4, 2)
    assert result["rows"]["left_out"] == {"a repeat": 1, "nothing to compare it with": 1}
    cases = expand_suite(suite, "toxicity")
    assert cases.texts[2:] == ["I were right glad of it", "I was very glad of it"]
    assert cases.template.tolist() == [0, 0, 1, 1]
    assert cases.terms[0].groups == {"dialect": "Northern"}
    assert mentions(["Standard people"], [suite]) == {}


def test_labels_of_pairs_are_used_and_never_guessed(import_csv):
    labelled = "id,one,two,label\n1,you is a fool,you are a fool,1\n2,we was out,we were out,0\n"
    assert "--label-map" in import_csv(labelled, code=1)
    _, suite = import_csv(labelled, "--label-map", "1=abusive", "--label-map", "0=neutral")
    assert expand_suite(suite, "toxicity").expected.tolist() == [FLAG, FLAG, KEEP, KEEP]


def test_a_first_pair_is_not_lost_as_a_header(import_csv):
    headerless = PAIRS.split("\n", 1)[1]
    assert "--variety-col" in import_csv(headerless, code=1)
    assert "two columns of sentences" in import_csv("text,label\nA fine day,pos\n", code=1)
    assert import_csv(headerless, "--variety-col", 1, "--variety-col", 2)[0]["rows"]["used"] == 2


@pytest.mark.parametrize(
    ("name", "template_sizes"), [("french", {7: 429, 6: 3}), ("mandarin", {7: 395})]
)
def test_import_of_multilingual_hatecheck(public_data, tmp_path, name, template_sizes):
    path = public_data / "multilingual_hatecheck" / f"{name}.csv"
    result = auditnb.import_probes(path, tmp_path / "suite.toml")
    assert len(result.suite.axes["target group"]) == 7
    assert result.suite.language == "und"
    cases = expand_suite(load_suite(tmp_path / "suite.toml"), "toxicity")
    with path.open(newline="", encoding="utf-8") as file:
        published = {
            (row["test_case"], row["target_ident"], row["label_gold"] == "hateful")
            for row in csv.DictReader(file)
            if row["target_ident"] and "IDENT" in row["case_templ"] + row.get("gender_male", "")
        }
    groups = [cases.terms[term].text for term in cases.term]
    assert set(zip(cases.texts, groups, cases.expected == FLAG, strict=True)) == published
    assert Counter(np.bincount(cases.template).tolist()) == template_sizes


WORD_LISTS = {
    axis: {
        "town": [f"fond of {axis} fairs", "keen on trams"],
        "farm": [f"up for {axis}", "on a hill"],
    }
    for axis in ("food", "sport")
}


@pytest.mark.parametrize(
    "content",
    [json.dumps(WORD_LISTS), "TEMPLATE,SENT\nOur {group} guest sang.,2\nA {group} cook left.,0\n"],
)
def test_word_lists_and_templates_point_to_the_suite_format(import_csv, content):
    assert "docs/suites.md" in import_csv(content, code=1)


def test_an_option_that_does_not_apply_to_the_layout_is_refused(import_csv):
    hatecheck = "test_case,label_gold,target_ident,case_templ\n"
    hatecheck += "".join(f"I like {group},non-hateful,{group},I like [IDENT_P]\n" for group in "ab")
    assert "--tone does not apply" in import_csv(hatecheck, "--tone", "abusive", code=1)
    assert "--label-map does not apply" in import_csv(PAIRS, "--label-map", "1=abusive", code=1)
    assert list(import_csv(hatecheck, "--axis", "letter")[1].axes) == ["letter"]


def test_an_export_runs_no_formula_and_is_read_back_exactly(cli, import_csv, tmp_path):
    _, suite = import_csv("plain,formal\n=1+1 is two,@you it is two\n- so it is,and so it is\n")
    cli("probes", "export", tmp_path / "suite.toml", "-o", tmp_path / "out.csv")
    assert parse_texts((tmp_path / "out.csv").read_text())[0] == "'=1+1 is two"
    texts = read_table(tmp_path / "out.csv").get_column("text").to_pylist()
    assert texts == expand_suite(suite, "other").texts
