"""Render an audit as JUnit XML: a test case for the gate, then one per ceiling and finding."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from auditnb.records.audit import ALL, AuditRecord, Finding
from auditnb.reporting.audit import gate_messages, messages, summary
from auditnb.reporting.audit.harms import summarise_harms
from auditnb.reporting.output.escaping import escape_control_characters

_MAX_HARMS = 10


class _TestCase(NamedTuple):
    classname: str
    name: str
    result: str | None
    """"failure", "skipped", or None for a pass."""
    message: str


def render_junit(record: AuditRecord) -> bytes:
    test_cases = list(_generate_test_cases(record))
    results = [test_case.result for test_case in test_cases]
    attributes = {
        "name": "auditnb",
        "tests": str(len(test_cases)),
        "failures": str(results.count("failure")),
        "errors": "0",
        "skipped": str(results.count("skipped")),
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", attributes)
    for test_case in test_cases:
        element = ElementTree.SubElement(
            suite,
            "testcase",
            classname=escape_control_characters(test_case.classname),
            name=escape_control_characters(test_case.name),
        )
        if test_case.result:
            # GitLab shows the element's text, and Jenkins its `message`.
            message = escape_control_characters(test_case.message, keep="\n")
            ElementTree.SubElement(element, test_case.result, message=message).text = message
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _generate_test_cases(record: AuditRecord) -> Iterator[_TestCase]:
    outcome = record.gate.outcome
    harms = [harm.sentence for harm in summarise_harms(record)[:_MAX_HARMS] if harm.is_blocking]
    message = "\n".join([f"{outcome}: {summary.format_headline(record)}", *harms])
    yield _TestCase("auditnb", "gate", None if outcome == "pass" else "failure", message)
    for ceiling in record.gate.ceilings:
        measure = ceiling.measure
        is_blocking = gate_messages.is_ceiling_blocking(ceiling, record.rules)
        scope = "overall" if measure.axis == ALL else f"ceiling for {measure.axis}={measure.group}:"
        yield _TestCase(
            measure.source,
            f"{scope} {measure.metric}",
            _select_result(ceiling.verdict, is_blocking),
            gate_messages.describe_ceiling(ceiling),
        )
    blocking, exemptions = set(record.gate.blocking), gate_messages.describe_exemptions(record)
    for index, finding in enumerate(record.findings):
        target = "" if finding.target == record.targets[0].name else f" ({finding.target})"
        yield _TestCase(
            f"{finding.source}.{finding.axis}",
            f"{finding.group}: {finding.metric}{target}",
            _select_result(finding.verdict, index in blocking),
            f"{_describe_finding(finding, record)} {exemptions.get(index, '')}".strip(),
        )


def _select_result(verdict: str, is_blocking: bool) -> str | None:
    return "failure" if is_blocking else None if verdict == "pass" else "skipped"


def _describe_finding(finding: Finding, record: AuditRecord) -> str:
    if finding.gap is None or finding.verdict == "pass":
        return f"{finding.verdict}: {finding.note}"
    sentences = messages.describe_finding(finding, record), messages.describe_gap(finding)
    return f"{finding.verdict}: {' '.join(sentences)} {finding.note}".strip()
