"""Formats with one record per line and no quoting: plain lines, and fastText."""

import re
from collections.abc import Iterator
from itertools import chain

from auditnb.arrow.convert import to_strings
from auditnb.files.decoding import check_row_size, make_encoding_error
from auditnb.tables.cells import LIST_SEPARATOR
from auditnb.tables.table import Table

_LABEL_PREFIX = "__label__"
_LABEL = rf'{_LABEL_PREFIX}[^\s,;|"]+'
FASTTEXT_START = re.compile(rf"\s*{_LABEL} ".encode())
# Some published files have a comma between the labels and the text.
_LEADING_LABELS = re.compile(rf"\s*((?:{_LABEL}(?:\s+|$))*)(?:, )?")


def split_lines(chunks: Iterator[bytes], name: str) -> Iterator[list[str]]:
    """Yield the complete lines of each chunk. Only CR and LF end a line."""
    remainder = b""
    for chunk in chain(chunks, [None]):
        data = remainder + (chunk or b"")
        # A final CR waits for the next chunk, which may start with its LF.
        end = len(data) if chunk is None else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        remainder = data[end:]
        check_row_size(len(remainder), name)
        try:
            lines = [line.decode() for line in data[:end].splitlines()]
        except UnicodeDecodeError as error:
            raise make_encoding_error(name) from error
        yield lines


def read_lines(chunks: Iterator[bytes], name: str, column: str) -> Iterator[Table]:
    """Read each line as a row of `column`. Blank lines count, so that two files stay aligned."""
    blank_count = 0
    is_first_line = True
    for lines in split_lines(chunks, name):
        rows: list[str] = []
        for line in lines:
            if not line.strip():
                blank_count += 1  # held back, since blank lines at the end are not rows
            elif not (is_first_line and line.strip().casefold() in (column, f"{column}s")):
                rows += [""] * blank_count + [line]
                blank_count = 0
            is_first_line = False
        yield Table(name, {column: to_strings(rows)})


def read_fasttext(chunks: Iterator[bytes], name: str) -> Iterator[Table]:
    for lines in split_lines(chunks, name):
        matches = [
            match for line in lines if line.strip() and (match := _LEADING_LABELS.match(line))
        ]
        labels = (
            LIST_SEPARATOR.join(label.removeprefix(_LABEL_PREFIX) for label in match[1].split())
            for match in matches
        )
        texts = (match.string[match.end() :] for match in matches)
        yield Table(name, {"label": to_strings(labels), "text": to_strings(texts)})
