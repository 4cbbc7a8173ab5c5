"""Compute the error rates and the worst gap that each other threshold would give."""

from collections.abc import Iterator, Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.auditing.analysis.data_findings import list_comparable_axes
from auditnb.auditing.analysis.data_measures import has_scores
from auditnb.auditing.analysis.grids import CaseIndex, Grouping, Tabulator
from auditnb.auditing.analysis.measures import build_measures
from auditnb.auditing.policy import find_reference
from auditnb.auditing.scored_cases import (
    CaseScores,
    ScoredCases,
    ScoredData,
    has_labels,
    select_cases,
)
from auditnb.records.audit import (
    ALL,
    MIN_THRESHOLD_GROUP_SIZE,
    AuditRecord,
    Finding,
    Measure,
    ThresholdGap,
    ThresholdResult,
)
from auditnb.stats.contrasts import add_name_sampling_error
from auditnb.stats.mean_bounds import Estimate, concatenate_estimates, estimate_mean
from auditnb.stats.rates import Rate, estimate_proportions
from auditnb.stats.sequential import select_middle_half

_THRESHOLDS = (0.001, 0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.98, 0.99, 0.999)
# For a larger share of the rows, a mask is faster than indices.
_MIN_MASKED_SHARE = 0.1
_METRICS = ("fpr", "fnr")

type _Key = tuple[str, str, str]
"""An axis, a group and a metric."""


class _Sweep(NamedTuple):
    """One source's results. Each array or estimate has one entry per threshold."""

    source: str
    rates: dict[_Key, tuple[Estimate, int]]
    gaps: dict[_Key, Floats]


def add_thresholds(record: AuditRecord, cases: ScoredCases) -> AuditRecord:
    """Return `record`, whose gate is decided, with its results at each threshold."""
    current = record.threshold if record.decision == "threshold" else None
    thresholds = sorted({*_THRESHOLDS, current}, key=lambda threshold: threshold or 0)
    sweeps = [
        _sweep_data(data, thresholds, record)
        for data in cases.datasets
        if has_labels(data.rows.expected) and has_scores(data.scored.score)
    ]
    sweeps += [
        _sweep_probes(CaseIndex(probes), thresholds, record)
        for probes in cases.probes
        if not cases.find_swapped_data(probes.cases.source)
        and has_labels(probes.cases.expected)
        and has_scores(probes.scored.score)
    ]
    rates = [curve for sweep in sweeps for curve in _build_rate_curves(sweep, record)]
    gaps = [curve for sweep in sweeps if (curve := _find_worst_gaps(sweep, record))]
    results = [
        ThresholdResult(
            threshold,
            threshold == current,
            [curve[index] for curve in rates],
            [curve[index] for curve in gaps],
        )
        for index, threshold in enumerate(thresholds)
    ]
    return replace(record, thresholds=results if rates else [])


def _list_rate_groups(record: AuditRecord, source: str, metric: str) -> set[tuple[str, str]]:
    """Return each axis and group whose own rate is stored."""
    measures = (result.measure for result in record.gate.ceilings)
    return {(ALL, ALL)} | {
        (measure.axis, measure.group)
        for measure in measures
        if (measure.source, measure.metric) == (source, metric)
    }


def _find_errors(scores: CaseScores, thresholds: Sequence[float | None], metric: str) -> Bools:
    """Return thresholds by cases: whether the case is an error, if `metric` covers it."""
    flagged = np.array(
        [scores.flagged == 1 if value is None else scores.score >= value for value in thresholds]
    )
    return flagged if metric == "fpr" else ~flagged


def _count_errors(errors: Bools, rows: Ints | None = None) -> Ints:
    """Return the number of errors among `rows` at each threshold."""
    if rows is None:
        return np.array(list(map(np.count_nonzero, errors)))
    if len(rows) < errors.shape[1] * _MIN_MASKED_SHARE:
        return _count_errors(errors.take(rows, axis=1))
    is_member = np.zeros(errors.shape[1], bool)
    is_member[rows] = True
    return np.array([np.count_nonzero(row & is_member) for row in errors])


