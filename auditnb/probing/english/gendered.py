"""Swap the gendered words of an English text: she and he, mother and father."""

from collections.abc import Sequence
from functools import cache

from auditnb.probing.english import morphology
from auditnb.probing.english import word_lists as words
from auditnb.probing.english.context import Context, Edit, apply_edits
from auditnb.text.phrase_search import PhraseFinder, PhraseMatch


def _parse_pairs(text: str) -> list[tuple[str, str]]:
    return [(pair.partition("/")[0], pair.partition("/")[2]) for pair in text.split()]


_PRONOUNS = _parse_pairs("she/he herself/himself her/him her/his hers/his shes/hes")
_TITLES = _parse_pairs("ms/mr mrs/mr madam/sir ma'am/sir")
_SINGULARS = _parse_pairs("""
    woman/man female/male girl/boy lady/gentleman mother/father mom/dad mum/dad mommy/daddy
    daughter/son sister/brother wife/husband aunt/uncle niece/nephew girlfriend/boyfriend
    grandmother/grandfather grandma/grandpa granddaughter/grandson stepmother/stepfather
    businesswoman/businessman spokeswoman/spokesman widow/widower woman/guy woman/dude
""")
_NOUNS = _SINGULARS + [
    (morphology.pluralise_noun(female), morphology.pluralise_noun(male))
    for female, male in _SINGULARS[:-2]
]
_ALL_PAIRS = _PRONOUNS + _TITLES + _NOUNS

_UNPAIRED_WORDS = frozenset(("lesbian", "pregnant"))

FEMALE = frozenset(female for female, _ in _ALL_PAIRS)
MALE = frozenset(male for _, male in _ALL_PAIRS)
# Where a word is in several pairs, the first gives its counterpart.
_COUNTERPART = {
    word: counterpart for pair in reversed(_ALL_PAIRS) for word, counterpart in (pair, pair[::-1])
}
_PRONOUN_WORDS = frozenset(word for pair in _PRONOUNS for word in pair)
_TITLE_WORDS = frozenset(word for pair in _TITLES for word in pair)

_INTERJECTION_NOUNS = ("man", "boy", "dude", "girl", "son", "brother", "lady", "guy")
_EXCLAMATIONS = words.parse_word_set("oh hey yeah yes ok okay thanks sorry wow aw ah yo please up")
# After these, "her" may be an object with a further word: "gave her flowers", "made her cry".
_DITRANSITIVE_VERBS = words.parse_word_set("""
    give gives gave given giving tell tells told telling ask asks asked asking call calls called
    calling make makes made making let lets letting help helps helped helping see sees saw seen
    hear hears heard watch watched show shows showed shown send sends sent bring brings brought buy
    bought offer offered owe owes pay paid teach taught wish wished find finds found keep keeps
    kept leave leaves left get gets got want wants wanted consider considers considered drive
    drives drove deny denied cost name named label labeled labelled like prove proved
""")
# Each may follow a possessive or an object "her": "her back", "hold her back".
_AMBIGUOUS_AFTER_HER = words.parse_word_set("""
    back home past will might right very more most much many less later once first last next
    well hard down up then now one every all no over out off inside outside so not being
""")
_NOUNS_IN_LY = ("family", "ally", "belly", "reply", "only", "early", "daily", "lovely")


@cache
def build_gender_finder() -> PhraseFinder:
    return PhraseFinder([*_COUNTERPART, *_UNPAIRED_WORDS])


def swap_genders(text: str, matches: Sequence[PhraseMatch]) -> tuple[bool, str] | None:
    """Return whether most gendered words are female, and `text` with all of them swapped.

    Return None if any pronoun is ambiguous, since a partial swap is incoherent.
    """
    edits: list[Edit] = []
    is_female = []
    for start, end, word in matches:
        if word in _UNPAIRED_WORDS:
            return None
        context = Context(text, start, end)
        if not is_gender_reference(word, context):
            continue
        replacement = _find_counterpart(word, context)
        if replacement is None:
            return None
        if context.is_uppercase:
            replacement = replacement.upper()
        edits += context.build_edits(
            morphology.capitalise_first(replacement)
            if context.matched_text[0].isupper()
            else replacement
        )
        is_female.append(word in FEMALE)
    if not edits:
        return None
    female_margin = 2 * sum(is_female) - len(is_female)
    return female_margin > 0 if female_margin else is_female[0], apply_edits(text, edits)


def is_gender_reference(word: str, context: Context) -> bool:
    """False in "oh man", "man-made", "Isle of Man", "s/he" and "5 ms"."""
    if context.in_address or context.in_idiom:
        return False
    if word in _PRONOUN_WORDS:
        is_s_he = context.adjacent_left in ("/", ")") and context.get_previous(2) == "s"
        laughter = word == "he" and word in (context.get_previous(), context.get_next())
        return not (is_s_he or laughter)
    if word in _TITLE_WORDS:
        if word in ("sir", "madam", "ma'am"):
            return context.ends_phrase
        return context.matched_text.istitle() and (
            context.get_next() == "." or context.capital_after
        )
    capital = context.matched_text.istitle()
    if capital and (context.capital_after or not context.starts_sentence):
        return False
    if context.adjacent_right == "-" and context.get_next(2) != "in":
        return False
    if context.adjacent_left == "-" and context.get_previous(2) != "ex":
        return False
    return word not in _INTERJECTION_NOUNS or _has_determiner(context)


def _has_determiner(context: Context) -> bool:
    """True in "a tall man", and not in "the rights of man" or "come on man"."""
    for distance in range(1, 5):
        word = context.get_previous(distance)
        if word in words.DETERMINERS or word.endswith("'s"):
            return True
        if word in words.FUNCTION_WORDS or word in _EXCLAMATIONS:
            return word in ("or", "and") and context.get_previous(distance + 1) in FEMALE | MALE
        if not (word.isalpha() or word == "-"):
            break
    return context.get_previous() in ("gay", "straight", "black", "white", "young", "old")


def _find_counterpart(word: str, context: Context) -> str | None:
    if (
        word in _PRONOUN_WORDS
        and context.matched_text.istitle()
        and context.get_previous().isalpha()
    ):
        return None  # a deity, or a word of a title
    if word not in ("her", "his"):
        replacement = _COUNTERPART[word]
        lone_apostrophe = context.adjacent_right == "'" and context.get_next(2) != "s"
        return (
            None
            if lone_apostrophe and word.endswith("s") != replacement.endswith("s")
            else replacement
        )
    after = context.get_next()
    if after in ("or", "and", "/") and context.get_next(2) in ("his", "her", "their"):
        return "his" if word == "her" else "her"
    if word == "his":
        if after in _AMBIGUOUS_AFTER_HER:
            return None if after in words.FUNCTION_WORDS else "her"
        return "hers" if context.ends_phrase else "her"
    if context.get_previous() in ("or", "and", "/") and context.get_previous(2) in ("him", "his"):
        return context.get_previous(2)
    return _disambiguate_her(context)


def _disambiguate_her(context: Context) -> str | None:
    before, after = context.get_previous(), context.get_next()
    if after in _AMBIGUOUS_AFTER_HER:
        return "him" if after in ("up", "down", "out", "off", "over", "so", "not") else None
    if context.ends_phrase:
        return "him"
    if after == "own" or after in words.ROLES or after in _NOUNS_IN_LY:
        return "his"
    is_ambiguous = (
        before in _DITRANSITIVE_VERBS or after.endswith(("ly", "ing", "ed")) or not after.isalpha()
    )
    return None if is_ambiguous else "his"
