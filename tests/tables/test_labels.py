import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditnb.errors import InputError
from auditnb.tables import (
    ReadOptions,
    check_missing_labels,
    is_label_list,
    read_documents,
    split_label,
    write_table,
)


def read_labels(labels, **options):
    frame = pd.DataFrame({"text": "a b", "label": labels})
    return read_documents(frame, options=ReadOptions(**options))


@pytest.mark.parametrize(
    ("classes", "marker"),
    [
        (["0", "1", "NA"], "NA"),
        ([0, 1, -1], "-1"),
        (["toxic", "ok", "-1"], "-1"),
        (["toxic", "ok", "nan"], "nan"),
        (["0", "1", "None"], "None"),
        (["toxic", "insult|?"], "?"),
    ],
)
def test_a_missing_label_marker_is_an_error_unless_accepted(classes, marker):
    with pytest.raises(InputError) as caught:
        check_missing_labels(classes, "data.csv")
    assert f'data.csv has the label "{marker}"' in str(caught.value)
    assert "`ignore_label`" in str(caught.value)
    check_missing_labels(classes, "data.csv", accepted=[marker])


@pytest.mark.parametrize("classes", [[-1, 1], [-2, -1, 0, 1, 2], ["racism", "sexism", "none"]])
def test_ordinary_classes_are_not_missing_label_markers(classes):
    assert check_missing_labels(classes, "data.csv") is None


def test_ignored_labels_are_left_out_and_counted():
    documents = read_labels(["1", "NA", "0", "-1.0", " na", "", "0|NA"], ignore_label=["NA", -1])
    assert documents.labels.to_pylist() == ["1", "0"]
    assert documents.rows.tolist() == [0, 2]
    assert documents.counts.left_out == {"empty label": 1, "ignored label": 4}


@pytest.mark.parametrize("marker", ["NA", "-1"])
def test_shares_beside_a_marker_are_never_classes(marker):
    labels = ["0.2", "0.7", "0", marker]
    with pytest.raises(InputError, match="`ignore_label`"):
        read_labels(labels)
    assert read_labels(labels, ignore_label=marker).labels.to_pylist() == ["0", "1", "0"]


@pytest.fixture
def write_parquet(tmp_path):
    def write(labels, feature):
        table = pa.table({"text": ["a b"] * len(labels), "label": labels})
        features = {"text": {"dtype": "string", "_type": "Value"}, "label": feature}
        metadata = {"huggingface": json.dumps({"info": {"features": features}})}
        pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "data.parquet")
        return tmp_path / "data.parquet"

    return write


CLASS_LABEL = {"names": ["neg", "pos"], "_type": "ClassLabel"}


def test_parquet_class_names_are_read_and_minus_one_is_unlabelled(write_parquet):
    path = write_parquet([1, 0, -1, None], CLASS_LABEL)
    with pytest.raises(InputError, match=r'"-1".*`ignore_label`'):
        read_documents(path)
    documents = read_documents(path, options=ReadOptions(ignore_label=-1))
    assert documents.labels.to_pylist() == ["pos", "neg"]
    assert documents.counts.left_out == {"empty label": 1, "ignored label": 1}
    assert read_documents(write_parquet([-1, -1], CLASS_LABEL), labels="optional").labels is None


@pytest.mark.parametrize("feature", [[CLASS_LABEL], {"feature": CLASS_LABEL, "_type": "List"}])
def test_parquet_class_names_are_read_in_lists(write_parquet, feature):
    labels = read_documents(write_parquet([[1, 0], [1], []], feature)).labels.to_pylist()
    assert list(map(split_label, labels)) == [["neg", "pos"], ["pos"], []]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([["b", "a"], ["A", "b"], ["a"], [], None], [["a", "b"], ["a", "b"], ["a"], []]),
        (["1", "0", "2", "0,1", "1,0"], [["1"], ["0"], ["2"], ["0", "1"], ["0", "1"]]),
        (["0", "1", "0,1"], [["0"], ["1"], ["0", "1"]]),
        (["17", "2", "27", "2,17"], [["17"], ["2"], ["27"], ["17", "2"]]),
        (["3", "1,2,5"], [["3"], ["1", "2", "5"]]),
        (["rude", "rude,spam", "ok"], [["rude"], ["rude", "spam"], ["ok"]]),
        (["spam", "rude, spam"], [["spam"], ["rude", "spam"]]),
        (["['a', 'b']", "[1, 2]", "['a']"], [["a", "b"], ["1", "2"], ["a"]]),
    ],
)
def test_label_lists_are_split_into_members(labels, expected):
    assert list(map(split_label, read_labels(labels).labels.to_pylist())) == expected


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["0", "1", "0,1", "0,75"], ["0", "1", "0", "1"]),
        (["0,0", "1,0"], ["0", "1"]),
        (["5", "1", "4,5", "3,5"], ["5", "1", "4.5", "3.5"]),
        (["Yes", "Yes, a little", "No"], ["Yes", "Yes, a little", "No"]),
        (["[removed]", "ok"], ["[removed]", "ok"]),
    ],
)
def test_decimal_commas_and_punctuation_are_not_lists(labels, expected):
    merged = read_labels(labels).labels.to_pylist()
    assert merged == expected
    assert not any(map(is_label_list, merged))


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_label_lists_survive_a_round_trip(tmp_path, suffix):
    documents = read_labels([["a", "b"], ["a"], [], ["b"]])
    write_table(documents.table.cells, tmp_path / f"data.{suffix}")
    assert read_documents(tmp_path / f"data.{suffix}").labels == documents.labels


@pytest.mark.parametrize(
    ("labels", "content"),
    [([[{"by": "x"}], [{"by": "y"}]], "objects"), ([[0, 1, 0], [1, 0, 0]], "vectors")],
)
def test_objects_and_indicator_vectors_are_never_classes(labels, content):
    with pytest.raises(InputError, match=f"holds {content}"):
        read_labels(labels)


def test_a_partly_labelled_column_is_still_a_candidate():
    frame = pd.DataFrame({"text": "a b", "verdict": ["x", "x"] + [""] * 18, "gender": "f"})
    with pytest.raises(InputError, match="any of: verdict, gender"):
        read_documents(frame)


@given(
    member_lists=st.lists(st.sets(st.sampled_from(["rude", "spam", "2", "17"])), min_size=1),
    column_order=st.permutations(["text", "label", "id"]),
    suffix=st.sampled_from(["csv", "tsv", "jsonl", "json", "parquet", "xlsx"]),
    format_list=st.sampled_from([repr, json.dumps, lambda members: "|".join(members) or "[]"]),
    is_reversed=st.booleans(),
)
def test_labels_are_independent_of_format_and_order(
    tmp_path_factory, member_lists, column_order, suffix, format_list, is_reversed
):
    columns = {
        "text": [f"=text {index}" for index in range(len(member_lists))],
        "label": [format_list(sorted(members, reverse=is_reversed)) for members in member_lists],
        "id": list(range(len(member_lists))),
    }
    path = tmp_path_factory.getbasetemp() / f"labels.{suffix}"
    write_table({name: columns[name] for name in column_order}, path)
    documents = read_documents(path)
    assert documents.texts.to_pylist() == columns["text"]
    assert [set(split_label(label)) for label in documents.labels.to_pylist()] == member_lists
