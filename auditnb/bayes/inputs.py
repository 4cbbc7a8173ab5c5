"""Conversion of the texts, numbers and labels that users pass to a model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from auditnb.arrays import Floats, Ints
from auditnb.arrow import convert
from auditnb.bayes.limits import MAX_TEXT_BYTES, check_class_count
from auditnb.errors import InputError, format_names

Label = str | bool | int | float


@dataclass(frozen=True)
class Inputs:
    """Texts and the columns that rules read; or, for a Gaussian model, columns of numbers."""

    texts: pa.Array | None
    columns: Mapping[str, pa.Array] = field(default_factory=dict)
    numbers: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.numbers.values())) if self.texts is None else self.texts)

    def __getitem__(self, rows: slice | Ints) -> Inputs:
        def select_rows(array: pa.Array) -> pa.Array:
            return array[rows] if isinstance(rows, slice) else convert.take_rows(array, rows)

        return Inputs(
            None if self.texts is None else select_rows(self.texts),
            {name: select_rows(cells) for name, cells in self.columns.items()},
            {name: values[rows] for name, values in self.numbers.items()},
        )

    def split_blocks(self, block_bytes: int) -> Iterator[slice]:
        """Yield at least one slice of rows, each with about `block_bytes` bytes of text."""
        if self.texts is None:
            yield slice(0, len(self))
            return
        offsets, _ = convert.get_string_buffers(self.texts)
        lengths = np.diff(offsets)
        if lengths.max(initial=0) > MAX_TEXT_BYTES:
            prefix = self.texts[int(lengths.argmax())].as_py()[:40]
            raise InputError(
                f'The text that starts "{prefix}" exceeds the limit of '
                f"{MAX_TEXT_BYTES // 10**6} MB. Split it, or look for an unclosed quote."
            )
        boundaries = [
            0,
            *(np.flatnonzero(np.diff(offsets[:-1] // block_bytes)) + 1).tolist(),
            len(self),
        ]
        yield from map(slice, boundaries, boundaries[1:], strict=False)


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    classes: tuple[Label, ...]
    """Sorted."""
    labels: Ints
    """Indices into `classes`."""
    weights: Floats | None = None

    def __getitem__(self, rows: slice | Ints) -> Examples:
        weights = None if self.weights is None else self.weights[rows]
        return Examples(self.inputs[rows], self.classes, self.labels[rows], weights)

    def sum_class_weights(self) -> Floats:
        return np.bincount(self.labels, self.weights, len(self.classes)).astype(np.float64)


def build_examples(inputs: Inputs, labels: Any, weights: Any = None) -> Examples:
    classes, indices = encode_labels(labels)
    if len(indices) != len(inputs):
        raise InputError(f"There are {len(inputs):,} texts and {len(indices):,} labels.")
    if weights is not None:
        weights = np.asarray(weights, np.float64)
        if weights.shape != indices.shape or not ((weights >= 0) & (weights < 1e100)).all():
            raise InputError("Every text needs one weight: a finite number, 0 or more.")
    return Examples(inputs, classes, indices, weights)


def encode_labels(labels: Any) -> tuple[tuple[Label, ...], Ints]:
    """Return the sorted classes, and each label's index among them."""
    if isinstance(labels, pa.Array | pa.ChunkedArray):
        values, indices = convert.factorize(_combine_chunks(labels))
        distinct_labels: list[Any] = [None] if labels.null_count else values.to_pylist()
    else:
        items = labels.tolist() if hasattr(labels, "tolist") else list(labels)
        label_indices: dict[Any, int] = {}
        try:
            indices = np.array(
                [label_indices.setdefault(label, len(label_indices)) for label in items], np.int64
            )
        except TypeError:
            raise InputError("Give one label for each text, in a flat list.") from None
        distinct_labels = [
            label.item() if isinstance(label, np.generic) else label for label in label_indices
        ]
    for label in distinct_labels:
        if not isinstance(label, Label) or (isinstance(label, float) and not np.isfinite(label)):
            raise InputError(f"A label is {label!r}. Each must be a string or a number.")
    classes, (ranks,) = merge_classes([distinct_labels])
    return classes, ranks[indices]


def merge_classes(parts: Sequence[Sequence[Label]]) -> tuple[tuple[Label, ...], list[Ints]]:
    """Return the sorted union of `parts`, and the indices of each part's labels in it."""
    if any(isinstance(label, str) for part in parts for label in part):
        parts = [[str(label) for label in part] for part in parts]
    labels = {label for part in parts for label in part}
    check_class_count(len(labels))
    ranks = {label: index for index, label in enumerate(sorted(labels))}
    return tuple(ranks), [np.array([ranks[label] for label in part], np.int64) for part in parts]


def to_string_array(values: Any) -> pa.Array:
    if isinstance(values, str | bytes):
        raise InputError("Give a list of texts, even for one text.")
    if hasattr(getattr(values, "array", None), "__arrow_array__"):
        values = pa.array(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        if not values.null_count and "string" in str(values.type):
            return _combine_chunks(values.cast(pa.large_string()))
        values = values.to_pylist()
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    try:
        return convert.to_strings(items)
    except TypeError:
        index = next(index for index, value in enumerate(items) if not isinstance(value, str))
        raise InputError(f"Text {index + 1} is {items[index]!r:.60}, not a string.") from None


def read_text_inputs(data: Any, columns: Sequence[str]) -> Inputs:
    """Read a sequence of texts, or a DataFrame or dict with the texts and `columns`."""
    if isinstance(data, Inputs):
        return data
    if not _has_columns(data):
        if columns:
            raise InputError(
                f"This model's rules read other columns than the text: {format_names(columns)}. "
                "It needs a table that has them."
            )
        return Inputs(to_string_array(data))
    _require_columns(data, columns)
    other_columns = [name for name in data if name not in columns]
    if len(other_columns) != 1 and "text" not in other_columns:
        raise InputError(f'Name the column of texts "text". The columns are: {format_names(data)}.')
    return Inputs(
        to_string_array(data["text" if "text" in other_columns else other_columns[0]]),
        {name: to_string_array(_format_cells(data[name])) for name in columns},
    )


def read_numeric_inputs(data: Any, columns: Sequence[str]) -> Inputs:
    """Read a DataFrame, a dict or a 2-D array. If `columns` is empty, read every column."""
    if isinstance(data, Inputs):
        return data
    try:
        if _has_columns(data):
            arrays = {
                str(name): np.asarray(data[name], np.float64)
                for name in data
                if not columns or str(name) in columns
            }
        else:
            rows = np.asarray(data, np.float64)
            _, width = rows.shape
            names = columns or [str(number + 1) for number in range(width)]
            arrays = dict(zip(names, rows.T, strict=True))
    except TypeError, ValueError:
        expected = f" in the columns {format_names(columns)}" if columns else ""
        raise InputError(f"A gaussian model takes rows of numbers{expected}.") from None
    _require_columns(arrays, columns or list(arrays) or ["of numbers"])
    for name, values in arrays.items():
        if not (np.abs(values) < 1e100).all():
            raise InputError(f'The column "{name}" has an empty or infinite value.')
    return Inputs(None, numbers=arrays)


def _has_columns(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def _require_columns(data: Any, columns: Iterable[str]) -> None:
    for name in columns:
        if name not in data:
            raise InputError(f'The model needs a column "{name}". There are: {format_names(data)}.')


def _format_cells(column: Any) -> list[str]:
    filled = column.astype(object).where(column.notna(), "") if hasattr(column, "notna") else column
    return ["" if cell is None else str(cell) for cell in filled]


def _combine_chunks(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
