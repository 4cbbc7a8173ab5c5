"""Decide whether a match refers to people, and which form a replacement must take."""

from collections.abc import Sequence
from typing import NamedTuple

from auditnb.probing.english import gendered
from auditnb.probing.english import word_lists as words
from auditnb.probing.english.context import Context
from auditnb.probing.matching.lexicon import ADJECTIVE, EITHER, NOUN, PLURAL, Match, Spelling
from auditnb.text.phrase_search import normalise_phrase

_CONJUNCTIONS = ("", ",", "/", "and", "or", ", and", ", or", "&")
_MAX_LINK_LENGTH = 8
_BEFORE_PLACES = ("the", "a", "an", "in", "near", "st", "saint", "san", "santa", "lake", "fort")
_BEFORE_NAMES = words.FUNCTION_WORDS | words.GREETINGS
_SHORT_TITLES = ("mr", "mrs", "ms", "dr", "st", "mt", "prof")
_IMPERSONAL_SUBJECTS = ("it", "this", "that", "which", "it's", "its", "that's", "thats")


class Use(NamedTuple):
    spelling: Spelling
    context: Context
    form: str | None
    """The form that a counterpart must take. None if a swap is unsafe."""


def disambiguate_matches(
    text: str, matches: Sequence[Match], english: bool, *, needs_forms: bool = True
) -> list[Use]:
    """Return the `matches` that mention a group. Without `needs_forms`, a form may be None."""
    uses: list[Use] = []
    # Right to left, since "young" in "young Black men" depends on the next term.
    for index, (spelling, context) in reversed(list(enumerate(matches))):
        if context.in_address:
            continue
        if spelling.term.kind == "name":
            use = Use(spelling, context, spelling.form) if _is_name(spelling, context) else None
        elif not english:
            use = None if spelling.term.entry.ambiguous else Use(spelling, context, spelling.form)
        elif spelling.term.kind == "following":
            use = _classify_postmodifier(spelling, context)
        else:
            shared_form = _find_shared_form(uses[-1:], text, context)
            is_shared = index > 0 and context.start - matches[index - 1][1].end < _MAX_LINK_LENGTH
            use = _classify_descriptor(spelling, context, shared_form, needs_forms or is_shared)
        if use:
            uses.append(use)
    return uses[::-1]


def _is_name(spelling: Spelling, context: Context) -> bool:
    """A first name on its own: not "San Jose", "in Paris" or a famous person's full name."""
    return not (
        context.matched_text[0] != spelling.text[0]
        or (context.is_uppercase and not spelling.text.isupper())
        or spelling.term.entry.ambiguous
        or context.capital_before
        or (context.any_capital_before and context.get_previous() not in _BEFORE_NAMES)
        or context.capital_after
        or context.get_previous() in _BEFORE_PLACES
        or (context.get_previous() == "." and context.get_previous(2) in _SHORT_TITLES)
        or (context.get_previous() == "." and len(context.get_previous(2)) == 1)
        or context.get_next() in ("de", "van", "von", "bin", "al", "ii", "iii", "iv", "vi", "viii")
        or context.get_next().isdigit()
        or "-" in (context.adjacent_left, context.adjacent_right)
    )


def _classify_postmodifier(spelling: Spelling, context: Context) -> Use | None:
    before = context.get_previous()
    if before in words.PEOPLE or before in words.ROLES or before in words.ANYONE:
        return Use(spelling, context, None if context.capital_after else spelling.form)
    return None if spelling.term.entry.ambiguous else Use(spelling, context, None)


def _find_shared_form(following: Sequence[Use], text: str, context: Context) -> str | None:
    """The form that a term shares with the next one, in "gay Muslims" or "Black or Asian men"."""
    for use in following:
        if use.form and use.context.start - context.end < _MAX_LINK_LENGTH:
            conjunction = text[context.end : use.context.start].strip().lower()
            if not conjunction or (conjunction in _CONJUNCTIONS and use.form == ADJECTIVE):
                return ADJECTIVE
    return None


