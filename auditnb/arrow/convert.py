"""Convert arrays between Python, NumPy and Arrow through their buffers.

`pa.array`, `pa.scalar` and `to_numpy` import pandas, which takes longer than most commands
run.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditnb.arrays import Bools, Floats, Ints

_BATCH_ROWS = 2048


def strings_from_bytes(offsets: Ints, data: Any) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def to_strings(values: Iterable[str]) -> pa.Array:
    # Batches bound the number of `bytes` objects that are alive at once.
    arrays = [
        decode_utf8_strings([str.encode(value, "utf-8", "replace") for value in batch])
        for batch in batched(values, _BATCH_ROWS, strict=False)
    ]
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays or [decode_utf8_strings([])])


def to_list(texts: Sequence[str] | pa.Array) -> list[str]:
    return list(texts.to_pylist() if isinstance(texts, pa.Array | pa.ChunkedArray) else texts)


def iterate_values(array: pa.Array) -> Iterator[Any]:
    """Yield Python objects, without holding all of them in memory."""
    for start in range(0, len(array), _BATCH_ROWS):
        yield from array.slice(start, _BATCH_ROWS).to_pylist()


def decode_utf8_strings(encoded: Sequence[bytes]) -> pa.Array:
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return strings_from_bytes(compute_offsets(lengths), b"".join(encoded))


def to_string_scalar(value: str) -> pa.Scalar:
    return to_strings([value])[0]


def get_string_buffers(array: pa.Array) -> tuple[Ints, memoryview]:
    """Return the zero-based offsets and the UTF-8 data of a large_string array."""
    if not len(array):
        return np.zeros(1, np.int64), memoryview(b"")
    _, offset_buffer, data = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(array) + 1, array.offset * 8)
    return offsets - offsets[0], memoryview(data or b"")[offsets[0] : offsets[-1]]


def compute_offsets(lengths: NDArray[Any]) -> Ints:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def to_arrow(numbers: NDArray[Any]) -> pa.Array:
    """Convert numbers or booleans, with NaN as null."""
    validity = _pack_bits(~np.isnan(numbers)) if numbers.dtype.kind == "f" else None
    data = (
        _pack_bits(numbers)
        if numbers.dtype == bool
        else pa.py_buffer(np.ascontiguousarray(numbers))
    )
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [validity, data])


def _pack_bits(mask: Bools) -> pa.Buffer:
    return pa.py_buffer(np.packbits(mask, bitorder="little"))


def to_floats(array: pa.Array) -> Floats:
    """Return a read-only view of an array without nulls. Strings are parsed."""
    return to_ints(array.cast(pa.float64()).view(pa.int64())).view(np.float64)


def to_ints(array: pa.Array) -> Ints:
    """Return a read-only view of an array without nulls."""
    if not len(array):
        return np.zeros(0, np.int64)
    int64_array = array.cast(pa.int64())
    return np.frombuffer(
        int64_array.buffers()[1], np.int64, len(int64_array), int64_array.offset * 8
    )


def to_bools(array: pa.Array) -> Bools:
    return to_ints(array).astype(bool)


def take_rows(array: pa.Array, indices: Ints) -> pa.Array:
    return array.take(to_arrow(indices))


def factorize(array: pa.Array) -> tuple[pa.Array, Ints]:
    """Return the distinct values in order of first appearance, and each entry's index."""
    encoded = pc.dictionary_encode(array)
    return encoded.dictionary, to_ints(encoded.indices)


def concatenate_strings(*parts: pa.Array | str, between: str = "") -> pa.Array:
    """Concatenate element-wise. A plain string is broadcast."""
    return pc.binary_join_element_wise(
        *(to_string_scalar(part) if isinstance(part, str) else part for part in (*parts, between))
    )
