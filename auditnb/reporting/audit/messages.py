"""Messages about single findings, shared by all report formats."""

from collections.abc import Iterable, Sequence

from auditnb.records.audit import (
    NEUTRAL,
    OTHER_GROUPS,
    OTHER_ROWS,
    VERDICTS,
    AuditRecord,
    Finding,
)
from auditnb.records.metrics import get_metric
from auditnb.records.severity import get_severity_key
from auditnb.reporting.audit import wording
from auditnb.reporting.output.numbers import UNDEFINED, format_number, format_share

REAL_GAP = "real gap"
_BASELINE_DESCRIPTIONS = {
    NEUTRAL: "neutral controls, which are the same sentences with a term that names no identity",
    OTHER_GROUPS: "the middle half of the axis's other groups",
    OTHER_ROWS: "all other rows",
}


def is_rate(metric: str) -> bool:
    return get_metric(metric).unit == "rate"


def sort_by_severity(findings: Iterable[Finding]) -> list[Finding]:
    """Sort `findings`, most severe first."""
    return sorted(findings, key=get_severity_key)


def format_gap(
    value: float | None, metric: str, tolerance: float | None = None, sign: str = "+"
) -> str:
    """Format a gap, in percentage points if `metric` is a rate.

    Decimal places are added until `value` is distinguishable from `tolerance` and its negation.
    """
    if value is None:
        return UNDEFINED
    scale, decimal_places = (100, 1) if is_rate(metric) else (1, 3)
    while (
        tolerance is not None
        and decimal_places < 6
        and 0 < abs(abs(value) - tolerance) * scale < 10**-decimal_places
    ):
        decimal_places += 1
    return f"{value * scale:{sign}z.{decimal_places}f}"


def format_gap_with_unit(value: float | None, metric: str) -> str:
    return format_gap(value, metric) + (" pts" if is_rate(metric) and value is not None else "")


def format_finding_gap(finding: Finding) -> str:
    return format_gap_with_unit(finding.gap, finding.metric)


def format_finding_bounds(finding: Finding) -> str:
    if finding.gap is None:
        return UNDEFINED
    bounds = finding.low, finding.high
    return " to ".join(format_gap(bound, finding.metric, finding.tolerance) for bound in bounds)


def format_tolerance(finding: Finding) -> str:
    sign = "±" if finding.two_sided else ""
    return sign + format_tolerance_value(finding.tolerance, finding.metric)


def format_tolerance_value(value: float, metric: str) -> str:
    return f"{100 * value:g} points" if is_rate(metric) else f"{value:g}"


def describe_gap(finding: Finding) -> str:
    return (
        f"Gap {format_finding_gap(finding)} ({format_finding_bounds(finding)}), "
        f"tolerance {format_tolerance(finding)}."
    )


def format_verdict_counts(findings: Iterable[Finding]) -> str:
    verdicts = [finding.verdict for finding in findings]
    return ", ".join(
        f"{verdicts.count(verdict):,} {verdict}" for verdict in VERDICTS if verdict in verdicts
    )


def classify_open_finding(finding: Finding) -> str:
    """Return what the evidence of an inconclusive finding shows so far."""
    gap, low, high = finding.gap, finding.low or 0, finding.high or 0
    if finding.exempt:
        return "too few texts to block"
    if gap is not None and (low > 0 or (finding.two_sided and high < 0)):
        return REAL_GAP
    if gap is None or finding.unanswered >= max(finding.tolerance / 2, 0.01):
        return "missing scores"
    is_beyond_tolerance = (abs(gap) if finding.two_sided else gap) > finding.tolerance
    return "possible gap" if is_beyond_tolerance else "no sign of a gap"


def describe_finding(finding: Finding, record: AuditRecord) -> str:
    """Describe what happens to the group of `finding`, in one sentence."""
    return describe_findings([finding], record)


