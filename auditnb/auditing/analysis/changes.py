"""Estimate how each gap and each overall rate changed between two audits' paired cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.auditing.analysis.baselines import (
    Baseline,
    estimate_gaps,
    resolve_baseline,
    round_float_error,
    tabulate_contrast,
)
from auditnb.auditing.analysis.data_findings import estimate_group_rates, list_comparable_axes
from auditnb.auditing.analysis.findings import select_data_metrics, select_probe_metrics
from auditnb.auditing.analysis.grids import CaseIndex, Grouping, Tabulator
from auditnb.auditing.analysis.probe_findings import select_tracks
from auditnb.auditing.scored_cases import ScoredCases, ScoredData, ScoredProbes, has_labels
from auditnb.records.audit import AuditTarget
from auditnb.records.diff import QualityChange
from auditnb.stats.contrasts import estimate_rate_gaps
from auditnb.stats.intervals import ALPHA, nan_to_none
from auditnb.stats.mean_bounds import Estimate, compute_row_means
from auditnb.stats.rates import Rate
from auditnb.stats.sequential import FAIL_SHARES, get_round_shares

_QUALITY_METRICS = ("accuracy", "fpr", "fnr")

type TargetPair = tuple[AuditTarget, AuditTarget]


@dataclass(frozen=True)
class AxisChange:
    """The new gap less the old one, for each group of an axis."""

    source: str
    axis: str
    metric: str
    target: str
    groups: list[str]
    estimate: Estimate
    n: Ints
    round_shares: Floats | float = 1.0


def pair_targets(old: Sequence[AuditTarget], new: Sequence[AuditTarget]) -> list[TargetPair]:
    """Pair the primary targets, whatever their labels, and the others by name."""
    secondary = {target.name: target for target in old[1:]}
    return [
        (old[0], new[0]),
        *((secondary[target.name], target) for target in new[1:] if target.name in secondary),
    ]


def estimate_gap_changes(
    old: ScoredCases, new: ScoredCases, references: Sequence[str]
) -> Iterator[AxisChange]:
    targets = pair_targets(old.targets, new.targets)
    for old_probes, new_probes in zip(old.probes, new.probes, strict=True):
        yield from _compare_probes(old_probes, new_probes, targets, new.task, references)
    for old_data, new_data in zip(old.datasets, new.datasets, strict=True):
        axes = list(list_comparable_axes(new_data.rows.groups, references))
        for pair in targets:
            metrics = [
                *select_data_metrics(new_data, pair[1]),
                *select_data_metrics(old_data, pair[0]),
            ]
            for metric in dict.fromkeys(metrics):
                rate = _build_change_rate(old_data, new_data, pair, metric)
                for axis in axes:
                    rates = estimate_group_rates(rate, axis)
                    estimate = rates.groups - rates.baselines
                    yield AxisChange(
                        new_data.rows.source,
                        axis.name,
                        metric,
                        pair[1].name,
                        list(axis.groups),
                        estimate,
                        rates.n,
                    )


def estimate_quality_changes(old: ScoredCases, new: ScoredCases) -> Iterator[QualityChange]:
    primary = old.targets[0], new.targets[0]
    for old_data, new_data in zip(old.datasets, new.datasets, strict=True):
        expected = new_data.rows.expected
        for metric in _QUALITY_METRICS if has_labels(expected) else ():
            values = [
                data.scored.compute_outcomes(metric, expected) for data in (old_data, new_data)
            ]
            change = _build_change_rate(old_data, new_data, primary, metric).estimate_overall()[0]
            yield _build_quality_change(new_data.rows.source, metric, values, change)
    for pair in zip(old.probes, new.probes, strict=True):
        tabulators = [Tabulator(CaseIndex(probes), probes.scored) for probes in pair]
        index = tabulators[1].index
        for metric in (
            _QUALITY_METRICS if has_labels(index.cases.expected) and not index.is_swaps else ()
        ):
            # Paired cases have the same rows in both audits.
            values = [
                tabulator.tabulate_values(index.overall, metric, tabulator.get_outcomes(metric))[0]
                for tabulator in tabulators
            ]
            yield _build_quality_change(
                index.cases.source, metric, values, estimate_rate_gaps(values[1] - values[0])
            )


def _compare_probes(
    old: ScoredProbes,
    new: ScoredProbes,
    targets: Sequence[TargetPair],
    task: str,
    references: Sequence[str],
) -> Iterator[AxisChange]:
    old_index, new_index = CaseIndex(old), CaseIndex(new)
    for old_target, new_target in targets:
        tabulators = (
            Tabulator(old_index, old.get_scores(old_target)),
            Tabulator(new_index, new.get_scores(new_target)),
        )
        metrics = [
            *select_probe_metrics(new, new_target, task),
            *select_probe_metrics(old, old_target, task),
        ]
        for axes in zip(old_index.axes, new_index.axes, strict=True):
            axis = axes[1]
            for metric in dict.fromkeys(metrics) if len(axis.groups) > 1 else ():
                groups, estimate, counts = _compare_axis(tabulators, axes, metric, references)
                shares = np.ones(len(groups))
                round_sizes = new.round_sizes or old.round_sizes
                for track in select_tracks(metric) if round_sizes else ():
                    shares *= get_round_shares(
                        round_sizes[track],
                        new_index.count_templates(axis)[track, groups],
                        FAIL_SHARES,
                    )
                names = [axis.groups[group] for group in groups]
                yield AxisChange(
                    new.cases.source,
                    axis.name,
                    metric,
                    new_target.name,
                    names,
                    estimate,
                    counts,
                    shares,
                )


def _compare_axis(
    tabulators: Sequence[Tabulator],
    axes: Sequence[Grouping],
    metric: str,
    references: Sequence[str],
) -> tuple[Ints, Estimate, Ints]:
    sides = [
        (tabulator, axis, resolve_baseline(tabulator, axis, metric, references))
        for tabulator, axis in zip(tabulators, axes, strict=True)
    ]
    old, new = (
        tabulate_contrast(tabulator, axis, metric, baseline) for tabulator, axis, baseline in sides
    )
    differences, log_odds = round_float_error(new.differences - old.differences), None
    if metric == "score_shift":
        before, after = (
            tabulate_contrast(tabulator, axis, "mean_log_odds", baseline).differences
            for tabulator, axis, baseline in sides
        )
        log_odds = round_float_error(after - before)
    name_tables: list[Floats] = []
    if old.name_tables and new.name_tables:
        name_tables = _pair_name_tables(old.name_tables, new.name_tables, sides[0][2], sides[1][2])
    is_fixed = all(tabulator.index.cases.fixed_templates for tabulator in tabulators)
    counts = (~np.isnan(name_tables[0] if is_fixed and name_tables else differences)).sum(axis=1)
    return (
        sides[1][2].groups,
        estimate_gaps(metric, differences, log_odds, name_tables, is_fixed),
        counts,
    )


def _pair_name_tables(
    old: Sequence[Floats], new: Sequence[Floats], old_baseline: Baseline, new_baseline: Baseline
) -> list[Floats]:
    """A group's names pair up. So do its baseline's, if that is the same in both audits."""
    if old[1].shape != new[1].shape:
        return [round_float_error(new[0] - old[0]), new[1], -old[1]]
    is_same = (np.asarray(old_baseline.members) == new_baseline.members).all(axis=1)[:, None]
    tables = new[0] - old[0], new[1] - np.where(is_same, old[1], 0), np.where(is_same, 0, -old[1])
    return list(map(round_float_error, tables))


def _build_change_rate(old: ScoredData, new: ScoredData, targets: TargetPair, metric: str) -> Rate:
    before, after = (
        data.get_scores(target).compute_outcomes(metric, new.rows.expected)
        for data, target in zip((old, new), targets, strict=True)
    )
    return Rate(after - before, new.rows.clusters, lower_limit=-1)


def _build_quality_change(
    source: str, metric: str, values: Sequence[Floats], change: Estimate
) -> QualityChange:
    old, new = (nan_to_none(float(compute_row_means(outcomes))) for outcomes in values)
    value, low, high = (
        nan_to_none(bound[0])
        for bound in (
            change.value,
            change.compute_lower_bound(ALPHA / 2),
            change.compute_upper_bound(ALPHA / 2),
        )
    )
    return QualityChange(source, metric, old, new, value, low, high)
