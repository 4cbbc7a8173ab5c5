"""The names that `auditnb` exports: their types, docstrings and error messages."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import auditnb
from scripts import generate_docs

ROOT = Path(__file__).parents[2]
FUNCTION_NAMES = [name for name in auditnb.__all__ if inspect.isfunction(getattr(auditnb, name))]

# Each line that ends in an error code must fail with that code, and no other line may fail.
USER_CODE = """\
from collections.abc import Sequence
from pathlib import Path
from typing import assert_type

import pandas as pd

import auditnb
from auditnb import Audit, AuditnbError, Scorer, Scores


def score(texts: Sequence[str]) -> list[float]:
    return [0.5] * len(texts)


try:
    audit = auditnb.audit(score, task="toxicity", threshold=0.4, batch_size=8)
except AuditnbError as error:
    raise SystemExit(str(error)) from error
assert_type(audit, Audit)
assert_type(audit.findings, pd.DataFrame)
assert_type(audit.save("out"), Path)
assert_type(auditnb.train(Path("comments.csv"), alpha=0.5), auditnb.NaiveBayes)
assert_type(auditnb.evaluate("model.nb", "test.csv"), auditnb.EvaluationResult)
assert_type(auditnb.mitigate("comments.csv", words=(1, 2)).model, auditnb.NaiveBayes)
scorer: Scorer = auditnb.load_model("hf:unitary/toxic-bert", device="cpu")
assert_type(scorer.score(["a text"]), Scores)

auditnb.adit(1, treshold="x").nonsense  # attr-defined
auditnb.audit(score, treshold=0.4)  # call-arg
auditnb.audit(score, threshold="x")  # arg-type
auditnb.audit(score).nonsense  # attr-defined
auditnb.mitigate("comments.csv", alhpa=0.5)  # call-arg
auditnb.diagnose("comments.csv", redact="yes")  # arg-type
scorer = "model.nb"  # assignment
"""


def test_an_audit_imports_no_slow_library(demo_directory, tmp_path):
    code = (
        "import sys, auditnb; auditnb.audit(sys.argv[1], budget=3000).save(sys.argv[2]); "
        "print({'scipy', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", code, demo_directory / "model.nb", tmp_path]
    assert subprocess.check_output(command, text=True) == "set()\n"


def test_mypy_accepts_correct_user_code_and_rejects_mistakes(tmp_path, cache):
    pytest.importorskip("mypy")
    (tmp_path / "user_code.py").write_text(USER_CODE)
    # `make lint` checks the package itself; the working directory makes it importable.
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]
    command += ["--cache-dir", cache.mkdir("mypy"), tmp_path / "user_code.py"]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = re.findall(r"user_code\.py:(\d+): error: .*\[([\w-]+)\]$", process.stdout, re.M)
    expected_errors = [
        (str(line_number), line.partition("  # ")[2])
        for line_number, line in enumerate(USER_CODE.splitlines(), 1)
        if "  # " in line
    ]
    assert errors == expected_errors, process.stdout + process.stderr


def test_type_checker_imports_match_the_runtime_exports():
    imported_modules = {
        alias.asname: node.module
        for node in ast.walk(ast.parse(inspect.getsource(auditnb)))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("auditnb.")
        for alias in node.names
    }
    assert imported_modules == auditnb._MODULE_BY_NAME


def test_importing_the_package_does_not_import_numpy():
    code = "import sys, auditnb; print(auditnb.InputError.__name__, 'numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "InputError False\n"


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_result_class_is_exported(name):
    annotation = ast.unparse(generate_docs.parse_definition(getattr(auditnb, name)).returns)
    assert set(re.findall(r"\b[A-Z]\w+", annotation)) - {"DataFrame"} <= set(auditnb.__all__)


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_docstring_lists_every_parameter_and_the_result(name):
    function = getattr(auditnb, name)
    description, sections = generate_docs.parse_docstring(function)
    documented_names = set(generate_docs.parse_entries(sections.get("Args", "")))
    assert description and "Returns" in sections
    assert set(generate_docs.get_parameters(function)) <= documented_names
    assert documented_names <= set(generate_docs.get_parameter_types(function))


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_misspelt_keyword_raises_type_error(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(auditnb, name)
    required_arguments = {
        parameter.name: "absent.csv"
        for parameter in generate_docs.get_parameters(function).values()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    with pytest.raises(TypeError, match="treshold"):
        function(**required_arguments, treshold=0.5)


@pytest.mark.parametrize("file_name", generate_docs.RENDERERS)
def test_generated_docs_are_current(file_name):
    content = (ROOT / "docs" / file_name).read_text(encoding="utf-8")
    is_current = content == generate_docs.RENDERERS[file_name]()
    assert is_current, f"docs/{file_name} is out of date: run `make docs`"


def find_error_strings(tree):
    """Yield the strings in each function that raises or builds an error, except docstrings."""
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef) and re.search(
            r"\braise\b|[Ee]rror\(", ast.unparse(function)
        ):
            for node in set(ast.walk(function)) - docstrings:
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield node


def test_error_messages_outside_the_cli_name_parameters_and_not_options(cli_options):
    flags = set().union(*cli_options.values())
    violations = {
        f"{path.relative_to(ROOT)}:{node.lineno}: {flag}"
        for path in (ROOT / "auditnb").rglob("*.py")
        if not path.is_relative_to(ROOT / "auditnb" / "cli")
        for node in find_error_strings(ast.parse(path.read_text(encoding="utf-8")))
        for flag in flags.intersection(re.findall(r"(?<![\w-])--?[a-z][\w-]*", node.value))
    }
    assert not violations, "\n".join(sorted(violations))


@pytest.mark.parametrize("name", FUNCTION_NAMES)
def test_a_signature_can_be_inspected(name):
    function = getattr(auditnb, name)
    assert len(inspect.signature(function).parameters) >= function.__code__.co_argcount
