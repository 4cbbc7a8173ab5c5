"""The AUCs and average equality gaps of Borkan et al. (2019).

An AUC is the mean placement of either set within the other (DeLong et al. 1988), so its
interval comes from two means. Scores are sorted once, so a group costs time linear in its
size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.stats.mean_bounds import Estimate, Sample, estimate_sample_means
from auditnb.stats.rates import build_row_sample

# A background with this many times a group's rows adds little to the group's margin.
_LARGE_BACKGROUND = 20


@dataclass(frozen=True)
class SortedScores:
    """Scores in ascending order, with the cluster of each."""

    scores: Floats
    clusters: Ints | None
    rows_per_unit: float = 1
    """Without `clusters`, the number of rows that count as one independent unit."""

    @classmethod
    def from_rows(cls, scores: Floats, clusters: Ints | None, rows: Ints) -> SortedScores:
        if clusters is None:
            return cls(np.sort(scores[rows]), None)
        rows = rows[np.argsort(scores[rows], kind="stable")]
        return cls(scores[rows], clusters[rows])

    def drop_clusters(self) -> SortedScores:
        """Count rows as if those of one cluster were perfectly correlated (Kish 1965)."""
        if self.clusters is None or not len(self.scores):
            return SortedScores(self.scores, None)
        sizes = np.bincount(self.clusters)
        return SortedScores(self.scores, None, float(sizes @ sizes / sizes.sum()))

    @cached_property
    def levels(self) -> tuple[Floats, Ints]:
        """The distinct scores, and the number of times that each occurs."""
        return np.unique(self.scores, return_counts=True)

    def count_below(self, levels: Floats) -> Ints:
        """The number of scores below, and then up to, each level in turn."""
        edges = np.empty(2 * len(levels), np.int64)
        edges[0::2] = self.scores.searchsorted(levels, "left")
        edges[1::2] = self.scores.searchsorted(levels, "right")
        return edges


type _Placements = tuple[Sample, Sample]


def estimate_auc(first: SortedScores, second: SortedScores) -> Estimate:
    """P(a score of `first` > a score of `second`), ties counting half."""
    return _estimate_aucs([_compute_placements(first, second)])


def _estimate_aucs(placements: Sequence[_Placements]) -> Estimate:
    first, second = map(estimate_sample_means, zip(*placements, strict=True))
    return first.add_error(second)


def _compute_placements(
    first: SortedScores, second: SortedScores, excluded: SortedScores | None = None
) -> _Placements:
    """`excluded` is a subset of `second` to omit. With clusters, omit it before the call."""
    levels, repeats = first.levels
    edges, size = second.count_below(levels), len(second.scores)
    if excluded is not None:
        edges, size = edges - excluded.count_below(levels), size - len(excluded.scores)
    if not size or not len(levels):
        return (Sample(np.zeros(0), np.zeros(0)),) * 2
    over_second = (edges[0::2] + edges[1::2]) / 2 / size
    # The second set falls into runs: below a level, at it, between it and the next, and so on.
    cumulative = np.concatenate([[0], np.repeat(repeats / 2, 2).cumsum()])
    under_first = 1 - cumulative / len(first.scores)
    runs = np.append(edges, size)
    runs[1:] -= edges
    return _build_sample(over_second, repeats, first), _build_sample(under_first, runs, second)


def _build_sample(placements: Floats, repeats: Ints, rows: SortedScores) -> Sample:
    if rows.clusters is None:
        return Sample(placements, repeats / rows.rows_per_unit)
    return build_row_sample(np.repeat(placements, repeats), rows.clusters)


class Ranking:
    """The sorted scores of both classes, against which any group can be ranked."""

    def __init__(self, scores: Floats, classes: Ints, clusters: Ints | None) -> None:
        """`classes` holds 1 for the target, 0 for the rest, and anything else to skip a row."""
        self._scores, self._classes, self._clusters = scores, classes, clusters
        self._overall = self._split_by_class(np.arange(len(scores)))
        self._unclustered = [ranked.drop_clusters() for ranked in self._overall]

    def estimate_overall(self) -> Estimate:
        negative, positive = self._overall
        return estimate_auc(positive, negative)

    def estimate_groups(self, groups: Sequence[Ints]) -> dict[str, Estimate]:
        subgroup, bpsn, bnsp, negative, positive = map(
            _estimate_aucs, zip(*map(self._compute_group_placements, groups), strict=True)
        )
        return {
            "subgroup_auc": subgroup,
            "bpsn_auc": _add_constant(-bpsn, 1),
            "bnsp_auc": bnsp,
            "negative_aeg": _add_constant(negative, -0.5),
            "positive_aeg": _add_constant(positive, -0.5),
        }

    def _compute_group_placements(self, rows: Ints) -> tuple[_Placements, ...]:
        group = negative, positive = self._split_by_class(rows)
        background = [self._select_background(rows, group, label) for label in (0, 1)]
        return (
            _compute_placements(positive, negative),
            _compute_placements(negative, *background[1]),
            _compute_placements(positive, *background[0]),
            _compute_placements(negative, *background[0]),
            _compute_placements(positive, *background[1]),
        )

    def _select_background(
        self, rows: Ints, group: list[SortedScores], label: int
    ) -> tuple[SortedScores, SortedScores | None]:
        """Return the scores of class `label`, and those of them to exclude.

        Resampling the background's clusters takes a pass over all rows, so a large background
        gets a conservative design effect instead.
        """
        overall = self._unclustered[label]
        other_count = len(overall.scores) - len(group[label].scores)
        if self._clusters is None or other_count >= _LARGE_BACKGROUND * len(rows):
            return overall, group[label]
        is_selected = self._classes == label
        is_selected[rows] = False
        other_rows = np.flatnonzero(is_selected)
        return SortedScores.from_rows(self._scores, self._clusters, other_rows), None

    def _split_by_class(self, rows: Ints) -> list[SortedScores]:
        classes = self._classes[rows]
        return [
            SortedScores.from_rows(self._scores, self._clusters, rows[classes == label])
            for label in (0, 1)
        ]


def _add_constant(estimate: Estimate, constant: float) -> Estimate:
    return estimate.replace_value(estimate.value + constant)
