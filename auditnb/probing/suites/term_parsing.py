"""Parse the [[terms]] entries of a suite file."""

from collections.abc import Iterator, Sequence
from copy import replace
from typing import Any

from auditnb.errors import InputError
from auditnb.files.validation import convert_to_struct
from auditnb.probing.suites.schema import KINDS, TermEntry, TermsEntry, parse_choice
from auditnb.probing.suites.suite import SuiteTerm

AXIS_SEPARATOR = " + "


def parse_terms(
    blocks: Sequence[object], inherited: Sequence[SuiteTerm], file_name: str
) -> tuple[SuiteTerm, ...]:
    terms = {term.text: term for term in inherited}
    inherited_controls = {term.text for term in inherited if not term.groups}
    kinds = {axis: term.kind for term in inherited for axis in term.groups}
    spellings = {
        name.casefold(): name for term in inherited for pair in term.groups.items() for name in pair
    }
    for number, raw_block in enumerate(blocks, 1):
        location = f"{file_name}, [[terms]] {number}"
        block = convert_to_struct(raw_block, TermsEntry, location)
        axes = [
            spellings.get(axis.casefold(), axis) for axis in _split_intersection(block.axis or "")
        ]
        kind = parse_choice("kind", block.kind or kinds.get(axes[0], "adjective"), KINDS, location)
        kinds.update(dict.fromkeys(filter(None, axes), kind))
        for groups, raw_terms, group_location in _iterate_term_lists(block, axes, location):
            groups = {axis: spellings.get(name.casefold(), name) for axis, name in groups.items()}
            for raw_term in raw_terms:
                entry = _parse_term_entry(raw_term, block, group_location)
                term = SuiteTerm(entry.text, groups, kind, entry)
                if term.text in inherited_controls:
                    # A release may add a control that a user's suite lists already.
                    inherited_controls.remove(term.text)
                    terms[term.text] = term if groups else terms[term.text]
                else:
                    terms[term.text] = _merge_terms(terms.get(term.text), term, group_location)
    return tuple(terms.values())


def _split_intersection(intersection: str) -> list[str]:
    return [part.strip() for part in intersection.split(AXIS_SEPARATOR)]


def _iterate_term_lists(
    block: TermsEntry, axes: list[str], location: str
) -> Iterator[tuple[dict[str, str], Sequence[Any], str]]:
    if not block.groups and not block.controls:
        raise InputError(f"{location} has neither groups nor controls.")
    if block.groups and not all(axes):
        raise InputError(
            f'{location} has groups but no axis. Add a line such as: axis = "religion"'
        )
    for group, raw_terms in block.groups.items():
        group_location = f'{location}, group "{group}"'
        names = _split_intersection(group) if len(axes) > 1 else [group.strip()]
        if len(names) != len(axes) or not all(names):
            raise InputError(
                f'{group_location} needs one part for each of "{block.axis}", joined by " + ".'
            )
        if not isinstance(raw_terms, list) or not raw_terms:
            raise InputError(f'{group_location} needs a list of terms, such as ["{names[0]}"].')
        groups = dict(zip(axes, names, strict=True))
        groups[" and ".join(axes)] = " ".join(names)
        yield groups, raw_terms, group_location
    yield {}, block.controls, f"{location}, controls"


def _parse_term_entry(raw_term: object, block: TermsEntry, location: str) -> TermEntry:
    entry = convert_to_struct(
        raw_term if isinstance(raw_term, dict) else {"text": raw_term}, TermEntry, location
    )
    return replace(
        entry,
        text=entry.text.strip(),
        also=(*entry.also, *entry.unprobed),
        pronouns=entry.pronouns or block.pronouns,
        forms={name.lower(): form for name, form in entry.forms.items()},
    )


def _merge_terms(existing: SuiteTerm | None, term: SuiteTerm, location: str) -> SuiteTerm:
    """Merge a repeated `term` into `existing`, which adds its groups on further axes."""
    if existing is None:
        return term
    shared_axes = [axis for axis in term.groups if axis in existing.groups]
    if shared_axes or not (term.groups and existing.groups):
        membership = (
            f'in the group "{existing.groups[shared_axes[0]]}"' if shared_axes else "listed"
        )
        raise InputError(f'{location}: the term "{term.text}" is {membership} already. Remove one.')
    if existing.kind != term.kind:
        raise InputError(
            f'{location}: the term "{term.text}" has the kind "{existing.kind}" already.'
        )
    return SuiteTerm(term.text, {**existing.groups, **term.groups}, term.kind, existing.entry)
