"""The bootstrap of a mean, on which every interval of an audit is built.

Each unit gets a random Dirichlet weight (Rubin 1981), and one unseen unit is added at the worst
value that is plausible (Gaffke 2005). On 0/1 data that gives the Clopper-Pearson bounds, so
seeing nothing in n units bounds a rate at about 3/n, never at 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from auditnb.arrays import Floats, Ints
from auditnb.stats.saddlepoint import DEVIATES, choose_step_counts, compute_quantile_depths

_NORMAL = NormalDist()
# A smaller range of values is rounding error.
_MIN_SPAN = 1e-14


class Sample(NamedTuple):
    """The units of one mean. The unseen unit is placed at `lower_limit` and `upper_limit`."""

    values: Floats
    counts: Floats | Ints
    """The number of units that share each value."""
    lower_limit: float = 0
    upper_limit: float = 1


@dataclass(frozen=True)
class Estimate:
    """Point estimates, with upper and lower margins tabulated at each of `DEVIATES`."""

    value: Floats
    above: Floats
    below: Floats

    def __getitem__(self, rows: Ints) -> Estimate:
        return Estimate(self.value[rows], self.above[rows], self.below[rows])

    def __neg__(self) -> Estimate:
        return Estimate(-self.value, self.below, self.above)

    def __sub__(self, other: Estimate) -> Estimate:
        """Subtract an independent estimate."""
        return self.add_error(-other).replace_value(self.value - other.value)

    def replace_value(self, value: Floats) -> Estimate:
        return Estimate(value, self.above, self.below)

    def add_error(self, other: Estimate) -> Estimate:
        """Add the independent error of `other`. Margins add in squares (Newcombe 1998)."""
        return Estimate(
            self.value, np.hypot(self.above, other.above), np.hypot(self.below, other.below)
        )

    def compute_upper_bound(self, alpha: ArrayLike) -> Floats:
        """Return an upper bound that the true value exceeds with probability `alpha` or less."""
        return self.value + _interpolate_margin(self.above, alpha)

    def compute_lower_bound(self, alpha: ArrayLike) -> Floats:
        return self.value - _interpolate_margin(self.below, alpha)

    def compute_p_positive(self) -> Floats:
        """One-sided p-values: the `alpha` at which `low` reaches 0."""
        p = np.ones(len(self.value))
        for row in np.flatnonzero(self.value > self.below[:, 0]):
            p[row] = _NORMAL.cdf(-np.interp(self.value[row], self.below[row], DEVIATES))
        return p


def concatenate_estimates(estimates: list[Estimate]) -> Estimate:
    return Estimate(
        np.concatenate([estimate.value for estimate in estimates]),
        np.concatenate([estimate.above for estimate in estimates]),
        np.concatenate([estimate.below for estimate in estimates]),
    )


def estimate_mean(
    values: ArrayLike, lower_limit: ArrayLike, upper_limit: ArrayLike, counts: ArrayLike = 1.0
) -> Estimate:
    """Estimate the mean of each row of `values`.

    The unseen unit is placed at `lower_limit` and `upper_limit`. NaN marks a missing unit,
    and `counts` is the number of units that share each value.
    """
    table = np.atleast_2d(np.asarray(values, dtype=float))
    is_present = ~np.isnan(table)
    return _estimate_means(
        table[is_present],
        np.broadcast_to(np.asarray(counts, dtype=float), table.shape)[is_present],
        np.count_nonzero(is_present, axis=1),
        lower_limit,
        upper_limit,
    )


def estimate_sample_means(samples: Sequence[Sample]) -> Estimate:
    """Estimate the mean of each of `samples`, which may differ in size."""
    values, counts, lower_limits, upper_limits = zip(*samples, strict=True)
    return _estimate_means(
        np.concatenate(values),
        np.concatenate(counts, dtype=float),
        np.array(list(map(len, values))),
        lower_limits,
        upper_limits,
    )


def compute_row_means(table: Floats) -> Floats:
    """Return row means that skip NaN. An empty row gives NaN without a warning."""
    is_present = ~np.isnan(table)
    with np.errstate(invalid="ignore"):
        means: Floats = np.where(is_present, table, 0).sum(axis=-1) / is_present.sum(axis=-1)
    return means


def compute_row_maxima(table: Floats) -> Floats:
    maxima: Floats = np.fmax.reduce(table, axis=-1, initial=np.nan)
    return maxima


def bound_unseen_share(units: ArrayLike, alpha: ArrayLike) -> Floats:
    """Return the upper (1 - `alpha`) bound of a proportion after 0 events in `units` trials."""
    share: Floats = 1 - np.asarray(alpha) ** (1 / np.maximum(units, 1))
    return share


def estimate_exactly(values: Floats) -> Estimate:
    """Return an estimate of `values` that has no sampling error."""
    margins = np.zeros((len(values), len(DEVIATES)))
    return Estimate(values, margins, margins)


def _interpolate_margin(margins: Floats, alpha: ArrayLike) -> Floats:
    """Read each row's margin at `alpha`, which is one level or one per row."""
    deviates = [-_NORMAL.inv_cdf(level) for level in np.atleast_1d(alpha).tolist()]
    position = np.interp(deviates, DEVIATES, np.arange(len(DEVIATES)))
    left, rows = np.minimum(position.astype(np.int64), len(DEVIATES) - 2), np.arange(len(margins))
    fraction = position - left
    margin: Floats = margins[rows, left] * (1 - fraction) + margins[rows, left + 1] * fraction
    return margin


