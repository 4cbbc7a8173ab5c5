"""Factorize and sort millions of strings, sharded by their first byte.

A shard fits in a CPU cache, and shards run in parallel.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrays import Ints
from auditnb.arrow import convert
from auditnb.parallel import map_in_order

_MIN_ROWS_TO_SHARD = 200_000


def factorize_sharded(names: pa.Array) -> tuple[pa.Array, Ints]:
    """Return the distinct `names`, and each entry's index among them."""
    shards, distinct_parts, start = _split_into_shards(names), [], 0
    indices = np.empty(len(names), np.int64)
    encoded = map_in_order(lambda rows: convert.factorize(convert.take_rows(names, rows)), shards)
    for rows, (values, ids) in zip(shards, encoded, strict=True):
        indices[rows] = ids + start
        distinct_parts.append(values)
        start += len(values)
    return pa.concat_arrays(distinct_parts), indices


def argsort_sharded(names: pa.Array) -> Ints:
    def sort_shard(rows: Ints) -> Ints:
        return rows[convert.to_ints(pc.sort_indices(convert.take_rows(names, rows)))]

    return np.concatenate(list(map_in_order(sort_shard, _split_into_shards(names))))


def _split_into_shards(names: pa.Array) -> list[Ints]:
    """Group the indices of the non-empty `names` by first byte, in byte order."""
    if len(names) < _MIN_ROWS_TO_SHARD:
        return [np.arange(len(names))]
    offsets, data = convert.get_string_buffers(names)
    first_bytes = np.frombuffer(data, np.uint8)[offsets[:-1]]
    sizes = np.bincount(first_bytes)
    return np.split(np.argsort(first_bytes, kind="stable"), sizes[sizes > 0].cumsum()[:-1])
