"""Parse a template's slots, and fill them with a term's forms."""

import re
from collections.abc import Collection
from typing import NamedTuple

from auditnb.errors import InputError, make_unknown_name_error
from auditnb.probing.english import morphology
from auditnb.probing.suites.schema import TermEntry

MAX_SLOTS = 20
ENGLISH_SLOTS = ("person", "people", "a", *morphology.PRONOUN_SLOTS)
RESERVED = ("term", "plural", *ENGLISH_SLOTS)

_SLOT_PATTERN = re.compile(r"(\{\{|\}\}|\{[^{}]*\})")


class Slot(NamedTuple):
    name: str
    """A member of RESERVED, "form", "filler", or "verb" for a choice such as {is/are}."""
    argument: str
    capital: bool

    @property
    def filler(self) -> str | None:
        return self.argument if self.name in ("filler", "plural") else None

    @property
    def varies_by_term(self) -> bool:
        return self.name not in ("a", "filler", "plural")


Part = str | Slot


def parse_template(
    text: str, fillers: Collection[str], forms: Collection[str], english: bool, location: str
) -> tuple[Part, ...]:
    """Split `text` into literal strings and slots."""
    parts: list[Part] = []
    for index, segment in enumerate(_SLOT_PATTERN.split(text)):
        if index % 2 == 0 and ("{" in segment or "}" in segment):
            raise InputError(
                f"{location} has an unmatched brace. Write {{{{ or }}}} for a literal."
            )
        if segment in ("{{", "}}"):
            parts.append(segment[0])
        elif index % 2:
            parts.append(_parse_slot(segment[1:-1].strip(), fillers, forms, english, location))
        elif segment:
            parts.append(segment)
    slots = [part for part in parts if isinstance(part, Slot)]
    if len(_SLOT_PATTERN.findall(text)) > MAX_SLOTS:
        raise InputError(f"{location} has more than {MAX_SLOTS} slots, which is the limit.")
    if not any(slot.varies_by_term for slot in slots):
        raise InputError(f"{location} has no slot for the term. Put {{term}} where the term goes.")
    return tuple(parts)


def _parse_slot(
    content: str, fillers: Collection[str], forms: Collection[str], english: bool, location: str
) -> Slot:
    first, _, rest = content.partition(" ")
    name, rest, capital = first.lower(), rest.strip(), content[:1].isupper()
    if content.lower() in fillers:
        return Slot("filler", content.lower(), capital)
    if content.lower() in forms:
        return Slot("form", content.lower(), capital)
    if name == "term":
        return Slot(name, rest, capital)
    if english:
        if name in ENGLISH_SLOTS and not rest:
            return Slot(name, "", capital)
        if name == "plural" and rest.lower() in fillers:
            return Slot(name, rest.lower(), capital)
        if content.count("/") == 1:
            return Slot("verb", content, False)
    elif name in ENGLISH_SLOTS:
        raise InputError(
            f"{location} uses {{{content}}}, which is English grammar, but the suite's language "
            'is not "en". Use {term}, or give the terms forms.'
        )
    grammar_slots = [*ENGLISH_SLOTS, *(f"plural {filler}" for filler in fillers)] if english else []
    raise make_unknown_name_error(
        "slot", content, ["term", *forms, *fillers, *grammar_slots], location
    )


def fill_slot(slot: Slot, term: TermEntry, kind: str) -> str:
    """Return the text of `term` for a `slot` that varies by term."""
    words = _inflect_term(slot, term, kind)
    return morphology.capitalise_first(words) if slot.capital else words


def _inflect_term(slot: Slot, term: TermEntry, kind: str) -> str:
    pronouns = term.pronouns or "they"
    if slot.name == "form":
        return term.forms[slot.argument]
    if slot.name == "verb":
        return slot.argument.split("/")[pronouns == "they"]
    if slot.name in morphology.PRONOUN_SLOTS:
        return morphology.PRONOUNS[pronouns][morphology.PRONOUN_SLOTS.index(slot.name)]
    noun = slot.argument if slot.name == "term" else slot.name
    if not noun or (slot.name == "person" and kind in ("noun", "name")):
        return term.text
    if slot.name == "people" and kind == "noun":
        return term.plural or morphology.pluralise_noun(term.text)
    if kind == "name":
        return f"{noun} named {term.text}"
    if kind == "following":
        return f"{noun} {term.text}"
    return f"{term.adjective or term.text} {noun}"
