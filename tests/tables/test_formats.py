"""Formats and layouts beyond a regular table."""

import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from xlsxwriter import Workbook

from auditnb.errors import InputError
from auditnb.tables import ReadOptions, read_documents, read_table

TEXTS = ["the tram was on time", "my parcel came back torn", "kind staff, low prices", "not again"]
LABELS = ["good", "bad", "good", "bad"]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def read_pairs(source, **options):
    documents = read_documents(source, options=ReadOptions(**options))
    return list(zip(documents.texts.to_pylist(), documents.labels.to_pylist(), strict=True))


def test_nearly_empty_columns_are_not_candidates(write_file):
    lines = [f"{LABELS[number % 2]},see you at gate {number},,\n" for number in range(30)]
    overflow = "good,we can walk, or take the bus, if it rains\n"
    documents = read_documents(write_file("v1,v2,,\n" + "".join(lines) + overflow))
    assert (documents.text_col, documents.label_col) == ("v2", "v1")


@pytest.mark.parametrize(
    "date", ["Mon Apr 0{} 22:19:45 PDT 2009", "2024-05-0{} 10:00", "{} March 2021, 9:30 pm"]
)
def test_dates_are_not_candidates(write_file, date):
    lines = [
        f'{label},{number},"{date.format(number)}","{text}"\n'
        for number, (text, label) in enumerate(ROWS, 1)
    ]
    assert read_pairs(write_file("".join(lines))) == ROWS


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_fasttext(write_file, small_blocks, line_break):
    lines = [f"__label__{label} {text}" for text, label in ROWS * 9]
    lines += ["", '__label__good __label__bad "mixed\u2028feelings', "no label here"]
    path = write_file(line_break.join(lines), "train.txt")
    assert read_pairs(path) == [*ROWS * 9, ('"mixed\u2028feelings', "bad|good")]
    assert read_documents(path).counts.left_out == {"empty label": 1}


@pytest.mark.parametrize("line_break", ["\n", "\r\n"])
def test_a_labels_file_stays_aligned_across_blank_lines(write_file, small_blocks, line_break):
    texts = ['"a quote, and\ta tab', "", *TEXTS * 9, "unlabelled", 'the end"', ""]
    labels = ["good", "bad", *LABELS * 9, "", "bad"]
    path = write_file(line_break.join(texts) + line_break, "texts.txt")
    labels_file = write_file(gzip.compress(line_break.join(labels).encode()), "labels.txt.gz")
    expected = [(texts[0], "good"), *ROWS * 9, ('the end"', "bad")]
    assert read_pairs(path, labels_file=labels_file) == expected


def test_a_labels_file_must_match_its_table(write_file):
    frame = pd.DataFrame({"text": TEXTS})
    labels_file = write_file("\n".join(["label", *LABELS]), "labels.txt")
    assert read_pairs(frame, labels_file=labels_file) == ROWS
    for row_count in (3, 5):
        with pytest.raises(InputError, match=f"{row_count} rows, but labels.txt has 4 labels"):
            read_pairs(pd.DataFrame({"text": ["a b"] * row_count}), labels_file=labels_file)
    with pytest.raises(InputError, match="already"):
        read_pairs(frame.assign(label="x"), labels_file=labels_file)


def test_the_digest_covers_the_labels_file(write_file):
    path = write_file("a b\nc d\n", "texts.txt")
    digests = {
        read_table(path, options=ReadOptions(labels_file=write_file(labels, "labels.txt"))).digest
        for labels in ("0\n1\n", "1\n0\n")
    }
    assert len(digests) == 2


@pytest.mark.parametrize(("separator", "character"), [("@", "@"), ("^", "^"), ("\\t", "\t")])
def test_a_separator_is_named(write_file, separator, character):
    rows = [*ROWS, ('"so slow', "bad")]
    path = write_file("".join(f"{text}{character}{label}\n" for text, label in rows), "data.txt")
    assert read_pairs(path, separator=separator) == rows


def test_a_separator_that_cannot_apply_is_an_error(write_file):
    with pytest.raises(InputError, match="`separator` must be"):
        read_pairs(write_file("a b::x\n"), separator="::")
    for source in (write_file('{"text": "a"}', "data.json"), pd.DataFrame({"text": TEXTS})):
        with pytest.raises(InputError, match="`separator` is for delimited text"):
            read_pairs(source, separator="@")


@pytest.mark.parametrize(("header", "delimiter"), [("", "\t"), ("label,text\n", ",")])
def test_a_last_column_of_free_text_takes_the_rest_of_the_line(write_file, header, delimiter):
    rows = [*ROWS, (f"slow at first{delimiter} then{delimiter}worse", "bad"), ("so so", "good")]
    content = header + "".join(f"{label}{delimiter}{text}\n" for text, label in rows)
    assert read_pairs(write_file(content, "data.txt")) == rows