def _estimate_means(
    values: Floats, weights: Floats, sizes: Ints, lower_limit: ArrayLike, upper_limit: ArrayLike
) -> Estimate:
    """`values` and `weights` hold the samples one after another, with the lengths in `sizes`."""
    if not (is_counted := weights > 0).all():
        sizes = np.diff(np.append(0, is_counted.cumsum())[np.append(0, sizes.cumsum())])
        values, weights = values[is_counted], weights[is_counted]
    mean, margins = np.full(len(sizes), np.nan), np.zeros((2, len(sizes), len(DEVIATES)))
    if len(rows := np.flatnonzero(sizes)):
        limits = [np.broadcast_to(limit, len(sizes))[rows] for limit in (upper_limit, lower_limit)]
        mean[rows], margins[:, rows] = _compute_margins(values, weights, sizes[rows], *limits)
    return Estimate(mean, *margins)


def _compute_margins(
    values: Floats, weights: Floats, sizes: Ints, upper_limit: Floats, lower_limit: Floats
) -> tuple[Floats, Floats]:
    """Return the means of non-empty samples, and their upper and lower margins."""
    starts = sizes.cumsum() - sizes
    totals = np.add.reduceat(weights, starts)
    mean = np.add.reduceat(values * weights, starts) / totals
    squares = np.add.reduceat((values - np.repeat(mean, sizes)) ** 2 * weights, starts)
    highest, lowest = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    # Row 0 is for the upper bound, and row 1 for the lower one.
    unseen = np.array([np.fmax(highest, upper_limit), np.fmin(lowest, lower_limit)])
    spans = unseen - [lowest, highest]
    has_span = np.abs(spans) > _MIN_SPAN
    scales = np.where(has_span, spans, 1)
    variances = (squares + (unseen - mean) ** 2 * totals / (totals + 1)) / (totals + 1) / scales**2
    # Without a span, every unit is put at depth 1, and the margin is then discarded.
    depths = np.repeat(unseen + ~has_span, sizes, axis=1)
    depths -= values
    depths /= np.repeat(scales, sizes, axis=1)
    quantiles = compute_quantile_depths(
        depths.clip(0, 1, out=depths).ravel(),
        np.tile(weights, 2),
        np.tile(sizes, 2),
        choose_step_counts(np.where(has_span, variances, 1).ravel()),
    ).reshape(2, len(sizes), -1)
    margins = np.abs(unseen - mean)[..., None] - np.abs(spans)[..., None] * quantiles
    return mean, margins.clip(min=0) * has_span[..., None]
