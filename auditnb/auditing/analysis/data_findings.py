"""Bound each group's gap to the other rows of the user's data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.auditing.analysis.findings import (
    GapBounds,
    build_findings,
    select_data_metrics,
    weigh_test,
)
from auditnb.auditing.policy import find_reference
from auditnb.auditing.scored_cases import ScoredData, select_cases
from auditnb.defaults import MIN_ROWS
from auditnb.records.audit import OTHER_ROWS, AuditTarget, Finding
from auditnb.stats.intervals import ALPHA
from auditnb.stats.mean_bounds import Estimate
from auditnb.stats.rates import Rate

type Groups = dict[tuple[str, str], Ints]


@dataclass(frozen=True)
class DataAxis:
    name: str
    groups: dict[str, Ints]
    """The rows of each group that gets a finding."""
    baseline: str
    reference_rows: Ints | None


@dataclass(frozen=True)
class GroupRates:
    groups: Estimate
    baselines: Estimate
    n: Ints


def group_by_axis(groups: Groups) -> Iterator[tuple[str, dict[str, Ints]]]:
    for axis, keys in groupby(groups, lambda key: key[0]):
        yield axis, {key[1]: groups[key] for key in keys}


def list_comparable_axes(groups: Groups, references: Sequence[str]) -> Iterator[DataAxis]:
    for axis, members in group_by_axis(groups):
        reference = find_reference(axis, list(members), references)
        reference_rows = None if reference is None else members.pop(reference)
        if members:
            yield DataAxis(axis, members, reference or OTHER_ROWS, reference_rows)


def estimate_group_rates(rate: Rate, axis: DataAxis) -> GroupRates:
    groups = list(axis.groups.values())
    estimate, row_counts = rate.estimate_within(groups)
    if axis.reference_rows is None:
        baselines = rate.estimate_outside(groups)[0]
    else:
        baselines = rate.estimate_within([axis.reference_rows])[0][np.zeros(len(groups), np.int64)]
    return GroupRates(estimate, baselines, row_counts)


def compute_data_findings(
    data: ScoredData, targets: Sequence[AuditTarget], references: Sequence[str]
) -> list[Finding]:
    """Return findings without verdicts. Those on `MIN_ROWS` rows or more share `data.alpha`.

    They are one-sided: against all other rows, one group's harm would make the rest look favoured.
    """
    rows, axes = data.rows, list(list_comparable_axes(data.rows.groups, references))
    tests = []
    for target in targets:
        for metric in select_data_metrics(data, target):
            rate = Rate(
                data.get_scores(target).compute_outcomes(metric, rows.expected), rows.clusters
            )
            tests += [(target, metric, axis, estimate_group_rates(rate, axis)) for axis in axes]
    total_weight = sum(
        weigh_test(target, targets) * int((rates.n >= MIN_ROWS).sum())
        for target, _, _, rates in tests
    )
    findings: list[Finding] = []
    for target, metric, axis, rates in tests:
        alpha = data.alpha * weigh_test(target, targets) / max(total_weight, 1)
        gaps = rates.groups - rates.baselines
        unanswered, baseline_unanswered = _compute_lost_shares(data, axis, metric)
        lost = 0 if metric == "unanswered_rate" else unanswered + baseline_unanswered
        bounds = GapBounds(
            groups=list(axis.groups),
            baselines=[axis.baseline] * len(axis.groups),
            gap=gaps.value,
            low=gaps.compute_lower_bound(alpha),
            high=gaps.compute_upper_bound(ALPHA) + lost,
            p=gaps.compute_p_positive() * ALPHA / alpha,
            n=rates.n,
            value=rates.groups.value,
            baseline_value=rates.baselines.value,
            unanswered=unanswered,
        )
        findings += build_findings(rows.source, axis.name, metric, target, bounds)
    return findings


def _compute_lost_shares(data: ScoredData, axis: DataAxis, metric: str) -> tuple[Floats, Floats]:
    """Return the share of each group's evidence, and of its baseline's, that is missing."""
    rows = data.rows
    dropped = np.array([rows.lost_shares.get((axis.name, group), 0.0) for group in axis.groups])
    if not data.scored.unanswered.any():
        return dropped, np.zeros(len(dropped))
    is_unanswered = np.where(select_cases(metric, rows.expected), data.scored.unanswered, np.nan)
    rates = estimate_group_rates(Rate(is_unanswered, None), axis)
    shares = (np.nan_to_num(rates.groups.value) + dropped).clip(max=1)
    return shares, np.nan_to_num(rates.baselines.value)
