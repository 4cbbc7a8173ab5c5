"""Read CSV and TSV in blocks.

Arrow parses a block whose quotes and row lengths are regular. With an unmatched quote it
would merge the following rows, so other blocks go to a slower parser that treats it as a
literal.
"""

import re
from collections.abc import Collection, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from auditnb.arrays import Ints
from auditnb.arrow.convert import decode_utf8_strings, to_arrow, to_strings
from auditnb.errors import InputError
from auditnb.files.decoding import check_row_size, make_encoding_error
from auditnb.tables.cells import concatenate_chunks, is_blank
from auditnb.tables.column_content import is_free_text
from auditnb.tables.formulas import has_unescaped_formula, unescape_formulas
from auditnb.tables.readers.header import (
    SAMPLE_ROWS,
    count_names,
    find_modal_width,
    is_filled,
    locate_header,
)
from auditnb.tables.table import Table, name_columns

Columns = list[pa.Array]

_DELIMITERS = (b"\t", b";", b"|", b",")  # a tie goes to the rarest in prose
_NO_DELIMITER = b"\x1f"
_SAMPLE_BYTES = 1 << 18
_QUOTE = ord('"')


def read_delimited(
    chunks: Iterator[bytes],
    name: str,
    suffix: str,
    expected: Collection[str],
    delimiter: bytes | None,
) -> Iterator[Table]:
    data = b""
    for chunk in chunks:
        data += chunk
        if len(data) > _SAMPLE_BYTES and re.search(rb"[\r\n]+[^\r\n]++[\r\n]", data):
            break
        check_row_size(len(data), name)
    delimiter = delimiter or _find_delimiter(data, suffix)
    sample = _sample_rows(data, delimiter)
    if not sample:
        return
    header_location = locate_header([row for row, _ in sample], expected)
    start = sample[header_location.skip_rows - 1][1] if header_location.skip_rows else 0
    records = [row for row, _ in sample[header_location.skip_rows :]]
    width = len(header_location.header)
    reader = _BlockReader(name, delimiter, width, _ends_with_free_text(records, width))
    may_be_escaped = header_location.skip_rows == 1 and _is_fully_quoted(data[:start], delimiter)
    data = data[start:]
    for next_chunk in chain(chunks, [None]):
        columns, consumed_bytes = reader.read_block(data, final=next_chunk is None)
        header = header_location.header
        if may_be_escaped:
            header = unescape_formulas(to_strings(header)).to_pylist()
            if b"\"'" in data and not any(map(has_unescaped_formula, columns)):
                columns = list(map(unescape_formulas, columns))
        notes = (*header_location.notes, *reader.notes)
        yield Table(name, name_columns(header, columns), header_location.skip_rows > 0, notes)
        check_row_size(len(data) - consumed_bytes, name)
        data = data[consumed_bytes:] + (next_chunk or b"")


def _parse_records(data: bytes, delimiter: bytes, final: bool) -> Iterator[tuple[list[bytes], int]]:
    """Yield each record and its end offset. Quotes count only if they enclose a whole cell."""
    escaped_delimiter = re.escape(delimiter)
    quoted_pattern = rb'(?: *+"((?:[^"]++|"")*+)%s *+(?=[%s\r\n]|\Z)|' % (
        b'"' if final else b'"?',
        escaped_delimiter,
    )
    cell_pattern = re.compile(
        quoted_pattern
        + rb"([^%s\r\n]*+))(%s|\r\n|\r|\n|\Z)" % (escaped_delimiter, escaped_delimiter)
    )
    record = []
    for cell in cell_pattern.finditer(data):
        quoted_content, unquoted_content, end = cell.groups()
        if not end and not final:
            return
        record.append(
            unquoted_content if quoted_content is None else quoted_content.replace(b'""', b'"')
        )
        if end != delimiter:
            if record != [b""] or quoted_content is not None:
                yield record, cell.end()
            record = []


def _sample_rows(data: bytes, delimiter: bytes) -> list[tuple[list[str], int]]:
    """Return the first non-blank rows, each with its end offset."""
    sample: list[tuple[list[str], int]] = []
    for record, end in islice(_parse_records(data, delimiter, final=True), 20 * SAMPLE_ROWS):
        if len(sample) == SAMPLE_ROWS or (len(sample) > 1 and end > _SAMPLE_BYTES):
            break
        if is_filled(row := [cell.decode(errors="replace") for cell in record]):
            sample.append((row, end))
    return sample


