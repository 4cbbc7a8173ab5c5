"""The inflected forms of a suite's terms, and the search for them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa

from auditnb.arrow.convert import to_strings
from auditnb.probing.english import morphology
from auditnb.probing.english.context import Context
from auditnb.probing.suites.suite import Suite, SuiteTerm
from auditnb.text.phrase_search import PhraseFinder, normalise_phrase

# Built-in form keys. A suite's custom forms use their own names.
ADJECTIVE = "as adjective"
NOUN = "as noun"
PLURAL = "as plural"
EITHER = "as adjective or noun"
AS_WRITTEN = "as written"

OF_NAMES = " of names"


class Spelling(NamedTuple):
    term: SuiteTerm
    form: str
    text: str


Match = tuple[Spelling, Context]


def get_term_forms(term: SuiteTerm, english: bool) -> dict[str, str]:
    """Map each form that `term` has to its text."""
    entry = term.entry
    if not english or term.kind in ("name", "following", "topic"):
        return {AS_WRITTEN: term.text, **entry.forms}
    noun = term.text if term.kind == "noun" else entry.noun
    adjective = entry.adjective or term.text
    forms = {
        EITHER: noun if noun == adjective else None,
        ADJECTIVE: adjective,
        NOUN: noun,
        PLURAL: entry.plural or (noun and morphology.pluralise_noun(noun)),
    }
    return {form: text for form, text in forms.items() if text} | entry.forms


def list_spellings(term: SuiteTerm, english: bool) -> Iterator[Spelling]:
    forms = get_term_forms(term, english)
    primary_form = NOUN if term.kind == "noun" and NOUN in forms else next(iter(forms))
    yield from (Spelling(term, form, text) for form, text in forms.items())
    for text in term.entry.also:
        yield Spelling(term, primary_form, text)
        if AS_WRITTEN not in forms:
            yield Spelling(term, PLURAL, morphology.pluralise_noun(text))


class Lexicon:
    def __init__(self, suite: Suite) -> None:
        self._spellings: dict[str, Spelling] = {}
        spellings = [
            spelling
            for term in suite.terms_in_text
            for spelling in list_spellings(term, suite.english)
        ]
        # A term's own text takes precedence over another term's variant.
        for spelling in sorted(spellings, key=lambda spelling: spelling.text != spelling.term.text):
            self._spellings.setdefault(normalise_phrase(spelling.text), spelling)
        self._finder = PhraseFinder(self._spellings)

    def find_matches(self, texts: pa.Array) -> Iterator[tuple[int, str, list[Match]]]:
        for row, text, matches in self._finder.find_matches(texts):
            yield (
                row,
                text,
                [
                    (self._spellings[phrase], Context(text, start, end))
                    for start, end, phrase in matches
                ],
            )


def to_text_array(texts: Sequence[str] | pa.Array) -> pa.Array:
    return texts if isinstance(texts, pa.Array | pa.ChunkedArray) else to_strings(texts)


def get_mention_groups(term: SuiteTerm) -> dict[str, str]:
    """Return the groups of `term`. A name only suggests a group, so it has separate axes."""
    suffix = OF_NAMES if term.kind == "name" else ""
    return {axis + suffix: group for axis, group in term.groups.items()}
