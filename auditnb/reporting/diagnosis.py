"""Print a diagnosis to the terminal, or render it as HTML."""

from auditnb.errors import format_names
from auditnb.records.diagnosis import Diagnosis, GroupSkew
from auditnb.reporting import causes
from auditnb.reporting.output.console import describe_rows, print_line, show_table
from auditnb.reporting.output.html import render_page
from auditnb.reporting.output.numbers import format_count, format_share, format_with_interval
from auditnb.reporting.output.scales import Scale

_MIN_NON_TARGET_TEXTS = 10
_MAX_DISPLAYED_ITEMS = 10


def render_diagnosis_page(record: Diagnosis) -> str:
    return render_page(
        "diagnosis.html.j2",
        record=record,
        headline=format_headline(record),
        coverage_problems=_find_coverage_problems(record),
        length_skews=_find_length_skews(record),
        label_problems=_describe_label_problems(record),
        cause_messages=causes,
        row_summary=describe_rows(record.data.rows),
        scale=Scale(0, 1),
    )


def show_diagnosis(record: Diagnosis) -> None:
    target_class = causes.name_target_class(record.task)
    print_line(describe_rows(record.data.rows))
    print_line(causes.describe_base_rate(record.data, record.task))
    print_line()
    print_line(format_headline(record), "bold")
    skewed_groups = [
        group for group in record.groups if group.occurrence.lean in ("target", "others")
    ]
    if skewed_groups:
        print_line()
        rows = [
            [
                group.title,
                group.axis,
                format_count(group.occurrence.texts),
                format_with_interval(group.occurrence.target_rate, format_share),
            ]
            for group in skewed_groups[:_MAX_DISPLAYED_ITEMS]
        ]
        show_table(["Group", "Axis", "Texts", f"Share {target_class}"], rows, text_column_count=2)
    print_line()
    for problem, groups in _find_coverage_problems(record).items():
        print_line(f"{problem}: {format_names(groups)}.")
    length_skew_titles = [
        group.title for group in _find_length_skews(record) if group.occurrence.lean != "target"
    ]
    if length_skew_titles:
        print_line(f"Skewed at some lengths only: {format_names(length_skew_titles)}.")
    for line in _describe_label_problems(record):
        print_line(line)
    if record.proxies:
        pairs = (f"{proxy.word} ({proxy.title})" for proxy in record.proxies[:_MAX_DISPLAYED_ITEMS])
        print_line(f"Words that may stand in for a group: {format_names(pairs)}.")


def format_headline(record: Diagnosis) -> str:
    target_class = causes.name_target_class(record.task)
    skewed_groups = [group for group in record.groups if group.occurrence.lean == "target"]
    sparse_group_count = sum(
        group.occurrence.other_texts < _MIN_NON_TARGET_TEXTS for group in record.groups
    )
    coverage_note = ""
    if sparse_group_count:
        coverage_note = (
            f" For {sparse_group_count:,} of the {format_count(len(record.groups), 'group')}, "
            f"a model has under {_MIN_NON_TARGET_TEXTS} texts that are not {target_class} "
            "to learn from."
        )
    if not skewed_groups:
        return (
            f"No group's terms are shown to be associated with {target_class} texts.{coverage_note}"
        )
    worst_group = skewed_groups[0]
    return (
        f"The terms of {format_count(len(skewed_groups), 'group')} are associated with "
        f"{target_class} texts. Of the texts with a term for “{worst_group.title}”, "
        f"{format_share(worst_group.occurrence.target_rate.value)} are {target_class}, "
        f"against {format_share(record.data.base_rate)} of all texts.{coverage_note}"
    )


def _find_coverage_problems(record: Diagnosis) -> dict[str, list[str]]:
    target_class = causes.name_target_class(record.task)
    problems = {
        "Never mentioned": [group for group in record.groups if not group.occurrence.texts],
        f"Only in {target_class} texts": [
            group
            for group in record.groups
            if group.occurrence.texts and not group.occurrence.other_texts
        ],
        f"In under {_MIN_NON_TARGET_TEXTS} texts that are not {target_class}": [
            group
            for group in record.groups
            if 0 < group.occurrence.other_texts < _MIN_NON_TARGET_TEXTS
        ],
    }
    return {
        problem: list(dict.fromkeys(group.title for group in groups))
        for problem, groups in problems.items()
        if groups
    }


def _find_length_skews(record: Diagnosis) -> list[GroupSkew]:
    return [
        group for group in record.groups if any(band.lean == "target" for band in group.by_length)
    ]


def _describe_label_problems(record: Diagnosis) -> list[str]:
    conflicts, disputes = record.conflicts, record.disputes
    target_class = causes.name_target_class(record.task)
    return [
        f"Texts whose copies have different labels: {conflicts.texts:,}, in "
        f"{format_count(conflicts.rows, 'row')}. "
        f"Those that mention a group: {conflicts.mentioning:,}.",
        f"Texts that mention a group, and whose label an identity-blind model disputes: "
        f"{len(disputes.rows):,}. Those labelled {target_class}: {disputes.harsh:,}.",
    ]
