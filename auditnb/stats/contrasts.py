"""Gaps between groups whose sentences share templates. Each row of a table is one gap."""

import numpy as np

from auditnb.arrays import Floats
from auditnb.stats.mean_bounds import Estimate, compute_row_maxima, compute_row_means, estimate_mean


def estimate_rate_gaps(differences: Floats) -> Estimate:
    """Estimate mean `differences` with exact bounds: an unseen template may be -1 or 1."""
    return estimate_mean(differences, -1, 1)


def estimate_score_gaps(differences: Floats, log_odds_differences: Floats) -> Estimate:
    """Estimate mean `differences`, with bounds that allow for skew.

    A saturated model shows a log-odds shift in its probabilities on few templates. The unseen
    template therefore takes the largest observed log-odds shift d at the decision boundary,
    where it moves a probability by tanh(d / 4). It may also be the negated mean, so that a
    few templates prove no more than a sign test.
    """
    max_deviation = np.abs(compute_row_means(differences))
    return estimate_mean(
        differences,
        -np.fmax(max_deviation, np.tanh(compute_row_maxima(-log_odds_differences) / 4)),
        np.fmax(max_deviation, np.tanh(compute_row_maxima(log_odds_differences) / 4)),
    )


def estimate_log_odds_gaps(differences: Floats) -> Estimate:
    """Estimate mean `differences`. The unseen template deviates twice as far as any seen."""
    centre, max_deviation = compute_row_means(differences), 2 * _compute_max_deviation(differences)
    return estimate_mean(differences, centre - max_deviation, centre + max_deviation)


def add_name_sampling_error(
    estimate: Estimate, *name_tables: Floats, is_gap: bool = True
) -> Estimate:
    """Add the error that comes from having sampled names as well as templates.

    A table holds what each of a group's names adds to the estimate. The noise of single sentences
    counts in both parts, as in any crossed bootstrap (Owen 2007), which errs on the safe side.
    """
    max_deviation = np.fmax.reduce([_compute_max_deviation(table) for table in name_tables])
    # A gap pools two groups' names. One group alone has fewer, so its range is doubled.
    max_deviation = np.fmax(max_deviation, np.abs(estimate.value)) if is_gap else 2 * max_deviation
    for table in name_tables:
        centre = compute_row_means(table)
        estimate = estimate.add_error(
            estimate_mean(table, centre - max_deviation, centre + max_deviation)
        )
    return estimate


def _compute_max_deviation(table: Floats) -> Floats:
    return compute_row_maxima(np.abs(table - compute_row_means(table)[..., None]))
