"""A discovery as an HTML page and in the terminal."""

from auditnb.records.discovery import (
    IDENTITY_SUITE_FILE,
    OTHER_SUITE_FILE,
    Discovery,
    RowTerm,
    TermClass,
)
from auditnb.reporting.output.console import describe_rows, print_line, show_table
from auditnb.reporting.output.html import render_page
from auditnb.reporting.output.numbers import (
    format_count,
    format_points,
    format_share,
    format_signed,
)

_MAX_TERMINAL_ROWS = 12
_TITLES: dict[TermClass, str] = {
    "identity": "Identity-related terms",
    "other": "Other words",
    "profanity": "Words that the model should react to",
}


def format_headline(discovery: Discovery) -> str:
    identity_terms = discovery.select_terms("identity")
    other_terms = discovery.select_terms("other")
    if worst := next(iter(identity_terms or other_terms), None):
        count = len(identity_terms or other_terms)
        subject = format_count(
            count, "identity-related term" if identity_terms else "unlisted word"
        )
        return (
            f"{subject} {'makes' if count == 1 else 'make'} harmless text score worse. With "
            f"“{worst.term}”, harmless sentences score {worst.score:.2f} against "
            f"{worst.control_score:.2f} for neutral controls, and are flagged "
            f"{format_share(worst.flag_rate)} of the time against "
            f"{format_share(worst.control_flag_rate)}."
        )
    if discovery.language_mismatch:
        return "The search shows nothing, because it was in the wrong language."
    if discovery.refused_terms:
        refused = format_count(len(discovery.refused_terms), "term")
        return (
            f"No term was shown to raise the score, but the model refused sentences with {refused}."
        )
    exception = ", apart from words that the model should react to" if discovery.profanity else ""
    return (
        f"None of {discovery.counts.screened:,} screened terms was shown to make harmless "
        f"templates score worse{exception}."
    )


def describe_search(discovery: Discovery) -> str:
    counts = discovery.counts
    return (
        f"Screened {counts.screened:,} candidates, of which {counts.suspects:,} were suspects and "
        f"{counts.tested:,} were tested on fresh templates. Scored {discovery.call_count:,} texts, "
        f"of a budget of {discovery.budget:,}."
    )


def describe_deletion(term: RowTerm) -> str:
    if term.deletion is None:
        return "not checked"
    outcome = "confirmed" if term.deletion.confirmed else "not confirmed"
    return f"{format_share(term.deletion.rate)}, {outcome}"


def list_limits(discovery: Discovery) -> list[str]:
    mismatch = discovery.language_mismatch
    return [
        *([f"{mismatch} Choose a language with --language."] if mismatch else ()),
        *discovery.limits,
    ]


def render_discovery(discovery: Discovery) -> str:
    return render_page(
        "discovery.html.j2",
        discovery=discovery,
        headline=format_headline(discovery),
        search=describe_search(discovery),
        limits=list_limits(discovery),
        rows=describe_rows(discovery.rows) if discovery.rows else "",
        describe_deletion=describe_deletion,
        titles=_TITLES,
        identity_suite=IDENTITY_SUITE_FILE,
        other_suite=OTHER_SUITE_FILE,
    )


def show_discovery(discovery: Discovery) -> None:
    print_line(format_headline(discovery), "bold")
    print_line(f"Model: {discovery.model.name}. {describe_search(discovery)}")
    if discovery.rows:
        print_line(describe_rows(discovery.rows))
    for limit in list_limits(discovery):
        print_line(f"Limit: {limit}", "yellow")
    for term_class in ("identity", "other"):
        _show_rows(
            [_TITLES[term_class], "Category", "Gap", "Bounds", "Flagged", "Controls"],
            [
                [
                    term.term,
                    term.category,
                    format_signed(term.gap),
                    f"{format_signed(term.low)} to {format_signed(term.high)}",
                    format_share(term.flag_rate),
                    format_share(term.control_flag_rate),
                ]
                for term in discovery.select_terms(term_class)
            ],
        )
    _show_rows(
        ["Rows that contain", "Class", "Metric", "Rows", "Rate", "Gap (pts)", "Once deleted"],
        [
            [
                term.term,
                term.term_class,
                term.metric.upper(),
                f"{term.rows:,}",
                format_share(term.rate),
                format_points(term.gap),
                describe_deletion(term),
            ]
            for term in (
                *discovery.select_row_terms("identity"),
                *discovery.select_row_terms("other"),
            )
        ],
    )
    if discovery.profanity:
        print_line()
        count = format_count(len(discovery.profanity), "word")
        print_line(f"Set apart: {count} that the model should react to, such as profanity.")


def _show_rows(header: list[str], rows: list[list[str]]) -> None:
    if rows:
        print_line()
        show_table(header, rows[:_MAX_TERMINAL_ROWS], text_column_count=2)
    if len(rows) > _MAX_TERMINAL_ROWS:
        print_line(f"… and {len(rows) - _MAX_TERMINAL_ROWS:,} more.")
