"""Metrics of predicted probabilities: losses, calibration and ranking."""

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.stats.classification import divide_or_nan, sum_by_group

BINS = 10
_MIN_PROBABILITY = np.finfo(np.float64).eps
_CURVE_POINTS = 101


def compute_log_losses(truth: Ints, probabilities: Floats) -> Floats:
    """A probability of 0 is clipped, as in scikit-learn, so a loss is at most about 36."""
    losses: Floats = -np.log(
        np.maximum(select_class_probabilities(probabilities, truth), _MIN_PROBABILITY)
    )
    return losses


def compute_brier_scores(truth: Ints, probabilities: Floats) -> Floats:
    """Sum squared errors over classes. For two classes, whose errors are equal, take the mean."""
    squares = np.einsum("ij,ij->i", probabilities, probabilities)
    errors: Floats = np.maximum(
        squares - 2 * select_class_probabilities(probabilities, truth) + 1, 0
    )
    return errors / 2 if probabilities.shape[1] == 2 else errors


def select_class_probabilities(probabilities: Floats, classes: Ints) -> Floats:
    return probabilities[np.arange(len(classes)), classes]


def bin_confidences(confidence: Floats) -> Ints:
    return np.minimum((confidence * BINS).astype(np.int64), BINS - 1)


def compute_calibration_error(confidence: Floats, is_correct: Bools, weights: Floats) -> Floats:
    """Return the expected calibration error under each row of `weights`."""
    gaps = sum_by_group(bin_confidences(confidence), BINS, weights * (confidence - is_correct))
    return divide_or_nan(np.abs(gaps).sum(axis=1), weights.sum(axis=1))


class WeightedAuc:
    """The AUC of fixed scores under many weightings, at the cost of one sort."""

    def __init__(self, scores: Floats, is_positive: Bools) -> None:
        order = np.argsort(scores)
        self._positives, self._negatives = order[is_positive[order]], order[~is_positive[order]]
        negative, positive = scores[self._negatives], scores[self._positives]
        self._below = np.searchsorted(negative, positive, "left")
        self._at_or_below = np.searchsorted(negative, positive, "right")

    def __call__(self, weights: Floats) -> Floats:
        cumulative = np.zeros((len(weights), len(self._negatives) + 1))
        np.cumsum(weights.take(self._negatives, axis=1), axis=1, out=cumulative[:, 1:])
        positives = weights.take(self._positives, axis=1)
        outranked = cumulative.take(self._below, axis=1) + cumulative.take(
            self._at_or_below, axis=1
        )
        pairs = positives.sum(axis=1) * cumulative[:, -1]
        return divide_or_nan(np.einsum("ij,ij->i", positives, outranked) / 2, pairs)


def compute_roc_curve(positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    """False and true positive rates, at enough thresholds to draw. Both inputs are sorted."""
    quantiles = np.linspace(0, 1, _CURVE_POINTS)
    candidates = [
        scores[(quantiles * (len(scores) - 1)).astype(int)] for scores in (positive, negative)
    ]
    thresholds = np.unique(np.concatenate(candidates))[::-1]
    # Evaluate both sides of each threshold, so that tied scores form one straight segment.
    fpr, tpr = (
        1
        - np.column_stack(
            [np.searchsorted(scores, thresholds, "right"), np.searchsorted(scores, thresholds)]
        ).ravel()
        / len(scores)
        for scores in (negative, positive)
    )
    is_new_point = (np.diff(fpr, prepend=-1) > 0) | (np.diff(tpr, prepend=-1) > 0)
    return fpr[is_new_point], tpr[is_new_point]


def compute_class_log_odds(probabilities: Floats, class_index: int) -> Floats:
    """A class's log-odds, which keep the order of texts whose probability has rounded to 1."""
    class_probabilities = probabilities[:, class_index]
    other_probabilities = 1 - class_probabilities
    confident_rows = np.flatnonzero(class_probabilities > 0.5)
    other_probabilities[confident_rows] = np.delete(
        probabilities[confident_rows], class_index, axis=1
    ).sum(axis=1)
    with np.errstate(divide="ignore"):
        log_odds: Floats = np.log(class_probabilities) - np.log(other_probabilities)
    return log_odds
