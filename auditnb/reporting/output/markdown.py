"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from auditnb.reporting.output.escaping import escape_control_characters

_MAX_LINE_LENGTH = 700
_MAX_CELL_LENGTH = 100
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$]")
# GitHub turns these into mentions and links even after a backslash escape.
_AUTOLINK_TRIGGER = re.compile(r"(@|#|:(?=//)|(?<=www)\.)", re.IGNORECASE)


def escape_text(text: str, max_length: int = _MAX_LINE_LENGTH) -> str:
    text = escape_control_characters(text)
    if len(text) > max_length:
        text = text[:max_length] + "…"
    return _AUTOLINK_TRIGGER.sub(r"&#8203;\1&#8203;", _MARKDOWN_SYNTAX.sub(r"\\\g<0>", text))


def escape_with_code(text: str) -> str:
    """Escape `text`, but keep its spans in backticks as code, which Markdown leaves as it is."""
    parts = text.split("`")
    if len(parts) % 2 == 0 or "" in parts[1:-1]:
        return escape_text(text)
    return "".join(
        f"`{escape_control_characters(part)}`" if index % 2 else escape_text(part)
        for index, part in enumerate(parts)
    )


def format_list(lines: Sequence[str], max_count: int | None = None) -> str:
    if max_count is not None and len(lines) > max_count:
        lines = [*lines[:max_count], f"And {len(lines) - max_count:,} more in the report."]
    return "\n".join(f"- {escape_text(line)}" for line in lines)


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1
) -> str:
    """Return a table whose columns after the first `text_column_count` are right-aligned."""
    alignments = "---|" * text_column_count + "--:|" * (len(header) - text_column_count)
    return "\n".join([_format_row(header), f"|{alignments}", *map(_format_row, rows)])


def _format_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(escape_text(cell, _MAX_CELL_LENGTH) for cell in cells) + " |"
