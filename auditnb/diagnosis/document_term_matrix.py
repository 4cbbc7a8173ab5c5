"""A sparse binary matrix of texts by words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from auditnb.arrays import Ints
from auditnb.arrow import convert, sharded
from auditnb.bayes.inputs import Inputs
from auditnb.parallel import map_in_order
from auditnb.text.tokens import split_words

_BLOCK_BYTES = 2_000_000


@dataclass(frozen=True)
class DocumentTermMatrix:
    words: pa.Array
    incidence: sparse.csr_array
    """One row per text and one column per word: 1 if the text contains the word."""
    lengths: Ints
    """The word count of each text, including repeated words."""

    @classmethod
    def from_texts(cls, texts: pa.Array) -> DocumentTermMatrix:
        blocks = (texts[rows] for rows in Inputs(texts).split_blocks(_BLOCK_BYTES))
        block_words, block_ids, distinct_counts, lengths = zip(
            *map_in_order(_tokenize_block, blocks), strict=True
        )
        words, word_indices = sharded.factorize_sharded(pa.concat_arrays(block_words))
        offsets = convert.compute_offsets(np.array([len(vocabulary) for vocabulary in block_words]))
        columns = np.concatenate(
            [word_indices[offset + ids] for offset, ids in zip(offsets, block_ids, strict=False)]
        )
        csr_arrays = (
            np.ones(len(columns), np.int32),
            columns,
            convert.compute_offsets(np.concatenate(distinct_counts)),
        )
        return cls(
            words, sparse.csr_array(csr_arrays, (len(texts), len(words))), np.concatenate(lengths)
        )


def _tokenize_block(texts: pa.Array) -> tuple[pa.Array, NDArray[np.int32], Ints, Ints]:
    tokens = split_words(texts)
    distinct_tokens = tokens.deduplicate_per_text()
    distinct_counts, lengths = (
        np.bincount(stream.text, minlength=len(texts)) for stream in (distinct_tokens, tokens)
    )
    return distinct_tokens.names, distinct_tokens.ids.astype(np.int32), distinct_counts, lengths
