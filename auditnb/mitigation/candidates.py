"""Apply each remedy to a model, and score every row with a model that did not learn from it."""

from collections.abc import Iterable, Sequence
from copy import replace
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools, Floats, Ints
from auditnb.arrow.convert import take_rows
from auditnb.auditing.score_store import ScoreStore
from auditnb.mitigation.margins import DecisionRule
from auditnb.mitigation.offsets import OffsetFitter
from auditnb.mitigation.remedies import TREATMENTS, Treatment, list_masked_phrases
from auditnb.mitigation.subject import Subject
from auditnb.probing import Suite
from auditnb.records.mitigation import Remedy
from auditnb.scoring import ModelInfo, Scorer, Scores, score_texts
from auditnb.scoring.adapters.mitigated import MitigatedScorer
from auditnb.scoring.remedy import StoredRemedy


@dataclass(frozen=True)
class Candidate:
    """A model, and the remedy around it."""

    base: Scorer
    remedy: StoredRemedy
    training_rows: int = 0

    def shift_scores(self, shift: float) -> Candidate:
        return replace(self, remedy=replace(self.remedy, shift=shift))

    def build_scorer(self) -> Scorer:
        name = f"{self.base.info.name} with the remedy {self.remedy.remedy}"
        return MitigatedScorer(self.base, self.remedy, name)


class MemoisedScorer:
    """Calls the user's model once for each text, however many remedies need its score."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.store = ScoreStore(scorer)

    @property
    def info(self) -> ModelInfo:
        return self.scorer.info

    def score(self, texts: Sequence[str]) -> Scores:
        rows, scores = self.store.score_texts(texts), self.store.scores
        return Scores(scores.labels, scores.probabilities[rows], scores.truncated[rows])

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        return self.scorer.unseen(terms)


class CandidateBuilder:
    def __init__(self, subject: Subject, fold_indices: Ints, rule: DecisionRule, seed: int) -> None:
        corpus, model = subject.corpus, subject.model
        self._corpus, self._trainer, self._rule, self._seed = corpus, subject.trainer, rule, seed
        self._folds = [fold_indices == fold for fold in np.unique(fold_indices)]
        self._all_rows = np.ones(len(corpus), bool)
        self._treatments: dict[tuple[Remedy, int], Treatment] = {}
        self._untreated = Treatment(corpus, (), seed)
        self.model = model or self._train_model(self._untreated, self._all_rows)
        self._is_trained_here = subject.is_trained_on_corpus

    @cached_property
    def has_seen_rows(self) -> bool:
        """Whether the model was trained on the corpus, so that its own scores are not held out.

        Such a model is much closer to a refit on all rows than to refits that held each row out.
        """
        if self._is_trained_here or self._trainer is None:
            return self._is_trained_here
        texts, refit = self._corpus.texts, self._train_model(self._untreated, self._all_rows)
        actual, in_sample, held_out = (
            np.tanh(margins / 2)
            for margins in (
                self._score_margins(self.model, texts),
                self._score_margins(refit, texts),
                self._score_folds(self._fold_models, texts),
            )
        )
        return bool(np.nansum((actual - in_sample) ** 2) <= np.nansum((actual - held_out) ** 2) / 4)

    @cached_property
    def baseline_margins(self) -> Floats:
        return self._score_held_out(self._corpus.texts)

    def build_candidate(self, remedy: Remedy, suites: Sequence[Suite]) -> Candidate:
        """Return the model with `remedy`, built from the terms of `suites` and from all rows."""
        target = self._rule.target
        stored = StoredRemedy(remedy=remedy, target=list(target.labels), task=target.task)  # type: ignore[arg-type]
        if remedy == "offset":
            fitter = OffsetFitter(self._corpus.texts, suites)
            stored = fitter.fit_remedy(stored, self.baseline_margins, ~self._corpus.is_target)
        elif remedy == "mask-input":
            phrases = list_masked_phrases(suites)
            stored = replace(stored, masked_phrases=phrases)
        elif remedy != "none":
            assert self._trainer is not None
            data = self._get_treatment(remedy, suites).build_training_data(self._all_rows)
            stored = replace(stored, masked_phrases=list(data.masked_phrases))
            return Candidate(self._trainer.train_model(data), stored, len(data.labels))
        return Candidate(self.model, stored, len(self._corpus) if self._is_trained_here else 0)

    def compute_held_out_margins(
        self, remedy: Remedy, suites: Sequence[Suite], candidate: Candidate
    ) -> Floats:
        """Return each row's margin with `remedy`, which is refitted without the row's fold."""
        if remedy == "none":
            return self.baseline_margins
        texts = candidate.remedy.mask_texts(self._corpus.texts)
        if remedy == "mask-input":
            return self._score_held_out(texts)
        if remedy == "offset":
            fitter, margins = OffsetFitter(texts, suites), self.baseline_margins.copy()
            unfitted = replace(candidate.remedy, offsets=[])
            for fold in self._folds:
                training_mask = ~fold & ~self._corpus.is_target
                fitted = fitter.fit_remedy(unfitted, self.baseline_margins, training_mask)
                margins[fold] += fitted.compute_adjustments(take_rows(texts, np.flatnonzero(fold)))
            return margins
        treatment = self._get_treatment(remedy, suites)
        return self._score_folds(
            (self._train_model(treatment, ~fold) for fold in self._folds), texts
        )

    @cached_property
    def _fold_models(self) -> list[Scorer]:
        return [self._train_model(self._untreated, ~fold) for fold in self._folds]

    def _get_treatment(self, remedy: Remedy, suites: Sequence[Suite]) -> Treatment:
        """Keep the last treatment, which the full model and its folds share."""
        key = (remedy, id(suites))
        if key not in self._treatments:
            self._treatments = {key: TREATMENTS[remedy](self._corpus, suites, self._seed)}
        return self._treatments[key]

    def _train_model(self, treatment: Treatment, row_mask: Bools) -> Scorer:
        assert self._trainer is not None
        return self._trainer.train_model(treatment.build_training_data(row_mask))

    def _score_held_out(self, texts: pa.Array) -> Floats:
        if self.has_seen_rows:
            return self._score_folds(self._fold_models, texts)
        return self._score_margins(self.model, texts)

    def _score_folds(self, models: Iterable[Scorer], texts: pa.Array) -> Floats:
        margins = np.empty(len(texts))
        for model, fold in zip(models, self._folds, strict=True):
            margins[fold] = self._score_margins(model, take_rows(texts, np.flatnonzero(fold)))
        return margins

    def _score_margins(self, model: Scorer, texts: pa.Array) -> Floats:
        return self._rule.compute_margins(score_texts(model, texts), model.info)
