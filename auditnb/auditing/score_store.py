"""Collect a model's outputs over the rounds of an audit."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.arrow.convert import to_list
from auditnb.scoring import NaiveBayesScorer, Scorer, Scores, ScoringSession, count_calls
from auditnb.scoring.batches import concatenate_scores


class ScoreStore:
    """The outputs so far, in which each text is scored once."""

    def __init__(self, scorer: Scorer | None) -> None:
        self.scorer = scorer
        self.session = None if scorer is None else ScoringSession(scorer)
        self.size = 0
        self._parts: list[Scores] = []
        self._rows_by_text: dict[str, int] = {}

    @property
    def scores(self) -> Scores:
        if len(self._parts) > 1:
            self._parts = [concatenate_scores(self._parts)]
        return self._parts[0]

    def add_scores(self, scores: Scores) -> Ints:
        """Append `scores`, and return their rows."""
        self._parts.append(scores)
        self.size += len(scores.truncated)
        return np.arange(self.size - len(scores.truncated), self.size)

    def score_texts(self, texts: Sequence[str]) -> Ints:
        """Return each text's row in `scores`."""
        return self.score_parts([texts])[0]

    def score_parts(self, parts: Sequence[Sequence[str] | pa.Array]) -> list[Ints]:
        """Score `parts` in one call to the model, and return the rows of each."""
        if (session := self.session) is None:
            return [np.zeros(0, np.int64) for _ in parts]
        if not self._skips_repeats():
            return [
                self.add_scores(self._call_model(session, part))
                if len(part)
                else np.zeros(0, np.int64)
                for part in parts
            ]
        text_lists, known = list(map(to_list, parts)), self._rows_by_text
        distinct = dict.fromkeys(chain.from_iterable(text_lists))
        if new_texts := [text for text in distinct if text not in known]:
            rows = self.add_scores(self._call_model(session, new_texts))
            known.update(zip(new_texts, rows.tolist(), strict=True))
        return [np.fromiter(map(known.__getitem__, texts), np.int64) for texts in text_lists]

    def _skips_repeats(self) -> bool:
        """Naive Bayes scores a text in less time than it takes to find its repeats."""
        return not isinstance(self.scorer, NaiveBayesScorer)

    def _call_model(self, session: ScoringSession, texts: Sequence[str]) -> Scores:
        return session.score(texts)


class CacheMissError(Exception):
    """A dry run reached texts that only the model can score."""

    def __init__(self, distinct_count: int, uncached_count: int) -> None:
        self.distinct_count, self.uncached_count = distinct_count, uncached_count


class CachedScoreStore(ScoreStore):
    """A store for a dry run, which reads the cache and never calls the model."""

    def _skips_repeats(self) -> bool:
        return True

    def _call_model(self, session: ScoringSession, texts: Sequence[str]) -> Scores:
        assert self.scorer is not None
        distinct_count, uncached_count = count_calls(self.scorer, texts)
        # Without a digest, reusing cached scores takes a few calls to verify them.
        if uncached_count or self.scorer.info.digest is None:
            raise CacheMissError(distinct_count, uncached_count)
        return session.score(texts)
