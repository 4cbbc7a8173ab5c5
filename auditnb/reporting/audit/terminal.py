"""Print an audit to the terminal."""

from auditnb.records.audit import AuditRecord
from auditnb.reporting import causes, mitigation
from auditnb.reporting.audit import gate_messages, messages, next_steps, summary, thresholds
from auditnb.reporting.audit.harms import HarmSummary, summarise_harms
from auditnb.reporting.output.console import describe_rows, print_line
from auditnb.reporting.output.numbers import format_count

VERDICT_STYLES = {"fail": "bold red", "inconclusive": "bold yellow", "pass": "bold green"}
_MAX_HARMS = 8
_MAX_OPEN_FINDINGS = 5


def show_audit(record: AuditRecord) -> None:
    outcome, harms = record.gate.outcome, summarise_harms(record)
    print_line(f"{outcome.upper()}: {summary.format_headline(record)}", VERDICT_STYLES[outcome])
    warning, rates = summary.describe_quality(record)
    if warning:
        print_line(f"{warning} {rates.pop(0)}", "bold")
    _show_harms(harms)
    _show_open_findings(record, _MAX_OPEN_FINDINGS - len(harms))
    print_line()
    print_line(
        " ".join([f"Model: {record.model.name}.", summary.describe_settings(record), *rates])
    )
    print_line(summary.describe_finding_counts(record))
    for source in record.sources:
        if source.rows:
            print_line(f"{source.file}. {describe_rows(source.rows)}", "dim")
    for limitation in record.limits:
        print_line(f"Limit: {limitation}", "dim")
    print_line()
    if gate_messages.has_policy(record):
        print_line(f"Gate: {outcome.upper()}", VERDICT_STYLES[outcome])
        for line in gate_messages.describe_gate(record):
            print_line(line)
    if explanation := _explain_worst_harm(record, harms):
        print_line(explanation)
    advice = thresholds.advise_threshold(record)
    if outcome != "pass" and advice and advice.is_relevant:
        print_line(f"Threshold: {' '.join(advice.sentences)}")
    if record.mitigation:
        print_line(f"Fix: {mitigation.format_headline(record.mitigation)}")
    elif step := next_steps.describe_audit_step(record):
        print_line(f"Next: {step}")


def _show_harms(harms: list[HarmSummary]) -> None:
    if harms:
        print_line()
    for number, harm in enumerate(harms[:_MAX_HARMS], 1):
        label = "" if harm.label == "worse" else f"{harm.label.capitalize()}: "
        print_line(f"{number}. {label}{harm.sentence}")
        print_line(" ".join(["  ", messages.describe_gap(harm.leading), *harm.notes]), "dim")
    if group_count := sum(len(harm.findings) for harm in harms[_MAX_HARMS:]):
        print_line(f"The report has {format_count(group_count, 'more harm')}.")


def _show_open_findings(record: AuditRecord, max_count: int) -> None:
    findings = summary.select_open_findings(record)[: max(max_count, 0)]
    if findings:
        print_line()
    for finding in findings:
        kind = messages.classify_open_finding(finding)
        print_line(f"Not settled, {kind}: {messages.describe_finding(finding, record)}")
        gap = [] if finding.gap is None else [messages.describe_gap(finding)]
        print_line(" ".join(["  ", *gap, finding.note]), "dim")


def _explain_worst_harm(record: AuditRecord, harms: list[HarmSummary]) -> str:
    if record.causes is None or not harms:
        return ""
    finding = harms[0].leading
    for cause in record.causes.groups:
        if (cause.source, cause.axis, cause.group) == (finding.source, finding.axis, finding.group):
            sentences = list(causes.explain_cause(cause, record.causes, record.task))
            return " ".join([f"Why “{cause.group}” may fail:", *sentences]) if sentences else ""
    return ""
