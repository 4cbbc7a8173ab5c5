"""Print a diff to the terminal."""

from auditnb.records.diff import DiffRecord, MultiDiffRecord
from auditnb.records.metrics import get_metric
from auditnb.reporting.audit.terminal import VERDICT_STYLES
from auditnb.reporting.audit.wording import format_source_title
from auditnb.reporting.diff import candidates, messages
from auditnb.reporting.output.console import print_line, show_table
from auditnb.reporting.output.numbers import format_percent

_MAX_CHANGES = 8


def show_diff(record: DiffRecord | MultiDiffRecord) -> None:
    _show_outcome(record)
    print_line()
    rows = candidates.tabulate_candidates(record.audits, messages.list_diffs(record))
    show_table(candidates.HEADER, rows, text_column_count=4)
    print_line(candidates.describe_columns(record.audits), "dim")
    for candidate in record.audits:
        print_line(f"{candidate.name}: {candidates.describe_candidate(candidate)}", "dim")
    print_line()
    if isinstance(record, MultiDiffRecord):
        for diff in record.diffs:
            _show_outcome(diff, f"{diff.audits[1].name}: ")
    else:
        _show_changes(record)
    print_line()


def _show_outcome(record: DiffRecord | MultiDiffRecord, prefix: str = "") -> None:
    headline = messages.format_headline(record)
    print_line(f"{prefix}{record.outcome.upper()}: {headline}", VERDICT_STYLES[record.outcome])
    if isinstance(record, DiffRecord):
        print_line(
            " ".join([messages.describe_change_counts(record), *messages.list_caveats(record)])
        )


def _show_changes(record: DiffRecord) -> None:
    for quality in record.quality:
        print_line(
            f"{get_metric(quality.metric).title}, {format_source_title(quality.source)}: "
            f"{format_percent(quality.old)} to {format_percent(quality.new)}, "
            f"{messages.format_change(quality)}, {messages.name_quality_change(quality)}."
        )
    rows = [
        [
            messages.name_gap_change(change),
            f"{change.group} ({change.source}: {change.axis})",
            messages.format_metric_title(record, change.metric, change.target),
            f"{messages.format_values(change)} {messages.name_value_change(change)}".strip(),
            messages.format_gaps(change),
        ]
        for direction in ("grew", "shrank")
        for change in messages.select_changes(record, direction)[:_MAX_CHANGES]
    ]
    if rows:
        print_line()
        header = ["Gap is", "Group", "Metric", "Own rate or score", "Gap"]
        show_table(header, rows, text_column_count=4)
