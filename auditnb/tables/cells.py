"""Convert typed values to the strings that a CSV file would contain."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrays import Bools
from auditnb.arrow.convert import to_bools, to_string_scalar, to_strings

LIST_SEPARATOR = "|"
EMPTY_LIST = "[]"
"""Distinct from an empty cell: a row with no labels is labelled, and an empty cell is not."""
MISSING_MARKERS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
"""Lower-case spellings of a missing value."""

_NATIVE_TYPES = {
    pa.bool_(),
    pa.float32(),
    pa.float64(),
    pa.int8(),
    pa.int16(),
    pa.int32(),
    pa.int64(),
}


def format_cell(value: object) -> str:
    """Format `value` as a string. List members are joined with "|"."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if value != value else str(float(value)).removesuffix(".0")
        case bytes():
            return value.decode(errors="replace")
        case list() | tuple() | np.ndarray():
            return LIST_SEPARATOR.join(map(format_cell, value)) if len(value) else EMPTY_LIST
    return str(value)


def format_cell_for_error(cell: str) -> str:
    """Quote a short token. Anything longer may be a user's text, which no error shows."""
    return f'"{cell.strip()}"' if len(cell) <= 20 and len(cell.split()) == 1 else "text"


def is_typed(values: pa.Array) -> bool:
    return bool(values.type in _NATIVE_TYPES)


def to_stored_column(values: pa.ChunkedArray) -> pa.Array:
    """Keep numbers and booleans typed, since formatting is slow. Convert the rest to strings."""
    if not is_typed(values):
        return concatenate_chunks([to_text_column(chunk) for chunk in values.chunks])
    column = concatenate_chunks(values.chunks)
    if pa.types.is_floating(column.type) and pc.any(missing := pc.is_nan(column)).as_py():
        return pc.if_else(missing, pa.nulls(1, column.type)[0], column)
    return column


def to_text_column(values: pa.Array) -> pa.Array:
    try:
        cells = values.cast(pa.large_string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:
        return to_strings(map(format_cell, values.to_pylist()))
    return pc.coalesce(cells, to_string_scalar("")) if cells.null_count else cells


def is_blank(cells: pa.Array) -> Bools:
    blank: Bools = ~to_bools(pc.binary_length(cells)) | to_bools(pc.utf8_is_space(cells))
    return blank


def concatenate_chunks(chunks: list[pa.Array]) -> pa.Array:
    """Concatenate `chunks`, without a copy if there is only one."""
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks or [to_strings([])])
