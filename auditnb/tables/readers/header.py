"""Locate the header row of a grid of cells."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from auditnb.tables.column_names import HEADER_NAMES, normalise_column_name

Row = Sequence[str]

SAMPLE_ROWS = 500
_MAX_TITLE_ROWS = 20
_MAX_NAME_LENGTH = 64
_TYPED_VALUE = re.compile(r"[+-]?[\d.,]*\d(e[+-]?\d+)?%?|true|false", re.IGNORECASE)


@dataclass(frozen=True)
class HeaderLocation:
    header: list[str]
    """One name for each column, empty where the column has none."""
    skip_rows: int
    """The number of non-blank rows before the first record."""
    notes: tuple[str, ...] = ()


def is_filled(row: Row) -> bool:
    return any(cell.strip() for cell in row)


def find_modal_width(rows: Sequence[Row]) -> tuple[int, float]:
    """Return the most common row length, and the fraction of `rows` that have it."""
    count, width = max((count, width) for width, count in Counter(map(len, rows)).items())
    return width, count / len(rows)


def count_names(row: Row, names: Collection[str] = ()) -> int:
    """Count the cells of `row` that are common column names or are in `names`."""
    normalised = {normalise_column_name(cell) for cell in row if len(cell) <= _MAX_NAME_LENGTH}
    return sum(cell in HEADER_NAMES or cell in names for cell in normalised)


def locate_header(rows: Sequence[Row], expected: Collection[str] = ()) -> HeaderLocation:
    """Locate the header among the first non-blank `rows`. `expected` has the user's column
    names.
    """
    names = {normalise_column_name(name) for name in expected if not name.isdecimal()}
    width, _ = find_modal_width(rows)
    top_rows = rows[:_MAX_TITLE_ROWS]
    filled_counts = [sum(bool(cell.strip()) for cell in row) for row in top_rows]
    first_full_index = next(
        (index for index, count in enumerate(filled_counts) if count >= min(width, 2)), 0
    )

    # A title row may contain a common name too, so select the row with the most names.
    name_counts = [
        count_names(row, names) and count_names(_select_unique_cells(row, rows[index + 1 :]), names)
        for index, row in enumerate(top_rows)
    ]
    candidates = [
        index
        for index, count in enumerate(name_counts)
        if count > 1
        or (
            count
            and (index == first_full_index or (index < first_full_index and not top_rows[index][0]))
        )
    ]
    notes = []
    if candidates:
        index = max(
            candidates, key=lambda index: (name_counts[index], filled_counts[index], -index)
        )
    elif _differs_from_records(rows[first_full_index], rows[first_full_index + 1 :]):
        index = first_full_index
        notes.append("The first row was taken as the header.")
    else:
        return HeaderLocation([""] * width, skip_rows=0)
    if index:
        notes.append(f"Skipped {index} title {'row' if index == 1 else 'rows'} above the header.")
    header, following_rows = list(rows[index]), rows[index + 1 :]
    if following_rows and all(
        len(row) == len(header) + 1 and row[0].isdecimal() and row[-1] for row in following_rows
    ):
        header.insert(0, "")  # R writes no header cell for its row numbers
    return HeaderLocation(header, index + 1, tuple(notes))


def _get_column_values(rows: Sequence[Row], index: int) -> list[str]:
    return [cell for row in rows if index < len(row) and (cell := row[index].strip().casefold())]


def _select_unique_cells(row: Row, following_rows: Sequence[Row]) -> list[str]:
    """Return the cells of `row` that do not recur in their column, and so may be names."""
    records = [other for other in following_rows if other != row]
    return [
        cell
        for index, cell in enumerate(row)
        if cell.strip().casefold() not in _get_column_values(records, index)
    ]


def _differs_from_records(row: Row, following_rows: Sequence[Row]) -> bool:
    """Detect a header with no common name. If uncertain return False, so no record is lost."""
    cells = [cell.strip().casefold() for cell in row]
    columns = [_get_column_values(following_rows, index) for index in range(len(cells))]
    typed_columns = [
        bool(column) and all(map(_TYPED_VALUE.fullmatch, column)) for column in columns
    ]
    if len(cells) > 1 and not all(typed_columns):
        numbers = [str(index) for index in range(len(cells))]
        if cells in (numbers, ["", *numbers[:-1]]):
            return True  # pandas' default column names
    if any(map(_TYPED_VALUE.fullmatch, cells)):
        return False
    if any(cell and is_typed for cell, is_typed in zip(cells, typed_columns, strict=True)):
        return True
    if any(cell in column for cell, column in zip(cells, columns, strict=True)):
        return False
    max_word_count = max(len(cell.split()) for cell in cells)
    has_classes = any(len(column) >= 2 * len(set(column)) > 0 for column in columns)
    has_prose = any(sum(" " in cell for cell in column) > len(column) / 2 for column in columns)
    return len(cells) > 1 and has_classes and max_word_count <= (2 if has_prose else 1)
