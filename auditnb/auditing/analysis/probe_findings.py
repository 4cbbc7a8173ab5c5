"""Bound each group's gap to its baseline, for a suite or for the swaps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.auditing.analysis.baselines import (
    Baseline,
    Contrast,
    choose_baseline,
    compare_with_baseline,
    rank_worst_groups,
)
from auditnb.auditing.analysis.findings import (
    GapBounds,
    build_findings,
    select_probe_metrics,
    weigh_test,
)
from auditnb.auditing.analysis.grids import CaseIndex, Grouping, Tabulator
from auditnb.defaults import MIN_ROWS
from auditnb.records.audit import AuditTarget, Finding
from auditnb.records.rules import FindingMetric
from auditnb.stats.intervals import ALPHA
from auditnb.stats.mean_bounds import Estimate, bound_unseen_share, compute_row_means
from auditnb.stats.sequential import FAIL_SHARES, PASS_SHARES, get_round_shares

# The worst group of an axis is uncertain, so a bound against it must hold for the worst few.
_WORST_CANDIDATES = 3


class ProbeFinding(NamedTuple):
    finding: Finding
    deviation: float
    """The standard deviation of the per-template differences, which later rounds plan by."""


type FindingCache = dict[tuple[str, str, str, float, bytes], list[ProbeFinding]]
"""The results of one source's tests. It is valid while cases are added and no score changes."""


@dataclass(frozen=True)
class _Test:
    """One metric of one target, on one axis."""

    tabulator: Tabulator
    target: AuditTarget
    axis: Grouping
    metric: FindingMetric
    baseline: Baseline
    template_counts: Ints
    weight: float
    """The weight of each one-sided test in the Bonferroni correction."""

    @property
    def two_sided(self) -> bool:
        # With two groups and no controls, one group's advantage is the other's finding.
        is_mirrored = (
            self.baseline.members is not None
            and len(self.baseline.groups) == len(self.axis.groups) == 2
        )
        return self.metric not in ("fnr", "unanswered_rate") and not is_mirrored


def compute_probe_findings(
    index: CaseIndex,
    targets: Sequence[AuditTarget],
    task: str,
    references: Sequence[str],
    cache: FindingCache | None = None,
) -> list[ProbeFinding]:
    """Return findings without verdicts. All share `index.probes.alpha` (Bonferroni)."""
    cache = {} if cache is None else cache
    tests = list(_list_tests(index, targets, task, references))
    total_weight = sum(
        test.weight * (1 + test.two_sided) * _count_testable_groups(test) for test in tests
    )
    alpha = index.probes.alpha / max(total_weight, 1)
    findings = []
    for test in tests:
        counts = _select_track_counts(test).tobytes()
        key = test.target.name, test.axis.name, test.metric, alpha * test.weight, counts
        if key not in cache:
            cache[key] = list(_run_test(test, alpha * test.weight))
        findings += cache[key]
    return findings


def _list_tests(
    index: CaseIndex, targets: Sequence[AuditTarget], task: str, references: Sequence[str]
) -> Iterator[_Test]:
    axes = [(axis, index.count_templates(axis)) for axis in index.axes if len(axis.groups) > 1]
    for target in targets:
        tabulator = Tabulator(index, index.probes.get_scores(target))
        metrics = select_probe_metrics(index.probes, target, task)
        for axis, counts in axes:
            for metric in metrics:
                baseline = choose_baseline(tabulator, axis, metric, references)
                weight = weigh_test(target, targets)
                yield _Test(tabulator, target, axis, metric, baseline, counts, weight)


def _count_testable_groups(test: _Test) -> int:
    """Count the groups that may get a verdict. In swaps, those on too few texts cannot."""
    if not test.tabulator.index.is_swaps:
        return len(test.baseline.groups)
    return int((_select_track_counts(test).sum(axis=0)[test.baseline.groups] >= MIN_ROWS).sum())


def select_tracks(metric: str) -> list[int]:
    return {"fnr": [1], "unanswered_rate": [0, 1]}.get(metric, [0])


def _select_track_counts(test: _Test) -> Ints:
    return test.template_counts[select_tracks(test.metric)]


def _get_shares(test: _Test, baseline: Baseline, shares: Sequence[float]) -> Floats:
    """Return each finding's share of the error rate, by the round that it has reached."""
    round_sizes = test.tabulator.index.probes.round_sizes
    result = np.ones(len(baseline.groups))
    for track in select_tracks(test.metric) if round_sizes else ():
        counts = test.template_counts[track]
        shared_counts = counts[baseline.groups]
        if baseline.members is not None:
            shared_counts = np.minimum(shared_counts, counts[baseline.members].min(axis=1))
        result *= get_round_shares(round_sizes[track], shared_counts, shares)
    return result


