"""Scores and predictions that are stored in a column of a table."""

import numpy as np

from auditnb.arrays import Ints
from auditnb.errors import InputError, format_names
from auditnb.scoring.protocol import Scores
from auditnb.tables import Table, normalise_label

MAX_LABELS = 1000
NO_ANSWER = -1

type ScoreRange = tuple[float, float]


def read_score_column(table: Table, column: str, score_range: ScoreRange | None) -> Scores:
    """Return `column` rescaled from `score_range` to [0, 1], with NaN for an empty cell."""
    start, end = score_range or (0, 1)
    raw_scores = table.parse_numbers(column)
    scores = (raw_scores - start) / (end - start)
    if len(invalid_rows := np.flatnonzero((scores < 0) | (scores > 1))):
        row = invalid_rows[0]
        raise InputError(
            f'{table.name}, row {table.row_indices[row] + 1:,}: column "{column}" holds '
            f"{raw_scores[row]:g}, which is not a score from {start:g} to {end:g}. "
            "Declare another scale with `score_range`."
        )
    return Scores(None, scores[:, None], np.zeros(len(scores), bool))


def read_prediction_column(table: Table, column: str) -> Scores:
    """Return the labels of `column` as one-hot rows, with a NaN row for an empty cell."""
    labels, codes = encode_prediction_column(table, column)
    # The last row is the one that NO_ANSWER indexes.
    one_hot = np.vstack([np.eye(len(labels)), np.full(len(labels), np.nan)])
    return Scores(labels, one_hot[codes], np.zeros(len(codes), bool))


def encode_prediction_column(table: Table, column: str) -> tuple[tuple[str, ...], Ints]:
    """Return the labels of `column`, and each row's index among them or NO_ANSWER."""
    codes, cells = table.encode_column(column)
    if len(cells) > MAX_LABELS:
        raise InputError(
            f'{table.name} has more than the limit of {MAX_LABELS:,} labels in column "{column}", '
            f"such as {format_names(cells[:3])}. Is it an ID, or a score?"
        )
    keys = [normalise_label(cell) for cell in cells]
    labels = {key: cell.strip() for key, cell in sorted(zip(keys, cells, strict=True)) if key}
    indices = {key: index for index, key in enumerate(labels)}
    cell_indices = np.array([indices.get(key, NO_ANSWER) for key in keys], np.int64)
    return tuple(labels.values()), cell_indices[codes]


def rescale_threshold(raw_threshold: float, score_range: ScoreRange | None) -> float:
    """Convert a threshold on the model's own scale to one on the target's probability.

    Scores are rescaled by the same expression, so a score equal to `raw_threshold` is flagged.
    """
    start, end = score_range or (0, 1)
    threshold = (raw_threshold - start) / (end - start)
    if not 0 < threshold <= 1:
        raise InputError(
            f"`raw_threshold` must be between {start:g} (exclusive) and {end:g}; got "
            f"{raw_threshold:g}. Declare the model's scale with `score_range`."
        )
    return threshold
