"""The tokens around a match, and the edits that replace it."""

import re
from collections.abc import Iterable
from functools import cached_property

from auditnb.probing.english import morphology
from auditnb.probing.english import word_lists as words

_WINDOW_LENGTH = 48
_TOKEN = re.compile(r"\w+(?:'\w+)*|[^\w\s]")
_ADDRESS_PREFIX = re.compile(r"(?:://|www\.|\w\.(?:com|org|net|edu|gov)/)\S*$|(?<!\w)[@#]$|\w[@=]$")
_ADDRESS_SUFFIX = re.compile(r"@|[\w-]*\.(?:com|org|net|edu|gov|html?|jpe?g|png|svg)\b")
_ARTICLE = re.compile(r"(?<![\w'’.-])(an?)\s+[\"“‘'(*]*$", re.IGNORECASE)
_SENTENCE_BREAKS = frozenset('.!?:;"“(*=')


_IDIOMS = (*words.IDIOMS, ("old", "man"))
# A search for the other words of its idioms rules out most matches faster than tokenizing does.
_IDIOM_PARTNERS = {
    word: {idiom[idiom[0] == word] for idiom in _IDIOMS if word in idiom}
    for word in frozenset().union(*_IDIOMS)
}

type Edit = tuple[int, int, str]
"""A start offset, an end offset, and the text that replaces that span."""


class Context:
    """A fixed-size window around a match, so that its cost is independent of the text's length."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.start, self.end, self.matched_text = start, end, text[start:end]
        self._left = text[max(0, start - _WINDOW_LENGTH) : start].replace("’", "'")
        self._right = text[end : end + _WINDOW_LENGTH // 2].replace("’", "'")

    @cached_property
    def _before(self) -> list[str]:
        return _TOKEN.findall(self._left)[::-1]

    @cached_property
    def _after(self) -> list[str]:
        return _TOKEN.findall(self._right)

    def get_previous(self, distance: int = 1) -> str:
        """Return the lower-cased token `distance` to the left, or "" at the start of the text."""
        return self._before[distance - 1].lower() if distance <= len(self._before) else ""

    def get_next(self, distance: int = 1) -> str:
        return self._after[distance - 1].lower() if distance <= len(self._after) else ""

    @property
    def adjacent_left(self) -> str:
        """The character before the match, or "" if it is a space."""
        return self._left[-1:].strip()

    @property
    def adjacent_right(self) -> str:
        return self._right[:1].strip()

    @property
    def in_address(self) -> bool:
        """In a link, an e-mail address, a file name, a handle or a hashtag."""
        return bool(
            (self.adjacent_left and _ADDRESS_PREFIX.search(self._left))
            or _ADDRESS_SUFFIX.match(self._right)
        )

    @property
    def in_idiom(self) -> bool:
        partners = _IDIOM_PARTNERS.get(word := self.matched_text.lower())
        if not (partners and any(map((self._left + self._right).lower().__contains__, partners))):
            return False
        before, after = self.get_previous(), self.get_next()
        if ("my", "old", "man") in ((before, word, after), (self.get_previous(2), before, word)):
            return True
        return (before, word) in words.IDIOMS or (word, after) in words.IDIOMS

    @property
    def starts_sentence(self) -> bool:
        return self._starts_sentence(0)

    def _starts_sentence(self, distance: int) -> bool:
        return distance >= len(self._before) or self._before[distance] in _SENTENCE_BREAKS

    @property
    def is_uppercase(self) -> bool:
        return self.matched_text.isupper()

    @property
    def capital_before(self) -> bool:
        """Whether a capitalised word that does not start the sentence precedes the match."""
        return self.any_capital_before and not self._starts_sentence(1)

    @property
    def any_capital_before(self) -> bool:
        return bool(self._before) and _is_name_like(self._before[0])

    @property
    def capital_after(self) -> bool:
        if not self._after:
            return False
        is_initial = (
            len(self._after[0]) == 1 and self._after[0].isupper() and self.get_next(2) == "."
        )
        return is_initial or _is_name_like(self._after[0])

    @property
    def ends_phrase(self) -> bool:
        """Whether no word follows that the match could modify."""
        following = self.get_next()
        if following in ('"', "“", "'", "‘", "`", "(", "[", "*", "$"):
            return bool(self.adjacent_right)
        return not following[:1].isalnum() or following in words.FUNCTION_WORDS

    @cached_property
    def _article(self) -> re.Match[str] | None:
        match = _ARTICLE.search(self._left)
        if match is None or words.ARTICLES.isdisjoint((self.get_previous(), self.get_previous(2))):
            return None
        is_article = match[1].islower() or self.is_uppercase or self._starts_sentence(1)
        return match if is_article else None

    def build_edits(self, replacement: str) -> list[Edit]:
        """Return the edits that insert `replacement` and correct a preceding article."""
        edit = self.start, self.end, replacement
        if (match := self._article) is None:
            return [edit]
        article = morphology.choose_article(replacement)
        if not match[1].islower():
            article = article.upper() if self.is_uppercase else morphology.capitalise_first(article)
        offset = self.start - len(self._left)
        return [(offset + match.start(1), offset + match.end(1), article), edit]


def _is_name_like(word: str) -> bool:
    return word[0].isupper() and not word.isupper() and not word.startswith("I'")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    segments: list[str] = []
    offset = 0
    for start, end, replacement in sorted(edits):
        segments += (text[offset:start], replacement)
        offset = end
    return "".join(segments) + text[offset:]
