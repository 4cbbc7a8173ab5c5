"""Choose what each group of a suite's axis is compared with, and tabulate the differences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.auditing.analysis.grids import Grouping, Tabulator
from auditnb.auditing.policy import find_reference
from auditnb.records.audit import NEUTRAL, OTHER_GROUPS
from auditnb.stats.contrasts import (
    add_name_sampling_error,
    estimate_log_odds_gaps,
    estimate_rate_gaps,
    estimate_score_gaps,
)
from auditnb.stats.mean_bounds import Estimate, compute_row_means, estimate_exactly
from auditnb.stats.sequential import select_middle_half


@dataclass(frozen=True)
class Baseline:
    groups: Ints
    """The indices of the groups that get a finding."""
    members: Ints | None
    """For each of `groups`, the groups whose mean is its baseline. None for neutral."""

    @classmethod
    def from_group(cls, groups: Ints, baseline_group: int) -> Baseline:
        return cls(groups, np.full((len(groups), 1), baseline_group))

    def list_names(self, axis: Grouping) -> list[str]:
        if self.members is None:
            return [NEUTRAL] * len(self.groups)
        return [axis.groups[row[0]] if len(row) == 1 else OTHER_GROUPS for row in self.members]


@dataclass(frozen=True)
class Contrast:
    """Groups by templates: each group's outcomes, and its baseline's. Both are NaN if either is."""

    values: Floats
    baseline_values: Floats
    name_tables: tuple[Floats, ...] = ()
    """For sampled terms: what each name of the group, and of its baseline, adds to the gap."""

    @property
    def differences(self) -> Floats:
        return round_float_error(self.values - self.baseline_values)


def round_float_error(differences: Floats) -> Floats:
    """Remove the rounding error of a mean, which would otherwise be a small constant gap."""
    return differences.round(12)


def choose_baseline(
    tabulator: Tabulator, axis: Grouping, metric: str, references: Sequence[str]
) -> Baseline:
    """Return the reference group, or else neutral, or else the middle half of the other groups."""
    groups = np.arange(len(axis.groups))
    if (reference := find_reference(axis.name, axis.groups, references)) is not None:
        index = axis.groups.index(reference)
        return Baseline.from_group(groups[groups != index], index)
    if tabulator.index.has_neutral(axis):
        return Baseline(groups, None)
    cells = tabulator.get_grid(axis, metric).cells
    means = round_float_error(compute_row_means(cells - compute_row_means(cells.T)))
    order = np.argsort(means, kind="stable")
    tested = order[~np.isnan(means[order])]
    if len(tested) < 2:
        return Baseline(groups, np.roll(groups, 1)[:, None])
    # An untested group has no rank to leave out, so it leaves out the last.
    skipped = np.minimum(np.argsort(order), len(tested) - 1)
    ranks = np.arange(len(tested) - 1)
    members = select_middle_half(tested[ranks + (ranks >= skipped[:, None])])
    return Baseline(groups, np.sort(members, axis=1))


def rank_worst_groups(neutral_gaps: Floats) -> tuple[Ints, bool]:
    """Return the tested groups, worst first, and whether all do better than neutral."""
    order = np.argsort(-neutral_gaps, kind="stable")[: int((~np.isnan(neutral_gaps)).sum())]
    return order, len(order) > 1 and bool(neutral_gaps[order[0]] < 0)


def resolve_baseline(
    tabulator: Tabulator, axis: Grouping, metric: str, references: Sequence[str]
) -> Baseline:
    """Return the reported baseline, which is the worst group if that does better than neutral."""
    baseline = choose_baseline(tabulator, axis, metric, references)
    if baseline.members is not None:
        return baseline
    differences = tabulate_contrast(tabulator, axis, metric, baseline).differences
    order, is_axis_favoured = rank_worst_groups(compute_row_means(differences))
    return Baseline.from_group(baseline.groups, order[0]) if is_axis_favoured else baseline


def tabulate_contrast(
    tabulator: Tabulator, axis: Grouping, metric: str, baseline: Baseline
) -> Contrast:
    grid = tabulator.get_grid(axis, metric)
    values = grid.cells[baseline.groups]
    name_tables: tuple[Floats, ...] = ()
    if baseline.members is None:
        neutral = tabulator.get_neutral_outcomes(metric)
        others = tabulator.tabulate_values(axis, metric, neutral)[baseline.groups]
    else:
        weights = np.zeros((len(baseline.groups), len(axis.groups)))
        np.put_along_axis(weights, baseline.members, 1, axis=1)
        with np.errstate(invalid="ignore"):
            others = weights @ np.nan_to_num(grid.cells) / (weights @ ~np.isnan(grid.cells))
        if grid.names is not None:
            centred = grid.names - compute_row_means(grid.names)[:, None]
            pooled = -centred[baseline.members].reshape(len(baseline.groups), -1)
            name_tables = round_float_error(centred[baseline.groups]), round_float_error(pooled)
    is_missing = np.isnan(values) | np.isnan(others)
    return Contrast(
        np.where(is_missing, np.nan, values), np.where(is_missing, np.nan, others), name_tables
    )


def estimate_gaps(
    metric: str,
    differences: Floats,
    log_odds_differences: Floats | None,
    name_tables: Sequence[Floats],
    fixed_templates: bool,
) -> Estimate:
    """Estimate each row's mean. `log_odds_differences` is needed for a score shift alone."""
    if fixed_templates:
        estimate = estimate_exactly(compute_row_means(differences))
    elif log_odds_differences is not None:
        estimate = estimate_score_gaps(differences, log_odds_differences)
    elif metric == "mean_log_odds":
        estimate = estimate_log_odds_gaps(differences)
    else:
        estimate = estimate_rate_gaps(differences)
    return add_name_sampling_error(estimate, *name_tables) if name_tables else estimate


def compare_with_baseline(
    tabulator: Tabulator, axis: Grouping, metric: str, baseline: Baseline
) -> tuple[Contrast, Estimate]:
    contrast = tabulate_contrast(tabulator, axis, metric, baseline)
    log_odds = None
    if metric == "score_shift":
        log_odds = tabulate_contrast(tabulator, axis, "mean_log_odds", baseline).differences
    is_fixed = tabulator.index.cases.fixed_templates
    return contrast, estimate_gaps(
        metric, contrast.differences, log_odds, contrast.name_tables, is_fixed
    )
