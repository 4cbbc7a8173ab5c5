"""Terminal output that never interprets users' text as markup or as an escape sequence."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from auditnb.records.rows import RowCounts
from auditnb.reporting.output.escaping import escape_control_characters


def _create_console() -> Console:
    console = Console(highlight=False)
    # A log or a pipe has no width, and truncating a cell would lose a number.
    return console if console.is_terminal else Console(highlight=False, width=200)


def print_line(line: str = "", style: str = "") -> None:
    _create_console().print(Text(escape_control_characters(line), style=style), soft_wrap=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1
) -> None:
    """Print a table whose columns after the first `text_column_count` are right-aligned."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        table.add_column(
            Text(escape_control_characters(title)),
            justify="left" if index < text_column_count else "right",
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
    _create_console().print(table)


def describe_rows(rows: RowCounts) -> str:
    exclusions = "".join(
        f", {count:,} left out ({reason})" for reason, count in rows.left_out.items()
    )
    return " ".join([f"Rows: {rows.read:,} read, {rows.used:,} used{exclusions}.", *rows.notes])
