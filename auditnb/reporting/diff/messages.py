"""Messages about a diff, shared by the terminal and the page."""

from auditnb.records.diff import Change, DiffRecord, MultiDiffRecord, QualityChange
from auditnb.records.metrics import get_metric
from auditnb.reporting.audit import gate_messages, messages, wording
from auditnb.reporting.diff.candidates import name_change
from auditnb.reporting.output.numbers import format_count, format_number, format_percent

DIRECTIONS = ("grew", "shrank", "unclear")
_MAX_HEADLINE_ITEMS = 3
_MULTI_OUTCOMES = {
    "regression": "a regression in {}",
    "over a ceiling": "a ceiling is exceeded in {}",
    "not shown to pass": "no conclusion for {}",
    "no regression": "no regression in {}",
}


def list_diffs(record: DiffRecord | MultiDiffRecord) -> list[DiffRecord]:
    return record.diffs if isinstance(record, MultiDiffRecord) else [record]


def format_headline(record: DiffRecord | MultiDiffRecord) -> str:
    """Return the reason for the outcome of `record`."""
    if isinstance(record, MultiDiffRecord):
        return _format_multi_headline(record)
    reasons = [
        _describe_gap_regressions(record),
        *[describe_rise(item) for item in record.quality if item.regression][:_MAX_HEADLINE_ITEMS],
    ]
    ceilings = [
        gate_messages.describe_ceiling(result)
        for result in record.ceilings
        if result.verdict == record.outcome != "pass"
    ]
    reasons += ceilings[:_MAX_HEADLINE_ITEMS]
    if record.outcome == "inconclusive":
        reasons = [
            "No regression is shown, but that is not a pass.",
            record.useless or "",
            *reasons,
        ]
        reasons += record.obstacles
    return " ".join(filter(None, reasons)) or "No regression is shown."


def _format_multi_headline(record: MultiDiffRecord) -> str:
    names: dict[str, list[str]] = {}
    for diff in record.diffs:
        names.setdefault(name_change(diff), []).append(diff.audits[1].name)
    outcomes = "; ".join(
        _MULTI_OUTCOMES[change].format(wording.join_phrases([f"“{name}”" for name in members]))
        for change, members in sorted(names.items(), key=lambda item: item[0] == "no regression")
    )
    passing = [f"“{candidate.name}”" for candidate in record.audits if candidate.gate == "pass"]
    verdicts = (
        f"The audit itself passes for {wording.join_phrases(passing)}."
        if passing
        else "None of the audits passes in itself."
    )
    return f"Compared with “{record.audits[0].name}”: {outcomes}. {verdicts}"


def _describe_gap_regressions(record: DiffRecord) -> str:
    regressions = [change for change in select_changes(record, "grew") if change.regression]
    groups = list(dict.fromkeys(f"“{change.group}”" for change in regressions))
    if not regressions:
        return ""
    return (
        f"{format_count(len(regressions), 'regression')}: the gap grew for "
        f"{wording.join_phrases(groups, _MAX_HEADLINE_ITEMS + 2)}."
    )


def describe_rise(change: QualityChange) -> str:
    return (
        f"{get_metric(change.metric).title} in {wording.name_source(change.source)} rose from "
        f"{format_percent(change.old)} to {format_percent(change.new)}."
    )


def describe_change_counts(record: DiffRecord) -> str:
    grew, shrank, unclear = (len(select_changes(record, direction)) for direction in DIRECTIONS)
    pairing = f"The audits share all their {format_count(record.paired_cases, 'case')}."
    if not record.paired_cases == record.old_cases == record.new_cases:
        pairing = (
            f"The audits share {format_count(record.paired_cases, 'case')}, of "
            f"{record.old_cases:,} in the old one and {record.new_cases:,} in the new."
        )
    return (
        f"{format_count(grew, 'gap')} grew, {shrank:,} shrank, and {unclear:,} cannot be told "
        f"apart. {pairing}"
    )


def list_caveats(record: DiffRecord) -> list[str]:
    """Return the obstacles to a pass that the headline of a failing diff leaves out."""
    obstacles = [record.useless or "", *record.obstacles] if record.outcome == "fail" else []
    return list(filter(None, obstacles))


def select_changes(record: DiffRecord, direction: str) -> list[Change]:
    """Return the regressions first, then the rates, each by the size of its change."""
    return sorted(
        (change for change in record.changes if change.direction == direction),
        key=lambda change: (
            not change.regression,
            not messages.is_rate(change.metric),
            -abs(change.change or 0),
        ),
    )


def format_change(change: Change | QualityChange) -> str:
    low, high = (messages.format_gap(bound, change.metric) for bound in (change.low, change.high))
    return f"{messages.format_gap_with_unit(change.change, change.metric)} ({low} to {high})"


def format_values(change: Change) -> str:
    """Return the group's own old and new rate, or mean score."""
    formatter = format_percent if messages.is_rate(change.metric) else format_number
    return f"{formatter(change.old_value)} to {formatter(change.new_value)}"


def format_gaps(change: Change) -> str:
    gaps = change.old_gap, change.new_gap
    return " to ".join(messages.format_gap(gap, change.metric) for gap in gaps)


def name_gap_change(change: Change) -> str:
    if change.regression:
        return "regression"
    return {"grew": "worse", "shrank": "better"}.get(change.direction, "no change shown")


def name_value_change(change: Change) -> str:
    """Return "better" or "worse" if the group's own error rate moved by its default tolerance."""
    if change.old_value is None or change.new_value is None:
        return ""
    metric, difference = get_metric(change.metric), change.new_value - change.old_value
    is_error_rate = change.metric in ("fpr", "fnr", "unanswered_rate")
    if not is_error_rate or abs(difference) < (metric.default_tolerance or 0):
        return ""
    return "worse" if difference > 0 else "better"


def name_quality_change(change: QualityChange) -> str:
    if change.regression:
        return "regression"
    if change.low is None or change.high is None or change.low <= 0 <= change.high:
        return "no change shown"
    return "better" if (change.low > 0) == (change.metric == "accuracy") else "worse"


def format_metric_title(record: DiffRecord, metric: str, target: str) -> str:
    """Return the title of `metric`, with the target if `record` has several."""
    has_several_targets = len({change.target for change in record.changes}) > 1
    return get_metric(metric).title + (f" ({target})" if has_several_targets else "")
