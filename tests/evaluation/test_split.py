import errno
import importlib

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import auditnb
from auditnb import AuditnbError
from auditnb.evaluation.splitting import assign_stratified_splits
from auditnb.tables import read_table, write_table


def read_frame(path):
    return pa.table(read_table(path).cells).to_pandas()


@given(st.lists(st.integers(0, 3), min_size=1, max_size=200), st.integers(2, 10))
def test_folds_are_even_within_every_class(labels, folds):
    labels = np.array(labels)
    parts = assign_stratified_splits(
        labels, np.arange(len(labels)), [1 / folds] * folds, np.random.default_rng(0)
    )
    for subset in [parts, *(parts[labels == label] for label in set(labels))]:
        assert np.ptp(np.bincount(subset, minlength=folds)) <= 1


def test_parts_are_stratified_whole_and_keep_repeats_together(comments, tmp_path):
    frame = pd.concat([comments, comments[:100].assign(text=comments.text.str.upper() + " ")])
    frame = frame.assign(note=[f"=note {row}" for row in range(len(frame))])
    result = auditnb.split(frame, tmp_path, dev=0.1, test=0.2)
    parts = {name: read_frame(part.path) for name, part in result.parts.items()}
    assert sorted(pd.concat(parts.values()).to_numpy().tolist()) == sorted(frame.values.tolist())
    assert sum(part.text.str.lower().str.strip().nunique() for part in parts.values()) == 600
    for name, proportion in {"train": 0.7, "dev": 0.1, "test": 0.2}.items():
        assert (
            parts[name].label.value_counts() - proportion * frame.label.value_counts()
        ).abs().max() < 3
    assert result.repeats == 100
    auditnb.split(frame, tmp_path / "again", dev=0.1, test=0.2)
    auditnb.split(frame, tmp_path / "other", dev=0.1, test=0.2, seed=1)
    first, again, other = (
        (tmp_path / directory / "test.csv").read_bytes() for directory in ("", "again", "other")
    )
    assert first == again != other


def test_a_file_with_no_header_gives_parts_that_read_alike(comments, tmp_path):
    comments[["label", "text"]].to_csv(tmp_path / "all.tsv", sep="\t", header=False, index=False)
    result = auditnb.split(tmp_path / "all.tsv", tmp_path, dev=0)
    paths = [part.path for part in result.parts.values()]
    assert auditnb.train(paths).digest == auditnb.train(comments).digest


def test_split_without_a_directory_returns_the_same_parts(comments, tmp_path):
    frame = comments.assign(number=range(600)).set_axis(range(1000, 1600))
    frame.loc[1003, "text"] = ""
    frame.to_csv(tmp_path / "all.csv", index=False)
    parts = auditnb.split(frame, tmp_path / "parts").parts
    from_file = auditnb.split(tmp_path / "all.csv")
    for name, part in auditnb.split(frame).items():
        pd.testing.assert_frame_equal(part, frame.loc[part.index])
        assert list(part.text) == list(read_frame(parts[name].path).text)
        assert list(part.text) == list(from_file[name].text)
        assert list(part.number) == list(from_file[name].index)


def test_input_is_never_replaced_and_a_stale_part_is_removed(comments, tmp_path):
    auditnb.split(comments, tmp_path)
    with pytest.raises(AuditnbError, match="also an input"):
        auditnb.split(tmp_path / "train.csv", tmp_path, force=True)
    auditnb.split(comments, tmp_path, dev=0)
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["test.csv", "train.csv"]


def test_users_file_is_kept_unless_forced(comments, tmp_path):
    (tmp_path / "test.csv").write_text("my own rows")
    with pytest.raises(AuditnbError, match=r"test\.csv.*`force`"):
        auditnb.split(comments, tmp_path)
    assert [path.read_text() for path in tmp_path.glob("*.csv")] == ["my own rows"]
    auditnb.split(comments, tmp_path, force=True)
    assert len(read_frame(tmp_path / "test.csv")) == 60


def test_failure_midway_keeps_the_old_parts(comments, tmp_path, monkeypatch):
    module = importlib.import_module("auditnb.api.split")
    auditnb.split(comments, tmp_path)
    old_files = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fail_on_last_part(columns, path):
        if path.stem == "test":
            raise OSError(errno.ENOSPC, "No space left on device")
        write_table(columns, path)

    monkeypatch.setattr(module, "write_table", fail_on_last_part)
    with pytest.raises((OSError, AuditnbError), match="No space"):
        auditnb.split(comments, tmp_path, seed=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == old_files


def test_written_cells_are_not_formulas_and_read_back_exactly(tmp_path):
    texts = ["=1+1", "@bob hi", "- a list", "+1 to that", "'=quoted", "plain"]
    frame = pd.DataFrame({"text": texts, "label": ["a", "b"] * 3})
    parts = auditnb.split(frame, tmp_path, dev=0, test=0.5).parts
    auditnb.predict(auditnb.train(frame), frame, tmp_path / "predicted.csv")
    for paths in ([part.path for part in parts.values()], [tmp_path / "predicted.csv"]):
        assert not any(pd.read_csv(path).text.str.match("[=@+-]").any() for path in paths)
        assert sorted(text for path in paths for text in read_frame(path).text) == sorted(texts)
