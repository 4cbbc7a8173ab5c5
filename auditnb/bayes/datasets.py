"""Users' files as a model's inputs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from auditnb.arrays import Floats, Ints
from auditnb.bayes.binary_labels import binarise_labels
from auditnb.bayes.counting import get_variant_class
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import (
    Examples,
    Inputs,
    Label,
    build_examples,
    merge_classes,
    to_string_array,
)
from auditnb.bayes.settings import Settings
from auditnb.errors import InputError, format_names
from auditnb.records.rows import RowCounts
from auditnb.tables import (
    DataSource,
    Documents,
    Table,
    normalise_label,
    read_documents,
    stream_documents,
    sum_row_counts,
)
from auditnb.tables.documents import Column, Need
from auditnb.tables.options import DEFAULT_READ_OPTIONS, ReadOptions

_ID_COLUMNS = {"id", "idx", "index", "unnamed: 0"}


@dataclass(frozen=True)
class ColumnSelection:
    """The columns of a file that a model reads."""

    text_col: Column | None = None
    label_col: Column | None = None
    weight_col: Column | None = None
    options: ReadOptions = DEFAULT_READ_OPTIONS
    rule_cols: Sequence[str] = ()
    number_cols: Sequence[Column] | None = None
    """None for a model of text. Empty for every column that has no other role."""
    reserved: Sequence[Column] = ()
    """Columns with another role, which are never detected as the text or the label."""
    texts: Need = "required"
    preferred_columns: Mapping[str, str] = field(default_factory=dict)
    """The "text" and "label" columns that a model was trained on."""

    def adapt_to_settings(self, *candidates: Settings) -> ColumnSelection:
        reads_numbers = [get_variant_class(settings).reads_numbers for settings in candidates]
        if any(reads_numbers) and not all(reads_numbers):
            raise InputError("`search` cannot mix the gaussian variant with the text variants.")
        if all(reads_numbers):
            return replace(self, number_cols=self.number_cols or ())
        if self.number_cols:
            raise InputError("`number_cols` needs `variant` gaussian.")
        columns = {name for settings in candidates for name in settings.features.columns}
        return replace(self, rule_cols=sorted(columns), number_cols=None)

    def adapt_to_model(self, model: FittedModel) -> ColumnSelection:
        selection = replace(self, preferred_columns=model.training_columns)
        if model.variant.reads_numbers:
            return replace(selection, number_cols=model.variant.columns)
        return selection.adapt_to_settings(model.settings)

    def stream_documents(
        self, source: DataSource, labels: Need = "required"
    ) -> Iterator[Documents]:
        return stream_documents(source, labels=labels, **self._build_reader_options())

    def read_documents(self, source: DataSource, labels: Need = "required") -> Documents:
        return read_documents(source, labels=labels, **self._build_reader_options())

    def _build_reader_options(self) -> dict[str, Any]:
        weights = [] if self.weight_col is None else [self.weight_col]
        texts = self.texts if self.number_cols is None else "unused"
        if texts == "unused" and self.text_col is not None:
            raise InputError("`text_col` has no effect: only numeric columns are read.")
        return {
            "text_col": self.text_col,
            "label_col": self.label_col,
            "texts": texts,
            "reserved": [*weights, *self.rule_cols, *(self.number_cols or ()), *self.reserved],
            "preferred_columns": self.preferred_columns,
            "options": self.options,
        }

    def read_inputs(self, documents: Documents) -> Inputs:
        table = documents.table
        if self.number_cols is None:
            cells = {
                name: table.get_column(_require_column(table, name)) for name in self.rule_cols
            }
            return Inputs(
                to_string_array(documents.texts),
                {name: to_string_array(cells[name]) for name in cells},
            )
        names = self.find_number_columns(documents)
        return Inputs(
            None,
            numbers={name: _read_numbers(table, _require_column(table, name)) for name in names},
        )

    def find_number_columns(self, documents: Documents) -> list[str]:
        table = documents.table
        if self.number_cols:
            return [
                column
                if isinstance(column, str) and not column.isdecimal()
                else table.find_column(column, "`number_cols`")
                for column in self.number_cols
            ]
        excluded = {documents.label_col, "1" if table.has_header else None}
        if self.weight_col is not None:
            excluded.add(table.find_column(self.weight_col, "`weight_col`"))
        names = [
            name
            for name in table.columns
            if name not in excluded and name.lower() not in _ID_COLUMNS
        ]
        if not names:
            raise table.make_column_error("has no column of numbers", "`number_cols`")
        return names

    def read_weights(self, table: Table) -> Floats | None:
        if self.weight_col is None:
            return None
        return _read_numbers(table, table.find_column(self.weight_col, "`weight_col`"))


def get_column_roles(documents: Documents) -> dict[str, str]:
    """Return the names of the columns that were read as "text" and as "label"."""
    roles = {"text": documents.text_col, "label": documents.label_col}
    return {role: name for role, name in roles.items() if name is not None}


def get_training_columns(documents: Documents) -> dict[str, str]:
    """Return the header names that a model records. A column named after its role needs none."""
    roles = get_column_roles(documents) if documents.table.has_header else {}
    return {role: name for role, name in roles.items() if name != role}


class Dataset:
    """Labelled sources as a stream of examples, with counts of the rows read so far."""

    def __init__(
        self, sources: Iterable[DataSource], selection: ColumnSelection, targets: Sequence[str] = ()
    ) -> None:
        self.file_labels: set[str] = set()
        """The labels read so far, before `targets` reduces them to two classes."""
        self.columns: dict[str, str] = {}
        self.training_columns: dict[str, str] = {}
        """This and `columns` describe the first source."""
        self._sources, self._selection, self._targets = sources, selection, targets
        self._spellings: dict[str, Label] = {}
        self._row_counts: list[RowCounts] = []

    @property
    def row_counts(self) -> RowCounts:
        return sum_row_counts(self._row_counts)

    def __iter__(self) -> Iterator[Examples]:
        return (examples for _, _, examples in self._read_blocks())

    def load_examples(self) -> LoadedDataset:
        sources, documents, batches = zip(*self._read_blocks(), strict=True)
        last_source_blocks = (
            block for source, block in zip(sources, documents, strict=True) if source == sources[-1]
        )
        return LoadedDataset(
            documents[-1].table.name,
            sum_row_counts(block.counts for block in last_source_blocks),
            _concatenate_examples(batches),
            np.repeat(sources, [len(batch.labels) for batch in batches]),
            np.concatenate([block.rows for block in documents]),
        )

    def _read_blocks(self) -> Iterator[tuple[int, Documents, Examples]]:
        for source_index, source in enumerate(self._sources):
            for documents in self._selection.stream_documents(source):
                if not self._row_counts:
                    self.columns = get_column_roles(documents)
                    self.training_columns = get_training_columns(documents)
                    # Later sources prefer the same columns.
                    preferred = {**self._selection.preferred_columns, **self.training_columns}
                    self._selection = replace(self._selection, preferred_columns=preferred)
                self._row_counts.append(documents.counts)
                yield source_index, documents, self._build_examples(documents)

    def _build_examples(self, documents: Documents) -> Examples:
        if self._selection.number_cols == ():
            names = self._selection.find_number_columns(documents)
            self._selection = replace(self._selection, number_cols=names)
            self._row_counts.append(
                RowCounts(0, 0, notes=[f"Numbers are from: {format_names(names)}."])
            )
        selection = self._selection
        batch = build_examples(
            selection.read_inputs(documents),
            documents.labels,
            selection.read_weights(documents.table),
        )
        self.file_labels.update(map(str, batch.classes))
        batch = binarise_labels(batch, self._targets, documents.table.name)
        labels = [
            self._spellings.setdefault(normalise_label(str(label)), label)
            for label in batch.classes
        ]
        classes, (ranks, _) = merge_classes([labels, list(self._spellings.values())])
        return replace(batch, classes=classes, labels=ranks[batch.labels])


@dataclass(frozen=True)
class LoadedDataset:
    name: str
    counts: RowCounts
    """This and `name` describe the last source."""
    examples: Examples
    sources: Ints
    rows: Ints
    """Each example's row index in its source. `sources` holds the index of that source."""


