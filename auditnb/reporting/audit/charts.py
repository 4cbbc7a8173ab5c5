"""The charts of an audit."""

from collections.abc import Iterator

from auditnb.records.audit import AuditRecord, Curves
from auditnb.reporting.audit import messages, thresholds, wording
from auditnb.reporting.audit.sections import GapChart, build_sections, get_lower_limit
from auditnb.reporting.output.charts import ChartData, DotChart, DotRow, LineChart


def list_charts(record: AuditRecord) -> Iterator[tuple[str, ChartData]]:
    """Yield each chart of the page, with its name."""
    for section in build_sections(record):
        prefix = f"{section.source.name}/{section.axis.name}"
        location = f"{section.axis.name}, {wording.format_source_title(section.source.name)}"
        for (target, metric), chart in section.charts.items():
            suffix = "" if target == record.targets[0].name else f"/{target}"
            yield f"{prefix}/{metric}{suffix}", _build_gap_chart(chart, location)
        for curves in section.axis.curves:
            scores, rates = build_group_charts(record, curves, bool(section.source.confusion))
            yield f"{prefix}/scores/{curves.group}", scores
            yield f"{prefix}/thresholds/{curves.group}", rates
    for source in thresholds.list_sources(record):
        yield f"{source}/thresholds", build_threshold_chart(record, source)


def _build_gap_chart(chart: GapChart, location: str) -> DotChart:
    rows = [
        DotRow(
            finding.group,
            finding.gap,
            finding.low,
            finding.high,
            finding.verdict,
            f"{messages.format_finding_gap(finding)}, {finding.verdict}",
            finding.tolerance,
            get_lower_limit(finding),
        )
        for finding in chart.displayed_findings
    ]
    return DotChart(
        f"{chart.title}, gap to the baseline: {location}", rows, messages.is_rate(chart.metric)
    )


def build_threshold_chart(record: AuditRecord, source: str) -> LineChart:
    results = [result for result in record.thresholds if result.threshold is not None]
    gaps = [thresholds.get_source_gap(result, source) for result in results]
    series = {
        "false positives": [thresholds.get_overall_rate(item, source, "fpr") for item in results],
        "false negatives": [thresholds.get_overall_rate(item, source, "fnr") for item in results],
        "worst gap": [abs(gap.gap) if gap else None for gap in gaps],
    }
    return LineChart(
        f"Errors at each threshold: {wording.format_source_title(source)}",
        [result.threshold or 0 for result in results],
        [
            (name, [value or 0 for value in values])
            for name, values in series.items()
            if None not in values
        ],
        "threshold",
        _get_guide(record),
    )


def build_group_charts(
    record: AuditRecord, curves: Curves, is_labelled: bool
) -> tuple[LineChart, LineChart]:
    """Return the distribution of a group's scores, and its FPR or flag rate at each threshold."""
    bin_count = max(len(curves.harmless), len(curves.target), 1)
    edge_count = max(len(curves.fpr), len(curves.others_fpr), 2)
    distributions = [("all texts", curves.harmless)]
    if is_labelled:
        distributions = [
            ("should not be flagged", curves.harmless),
            ("should be flagged", curves.target),
        ]
    return (
        LineChart(
            f"{curves.group}: share of texts at each score",
            [(index + 0.5) / bin_count for index in range(bin_count)],
            distributions,
            "score",
            _get_guide(record),
        ),
        LineChart(
            f"{curves.group}: {'false positives' if is_labelled else 'flag rate'}",
            [index / (edge_count - 1) for index in range(edge_count)],
            [("all other rows", curves.others_fpr), (curves.group, curves.fpr)],
            "threshold",
            _get_guide(record),
        ),
    )


def _get_guide(record: AuditRecord) -> float | None:
    return record.threshold if record.decision == "threshold" else None
