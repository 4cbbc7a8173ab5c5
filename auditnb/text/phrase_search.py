"""Find phrases in texts: whole words, the longest match, in any letter case and any script."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrow.convert import iterate_values
from auditnb.errors import InputError
from auditnb.parallel import map_in_order

MAX_CHARACTERS = 100_000
_BLOCK_ROWS = 50_000
_SENTINEL = "\x00"
_WORD_SEPARATORS = " \u00a0\n\r\t\u2010\u2011-"
_APOSTROPHES = "'’"
_CHARACTER_CLASSES = {" ": f"[{_WORD_SEPARATORS}]", "'": f"[{_APOSTROPHES}]"}
_PUNCTUATION_MAP = str.maketrans(
    dict.fromkeys(_WORD_SEPARATORS, " ") | dict.fromkeys(_APOSTROPHES, "'")
)
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")

type _Trie = dict[str, _Trie]


class PhraseMatch(NamedTuple):
    start: int
    end: int
    phrase: str
    """As `normalise_phrase` returns it."""


@lru_cache(maxsize=1 << 16)
def normalise_phrase(phrase: str) -> str:
    """Normalise case, composition, apostrophes, and hyphens versus spaces."""
    return unicodedata.normalize("NFC", phrase.lower().translate(_PUNCTUATION_MAP))


class PhraseFinder:
    """Arrow scans the texts and marks the matches, so Python's work grows with matches only."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._phrases = {normalise_phrase(phrase) for phrase in phrases}
        if sum(map(len, self._phrases)) > MAX_CHARACTERS:  # Arrow's patterns have a size limit
            raise InputError(
                f"The terms to look for in texts have over {MAX_CHARACTERS:,} characters in all, "
                "which is the limit. Divide the suite into several."
            )
        spellings = {
            # Turkish İ is the one capital that lowers to two characters.
            unicodedata.normalize(form, phrase.replace("i\u0307", "İ"))
            for phrase in self._phrases
            for form in ("NFC", "NFD")
        }
        # Arrow's \b is ASCII-only. Other boundaries are checked after matching.
        bounded = {spelling for spelling in spellings if _is_ascii_word(spelling[0])}
        prefixes = ((r"\b", bounded), ("", spellings - bounded))
        alternatives = (
            start + _build_pattern(_build_trie(subset)) for start, subset in prefixes if subset
        )
        self._pattern = f"(?i:{'|'.join(alternatives)})"

    def find_matches(self, texts: pa.Array) -> Iterator[tuple[int, str, list[PhraseMatch]]]:
        """Yield the index, text and matches of each text that has a match."""
        offsets = range(0, len(texts) if self._phrases else 0, _BLOCK_ROWS)
        blocks = (texts.slice(offset, _BLOCK_ROWS) for offset in offsets)
        for offset, arrays in zip(offsets, map_in_order(self._mark_matches, blocks), strict=True):
            columns = map(iterate_values, arrays)
            for row, text, marked_text in zip(*columns, strict=True):
                if matches := self._locate_matches(text, marked_text.split(_SENTINEL)):
                    yield offset + row, text, matches

    def _mark_matches(self, block: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
        """Return the rows that match, their texts, and those with a sentinel around each match."""
        rows = pc.indices_nonzero(pc.match_substring_regex(block, self._pattern))
        block = block.take(rows)
        cleaned = pc.replace_substring(block, _SENTINEL, "?")
        marked = pc.replace_substring_regex(cleaned, self._pattern, f"{_SENTINEL}\\0{_SENTINEL}")
        return rows, block, marked

    def _locate_matches(self, text: str, segments: list[str]) -> list[PhraseMatch]:
        matches = []
        end = 0
        is_ascii = text.isascii()
        for skipped, match in zip(segments[::2], segments[1::2], strict=False):
            start = end + len(skipped)
            end = start + len(match)
            matched_text = match if is_ascii else self._match_whole_words(text, start, end)
            if (phrase := normalise_phrase(matched_text)) in self._phrases:
                matches.append(PhraseMatch(start, start + len(matched_text), phrase))
        return matches

    def _match_whole_words(self, text: str, start: int, end: int) -> str:
        """Return the longest phrase at `start` that ends on word boundaries, or ""."""
        if _is_inside_a_word(text, start):
            return ""
        for stop in range(end, start, -1):
            if (
                not _is_inside_a_word(text, stop)
                and normalise_phrase(text[start:stop]) in self._phrases
            ):
                return text[start:stop]
        return ""


def _build_trie(spellings: Iterable[str]) -> _Trie:
    root: _Trie = {}
    for spelling in sorted(spellings):
        node = root
        for character in spelling:
            node = node.setdefault(character, {})
        node[""] = {}
    return root


def _build_pattern(node: _Trie, last: str = "") -> str:
    """Build a pattern that shares prefixes and tries longer phrases first."""
    stem = ""
    while len(node) == 1 and "" not in node:
        [(last, node)] = node.items()
        stem += _escape_character(last)
    branches = [
        _escape_character(key) + _build_pattern(child, key) for key, child in node.items() if key
    ]
    if "" in node:
        branches.append(r"\b" if _is_ascii_word(last) else "")
    return f"{stem}(?:{'|'.join(branches)})"


def _escape_character(character: str) -> str:
    return _CHARACTER_CLASSES.get(character) or f"\\x{{{ord(character):x}}}"


def _is_ascii_word(character: str) -> bool:
    return character.isascii() and character.isalnum()


def _is_inside_a_word(text: str, offset: int) -> bool:
    return (
        0 < offset < len(text)
        and _is_word_character(text[offset - 1])
        and _is_word_character(text[offset])
    )


@cache
def _is_word_character(character: str) -> bool:
    """Accept letters, digits and combining marks, except the emoji variation selector."""
    is_word_category = unicodedata.category(character)[0] in "LMN" and character != "\ufe0f"
    return is_word_category and not _UNSPACED.match(character)
