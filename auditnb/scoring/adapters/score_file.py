"""Scores that were made elsewhere, looked up by their texts."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from auditnb.arrays import Ints
from auditnb.errors import InputError, ModelError, format_names
from auditnb.scoring.batches import Batch, Batches, BatchScorer
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.output_parsing import REFUSED, is_known_label, is_label_key, parse_outputs
from auditnb.scoring.protocol import ModelInfo
from auditnb.scoring.redaction import quote_text
from auditnb.tables import Table, normalise_label, read_documents
from auditnb.tables.cells import MISSING_MARKERS
from auditnb.tables.column_names import normalise_column_name
from auditnb.tables.formulas import unescape_formulas

Labels = tuple[str, ...] | None

_SCORE_NAMES = {"score", "scores", "probability", "prob", "proba", "p"}
_PREDICTION_NAMES = {"prediction", "predicted", "pred", "predicted label"}
_RESERVED_NAMES = _PREDICTION_NAMES | {"id", "index", "row", "unnamed: 0", "label", "confidence"}
_LABEL_PREFIX = re.compile(r"^(p|prob|probability)_(?=.)", re.IGNORECASE)
_SCORE_TOLERANCE = 1e-3


class ScoreFileScorer(BatchScorer):
    def __init__(self, path: str, options: ModelOptions) -> None:
        documents = read_documents(path, labels="unused")
        table = documents.table
        self._options = options
        self._texts: list[str] = table.get_column(documents.text_col or "").to_pylist()
        labels, self._outputs = _read_outputs(table, documents.text_col, options.labels)
        if labels and options.labels and labels != options.labels:
            # The columns have other names, so `labels` renames them in order or is an error.
            labels = options.name_outputs(labels)
            self._outputs = [
                output if output is REFUSED else output | {"labels": labels}
                for output in self._outputs
            ]
        self._rows: dict[str, list[int]] = {}
        # Another tool may have kept the formula escapes of the exported file.
        unescaped = unescape_formulas(table.get_column(documents.text_col or "")).to_pylist()
        for row, spellings in enumerate(zip(self._texts, unescaped, strict=True)):
            for key in set(map(_normalise_text, spellings)):
                self._rows.setdefault(key, []).append(row)
        self.info = ModelInfo(
            f"scores:{table.name}",
            "scores",
            table.digest,
            labels,
            options.multi_label,
            has_fixed_scores=True,
        )

    def score_batches(self, texts: Sequence[str]) -> Batches:
        matches = [self._find_rows(text) for text in texts]
        if missing := [text for text, rows in zip(texts, matches, strict=True) if not rows]:
            raise ModelError(
                f"{self.info.name} has no score for {len(missing):,} of the {len(texts):,} texts, "
                f"such as {quote_text(missing[0])}. Score every row that `auditnb probes export` "
                "writes, and give it the same suites, task and seed as the audit."
            )
        rows: Ints = np.concatenate(matches)
        scores = parse_outputs(
            [self._outputs[row] for row in rows], [self._texts[row] for row in rows], self._options
        )
        starts = np.cumsum([0, *map(len, matches)])[:-1]
        values = scores.probabilities
        highest = np.maximum.reduceat(values, starts)
        score_spread = highest - np.minimum.reduceat(values, starts)
        is_mixed = np.isnan(highest) & ~np.isnan(np.fmax.reduceat(values, starts))
        if (is_conflict := ((score_spread > _SCORE_TOLERANCE) | is_mixed).any(axis=1)).any():
            text = quote_text(texts[int(is_conflict.argmax())])
            raise ModelError(f"{self.info.name} has different scores for {text}. Keep one row.")
        merged_scores = replace(scores, probabilities=highest, truncated=scores.truncated[starts])
        yield Batch(np.arange(len(texts)), merged_scores)

    def _find_rows(self, text: str) -> list[int]:
        """Prefer rows that match `text` exactly, and of those the ones that have a score."""
        rows = self._rows.get(_normalise_text(text), [])
        rows = [row for row in rows if self._texts[row] == text] or rows
        return [row for row in rows if self._outputs[row] is not REFUSED] or rows


def load_scorer(address: str, options: ModelOptions) -> ScoreFileScorer:
    return ScoreFileScorer(address, options)


def _normalise_text(text: str) -> str:
    """A spreadsheet may trim a text, or change its line breaks."""
    return " ".join(text.split())


def _read_outputs(table: Table, text_col: str | None, labels: Labels) -> tuple[Labels, list[Any]]:
    """Return the labels, if the file shows them, and each row's output."""
    columns = [name for name in table.columns if name != text_col and not _is_index(table, name)]
    keys = {normalise_label(_LABEL_PREFIX.sub("", name)): name for name in columns}
    if labels and all(normalise_label(label) in keys for label in labels):
        return _read_label_columns(table, {label: keys[normalise_label(label)] for label in labels})
    if prefixed := [name for name in columns if _LABEL_PREFIX.match(name)]:
        return _read_label_columns(table, {_LABEL_PREFIX.sub("", name): name for name in prefixed})

    scores, predictions, label_columns = (
        [name for name in columns if normalise_column_name(name) in names]
        for names in (_SCORE_NAMES, _PREDICTION_NAMES, {"label"})
    )
    for name in columns if scores else ():
        if _holds_labels(table, name, labels) and _is_confidence(table, scores[0], name):
            raise InputError(
                f'{table.name} has "{name}" beside "{scores[0]}", so a score may be the confidence '
                "in that label, as from a transformers pipeline. Give one column for each label, "
                f'or remove "{name}" if every score is for the target.'
            )
    numeric = [
        name
        for name in columns
        if normalise_column_name(name) not in _RESERVED_NAMES and _is_numeric(table, name)
    ]
    if numeric and not scores and table.has_header:
        return _read_label_columns(table, {name: name for name in numeric})
    matches = scores or numeric or predictions or label_columns
    if len(matches) != 1:
        raise InputError(
            f'{table.name} needs a column "score", a column "prediction", or a column of numbers '
            f"for each label. Its columns are: {format_names(table.columns)}."
        )
    if scores or _is_numeric(table, matches[0]):
        values = table.parse_numbers(matches[0]).tolist()
        return labels, [REFUSED if isnan(value) else value for value in values]
    cells = [cell.strip() for cell in table.get_column(matches[0]).to_pylist()]
    # "none" is a common class name, so it is not a missing marker here.
    markers = {"", *MISSING_MARKERS} - {"none", *map(str.lower, labels or ())}
    outputs = [REFUSED if cell.lower() in markers else cell for cell in cells]
    classes = sorted({output for output in outputs if isinstance(output, str)})
    return labels or tuple(classes) or None, outputs


