"""Estimate means and rates over rows, or over clusters of rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from auditnb.arrays import Floats, Ints
from auditnb.stats.mean_bounds import Estimate, Sample, estimate_mean, estimate_sample_means

_MAX_DISTINCT_VALUES = 65_536
_OUTCOMES = np.array([-1.0, 0.0, 1.0])

type _ClusterTotals = tuple[Floats, Ints, Ints]
"""Sums, sizes, and the number of clusters that share each sum and size."""


def average_within_bins(values: Floats, bins_per_unit: float) -> tuple[Floats, Ints]:
    """Return the mean and size of each occupied bin. This preserves the overall mean."""
    bins = (values * bins_per_unit).astype(np.int64)
    counts = np.bincount(bins)
    return np.bincount(bins, values)[counts > 0] / counts[counts > 0], counts[counts > 0]


def build_row_sample(values: Floats, clusters: Ints | None) -> Sample:
    """Return the units of a mean of `values`, which are between 0 and 1."""
    if clusters is None and len(values) > _MAX_DISTINCT_VALUES:
        return Sample(*average_within_bins(values, _MAX_DISTINCT_VALUES / (values.max() or 1)))
    if clusters is None:
        return Sample(values, np.ones(len(values)))
    _, sums, sizes = _sum_by_cluster(values, clusters)
    return _build_cluster_sample(sums, sizes, np.ones_like(sizes), 0)


def estimate_proportions(successes: ArrayLike, totals: ArrayLike) -> Estimate:
    """Each count as a share of its total, with exact bounds."""
    counts = np.column_stack(
        np.broadcast_arrays(np.asarray(totals) - np.asarray(successes), successes)
    )
    return estimate_mean(np.broadcast_to([0.0, 1.0], counts.shape), 0, 1, counts)


class Rate:
    """The rate of an outcome inside or outside sets of rows, in time linear in those sets.

    An outcome is 1, 0, or NaN for an excluded row. With `lower_limit` -1, it may also be -1.
    """

    def __init__(self, outcomes: Floats, clusters: Ints | None, lower_limit: float = 0) -> None:
        self._outcomes = outcomes
        self._clusters = clusters
        self._lower_limit = lower_limit

    def estimate_overall(self) -> tuple[Estimate, Ints]:
        return self.estimate_outside([np.zeros(0, np.int64)])

    def estimate_within(self, groups: Sequence[Ints]) -> tuple[Estimate, Ints]:
        """Return the rate of each of `groups`, and the number of rows behind it."""
        if self._clusters is None:
            return self._estimate_from_counts(np.array(list(map(self._count_outcomes, groups))))
        return self._estimate_from_clusters(
            [
                (sums, sizes, np.ones_like(sizes))
                for _, sums, sizes in map(self._sum_clusters, groups)
            ]
        )

    def estimate_outside(self, groups: Sequence[Ints]) -> tuple[Estimate, Ints]:
        if self._clusters is None:
            counts = np.array(list(map(self._count_outcomes, groups)))
            return self._estimate_from_counts(self._total_counts - counts)
        return self._estimate_from_clusters(list(map(self._sum_other_clusters, groups)))

    @cached_property
    def _codes(self) -> NDArray[np.int8]:
        return np.where(np.isnan(self._outcomes), 2, self._outcomes).astype(np.int8)

    @cached_property
    def _total_counts(self) -> Ints:
        return np.array(self._count_outcomes(slice(None)))

    @cached_property
    def _histogram(self) -> _ClusterHistogram:
        assert self._clusters is not None
        is_counted = ~np.isnan(self._outcomes)
        sums = np.bincount(self._clusters, np.where(is_counted, self._outcomes, 0))
        sizes = np.bincount(self._clusters, is_counted).astype(np.int64)
        # A sum lies between minus and plus its size, so this key identifies the pair.
        keys = sizes * (sizes + 1) + sums.astype(np.int64)
        pairs, counts = np.unique(keys, return_counts=True)
        pair_sizes = np.sqrt(pairs).astype(np.int64)
        pair_sums = (pairs - pair_sizes * (pair_sizes + 1)).astype(float)
        return _ClusterHistogram(keys, pairs, pair_sums, pair_sizes, counts)

    def _count_outcomes(self, rows: Ints | slice) -> list[int]:
        outcomes = self._codes[rows]
        return [int(np.count_nonzero(outcomes == outcome)) for outcome in (-1, 0, 1)]

    def _sum_clusters(self, rows: Ints) -> tuple[Ints, Floats, Ints]:
        assert self._clusters is not None
        rows = rows[~np.isnan(self._outcomes[rows])]
        return _sum_by_cluster(self._outcomes[rows], self._clusters[rows])

    def _sum_other_clusters(self, rows: Ints) -> _ClusterTotals:
        """Only the clusters that hold some of `rows` differ from the overall histogram."""
        (ids, sums, sizes), histogram = self._sum_clusters(rows), self._histogram
        bins = np.searchsorted(histogram.pairs, histogram.cluster_keys[ids])
        unchanged = histogram.counts - np.bincount(bins, minlength=len(histogram.counts))
        return (
            np.concatenate([histogram.sums, histogram.sums[bins] - sums]),
            np.concatenate([histogram.sizes, histogram.sizes[bins] - sizes]),
            np.concatenate([unchanged, np.ones_like(sizes)]),
        )

    def _estimate_from_counts(self, counts: Ints) -> tuple[Estimate, Ints]:
        outcomes = np.broadcast_to(_OUTCOMES, counts.shape)
        return estimate_mean(outcomes, self._lower_limit, 1, counts), counts.sum(axis=1)

    def _estimate_from_clusters(self, groups: Sequence[_ClusterTotals]) -> tuple[Estimate, Ints]:
        samples = [_build_cluster_sample(*totals, self._lower_limit) for totals in groups]
        row_counts = np.array([sizes @ counts for _, sizes, counts in groups])
        return estimate_sample_means(samples), row_counts


class _ClusterHistogram(NamedTuple):
    """The distinct pairs of a cluster's sum and size."""

    cluster_keys: Ints
    pairs: Ints
    """The distinct keys, in ascending order."""
    sums: Floats
    sizes: Ints
    counts: Ints


def _sum_by_cluster(values: Floats, clusters: Ints) -> tuple[Ints, Floats, Ints]:
    """Return the ID, sum and size of each cluster that occurs."""
    order = np.argsort(clusters)
    ids = clusters[order]
    is_first = np.ones(len(ids), bool)
    is_first[1:] = ids[1:] != ids[:-1]
    codes = is_first.cumsum() - 1
    return ids[is_first], np.bincount(codes, values[order]).astype(float), np.bincount(codes)


def _build_cluster_sample(sums: Floats, sizes: Ints, counts: Ints, lower_limit: float) -> Sample:
    """Express a ratio of totals as the mean of each cluster's linearised contribution."""
    counts = counts * (sizes > 0)
    if not (row_count := counts @ sizes):
        return Sample(sums, counts)
    mean, mean_size = counts @ sums / row_count, row_count / counts.sum()
    # The unseen cluster has the size-weighted mean cluster size.
    leverage = (counts @ sizes**2 / row_count) / mean_size
    return Sample(
        mean + (sums - mean * sizes) / mean_size,
        counts,
        mean + (lower_limit - mean) * leverage,
        mean + (1 - mean) * leverage,
    )
