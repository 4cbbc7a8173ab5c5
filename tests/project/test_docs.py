"""Check the docs against the product."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import auditnb

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
DOCS = "\n".join(page.read_text() for page in PAGES)
# An example with `--gate` may fail the gate, or be inconclusive.
GATE_EXIT_CODES = (0, 3, 4)


def read_examples(page):
    """Return the language and the code of each executable block."""
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_example(language, code, directory, exit_codes=(0,)):
    if language == "python":
        test_calls = (f"{name}()\n" for name in re.findall(r"^def (test_\w+)", code, re.MULTILINE))
        command = [sys.executable, "-c", code + "".join(test_calls)]
    else:
        command = ["sh", "-ec", code]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.run(
        command, cwd=directory, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert process.returncode in exit_codes, f"{code}\n{process.stdout}\n{process.stderr}"


@pytest.fixture
def working_directory(demo_directory, tmp_path):
    """A directory with the files that the examples assume."""
    shutil.copytree(demo_directory, tmp_path / "demo")
    for name in ("model.nb", "comments.csv"):
        shutil.copy(demo_directory / name, tmp_path)
    (tmp_path / "my_model.py").write_text(
        'def score(texts):\n    return [0.9 if "hate" in text else 0.1 for text in texts]\n'
    )
    return tmp_path


@pytest.fixture
def transformer_directory(tmp_path):
    """A small local classifier with random weights, to substitute for a model from the hub."""
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    directory = tmp_path / "transformer"
    tokens = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "[MASK]", "hate", "love", "people"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocabulary).save_pretrained(directory)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=8,
        intermediate_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        id2label={0: "harmless", 1: "toxic"},
    )
    torch.manual_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(directory)
    return directory


@pytest.mark.parametrize(
    "page",
    ["naive-bayes", "evaluation", "auditing", "gate", "remedies", "swaps", "report", "discover"],
)
def test_examples_run(page, working_directory):
    examples = read_examples(ROOT / "docs" / f"{page}.md")
    assert examples
    for language, code in examples:
        run_example(language, code, working_directory)


def test_tutorial_runs_and_states_the_right_probability(tmp_path):
    page = ROOT / "docs" / "tutorial.md"
    for language, code in read_examples(page):
        run_example(language, code, tmp_path)
    negative, positive = 3 / 5 * 3 * 1 * 2 / 20**3, 2 / 5 * 1 * 3 * 2 / 14**3
    model = auditnb.NaiveBayes.load(tmp_path / "reviews.nb")
    probability = model.predict_proba(["no great plot twist"])[0, 1]
    assert probability == pytest.approx(positive / (negative + positive))
    assert f"probability {probability:.2f}" in page.read_text()


def test_a_test_function_in_an_example_is_called(tmp_path):
    assert "def test_" in (ROOT / "docs" / "gate.md").read_text()
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        run_example("python", "def test_division():\n    1 / 0\n", tmp_path)


@pytest.mark.parametrize("uses_transformer", [False, True])
def test_readme_examples_run(uses_transformer, working_directory, request):
    examples = []
    for language, code in read_examples(README):
        commands = code.replace("\\\n", "").splitlines() if language == "sh" else [code]
        examples += [
            (language, command)
            for command in commands
            # Installation commands are exercised by .ci/run and test_packaging.py.
            if (language == "python" or re.search(r"(^|/)auditnb ", command))
            and ("hf:" in command) == uses_transformer
        ]
    assert examples
    for language, code in examples:
        if uses_transformer:
            model_directory = request.getfixturevalue("transformer_directory")
            code = re.sub(r"hf:[\w./-]+", f"hf:{model_directory}", code)
        exit_codes = GATE_EXIT_CODES if "--gate" in code else (0,)
        run_example(language, code.replace(".venv/bin/", ""), working_directory, exit_codes)


def test_every_documented_command_exists_with_its_options(cli_commands, cli_options):
    help_texts = "\n".join(command.help for command in cli_commands.values())
    lines = re.findall(
        r"(?:^|`|\$ |\| ) *auditnb (\w[^`\n]*)", (DOCS + help_texts).replace("\\\n", ""), re.M
    )
    documented_names = set()
    for line in lines:
        name = max(
            (name for name in cli_commands if f"{line} ".startswith(f"{name} ")), default=None
        )
        flags = set(re.findall(r"(?<= )--?[a-z][\w-]*", line))
        if name or flags:
            assert flags <= cli_options[name], line
            documented_names.add(name)
    assert documented_names >= set(cli_commands) - {"probes"}


def test_every_option_is_documented_and_every_command_has_an_example(cli_commands, cli_options):
    for name, command in cli_commands.items():
        assert f"auditnb {name}" in command.help
        for flag in cli_options[name] - {"--output"}:
            assert re.search(rf"{flag}\b(?!-)", DOCS), f"{name} {flag}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in anchors


def test_workflow_passes_actionlint():
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on the PATH")
    command = ["actionlint", ROOT / "examples/github-actions.yml"]
    process = subprocess.run(command, capture_output=True)
    assert (process.returncode, process.stdout) == (0, b"")