def _concatenate_examples(batches: Sequence[Examples]) -> Examples:
    classes, ranks = merge_classes([batch.classes for batch in batches])
    first, inputs = batches[0], [batch.inputs for batch in batches]
    merged = Inputs(
        None if first.inputs.texts is None else pa.concat_arrays([part.texts for part in inputs]),
        {
            name: pa.concat_arrays([part.columns[name] for part in inputs])
            for name in inputs[0].columns
        },
        {
            name: np.concatenate([part.numbers[name] for part in inputs])
            for name in inputs[0].numbers
        },
    )
    labels = [rank[batch.labels] for rank, batch in zip(ranks, batches, strict=True)]
    weights = [batch.weights for batch in batches if batch.weights is not None]
    return Examples(
        merged, classes, np.concatenate(labels), np.concatenate(weights) if weights else None
    )


def _require_column(table: Table, name: str) -> str:
    try:
        return table.find_column(name, "")
    except InputError:
        raise InputError(
            f'{table.name} has no column "{name}", which the model reads. '
            f"Its columns are: {format_names(table.columns)}."
        ) from None


def _read_numbers(table: Table, name: str) -> Floats:
    values = table.parse_numbers(name)
    if len(invalid_rows := np.flatnonzero(~(np.abs(values) < 1e100))):
        raise InputError(
            f'{table.name}, row {table.row_indices[invalid_rows[0]] + 1:,}: column "{name}" is '
            "empty or out of range, and needs a number. Fill the cell, or remove the row."
        )
    return values
