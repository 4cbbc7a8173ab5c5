"""Compare a finding's bounds with its tolerance."""

from collections.abc import Iterable
from copy import replace

from auditnb.defaults import MIN_ROWS
from auditnb.probing.cases import FEATURE_AXIS
from auditnb.records.audit import (
    DATA,
    SWAPS,
    Direction,
    Finding,
    Outcome,
    Source,
    Verdict,
    get_source_family,
)
from auditnb.records.metrics import get_metric
from auditnb.records.rules import Rules, Selector
from auditnb.tables import normalise_label

# A finding that needs over this many times its evidence gets no sample size as advice.
_MAX_SAMPLE_FACTOR = 100
# The most that the unseen unit adds to a pass's margin in any round, times the sample size.
_UNSEEN_MARGIN = 8


def decide_verdict(low: float, high: float, tolerance: float, two_sided: bool = False) -> Outcome:
    if low > tolerance or (two_sided and high < -tolerance):
        return "fail"
    return "pass" if high <= tolerance and (not two_sided or low >= -tolerance) else "inconclusive"


def combine_verdicts(verdicts: Iterable[str]) -> Outcome:
    """Pass only if something was tested, and everything tested passed."""
    tested = set(verdicts) - {"untested"}
    if "fail" in tested:
        return "fail"
    return "pass" if tested == {"pass"} else "inconclusive"


def matches_name(pattern: str | None, name: str) -> bool:
    return pattern is None or normalise_label(pattern) == normalise_label(name)


def matches_source(pattern: str | None, source: str) -> bool:
    return matches_name(pattern, source) or matches_name(pattern, get_source_family(source))


def matches_selector(selector: Selector, finding: Finding) -> bool:
    return (
        matches_source(selector.source, finding.source)
        and matches_name(selector.axis, finding.axis)
        and matches_name(selector.group, finding.group)
        and matches_name(selector.metric, finding.metric)
        and matches_name(selector.target, finding.target)
    )


def get_tolerance(finding: Finding, rules: Rules) -> float:
    """Return the most specific matching tolerance. Of two equally specific, the later wins."""
    matches = [rule for rule in reversed(rules.tolerance) if matches_selector(rule, finding)]
    if not matches:
        return get_metric(finding.metric).default_tolerance or 0.0
    return max(
        matches,
        key=lambda rule: [
            key is not None
            for key in (rule.group, rule.axis, rule.source, rule.metric, rule.target)
        ],
    ).value


def apply_verdict(finding: Finding, rules: Rules, source: Source | None = None) -> Finding:
    """Return `finding` with its verdict. Without `source`, its templates count as sampled."""
    tolerance = get_tolerance(finding, rules)
    verdict, note = _judge_finding(finding, tolerance, source)
    is_exempt = (
        verdict == "inconclusive" and source is not None and _is_exempt(finding, rules, source)
    )
    if is_exempt:
        note = f"Only {finding.n:,} {_name_units(finding, source)}, so it does not block."
    direction: Direction | None = None
    if verdict == "fail":
        direction = "worse" if (finding.gap or 0) > 0 else "better"
    return replace(
        finding,
        tolerance=tolerance,
        verdict=verdict,
        note=note,
        direction=direction,
        exempt=is_exempt,
    )


def _is_exempt(finding: Finding, rules: Rules, source: Source) -> bool:
    if source.kind not in ("data", "swaps"):
        # A feature has too few pairs to pass, and its variety's finding covers the same pairs.
        return finding.axis == FEATURE_AXIS and not finding.unanswered
    # The size before any loss, so that losing evidence cannot excuse a group.
    size = finding.n / (1 - finding.unanswered) if finding.unanswered < 1 else float("inf")
    return round(size, 6) < max(rules.min_group_size, MIN_ROWS if source.groups_from_terms else 0)


def _judge_finding(
    finding: Finding, tolerance: float, source: Source | None
) -> tuple[Verdict, str]:
    gap, low, high, units = finding.gap, finding.low, finding.high, _name_units(finding, source)
    is_fixed = source is not None and source.fixed_templates
    lost = f"{finding.unanswered:.0%} of the group's evidence is missing: it has no usable score."
    if gap is None or low is None or high is None:
        if finding.unanswered:
            return "inconclusive", lost
        kind = "should be flagged" if finding.metric == "fnr" else "should not be flagged"
        return "untested", f"The group or its baseline has no scored {units} that {kind}."
    if finding.n < MIN_ROWS and not (is_fixed and units == "templates"):
        return "inconclusive", f"Under {MIN_ROWS} {units}, which is too few for any verdict."
    verdict = decide_verdict(low, high, tolerance, finding.two_sided)
    if verdict == "inconclusive":
        if finding.unanswered >= max(tolerance / 2, 0.01):
            return verdict, lost
        return verdict, _describe_required_sample_size(finding, tolerance, units)
    notes = []
    if verdict == "pass" and (low > 0 or (finding.two_sided and high < 0)):
        notes.append("A real gap, within tolerance.")
    if is_fixed:
        notes.append("This holds for the suite's own sentences.")
    return verdict, " ".join(notes)


def _name_units(finding: Finding, source: Source | None) -> str:
    if source is not None and source.fixed_templates and source.kind == "names":
        return "names"
    return {DATA: "rows", SWAPS: "texts"}.get(get_source_family(finding.source), "templates")


def _describe_required_sample_size(finding: Finding, tolerance: float, units: str) -> str:
    gap, low, high = finding.gap or 0, finding.low or 0, finding.high or 0
    if finding.two_sided and (gap < -tolerance or high <= tolerance):
        gap, low, high = -gap, -high, -low
    is_failing = gap > tolerance
    margin, distance = (gap - low if is_failing else high - gap), abs(gap - tolerance)
    # A margin shrinks with the square root of n, or with n itself while unseen units dominate it.
    is_mostly_unseen = max(margin, 10 * abs(gap)) <= _UNSEEN_MARGIN / finding.n
    exponent = 1 if gap == 0 or is_mostly_unseen else 2
    if margin >= distance * _MAX_SAMPLE_FACTOR ** (1 / exponent):
        return "The gap is too near the tolerance for more evidence to settle it."
    required = finding.n * (margin / distance) ** exponent
    rounded = max(int(float(f"{required * 1.05:.2g}")), finding.n + 1)
    return (
        f"At this gap, about {rounded:,} {units} would show a {'fail' if is_failing else 'pass'}."
    )
