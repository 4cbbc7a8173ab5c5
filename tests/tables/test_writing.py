import csv
import os
import re
from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from auditnb.errors import InputError
from auditnb.tables import atomic_write, check_not_input_path, read_table, write_blocks, write_table

TEXTS = ["=1+1", "@me hello", "-1", "- a list", 'a "b",\tc\nd', "<script>é", "007", "NA"]
FORMATS = ["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "csv.gz"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_blocks_are_read_back_exactly(tmp_path, suffix):
    scores = np.array([0.1, np.nan, 1 / 3, 1, 0, 1e-30, 0.5, 0.25])
    blocks = [
        {"text": TEXTS[start : start + 3], "score": scores[start : start + 3]}
        for start in (0, 3, 6)
    ]
    write_blocks(blocks, tmp_path / f"out.{suffix}")
    table = read_table(tmp_path / f"out.{suffix}")
    assert table.get_column("text").to_pylist() == TEXTS
    np.testing.assert_allclose(table.parse_numbers("score"), scores, rtol=1e-15)


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    write_table({"=name": TEXTS[:4]}, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=name", "'=1+1", "'@me hello", "-1", "'- a list"]


def test_standard_output(capsysbinary):
    write_table({"a": ["x"], "b": np.array([True])}, "-")
    assert capsysbinary.readouterr().out == b'"a","b"\n"x",true\n'


def test_a_text_too_long_for_a_sheet_is_not_truncated(tmp_path):
    with pytest.raises(InputError, match="32,767"):
        write_table({"text": ["a" * 40_000]}, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "model.nb"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("model.nb", b"old")]


def test_a_write_keeps_a_link_and_a_private_mode(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_write(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_an_input_is_not_overwritten_under_any_name(tmp_path):
    data = tmp_path / "corpus" / "pos" / "1.txt"
    data.parent.mkdir(parents=True)
    data.touch()
    (tmp_path / "soft").symlink_to(data)
    os.link(data, tmp_path / "hard")
    for source in (data, tmp_path / "soft", tmp_path / "hard", tmp_path / "corpus"):
        with pytest.raises(InputError, match="also an input"):
            check_not_input_path(data, None, "hf:name", source)
    check_not_input_path(tmp_path / "new.csv", data)


@given(st.lists(st.text("'=+-@ \t1a\"", max_size=5), min_size=1), st.sampled_from(["csv", "tsv"]))
def test_escaped_cells_never_run_and_are_read_back_exactly(tmp_path_factory, texts, suffix):
    path = tmp_path_factory.getbasetemp() / f"escaped.{suffix}"
    write_table({"text": texts, "=label": ["x"] * len(texts)}, path)
    with path.open(newline="") as file:
        rows = list(csv.reader(file, delimiter="," if suffix == "csv" else "\t"))
    for cell in chain.from_iterable(rows):
        assert not re.match(r"\s*[=+\-@]|\t", cell) or re.fullmatch(r"[+-]\d+", cell)
    table = read_table(path)
    assert (table.columns, table.get_column("text").to_pylist()) == (["text", "=label"], texts)


@pytest.mark.parametrize("content", ["text,label\n'@a',x\n@b,y\n", '"text"\n"\'@a\'"\n"@b"\n'])
def test_apostrophes_in_other_programs_files_are_kept(write_file, content):
    assert read_table(write_file(content)).get_column("text").to_pylist() == ["'@a'", "@b"]


def test_long_integers_are_written_to_a_sheet_as_text(tmp_path):
    ids = np.array([1234567890123456789, 1234567890123456788, 7])
    write_table({"id": ids, "count": np.array([1, 2, 3])}, tmp_path / "out.xlsx")
    rows = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx")
        .get_sheet_by_name("Sheet1", load_merged_cells=False)
        .to_python()
    )
    assert rows[1:] == [["1234567890123456789", 1], ["1234567890123456788", 2], ["7", 3]]
