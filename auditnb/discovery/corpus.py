"""The words and phrases of the user's data, and the rows that contain each."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.arrow.convert import take_rows
from auditnb.text.stop_words import FUNCTION_WORDS
from auditnb.text.tokens import Tokens, split_words

_MAX_WORD_LENGTH = 40
# Only the most frequent phrases are used, and a sample shows those.
_MAX_PHRASE_TEXTS = 50_000
_SPELLING_SAMPLE_SIZE = 5


@dataclass(frozen=True)
class WordIndex:
    texts: pa.Array
    words: list[str]
    """In lower case, the most frequent first."""
    rows: list[Ints]
    """The sorted rows that contain each of `words`."""

    def get_spelling(self, index: int) -> str:
        """Return the word as its first rows write it, since a model may depend on its case."""
        word = self.words[index]
        texts = take_rows(self.texts, self.rows[index][:_SPELLING_SAMPLE_SIZE]).to_pylist()
        spellings = Counter(
            text[start : start + len(word)]
            for text in texts
            if (start := text.lower().find(word)) >= 0
        )
        return next((text for text, _ in spellings.most_common() if text.lower() == word), word)


def index_words(
    texts: pa.Array, is_allowed: Callable[[str], bool], min_phrase_rows: int
) -> tuple[WordIndex, WordIndex]:
    """Return the indices of the words, and of the two-word phrases, for which `is_allowed`."""
    stride = len(texts) // _MAX_PHRASE_TEXTS + 1
    sample = split_words(take_rows(texts, np.arange(0, len(texts), stride)))
    [phrases] = sample.build_ngrams(2, 2, " ")
    phrases = replace(phrases, text=phrases.text * stride)
    return (
        _build_index(texts, split_words(texts) if stride > 1 else sample, is_allowed, 1),
        _build_index(texts, phrases, is_allowed, min_phrase_rows),
    )


def is_content_word(word: str) -> bool:
    letters = word.replace("-", "").replace("'", "")
    # A combining mark, as in Devanagari, is part of an identifier and is not alphabetic.
    is_word = letters.isidentifier() and not any(map(str.isdigit, letters))
    return is_word and len(word) <= _MAX_WORD_LENGTH and word not in FUNCTION_WORDS


def _build_index(
    texts: pa.Array, tokens: Tokens, is_allowed: Callable[[str], bool], min_rows: int
) -> WordIndex:
    keys = tokens.ids * len(texts)
    keys += tokens.text
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    ends = np.searchsorted(keys, np.arange(1, len(tokens.names) + 1) * len(texts))
    counts, sorted_rows = np.diff(ends, prepend=0), np.remainder(keys, len(texts), out=keys)
    ids = np.flatnonzero(counts >= min_rows)
    entries = sorted(
        (-int(counts[token_id]), word, token_id)
        for token_id, word in zip(
            ids.tolist(), take_rows(tokens.names, ids).to_pylist(), strict=True
        )
        if all(map(is_content_word, word.split())) and is_allowed(word)
    )
    return WordIndex(
        texts,
        [word for _, word, _ in entries],
        [sorted_rows[ends[index] - counts[index] : ends[index]] for _, _, index in entries],
    )
