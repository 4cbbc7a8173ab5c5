"""The English grammar that filling a slot needs: articles, plurals, pronouns and capitals."""

import re
import unicodedata
from functools import lru_cache

PRONOUN_SLOTS = ("they", "them", "their", "theirs", "themselves")
PRONOUNS = {
    "they": PRONOUN_SLOTS,
    "she": ("she", "her", "her", "hers", "herself"),
    "he": ("he", "him", "his", "his", "himself"),
}

_FIRST_WORD = re.compile(r"\d[\d,]*|[^\W\d_]+")
_VOWEL_SOUND_LETTERS = "AEFHILMNORSX"
# An initialism: a short run of capitals, or one that cannot start a syllable.
_INITIALISM = re.compile(
    r"[A-Z]$|[^AEIOUY]+$|LGB|HIV|[FHMNRSX][BFGJZ]|U[A-Z]{1,2}$|[FLMNRX][CDMNPST]"
)
_SILENT_H = re.compile(r"hour|honest|hono|heir|yv")
_CONSONANT_SOUND_PREFIX = re.compile(
    r"eu|ew|once|one(?!r)|ouija|ukr|uy|unanim|uni(?![mn]|d[el]|ro|ss)|(?!uber|uma$|usa.+a$)u[bgklrstv][aeiou]"
)
_IRREGULAR_PLURALS = {
    "child": "children",
    "hero": "heroes",
    "person": "people",
    "thief": "thieves",
    "wife": "wives",
}
_ENDS_IN_MAN = re.compile(r"(?:^|wo|gentle|chair|police|fire|sales|business|ch|sh|s)man$", re.I)


@lru_cache(maxsize=4096)
def choose_article(following: str) -> str:
    """Choose "a" or "an" by the sound that `following` starts with."""
    match = _FIRST_WORD.search(following)
    if not match:
        return "a"
    word = unicodedata.normalize("NFD", match[0])
    if word[0].isdigit():
        vowel = _number_starts_with_a_vowel(word)
    elif _INITIALISM.match(word) and (word.isupper() or word.startswith("LGB")):
        vowel = word[0] in _VOWEL_SOUND_LETTERS
    else:
        word = word.lower()
        vowel = bool(_SILENT_H.match(word)) or word.startswith("lgb") or word == "x"
        vowel |= word[0] in "aeiou" and not _CONSONANT_SOUND_PREFIX.match(word)
    return "an" if vowel else "a"


def _number_starts_with_a_vowel(number: str) -> bool:
    digits = number.replace(",", "")
    in_hundreds = len(number) == 4  # "an 1850 law"
    return digits[0] == "8" or (
        digits[:2] in ("11", "18") and (len(digits) % 3 == 2 or in_hundreds)
    )


def pluralise_noun(noun: str) -> str:
    """Pluralise a noun, or a phrase that ends in one."""
    start, space, last = noun.rpartition(" ")
    if last in _IRREGULAR_PLURALS:
        return start + space + _IRREGULAR_PLURALS[last]
    if _ENDS_IN_MAN.search(last):
        return noun[:-2] + "en"
    if last.endswith(("ese", "ss")) and last[0].isupper():
        return noun  # Chinese, Swiss
    if last.endswith(("s", "x", "z", "sh", "ch")) and last != "Czech":
        return noun + "es"
    if re.search("[^aeiou]y$", last):
        return noun[:-1] + "ies"
    return noun + "s"


def capitalise_first(text: str) -> str:
    """Upper-case the first letter only, so that "people with HIV" keeps its capitals."""
    return text[:1].upper() + text[1:]
