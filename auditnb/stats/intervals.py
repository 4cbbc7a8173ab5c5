"""Convert estimates to the intervals that records store."""

import math

import numpy as np

from auditnb.records.interval import Interval
from auditnb.stats.mean_bounds import Estimate

ALPHA = 0.05


def nan_to_none(value: float) -> float | None:
    """Return None for NaN. Round to 12 decimals, which removes the effect of summation order."""
    if math.isnan(value):
        return None
    # Several times faster than `round(value, 12)`.
    return round(float(value) * 1e12) / 1e12 if abs(value) < 1e3 else float(value)


def to_intervals(
    estimate: Estimate, lower_limit: float = 0, upper_limit: float = 1
) -> list[Interval]:
    """Return two-sided 95% intervals, clipped to the limits."""
    bounds = (
        bound.clip(lower_limit, upper_limit)
        for bound in (
            estimate.compute_lower_bound(ALPHA / 2),
            estimate.compute_upper_bound(ALPHA / 2),
        )
    )
    rows = np.column_stack([estimate.value, *bounds]).tolist()
    return [Interval(*map(nan_to_none, row)) for row in rows]
