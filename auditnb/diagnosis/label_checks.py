"""Find conflicting labels, and labels that a masked model disputes."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools, Ints
from auditnb.bayes import NaiveBayes
from auditnb.bayes.inputs import Examples, Inputs
from auditnb.diagnosis.corpus import LabelledCorpus
from auditnb.evaluation.crossval import assign_folds, predict_held_out
from auditnb.probing.matching.term_index import Group, format_group_title
from auditnb.records.diagnosis import Conflict, Conflicts, Dispute, Disputes
from auditnb.stats.intervals import to_intervals
from auditnb.stats.rates import estimate_proportions

_MAX_EXAMPLES = 30
_MAX_ROWS = 20
_FOLD_COUNT = 10
# Naive Bayes is overconfident, so the threshold is high.
_MIN_CONFIDENCE = 0.99


def find_label_conflicts(
    corpus: LabelledCorpus, duplicate_ids: Ints, groups: Mapping[Group, Ints], has_mention: Bools
) -> Conflicts:
    """Find duplicate texts with different labels. Duplicates have equal `duplicate_ids`."""
    labels, class_count = corpus.examples.labels, len(corpus.examples.classes)
    label_counts_by_text = np.bincount(
        np.unique(duplicate_ids * class_count + labels) // class_count
    )
    rows = np.flatnonzero(label_counts_by_text[duplicate_ids] > 1)
    _, first_rows, duplicate_counts = np.unique(
        duplicate_ids[rows], return_index=True, return_counts=True
    )
    first_rows = rows[first_rows]
    examples = []
    for first_row in first_rows[
        np.lexsort((-duplicate_counts, ~has_mention[first_rows]))[:_MAX_EXAMPLES]
    ].tolist():
        duplicate_rows = rows[duplicate_ids[rows] == duplicate_ids[first_row]]
        label_counts = Counter(
            str(corpus.examples.classes[label]) for label in labels[duplicate_rows]
        )
        row_numbers = (corpus.documents.rows[duplicate_rows[:_MAX_ROWS]] + 1).tolist()
        examples.append(
            Conflict(
                _list_group_titles(first_row, groups),
                dict(label_counts),
                row_numbers,
                corpus.get_example(first_row).text,
            )
        )
    return Conflicts(len(first_rows), len(rows), int(has_mention[first_rows].sum()), examples)


def find_disputed_labels(
    corpus: LabelledCorpus,
    masked_texts: pa.Array,
    groups: Mapping[Group, Ints],
    has_mention: Bools,
    rng: np.random.Generator,
) -> Disputes:
    """Find labels that a cross-validated model of `masked_texts` confidently contradicts."""
    is_target = corpus.is_target
    masked_examples = Examples(Inputs(masked_texts), (0, 1), is_target.astype(np.int64))
    fold_indices = assign_folds(masked_examples, _FOLD_COUNT, rng)
    # Binary counts prevent a repeated word from inflating the confidence.
    scores = predict_held_out(
        NaiveBayes(variant="binary").build_settings(), masked_examples, fold_indices
    )[:, 1]
    opposite_probability = np.where(is_target, 1 - scores, scores)
    is_disputed = opposite_probability >= _MIN_CONFIDENCE
    rows = np.flatnonzero(is_disputed & has_mention)
    rows = rows[np.argsort(-opposite_probability[rows], kind="stable")]
    target_masks = [is_target & has_mention, is_target & ~has_mention]
    disputed_counts = [int((is_disputed & mask).sum()) for mask in target_masks]
    example_rows = [
        *rows[is_target[rows]][: _MAX_EXAMPLES // 2],
        *rows[~is_target[rows]][: _MAX_EXAMPLES // 2],
    ]
    rate_with_mention, rate_without_mention = to_intervals(
        estimate_proportions(disputed_counts, [mask.sum() for mask in target_masks])
    )
    return Disputes(
        _MIN_CONFIDENCE,
        (corpus.documents.rows[rows] + 1).tolist(),
        disputed_counts[0],
        rate_with_mention,
        rate_without_mention,
        [
            Dispute(
                _list_group_titles(row, groups),
                corpus.get_example(row),
                round(float(scores[row]), 6),
            )
            for row in map(int, example_rows)
        ],
    )


def _list_group_titles(row: int, groups: Mapping[Group, Ints]) -> list[str]:
    return list(
        dict.fromkeys(format_group_title(key) for key, rows in groups.items() if row in rows)
    )
