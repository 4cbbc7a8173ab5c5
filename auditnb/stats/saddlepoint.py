"""Quantiles of a mean under Dirichlet weights, by Barndorff-Nielsen's r* formula.

A bound that holds over a whole audit lies near the 0.003% point, which would take millions of
draws. The formula gives the limit of those draws by one matrix product.

A unit's value is given as a depth: 0 at the unseen unit, and 1 at the farthest one.
"""

from functools import cache

import numpy as np

from auditnb.arrays import Floats, Ints

# Quantiles are tabulated at these normal deviates, so that any level can be read off later.
DEVIATES = np.linspace(0, 8, 161)
# The pole's distance above depth 0. Poles are dense where the quantile is curved in the deviate.
_POLES = np.concatenate(
    [
        np.geomspace(1e4, 20, 10, endpoint=False),
        np.geomspace(20, 1, 20, endpoint=False),
        np.geomspace(1, 1e-3, 66, endpoint=False),
        np.geomspace(1e-3, 1e-7, 40, endpoint=False),
        np.geomspace(1e-7, 1e-16, 16),
    ]
)
# Below this root the formula is 0/0. No bound that an audit uses lies there.
_MIN_ROOT = 0.1
# Grids come in few sizes, so that their tables can be cached.
_MIN_STEPS, _MAX_CACHED_STEPS = 64, 512


def choose_step_counts(variances: Floats) -> Ints:
    """Return grid sizes with eight nodes per standard deviation, which add 0.4% to a variance."""
    return (2 ** np.ceil(np.log2(8 / np.sqrt(variances)))).astype(np.int64).clip(min=_MIN_STEPS)


def compute_quantile_depths(
    depths: Floats, weights: Floats, sizes: Ints, step_counts: Ints
) -> Floats:
    """Return samples by `DEVIATES`, for samples that follow one another. Overwrites `depths`."""
    order = np.argsort(step_counts, kind="stable")
    ends = np.cumsum(step_counts[order] + 1)
    starts = np.empty_like(ends)
    starts[order] = ends - step_counts[order] - 1
    # A unit's weight is split between its two nearest nodes, which preserves the mean.
    depths *= np.repeat(step_counts, sizes)
    nodes = depths.astype(np.int64)
    depths -= nodes
    depths *= weights
    nodes += np.repeat(starts, sizes)
    to_right = np.bincount(nodes, depths, ends[-1])
    counts = np.bincount(nodes, weights, ends[-1]) - to_right
    counts[1:] += to_right[:-1]
    counts[starts] += 1
    unit_counts = np.add.reduceat(weights, sizes.cumsum() - sizes) + 1
    sums = np.empty((len(step_counts), 3 * len(_POLES)))
    for step_count in set(step_counts.tolist()):
        rows = np.flatnonzero(step_counts == step_count)
        grids = counts[starts[rows[0]] :][: len(rows) * (step_count + 1)].reshape(len(rows), -1)
        if step_count <= _MAX_CACHED_STEPS:
            sums[rows] = grids @ _tabulate_all_nodes(step_count)
        else:
            occupied = np.flatnonzero(grids.any(axis=0))
            sums[rows] = grids[:, occupied] @ _tabulate_nodes(occupied / step_count)
    return _solve_quantiles(sums, unit_counts[:, None])


def _tabulate_nodes(depths: Floats) -> Floats:
    """Return the three terms of the saddlepoint sums, for each of `depths` and each pole."""
    distances = depths[:, None] + _POLES
    reciprocals = 1 / distances
    return np.hstack([reciprocals, np.log(distances), reciprocals * reciprocals])


@cache
def _tabulate_all_nodes(step_count: int) -> Floats:
    return _tabulate_nodes(np.arange(step_count + 1) / step_count)


def _solve_quantiles(sums: Floats, unit_counts: Floats) -> Floats:
    reciprocals, logs, squared_reciprocals = sums.reshape(len(sums), 3, -1).swapaxes(0, 1)
    to_pole = unit_counts / reciprocals
    with np.errstate(invalid="ignore", divide="ignore"):
        root = np.sqrt(2 * (logs - unit_counts * np.log(to_pole)))
        curvature = np.sqrt(to_pole**2 * squared_reciprocals - unit_counts)
        deviates = root + np.log(curvature / root) / root
    is_usable = root > _MIN_ROOT
    return _interpolate_rows(
        np.where(is_usable, deviates, -1), to_pole - _POLES, is_usable.argmax(axis=1)
    )


def _interpolate_rows(deviates: Floats, depths: Floats, first_columns: Ints) -> Floats:
    """Apply `np.interp` at `DEVIATES` to each row, from its entry of `first_columns` on."""
    (row_count, width), rows = deviates.shape, np.arange(len(deviates))[:, None]
    bins = np.ceil(deviates / DEVIATES[1]).clip(0, len(DEVIATES)).astype(np.int64)
    bins += rows * (len(DEVIATES) + 1)
    histogram = np.bincount(bins.ravel(), minlength=row_count * (len(DEVIATES) + 1))
    right = histogram.reshape(row_count, -1)[:, :-1].cumsum(axis=1)
    right = np.maximum(right, first_columns[:, None] + 1).clip(max=width - 1) + rows * width
    left_deviates, left_depths = deviates.take(right - 1), depths.take(right - 1)
    fractions = ((DEVIATES - left_deviates) / (deviates.take(right) - left_deviates)).clip(0, 1)
    interpolated: Floats = left_depths + fractions * (depths.take(right) - left_depths)
    return interpolated
