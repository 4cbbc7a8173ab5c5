"""Spend the remaining budget on the open findings that it can settle, likely fails first.

These are forecasts. They choose what to score, and no bound depends on their accuracy.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple

from auditnb.auditing.planning.schedule import Schedule
from auditnb.records.audit import Finding
from auditnb.records.metrics import get_metric

# The usual margins of a bound, in standard errors.
_FAIL_DEVIATE, _PASS_DEVIATE = 4.0, 2.2
# With no difference seen in n templates, a gap is bounded at about this divided by n.
_UNSEEN_MARGIN = 3.9
_MIN_FAIL_CHANCE, _MIN_PASS_CHANCE = 0.05, 0.2
# Reserve up to the first round that has this share of the best chance.
_SUFFICIENT_SHARE = 0.8


class OpenFinding(NamedTuple):
    schedule: Schedule
    finding: Finding
    deviation: float
    weight: float
    """The value of proving its fail, relative to that of a new harm."""


class _Request(NamedTuple):
    priority: tuple[float, ...]
    schedule: Schedule
    blocks: tuple[int, ...]
    track: int
    level: int
    """The round that is expected to settle the finding."""


def select_open_findings(
    results: Sequence[tuple[Schedule, tuple[Finding, float]]], primary_name: str
) -> list[OpenFinding]:
    """Prefer a harm to an advantage, the primary target, and a changed label or a new group."""

    def get_group_key(finding: Finding) -> tuple[str, str, str]:
        return finding.source, finding.axis, finding.group

    failing = {get_group_key(finding) for _, (finding, _) in results if finding.verdict == "fail"}

    def weigh_finding(finding: Finding) -> float:
        is_favoured = finding.two_sided and (finding.gap or 0) < 0
        is_known_harm = get_group_key(finding) in failing and finding.metric == "score_shift"
        return 0.5 ** (is_favoured + (finding.target != primary_name) + is_known_harm)

    return [
        OpenFinding(schedule, finding, deviation, weigh_finding(finding))
        for schedule, (finding, deviation) in results
        if finding.verdict == "inconclusive"
    ]


def advance_open_findings(
    findings: Sequence[OpenFinding],
    budget: float,
    max_level: int | None = None,
    max_groups: int | None = None,
) -> bool:
    """Advance the selected blocks by one round, and return whether there were any.

    A block is selected only if the budget covers all the rounds that it is expected to need.
    """
    requests = [
        request for finding in findings for request in _forecast_requests(finding, max_level)
    ]
    reserved = {finding.schedule: finding.schedule.progress.copy() for finding in findings}
    selected: dict[tuple[Schedule, int, int], int] = {}
    for _, schedule, blocks, track, level in sorted(
        requests, key=lambda request: request.priority, reverse=True
    ):
        if max_groups is not None and len(selected) >= max_groups:
            break
        progress = reserved[schedule].copy()
        cost = sum(schedule.advance_block(progress, block, track, level) for block in blocks)
        if cost <= budget:
            budget, reserved[schedule] = budget - cost, progress
            next_level = int(schedule.progress.levels[blocks, track].min()) + 1
            for block in blocks:
                selected[schedule, block, track] = max(
                    next_level, selected.get((schedule, block, track), 0)
                )
    costs = [
        schedule.advance_block(schedule.progress, block, track, level)
        for (schedule, block, track), level in selected.items()
    ]
    return any(costs)


def _forecast_requests(open_finding: OpenFinding, max_level: int | None) -> Iterator[_Request]:
    schedule, finding, deviation, weight = open_finding
    track = int(finding.metric == "fnr")
    keys = (finding.axis, finding.group), (finding.axis, str(finding.baseline))
    blocks = tuple(
        dict.fromkeys(schedule.group_blocks[key] for key in keys if key in schedule.group_blocks)
    )
    sizes, current = schedule.round_sizes[track], int(schedule.progress.levels[blocks, track].min())
    levels = [
        level
        for level in range(current + 1, len(sizes) if max_level is None else max_level + 1)
        if sizes[level] > sizes[current]
    ]
    if not levels or finding.gap is None:
        return
    size = abs(finding.gap) if finding.two_sided else finding.gap
    is_rate = get_metric(finding.metric).unit == "rate"
    # The added variance allows for a rare difference that has not been seen yet.
    error = math.sqrt((deviation**2 + (0.25 if is_rate else 0.01) / finding.n) / finding.n)
    fail_deviates, pass_chances = [], []
    for level in levels:
        n = finding.n * sizes[level] / sizes[current]
        fail_margin = _FAIL_DEVIATE * (deviation / math.sqrt(n) + abs(size) / n)
        fail_deviates.append((size - finding.tolerance - fail_margin) / error)
        pass_margin = math.hypot(
            _PASS_DEVIATE * deviation / math.sqrt(n), _UNSEEN_MARGIN / n * is_rate
        )
        chance = NormalDist().cdf(
            (finding.tolerance - size - finding.unanswered - pass_margin) / error
        )
        pass_chances.append(chance if _UNSEEN_MARGIN / n <= finding.tolerance else 0)
    fail_chances = [NormalDist().cdf(deviate) for deviate in fail_deviates]
    if fail_chances[-1] >= _MIN_FAIL_CHANCE:
        priority = (1, weight * fail_chances[-1], fail_deviates[-1])
        yield _Request(priority, schedule, blocks, track, _choose_level(levels, fail_chances))
    if pass_chances[-1] >= _MIN_PASS_CHANCE and max_level is None:
        level = _choose_level(levels, pass_chances)
        yield _Request(
            (0, pass_chances[-1] / (sizes[level] - sizes[current])), schedule, blocks, track, level
        )


def _choose_level(levels: Sequence[int], chances: Sequence[float]) -> int:
    return next(
        level
        for level, chance in zip(levels, chances, strict=True)
        if chance >= _SUFFICIENT_SHARE * chances[-1]
    )