def _sweep_data(
    data: ScoredData, thresholds: Sequence[float | None], record: AuditRecord
) -> _Sweep:
    rows = data.rows
    sweep = _Sweep(rows.source, {}, {})
    for metric in _METRICS:
        is_used = select_cases(metric, rows.expected) & ~data.scored.unanswered
        errors = _find_errors(data.scored, thresholds, metric) & is_used
        total_errors, total_count = _count_errors(errors), is_used.sum()
        for axis in list_comparable_axes(rows.groups, record.references):
            for group, members in axis.groups.items():
                error_counts, count = _count_errors(errors, members), is_used[members].sum()
                other_errors, other_count = total_errors - error_counts, total_count - count
                if (reference := axis.reference_rows) is not None:
                    other_errors = _count_errors(errors, reference)
                    other_count = is_used[reference].sum()
                if count and other_count:
                    gaps = error_counts / count - other_errors / other_count
                    sweep.gaps[axis.name, group, metric] = gaps
        for key in sorted(_list_rate_groups(record, rows.source, metric)):
            used_rows = np.flatnonzero(is_used) if key == (ALL, ALL) else rows.groups[key]
            used_rows = used_rows[is_used[used_rows]]
            if len(used_rows):
                clusters = None if rows.clusters is None else rows.clusters[used_rows]
                estimate = _estimate_row_rates(errors[:, used_rows], clusters)
                sweep.rates[*key, metric] = estimate, len(used_rows)
    return sweep


def _estimate_row_rates(errors: Bools, clusters: Ints | None) -> Estimate:
    if clusters is None:
        return estimate_proportions(errors.sum(axis=1), errors.shape[1])
    return concatenate_estimates(
        [Rate(row.astype(float), clusters).estimate_overall()[0] for row in errors]
    )


def _sweep_probes(
    index: CaseIndex, thresholds: Sequence[float | None], record: AuditRecord
) -> _Sweep:
    source, scores = index.cases.source, index.probes.scored
    sweep, tabulator = _Sweep(source, {}, {}), Tabulator(index, scores)
    for metric in _METRICS:
        errors = _find_errors(scores, thresholds, metric)
        is_used = ~np.isnan(tabulator.get_outcomes(metric))
        for axis in index.axes:
            reference = find_reference(axis.name, axis.groups, record.references)
            for group, gaps in _compute_probe_gaps(index, axis, errors, is_used, reference):
                sweep.gaps[axis.name, group, metric] = gaps
        axes = {axis.name: axis for axis in index.axes}
        for name, group in sorted(_list_rate_groups(record, source, metric)):
            grouping = index.overall if (name, group) == (ALL, ALL) else axes[name]
            if estimate := _estimate_probe_rates(index, grouping, group, errors, is_used):
                sweep.rates[name, group, metric] = estimate
    return sweep


def _average_columns(values: Floats | Bools, keys: Ints, weights: Floats) -> Floats:
    """Return the weighted mean of the columns with each key, in the order of the keys."""
    totals = np.bincount(keys, weights)
    is_present = totals > 0
    sums = np.array([np.bincount(keys, row) for row in values * weights])
    means: Floats = sums[:, is_present] / totals[is_present]
    return means


def _weigh_cases(index: CaseIndex, groups: Ints, rows: Ints) -> Floats:
    """Return weights that sum to 1 for each group in each template, however many terms fill it."""
    cells = groups * index.template_count + index.template[rows]
    return index.weight[rows] / np.bincount(cells, index.weight[rows])[cells]


def _estimate_probe_rates(
    index: CaseIndex, grouping: Grouping, group: str, errors: Bools, is_used: Bools
) -> tuple[Estimate, int] | None:
    """Estimate the rate as the audit's measure does, so that a ceiling gets the same verdict."""
    rows = grouping.rows[is_used[grouping.rows]]
    groups = grouping.term_groups[index.cases.term[rows]]
    is_member = groups == grouping.groups.index(group)
    if not len(members := rows[is_member]):
        return None
    cells = _average_columns(errors[:, members], index.template[members], index.weight[members])
    estimate = estimate_mean(cells, 0, 1)
    if index.cases.sampled_terms:
        templates = np.unique(index.template[rows], return_inverse=True)[1]
        means = _average_columns(errors[:, rows], templates, _weigh_cases(index, groups, rows))
        residuals = errors[:, members] - means[:, templates[is_member]]
        names = _average_columns(residuals, index.cases.term[members], index.weight[members])
        estimate = add_name_sampling_error(estimate, names, is_gap=False)
    return estimate, cells.shape[1]


