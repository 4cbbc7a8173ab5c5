"""Published metrics that sum up many groups in one number, each as (value, low, high).

These are sums, extremes and power means, on which a plain bootstrap is biased: its interval for
a maximum minus a minimum never holds 0. So their bounds are worked out from the groups' own.
"""

import numpy as np

from auditnb.arrays import Floats
from auditnb.stats.mean_bounds import Estimate

Summary = tuple[float, float, float]

_TAIL = 0.025
_UNDEFINED = (np.nan, np.nan, np.nan)
_JIGSAW_POWER = -5


def sum_absolute_gaps(gaps: Estimate) -> Summary:
    """FPED or FNED (Dixon et al. 2018), from each term's gap to the overall rate."""
    gaps = _drop_undefined(gaps)
    if not len(gaps.value):
        return _UNDEFINED
    low, high = gaps.compute_lower_bound(_TAIL), gaps.compute_upper_bound(_TAIL)
    nearest = np.maximum(np.maximum(low, -high), 0)
    return np.abs(gaps.value).sum(), nearest.sum(), np.maximum(-low, high).clip(max=1).sum()


def compute_parity(*rates: Estimate) -> tuple[Summary, Summary]:
    """The largest difference and the smallest ratio between groups, over one or more rates."""
    defined = [_drop_undefined(rate) for rate in rates]
    # As in Fairlearn, a ratio of 0 to 0 is skipped where another rate has a ratio.
    if any(len(rate.value) < 2 for rate in defined):
        return _UNDEFINED, _UNDEFINED
    tail = _TAIL / sum(len(rate.value) for rate in defined)
    differences, ratios = [], []
    for rate in defined:
        low, high = (
            rate.compute_lower_bound(tail).clip(0, 1),
            rate.compute_upper_bound(tail).clip(0, 1),
        )
        differences.append((np.ptp(rate.value), low.max() - high.min(), high.max() - low.min()))
        with np.errstate(invalid="ignore", divide="ignore"):
            value = rate.value.min() / rate.value.max()
            ratios.append((value, low.min() / high.max(), high.min() / low.max()))
    return _to_summary(np.max(differences, axis=0)), _to_summary(np.fmin.reduce(ratios))


def compute_jigsaw_summary(overall: Estimate, *group_aucs: Estimate) -> Summary:
    """The mean of the overall AUC and the power means of the groups' AUCs."""
    parts = [_drop_undefined(auc) for auc in (overall, *group_aucs)]
    if any(not len(part.value) for part in parts):
        return _UNDEFINED
    bounds = [
        np.array([part.value, part.compute_lower_bound(_TAIL), part.compute_upper_bound(_TAIL)])
        for part in parts
    ]
    with np.errstate(divide="ignore"):
        powers = [(part.clip(0, 1) ** _JIGSAW_POWER).mean(axis=1) for part in bounds]
    return _to_summary(np.mean(np.array(powers) ** (1 / _JIGSAW_POWER), axis=0))


def _drop_undefined(estimate: Estimate) -> Estimate:
    return estimate[np.flatnonzero(~np.isnan(estimate.value))]


def _to_summary(values: Floats) -> Summary:
    value, low, high = values.clip(0, 1)
    return value, low, high
