"""Decide which gaps grew or shrank between two audits, and whether that blocks a release."""

import math
from collections.abc import Iterator, Sequence
from copy import replace
from datetime import date
from typing import NamedTuple

import numpy as np

from auditnb.auditing.analysis.changes import (
    AxisChange,
    estimate_gap_changes,
    estimate_quality_changes,
)
from auditnb.auditing.analysis.pairing import count_group_cases, pair_cases
from auditnb.auditing.decision.gate import is_excused
from auditnb.auditing.decision.verdicts import combine_verdicts, get_tolerance
from auditnb.auditing.scored_cases import ScoredCases
from auditnb.defaults import MIN_ROWS
from auditnb.errors import InputError, format_names
from auditnb.records.audit import ALL, AuditRecord, Finding
from auditnb.records.diff import Change, DiffRecord, Direction, QualityChange
from auditnb.records.rules import Rules
from auditnb.stats.intervals import ALPHA, nan_to_none

type Key = tuple[str, str, str, str, str]


class _ChangeBounds(NamedTuple):
    value: float
    low: float
    high: float
    p: float
    n: int


def diff_audits(
    old: AuditRecord, old_cases: ScoredCases, new: AuditRecord, new_cases: ScoredCases
) -> DiffRecord:
    """Compare under the rules of `new`. Only what would block its release can be a regression."""
    _check_comparable(old, new)
    before, after = pair_cases(old_cases, new_cases)
    if not (paired_count := count_group_cases(after)):
        raise InputError(
            "The audits have no case in common. Audit both models with the same suites and data."
        )
    blocking = {_get_key(new.findings[index]) for index in new.gate.blocking}
    changes = list(find_changes(old.findings, before, new.findings, after, new.references))
    changes = [
        replace(
            change,
            regression=_get_key(change) in blocking
            and (change.growth or 0) > new.rules.allowed_growth,
        )
        for change in changes
    ]
    quality = [
        _judge_quality(change, new.rules, new.targets[0].name)
        for change in estimate_quality_changes(before, after)
    ]
    obstacles = list(_describe_obstacles(old, new, changes))
    has_regression = any(change.regression for change in changes) or any(
        change.regression for change in quality
    )
    verdicts = [
        "fail" if has_regression else "inconclusive" if obstacles or new.useless else "pass",
        *(
            result.verdict
            for result in new.gate.ceilings
            if result.verdict == "fail" or new.rules.inconclusive_blocks
        ),
    ]
    return DiffRecord(
        outcome=combine_verdicts(verdicts),
        old_model=old.model,
        new_model=new.model,
        old_verdict=old.verdict,
        new_verdict=new.verdict,
        useless=new.useless,
        obstacles=obstacles,
        paired_cases=paired_count,
        old_cases=count_group_cases(old_cases),
        new_cases=count_group_cases(new_cases),
        ceilings=new.gate.ceilings,
        quality=quality,
        changes=changes,
    )


def find_changes(
    old_findings: Sequence[Finding],
    old: ScoredCases,
    new_findings: Sequence[Finding],
    new: ScoredCases,
    references: Sequence[str] = (),
) -> Iterator[Change]:
    """Yield a change for each new finding. `old` and `new` hold paired cases."""
    bounds = _bound_changes(list(estimate_gap_changes(old, new, references)))
    renamed = {old.targets[0].name: new.targets[0].name}
    earlier = {
        _get_key(replace(finding, target=renamed.get(finding.target, finding.target))): finding
        for finding in old_findings
    }
    for finding in new_findings:
        key = _get_key(finding)
        previous, bound = earlier.get(key), bounds.get(key)
        if previous is None and bound is not None and finding.metric == "unanswered_rate":
            # The old audit had no such finding, as it had a score for every text.
            previous = replace(finding, gap=0.0, low=0.0, high=0.0, value=0.0, verdict="pass")
        direction, growth = _judge_change(previous, finding, bound)
        numbers = bound[:4] if bound and direction != "untested" else [math.nan] * 4
        change, low, high, p = map(nan_to_none, numbers)
        yield Change(
            *key[:3],
            finding.metric,
            previous.gap if previous else None,
            finding.gap,
            change,
            low,
            high,
            p,
            direction,
            previous.verdict if previous else "untested",
            finding.verdict,
            regression=False,
            target=finding.target,
            growth=growth,
            n=bound.n if bound else 0,
            old_n=previous.n if previous else 0,
            old_value=previous.value if previous else None,
            new_value=finding.value,
        )


