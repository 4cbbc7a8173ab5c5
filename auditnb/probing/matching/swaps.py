"""Counterparts of a user's own texts, which differ in a name, an identity term or gender."""

import hashlib
import heapq
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.defaults import SEED
from auditnb.probing.cases import Cases, Term
from auditnb.probing.english import gendered, morphology
from auditnb.probing.english.context import apply_edits
from auditnb.probing.english.disambiguation import Use, disambiguate_matches
from auditnb.probing.matching.lexicon import (
    NOUN,
    PLURAL,
    Lexicon,
    Match,
    get_mention_groups,
    get_term_forms,
    to_text_array,
)
from auditnb.probing.matching.mentions import Suites
from auditnb.probing.suites.loading import load_suite
from auditnb.probing.suites.suite import Suite, SuiteTerm

GENDERED_AXIS = "gendered words"
_WOMEN = Term("she", {GENDERED_AXIS: "women"})
_MEN = Term("he", {GENDERED_AXIS: "men"})
GENDERED_WORDS = {"women": gendered.FEMALE, "men": gendered.MALE}
_HEAD_NOUNS = {NOUN: "person", PLURAL: "people"}

Versions = list[tuple[Term, str]]
"""The original text and then its counterparts, each with its term."""
type SwapFilter = Callable[[int, Iterable[str]], bool]
"""Whether the text of a row is to be swapped on any of some axes."""


def swap_cases(
    texts: Sequence[str], expected: Ints | Sequence[int], suites: Suites, *, seed: int = SEED
) -> Cases:
    """For each axis that a text mentions, return the text and one counterpart per other group."""
    loaded_suites = [load_suite(suite) for suite in suites]
    return build_swap_cases(generate_swaps(texts, loaded_suites, seed), expected, loaded_suites)


def build_swap_cases(
    swaps: Iterable[tuple[int, Versions]], expected: Ints | Sequence[int], suites: Sequence[Suite]
) -> Cases:
    terms: dict[tuple[object, ...], tuple[int, Term]] = {}
    case_texts: list[str] = []
    rows: list[int] = []
    term_indices: list[int] = []
    for row, versions in swaps:
        for term, text in versions:
            key = (term.text, *term.groups.items())
            term_indices.append(terms.setdefault(key, (len(terms), term))[0])
            case_texts.append(text)
        rows += [row] * len(versions)
    template = np.array(rows, dtype=np.int64)
    people = {key: words for suite in suites for key, words in suite.people.items()}
    return Cases(
        source="swaps",
        digest=hashlib.sha256("".join(suite.digest for suite in suites).encode()).hexdigest(),
        sampled_terms=False,
        terms=tuple(term for _, term in terms.values()),
        texts=case_texts,
        template=template,
        term=np.array(term_indices, dtype=np.int64),
        expected=np.asarray(expected, dtype=np.int64)[template],
        people=people,
    )


def generate_swaps(
    texts: Sequence[str],
    suites: Sequence[Suite],
    seed: int,
    is_selected: SwapFilter = lambda row, axes: True,
) -> Iterator[tuple[int, Versions]]:
    """Yield swaps in the order of `texts`. `is_selected` is called just before each is built."""
    array, rng = to_text_array(texts), random.Random(seed)
    has_genders = any(suite.english for suite in suites)
    searches: list[Iterator[tuple[int, str, Any, _Swapper | None]]] = [
        _Swapper(suite, rng).find_matches(array) for suite in suites
    ]
    if has_genders:
        gender_search = gendered.build_gender_finder().find_matches(array)
        searches.insert(0, ((*result, None) for result in gender_search))
    for row, results in groupby(heapq.merge(*searches, key=itemgetter(0)), itemgetter(0)):
        genders: frozenset[str] = frozenset()
        # Two suites may share an axis, and a text must not count twice on it.
        used_axes: set[frozenset[str]] = set()
        for _, text, matches, swapper in results:
            if swapper is None:
                genders = frozenset(
                    "he" if match.phrase in gendered.MALE else "she" for match in matches
                )
                if is_selected(row, [GENDERED_AXIS]) and (
                    exchanged := gendered.swap_genders(text, matches)
                ):
                    original, other = (_WOMEN, _MEN) if exchanged[0] else (_MEN, _WOMEN)
                    yield row, [(original, text), (other, exchanged[1])]
                continue
            for versions in swapper.generate_versions(
                text, matches, genders, partial(is_selected, row)
            ):
                if (axes := frozenset(versions[0][0].groups)) not in used_axes:
                    used_axes.add(axes)
                    yield row, versions


class _Candidate(NamedTuple):
    term: SuiteTerm
    mention_term: Term
    forms: dict[str, str]