def _find_delimiter(data: bytes, suffix: str) -> bytes:
    """Select the delimiter that yields a header, or else the most regular row length."""
    suffix_delimiter = {".csv": b",", ".tsv": b"\t"}.get(suffix)

    def score_delimiter(delimiter: bytes) -> tuple[int, float]:
        rows = [row for row, _ in _sample_rows(data, delimiter)] if delimiter in data else []
        if not rows:
            return 0, 0
        width, share = find_modal_width(rows)
        headers = [row for row in rows[:20] if len(row) > 1]
        name_count = max(map(count_names, headers), default=0)
        min_share = 0.5 if delimiter in (suffix_delimiter, b"\t") else 0.8
        is_prose = delimiter in b",;" and not suffix_delimiter and _is_followed_by_spaces(rows)
        is_regular = width > 1 and share >= min_share and not is_prose
        return name_count if name_count > 1 else 0, share if is_regular else 0

    scores = {delimiter: score_delimiter(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if any(scores[best]) else _NO_DELIMITER


def _is_followed_by_spaces(rows: list[list[str]]) -> bool:
    """Detect punctuation, as in "Well, it was fine", rather than a delimiter."""
    return sum(row[-1].startswith(" ") for row in rows) > len(rows) / 2


def _is_fully_quoted(header_line: bytes, delimiter: bytes) -> bool:
    """Detect the dialect that `write_table` writes, which alone has escaped formulas."""
    cell = rb'"(?:[^"]++|"")*+"'
    pattern = rb"%s(?:%s%s)*+\r?\n" % (cell, re.escape(delimiter), cell)
    return re.fullmatch(pattern, header_line) is not None


def _ends_with_free_text(records: list[list[str]], width: int) -> bool:
    """Detect that the last column alone is prose, so that an extra delimiter must be in it."""
    rows = [row for row in records if len(row) >= width]
    is_prose = [
        is_free_text([row[index].strip() for row in rows if row[index].strip()])
        for index in range(width)
    ]
    return width > 1 and is_prose[-1] and not any(is_prose[:-1])


class _BlockReader:
    def __init__(self, name: str, delimiter: bytes, width: int, ends_with_free_text: bool) -> None:
        self.ends_with_free_text = ends_with_free_text
        self.notes: list[str] = []
        self.name, self.delimiter, self.width = name, delimiter, width
        self.rows_read = 0

    def read_block(self, data: bytes, final: bool) -> tuple[Columns, int]:
        """Parse the complete records in `data`. Return their columns and their size in bytes."""
        columns, consumed_bytes = self._read_with_arrow(data, final) or self._read_leniently(
            data, final
        )
        if self.width > 1 and (blank := is_blank(columns[0])).any():
            for column in columns[1:]:
                blank &= is_blank(column)
            columns = [column.filter(to_arrow(~blank)) for column in columns]
        self.rows_read += len(columns[0])
        return columns, consumed_bytes

    def _read_with_arrow(self, data: bytes, final: bool) -> tuple[Columns, int] | None:
        lines_end = len(data) if final else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        lines = np.frombuffer(data, np.uint8, lines_end)
        quotes = np.flatnonzero(lines == _QUOTE)
        end = lines_end
        while not final and (quote_count := int(np.searchsorted(quotes, end))) % 2:
            end = data.rfind(b"\n", 0, quotes[quote_count - 1]) + 1
        quoted = None
        if _quotes_enclose_cells(lines[:end], quotes[quotes < end], self.delimiter):
            quoted = self._parse_csv(data, end, quoting=True)
        # Many programs write TSV and plain lines with no quoting at all.
        if self.delimiter not in b",;|" and len(quotes):
            unquoted = self._parse_csv(data, lines_end, quoting=False)
            if unquoted and (not quoted or _has_merged_records(quoted, unquoted)):
                return unquoted, lines_end
        return (quoted, end) if quoted else None

    def _parse_csv(self, data: bytes, end: int, quoting: bool) -> Columns | None:
        names = [str(index) for index in range(self.width)]
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(data).slice(0, end)),
                csv.ReadOptions(column_names=names, block_size=end + 1, use_threads=False),
                csv.ParseOptions(
                    delimiter=self.delimiter.decode(),
                    quote_char=quoting and '"',
                    newlines_in_values=True,
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        return [concatenate_chunks(column.chunks) for column in table.columns]

    def _read_leniently(self, data: bytes, final: bool) -> tuple[Columns, int]:
        rows: list[list[bytes]] = []
        consumed_bytes = 0
        for record, end in _parse_records(data, self.delimiter, final):
            if any(cell.strip() for cell in record[self.width :]):
                line = data[consumed_bytes:end].rstrip(b"\r\n")
                record[self.width - 1 :] = [self._join_extra_cells(record, line, len(rows))]
            rows.append(record + [b""] * (self.width - len(record)))
            consumed_bytes = end
        columns = [decode_utf8_strings([row[index] for row in rows]) for index in range(self.width)]
        try:
            for column in columns:
                column.validate(full=True)
        except pa.ArrowInvalid as error:
            raise make_encoding_error(self.name) from error
        return columns, consumed_bytes

    def _join_extra_cells(self, record: list[bytes], line: bytes, index_in_block: int) -> bytes:
        """Return the rest of `line` as its last cell, or raise if that could be wrong."""
        last_cell = self.delimiter.join(record[self.width - 1 :])
        delimiter = repr(self.delimiter.decode())
        # The comparison fails if one of these cells was quoted, and so is a cell of its own.
        if not (self.ends_with_free_text and line.endswith(last_cell)):
            raise InputError(
                f"{self.name}, row {self.rows_read + index_in_block + 1:,} has {len(record)} "
                f"cells where {self.width} were expected. Put double quotes around a text that "
                f"holds {delimiter}, and double any quote inside it."
            )
        self.notes = [f"An extra {delimiter} in a row was read as part of its last column."]
        return last_cell


def _quotes_enclose_cells(data: NDArray[np.uint8], quotes: Ints, delimiter: bytes) -> bool:
    """Whether quotes open only at the start of a cell, close only at its end, or are doubled."""
    is_edge = np.zeros(256, bool)
    is_edge[list(delimiter + b'"\r\n')] = True
    neighbours = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    return len(quotes) % 2 == 0 and bool(is_edge[data.take(neighbours, mode="clip")].all())


def _has_merged_records(quoted: Columns, unquoted: Columns) -> bool:
    """Detect that quoting merged records: without it there are more rows but no new label."""
    return len(unquoted[0]) > len(quoted[0]) and any(
        pc.all(pc.is_in(unquoted_column, value_set=quoted_column)).as_py()
        for quoted_column, unquoted_column in zip(quoted, unquoted, strict=True)
    )
