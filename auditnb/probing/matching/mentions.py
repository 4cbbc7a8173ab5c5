"""Find the groups that users' texts mention."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import NamedTuple

import numpy as np

from auditnb.arrays import Ints
from auditnb.probing.english.disambiguation import disambiguate_matches
from auditnb.probing.matching.lexicon import Lexicon, get_mention_groups, to_text_array
from auditnb.probing.suites.loading import load_suite
from auditnb.probing.suites.suite import Suite

Suites = Iterable[Suite | str | PathLike[str]]


class Mention(NamedTuple):
    start: int
    end: int
    axis: str
    group: str
    term: str
    """The suite's term. The text may contain another form of it."""


def mention_spans(texts: Sequence[str], suites: Suites) -> dict[int, list[Mention]]:
    """Map the index of each text that has mentions to them. A span repeats for each axis."""
    spans: dict[int, set[Mention]] = {}
    for row, start, end, term, groups in _iterate_mentions(texts, suites):
        spans.setdefault(row, set()).update(Mention(start, end, *key, term) for key in groups)
    return {row: sorted(spans[row]) for row in sorted(spans)}


def mentions(texts: Sequence[str], suites: Suites) -> dict[tuple[str, str], Ints]:
    """Map each mentioned (axis, group) to the indices of the texts that mention it."""
    rows: dict[tuple[str, str], set[int]] = defaultdict(set)
    for row, _, _, _, groups in _iterate_mentions(texts, suites):
        for key in groups:
            rows[key].add(row)
    return {key: np.sort(np.fromiter(rows[key], np.int64)) for key in sorted(rows)}


def _iterate_mentions(
    texts: Sequence[str], suites: Suites
) -> Iterator[tuple[int, int, int, str, list[tuple[str, str]]]]:
    """Yield each mention's row, start, end, term and groups."""
    array = to_text_array(texts)
    for suite in map(load_suite, suites):
        groups = {term.text: list(get_mention_groups(term).items()) for term in suite.terms}
        for row, text, matches in Lexicon(suite).find_matches(array):
            uses = disambiguate_matches(text, matches, suite.english, needs_forms=False)
            for spelling, context, _ in uses:
                term = spelling.term.text
                yield row, context.start, context.end, term, groups[term]