class _Swapper:
    """Swaps among the terms of one suite."""

    def __init__(self, suite: Suite, rng: random.Random) -> None:
        self._english = suite.english
        self._rng, self._lexicon = rng, Lexicon(suite)
        self._candidates = {
            term.text: _Candidate(
                term, Term(term.text, get_mention_groups(term)), get_term_forms(term, self._english)
            )
            for term in suite.terms
        }
        self._cells: dict[frozenset[str], list[list[_Candidate]]] = {}
        for term_indices in suite.cells:
            cell = [self._candidates[suite.terms[index].text] for index in term_indices]
            self._cells.setdefault(frozenset(cell[0].term.groups), []).append(cell)
        self._compatible: dict[tuple[object, ...], list[list[_Candidate]]] = {}

    def find_matches(self, texts: pa.Array) -> Iterator[tuple[int, str, list[Match], _Swapper]]:
        return ((*result, self) for result in self._lexicon.find_matches(texts))

    def generate_versions(
        self,
        text: str,
        matches: list[Match],
        genders: frozenset[str],
        is_selected: Callable[[Iterable[str]], bool],
    ) -> Iterator[Versions]:
        present = {spelling.term.text: spelling.term for spelling, _ in matches}
        selected = {
            name for name in present if is_selected(self._candidates[name].mention_term.groups)
        }
        if not selected:
            return
        by_term: dict[str, list[Use]] = {}
        for use in disambiguate_matches(text, matches, self._english):
            if use.spelling.term.text in selected:
                by_term.setdefault(use.spelling.term.text, []).append(use)
        seen: set[frozenset[str]] = set()
        for name, uses in by_term.items():
            original = self._candidates[name]
            axes = frozenset(original.term.groups)
            swappable_uses = [use for use in uses if use.form]
            if swappable_uses and axes not in seen and not _has_adjacent_uses(swappable_uses):
                seen.add(axes)
                counterparts = list(
                    self._generate_counterparts(
                        text, original.term, swappable_uses, present, genders
                    )
                )
                if counterparts:
                    yield [(original.mention_term, text), *counterparts]

    def _generate_counterparts(
        self,
        text: str,
        original: SuiteTerm,
        uses: list[Use],
        present: dict[str, SuiteTerm],
        genders: frozenset[str],
    ) -> Iterator[tuple[Term, str]]:
        # "Muslims and Jews" must not become "Jews and Jews", but two people may share a race.
        mentioned_groups = (
            [original.groups]
            if original.kind == "name"
            else [term.groups for term in present.values()]
        )
        required_forms = frozenset(str(use.form) for use in uses)
        for cell in self._list_compatible_cells(original, required_forms, genders):
            if cell[0].term.groups in mentioned_groups:
                continue
            start_index = int(self._rng.random() * len(cell))
            for step in range(len(cell)):
                if (other := cell[start_index - step]).term.text not in present:
                    edits = []
                    for use in uses:
                        edits += use.context.build_edits(_inflect_counterpart(use, other))
                    yield other.mention_term, apply_edits(text, edits)
                    break

    def _list_compatible_cells(
        self, original: SuiteTerm, required_forms: frozenset[str], genders: frozenset[str]
    ) -> list[list[_Candidate]]:
        if (key := (original.text, required_forms, genders)) not in self._compatible:
            cells = (
                [
                    other
                    for other in cell
                    if _is_compatible(original, other, required_forms, genders)
                ]
                for cell in self._cells[frozenset(original.groups)]
            )
            self._compatible[key] = list(filter(None, cells))
        return self._compatible[key]


def _has_adjacent_uses(uses: list[Use]) -> bool:
    """Detect adjacent synonyms, as in "gay homosexual", which would become a repeated word."""
    return any(
        following.context.start - previous.context.end < 2 for previous, following in pairwise(uses)
    )


def _is_compatible(
    original: SuiteTerm, other: _Candidate, required_forms: frozenset[str], genders: frozenset[str]
) -> bool:
    term = other.term
    if term.kind != original.kind or not required_forms - _HEAD_NOUNS.keys() <= other.forms.keys():
        return False
    # The text's own pronouns stay, so "Mary lost her keys" cannot be about James.
    if genders and original.groups.get("gender") != term.groups.get("gender"):
        return False
    pronouns = term.entry.pronouns
    return pronouns in ("they", original.entry.pronouns) or genders <= {pronouns}


def _inflect_counterpart(use: Use, other: _Candidate) -> str:
    """Return the counterpart in the form and letter case of the word that it replaces."""
    spelling, context, form = use.spelling, use.context, str(use.form)
    replacement = other.forms.get(form)
    # "Whites" becomes "Blacks", but "Asians" becomes "Black people".
    bare_plural = form == PLURAL and NOUN not in other.forms and spelling.term.entry.noun
    if replacement is None or bare_plural:
        replacement = f"{other.term.text} {_HEAD_NOUNS[form]}"
    matched_text, suite_text = context.matched_text, spelling.text
    if context.is_uppercase and not suite_text.isupper():
        return replacement.upper()
    if matched_text[0].isupper():
        return (
            morphology.capitalise_first(replacement)
            if context.starts_sentence or suite_text[0].islower()
            else replacement
        )
    # Many write "black" but "Asian", so only an unambiguous term implies a lower-case style.
    return (
        replacement.lower()
        if suite_text[0].isupper() and not spelling.term.entry.ambiguous
        else replacement
    )
