"""Precision, recall and F-beta from counts. What is undefined is NaN, never 0."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from auditnb.arrays import Floats, Ints

CLASS_METRICS = ("precision", "recall", "f1")
OVERALL_METRICS = (
    "accuracy",
    *(f"{average}_{name}" for average in ("macro", "micro") for name in CLASS_METRICS),
)
Bounds = tuple[Floats, Floats, Floats]
"""The value, and the low and high ends of its 95% interval."""

_RESAMPLES = 2000
_MAX_BATCH_CELLS = 2_000_000


def compute_confusion_matrix(truth: Ints, predicted: Ints, class_count: int) -> Ints:
    """Rows are true classes, and columns predicted ones."""
    return np.bincount(truth * class_count + predicted, minlength=class_count**2).reshape(
        class_count, class_count
    )


@dataclass(frozen=True)
class ConfusionCounts:
    """True positives, false positives and false negatives. The last axis is the class."""

    true_positives: Floats
    false_positives: Floats
    false_negatives: Floats

    @classmethod
    def from_outcomes(
        cls, truth: Ints, predicted: Ints, class_count: int, weights: Floats
    ) -> ConfusionCounts:
        """Count the outcomes under each row of `weights`, which has a column for each outcome."""
        is_correct = truth == predicted
        return cls(
            sum_by_group(truth[is_correct], class_count, weights[:, is_correct]),
            sum_by_group(predicted[~is_correct], class_count, weights[:, ~is_correct]),
            sum_by_group(truth[~is_correct], class_count, weights[:, ~is_correct]),
        )

    def compute_class_metric(self, metric: str, beta: float = 1) -> Floats:
        """F is 0, not undefined, for a class that occurs and is never predicted."""
        recall_weight = {"precision": 0, "recall": 1, "f1": beta**2 / (1 + beta**2)}[metric]
        errors = recall_weight * self.false_negatives + (1 - recall_weight) * self.false_positives
        return divide_or_nan(self.true_positives, self.true_positives + errors)

    def compute_overall_metric(self, metric: str, beta: float = 1) -> Floats:
        """A macro average is over the classes for which the metric is defined."""
        average, name = ("micro", "recall") if metric == "accuracy" else metric.split("_")
        if average == "macro":
            return average_defined(self.compute_class_metric(name, beta))
        pooled = (
            part.sum(axis=-1)
            for part in (self.true_positives, self.false_positives, self.false_negatives)
        )
        return ConfusionCounts(*pooled).compute_class_metric(name, beta)

    def add_pseudocounts(self, mean_count: ArrayLike, rng: np.random.Generator) -> ConfusionCounts:
        """Add a gamma-distributed pseudocount with mean `mean_count` to each count."""
        parts = (self.true_positives, self.false_positives, self.false_negatives)
        return ConfusionCounts(
            *(part + rng.standard_gamma(np.asarray(mean_count), part.shape) for part in parts)
        )


def sum_by_group(groups: Ints, group_count: int, weights: Floats) -> Floats:
    """Sum each row of `weights` within `groups` of columns."""
    row_count = len(weights)
    cells = np.arange(row_count)[:, None] * group_count + groups
    sums = np.bincount(cells.ravel(), weights.ravel(), row_count * group_count)
    return sums.astype(np.float64).reshape(row_count, group_count)


def divide_or_nan(numerator: Floats, denominator: Floats | Ints) -> Floats:
    quotient: Floats = numerator / np.where(denominator > 0, denominator, np.nan)
    return quotient


def average_defined(values: Floats) -> Floats:
    return divide_or_nan(np.nansum(values, axis=-1), (~np.isnan(values)).sum(axis=-1))


def split_resamples(resamples: int, width: int) -> list[int]:
    """Return batch sizes that sum to `resamples`, and bound memory for rows of `width` cells."""
    batch_size = max(_MAX_BATCH_CELLS // max(width, 1), 1)
    return [min(batch_size, resamples - start) for start in range(0, resamples, batch_size)]


def bootstrap_metrics(confusion: Ints, beta: float, rng: np.random.Generator) -> dict[str, Bounds]:
    """Every metric with its interval, by the Bayesian bootstrap (Rubin 1981) of the cells.

    The plain bootstrap gives [1, 1] for 5 correct out of 5. So half a count is added to each of a
    class's counts, and for an average, one count is shared among the classes.
    """
    class_count = len(confusion)
    truth, predicted = np.nonzero(confusion)
    cells = confusion[truth, predicted].astype(np.float64)
    observed = ConfusionCounts.from_outcomes(truth, predicted, class_count, cells[None])
    values = {name: observed.compute_class_metric(name, beta)[0] for name in CLASS_METRICS}
    values |= {name: observed.compute_overall_metric(name, beta) for name in OVERALL_METRICS}
    draws: dict[str, list[Floats]] = {name: [] for name in values}
    for size in split_resamples(_RESAMPLES, max(len(cells), class_count)):
        resampled = ConfusionCounts.from_outcomes(
            truth, predicted, class_count, rng.standard_gamma(cells, (size, len(cells)))
        )
        per_class, pooled = (
            resampled.add_pseudocounts(0.5, rng),
            resampled.add_pseudocounts(1 / class_count, rng),
        )
        accuracy = pooled.compute_overall_metric("accuracy")[:, None]
        draws["accuracy"].append(accuracy)
        for name in CLASS_METRICS:
            draws[name].append(per_class.compute_class_metric(name, beta))
            defined = pooled.compute_class_metric(name, beta)[:, ~np.isnan(values[name])]
            draws[f"macro_{name}"].append(average_defined(defined)[:, None])
            draws[f"micro_{name}"].append(accuracy)  # equal to accuracy for single-label data
    return {
        name: compute_percentile_bounds(values[name], np.concatenate(draws[name]))
        for name in values
    }


def bootstrap_proportions(successes: Floats, totals: Floats, rng: np.random.Generator) -> Bounds:
    draws = rng.beta(successes + 0.5, totals - successes + 0.5, (_RESAMPLES, len(successes)))
    return compute_percentile_bounds(divide_or_nan(successes, totals), draws)


def compute_percentile_bounds(value: Floats, draws: Floats) -> Bounds:
    """Return `value` and its percentile interval, widened to contain it. NaN propagates."""
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return value, np.minimum(low, value), np.maximum(high, value)