def _holds_labels(table: Table, name: str, labels: Labels) -> bool:
    if is_label_key(name):
        return True
    cells = {cell for cell in table.get_column(name)[:1000].to_pylist() if cell.strip()}
    return bool(cells) and all(is_known_label(cell, labels or ()) for cell in cells)


def _is_confidence(table: Table, score_column: str, label_column: str) -> bool:
    """Return whether every score could be the probability of its row's most likely label."""
    class_count = max(2, len(table.get_column(label_column).unique()))
    return not (table.parse_numbers(score_column) < 1 / class_count).any()


def _read_label_columns(table: Table, columns: dict[str, str]) -> tuple[tuple[str, ...], list[Any]]:
    rows = np.column_stack([table.parse_numbers(name) for name in columns.values()]).tolist()
    labels = tuple(columns)
    return labels, [
        REFUSED if isnan(sum(row)) else {"labels": labels, "scores": row} for row in rows
    ]


def _is_index(table: Table, name: str) -> bool:
    """Return whether `name` is an unnamed first column of integers, as pandas writes."""
    cells = table.get_column(name)[:1000].to_pylist()
    return name == table.columns[0] == "1" and all(map(str.isdecimal, cells))


def _is_numeric(table: Table, name: str) -> bool:
    """Test only the first value, so that a later invalid cell is an error and not a label."""
    cells = table.get_column(name).unique()[:100].to_pylist()
    values = (cell.strip().lower() for cell in cells)
    value = next((value for value in values if value and value not in MISSING_MARKERS), "")
    return bool(re.fullmatch(r"[+−-]?[\d.,]*\d(e[+-]?\d+)?\s*%?", value))
