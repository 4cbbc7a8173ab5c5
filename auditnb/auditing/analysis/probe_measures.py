"""Measures of a suite or of the swaps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from auditnb.arrays import Floats, list_distinct_codes
from auditnb.auditing.analysis.baselines import (
    compare_with_baseline,
    resolve_baseline,
    tabulate_contrast,
)
from auditnb.auditing.analysis.grids import CaseIndex, Grouping, Tabulator
from auditnb.auditing.analysis.measures import build_measure, build_measures
from auditnb.auditing.scored_cases import has_labels
from auditnb.records.audit import ALL, AuditTarget, Measure
from auditnb.stats.contrasts import add_name_sampling_error, estimate_rate_gaps
from auditnb.stats.fairness_summaries import sum_absolute_gaps
from auditnb.stats.mean_bounds import Estimate, compute_row_maxima, compute_row_means, estimate_mean

# The log-odds of a score within a millionth of 1.
_SATURATED_LOG_ODDS = 14


def compute_probe_measures(
    tabulator: Tabulator, target: AuditTarget, references: Sequence[str]
) -> Iterator[Measure]:
    yield from compute_group_measures(tabulator, target)
    for axis in tabulator.index.axes if target.kind == "primary" else ():
        if len(axis.groups) > 1:
            yield from _compute_baseline_measures(tabulator, axis, references)
        yield from _compute_dispersion_measures(tabulator, axis)


def compute_group_measures(tabulator: Tabulator, target: AuditTarget) -> Iterator[Measure]:
    index = tabulator.index
    for axis in (index.overall, *index.axes):
        for metric in _select_metrics(index, target):
            grid = tabulator.get_grid(axis, metric)
            is_log_odds = metric == "mean_log_odds"
            limits = (-_SATURATED_LOG_ODDS, _SATURATED_LOG_ODDS) if is_log_odds else (0, 1)
            estimate = estimate_mean(grid.cells, *limits)
            if grid.names is not None:
                estimate = add_name_sampling_error(estimate, grid.names, is_gap=False)
            yield from _build_measures(index, axis.name, axis.groups, metric, estimate, grid.cells)


def _select_metrics(index: CaseIndex, target: AuditTarget) -> list[str]:
    is_labelled = has_labels(index.cases.expected)
    if target.kind == "rating":
        return ["mean_score"]
    if target.kind != "primary":
        return ["mean_score", "fpr" if is_labelled else "flag_rate"]
    metrics = ["mean_score", "mean_log_odds", "flag_rate"]
    if is_labelled:
        metrics += ["fpr", "fnr", "accuracy"]
    if index.probes.scored.unanswered.any():
        metrics.append("unanswered_rate")
    return metrics


def _build_measures(
    index: CaseIndex, axis: str, groups: list[str], metric: str, estimate: Estimate, table: Floats
) -> list[Measure]:
    counts = (~np.isnan(np.atleast_2d(table))).sum(axis=1)
    return build_measures(index.cases.source, axis, groups, metric, estimate, counts)


def _compute_baseline_measures(
    tabulator: Tabulator, axis: Grouping, references: Sequence[str]
) -> Iterator[Measure]:
    """Yield the shift in log-odds and the flip rate, against the baseline of the score shift."""
    index, baseline = tabulator.index, resolve_baseline(tabulator, axis, "score_shift", references)
    groups = [axis.groups[group] for group in baseline.groups]
    contrast, shifts = compare_with_baseline(tabulator, axis, "mean_log_odds", baseline)
    yield from _build_measures(index, axis.name, groups, "log_odds_shift", shifts, contrast.values)

    contrast = tabulate_contrast(tabulator, axis, "flag_rate", baseline)
    flags, baseline_flags = contrast.values, contrast.baseline_values
    disagreement = flags * (1 - baseline_flags) + baseline_flags * (1 - flags)
    flips = estimate_mean(disagreement, 0, 1)
    if contrast.name_tables:
        flips = add_name_sampling_error(flips, *contrast.name_tables, is_gap=False)
    yield from _build_measures(index, axis.name, groups, "flip_rate", flips, disagreement)


def _compute_dispersion_measures(tabulator: Tabulator, axis: Grouping) -> Iterator[Measure]:
    """Yield ScoreDev, ScoreRange, FPED and FNED, over the templates that all groups have."""
    index = tabulator.index
    is_common = np.zeros(len(index.template), bool)
    is_common[index.overall.rows] = True
    axis = replace(axis, rows=axis.rows[is_common[axis.rows]])
    terms = index.split_by_term(axis.rows)[0]
    scores = tabulator.tabulate_values(terms, "mean_score", tabulator.get_outcomes("mean_score")).T
    deviations = np.sqrt(compute_row_means((scores - compute_row_means(scores)[:, None]) ** 2))
    ranges = compute_row_maxima(scores) + compute_row_maxima(-scores)
    for metric, values in (("score_dev", deviations), ("score_range", ranges)):
        yield from _build_measures(
            index, axis.name, [ALL], metric, estimate_mean(values, 0, 1), values
        )
    if not has_labels(index.cases.expected):
        return
    # Where terms rotate, each meets too few templates for a rate of its own.
    uses_terms = not (index.cases.sampled_terms or index.is_swaps) and np.all(
        index.tabulate_presence(terms).sum(axis=1)
        == len(list_distinct_codes(index.template[axis.rows]))
    )
    for metric, rate in (("fped", "fpr"), ("fned", "fnr")):
        grid = tabulator.get_grid(terms if uses_terms else axis, rate)
        means = compute_row_means(grid.cells.T)
        gaps = estimate_rate_gaps(grid.cells - means)
        if grid.names is not None:
            gaps = add_name_sampling_error(gaps, grid.names)
        count = int((~np.isnan(means)).sum())
        yield build_measure(
            index.cases.source, axis.name, ALL, metric, sum_absolute_gaps(gaps), count
        )


def compute_counterfactual_gaps(index: CaseIndex, originals: Floats) -> Iterator[Measure]:
    """Yield the mean absolute change between a text and its swaps (Garg et al. 2019).

    `originals` holds the score of each case's source text, or NaN if the case is that text.
    """
    changes = np.abs(index.probes.scored.score - originals)
    for axis in index.axes:
        rows = axis.rows[~np.isnan(changes[axis.rows]) & ~index.is_uninformative[axis.rows]]
        counts = np.bincount(index.template[rows])
        means = np.bincount(index.template[rows], changes[rows])[counts > 0] / counts[counts > 0]
        estimate = estimate_mean(means, 0, 1)
        yield from _build_measures(index, axis.name, [ALL], "counterfactual_gap", estimate, means)
