import hashlib

import pandas as pd
import pytest

from auditnb.errors import InputError
from auditnb.tables import read_documents, read_table, stream_documents, sum_row_counts


def make_frame(**columns):
    return pd.DataFrame(columns)


def read_labels(*labels):
    return read_documents(make_frame(text=["a b"] * len(labels), label=labels))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Pos", "pos", " pos ", "pos", "neg"], ["pos", "pos", "pos", "pos", "neg"]),
        (["1", "1.0", "1,0", "+1", "0.0", "-1", "-0"], ["1", "1", "1", "1", "0", "-1", "0"]),
        (["pos", "pos", "pos.", "ｐｏｓ", "pos\u200b"], ["pos"] * 5),
        (["7", "007", "NA"], ["7", "007", "NA"]),
        (["1.5", "5", "0.5"], ["1.5", "5", "0.5"]),
    ],
)
def test_spellings_of_a_label_are_one_class(labels, expected):
    assert read_labels(*labels).labels.to_pylist() == expected


def test_fractional_labels_are_binarised_with_a_note():
    documents = read_labels(*(number / 40 for number in range(41)))
    assert documents.labels.to_pylist() == ["0"] * 20 + ["1"] * 21
    assert "cut at 0.5" in documents.counts.notes[0]


def test_measurements_are_refused_as_labels():
    with pytest.raises(InputError, match="classes, or shares from 0 to 1"):
        read_labels(*(number / 7 for number in range(41)))


def test_rows_that_are_left_out_are_counted_once(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("text,label,n\nok,a,1\n ,a,2\n,,3\nfine,,4\ntext,label,n\ngood,b,5\nshort\n")
    documents = read_documents(path)
    assert (documents.counts.read, documents.counts.used) == (7, 2)
    assert documents.counts.left_out == {"empty text": 2, "empty label": 2, "repeated header": 1}
    assert documents.rows.tolist() == [0, 5]
    assert documents.excluded.row_indices.tolist() == [1, 2, 3, 6]
    assert documents.excluded.get_column("n").to_pylist() == ["2", "3", "4", ""]
    assert documents.table.get_column("n").to_pylist() == ["1", "5"]
    assert documents.table.digest == hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_file_with_no_usable_row_reports_the_reasons():
    with pytest.raises(InputError, match=r"2 left out \(empty label\)"):
        read_documents(make_frame(text=["a", "b"], label=["", None]))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (["id", "comment_text", "toxic", "severe_toxic"], ("comment_text", "toxic")),
        (["tweet_id", "tweet", "target", "label"], ("tweet", "label")),
        (
            ["text", "review", "airline_sentiment", "sentiment_confidence"],
            ("text", "airline_sentiment"),
        ),
    ],
)
def test_common_column_names_are_detected(columns, expected):
    documents = read_documents(pd.DataFrame([["x"] * 4], columns=columns))
    assert (documents.text_col, documents.label_col) == expected


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"review": "a b c", "comment": "d e f", "label": "x"}, "`text_col`"),
        ({"question": "a b c", "answer": "d e f", "label": "x"}, "`text_col`"),
        ({"text": "a b c", "class": "x", "sentiment": "y"}, "`label_col`"),
        ({"text": "a b c", "rater1": "x", "rater2": "y"}, "`label_col`"),
        ({"text": "a b c", "score": "0.3"}, "`label_col`"),
    ],
)
def test_a_real_ambiguity_lists_the_columns(columns, option):
    with pytest.raises(InputError, match=f"{', '.join(columns)}. Choose one with {option}"):
        read_documents(pd.DataFrame([columns] * 4))


def test_optional_labels_are_not_guessed_from_another_column():
    data = make_frame(text=["a b", "c d"], gender=["f", "f"])
    assert read_documents(data, labels="optional").labels is None
    assert read_documents(data).counts.notes == ['Labels are from column "gender".']


def test_a_reserved_column_is_never_guessed():
    data = make_frame(text=["a b"], target=["women"], toxicity=["0.9"])
    assert read_documents(data, labels="optional", reserved=["Target", 3]).labels is None


def test_texts_may_be_absent():
    documents = read_documents(make_frame(label=["a"], group=["two words"]), texts="optional")
    assert (documents.texts, documents.label_col) == (None, "label")


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_blocks_agree_on_labels_and_add_up(tmp_path, small_blocks, suffix):
    labels = ["pos"] * 40 + ["POS"] * 30 + [""] * 30 + ["neg"]
    data = make_frame(text=[f"text\n{number}" for number in range(101)], label=labels)
    path = tmp_path / f"data.{suffix}"
    data.to_csv(path) if suffix == "csv" else data.to_json(path, orient="records", lines=True)
    blocks = list(stream_documents(path))
    assert len(blocks) > 5
    assert [label for block in blocks for label in block.labels.to_pylist()] == ["pos"] * 70 + [
        "neg"
    ]
    assert [row for block in blocks for row in block.rows] == [*range(70), 100]
    counts = sum_row_counts([block.counts for block in blocks])
    assert (counts.read, counts.used, counts.left_out) == (101, 71, {"empty label": 30})
    documents = read_documents(path)
    assert documents.counts == counts
    assert documents.excluded.row_indices.tolist() == list(range(70, 100))


def test_fractions_in_a_later_block_are_binarised(tmp_path, small_blocks):
    path = tmp_path / "data.csv"
    path.write_text("text,label\n" + "a b,0.0\nc d,1.0\n" * 50 + "e f,0.7\n" + "g h,0\n" * 99)
    assert read_documents(path).labels.to_pylist() == ["0", "1"] * 50 + ["1"] + ["0"] * 99


def test_a_dataframe_has_a_digest_of_its_cells():
    digests = [
        read_table(make_frame(a=cells)).digest for cells in (["ab", ""], ["a", "b"], ["a", "b"])
    ]
    assert digests[0] != digests[1] == digests[2]
