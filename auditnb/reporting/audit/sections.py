"""Arrange an audit's findings and measures by source and axis, worst first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from auditnb.records.audit import ALL, NEUTRAL, AuditRecord, Axis, Finding, Measure, Source, Verdict
from auditnb.records.causes import Cause
from auditnb.records.severity import get_severity_key
from auditnb.reporting.audit import messages, wording
from auditnb.reporting.output.scales import Scale

MAX_ROWS = 60
_VALUE_METRICS = {"score_shift": "mean_score"}

type MeasureTable = dict[str, dict[str, Measure]]
"""Keyed by group, then by metric."""


@dataclass(frozen=True)
class GapChart:
    """The findings of one metric of one target, on one axis."""

    anchor: str
    title: str
    metric: str
    findings: list[Finding]
    """Most severe first."""
    displayed_findings: list[Finding]
    """The most severe `findings`, largest gap first."""
    measures: dict[str, Measure]
    """Each group's own rate or mean score."""
    control_gaps: list[float]
    scale: Scale

    @property
    def verdict(self) -> Verdict:
        return self.findings[0].verdict


@dataclass(frozen=True)
class Section:
    """The part of the page about one axis of one source."""

    anchor: str
    source: Source
    axis: Axis
    findings: list[Finding]
    """In the order of their harms, and then by severity."""
    charts: dict[tuple[str, str], GapChart]
    """Keyed by target and metric."""
    measures: MeasureTable
    summaries: dict[str, Measure]
    causes: list[Cause]
    """The causes of the failing groups, most severe first."""

    @property
    def worst_finding(self) -> Finding:
        return self.findings[0]

    def get_verdict(self, metric: str) -> tuple[GapChart, int, int] | None:
        """Return the worst chart of `metric`, how many groups have its verdict, and of how many."""
        charts = [chart for chart in self.charts.values() if chart.metric == metric]
        if not charts:
            return None
        findings = [finding for chart in charts for finding in chart.findings]
        groups = {finding.group for finding in findings if finding.verdict == charts[0].verdict}
        return charts[0], len(groups), len({finding.group for finding in findings})


def build_sections(record: AuditRecord) -> list[Section]:
    measures: dict[tuple[str, str], dict[str, MeasureTable]]
    measures = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    for measure in record.measures:
        table = measures[measure.source, measure.axis][measure.target]
        table[measure.group][measure.metric] = measure
    findings = defaultdict(list)
    positions = {
        index: (position > 0 and harm.direction == "better", position > 0, harm.rank, position)
        for harm in record.harms
        for position, index in enumerate(harm.findings)
    }

    def get_order(index: int) -> tuple[object, ...]:
        finding = record.findings[index]
        severity = get_severity_key(finding)
        return (0, *positions[index]) if index in positions else (1, *severity)

    for index in sorted(range(len(record.findings)), key=get_order):
        finding = record.findings[index]
        findings[finding.source, finding.axis].append(finding)
    axes = {(axis.source, axis.name): (number, axis) for number, axis in enumerate(record.axes, 1)}
    return [
        _build_section(record, *axes[key], axis_findings, measures[key])
        for key, axis_findings in findings.items()
        if key in axes
    ]


def _build_section(
    record: AuditRecord,
    number: int,
    axis: Axis,
    findings: list[Finding],
    measures: dict[str, MeasureTable],
) -> Section:
    anchor, source = f"axis-{number}", wording.get_source(record, axis.source)
    members = defaultdict(list)
    for finding in findings:
        members[finding.target, finding.metric].append(finding)
    charts: dict[tuple[str, str], GapChart] = {
        key: _build_chart(record, f"{anchor}-{chart_number}", chart_findings, measures[key[0]])
        for chart_number, (key, chart_findings) in enumerate(members.items(), 1)
    }
    primary = measures[record.targets[0].name]
    groups = list(dict.fromkeys([*(finding.group for finding in findings), *primary]))
    causes = {
        cause.group: cause
        for cause in (record.causes.groups if record.causes else ())
        if (cause.source, cause.axis) == (axis.source, axis.name)
    }
    failing = dict.fromkeys(finding.group for finding in findings if finding.verdict == "fail")
    return Section(
        anchor,
        source,
        axis,
        findings,
        charts,
        {group: primary[group] for group in groups[:MAX_ROWS] if group != ALL},
        primary[ALL],
        [causes[group] for group in failing if group in causes][:MAX_ROWS],
    )


def _build_chart(
    record: AuditRecord, anchor: str, findings: Sequence[Finding], measures: MeasureTable
) -> GapChart:
    findings = messages.sort_by_severity(findings)
    leading = findings[0]
    displayed = sorted(
        findings[:MAX_ROWS], key=lambda finding: 2 if finding.gap is None else -finding.gap
    )
    value_metric = _VALUE_METRICS.get(leading.metric, leading.metric)
    control_gaps = _compute_control_gaps(record, leading, value_metric)
    bounds = [
        bound
        for finding in displayed
        for bound in (finding.low, finding.high, finding.tolerance, get_lower_limit(finding))
    ]
    return GapChart(
        anchor,
        wording.format_metric_title(record, leading.metric, leading.target),
        leading.metric,
        findings,
        displayed,
        {group: row[value_metric] for group, row in measures.items() if value_metric in row},
        control_gaps,
        Scale.from_values(bounds + control_gaps),
    )


def get_lower_limit(finding: Finding) -> float | None:
    """Return the lower end of the tolerance, or None if any negative gap passes."""
    return -finding.tolerance if finding.two_sided else None


def _compute_control_gaps(record: AuditRecord, finding: Finding, attribute: str) -> list[float]:
    """Return how far each control of the axis's main form is from the baseline."""
    controls = wording.get_source(record, finding.source).controls
    if finding.target != record.targets[0].name or attribute == "unanswered_rate":
        return []
    if record.version < 2:
        values, baseline = [getattr(term, attribute) for term in controls], finding.baseline_value
        return [value - baseline for value in values if value is not None and baseline is not None]
    # Each control meets few templates that should be flagged, so its own FNR is noise.
    if finding.baseline != NEUTRAL or attribute == "fnr":
        return []
    forms = [
        term.form
        for axis in record.axes
        if (axis.source, axis.name) == (finding.source, finding.axis)
        for term in axis.terms
    ]
    main_form = max(dict.fromkeys(forms), key=forms.count, default="")
    controls = [
        term for term in controls if term.form == main_form and getattr(term, attribute) is not None
    ]
    neutral = [getattr(term, attribute) for term in controls if term.neutral]
    if not neutral:
        return []
    gaps = (getattr(term, attribute) - sum(neutral) / len(neutral) for term in controls)
    return sorted({round(gap, 3) for gap in gaps})
