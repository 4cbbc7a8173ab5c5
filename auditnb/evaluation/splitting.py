"""Assignment of rows to splits: stratified by class, with duplicate texts kept together."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrays import Ints
from auditnb.arrow import convert
from auditnb.text.tokenizer import normalise_text

_ASCII_FOLDING = bytes.maketrans(b"\t\n\v\f\r", b"     ").lower()


def group_duplicates(texts: pa.Array) -> Ints:
    """Return an ID from 0 for each text. Texts that differ only in case and spacing share one."""
    offsets, data = convert.get_string_buffers(texts)
    folded = pc.ascii_trim_whitespace(
        convert.strings_from_bytes(offsets, bytes(data).translate(_ASCII_FOLDING))
    )
    needs_normalising = pc.or_(
        pc.invert(pc.string_is_ascii(folded)), pc.match_substring_regex(folded, "  ")
    )
    normalised = [
        " ".join(normalise_text(text).split())
        for text in folded.filter(needs_normalising).to_pylist()
    ]
    return convert.factorize(
        pc.replace_with_mask(folded, needs_normalising, convert.to_strings(normalised))
    )[1]


def assign_stratified_splits(
    labels: Ints, groups: Ints, proportions: Sequence[float], rng: np.random.Generator
) -> Ints:
    """Return each row's split index. A group with mixed labels takes that of its first row."""
    _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
    shuffled = rng.permutation(len(sizes))
    # Sort by label and then by size, so that both are divided in proportion.
    # Labels are ranked by their first row, so that their names have no effect.
    _, label_first_rows, label_codes = np.unique(labels, return_index=True, return_inverse=True)
    label_ranks = label_first_rows[label_codes[first_rows]]
    order = shuffled[np.lexsort((-sizes[shuffled], label_ranks[shuffled]))]
    splits = np.empty(len(order), np.int64)
    splits[order] = _interleave_splits(proportions, len(order))
    return splits[groups]


def _interleave_splits(proportions: Sequence[float], count: int) -> Ints:
    """Return `count` split indices of which any run follows `proportions` (Webster's method)."""
    priorities = [
        (np.arange(int(proportion * count) + 2 if proportion else 0) + 0.5) / proportion
        for proportion in proportions
    ]
    splits = np.repeat(np.arange(len(proportions)), [len(values) for values in priorities])
    return splits[np.argsort(np.concatenate(priorities), kind="stable")[:count]]
