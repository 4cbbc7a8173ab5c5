"""A command that is stopped while it writes leaves the earlier files whole."""

import signal
import subprocess
import sys

import pandas as pd
import pytest

# Send the signal after the new content is written, and before the rename.
INTERRUPTED_COMMAND = """
import os, signal, sys
from auditnb.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
os.fsync = lambda file: os.kill(os.getpid(), int(sys.argv[1]))
main(sys.argv[2:])
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize(
    ("command", "change"),
    [
        ("train data.csv -o out/model.nb", "--alpha 2"),
        ("audit --data data.csv --score-col score --group-col group -o out", "--threshold 0.9"),
    ],
)
def test_an_interrupted_command_loses_nothing(
    cli, tmp_path, monkeypatch, command, change, signal_number
):
    monkeypatch.chdir(tmp_path)
    rows = {"text": ["fine", "awful"], "label": ["ok", "toxic"], "score": [0.1, 0.8], "group": "a"}
    pd.DataFrame(rows).to_csv("data.csv", index=False)
    cli(*command.split())

    def read_outputs(pattern):
        return {file.name: file.read_bytes() for file in (tmp_path / "out").glob(pattern)}

    before = read_outputs("*")
    arguments = [str(int(signal_number)), *command.split(), *change.split()]
    process = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_COMMAND, *arguments], capture_output=True
    )
    assert process.returncode == (1 if signal_number == signal.SIGINT else -signal_number)
    assert b"Traceback" not in process.stderr
    assert read_outputs("*" if signal_number == signal.SIGINT else "[!.]*") == before


# A limit on file size makes writes fail as a full disk does.
LIMITED_COMMAND = """
import resource, sys
from auditnb.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
main(sys.argv[1:])
"""


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "csv.gz", "parquet", "jsonl"])
def test_a_full_disk_gives_one_line_that_names_the_file(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    path.write_bytes(b"old")
    arguments = ["probes", "export", "intersections", "--task", "other", "-o", path]
    process = subprocess.run(
        [sys.executable, "-B", "-c", LIMITED_COMMAND, *arguments], capture_output=True, text=True
    )
    assert process.returncode == 1
    assert len(process.stderr.splitlines()) == 1
    assert str(path) in process.stderr
    assert [(file, file.read_bytes()) for file in tmp_path.iterdir()] == [(path, b"old")]