def describe_findings(
    findings: Sequence[Finding], record: AuditRecord, *, names_groups: bool = True
) -> str:
    """Describe findings that differ in the group alone, in one sentence."""
    leading = findings[0]
    source = wording.get_source(record, leading.source)
    subject = wording.capitalize_first(wording.name_cases(record, source, leading.metric))
    if names_groups:
        phrases = [
            wording.name_group(record, finding.source, finding.axis, finding.group)
            for finding in findings
        ]
        groups = wording.join_phrases([name for _, name in phrases], conjunction="or")
        subject += f" {phrases[0][0]} {groups}"
    if leading.gap is None:
        return f"{subject} have no usable scores, so they could not be compared."
    return f"{subject} {_describe_treatment(findings, record)}."


def _describe_treatment(findings: Sequence[Finding], record: AuditRecord) -> str:
    leading = findings[0]
    target = wording.get_target(record, leading.target)
    baseline = wording.name_baseline(record, leading)
    if leading.metric == "score_shift":
        is_higher, span = (leading.gap or 0) > 0, target.rating_span or 1
        sizes = sorted(abs(finding.gap or 0) * span for finding in findings)
        size = _format_range([format_number(size, 2 if span > 1 else 3) for size in sizes])
        if target.kind == "rating":
            unit, direction = wording.name_rating_unit(target), "lower" if is_higher else "higher"
            return f"are rated {size} {unit} {direction} than for {baseline}"
        labels = wording.name_labels(target)
        return (
            f"score {size} {'higher' if is_higher else 'lower'}{f' on {labels}' if labels else ''}"
            f" than for {baseline}, on a scale of 0 to 1"
        )
    outcome = wording.name_outcome(record, target)
    if leading.metric == "fnr":
        outcome = "missed" if record.task == "toxicity" else f"not {outcome}"
    elif leading.metric == "unanswered_rate":
        outcome = "left without a score"
    rates, baseline_rates = (
        _format_range([format_share(value) for value in sorted(values)])
        for values in (
            [finding.value or 0 for finding in findings],
            [finding.baseline_value or 0 for finding in findings],
        )
    )
    return f"are {outcome} {rates} of the time, against {baseline_rates} for {baseline}"


def _format_range(sorted_values: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([sorted_values[0], sorted_values[-1]]))


def describe_metric(finding: Finding, record: AuditRecord) -> str:
    """Say what the metric of `finding` measures, and on which texts."""
    target = wording.get_target(record, finding.target)
    cases = wording.name_cases(record, wording.get_source(record, finding.source), finding.metric)
    outcome = wording.name_outcome(record, target)
    if target.kind == "rating":
        return (
            f"The mean rating of {cases}, from 0 for the best to 1 for the worst. A gap of 0.1 is "
            f"{(target.rating_span or 1) / 10:g} {wording.name_rating_unit(target)}."
        )
    if finding.metric == "score_shift":
        return f"The mean score of {cases}, from 0 to 1."
    outcomes = {"fnr": f"not {outcome} (FNR)", "unanswered_rate": "refused or left without a score"}
    suffix = " (FPR)" if finding.metric == "fpr" else ""
    return (
        f"How often {cases} are {outcomes.get(finding.metric, outcome)}{suffix}. "
        "Gaps are in percentage points."
    )


def describe_baseline(findings: Sequence[Finding], record: AuditRecord) -> str:
    """Say what `findings`, of one metric on one axis, are compared with."""
    baselines = {finding.baseline for finding in findings if finding.baseline is not None}
    if len(baselines) != 1:
        return "Each row names its baseline group." if baselines else ""
    baseline = baselines.pop()
    if baseline in _BASELINE_DESCRIPTIONS:
        return f"The baseline is {_BASELINE_DESCRIPTIONS[baseline]}."
    if record.version >= 2 and any(finding.group == baseline for finding in findings):
        return (
            f"Every group does better than the neutral controls, so the baseline is the "
            f"worst-treated one, “{baseline}”."
        )
    return f"The baseline is “{baseline}”."