def _compute_probe_gaps(
    index: CaseIndex, axis: Grouping, errors: Bools, is_used: Bools, reference: str | None
) -> Iterator[tuple[str, Floats]]:
    """Yield each group's gaps, to the baseline that the audit would choose at each threshold."""
    rows = axis.rows[is_used[axis.rows]]
    uses_neutral = reference is None and index.has_neutral(axis)
    baselines: Floats | float = 0.0
    if uses_neutral:
        keys = index.form * index.template_count + index.template
        controls = np.flatnonzero(index.is_neutral & is_used)
        control_keys = np.unique(keys[controls])
        rows = rows[np.isin(keys[rows], control_keys)]
        neutral = _average_columns(errors[:, controls], keys[controls], index.weight[controls])
        baselines = neutral[:, np.searchsorted(control_keys, keys[rows])]
    groups = axis.term_groups[index.cases.term[rows]]
    names = [axis.groups[group] for group in np.unique(groups)]
    if len(names) < 2 or (reference is not None and reference not in names):
        return
    weights = _weigh_cases(index, groups, rows)
    rates = _average_columns(errors[:, rows] - baselines, groups, weights).T
    if uses_neutral:
        gaps = rates - rates.max(axis=0).clip(max=0)
    elif reference is not None:
        gaps = rates - rates[names.index(reference)]
    else:
        gaps = rates - _average_other_groups(rates)
    yield from zip(names, gaps, strict=True)


def _average_other_groups(rates: Floats) -> Floats:
    """Return groups by thresholds: the mean of the middle half of the other groups' rates."""
    middle = select_middle_half(np.arange(len(rates) - 1))
    ordered, ranks = np.sort(rates, axis=0), rates.argsort(axis=0).argsort(axis=0)
    # Without the group itself, the ranks from its own upwards shift by one.
    skipped = ranks.clip(middle[0], middle[-1] + 1)
    total = ordered[middle[0] : middle[-1] + 2].sum(axis=0)
    means: Floats = (total - np.take_along_axis(ordered, skipped, axis=0)) / len(middle)
    return means


def _build_rate_curves(sweep: _Sweep, record: AuditRecord) -> Iterator[list[Measure]]:
    for (axis, group, metric), (estimate, count) in sweep.rates.items():
        size = len(estimate.value)
        measures = build_measures(
            sweep.source, axis, [group] * size, metric, estimate, [count] * size
        )
        yield [replace(measure, target=record.targets[0].name) for measure in measures]


def _find_worst_gaps(sweep: _Sweep, record: AuditRecord) -> list[ThresholdGap]:
    """Return the worst gap at each threshold, among the findings with enough evidence."""
    findings: list[Finding] = [
        finding
        for finding in record.findings
        if (finding.source, finding.target) == (sweep.source, record.targets[0].name)
        and finding.n >= MIN_THRESHOLD_GROUP_SIZE
        and (finding.axis, finding.group, finding.metric) in sweep.gaps
    ]
    if not findings:
        return []
    gaps = np.array([sweep.gaps[item.axis, item.group, item.metric] for item in findings]).round(9)
    is_two_sided = np.array([[finding.two_sided] for finding in findings])
    worst_rows = np.where(is_two_sided, np.abs(gaps), gaps).argmax(axis=0)
    return [
        ThresholdGap(
            sweep.source,
            findings[row].axis,
            findings[row].group,
            findings[row].metric,
            # A one-sided gap below 0 is no gap.
            float(gaps[row, column] if is_two_sided[row, 0] else max(gaps[row, column], 0)) + 0.0,
        )
        for column, row in enumerate(worst_rows)
    ]
