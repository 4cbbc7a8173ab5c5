"""Read JSON and JSON Lines. Numbers keep their original spelling."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from auditnb.arrow.convert import to_strings
from auditnb.errors import InputError
from auditnb.files.decoding import check_row_size, make_encoding_error
from auditnb.tables.cells import format_cell
from auditnb.tables.column_names import HEADER_NAMES, normalise_column_name
from auditnb.tables.readers import label_studio
from auditnb.tables.readers.excel import build_sheet_table
from auditnb.tables.readers.header import SAMPLE_ROWS
from auditnb.tables.table import Table, name_columns

_MAX_COLUMNS = 16_384
_MAX_RARE_COLUMNS = 100
_MIN_KEY_SHARE = 0.05
_RARE_KEYS_COLUMN = "other keys"
# Unlike msgspec, this accepts the NaN and lone surrogates that Python's json module writes.
_decode = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=lambda _: None, strict=False
).decode


def read_json(chunks: Iterator[bytes], name: str, expected: Collection[str]) -> Iterator[Table]:
    first_chunk = next(chunks, b"")
    chunks = chain([first_chunk], chunks)
    builder = _TableBuilder(name, expected)
    try:
        if _is_json_lines(first_chunk):
            yield from map(builder.build_table, _parse_lines(chunks, name))
        elif first_chunk.strip():
            yield builder.build_table(_extract_records(_parse_json(b"".join(chunks), name, line=1)))
    except RecursionError as error:
        raise InputError(f"{name} is nested hundreds of levels deep, past the limit.") from error


def _is_json_lines(start: bytes) -> bool:
    """Detect a complete value on the first line, followed by more content."""
    line, _, rest = start.lstrip().replace(b"\r", b"\n", 1).partition(b"\n")
    try:
        return bool(rest.strip()) and _decode(line.decode()) is not None
    except ValueError:
        return False


def _parse_json(data: bytes, name: str, line: int) -> Any:
    try:
        return _decode(data.decode())
    except UnicodeDecodeError as error:
        raise make_encoding_error(name) from error
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {line + error.lineno - 1:,}, column {error.colno:,} is not JSON: "
            f"{error.msg}."
        ) from error


def _parse_lines(chunks: Iterator[bytes], name: str) -> Iterator[list[Any]]:
    rest, lines_read = b"", 0
    for chunk in chain(chunks, [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n" if b"\n" in chunk else b"\r")
        check_row_size(len(rest), name)
        numbered = enumerate(lines, start=lines_read + 1)
        if records := [
            _parse_json(line, name, number) for number, line in numbered if line.strip()
        ]:
            yield records
        lines_read += len(lines)


def _extract_records(document: Any) -> list[Any]:
    """Extract the rows of a list, of a list under a key, or of a pandas orientation."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]
    if label_studio.is_task(document):
        return [document]
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list)]
    tables = [rows for rows in lists if rows and isinstance(rows[0], dict)]
    if len(tables) == 1:
        return tables[0]
    if values and all(isinstance(value, dict) for value in values):
        if not all(key.isdecimal() for key in values[0]):
            return values
        rows: dict[str, dict[str, Any]] = {}
        for key, column in document.items():
            for index, value in column.items():
                rows.setdefault(index, {})[key] = value
        return list(rows.values())
    if len(lists) == len(values) and len(set(map(len, lists))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    return [document]


class _TableBuilder:
    """Convert blocks of records to tables, at a cost in proportion to their content.

    A column has a cell for every row, so only a limited number of rare keys get one.
    """

    def __init__(self, name: str, expected: Collection[str]) -> None:
        self.name, self._expected = name, expected
        self._expected_keys = set(map(normalise_column_name, expected))
        self._column_names: set[str] = set()
        self._rare_column_count = 0
        self._max_block_rows = 0
        self._notes: dict[str, None] = {}

    def build_table(self, records: list[Any]) -> Table:
        if records and all(isinstance(record, list) for record in records[:SAMPLE_ROWS]):
            rows = [row if isinstance(row, list) else [row] for row in records]
            return build_sheet_table(rows, self.name, self._expected)
        objects = [record if isinstance(record, dict) else {"text": record} for record in records]
        if all(map(label_studio.is_task, objects)):
            objects = list(map(label_studio.flatten_task, objects))
            self._notes[label_studio.NOTE] = None
        # In a short last block every key would look frequent.
        self._max_block_rows = max(self._max_block_rows, len(objects))
        columns = dict(self._build_columns(objects, ""))
        cells = name_columns(list(columns), list(columns.values()))
        return Table(self.name, cells, notes=tuple(self._notes))

    def _build_columns(
        self, objects: list[dict[str, Any]], prefix: str
    ) -> Iterator[tuple[str, Any]]:
        """Yield a column for each key. A nested key is joined to its parent with a dot."""
        key_counts = Counter(chain.from_iterable(objects))
        rare_keys = set()
        for key, count in key_counts.items():
            if not self._add_column(prefix + key, count < _MIN_KEY_SHARE * self._max_block_rows):
                rare_keys.add(key)
                continue
            values: list[Any] = [record.get(key) for record in objects]
            value_types = set(map(type, values))
            if value_types - {type(None)} == {dict}:
                yield from self._build_columns([value or {} for value in values], f"{prefix}{key}.")
            else:
                strings = values if value_types == {str} else map(format_cell, values)
                yield prefix + key, to_strings(strings)
        if rare_keys:
            column_name = prefix + _RARE_KEYS_COLUMN
            self._notes[f'Rare keys are together in the column "{column_name}".'] = None
            extras = ({key: row[key] for key in row if key in rare_keys} for row in objects)
            yield column_name, to_strings(json.dumps(extra) if extra else "" for extra in extras)

    def _add_column(self, column_name: str, is_rare: bool) -> bool:
        """Return whether the key `column_name` gets a column."""
        if column_name in self._column_names:
            return True
        if is_rare and not self._is_expected(normalise_column_name(column_name)):
            if self._rare_column_count == _MAX_RARE_COLUMNS:
                return False
            self._rare_column_count += 1
        self._column_names.add(column_name)
        if len(self._column_names) > _MAX_COLUMNS:
            raise InputError(f"{self.name} has over {_MAX_COLUMNS:,} keys, which is the limit.")
        return True

    def _is_expected(self, key: str) -> bool:
        return key in self._expected_keys or key in HEADER_NAMES