@pytest.mark.parametrize(
    ("name", "content", "location"),
    [
        ("a.csv", "text,label\nhello there,ok\nmy secret, unquoted,ok\n", "row 2"),
        ("a.csv", "title,body\nsome title,some body\nmy secret, title,its body\n", "row 2"),
        ("a.csv", 'label,text\nok,hello there\nok,"my secret",more\n', "row 2"),
        ("a.jsonl", '{"text": "a"}\n{"text": "my secret" oops}\n', "line 2"),
        ("a.csv", "text,score\nfine,0.1\nfine,my secret\n", "row 2"),
    ],
)
def test_a_reader_error_gives_the_row_and_not_the_text(write_file, name, content, location):
    with pytest.raises(InputError, match=location) as caught:
        read_table(write_file(content, name)).parse_numbers("score")
    assert "secret" not in str(caught.value)


def test_missing_value_markers_are_nan(write_file):
    table = read_table(write_file("text,score\na,NA\nb,nan\nc,0.5\nd, #N/A\ne,None\n"))
    np.testing.assert_equal(table.parse_numbers("score"), [np.nan, np.nan, 0.5, np.nan, np.nan])


def make_task(text, *choices, was_cancelled=False):
    results = [{"from_name": "verdict", "value": {"choices": [choice]}} for choice in choices]
    annotations = [{"result": [result], "was_cancelled": was_cancelled} for result in results]
    return {"id": 1, "data": {"text": text}, "annotations": annotations}


def test_a_label_studio_export_gives_the_majority_choice(write_file):
    tasks = [make_task(text, label) for text, label in ROWS]
    tasks += [make_task("two to one", "bad", "good", "good"), make_task("a tie", "bad", "good")]
    tasks += [make_task("not done"), make_task("skipped it", "bad", was_cancelled=True)]
    path = write_file(json.dumps(tasks), "export.json")
    assert read_pairs(path) == [*ROWS, ("two to one", "good")]
    assert read_documents(path).counts.left_out == {"empty label": 3}


@pytest.mark.parametrize("is_nested", [False, True])
def test_json_lines_with_unique_keys_take_space_in_proportion(write_file, is_nested):
    extras = ({f"key{number}": "x"} for number in range(16_000))
    records = ({"text": "a b", **({"meta": extra} if is_nested else extra)} for extra in extras)
    path = write_file("\n".join(map(json.dumps, records)), "data.jsonl")
    prefix = "meta." if is_nested else ""
    table = read_documents(path, labels="unused", reserved=[f"{prefix}key9000"]).table
    assert table.num_rows == 16_000
    assert sum(column.nbytes for column in table.cells.values()) < 30 * path.stat().st_size
    assert table.get_column(f"{prefix}key9000")[9000].as_py() == "x"
    assert table.get_column(f"{prefix}other keys")[-1].as_py() == '{"key15999": "x"}'


def test_a_stray_cell_in_a_sheet_takes_little_memory(tmp_path):
    with Workbook(tmp_path / "data.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index, row in enumerate([("text", "label"), *ROWS]):
            sheet.write_row(index, 0, row)
        sheet.write(1_000_000, 16_000, "stray")
    # The bounding box would take 500 GB, so a failure is an abort: keep it out of this process.
    script = (
        "import sys; from auditnb.tables import read_documents as read; d = read(sys.argv[1]); "
        "print(d.texts.to_pylist(), d.counts.left_out)"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "data.xlsx"])
    assert output.decode().strip() == f"{TEXTS} {{'empty text': 1}}"


def test_a_sheet_with_cells_on_a_long_diagonal_is_an_error(tmp_path):
    with Workbook(tmp_path / "data.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        for index in range(2000):
            sheet.write(index, index, "x")
    with pytest.raises(InputError, match="nearly empty"):
        read_table(tmp_path / "data.xlsx")


def test_a_preferred_column_takes_precedence_over_detection():
    frame = pd.DataFrame({"text": TEXTS, "label": "x", "HS": LABELS})
    assert read_documents(frame, preferred_columns={"label": "hs"}).label_col == "HS"
    assert read_documents(frame, preferred_columns={"label": "absent"}).label_col == "label"


def test_parquet_with_invalid_utf8_is_refused(tmp_path):
    pd.DataFrame(ROWS, columns=["text", "label"]).assign(text="a marker").to_parquet(
        path := tmp_path / "data.parquet", compression=None
    )
    path.write_bytes(path.read_bytes().replace(b"a marker", b"a\xffmarker"))
    with pytest.raises(InputError, match=r"data\.parquet is corrupt"):
        read_documents(path)