def _classify_descriptor(
    spelling: Spelling, context: Context, shared_form: str | None, needs_form: bool
) -> Use | None:
    word = normalise_phrase(context.matched_text)
    if context.in_idiom:
        return None
    if word in gendered.FEMALE or word in gendered.MALE:
        return Use(spelling, context, None) if gendered.is_gender_reference(word, context) else None
    if not (needs_form or spelling.term.entry.ambiguous or word in words.FIRST_NAMES):
        return Use(spelling, context, None)
    capital, after = context.matched_text[0].isupper(), context.get_next()
    in_a_name = capital and not shared_form and (context.capital_after or context.capital_before)
    if (
        in_a_name
        and word in words.FIRST_NAMES
        and after not in words.PEOPLE
        and after not in words.RELIGION_SPECIFIC
    ):
        return None
    form = _infer_form(spelling, context, shared_form)
    if form is None and spelling.term.entry.ambiguous:
        return None
    qualified = context.get_previous() in words.QUALIFIERS or (
        context.adjacent_left == "-" and context.get_previous(2) not in words.PREFIXES
    )
    if spelling.term.entry.ambiguous and (qualified or (in_a_name and after not in words.PEOPLE)):
        return None
    is_uncertain = in_a_name or qualified or _has_no_counterpart(word, form, context)
    return Use(spelling, context, None if is_uncertain else form)


def _has_no_counterpart(word: str, form: str | None, context: Context) -> bool:
    before, after = context.get_previous(), context.get_next()
    return (
        context.adjacent_right == "-"
        or (context.adjacent_right == "'" and form == PLURAL)
        or (word in words.AGES and after in words.AGE_SPECIFIC)
        or (word in words.PEJORATIVES and not words.PEJORATIVE_CONTEXTS.isdisjoint((before, after)))
        or after in words.PLACE_NOUNS
    )


def _infer_form(spelling: Spelling, context: Context, shared_form: str | None) -> str | None:
    form, ambiguous = spelling.form, spelling.term.entry.ambiguous
    if form not in (ADJECTIVE, NOUN, EITHER):
        return form
    if form != NOUN and (shared_form or _describes_people(spelling, context)):
        return ADJECTIVE
    if context.adjacent_right == "-":
        return None
    if form != NOUN and context.adjacent_left == "-" and not ambiguous:
        may_be_a_noun = context.ends_phrase and context.get_previous(3) in words.DETERMINERS
        return form if may_be_a_noun else ADJECTIVE
    if not context.ends_phrase:
        # A noun may follow, or a verb: only a word that is both adjective and noun fits either.
        if ambiguous or context.get_next() in words.RELIGION_SPECIFIC:
            return None
        return ADJECTIVE if form == ADJECTIVE else EITHER
    if form == NOUN:
        return NOUN
    if form == EITHER and context.get_previous() in ("a", "an", "every", "another"):
        in_a_list = context.get_next() in (",", "/", "and", "or")
        return EITHER if in_a_list and not ambiguous else None if in_a_list else NOUN
    if _has_personal_subject(context, ambiguous):
        return ADJECTIVE if spelling.term.kind == "adjective" else None
    return EITHER if form == EITHER and not ambiguous else None


def _describes_people(spelling: Spelling, context: Context) -> bool:
    after = context.get_next()
    names_an_origin = spelling.term.text[0].isupper()
    is_unambiguous = names_an_origin or not spelling.term.entry.ambiguous
    return after in words.PEOPLE or (is_unambiguous and after in words.ROLES)


def _has_personal_subject(context: Context, ambiguous: bool) -> bool:
    """True in "she is not gay", and not in "this is gay" or "I am blind to it"."""
    if ambiguous and context.get_next() in words.PREPOSITIONS | {"enough"}:
        return False
    distance = 1
    while context.get_previous(distance) in words.DEGREE_WORDS:
        distance += 1
    verb, subject = context.get_previous(distance), context.get_previous(distance + 1)
    if verb in words.SUBJECTS_WITH_BE:
        return True
    if verb not in words.FORMS_OF_BE:
        return verb in words.PERSONAL_PRONOUNS and subject in words.FORMS_OF_BE
    if ambiguous:
        return subject in words.PERSONAL_PRONOUNS - {"they"} or subject in words.PEOPLE
    return subject not in _IMPERSONAL_SUBJECTS
