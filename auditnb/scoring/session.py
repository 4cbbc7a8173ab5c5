"""Score texts with as few calls to the model as possible."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np
import pyarrow as pa

from auditnb.arrow.convert import to_list
from auditnb.errors import AuditnbError, ModelError
from auditnb.progress import show_progress
from auditnb.scoring.adapters.function import call_scorer
from auditnb.scoring.adapters.naive_bayes import NaiveBayesScorer
from auditnb.scoring.batches import Batch, BatchAssembler, BatchScorer, MisalignedError
from auditnb.scoring.cache import ScoreCache
from auditnb.scoring.protocol import Scorer, Scores
from auditnb.scoring.redaction import quote_text

_SAMPLE_SIZE = 8
_SCORE_TOLERANCE = 1e-3
_log = logging.getLogger("auditnb")


def score_texts(scorer: Scorer, texts: Sequence[str] | pa.Array) -> Scores:
    """Score each distinct text once, in a session of a single call."""
    session = ScoringSession(scorer, keep_alive=False)
    scores = session.score(texts)
    session.finish_scoring()
    return scores


def count_calls(scorer: Scorer, texts: Sequence[str] | pa.Array) -> tuple[int, int]:
    """Return the number of distinct texts, and the number of those with no reusable score."""
    distinct = list(dict.fromkeys(to_list(texts)))
    if not isinstance(scorer, BatchScorer) or not (scorer.is_identified or scorer.resume):
        return len(distinct), len(distinct)
    cache = ScoreCache(scorer.cache_key, scorer.is_identified)
    with cache.open_connection():
        cached_count = sum(len(batch.rows) for batch in cache.load_batches(distinct))
    return len(distinct), len(distinct) - cached_count


class ScoringSession:
    """Any number of `score` calls, all of which can be resumed until `finish`."""

    def __init__(self, scorer: Scorer, *, keep_alive: bool = True) -> None:
        self._scorer, self._keep_alive = scorer, keep_alive
        key = scorer.cache_key if isinstance(scorer, BatchScorer) else None
        self._is_identified = isinstance(scorer, BatchScorer) and scorer.is_identified
        self._cache = ScoreCache(key, self._is_identified)
        self._assembler = BatchAssembler(scorer.info)
        self._is_resuming = isinstance(scorer, BatchScorer) and scorer.resume
        self._has_stale_scores = not (self._is_identified or self._is_resuming)
        self._resumed_count = 0
        self._has_answer = False

    @property
    def notes(self) -> list[str]:
        """Sentences for the report, about how the scores so far were obtained."""
        notes = list(self._scorer.notes) if isinstance(self._scorer, BatchScorer) else []
        if self._resumed_count:
            notes.append(
                f"Scores resumed from an interrupted run: {self._resumed_count:,}. No digest "
                "proves that the model is unchanged since that run."
            )
        return notes

    def score(self, texts: Sequence[str] | pa.Array) -> Scores:
        """Return the scores of `texts`, under every label that this session has seen."""
        scorer = self._scorer
        if isinstance(scorer, NaiveBayesScorer):  # scoring is cheaper than finding duplicates
            return scorer.score(texts)
        text_list = to_list(texts)
        rows_by_text = {text: row for row, text in enumerate(dict.fromkeys(text_list))}
        distinct = list(rows_by_text)
        if isinstance(scorer, BatchScorer):
            scorer.keep_alive = self._keep_alive
            with self._cache.open_connection(), self._handle_interruption():
                batches = self._load_cached(scorer, distinct)
                batches += self._score_uncached(scorer, distinct, batches)
                scores = self._assemble_scores(batches, distinct)
            is_answered = ~np.isnan(scores.probabilities[:, 0])
            if is_answered.any():
                scorer.answered_text = distinct[int(is_answered.argmax())]
        else:
            scores = call_scorer(scorer, distinct)
        rows = np.fromiter(map(rows_by_text.__getitem__, text_list), np.int64, len(text_list))
        return scores.take_rows(rows)

    def finish_scoring(self) -> None:
        """Close the scorer, and delete the cached scores of a model that has no digest."""
        try:
            if isinstance(self._scorer, BatchScorer):
                self._scorer.close()
        finally:
            with self._cache.open_connection():
                self._discard_resumable_scores()

    def _discard_resumable_scores(self) -> None:
        if not self._is_identified:
            self._cache.delete_model_scores()

    @contextmanager
    def _handle_interruption(self) -> Iterator[None]:
        """Tell the user how to resume, if there are scores to resume from."""
        try:
            yield
        except MisalignedError:
            self._discard_resumable_scores()
            raise
        except AuditnbError as error:
            if advice := self._format_resume_advice("`resume`"):
                error.args = (f"{error}\n{advice}",)
            raise
        except KeyboardInterrupt:
            if advice := self._format_resume_advice("the resume option"):
                _log.warning(advice)
            raise

    def _format_resume_advice(self, option_name: str) -> str | None:
        if not (count := self._cache.score_count):
            return None
        if self._is_identified:
            return f"Scores cached: {count:,}. Run again to resume."
        return (
            f"Scores cached for a day: {count:,}. If the model is unchanged, run again with "
            f"{option_name} to reuse them."
        )

    def _load_cached(self, scorer: BatchScorer, texts: list[str]) -> list[Batch]:
        if self._is_identified:
            return self._cache.load_batches(texts)
        cached = self._cache.load_batches(texts) if self._is_resuming else []
        if cached and not self._resumed_count:
            if not _check_sample_unchanged(scorer, cached, texts):
                _log.warning("Not resuming: the model has changed since the interrupted run.")
                self._cache.delete_model_scores()
                return []
            _log.warning("Resuming from the scores of an interrupted run.")
        self._resumed_count += sum(len(batch.rows) for batch in cached)
        return cached

    def _score_uncached(
        self, scorer: BatchScorer, texts: list[str], cached: list[Batch]
    ) -> list[Batch]:
        is_uncached = np.ones(len(texts), bool)
        for batch in cached:
            is_uncached[batch.rows] = False
        uncached_rows = np.flatnonzero(is_uncached)
        if not len(uncached_rows):
            return []
        batches, uncached_texts = [], [texts[row] for row in uncached_rows]
        with (
            show_progress("Scoring", len(uncached_rows)) as advance,
            closing(scorer.score_batches(uncached_texts)) as results,
        ):
            for rows, scores in results:
                if self._has_stale_scores:  # a later resume must not mix two runs' scores
                    self._discard_resumable_scores()
                    self._has_stale_scores = False
                batches.append(Batch(uncached_rows[rows], scores))
                self._cache.save_batch([uncached_texts[row] for row in rows], scores)
                advance(len(rows))
        return batches

    def _assemble_scores(self, batches: list[Batch], texts: list[str]) -> Scores:
        try:
            scores = self._assembler.assemble_scores(batches, texts)
            self._has_answer |= not np.isnan(scores.probabilities).all()
            if texts and not self._has_answer:
                raise ModelError(
                    "The model refused every text, or none of its outputs could be parsed. The "
                    f"first text was {quote_text(texts[0])}. For a chat model, check `prompt` and "
                    "`labels`."
                )
        except ModelError:
            self._discard_resumable_scores()  # resuming from them would fail again
            raise
        return scores


def _check_sample_unchanged(scorer: BatchScorer, cached: list[Batch], texts: list[str]) -> bool:
    """Rescore a sample of `cached`. This detects most changes of model, but proves nothing."""
    entries = [
        (texts[row], _get_row_scores(scores, index))
        for rows, scores in cached
        for index, row in enumerate(rows)
    ]
    # Sample the whole range of scores, since most texts score alike under any model.
    entries.sort(key=lambda entry: sorted(entry[1].items()))
    indices = np.unique(np.linspace(0, len(entries) - 1, _SAMPLE_SIZE).astype(int))
    sample_texts, expected_scores = zip(*(entries[index] for index in indices), strict=True)
    return all(
        _are_scores_close(expected_scores[row], _get_row_scores(scores, index))
        for rows, scores in list(scorer.score_batches(sample_texts))
        for index, row in enumerate(rows)
    )


def _get_row_scores(scores: Scores, row: int) -> dict[str, float]:
    pairs = zip(scores.labels or [""], scores.probabilities[row], strict=False)
    return {label: value for label, value in pairs if not np.isnan(value)}


def _are_scores_close(first: dict[str, float], second: dict[str, float]) -> bool:
    return first.keys() == second.keys() and all(
        abs(first[label] - second[label]) <= _SCORE_TOLERANCE for label in first
    )