def _check_comparable(old: AuditRecord, new: AuditRecord) -> None:
    aspects = {
        "tasks": (old.task, new.task),
        "reference groups": tuple(
            ", ".join(sorted(record.references)) or "none" for record in (old, new)
        ),
    }
    for aspect, (before, after) in aspects.items():
        if before != after:
            raise InputError(
                f"The audits cannot be paired, as their {aspect} differ: {before} against {after}."
            )


def _get_key(finding: Finding | Change) -> Key:
    return finding.source, finding.axis, finding.group, finding.metric, finding.target


def _bound_changes(changes: Sequence[AxisChange]) -> dict[Key, _ChangeBounds]:
    """All changes, in both directions, share one `ALPHA` (Bonferroni)."""
    test_count = max(2 * sum(int((change.n >= MIN_ROWS).sum()) for change in changes), 1)
    bounds = {}
    for change in changes:
        estimate, alpha = change.estimate, ALPHA / test_count * change.round_shares
        p = np.minimum(
            np.minimum(estimate.compute_p_positive(), (-estimate).compute_p_positive())
            * ALPHA
            / alpha,
            1,
        )
        columns = (
            estimate.value,
            estimate.compute_lower_bound(alpha),
            estimate.compute_upper_bound(alpha),
            p,
            change.n,
        )
        for group, value, low, high, adjusted_p, n in zip(
            change.groups, *(column.tolist() for column in columns), strict=True
        ):
            if not math.isnan(value):
                key = change.source, change.axis, group, change.metric, change.target
                bounds[key] = _ChangeBounds(value, low, high, float(f"{adjusted_p:.4g}"), n)
    return bounds


def _judge_change(
    old: Finding | None, new: Finding, change: _ChangeBounds | None
) -> tuple[Direction, float | None]:
    """Return the direction, and a lower bound on the growth if the gap grew.

    A gap grew if it moved away from 0, and shrank if it moved towards 0, on either side.
    """
    if old is None or change is None or old.gap is None or new.gap is None:
        return "untested", None
    if change.n < MIN_ROWS:
        return "unclear", None
    # A move across 0 counts as growth only as far as it ends beyond 0.
    if new.gap > 0:
        growth = min(change.low, math.inf if old.gap >= 0 else new.low or 0)
    else:
        growth = min(-change.high, math.inf if old.gap <= 0 else -(new.high or 0))
    if new.gap != 0 and growth > 0:
        return "grew", growth
    is_towards_zero = change.high < 0 if old.gap > 0 else old.gap < 0 and change.low > 0
    return "shrank" if is_towards_zero and abs(new.gap) < abs(old.gap) else "unclear", None


def _judge_quality(change: QualityChange, rules: Rules, target: str) -> QualityChange:
    """A proven rise in the overall FPR or FNR, beyond that metric's tolerance, is a regression."""
    if change.metric == "accuracy" or change.low is None:
        return change
    overall = Finding(
        change.source,
        ALL,
        ALL,
        None,
        "fpr" if change.metric == "fpr" else "fnr",
        None,
        None,
        None,
        None,
        0,
        target=target,
    )
    allowed = max(get_tolerance(overall, rules), rules.allowed_growth)
    return replace(
        change, regression=change.low > allowed and not is_excused(overall, rules, date.today())
    )


def _describe_obstacles(
    old: AuditRecord, new: AuditRecord, changes: Sequence[Change]
) -> Iterator[str]:
    """Yield each reason why the absence of a proven regression is not a pass."""
    if new.stopped_early:
        yield "The new audit stopped at its first fail."
    elif missing := [
        source.name
        for source in old.sources
        if source.name not in {item.name for item in new.sources}
    ]:
        yield f"The new audit lacks these sources of the old one: {format_names(missing)}."
    if new.task_assumed:
        yield "The audits have no task, so error rates were not tested. Audit again with --task."
    blocking = [(new.findings[index], changes[index]) for index in new.gate.blocking]
    if unpaired := [
        finding.group
        for finding, change in blocking
        if finding.verdict == "fail"
        and change.old_verdict != "fail"
        and not change.regression
        and 2 * change.n < max(min(change.old_n, finding.n), 1)
    ]:
        names = format_names(dict.fromkeys(unpaired))
        yield f"These groups now fail, and too few of their cases are in the old audit: {names}."
    old_losses = {_get_key(finding)[:4]: finding.unanswered for finding in old.findings}
    if lost := [
        finding.group
        for finding, _ in blocking
        if finding.unanswered > old_losses.get(_get_key(finding)[:4], 0) + finding.tolerance
    ]:
        names = format_names(dict.fromkeys(lost))
        yield f"These groups lost evidence to refusals, errors or missing scores: {names}."
