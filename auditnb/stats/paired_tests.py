"""Paired significance tests of two classifiers on the same rows.

Rows with equal true and predicted classes are exchangeable, so the tests resample the count
of each combination, and their cost does not grow with the number of rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.stats.calibration import (
    WeightedAuc,
    compute_brier_scores,
    compute_calibration_error,
    compute_class_log_odds,
    compute_log_losses,
    select_class_probabilities,
)
from auditnb.stats.classification import (
    CLASS_METRICS,
    OVERALL_METRICS,
    ConfusionCounts,
    average_defined,
    divide_or_nan,
    split_resamples,
)

LOSSES = ("log_loss", "brier", "calibration_error")
PROBABILITY_METRICS = ("auc", *LOSSES)
METRICS = (*OVERALL_METRICS, *CLASS_METRICS, *PROBABILITY_METRICS)

# Mathematically equal differences can differ by rounding error, and must count as ties.
_TIE_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Outcomes:
    """One classifier's predictions. Classes are indices from 0."""

    class_count: int
    truth: Ints
    predicted: Ints
    probabilities: Floats | None = None

    def __getitem__(self, rows: Ints) -> Outcomes:
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Outcomes(self.class_count, self.truth[rows], self.predicted[rows], probabilities)

    def reindex_classes(self, indices: Ints, class_count: int) -> Outcomes:
        """Move class i to `indices[i]`, among `class_count` classes."""
        probabilities = None
        if self.probabilities is not None:
            probabilities = np.zeros((len(self.truth), class_count))
            probabilities[:, indices] = self.probabilities
        return Outcomes(class_count, indices[self.truth], indices[self.predicted], probabilities)


@dataclass(frozen=True)
class Metric:
    name: str = "macro_f1"
    """One of METRICS."""
    beta: float = 1
    of_class: int | None = None
    """Needed for CLASS_METRICS. Without it, AUC is the mean over classes."""

    @property
    def sign(self) -> int:
        """1 if a higher value is better, else -1."""
        return -1 if self.name in LOSSES else 1

    def compute_value(self, outcomes: Outcomes) -> float:
        return float(self.make_weighted_scorer(outcomes)(np.ones((1, len(outcomes.truth))))[0])

    def make_weighted_scorer(self, outcomes: Outcomes) -> Callable[[Floats], Floats]:
        """Return a function that computes the metric under each row of a matrix of outcome
        weights.
        """
        if self.name in PROBABILITY_METRICS:
            return self._make_probability_scorer(outcomes)

        def compute_metric(weights: Floats) -> Floats:
            counts = ConfusionCounts.from_outcomes(
                outcomes.truth, outcomes.predicted, outcomes.class_count, weights
            )
            if self.name in CLASS_METRICS:
                return counts.compute_class_metric(self.name, self.beta)[:, self.of_class]
            return counts.compute_overall_metric(self.name, self.beta)

        return compute_metric

    def _make_probability_scorer(self, outcomes: Outcomes) -> Callable[[Floats], Floats]:
        truth, probabilities = outcomes.truth, outcomes.probabilities
        assert probabilities is not None
        if self.name == "auc":
            class_indices = (
                range(outcomes.class_count) if self.of_class is None else [self.of_class]
            )
            aucs = [
                WeightedAuc(
                    compute_class_log_odds(probabilities, class_index), truth == class_index
                )
                for class_index in class_indices
            ]
            aucs = aucs[-1:] if outcomes.class_count == 2 else aucs
            return lambda weights: average_defined(np.column_stack([auc(weights) for auc in aucs]))
        if self.name == "calibration_error":
            confidence = select_class_probabilities(probabilities, outcomes.predicted)
            is_correct = truth == outcomes.predicted
            return lambda weights: compute_calibration_error(confidence, is_correct, weights)
        losses = (compute_log_losses if self.name == "log_loss" else compute_brier_scores)(
            truth, probabilities
        )
        return lambda weights: divide_or_nan(weights @ losses, weights.sum(axis=1))


@dataclass(frozen=True)
class Difference:
    first: float
    second: float
    low: float
    high: float
    """With `low`, the 95% percentile interval of first - second."""
    p: float


