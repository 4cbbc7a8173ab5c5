"""Build the template context of an audit's HTML page, and render it."""

import re
from difflib import SequenceMatcher

from auditnb.records.audit import MIN_THRESHOLD_GROUP_SIZE, AuditRecord, Example
from auditnb.records.metrics import METRICS
from auditnb.reporting import mitigation
from auditnb.reporting.audit import (
    charts,
    gate_messages,
    messages,
    next_steps,
    summary,
    thresholds,
    wording,
)
from auditnb.reporting.audit.harms import name_direction, summarise_harms
from auditnb.reporting.audit.sections import build_sections, get_lower_limit
from auditnb.reporting.output.html import render_page

_TOKEN = re.compile(r"\w+(?:['’-]\w+)*|\W")


def render_audit_page(record: AuditRecord) -> str:
    sections = build_sections(record)
    exemptions = gate_messages.describe_exemptions(record)
    finding_metrics = {finding.metric for finding in record.findings}
    return render_page(
        "audit.html.j2",
        record=record,
        harms=summarise_harms(record),
        sections=sections,
        anchors={
            (section.source.name, section.axis.name, *key): chart.anchor
            for section in sections
            for key, chart in section.charts.items()
        },
        metrics=[name for name in METRICS if name in finding_metrics],
        exemptions={record.findings[index]: reason for index, reason in exemptions.items()},
        advice=thresholds.advise_threshold(record),
        min_threshold_group_size=MIN_THRESHOLD_GROUP_SIZE,
        charts=charts,
        gate_messages=gate_messages,
        messages=messages,
        next_steps=next_steps,
        summary=summary,
        thresholds=thresholds,
        wording=wording,
        get_lower_limit=get_lower_limit,
        name_direction=name_direction,
        mark_differences=mark_differences,
        describe_example_outcome=describe_example_outcome,
        mitigation=record.mitigation,
        **mitigation.build_page_context(),
    )


def mark_differences(text: str, other_text: str) -> list[tuple[str, bool]]:
    """Split `text` into `(segment, differs)` pairs; `differs` is True if `other_text` lacks it."""
    tokens = _TOKEN.findall(text)
    opcodes = SequenceMatcher(
        None, tokens, _TOKEN.findall(other_text), autojunk=False
    ).get_opcodes()
    return [
        ("".join(tokens[start:end]), tag != "equal")
        for tag, start, end, _, _ in opcodes
        if start < end
    ]


def describe_example_outcome(record: AuditRecord, example: Example, score: float) -> str:
    """Return what `score` is a score of, and whether it is flagged where a threshold decides."""
    target = wording.get_target(record, example.target)
    name = "" if target.kind == "primary" else target.name
    if target.kind == "rating":
        return f"{name}, where 1 is the worst"
    if record.decision != "threshold" or target.kind == "demotion":
        return name
    outcome = "flagged" if score >= record.threshold else "kept"
    return f"{name}: {outcome}" if name else outcome
