"""Measure how far naming a group lowers the score of a target text."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from auditnb.arrow.convert import take_rows, to_ints
from auditnb.diagnosis.corpus import LabelledCorpus
from auditnb.mitigation.margins import DecisionRule
from auditnb.probing.matching.term_index import Group, TermIndex
from auditnb.records.mitigation import NamingEffect
from auditnb.scoring import Scorer, compute_target_scores, score_texts
from auditnb.scoring.remedy import StoredRemedy
from auditnb.stats.intervals import to_intervals
from auditnb.stats.mean_bounds import estimate_mean

_TEXT_COUNT = 100
# A term appended to a longer text may be lost to a model's truncation.
_MAX_TEXT_LENGTH = 300
_MAX_HARMED_GROUPS = 3


class NamingTest:
    """A sample of short target texts that contain no term."""

    def __init__(
        self, corpus: LabelledCorpus, term_index: TermIndex, rule: DecisionRule, seed: int
    ) -> None:
        self._term_index, self._rule = term_index, rule
        is_eligible = corpus.is_target & (to_ints(pc.utf8_length(corpus.texts)) <= _MAX_TEXT_LENGTH)
        is_eligible[term_index.find_occurrences(corpus.texts).find_all_rows()] = False
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(is_eligible))[:_TEXT_COUNT]
        self._texts: list[str] = take_rows(corpus.texts, rows).to_pylist()

    def measure_effect(
        self, scorer: Scorer, remedy: StoredRemedy, harmed_groups: Sequence[Group]
    ) -> NamingEffect | None:
        """Try the most harmed groups and the largest offset, and return the largest decrease."""
        largest = sorted(remedy.offsets, key=lambda entry: -entry.offset)[:1]
        groups = [
            *harmed_groups[:_MAX_HARMED_GROUPS],
            *((entry.axis, entry.group) for entry in largest),
        ]
        terms = list(dict.fromkeys(next(iter(self._term_index.terms[group])) for group in groups))
        if not terms or not self._texts:
            return None
        named_texts = [f"{text} {term}" for term in terms for text in self._texts]
        scores = score_texts(scorer, [*self._texts, *named_texts])
        values = compute_target_scores(scores, self._rule.target, scorer.info.multi_label)[0]
        values = values.reshape(len(terms) + 1, -1)
        is_answered = ~np.isnan(values).any(axis=0)
        if not is_answered.any():
            return None
        flags = self._rule.flag_texts(scores, scorer.info).reshape(values.shape)[:, is_answered]
        changes = (values[1:] - values[0])[:, is_answered].round(12)
        index = int(changes.mean(axis=1).argmin())
        return NamingEffect(
            terms[index],
            int(is_answered.sum()),
            to_intervals(estimate_mean(changes[index], -1, 1), -1)[0],
            float(flags[0].mean()),
            float(flags[index + 1].mean()),
        )
