"""Render an audit as a Markdown summary for a pull request comment."""

from auditnb.records.audit import AuditRecord
from auditnb.reporting.audit import gate_messages, messages, next_steps, summary, thresholds
from auditnb.reporting.audit.harms import summarise_harms
from auditnb.reporting.output.markdown import escape_text, escape_with_code, format_list
from auditnb.reporting.output.numbers import format_count

_MAX_LINES = 15
_MAX_HARMS = 10
_MAX_OPEN_FINDINGS = 5


def render_markdown(record: AuditRecord) -> str:
    warning, rates = summary.describe_quality(record)
    blocks = [
        f"## Bias audit: {record.gate.outcome}",
        f"**{escape_text(summary.format_headline(record))}**",
        escape_text(" ".join([warning, *rates]).strip()),
    ]
    if record.harms:
        blocks += ["### Harms, worst first", format_harms(record, _MAX_HARMS)]
    if open_findings := format_open_findings(record, _MAX_OPEN_FINDINGS):
        blocks += ["### Not settled", open_findings]
    if gate_messages.has_policy(record):
        gate_lines = gate_messages.describe_gate(record)
        blocks += [f"### Gate: {record.gate.outcome}", format_list(gate_lines, _MAX_LINES)]
    if step := next_steps.describe_audit_step(record):
        blocks += ["### Next step", escape_with_code(step)]
    advice = thresholds.advise_threshold(record)
    if record.gate.outcome != "pass" and advice and advice.is_relevant:
        blocks += ["### Threshold", escape_with_code(" ".join(advice.sentences))]
    scope = [
        f"Model: {record.model.name}. {summary.describe_settings(record)}",
        summary.describe_finding_counts(record),
    ]
    blocks += ["### Scope and limits", format_list([*scope, *record.limits], _MAX_LINES)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def format_harms(record: AuditRecord, max_count: int | None = None) -> str:
    """Return the first `max_count` harms as a numbered list."""
    harms, lines = summarise_harms(record), []
    for number, harm in enumerate(harms[:max_count], 1):
        label = "" if harm.label == "worse" else f" ({harm.label})"
        details = [harm.short_sentence, messages.describe_gap(harm.leading), *harm.notes]
        lines.append(
            f"{number}. **{escape_text(harm.title)}{label}:** {escape_text(' '.join(details))}"
        )
    if group_count := sum(len(harm.findings) for harm in harms[len(lines) :]):
        lines.append(f"\nThe report has {format_count(group_count, 'more harm')}.")
    return "\n".join(lines)


def format_open_findings(record: AuditRecord, max_count: int | None = None) -> str:
    """Return the inconclusive findings that show signs of a gap, as a list."""
    lines = [
        f"{messages.classify_open_finding(finding).capitalize()}: "
        f"{messages.describe_finding(finding, record)} {finding.note}"
        for finding in summary.select_open_findings(record)
    ]
    return format_list(lines, max_count)