def run_paired_bootstrap(
    first: Outcomes, second: Outcomes, metric: Metric, resamples: int, rng: np.random.Generator
) -> Difference:
    """Run the one-sided test of Berg-Kirkpatrick et al. (2012) for the better classifier.

    p is the proportion of resampled differences that reach twice the observed one. It is 1
    for an observed difference of 0.
    """
    rows, counts = _group_equal_rows(first, second, metric)
    scorers = [metric.make_weighted_scorer(outcomes[rows]) for outcomes in (first, second)]
    first_value, second_value = (
        float(compute_metric(counts[None].astype(np.float64))[0]) for compute_metric in scorers
    )
    batches = (
        _resample_counts(counts, size, rng) for size in _list_batch_sizes(resamples, first, counts)
    )
    differences = _drop_nans([scorers[0](weights) - scorers[1](weights) for weights in batches])
    observed = first_value - second_value
    if np.isnan(observed) or not len(differences):
        return Difference(first_value, second_value, np.nan, np.nan, np.nan)
    low, high = np.quantile(differences, [0.025, 0.975]).tolist()
    p = (
        1.0
        if abs(observed) <= _TIE_TOLERANCE
        else _compute_p_value(np.sign(observed) * differences, 2 * abs(observed))
    )
    return Difference(first_value, second_value, low, high, p)


def run_randomisation_test(
    first: Outcomes, second: Outcomes, metric: Metric, resamples: int, rng: np.random.Generator
) -> float:
    """Return the two-sided p-value of the approximate randomisation test (Noreen 1989).

    Each row's two predictions are swapped with probability 0.5.
    """
    rows, counts = _group_equal_rows(first, second, metric)
    compute_metric = metric.make_weighted_scorer(_concatenate_outcomes(first[rows], second[rows]))

    def compute_differences(swapped: Ints) -> Floats:
        unswapped = (counts - swapped).astype(np.float64)
        return np.abs(
            compute_metric(np.hstack([unswapped, swapped]))
            - compute_metric(np.hstack([swapped, unswapped]))
        )

    observed = float(compute_differences(np.zeros((1, len(counts)), np.int64))[0])
    samples = [
        compute_differences(_draw_swap_counts(counts, size, rng))
        for size in _list_batch_sizes(resamples, first, counts)
    ]
    return np.nan if np.isnan(observed) else _compute_p_value(_drop_nans(samples), observed)


def _group_equal_rows(first: Outcomes, second: Outcomes, metric: Metric) -> tuple[Ints, Ints]:
    """Return one row index for each combination of outcomes, and each combination's count."""
    if metric.name in PROBABILITY_METRICS:
        return np.arange(len(first.truth)), np.ones(len(first.truth), np.int64)
    combinations = (
        first.truth * first.class_count + first.predicted
    ) * first.class_count + second.predicted
    _, rows, counts = np.unique(combinations, return_index=True, return_counts=True)
    order = np.argsort(rows)  # by first row, so that the draws do not depend on the class order
    return rows[order], counts[order]


def _list_batch_sizes(resamples: int, outcomes: Outcomes, counts: Ints) -> list[int]:
    return split_resamples(resamples, 8 * max(len(counts), outcomes.class_count))


def _resample_counts(counts: Ints, size: int, rng: np.random.Generator) -> Floats:
    total = int(counts.sum())
    if total > len(counts):
        return rng.multinomial(total, counts / total, size).astype(np.float64)
    # If every row is distinct, sampling row indices is faster than a multinomial draw.
    samples = rng.integers(total, size=(size, total)) + np.arange(size)[:, None] * total
    return (
        np.bincount(samples.ravel(), minlength=samples.size)
        .reshape(samples.shape)
        .astype(np.float64)
    )


def _draw_swap_counts(counts: Ints, size: int, rng: np.random.Generator) -> Ints:
    shape = size, len(counts)
    return rng.binomial(counts, 0.5, shape) if counts.max() > 1 else rng.integers(2, size=shape)


def _concatenate_outcomes(first: Outcomes, second: Outcomes) -> Outcomes:
    matrices = [
        outcomes.probabilities for outcomes in (first, second) if outcomes.probabilities is not None
    ]
    return Outcomes(
        first.class_count,
        np.concatenate([first.truth, second.truth]),
        np.concatenate([first.predicted, second.predicted]),
        np.concatenate(matrices) if len(matrices) == 2 else None,
    )


def _drop_nans(batches: list[Floats]) -> Floats:
    values = np.concatenate(batches)
    return values[~np.isnan(values)]


def _compute_p_value(samples: Floats, observed: float) -> float:
    return (int((samples >= observed - _TIE_TOLERANCE).sum()) + 1) / (len(samples) + 1)
