"""Counts to log-likelihoods. Each text variant is linear in the feature counts."""

from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.bayes.counts import Counts
from auditnb.bayes.settings import Settings
from auditnb.errors import InputError
from auditnb.text.features import are_single_words


@dataclass(frozen=True)
class FeatureSelection:
    """Which of the counted features a model uses."""

    is_used: Bools
    commonest: Ints
    """The words that `drop_commonest` removes, by descending count. They are never scored."""

    @classmethod
    def from_counts(cls, counts: Counts, settings: Settings) -> FeatureSelection:
        totals = counts.matrix.sum(axis=0)
        is_used = totals > 0
        commonest = np.zeros(0, np.int64)
        if settings.drop_commonest:
            is_word = is_used & are_single_words(counts.vocabulary.names)
            commonest = _sort_by_count(totals, is_word)[: settings.drop_commonest]
            is_used[commonest] = False
        if settings.min_count > 1:
            is_used &= totals >= settings.min_count
        if settings.max_vocabulary:
            is_used[_sort_by_count(totals, is_used)[settings.max_vocabulary :]] = False
        if not is_used.any():
            raise InputError(
                "The model has no features: its texts hold no words, or `stop_words` and "
                "`min_count` removed them all."
            )
        return cls(is_used, commonest)


def _sort_by_count(totals: Floats, mask: Bools) -> Ints:
    """Return the indices in `mask` by descending total. Ties keep the vocabulary's order."""
    indices = np.flatnonzero(mask)
    return indices[np.argsort(-totals[indices], kind="stable")]


@dataclass(frozen=True)
class Fractions:
    """A feature's smoothed likelihood is (its count + alpha) / the class's denominator."""

    counts: Floats
    """Classes by features, with a last column for an unknown feature."""
    denominators: Floats

    @classmethod
    def from_counts(cls, counts: Counts, is_used: Bools, settings: Settings) -> Fractions:
        matrix = np.zeros((len(counts.classes), len(is_used) + 1))
        np.multiply(counts.matrix, is_used, out=matrix[:, :-1])
        if settings.variant == "bernoulli":
            return cls(matrix, counts.document_counts + 2 * settings.alpha)
        if settings.variant == "complement":
            matrix = matrix.sum(axis=0) - matrix
        vocabulary_size = is_used.sum() + (settings.unknown == "smooth")
        return cls(matrix, matrix.sum(axis=1) + settings.alpha * vocabulary_size)

    def compute_likelihoods(self, alpha: float) -> Floats:
        likelihoods = self.counts + alpha
        # With alpha 0, a class with no words would give 0/0. Its likelihoods are 0.
        likelihoods /= np.where(self.denominators > 0, self.denominators, 1)[:, None]
        return likelihoods


@dataclass(frozen=True)
class Weights:
    """A text's log-likelihood is `intercept` plus the column of `matrix` for each feature."""

    matrix: Floats
    """Classes by features, with a last column for an unknown feature."""
    intercept: Floats

    @classmethod
    def from_counts(
        cls, counts: Counts, selection: FeatureSelection, settings: Settings
    ) -> Weights:
        fractions = Fractions.from_counts(counts, selection.is_used, settings)
        is_scored = np.append(selection.is_used, False)
        intercept = np.zeros(len(counts.classes))
        matrix = fractions.compute_likelihoods(settings.alpha)
        with np.errstate(divide="ignore"):
            np.log(matrix, out=matrix)
        if settings.variant == "bernoulli":
            absent_counts = np.maximum(counts.document_counts[:, None] - fractions.counts, 0)
            absent_logs = np.log(
                Fractions(absent_counts, fractions.denominators).compute_likelihoods(settings.alpha)
            )
            matrix -= absent_logs
            intercept = absent_logs[:, is_scored].sum(axis=1)
        if settings.variant == "complement":
            np.negative(matrix, out=matrix)
        if settings.unknown == "ignore":
            matrix[:, ~is_scored] = 0
        matrix[:, selection.commonest] = 0
        return cls(matrix, intercept)
