"""A user's table, with each cell available as the string in the file."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrays import Floats, Ints
from auditnb.arrow.convert import (
    get_string_buffers,
    take_rows,
    to_arrow,
    to_bools,
    to_floats,
    to_ints,
    to_string_scalar,
    to_strings,
)
from auditnb.errors import InputError, format_names
from auditnb.tables.cells import (
    MISSING_MARKERS,
    concatenate_chunks,
    format_cell_for_error,
    is_blank,
    is_typed,
    to_text_column,
)
from auditnb.tables.column_names import normalise_column_name

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Table:
    name: str
    """The source's name in messages and reports. Never an absolute path."""
    cells: dict[str, pa.Array]
    """Strings, or the numbers and booleans of a typed source, which are formatted on demand."""
    has_header: bool = True
    """Without a header, the columns are called 1, 2 and so on."""
    notes: tuple[str, ...] = ()
    path: Path | None = field(default=None, repr=False)
    source_indices: Ints | None = field(default=None, repr=False)
    """Each row's index in the source. None means the same as its index here."""
    class_columns: frozenset[str] = frozenset()
    """The columns whose class ids were decoded to names. In them, -1 means unlabelled."""

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    @property
    def num_rows(self) -> int:
        return len(next(iter(self.cells.values()), ()))

    @property
    def row_indices(self) -> Ints:
        return np.arange(self.num_rows) if self.source_indices is None else self.source_indices

    def get_column(self, name: str) -> pa.Array:
        """Return a column as strings. A block of JSON may lack it, and then it is all empty."""
        if name not in self.cells:
            return pa.repeat(to_string_scalar(""), self.num_rows)
        if not is_typed(self.cells[name]):
            return self.cells[name]
        codes, distinct_cells = self._encode_column(name)
        return take_rows(distinct_cells, codes)

    def encode_column(self, name: str) -> tuple[Ints, list[str]]:
        """Dictionary-encode a column: return each row's code, and the distinct cells."""
        codes, distinct_cells = self._encode_column(name)
        return codes, distinct_cells.to_pylist()

    def _encode_column(self, name: str) -> tuple[Ints, pa.Array]:
        encoded = self.cells[name].dictionary_encode(null_encoding="encode")
        return to_ints(encoded.indices), to_text_column(encoded.dictionary)

    def parse_numbers(self, name: str) -> Floats:
        """Parse a column as floats, with NaN for an empty cell or a marker such as NA."""
        stored = self.cells[name] if name in self.cells else self.get_column(name)
        if is_typed(stored) and not pa.types.is_boolean(stored.type):
            values = _cast_to_floats(stored)
            if not np.isinf(values).any():
                return values
        cells = self.get_column(name)
        with suppress(pa.ArrowInvalid):
            if np.isfinite(values := to_floats(cells)).all():
                return values.copy()
        filled_rows = np.flatnonzero(~is_blank(cells))
        strings = pc.utf8_trim_whitespace(cells.take(to_arrow(filled_rows)))
        values = np.full(len(cells), np.nan)
        values[filled_rows] = _parse_numbers(strings)
        is_unparsed = ~np.isfinite(values[filled_rows])
        unparsed = pc.utf8_lower(strings.filter(to_arrow(is_unparsed)))
        is_missing = to_bools(pc.is_in(unparsed, value_set=to_strings(MISSING_MARKERS)))
        if len(invalid_rows := filled_rows[is_unparsed][~is_missing]):
            example = format_cell_for_error(cells[int(invalid_rows[0])].as_py())
            raise InputError(
                f'{self.name}, row {self.row_indices[invalid_rows[0]] + 1:,}: column "{name}" '
                f"holds {example}, which is not a number. "
                "Correct the cell, or leave it empty."
            )
        return values

    def find_column(self, column: str | int, option: str) -> str:
        """Resolve a header name in any case, or a number from 1. An error names `option`."""
        name_or_number = str(column).strip()
        if isinstance(column, str):
            if name_or_number in self.cells:
                return name_or_number
            matches = [
                name
                for name in self.cells
                if normalise_column_name(name) == normalise_column_name(name_or_number)
            ]
            if len(matches) == 1:
                return matches[0]
        if name_or_number.isdecimal() and 1 <= int(name_or_number) <= len(self.cells):
            return self.columns[int(name_or_number) - 1]
        raise self.make_column_error(f'has no column "{column}"', option)

    def make_column_error(self, problem: str, option: str) -> InputError:
        prefix = "Its columns are" if self.has_header else "It has no header, so its columns are"
        return InputError(
            f"{self.name} {problem}. {prefix}: {format_names(self.cells)}. "
            f"Choose one with {option}."
        )

    def take_rows(self, rows: Sequence[int] | Ints) -> Table:
        row_indices = np.asarray(rows, np.int64)
        indices = to_arrow(row_indices)
        cells = {name: column.take(indices) for name, column in self.cells.items()}
        return replace(self, cells=cells, source_indices=self.row_indices[row_indices])

    def slice_rows(self, start: int, end: int) -> Table:
        cells = {name: column[start:end] for name, column in self.cells.items()}
        return replace(self, cells=cells, source_indices=self.row_indices[start:end])

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file, or of the cells where there is no file."""
        if self.path is not None:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        digest = hashlib.sha256()
        for column in (to_strings(self.cells), *self.cells.values()):
            for part in (
                [_cast_to_floats(column)] if is_typed(column) else get_string_buffers(column)
            ):
                digest.update(np.asarray(part).data)
        return digest.hexdigest()


def _cast_to_floats(values: pa.Array) -> Floats:
    not_a_number = to_string_scalar("nan").cast(pa.float64())
    return to_floats(pc.coalesce(values.cast(pa.float64(), safe=False), not_a_number)).copy()


def _parse_numbers(strings: pa.Array) -> Floats:
    """Parse `strings` as floats, with NaN for an invalid one."""
    try:
        return to_floats(strings)
    except pa.ArrowInvalid:
        for pattern, replacement in ((",", "."), ("−", "-"), (r"\s*%$", "e-2")):
            strings = pc.replace_substring_regex(strings, pattern, replacement)
        parsable = pc.if_else(
            pc.match_substring_regex(strings, _NUMBER), strings, to_string_scalar("nan")
        )
        return to_floats(parsable)


def join_tables(blocks: list[Table]) -> Table:
    """Concatenate consecutive blocks of one source."""
    if len(blocks) == 1:
        return blocks[0]
    names = dict.fromkeys(name for block in blocks for name in block.cells)
    return replace(
        blocks[0],
        cells={
            name: concatenate_chunks(
                [
                    block.cells[name] if name in block.cells else block.get_column(name)
                    for block in blocks
                ]
            )
            for name in names
        },
        notes=tuple(dict.fromkeys(note for block in blocks for note in block.notes)),
        source_indices=np.concatenate([block.row_indices for block in blocks]),
    )


def name_columns(header: Sequence[str], columns: Sequence[pa.Array]) -> dict[str, pa.Array]:
    """Key `columns` by name. An unnamed one gets its number, and a duplicate a suffix."""
    cells: dict[str, pa.Array] = {}
    for number, (header_cell, column) in enumerate(zip(header, columns, strict=True), start=1):
        name = header_cell.strip() or str(number)
        while name in cells:
            name = f"{name} ({number})"
        cells[name] = column
    return cells
