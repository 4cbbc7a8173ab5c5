import csv
import gzip
import io
import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditnb.errors import InputError
from auditnb.files import decoding
from auditnb.tables import ReadOptions, read_documents, read_table
from auditnb.tables.readers import csv as delimited

TEXTS = ["I loved the café", "Dull, and far too long", 'They said "wow"', "Never again", "So good"]
LABELS = ["pos", "neg", "pos", "neg", "pos"]
ROWS = list(zip(TEXTS, LABELS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def format_csv(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return buffer.getvalue()


CLEAN = format_csv([("text", "label"), *ROWS])


def read_pairs(source, **options):
    documents = read_documents(source, **options)
    return list(zip(documents.texts.to_pylist(), documents.labels.to_pylist(), strict=True))


def get_rows(table):
    return list(zip(*(table.get_column(name).to_pylist() for name in table.columns), strict=True))


EQUIVALENT_FILES = {
    "clean.csv": CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "no-last-break.csv": CLEAN.rstrip(),
    "semicolons.csv": format_csv([("text", "label"), *ROWS], delimiter=";"),
    "bars.txt": format_csv([("text", "label"), *ROWS], delimiter="|"),
    "tabs-in.csv": format_csv([("text", "label"), *ROWS], delimiter="\t"),
    "unquoted.tsv": "".join(f"{text}\t{label}\n" for text, label in ROWS),
    "label-first": "".join(f"{label}\t{text}\n" for text, label in ROWS),
    "headerless.csv": format_csv(ROWS),
    "capitals.csv": format_csv([(" Review Text", "SENTIMENT "), *ROWS]),
    "german.csv": format_csv([("Bewertung", "Stimmung"), *ROWS], delimiter=";"),
    "index.csv": pd.DataFrame(RECORDS).to_csv(),
    "unnamed.csv": pd.DataFrame(ROWS).to_csv(),
    "from-r.csv": "text,label\n" + format_csv((number, *row) for number, row in enumerate(ROWS, 1)),
    "title.csv": "Reviews\n\n" + CLEAN,
    "german-title.csv": "Reviews\n" + format_csv([("Bewertung", "Stimmung"), *ROWS], delimiter=";"),
    "padded-title.csv": "Reviews of 2024,\n,\n" + CLEAN,
    "preamble.csv": "Exported,2024-01-02\nBy,the shop\n" + CLEAN,
    "sep.csv": "sep=;\n" + format_csv([("text", "label"), *ROWS], delimiter=";"),
    "empty-rows.csv": "\n" + CLEAN.replace("\n", "\n\n,\n   \n"),
    "trailing-commas.csv": CLEAN.replace("\n", ",,\n"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "utf-16.csv": CLEAN.encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "records.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "lists.json": json.dumps({"text": TEXTS, "label": LABELS}),
    "columns.json": pd.DataFrame(RECORDS).to_json(),
    "split.json": pd.DataFrame(RECORDS).to_json(orient="split"),
    "index.json": pd.DataFrame(RECORDS).to_json(orient="index"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "cr.jsonl": "\r".join(map(json.dumps, RECORDS)),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
    "lines-without-suffix": "\n".join(map(json.dumps, RECORDS)),
    "table.parquet": pd.DataFrame(RECORDS).astype({"label": "category"}).to_parquet(),
    "table.parquet.gz": gzip.compress(pd.DataFrame(RECORDS).to_parquet()),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_equivalent_files_give_the_same_rows(write_file, name):
    path = write_file(EQUIVALENT_FILES[name], name)
    assert read_pairs(path) == ROWS
    counts = read_documents(path).counts
    assert (counts.read, counts.used, counts.left_out) == (5, 5, {})


@pytest.mark.parametrize("name", ["clean.csv", "packed.csv.gz", "lines.jsonl", "table.parquet"])
def test_standard_input(monkeypatch, name):
    content = EQUIVALENT_FILES[name]
    piped = io.BytesIO(content if isinstance(content, bytes) else content.encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert read_pairs("-") == ROWS


def test_a_workbook_gives_the_sheet_with_the_data(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as workbook:
        pd.DataFrame({"About": ["Made in May"]}).to_excel(workbook, sheet_name="Notes", index=False)
        frame = pd.DataFrame({"text": TEXTS, "label": [1, 0, 1, 0, 1]})
        frame.to_excel(workbook, sheet_name="Data", startrow=2, startcol=1)
        workbook.sheets["Data"].write(0, 0, "Reviews")
    documents = read_documents(tmp_path / "book.xlsx")
    assert documents.texts.to_pylist() == TEXTS
    assert documents.labels.to_pylist() == list("10101")
    assert 'Read the sheet "Data", one of 2.' in documents.counts.notes


def test_a_directory_for_each_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / label).mkdir(exist_ok=True)
        (tmp_path / label / f"{number}.txt").write_text(text + "\n", encoding="utf-8")
    (tmp_path / "pos" / ".DS_Store").write_bytes(b"\0\1")
    (tmp_path / "README").write_text("not a text")
    assert sorted(read_pairs(tmp_path)) == sorted(ROWS)


def test_a_dataframe_of_any_types():
    frame = pd.DataFrame(
        {"text": ["a b", None, 7], "n": [1.0, np.nan, 0.25], "groups": [["x", "y"], [], None]},
        index=[9, 9, 2],
    )
    assert get_rows(read_table(frame)) == [("a b", "1", "x|y"), ("", "", "[]"), ("7", "0.25", "")]


def test_json_keeps_numbers_and_flattens_objects(write_file):
    lines = (
        '{"text": "a", "n": 1.50, "by": {"sex": "f"}}\n{"text": "\\ud83d", "n": NaN, "ok": true}'
    )
    table = read_table(write_file(lines, "data.jsonl"))
    assert table.columns == ["text", "n", "by.sex", "ok"]
    assert get_rows(table) == [("a", "1.50", "f", ""), ("?", "", "", "true")]


@pytest.mark.parametrize("delimiter", ",\t")
def test_an_unmatched_quote_merges_no_rows(write_file, delimiter):
    rows = [("ham", '"Are you there'), ("spam", "Win now"), ("ham", 'He is 6" tall'), ("ham", "Ok")]
    path = write_file("".join(delimiter.join(row) + "\n" for row in rows), "sms")
    assert get_rows(read_table(path)) == rows


def test_two_unmatched_quotes_merge_no_rows(write_file):
    rows = [("spam", "Call us"), ("ham", '"Are you'), ("spam", "Win now"), ("ham", 'in there"')]
    path = write_file("".join("\t".join(row) + "\n" for row in rows), "sms.tsv")
    assert get_rows(read_table(path)) == rows


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("text", ["a\tb c", "a b\nc\td", "a b\r\n\r\nc", "a\x85b c", "a\u2028b c"])
def test_a_cell_may_hold_tabs_and_line_breaks(write_file, delimiter, text):
    rows = [*ROWS[:2], (text, "neg"), *ROWS[3:]]
    assert (
        read_pairs(write_file(format_csv([("text", "label"), *rows], delimiter=delimiter))) == rows
    )


@pytest.mark.parametrize("word", ["NA", "None", "null", "nan", "TRUE", "007"])
def test_words_that_look_missing_or_typed_are_kept(write_file, word):
    path = write_file(f"text,label,group\n{word},{word},{word}\nfine,7,a\n")
    assert read_pairs(path) == [(word, word), ("fine", "7")]
    assert read_table(path).get_column("group").to_pylist() == [word, "a"]


@pytest.mark.parametrize(
    "rows",
    [
        [("great", "1"), ("so very bad", "0"), ("not so good", "0")],
        [("you utter fool", "toxic"), ("hello there", "fine"), ("good day", "fine")],
        [("why is it so", "comment"), ("it is so", "comment"), ("is it so", "question")],
        [("great film", "pos"), ("awful film", "neg")],
    ],
)
def test_a_first_record_is_not_lost_as_a_header(write_file, rows):
    assert read_pairs(write_file(format_csv(rows))) == rows


def test_a_header_may_share_its_name_with_a_label(write_file):
    path = write_file("sentence,toxic\nyou utter fool,toxic\ngood day,fine\n")
    assert read_pairs(path) == [("you utter fool", "toxic"), ("good day", "fine")]


@pytest.mark.parametrize(
    "lines",
    [
        ["Great", "Well, it was fine", '"Wow", she said', "Bad; slow, dull, long", "No thanks"],
        ["Well, it was fine"],
        ["Hi, I am Ann", "Hi, I am Bo", "Hi, I am Cy"],
    ],
)
def test_plain_lines_are_one_column(write_file, lines):
    documents = read_documents(write_file("\n".join(lines), "texts.txt"), labels="optional")
    assert (documents.texts.to_pylist(), documents.labels) == (lines, None)


def test_numbers_with_decimal_commas(write_file):
    table = read_table(write_file("text;score\na b;0,25\nc d;\ne f; 1e-3 \ng h;50%\n"))
    np.testing.assert_equal(table.parse_numbers("score"), [0.25, np.nan, 0.001, 0.5])


@pytest.mark.parametrize("cell", ["high", "inf", "1.2.3"])
def test_a_non_numeric_cell_is_reported_by_row(write_file, cell):
    table = read_table(write_file(f"text,score\na,0.1\nb,0.2\nc,{cell}\n")).take_rows([1, 2])
    with pytest.raises(InputError, match=f'row 3: column "score" holds "{cell}"'):
        table.parse_numbers("score")


def test_columns_are_found_by_any_case_or_by_number(write_file):
    table = read_table(write_file("id,Review Text,stars\n1,so good,5\n"))
    assert {table.find_column(column, "") for column in ("review_text", "2", 2)} == {"Review Text"}
    with pytest.raises(InputError, match=r"id, Review Text, stars\. Choose one with `label_col`"):
        table.find_column("label", "`label_col`")


def test_another_encoding_is_named(write_file):
    path = write_file("text,label\nочень хорошо,да\n".encode("cp1251"))
    assert read_pairs(path, options=ReadOptions("cp1251")) == [("очень хорошо", "да")]
    with pytest.raises(InputError, match="not an encoding"):
        read_table(path, options=ReadOptions("klingon"))
    with pytest.raises(InputError, match="`encoding`"):
        read_table(path, options=ReadOptions("utf-8"))


def test_windows_1252_is_detected_after_ascii_chunks(write_file, monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 256)
    path = write_file(
        ("text,label\n" + "plain words,pos\n" * 99 + "a naïve café,neg\n").encode("cp1252")
    )
    assert read_pairs(path)[-1] == ("a naïve café", "neg")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("empty.csv", "", "no rows"),
        ("header.csv", "text,label\n", "no rows"),
        ("comma.csv", "text,label\nfine,pos\nwell, fine,pos\n", "row 2 has 3 cells"),
        ("cut.csv.gz", gzip.compress(CLEAN.encode())[:-20], "corrupt or truncated"),
        ("cut.parquet", EQUIVALENT_FILES["table.parquet"][:-20], "corrupt or truncated"),
        ("cut.xlsx", b"PK\x03\x04 and no more", "not a workbook"),
        ("bad.jsonl", '{"text": "a"}\n\n{"text": oops}\n', "line 3, column 10"),
        ("mixed.csv", "text,label\ncafé,ñ\n".encode() + b"caf\xe9,x\n", "one encoding"),
        ("deep.json", "[" * 100_000, "nested"),
        ("image.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x81\x8d\x90" * 9, "`encoding`"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(write_file, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file(content, name))


def test_a_row_past_the_limit_is_refused(write_file, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_ROW_BYTES", 1 << 20)
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 1 << 19)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_table(write_file('text,label\na,b\nc,d\n"never closed,' + "words, more\n" * 300_000))


CELLS = st.text(alphabet='ab é,;"\t\r\n\u2028😀', max_size=12).map(lambda cell: f"x{cell}"[::-1])


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=30),
    delimiter=st.sampled_from(",;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    chunk=st.integers(16, 200),
    lenient=st.booleans(),
)
def test_what_the_csv_module_writes_is_read_back_in_blocks_of_any_size(
    tmp_path_factory, rows, delimiter, quoting, chunk, lenient
):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    rows = [("a", "b"), ("c", "d"), *rows]
    dialect = {"delimiter": delimiter, "quoting": quoting, "lineterminator": "\r\n"}
    path.write_bytes(format_csv([("text", "label"), *rows], **dialect).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "CHUNK_BYTES", chunk)
        patch.setattr(delimited, "_SAMPLE_BYTES", 30)
        if lenient:
            patch.setattr(delimited._BlockReader, "_read_with_arrow", lambda *_, **__: None)
        assert get_rows(read_table(path)) == rows


@given(content=st.binary(max_size=60) | st.text('a1,;"\t\n{}[]: ', max_size=60).map(str.encode))
def test_any_bytes_give_rows_that_add_up_or_a_clear_error(tmp_path_factory, content):
    for name in ("any.csv", "any.json"):
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(content)
        try:
            counts = read_documents(path, labels="optional").counts
        except InputError:
            continue
        assert counts.read == counts.used + sum(counts.left_out.values())


def test_reading_and_writing_csv_do_not_import_pandas(write_file, tmp_path):
    script = (
        "import sys; from auditnb.tables import *; d = read_documents(sys.argv[1]); "
        "write_table({'t': d.texts, 'n': d.rows / 2}, sys.argv[2]); "
        "sys.exit('pandas' in sys.modules)"
    )
    source = write_file(CLEAN + "=1+1,\n=2,POS\n")
    subprocess.run([sys.executable, "-c", script, source, tmp_path / "out.csv"], check=True)


@pytest.mark.parametrize(
    ("file", "classes"),
    [
        ("sms_spam/SMSSpamCollection", {"ham": 4827, "spam": 747}),
        ("davidson/labeled_data.csv", {"0": 1430, "1": 19190, "2": 4163}),
        ("sst2/train.tsv", {"0": 3310, "1": 3610}),
        ("hatecheck/test_suite_cases.csv", {"hateful": 2563, "non-hateful": 1165}),
    ],
)
def test_public_files_are_read_whole_with_no_option(public_data, file, classes):
    assert Counter(read_documents(public_data / file).labels.to_pylist()) == classes


def test_davidson_equals_the_csv_module(public_data):
    path = public_data / "davidson/labeled_data.csv"
    with path.open(newline="", encoding="utf-8") as file:
        assert get_rows(read_table(path)) == list(map(tuple, csv.reader(file)))[1:]


def test_typed_numbers_read_as_written_ones_do(write_file):
    frame = pd.DataFrame({"share": [0.25, np.nan, 1.0, 0.25], "flag": [True, False, None, True]})
    for source in (frame, write_file(frame.to_parquet(), "data.parquet")):
        table = read_table(source)
        np.testing.assert_equal(table.parse_numbers("share"), frame["share"].to_numpy())
        assert get_rows(table) == [("0.25", "true"), ("", "false"), ("1", ""), ("0.25", "true")]
        codes, cells = table.encode_column("share")
        assert (codes.tolist(), cells) == ([0, 1, 2, 0], ["0.25", "", "1"])
    with pytest.raises(InputError, match="row 2"):
        read_table(pd.DataFrame({"score": [0.5, np.inf]})).parse_numbers("score")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("file", ["sms_spam/SMSSpamCollection", "hatexplain/val_test.csv"])
def test_public_files_are_equal_in_each_encoding(public_data, write_file, file, encoding):
    text = (public_data / file).read_bytes().decode().encode(encoding, "ignore").decode(encoding)
    expected = get_rows(read_table(write_file(text, "plain")))
    assert get_rows(read_table(write_file(text.encode(encoding), "other"))) == expected
