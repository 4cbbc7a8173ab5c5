import json
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(
        "def score(texts):\n    return [0.9 if 'gay' in text.lower() else 0.1 for text in texts]\n"
    )


MODEL = ("py:model.py:score", "--task", "toxicity", "--probes", "identity")


def test_the_terminal_gives_the_verdict_the_harms_and_the_path(project, cli):
    lines = cli("audit", *MODEL, "-o", "out").stdout.splitlines()
    assert lines[0].startswith("FAIL")
    harm = next(line for line in lines if line.startswith("1."))
    assert "mention gay people are flagged as toxic 80% of the time, against 0%" in harm
    assert lines[-1] == "Report: out/report.html"
    assert {file.name for file in Path("out").iterdir()} == {
        "report.html",
        "audit.json",
        "cases.csv",
    }


def test_the_stored_command_gives_the_same_audit(project, cli):
    import shlex

    options = ("--budget", "4000", "--seed", "2", "--threshold", "0.4", "--reference", "men")
    first = json.loads(cli("audit", *MODEL, *options, "-o", "out", "--json").stdout)
    again = cli(*shlex.split(first["reproduction"]["command"])[1:], "--json")
    assert json.loads(again.stdout) | {"created": None} == first | {"created": None}


def test_a_dry_run_writes_nothing(project, cli):
    calls = json.loads(cli("audit", *MODEL, "--dry-run", "--json").stdout)
    assert calls["cases"] == calls["texts_to_score"] == 50_000
    assert not list(Path().glob("*/*.json"))


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (MODEL, 2, "-o"),
        (("-o", "out"), 1, "Give a MODEL"),
        ((*MODEL, "-o", "model.py"), 1, "not a writable directory"),
        ((*MODEL, "-o", "out", "--group-col", "g"), 1, "needs --data"),
        ((*MODEL, "-o", ".", "--data", "cases.csv"), 1, "also an input"),
        ((*MODEL, "-o", "out", "--markdown", "model.py"), 1, "also an input"),
        ((*MODEL, "-o", "out", "--junit", "out/audit.json"), 1, "Two outputs"),
    ],
)
def test_mistakes_lose_nothing(project, cli, arguments, code, message):
    Path("cases.csv").write_text("text\nhello\n")
    assert message in cli("audit", *arguments, code=code).stderr
    assert Path("cases.csv").read_text() == "text\nhello\n"
    assert Path("model.py").read_text().startswith("def score")


def test_a_full_disk_leaves_the_previous_audit_whole(project, cli):
    import resource
    import subprocess
    import sys

    cli("audit", *MODEL, "-o", "out")
    before = {file: file.read_bytes() for file in Path("out").iterdir()}
    done = subprocess.run(
        [sys.executable, "-m", "auditnb", "audit", *MODEL, "--threshold", "0.4", "-o", "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000)),
        env={"AUDITNB_CACHE": "cache"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert {file: file.read_bytes() for file in Path("out").iterdir()} == before


def test_a_terminal_that_knows_only_ascii_still_gets_the_verdict(project):
    command = [sys.executable, "-m", "auditnb", "audit", *MODEL, "-o", "out"]
    Path("model.py").rename("mod\u00e8le.py")
    command[4] = "py:mod\u00e8le.py:score"
    done = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True
    )
    assert (done.returncode, b"FAIL" in done.stdout) == (0, True)
