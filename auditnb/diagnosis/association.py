"""Test whether subsets of texts are associated with the target class."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from auditnb.arrays import Bools, Ints
from auditnb.records.causes import Lean, Occurrence
from auditnb.stats.intervals import ALPHA, to_intervals
from auditnb.stats.rates import estimate_proportions


def count_by_class(row_sets: Sequence[Ints], is_target: Bools) -> Ints:
    """Return an array with one `(non-target count, target count)` row for each of `row_sets`."""
    return np.array([np.bincount(is_target[rows], minlength=2) for rows in row_sets]).reshape(-1, 2)


def estimate_associations(counts: Ints, totals: ArrayLike, test_count: int) -> list[Occurrence]:
    """Compare the target rate of each row of `counts` with that of the remainder of `totals`.

    The significance level is Bonferroni-corrected for `test_count` tests.
    """
    if not len(counts):
        return []
    other_counts, target_counts = counts.T
    other_totals, target_totals = np.broadcast_to(totals, counts.shape).T
    target_rate = estimate_proportions(target_counts, other_counts + target_counts)
    gap = target_rate - estimate_proportions(
        target_totals - target_counts, other_totals + target_totals - other_counts - target_counts
    )
    tail_probability = ALPHA / 2 / max(test_count, 1)
    directions = map(
        _classify_association,
        other_counts + target_counts,
        gap.compute_lower_bound(tail_probability),
        gap.compute_upper_bound(tail_probability),
        strict=False,
    )
    estimates = (
        estimate_proportions(target_counts, target_totals),
        estimate_proportions(other_counts, other_totals),
        target_rate,
    )
    return list(
        map(
            Occurrence,
            target_counts.tolist(),
            other_counts.tolist(),
            *map(to_intervals, estimates),
            directions,
            strict=False,
        )
    )


def _classify_association(text_count: int, low: float, high: float) -> Lean:
    if not text_count:
        return "absent"
    return "target" if low > 0 else "others" if high < 0 else "unclear"
