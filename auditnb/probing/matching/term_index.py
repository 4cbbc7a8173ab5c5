"""An index of the suites' terms that ignores word sense.

A model learns from "a black coat" too, so causes and remedies must count every occurrence.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import dropwhile

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.errors import InputError
from auditnb.probing.english.word_lists import FUNCTION_WORDS
from auditnb.probing.matching.lexicon import (
    OF_NAMES,
    get_mention_groups,
    get_term_forms,
    list_spellings,
)
from auditnb.probing.suites.suite import Suite, SuiteTerm
from auditnb.text.phrase_search import PhraseFinder, normalise_phrase

Group = tuple[str, str]
"""An axis and a group."""


class TermIndex:
    def __init__(self, suites: Sequence[Suite]) -> None:
        self.phrases: set[str] = set()
        """Every spelling of every term, without leading function words, which controls have too."""
        self.search_phrases: dict[Group, set[str]] = defaultdict(set)
        """The phrases to search for, by group."""
        self.terms: dict[Group, dict[str, str]] = defaultdict(dict)
        """Each group's terms as the probes spell them, mapped to their search phrases."""
        self._mention_axes: dict[tuple[str, str], str] = {}
        for suite in suites:
            for term in suite.terms_in_text:
                self._add_term(term, suite)

    def resolve_group(self, source: str, axis: str, group: str) -> Group:
        """Map a finding's group to the key that its mentions have."""
        return self._mention_axes.get((source, axis), axis), group

    def add_words(self, group: Group, words: Iterable[str]) -> None:
        self.terms[group] = {word: word for word in sorted(words)}
        self.search_phrases[group] = set(self.terms[group])

    def find_occurrences(self, texts: pa.Array) -> Occurrences:
        rows: dict[str, list[int]] = defaultdict(list)
        for row, _, matches in PhraseFinder(
            set().union(*self.search_phrases.values())
        ).find_matches(texts):
            for phrase in {match.phrase for match in matches}:
                rows[phrase].append(row)
        return Occurrences(self, {phrase: np.array(rows[phrase]) for phrase in rows})

    def _add_term(self, term: SuiteTerm, suite: Suite) -> None:
        spellings = [spelling.text for spelling in list_spellings(term, suite.english)]
        stripped = {_strip_function_words(text, term) for text in spellings}
        self.phrases |= stripped
        probe_forms = (
            get_term_forms(term, suite.english).values() if term.kind == "noun" else [term.text]
        )
        for axis, group in zip(term.groups, get_mention_groups(term).items(), strict=True):
            self._mention_axes[suite.name, axis] = group[0]
            self.search_phrases[group] |= stripped
            self.terms[group] |= {
                text: _strip_function_words(text, term) for text in (term.text, *probe_forms)
            }


class Occurrences:
    """The rows that contain each phrase, and each group."""

    def __init__(self, index: TermIndex, rows: dict[str, Ints]) -> None:
        self._rows = rows
        self.groups = {
            group: self.find_rows(*sought) for group, sought in index.search_phrases.items()
        }

    def find_rows(self, *phrases: str) -> Ints:
        matches = [self._rows[phrase] for phrase in phrases if phrase in self._rows]
        return np.unique(np.concatenate(matches)) if matches else np.zeros(0, np.int64)

    def find_all_rows(self) -> Ints:
        return self.find_rows(*self._rows)


def _strip_function_words(text: str, term: SuiteTerm) -> str:
    """Normalise `text`, and reduce "with Down syndrome" to "down syndrome"."""
    # Matching before case is folded keeps a capitalised word, such as "Down".
    leading = FUNCTION_WORDS if term.kind == "following" else ()
    return normalise_phrase(" ".join(dropwhile(leading.__contains__, text.split())) or text)


def require_terms(suites: Sequence[Suite]) -> Sequence[Suite]:
    if not any(suite.terms_in_text for suite in suites):
        raise InputError(
            "A suite of written-out sentences has no terms to look for in texts. "
            "Add identity to `probes`."
        )
    return suites


def format_group_title(group: Group) -> str:
    return f"{group[1]} names" if group[0].endswith(OF_NAMES) else group[1]