def _run_test(test: _Test, alpha: float) -> Iterator[ProbeFinding]:
    tabulator, axis, baseline = test.tabulator, test.axis, test.baseline
    contrast, gaps = compare_with_baseline(tabulator, axis, test.metric, baseline)
    fail_alpha = alpha * _get_shares(test, baseline, FAIL_SHARES)
    pass_alpha = ALPHA * _get_shares(test, baseline, PASS_SHARES)
    is_neutral = baseline.members is None
    # Neutral or the worst group may show that a group is not favoured, so each gets half.
    pass_low = gaps.compute_lower_bound(pass_alpha / 2 if is_neutral else pass_alpha)
    pass_high, fail_low, fail_high = (
        gaps.compute_upper_bound(pass_alpha),
        gaps.compute_lower_bound(fail_alpha),
        gaps.compute_upper_bound(fail_alpha),
    )
    p = np.minimum(gaps.compute_p_positive(), (-gaps).compute_p_positive() if test.two_sided else 1)
    order, is_axis_favoured = rank_worst_groups(gaps.value)
    if is_neutral and len(order) > 1 and (is_axis_favoured or (fail_high < 0).any()):
        # A group is favoured only if it does better than neutral and than the axis's worst group.
        worst = Baseline.from_group(baseline.groups, order[0])
        worst_contrast, to_worst = compare_with_baseline(tabulator, axis, test.metric, worst)
        worst_alpha = alpha * _get_shares(test, worst, FAIL_SHARES) / len(axis.groups)
        fail_high = np.fmax(fail_high, to_worst.compute_upper_bound(worst_alpha).clip(max=0))
        p_to_worst = (-to_worst).compute_p_positive() * fail_alpha / worst_alpha
        p = np.where(gaps.value < 0, np.maximum(p, p_to_worst), p)
        if is_axis_favoured:
            pass_low = np.fmax(pass_low, _bound_gap_to_worst(test, order, to_worst))
            baseline, contrast, gaps = worst, worst_contrast, to_worst

    differences = contrast.differences
    counts = _count_units(tabulator.index, contrast)
    unseen = _bound_unseen_share(tabulator.index, contrast, pass_alpha)
    unanswered, baseline_unanswered = _compute_unanswered_shares(test, test.baseline)
    lost = 0 if test.metric == "unanswered_rate" else unanswered + baseline_unanswered
    high = np.maximum(np.maximum(pass_high, gaps.value.clip(max=0) + unseen), 0)
    low = np.minimum(np.minimum(pass_low, gaps.value.clip(min=0) - unseen), 0) - lost
    if test.two_sided:
        high = np.where(fail_high < 0, fail_high, high)
    bounds = GapBounds(
        groups=[axis.groups[group] for group in baseline.groups],
        baselines=baseline.list_names(axis),
        gap=gaps.value,
        low=np.where(fail_low > 0, fail_low, low),
        high=high + lost,
        p=p * ALPHA / fail_alpha,
        n=counts,
        value=compute_row_means(contrast.values),
        baseline_value=compute_row_means(contrast.baseline_values),
        unanswered=unanswered,
        two_sided=test.two_sided,
    )
    deviations = np.sqrt(compute_row_means((differences - gaps.value[:, None]) ** 2))
    findings = build_findings(
        tabulator.index.cases.source, axis.name, test.metric, test.target, bounds
    )
    return map(ProbeFinding, findings, deviations.tolist(), strict=True)


def _bound_gap_to_worst(test: _Test, order: Ints, to_worst: Estimate) -> Floats:
    """Return a lower bound on each group's gap to whichever group is treated worst."""
    bounds = []
    for candidate in order[:_WORST_CANDIDATES]:
        baseline = Baseline.from_group(test.baseline.groups, candidate)
        gaps = to_worst
        if candidate != order[0]:
            gaps = compare_with_baseline(test.tabulator, test.axis, test.metric, baseline)[1]
        bounds.append(
            gaps.compute_lower_bound(ALPHA / 2 * _get_shares(test, baseline, PASS_SHARES))
        )
    lowest: Floats = np.min(bounds, axis=0)
    return lowest


def _count_names(contrast: Contrast) -> Ints:
    counts: Ints = np.min(
        [(~np.isnan(table)).sum(axis=1) for table in contrast.name_tables], axis=0
    )
    return counts


def _count_units(index: CaseIndex, contrast: Contrast) -> Ints:
    """Count the resampled units. With fixed templates, those are names, or else sentences."""
    template_counts: Ints = (~np.isnan(contrast.values)).sum(axis=1)
    if index.cases.fixed_templates and contrast.name_tables:
        return np.where(template_counts > 0, _count_names(contrast), 0)
    return template_counts


def _bound_unseen_share(index: CaseIndex, contrast: Contrast, alpha: Floats) -> Floats:
    """Bound the share of templates or names that may differ in full, though none was seen to."""
    shares = np.zeros(len(alpha))
    if not index.cases.fixed_templates:
        shares = bound_unseen_share((~np.isnan(contrast.values)).sum(axis=1), alpha)
    if contrast.name_tables:
        # Every round has the same names, so they are tested once.
        shares = np.maximum(shares, bound_unseen_share(_count_names(contrast), ALPHA))
    return shares


def _compute_unanswered_shares(test: _Test, baseline: Baseline) -> tuple[Floats, Floats]:
    """Return the share of each group's cases, and of its baseline's, that have no score."""
    tabulator, index = test.tabulator, test.tabulator.index
    if not tabulator.scores.unanswered.any():
        return np.zeros(len(baseline.groups)), np.zeros(len(baseline.groups))

    def compute_shares(is_missing: Floats) -> Floats:
        cells = tabulator.tabulate_values(test.axis, test.metric, is_missing)
        return np.nan_to_num(compute_row_means(cells))

    shares = compute_shares(tabulator.scores.unanswered.astype(float))
    if baseline.members is not None:
        return shares[baseline.groups], shares[baseline.members].mean(axis=1)
    lacks_neutral = np.isnan(tabulator.get_neutral_outcomes(test.metric))
    is_lost = lacks_neutral & ~index.is_uninformative & ~tabulator.scores.unanswered
    return shares, compute_shares(is_lost.astype(float))
