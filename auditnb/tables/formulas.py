"""A reversible escape for CSV cells that a spreadsheet would run as formulas.

The escape is a leading apostrophe. A cell that already has apostrophes before a formula gets one
more, so that removing one always restores the original.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrow.convert import (
    get_string_buffers,
    take_rows,
    to_arrow,
    to_bools,
    to_string_scalar,
)

_FORMULA = r"(\s*[=+\-@＝＋－＠]|[\t\r])"
# The bytes that an escaped or unescaped formula can start with.
_IS_FIRST_BYTE = np.isin(np.arange(256), list(b"'=+-@ \t\n\r\f\xef"))
_SIGNED_NUMBER = r"[+-](\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?%?$"


def escape_formulas(cells: pa.Array) -> pa.Array:
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    mask = _match_formulas(cells, "'*")
    if mask is None:
        return cells
    apostrophe, empty = (to_string_scalar(text).cast(cells.type) for text in ("'", ""))
    return pc.binary_join_element_wise(pc.if_else(mask, apostrophe, empty), cells, empty)


def unescape_formulas(cells: pa.Array) -> pa.Array:
    mask = _match_formulas(cells, "'+")
    return cells if mask is None else pc.if_else(mask, pc.utf8_slice_codeunits(cells, 1), cells)


def has_unescaped_formula(cells: pa.Array) -> bool:
    return _match_formulas(cells, "") is not None


def _match_formulas(cells: pa.Array, prefix_pattern: str) -> pa.Array | None:
    """Mask the cells that have a formula after `prefix_pattern`. Return None if none has."""
    offsets, data = get_string_buffers(cells.cast(pa.large_string()))
    if not len(data):
        return None
    first_bytes = np.frombuffer(data, np.uint8).take(offsets[:-1], mode="clip")
    if not len(rows := np.flatnonzero(_IS_FIRST_BYTE[first_bytes])):
        return None
    candidates = pc.coalesce(take_rows(cells, rows), to_string_scalar("").cast(cells.type))
    is_formula, is_number = (
        to_bools(pc.match_substring_regex(candidates, f"^{prefix_pattern}{pattern}"))
        for pattern in (_FORMULA, _SIGNED_NUMBER)
    )
    mask = np.zeros(len(cells), bool)
    mask[rows] = is_formula & ~is_number
    return to_arrow(mask) if mask.any() else None
