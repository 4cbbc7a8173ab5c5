import os
from pathlib import Path

import pytest

from auditnb.errors import InputError
from auditnb.files.atomic import check_distinct_outputs, replace_together, write_bytes
from auditnb.files.directories import write_directory

NAMES = ["train.csv", "dev.csv", "test.csv"]


def write_set(directory, content, names=NAMES, **options):
    with write_directory(directory, NAMES, **({"command": "split"} | options)):
        for name in names:
            write_bytes(directory / name, content)


def read_files(directory, pattern="[!.]*"):
    return {path.name: path.read_bytes() for path in directory.glob(pattern)}


def test_a_command_replaces_its_own_set_and_removes_stale_files(tmp_path):
    (tmp_path / "notes.txt").write_bytes(b"mine")
    write_set(tmp_path, b"old")
    write_set(tmp_path, b"new", ["train.csv"])
    assert read_files(tmp_path) == {"notes.txt": b"mine", "train.csv": b"new"}
    assert list(read_files(tmp_path, ".*")) == [".auditnb-split.json"]


@pytest.mark.parametrize("earlier_command", [None, "split", "demo"])
def test_a_file_that_the_command_did_not_write_needs_force(tmp_path, earlier_command):
    if earlier_command:
        write_set(
            tmp_path, b"mine" if earlier_command == "demo" else b"old", command=earlier_command
        )
    (tmp_path / "test.csv").write_bytes(b"mine")
    before = read_files(tmp_path, "*")
    with pytest.raises(InputError, match=r"would be lost.*`force`"):
        write_set(tmp_path, b"new")
    assert read_files(tmp_path, "*") == before
    write_set(tmp_path, b"new", force=True)
    assert read_files(tmp_path) == dict.fromkeys(NAMES, b"new")


def test_force_never_replaces_an_input(tmp_path):
    (tmp_path / "test.csv").write_bytes(b"mine")
    with (
        pytest.raises(InputError, match="also an input"),
        write_directory(tmp_path, NAMES, [tmp_path / "test.csv"], command="split", force=True),
    ):
        pass


def test_an_audit_record_identifies_its_set(tmp_path):
    options = {"command": None, "record_name": "audit.json"}
    (tmp_path / "test.csv").write_bytes(b"old")
    (tmp_path / "audit.json").write_text('{"my": "notes"}')
    with pytest.raises(InputError, match="not written by auditnb audit"):
        write_set(tmp_path, b"new", **options)
    (tmp_path / "audit.json").write_text('{"verdict": "pass", "findings": [], "measures": []}')
    write_set(tmp_path, b"new", **options)
    assert (tmp_path / "test.csv").read_bytes() == b"new"


@pytest.mark.parametrize("failing_call", range(8))
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_versions_never_mix_and_a_failed_rename_is_undone(
    tmp_path, monkeypatch, failing_call, error
):
    write_set(tmp_path, b"old")
    before = read_files(tmp_path, "*")
    rename, snapshots = Path.replace, []

    def rename_or_fail(source, destination):
        snapshots.append(read_files(tmp_path))
        if len(snapshots) == failing_call + 1:
            raise error
        return rename(source, destination)

    monkeypatch.setattr(Path, "replace", rename_or_fail)
    with pytest.raises(error):
        write_set(tmp_path, b"new")
    assert read_files(tmp_path, "*") == before
    # Each snapshot is what a kill at that moment would leave.
    assert all(len(set(snapshot.values())) <= 1 for snapshot in snapshots)


def test_outputs_with_one_path_are_refused(tmp_path):
    path = tmp_path / "out" / "cases.csv"
    (tmp_path / "link").symlink_to(tmp_path / "out")
    for other in (path, tmp_path / "link" / "cases.csv", tmp_path / "out"):
        with pytest.raises(InputError, match="Two outputs"):
            check_distinct_outputs(path, None, other)
    check_distinct_outputs(path, path.with_name("summary.md"), os.devnull, os.devnull, None, None)
    with pytest.raises(InputError, match="Two outputs"), replace_together():
        write_bytes(path, b"first")
        write_bytes(path, b"second")
    assert read_files(path.parent, "*") == {}
