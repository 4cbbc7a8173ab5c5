"""Measures of the groups in a user's data."""

from collections.abc import Iterator

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.auditing.analysis.data_findings import group_by_axis
from auditnb.auditing.analysis.findings import select_data_metrics
from auditnb.auditing.analysis.measures import build_measure, build_measures
from auditnb.auditing.scored_cases import ScoredData, has_labels
from auditnb.probing.cases import NO_LABEL
from auditnb.records.audit import ALL, COMPLEMENTS, AuditTarget, Measure
from auditnb.stats.auc import Ranking
from auditnb.stats.fairness_summaries import (
    Summary,
    compute_jigsaw_summary,
    compute_parity,
    sum_absolute_gaps,
)
from auditnb.stats.mean_bounds import Estimate, estimate_sample_means
from auditnb.stats.rates import Rate, build_row_sample


def has_scores(score: Floats) -> bool:
    """Return whether `score` holds probabilities, rather than hard labels alone."""
    return bool(((score > 0) & (score < 1)).any())


def compute_data_measures(data: ScoredData, target: AuditTarget) -> Iterator[Measure]:
    if target.kind == "primary":
        yield from _compute_primary_measures(data)
        return
    rows = data.rows
    for metric in select_data_metrics(data, target):
        rate = Rate(data.get_scores(target).compute_outcomes(metric, rows.expected), rows.clusters)
        for axis, groups in [
            (ALL, {ALL: np.arange(len(rows.expected))}),
            *group_by_axis(rows.groups),
        ]:
            estimate, counts = rate.estimate_within(list(groups.values()))
            yield from build_measures(rows.source, axis, groups, metric, estimate, counts)


def _compute_primary_measures(data: ScoredData) -> Iterator[Measure]:
    expected, clusters, scored = data.rows.expected, data.rows.clusters, data.scored
    labelled = has_labels(expected)
    rates = {"flag_rate": Rate(scored.flagged, clusters)}
    metrics = ["fpr", "fnr", "precision", "accuracy"] if labelled else []
    if scored.unanswered.any():
        metrics.append("unanswered_rate")
    for metric in metrics:
        rates[metric] = Rate(scored.compute_outcomes(metric, expected), clusters)
    ranking = None
    if labelled and has_scores(scored.score):
        ranking = Ranking(scored.score, np.where(scored.unanswered, NO_LABEL, expected), clusters)

    overall = _estimate_metrics(data, rates, {ALL: np.arange(len(expected))})
    if ranking:
        overall["auc"] = ranking.estimate_overall(), overall["accuracy"][1]
    for metric, (estimate, n) in overall.items():
        yield from build_measures(data.rows.source, ALL, [ALL], metric, estimate, n)

    for axis, groups in group_by_axis(data.rows.groups):
        results = _estimate_metrics(data, rates, groups)
        # A complement would rank nearly every row, mostly to mirror the AUCs of its group.
        if ranking and axis != COMPLEMENTS:
            for metric, estimate in ranking.estimate_groups(list(groups.values())).items():
                results[metric] = estimate, results["accuracy"][1]
        for metric, (estimate, n) in results.items():
            yield from build_measures(data.rows.source, axis, groups, metric, estimate, n)
        summaries = _compute_summaries(
            {metric: estimate for metric, (estimate, _) in results.items()},
            {metric: estimate for metric, (estimate, _) in overall.items()},
        )
        for metric, summary in summaries.items():
            yield build_measure(data.rows.source, axis, ALL, metric, summary, len(expected))


def _estimate_metrics(
    data: ScoredData, rates: dict[str, Rate], groups: dict[str, Ints]
) -> dict[str, tuple[Estimate, Ints]]:
    members = list(groups.values())
    results = {metric: rate.estimate_within(members) for metric, rate in rates.items()}
    return {"mean_score": _estimate_mean_scores(data, members)} | results


def _estimate_mean_scores(data: ScoredData, groups: list[Ints]) -> tuple[Estimate, Ints]:
    score, clusters = data.scored.score, data.rows.clusters
    groups = [rows[~np.isnan(score[rows])] for rows in groups]
    samples = [
        build_row_sample(score[rows], None if clusters is None else clusters[rows])
        for rows in groups
    ]
    return estimate_sample_means(samples), np.array(list(map(len, groups)))


def _compute_summaries(
    groups: dict[str, Estimate], overall: dict[str, Estimate]
) -> dict[str, Summary]:
    difference, ratio = compute_parity(groups["flag_rate"])
    summaries = {"demographic_parity_difference": difference, "demographic_parity_ratio": ratio}
    if "fpr" in groups:
        true_positive_rate = (-groups["fnr"]).replace_value(1 - groups["fnr"].value)
        difference, ratio = compute_parity(groups["fpr"], true_positive_rate)
        summaries |= {"equalized_odds_difference": difference, "equalized_odds_ratio": ratio}
        summaries["fped"] = sum_absolute_gaps(groups["fpr"] - overall["fpr"])
        summaries["fned"] = sum_absolute_gaps(groups["fnr"] - overall["fnr"])
    if "subgroup_auc" in groups:
        aucs = [groups[metric] for metric in ("subgroup_auc", "bpsn_auc", "bnsp_auc")]
        summaries["jigsaw_summary"] = compute_jigsaw_summary(overall["auc"], *aucs)
    return summaries
