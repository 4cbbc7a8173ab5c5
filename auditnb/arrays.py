"""Array type aliases and index helpers that all layers share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def split_rows_by_code(codes: Ints) -> list[Ints]:
    """Return the sorted row indices of each code from 0 to the largest."""
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def list_distinct_codes(codes: Ints) -> Ints:
    """Return `np.unique(codes)` in linear time, for small non-negative `codes`."""
    return np.flatnonzero(np.bincount(codes))


def renumber_codes(codes: Ints) -> tuple[Ints, int]:
    """Return each code's index in `list_distinct_codes(codes)`, and the length of that list."""
    is_used = np.bincount(codes) > 0
    return (is_used.cumsum() - 1)[codes], int(is_used.sum())


def number_within_groups(groups: Ints) -> Ints:
    """Return each entry's index among the entries of its group, in order of appearance."""
    order = np.argsort(groups, kind="stable")
    indices = np.empty(len(groups), np.int64)
    indices[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return indices


def shuffle_stratified(labels: Ints, rng: np.random.Generator) -> Ints:
    """Return a random order of the indices of `labels`, in which every prefix is stratified."""
    sort_keys = np.empty(len(labels))
    for members in split_rows_by_code(labels - labels.min()):
        sort_keys[members] = rng.permutation(len(members)) / max(len(members), 1)
    return np.argsort(sort_keys, kind="stable")
