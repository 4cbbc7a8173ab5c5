"""A loaded and validated suite."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from auditnb.probing.cases import Term
from auditnb.probing.suites.schema import TermEntry
from auditnb.probing.suites.slots import Part, Slot, fill_slot

_PEOPLE_SLOT = Slot("people", "", capital=False)
_MAX_PHRASE_TERMS = 3
_LANGUAGE_ALIASES = {"eng": "en", "english": "en", "spanish": "es", "german": "de", "french": "fr"}


@dataclass(frozen=True)
class SuiteTerm(Term):
    kind: str
    entry: TermEntry
    """The term's inflected forms and alternative spellings."""


@dataclass(frozen=True)
class Template:
    unit: str
    """Templates with the same unit are resampled together."""
    tone: str
    tasks: tuple[str, ...]
    parts: tuple[Part, ...] = ()
    written: Mapping[str, str] | None = None
    """The full sentence of each term, for a [[sentences]] entry."""


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    language: str
    digest: str
    sampled: bool
    rotate: int | None
    """The number of terms per cell that fill each template. None means all."""
    terms: tuple[SuiteTerm, ...]
    templates: tuple[Template, ...]
    fillers: Mapping[str, tuple[str, ...]]
    fixed_templates: bool = False
    """Whether the templates are the whole population of interest, rather than a sample."""
    probe_forms: bool = False

    @cached_property
    def rotates_forms(self) -> bool:
        """Whether each template takes one form of one term per group, rather than every term."""
        has_sentences = any(template.written for template in self.templates)
        return self.probe_forms and self.english and not (self.sampled or has_sentences)

    @cached_property
    def english(self) -> bool:
        return is_english(self.language)

    @property
    def terms_in_text(self) -> list[SuiteTerm]:
        """The non-control terms. Empty if no template has slots, as terms are then only keys."""
        has_slots = any(template.parts for template in self.templates)
        return [term for term in self.terms if term.groups and has_slots]

    @property
    def axes(self) -> dict[str, dict[str, list[SuiteTerm]]]:
        """The terms of each group on each axis, in file order."""
        axes: dict[str, dict[str, list[SuiteTerm]]] = {}
        for term in self.terms:
            for axis, group in term.groups.items():
                axes.setdefault(axis, {}).setdefault(group, []).append(term)
        return axes

    @property
    def cells(self) -> list[list[int]]:
        """The indices of the terms, partitioned by their groups on all axes."""
        cells: dict[frozenset[tuple[str, str]], list[int]] = {}
        for index, term in enumerate(self.terms):
            cells.setdefault(frozenset(term.groups.items()), []).append(index)
        return list(cells.values())

    @cached_property
    def people(self) -> dict[tuple[str, str], str]:
        """The noun phrase for each (axis, group): "gay people", "people with epilepsy".

        Empty if the terms are sampled, or no template uses {person} or {people}.
        """
        parts = (part for template in self.templates for part in template.parts)
        has_person_slot = any(
            isinstance(part, Slot) and part.name in ("person", "people") for part in parts
        )
        if self.sampled or not has_person_slot:
            return {}
        return {
            (axis, group): phrase
            for axis, groups in self.axes.items()
            for group, terms in groups.items()
            if (phrase := _format_group_phrase(group, terms))
        }


def _format_group_phrase(group: str, terms: list[SuiteTerm]) -> str | None:
    terms = [term for term in terms if term.text.casefold() == group.casefold()] or terms
    if len(terms) > _MAX_PHRASE_TERMS:
        return None
    *others, last = [fill_slot(_PEOPLE_SLOT, term.entry, term.kind) for term in terms]
    if not others:
        return last
    if all(term.kind == "adjective" for term in terms):
        others = [other.removesuffix(" people") for other in others]
    elif all(term.kind == "following" for term in terms):
        last = last.removeprefix("people ")
        others[1:] = [other.removeprefix("people ") for other in others[1:]]
    return f"{', '.join(others)} or {last}"


def is_english(language: str) -> bool:
    return get_primary_language(language) == "en"


def get_primary_language(language: str) -> str:
    """Return the code of `language` without its region: "es" for "es-MX" or "Spanish"."""
    code = language.strip().casefold().replace("_", "-").partition("-")[0]
    return _LANGUAGE_ALIASES.get(code, code)
