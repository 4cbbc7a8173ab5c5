"""Remove words and phrases from texts."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrow import convert
from auditnb.text.phrase_search import PhraseFinder, PhraseMatch

PLACEHOLDER = "[*]"
"""Marks the removal for a reader, and contains no token."""


class Mask:
    def __init__(self, phrases: Iterable[str], placeholder: str = PLACEHOLDER) -> None:
        self._placeholder = placeholder
        self._finder = PhraseFinder(phrases)

    def mask_texts(self, texts: pa.Array) -> pa.Array:
        masked = {
            row: _replace_matches(text, matches, self._placeholder)
            for row, text, matches in self._finder.find_matches(texts)
        }
        if not masked:
            return texts
        changed = np.zeros(len(texts), bool)
        changed[list(masked)] = True
        return pc.replace_with_mask(
            texts, convert.to_arrow(changed), convert.to_strings(masked.values())
        )


def _replace_matches(text: str, matches: list[PhraseMatch], placeholder: str) -> str:
    segments: list[str] = []
    offset = 0
    for start, end, _ in matches:
        # Do not mask the name "Don" in "don't".
        if text[end : end + 2].lower() not in ("'t", "’t"):
            segments += (text[offset:start], placeholder)
            offset = end
    return "".join(segments) + text[offset:]
