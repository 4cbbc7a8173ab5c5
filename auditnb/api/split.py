"""`auditnb split`."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, overload

import numpy as np
import pyarrow as pa

from auditnb.api.evaluation_results import (
    SplitFrames,
    SplitResult,
)
from auditnb.api.outputs import (
    check_output_directory,
    write_directory,
)
from auditnb.arrays import Ints
from auditnb.bayes.datasets import ColumnSelection, get_column_roles
from auditnb.bayes.inputs import encode_labels
from auditnb.defaults import SEED
from auditnb.errors import InputError
from auditnb.evaluation.prediction_table import build_header
from auditnb.evaluation.splitting import assign_stratified_splits, group_duplicates
from auditnb.files.atomic import FilePath
from auditnb.records.evaluation import Part
from auditnb.reporting.evaluation_messages import describe_input
from auditnb.tables import DataSource, Documents, ReadOptions, write_table
from auditnb.tables.documents import Column

if TYPE_CHECKING:
    from pandas import DataFrame

_PRESERVED_SUFFIXES = (".tsv", ".jsonl", ".parquet")
_logger = logging.getLogger("auditnb")


@overload
def split(
    data: DataSource,
    output: None = None,
    *,
    dev: float = 0.1,
    test: float = 0.1,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    numeric: bool = False,
    force: bool = False,
) -> SplitFrames: ...


@overload
def split(
    data: DataSource,
    output: FilePath,
    *,
    dev: float = 0.1,
    test: float = 0.1,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    numeric: bool = False,
    force: bool = False,
) -> SplitResult: ...


def split(
    data: DataSource,
    output: FilePath | None = None,
    *,
    dev: float = 0.1,
    test: float = 0.1,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    numeric: bool = False,
    force: bool = False,
) -> SplitFrames | SplitResult:
    """Divide rows into train, dev and test parts, stratified by class.

    Texts that differ only in case and spacing go to the same part.

    Args:
        data: A labelled file or DataFrame.
        output: The directory for the parts, which are replaced as one set.
        dev: The proportion of rows in the dev part. With 0, there is none.
        test: The proportion of rows in the test part. With 0, there is none.
        seed: The seed of the random number generator.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        label_col: The column of true labels. Detected by default.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        numeric: The table has no texts, so duplicates are not looked for.
        force: Replace files in `output` that `split` did not write.

    Returns:
        A dict of DataFrames by part; or, with `output`, each part's path and class counts.

    Raises:
        InputError: The data or an argument is invalid, or a file in `output` would be lost.
    """
    if not (dev >= 0 and test >= 0 and 0 < dev + test < 1):
        raise InputError(
            f"`dev` and `test` are proportions, whose sum must be in (0, 1); "
            f"got {dev:g} and {test:g}."
        )
    proportions = {"train": 1 - dev - test, "dev": dev, "test": test}
    suffix = Path(data).suffix.lower() if isinstance(data, str | os.PathLike) else ""
    suffix = suffix if suffix in _PRESERVED_SUFFIXES else ".csv"
    file_names = [name + suffix for name in proportions]
    if output is not None:
        check_output_directory(output, file_names, data, labels_file, command="split", force=force)
    elif force:
        raise InputError("`force` has no effect without `output`.")
    options = ReadOptions(encoding, separator, labels_file, ignore_label)
    documents = ColumnSelection(
        text_col, label_col, options=options, texts="unused" if numeric else "required"
    ).read_documents(data)
    classes, labels = encode_labels(documents.labels)
    groups = np.arange(len(labels)) if numeric else group_duplicates(documents.texts)
    part_indices = assign_stratified_splits(
        labels, groups, list(proportions.values()), np.random.default_rng(seed)
    )
    part_rows = {
        name: np.flatnonzero(part_indices == index)
        for index, name in enumerate(proportions)
        if proportions[name]
    }
    for name, rows in part_rows.items():
        if not len(rows):
            raise InputError(
                f"{documents.table.name} has too few distinct texts: {name} would be empty. "
                "Change `dev` and `test`, or use crossval."
            )
    if output is None:
        if documents.counts.left_out:
            _logger.warning("%s", describe_input(documents.counts, get_column_roles(documents)))
        # A DataFrame lacks the column that `labels_file` adds.
        source = data if labels_file is None else None
        return SplitFrames(
            {name: _build_part_frame(source, documents, rows) for name, rows in part_rows.items()}
        )
    parts = {}
    with write_directory(output, file_names, data, labels_file, command="split", force=force):
        for name, rows in part_rows.items():
            path = Path(output, name + suffix)
            write_table(_select_rows(documents, rows), path)
            counts = np.bincount(labels[rows], minlength=len(classes)).tolist()
            parts[name] = Part(
                str(path), len(rows), dict(zip(map(str, classes), counts, strict=True))
            )
    duplicate_count = len(groups) - int(groups.max()) - 1
    return SplitResult(parts, duplicate_count, documents.counts, get_column_roles(documents))


def _select_rows(documents: Documents, rows: Ints) -> dict[str, pa.Array]:
    header = build_header(documents, documents.table.columns)
    return dict(zip(header, documents.table.take_rows(rows).cells.values(), strict=True))


def _build_part_frame(source: DataSource | None, documents: Documents, rows: Ints) -> DataFrame:
    """Return `rows`, indexed by their row in `source`. A DataFrame keeps its index and dtypes."""
    from pandas import DataFrame

    if isinstance(source, DataFrame):
        return source.iloc[documents.rows[rows]]
    frame: DataFrame = pa.table(_select_rows(documents, rows)).to_pandas()
    return frame.set_axis(documents.rows[rows])
