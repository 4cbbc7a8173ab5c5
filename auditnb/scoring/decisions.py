"""Whether a text is flagged."""

import numpy as np

from auditnb.arrays import Bools
from auditnb.bayes.decision import choose_classes, orient_threshold
from auditnb.scoring.protocol import Scores
from auditnb.scoring.targets import Target, choose_target, compute_target_scores, is_multi_label


def resolve_threshold(
    scores: Scores,
    target: Target,
    multi_label: bool,
    threshold: float | None,
    model_threshold: float | None,
) -> float | None:
    """Return the threshold on the target's score, or None if the most probable class decides.

    The user's `threshold` takes precedence over `model_threshold`, from `ModelInfo.threshold`.
    """
    labels = scores.labels
    if threshold is not None:
        return threshold
    if labels is None or multi_label or is_multi_label(scores):
        return orient_threshold(model_threshold, is_last_label=True)
    if len(labels) == 2:
        return orient_threshold(model_threshold, labels[-1] in target.labels)
    return None


def flag_texts(
    scores: Scores,
    target: Target,
    multi_label: bool,
    threshold: float | None,
    model_threshold: float | None,
) -> Bools:
    """Return whether each text is flagged, by `resolve_threshold`. An unanswered text is not."""
    resolved = resolve_threshold(scores, target, multi_label, threshold, model_threshold)
    if resolved is not None:
        return compute_target_scores(scores, target, multi_label)[0] >= resolved
    labels = scores.labels or ()
    target_labels = choose_target(labels, target.labels, target.task).labels
    predicted = choose_classes(scores.probabilities, labels, target_labels)
    return np.isin(labels, target_labels)[predicted] & ~np.isnan(scores.probabilities[:, 0])
