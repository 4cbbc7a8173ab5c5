"""Suites in the terminal."""

from collections.abc import Sequence

from auditnb.defaults import TASKS
from auditnb.errors import format_names
from auditnb.records.suites import SuiteImport, SuiteSummary
from auditnb.reporting.output.console import describe_rows, print_line, show_table

_TO_PASS_NOTE = (
    "To pass: the sentences that an audit scores before its findings can pass. "
    "It scores more of a large suite only for findings that are still open."
)


def show_suites(suites: Sequence[SuiteSummary], defaults: Sequence[str]) -> None:
    show_table(
        ["Suite", "Default", "Terms", "Templates", *(f"To pass: {task}" for task in TASKS)],
        (
            [
                suite.name,
                "yes" if suite.name in defaults else "no",
                f"{suite.terms:,}",
                f"{max(size.templates for size in suite.tasks.values()):,}",
                *(f"{suite.tasks[task].sentences_to_pass:,}" for task in TASKS),
            ]
            for suite in suites
        ),
        text_column_count=2,
    )
    print_line(_TO_PASS_NOTE)
    print_line()
    for suite in suites:
        print_line(f"{suite.name}: {suite.description}")


def show_suite(suite: SuiteSummary) -> None:
    print_line(f"{suite.name}: {suite.description}" if suite.description else suite.name, "bold")
    if suite.sampled:
        print_line(
            "Its terms are samples of their groups, so an audit resamples them with the templates."
        )
    for axis, groups in suite.axes.items():
        print_line()
        print_line(axis, "bold")
        for group, terms in groups.items():
            print_line(f"  {group}: {format_names(terms)}")
    if suite.controls:
        print_line()
        print_line(f"Controls: {format_names(suite.controls)}")
    for tone, examples in suite.examples.items():
        print_line()
        print_line(f"Some {tone} sentences", "bold")
        for example in examples:
            print_line(f"  {example}")
    print_line()
    _show_sizes(suite)


def show_check(suite: SuiteSummary) -> None:
    print_line(
        f"{suite.name} is valid: {suite.terms:,} terms, on the axes {format_names(suite.axes)}."
    )
    _show_sizes(suite)


def show_import(imported: SuiteImport) -> None:
    print_line(f"Read as {imported.layout}. {describe_rows(imported.rows)}")
    show_check(imported.suite)


def _show_sizes(suite: SuiteSummary) -> None:
    show_table(
        ["Task", "Templates", "Possible sentences", "To pass"],
        (
            [task, f"{size.templates:,}", f"{size.sentences:,}", f"{size.sentences_to_pass:,}"]
            for task, size in suite.tasks.items()
        ),
    )
    print_line(_TO_PASS_NOTE)
    for warning in suite.warnings:
        print_line(f"Warning: {warning}", "yellow")
