"""Render a diff as an HTML page, and list its charts."""

from collections.abc import Iterator

from auditnb.records.diff import Change, DiffRecord, MultiDiffRecord
from auditnb.reporting.audit import messages as finding_messages
from auditnb.reporting.audit import wording
from auditnb.reporting.diff import candidates, messages
from auditnb.reporting.output.charts import ChartData, DotChart, DotRow
from auditnb.reporting.output.html import render_page

_MAX_ROWS = 200
_STATUSES = {"regression": "fail", "worse": "inconclusive", "better": "pass"}


def render_diff_page(record: DiffRecord | MultiDiffRecord) -> str:
    return render_page(
        "diff.html.j2",
        record=record,
        diffs=messages.list_diffs(record),
        candidates=candidates,
        messages=messages,
        finding_messages=finding_messages,
        wording=wording,
        group_changes=group_changes,
        statuses=_STATUSES,
        max_rows=_MAX_ROWS,
    )


def group_changes(record: DiffRecord, direction: str) -> dict[tuple[str, str], list[Change]]:
    """Return the largest changes in `direction`, by metric and target."""
    groups: dict[tuple[str, str], list[Change]] = {}
    for change in messages.select_changes(record, direction):
        groups.setdefault((change.metric, change.target), []).append(change)
    return {key: changes[:_MAX_ROWS] for key, changes in groups.items()}


def list_charts(record: DiffRecord | MultiDiffRecord) -> Iterator[tuple[str, ChartData]]:
    """Yield each chart of the page, with its name."""
    yield "audits", candidates.build_candidate_chart(record.audits)
    for diff in messages.list_diffs(record):
        for direction in messages.DIRECTIONS:
            for (metric, target), changes in group_changes(diff, direction).items():
                title = messages.format_metric_title(diff, metric, target)
                chart = DotChart(
                    f"{title}: change in the gap, {diff.audits[0].name} to {diff.audits[1].name}",
                    list(map(_build_row, changes)),
                    finding_messages.is_rate(metric),
                )
                yield f"{diff.audits[1].name}/{direction}/{metric}/{target}", chart


def _build_row(change: Change) -> DotRow:
    label = messages.name_gap_change(change)
    name = f"{change.group} ({change.source})"
    return DotRow(
        name, change.change, change.low, change.high, _STATUSES.get(label, "plain"), label
    )
