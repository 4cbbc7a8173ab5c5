"""Messages that describe a policy and its gate result."""

from auditnb.records.audit import ALL, AuditRecord, CeilingResult, WaiverResult
from auditnb.records.rules import Rules, Selector, Tolerance
from auditnb.reporting.audit.wording import name_source
from auditnb.reporting.output.numbers import format_count, format_percent


def has_policy(record: AuditRecord) -> bool:
    return record.rules != Rules()


def is_ceiling_blocking(result: CeilingResult, rules: Rules) -> bool:
    return result.verdict == "fail" or (result.verdict != "pass" and rules.inconclusive_blocks)


def name_ceiling(result: CeilingResult) -> str:
    measure = result.measure
    metric = measure.metric.upper()
    return f"Overall {metric}" if measure.axis == ALL else f"The {metric} of “{measure.group}”"


def describe_ceiling(result: CeilingResult) -> str:
    measure = result.measure
    value, low, high = map(format_percent, (measure.value, measure.low, measure.high))
    return (
        f"{name_ceiling(result)} in {name_source(measure.source)} is "
        f"{value} ({low} to {high}), against a ceiling of {100 * result.ceiling.value:g}%."
    )


def describe_selector(selector: Selector) -> str:
    conditions = [
        f"{key} {value}"
        for key in Selector.__struct_fields__
        if (value := getattr(selector, key)) is not None
    ]
    return ", ".join(conditions) or "every finding"


def describe_tolerance(rule: Tolerance) -> str:
    return f"The tolerance for {describe_selector(rule)} is {rule.value:g}."


def describe_waiver(result: WaiverResult) -> str:
    waiver, finding_count = result.waiver, format_count(len(result.findings), "finding")
    expiry = (
        f"expired on {waiver.expires}, so it no longer covers"
        if result.expired
        else f"holds until {waiver.expires} and covers"
    )
    selector = describe_selector(waiver)
    return f"The waiver for {selector} {expiry} {finding_count}. Reason: {waiver.reason}"


def describe_gate(record: AuditRecord) -> list[str]:
    gate = record.gate
    lines = [f"The release is blocked by {format_count(len(gate.blocking), 'finding')}."]
    if not gate.blocking:
        lines = ["No finding blocks the release."]
    if gate.ignored:
        lines.append(f"The policy does not count {format_count(len(gate.ignored), 'finding')}.")
    if not record.rules.inconclusive_blocks:
        lines.append("The policy lets inconclusive findings through.")
    lines += [
        f"{result.verdict.capitalize()}: {describe_ceiling(result)}" for result in gate.ceilings
    ]
    return lines + [describe_waiver(result) for result in gate.waivers]


def describe_exemptions(record: AuditRecord) -> dict[int, str]:
    """Map the index of each finding that the gate ignores or waives to the reason."""
    reasons = dict.fromkeys(record.gate.ignored, "Not counted by the policy.")
    for result in record.gate.waivers:
        if not result.expired:
            reason = f"Waived until {result.waiver.expires}: {result.waiver.reason}"
            reasons |= dict.fromkeys(result.findings, reason)
    return reasons
