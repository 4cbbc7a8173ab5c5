"""An index of a fixed list of strings, for batch lookups.

Arrow's `index_in` rehashes the list on every call, and a dict of millions of features takes
longer to build than to score. So the list is indexed once, by sorted hashes.
"""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditnb.arrays import Ints
from auditnb.arrow import convert

ABSENT = -1
_HASHED_BYTES = 512
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


class Vocabulary:
    def __init__(self, names: pa.Array) -> None:
        self.names = names

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _index(self) -> tuple[NDArray[np.uint64], Ints]:
        hashes = _hash_strings(self.names)
        order = np.argsort(hashes)
        return hashes[order], order

    def find_indices(self, names: pa.Array) -> Ints:
        """Return the index of each of `names`, or ABSENT."""
        sorted_hashes, order = self._index
        hashes = _hash_strings(names)
        pending = np.argsort(hashes)  # a sorted search has better cache locality
        slots = np.searchsorted(sorted_hashes, hashes[pending])
        indices = np.full(len(names), ABSENT)
        while len(pending) and len(sorted_hashes):
            hit = (slots < len(sorted_hashes)) & (
                sorted_hashes.take(slots, mode="clip") == hashes[pending]
            )
            pending, slots = pending[hit], slots[hit]
            candidates = order[slots]
            is_equal = convert.to_bools(
                pc.equal(
                    convert.take_rows(self.names, candidates), convert.take_rows(names, pending)
                )
            )
            indices[pending[is_equal]] = candidates[is_equal]
            pending, slots = pending[~is_equal], slots[~is_equal] + 1
        return indices


def _hash_strings(names: pa.Array) -> NDArray[np.uint64]:
    offsets, data = convert.get_string_buffers(names)
    padded = bytes(data) + bytes(8)
    words_at_offset = np.ndarray(len(data) + 1, "<u8", padded, strides=1)
    lengths = np.diff(offsets)
    hashes = lengths.astype(np.uint64) * _GOLDEN_RATIO
    rows = np.arange(len(names))
    for start in range(0, min(int(lengths.max(initial=0)), _HASHED_BYTES), 8):
        rows = rows[lengths[rows] > start]
        word = (
            words_at_offset[offsets[rows] + start]
            & _LOW_BYTES[np.minimum(lengths[rows] - start, 8)]
        )
        mixed = (hashes[rows] ^ word) * _GOLDEN_RATIO
        hashes[rows] = mixed ^ (mixed >> np.uint64(32))
    return hashes
