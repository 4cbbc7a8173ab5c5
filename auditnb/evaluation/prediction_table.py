"""A file's rows, with a model's predictions in added columns."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.arrow import convert
from auditnb.bayes.datasets import get_column_roles
from auditnb.errors import ModelError, format_names
from auditnb.evaluation.decision_rule import DecisionRule
from auditnb.evaluation.predictors import ModelPredictor, predict_blocks
from auditnb.progress import show_progress
from auditnb.records.evaluation import Predicted
from auditnb.records.rows import RowCounts
from auditnb.scoring import Scores
from auditnb.tables import DataSource, Documents, sum_row_counts
from auditnb.tables.table import name_columns

if TYPE_CHECKING:
    from pandas import DataFrame


class PredictionTable:
    """Yields blocks of output columns, and accumulates their summary."""

    def __init__(self, predictor: ModelPredictor, data: DataSource, rule: DecisionRule) -> None:
        self._predictor, self._data, self._rule = predictor, data, rule
        self._row_blocks: list[Ints] | None = None
        self._row_counts: list[RowCounts] = []
        self._class_counts: Counter[str] = Counter()
        self._column_roles: dict[str, str] = {}
        self._renamed_columns: dict[str, str] = {}

    def __iter__(self) -> Iterator[dict[str, Any]]:
        predictor, first_scores, input_columns = self._predictor, None, None
        blocks = predictor.selection.stream_documents(self._data, labels="unused")
        with show_progress("Predicting", None) as advance:
            for block, outputs in predict_blocks([predictor], blocks):
                self._row_counts.append(block.counts)
                self._column_roles = get_column_roles(block)
                if self._row_blocks is not None:
                    self._row_blocks.append(block.rows)
                for scores in outputs:
                    assert isinstance(scores, Scores)
                    first_scores = first_scores or scores
                    input_columns = input_columns or block.table.columns
                    _check_same_labels(first_scores, scores)
                    yield self._build_columns(block, input_columns, scores)
                advance(block.counts.used)

    def to_frame(self) -> DataFrame:
        """Return all rows under the source's index, so that a row left out shifts no other."""
        from pandas import DataFrame, Index

        self._row_blocks = []
        frame: DataFrame = pa.concat_tables(map(pa.table, self)).to_pandas()
        rows, source = np.concatenate(self._row_blocks), self._data
        frame.index = source.index[rows] if isinstance(source, DataFrame) else Index(rows)
        return frame

    def build_summary(self) -> Predicted:
        rows, notes = sum_row_counts(self._row_counts), self._predictor.list_notes()
        if unanswered_count := rows.used - self._class_counts.total():
            notes.append(f"Texts with no answer from the model, left blank: {unanswered_count:,}.")
        notes += [
            f'The input\'s column "{old}" is renamed "{new}".'
            for old, new in self._renamed_columns.items()
        ]
        return Predicted(rows.used, dict(self._class_counts), notes, rows, self._column_roles)

    def _build_columns(
        self, block: Documents, input_columns: list[str], scores: Scores
    ) -> dict[str, Any]:
        classified = self._rule.classify_scores(scores, self._predictor)
        codes, classes = classified.predicted + 1, classified.classes  # 0 is no answer
        counts = np.bincount(codes, minlength=len(classes) + 1)[1:]
        self._class_counts.update(dict(zip(classes, counts.tolist(), strict=True)))
        added = {"prediction": convert.take_rows(convert.to_strings(["", *classes]), codes)}
        if classified.is_binary:
            added["score"] = classified.probabilities[:, 1]
        for label, values in zip(scores.labels or (), scores.probabilities.T, strict=False):
            added[f"probability_{label}"] = values
        header = build_header(block, input_columns)
        self._renamed_columns = _rename_clashing_columns(header, added)
        header = [self._renamed_columns.get(name, name) for name in header]
        cells = [block.table.get_column(name) for name in input_columns]
        return name_columns([*header, *added], [*cells, *added.values()])


def _rename_clashing_columns(header: list[str], added: Collection[str]) -> dict[str, str]:
    """Return new names for the input columns whose names the `added` columns take."""
    renamed = {}
    for name in header:
        if name in added:
            renamed[name] = f"previous_{name}"
            while renamed[name] in header:
                renamed[name] = f"previous_{renamed[name]}"
    return renamed


def _check_same_labels(first: Scores, scores: Scores) -> None:
    """Raise if a later block has a new label: the header is already written."""
    if scores.labels != first.labels:
        raise ModelError(
            f"The model's labels changed from {format_names(first.labels or ['one score'])} to "
            f"{format_names(scores.labels or ['one score'])}. Name them all with `labels`."
        )


def build_header(documents: Documents, columns: list[str]) -> list[str]:
    """Return `columns` or, for a file with no header, names that give each column's role."""
    if documents.table.has_header:
        return columns
    roles = {documents.text_col: "text", documents.label_col: "label"}
    return [roles.get(name, f"column_{name}") for name in columns]
