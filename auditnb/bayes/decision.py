"""The rule that turns probabilities into a predicted class."""

from collections.abc import Sequence

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.defaults import THRESHOLD
from auditnb.tables.known_labels import TRUE_PATTERN, filter_labels, infer_positive_labels


def choose_classes(
    probabilities: Floats,
    labels: Sequence[str],
    positive_labels: Sequence[str] = (),
    last_label_threshold: float | None = None,
) -> Ints:
    """Return the index of each row's predicted class: the most probable one.

    A tie goes to `positive_labels`, as a score that equals a threshold does, and otherwise to the
    first label by name. By default, the positive labels are those that the names imply.
    `last_label_threshold` is a two-class model's own threshold on its last label.
    """
    positives = positive_labels or _infer_tie_winners(labels, last_label_threshold is not None)
    order = np.array(
        sorted(
            range(len(labels)), key=lambda index: (labels[index] not in positives, labels[index])
        )
    )
    if len(labels) == 2:
        threshold = orient_threshold(last_label_threshold, is_last_label=bool(order[0]))
        return np.where(probabilities[:, order[0]] >= threshold, order[0], order[1])
    indices: Ints = order[probabilities[:, order].argmax(axis=1)]
    return indices


def orient_threshold(last_label_threshold: float | None, is_last_label: bool) -> float:
    """Return a two-class model's default threshold on one of its labels."""
    if last_label_threshold is None:
        return THRESHOLD
    return last_label_threshold if is_last_label else round(1 - last_label_threshold, 15)


def _infer_tie_winners(labels: Sequence[str], has_threshold: bool) -> Sequence[str]:
    if inferred := infer_positive_labels(labels):
        return inferred[0]
    if has_threshold:
        return labels[-1:]
    return filter_labels(labels, f"1|{TRUE_PATTERN}") if len(labels) == 2 else ()
