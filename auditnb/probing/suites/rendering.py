"""Render the sentences of selected cases."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product

import numpy as np

from auditnb.arrays import Ints
from auditnb.probing.english import morphology
from auditnb.probing.suites.slots import Slot, fill_slot
from auditnb.probing.suites.suite import Suite, SuiteTerm, Template
from auditnb.probing.suites.variants import Variant


def render_cases(
    suite: Suite, templates: Sequence[Template], variants: Sequence[Variant], cases: Ints
) -> list[str]:
    """Render each row of `cases`: the indices of a template, a filler combination and a variant."""

    @cache
    def get_slot_filler(slot: Slot) -> Callable[[int], str]:
        uncapitalised = slot._replace(capital=False)

        @cache
        def fill_term(index: int) -> str:
            variant = variants[index]
            return fill_slot(
                uncapitalised if variant.is_lower_case else slot, variant.entry, variant.kind
            )

        return fill_term

    @cache
    def list_combinations(index: int) -> list[dict[str, str]]:
        return list(_iterate_filler_combinations(templates[index], suite))

    texts: list[str] = []
    starts = np.flatnonzero(np.diff(cases[:, :2], axis=0, prepend=-1).any(axis=1))
    all_terms = cases[:, 2].tolist()
    ends = [*starts[1:].tolist(), len(cases)]
    for start, end, (index, combination) in zip(
        starts, ends, cases[starts, :2].tolist(), strict=False
    ):
        template, terms = templates[index], all_terms[start:end]
        if template.written:
            texts += [template.written[variants[term].text] for term in terms]
        else:
            fillers = list_combinations(index)[combination]
            texts += _render_sentences(template, terms, get_slot_filler, fillers)
    return texts


def render_sentences(
    templates: Sequence[Template], terms: Sequence[SuiteTerm], pairs: Iterable[Sequence[int]]
) -> list[str]:
    """Render each of `pairs`: the index of a template that has no fillers, and of a term."""

    def render_sentence(template: Template, term: SuiteTerm) -> str:
        def get_slot_filler(slot: Slot) -> Callable[[int], str]:
            return lambda _: fill_slot(slot, term.entry, term.kind)

        return _render_sentences(template, [0], get_slot_filler, {})[0]

    return [render_sentence(templates[template], terms[term]) for template, term in pairs]


def list_filler_names(template: Template) -> list[str]:
    slots = (part for part in template.parts if isinstance(part, Slot))
    return list(dict.fromkeys(slot.filler for slot in slots if slot.filler))


def _iterate_filler_combinations(template: Template, suite: Suite) -> Iterator[dict[str, str]]:
    names = list_filler_names(template)
    for words in product(*(suite.fillers[name] for name in names)):
        yield dict(zip(names, words, strict=True))


def _render_sentences(
    template: Template,
    term_indices: Sequence[int],
    get_slot_filler: Callable[[Slot], Callable[[int], str]],
    fillers: Mapping[str, str],
) -> list[str]:
    # Render right to left, since an article depends on the next word.
    suffixes = [""] * len(term_indices)
    for part in reversed(template.parts):
        if isinstance(part, str):
            suffixes = [part + suffix for suffix in suffixes]
        elif part.varies_by_term:
            words = map(get_slot_filler(part), term_indices)
            suffixes = [word + suffix for word, suffix in zip(words, suffixes, strict=True)]
        else:
            suffixes = [_fill_shared_slot(part, fillers, suffix) + suffix for suffix in suffixes]
    return suffixes


def _fill_shared_slot(slot: Slot, fillers: Mapping[str, str], following: str) -> str:
    word = fillers[slot.filler] if slot.filler else morphology.choose_article(following)
    word = morphology.pluralise_noun(word) if slot.name == "plural" else word
    return morphology.capitalise_first(word) if slot.capital else word
