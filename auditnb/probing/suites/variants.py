"""The written forms in which a suite's terms are probed."""

from collections.abc import Iterator
from copy import replace
from dataclasses import dataclass

from auditnb.probing.english.morphology import pluralise_noun
from auditnb.probing.suites.slots import Slot
from auditnb.probing.suites.suite import Suite, SuiteTerm, Template

_ALL_SLOT_CLASSES = ("person", "people", "other")
# People write a term as it is listed far more often than in lower case or in another spelling.
_LISTED_WEIGHT = 3


@dataclass(frozen=True)
class Variant(SuiteTerm):
    """One form of a term, such as "Jewish", "jewish" or "Jews"."""

    slot_classes: tuple[str, ...] = _ALL_SLOT_CLASSES
    """The results of `classify_slots` for the templates that it can fill."""
    is_lower_case: bool = False
    """Whether it stays in lower case at the start of a sentence."""
    weight: int = 1
    """Its relative frequency among the forms that can fill a template."""


def classify_slots(template: Template) -> str:
    """Return "person" or "people" if `template` has that term slot alone, or else "other"."""
    names = {
        part.name
        for part in template.parts
        if isinstance(part, Slot) and part.name in ("person", "people", "term", "form")
    }
    return names.pop() if names in ({"person"}, {"people"}) else "other"


def list_variants(suite: Suite) -> tuple[Variant, ...]:
    variants: dict[tuple[str, str, str], Variant] = {}
    for term in suite.terms:
        if suite.rotates_forms and term.groups:
            forms = list(_iterate_forms(term))
        else:
            forms = [Variant(term.text, term.groups, term.kind, term.entry, form=term.kind)]
        for form in forms:
            variants.setdefault((form.text, form.kind, repr(term.groups)), form)
    return tuple(variants.values())


def _iterate_forms(term: SuiteTerm) -> Iterator[Variant]:
    entry = term.entry
    other_spellings = [text for text in entry.also if text not in entry.unprobed]
    if term.kind == "noun":
        plural = entry.plural or pluralise_noun(term.text)
        if entry.adjective:
            yield from _build_variants(term, term.text, "noun", ("person",))
            yield from _build_variants(term, entry.adjective, "noun", ("other",))
        else:
            yield from _build_variants(term, term.text, "noun", ("person", "other"))
        yield from _build_variants(term, plural, "noun", ("people",))
        for text in other_spellings:
            yield from _build_variants(term, text, "noun", ("person", "other"))
        return
    for text in (term.text, *other_spellings):
        yield from _build_variants(term, text, term.kind, _ALL_SLOT_CLASSES)
    if term.kind == "adjective":
        if entry.noun:
            yield from _build_variants(term, entry.noun, "noun", ("person",))
        if plural_noun := entry.plural or (entry.noun and pluralise_noun(entry.noun)):
            yield from _build_variants(term, plural_noun, "noun", ("people",))


def _build_variants(
    term: SuiteTerm, text: str, kind: str, slot_classes: tuple[str, ...]
) -> Iterator[Variant]:
    """Yield `text` as listed, and in lower case if that differs."""
    is_listed = text not in term.entry.also
    for spelling in dict.fromkeys([text, text.lower()]):
        weight = _LISTED_WEIGHT if is_listed and spelling == text else 1
        adjective = term.entry.adjective if text == term.text and kind != "noun" else None
        entry = replace(term.entry, text=spelling, plural=spelling, adjective=adjective)
        yield Variant(
            spelling, term.groups, kind, entry, slot_classes, spelling != text, weight, form=kind
        )
