"""The whole words among a model's features or tokens, for a scorer's `list_vocabulary`."""

from collections.abc import Sequence

import numpy as np

from auditnb.arrays import Floats

# Byte-level BPE and SentencePiece mark the start of a word. WordPiece marks its continuation.
_WORD_START_MARKS = ("Ġ", "▁")
# A tokenizer with fewer whole words spells by characters or bytes.
_MIN_WHOLE_WORDS = 1_000


def sort_words_by_weight(features: Sequence[str], weights: Floats) -> list[str]:
    order = np.argsort(-weights, kind="stable").tolist()
    return [features[index] for index in order if features[index].isalpha()]


def select_whole_words(tokens: Sequence[str]) -> list[str]:
    """Return the words that are one token each, in the order of `tokens`."""
    marked = [token for token in tokens if token.startswith(_WORD_START_MARKS)]
    candidates = map(_decode_marked_token, marked) if len(marked) >= _MIN_WHOLE_WORDS else tokens
    words = [word for word in candidates if word.isalpha() and len(word) > 1]
    return words if len(words) >= _MIN_WHOLE_WORDS else []


def _decode_marked_token(token: str) -> str:
    if token.startswith("▁"):
        return token[1:]
    # Byte-level BPE writes bytes 127 to 160 from U+0121, and byte 173 as U+0143.
    codes = (ord(character) for character in token[1:].replace("\u0143", "\xad"))
    encoded = bytes((code - 0x121 + 127 if code > 255 else code) % 256 for code in codes)
    return encoded.decode(errors="replace")
