"""A model's summary, and tables of its counts."""

from typing import Any

import numpy as np
from msgspec import to_builtins

from auditnb.arrays import Ints
from auditnb.arrow import convert
from auditnb.bayes.counts import to_integers_if_whole
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import Inputs
from auditnb.bayes.parameters import to_parameters
from auditnb.bayes.text_variant import TextVariant
from auditnb.errors import InputError
from auditnb.records.bayes import Overview

MAX_MATRIX_CELLS = 50_000_000
MAX_MATRIX_TEXTS = 16_000


def summarise_model(model: FittedModel) -> Overview:
    document_counts = to_integers_if_whole(model.statistics.document_counts)
    return Overview(
        documents=document_counts.sum().item(),
        classes=dict(zip(model.labels, document_counts.tolist(), strict=True)),
        vocabulary=model.variant.count_features(),
        settings=to_builtins(to_parameters(model.settings)),
        commonest_dropped=model.variant.list_dropped_words(),
    )


def tabulate_class_counts(variant: TextVariant) -> dict[str, Any]:
    """Return a table of each feature's count in each class."""
    counts = variant.statistics.select_features(np.flatnonzero(variant.selection.is_used))
    rows = zip(counts.classes, to_integers_if_whole(counts.matrix), strict=True)
    return {"feature": counts.vocabulary.names} | {f"count_{label}": row for label, row in rows}


def tabulate_bags_of_words(
    variant: TextVariant, inputs: Inputs, row_numbers: Ints
) -> dict[str, Any]:
    """Return a table with one row for each text and feature that occurs in it."""
    text_indices, features, counts = _count_occurrences(variant, inputs)
    names = convert.take_rows(variant.vocabulary.names, features)
    return {"row": row_numbers[text_indices], "feature": names, "count": counts}


def build_term_document_matrix(
    variant: TextVariant, inputs: Inputs, row_numbers: Ints
) -> dict[str, Any]:
    """Return a table with one row for each feature that occurs, and one column for each text."""
    if len(inputs) <= MAX_MATRIX_TEXTS:
        text_indices, features, counts = _count_occurrences(variant, inputs)
        present_features, feature_indices = np.unique(features, return_inverse=True)
        if len(present_features) * len(inputs) <= MAX_MATRIX_CELLS:
            matrix = np.zeros((len(inputs), len(present_features)), np.int32)
            matrix[text_indices, feature_indices] = counts
            columns = {f"row_{row}": cells for row, cells in zip(row_numbers, matrix, strict=True)}
            names = convert.take_rows(variant.vocabulary.names, present_features)
            return {"feature": names} | columns
    raise InputError(
        f"`matrix` is limited to {MAX_MATRIX_TEXTS:,} texts and {MAX_MATRIX_CELLS:,} cells. "
        "`bags` writes the same counts without the zeros."
    )


def _count_occurrences(variant: TextVariant, inputs: Inputs) -> tuple[Ints, Ints, Ints]:
    """Return the text indices, feature indices and counts of a sparse document-term matrix."""
    vocabulary, is_used = variant.vocabulary, np.append(variant.selection.is_used, False)
    block_counts = []
    for rows in inputs.split_blocks(variant.reader.block_bytes):
        tokens = variant.reader.extract_features(inputs[rows])
        features = vocabulary.find_indices(tokens.names)[tokens.ids]
        cells = (tokens.text + rows.start) * len(vocabulary) + features
        block_counts.append(np.unique(cells[is_used[features]], return_counts=True))
    cells, counts = map(np.concatenate, zip(*block_counts, strict=True))
    return cells // len(vocabulary), cells % len(vocabulary), counts
