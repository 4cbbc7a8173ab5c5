"""The remedies that retrain. Each transforms rows of a corpus into training data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools, Floats, Ints
from auditnb.arrow import convert
from auditnb.diagnosis.corpus import LabelledCorpus
from auditnb.probing import Suite, swap_cases
from auditnb.probing.matching.term_index import TermIndex
from auditnb.records.mitigation import Remedy
from auditnb.text.masking import Mask

# Limits the influence of a few rows on their group.
MAX_WEIGHT_FACTOR = 20
_SWAP_BLOCK_ROWS = 50_000
_MAX_ITERATIONS = 50
_CONVERGENCE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class TreatedData:
    source_rows: Ints
    """For each text, the corpus row that supplies it and its label."""
    texts: pa.Array
    labels: Ints
    """Indices into the classes of the corpus."""
    weights: Floats | None = None
    masked_phrases: Sequence[str] = ()

    def filter_rows(self, row_mask: Bools) -> TreatedData:
        rows = np.flatnonzero(row_mask)
        weights = None if self.weights is None else self.weights[rows]
        texts = self.texts if len(rows) == len(self.texts) else convert.take_rows(self.texts, rows)
        return TreatedData(
            self.source_rows[rows], texts, self.labels[rows], weights, self.masked_phrases
        )


class Treatment:
    """The identity transformation, and the base class of the remedies."""

    needs_weights = False

    def __init__(self, corpus: LabelledCorpus, suites: Sequence[Suite], seed: int) -> None:
        self._corpus = corpus
        self._all_data = TreatedData(
            np.arange(len(corpus)), corpus.texts, corpus.examples.labels, corpus.examples.weights
        )
        self._prepare_remedy(suites, seed)

    def build_training_data(self, row_mask: Bools) -> TreatedData:
        """Return training data that depends only on the rows where `row_mask` is True."""
        return self._all_data.filter_rows(row_mask[self._all_data.source_rows])

    def _prepare_remedy(self, suites: Sequence[Suite], seed: int) -> None:
        pass


class _Masking(Treatment):
    def _prepare_remedy(self, suites: Sequence[Suite], seed: int) -> None:
        phrases = list_masked_phrases(suites)
        texts = Mask(phrases).mask_texts(self._all_data.texts)
        self._all_data = replace(self._all_data, texts=texts, masked_phrases=phrases)


def list_masked_phrases(suites: Sequence[Suite]) -> list[str]:
    """Return every form of every group's terms. Controls describe no group, and are not masked."""
    return sorted(TermIndex(suites).phrases)


class _Augmentation(Treatment):
    """Add swapped texts. They share the weight of their source row, so class totals are kept."""

    needs_weights = True

    def _prepare_remedy(self, suites: Sequence[Suite], seed: int) -> None:
        original = self._all_data
        # Swaps are built as Python strings, so blocks limit the memory that they need.
        offsets = range(0, len(original.texts), _SWAP_BLOCK_ROWS)
        blocks = [
            _add_counterparts(original.texts.slice(offset, _SWAP_BLOCK_ROWS), suites, seed)
            for offset in offsets
        ]
        source_rows = np.concatenate(
            [offset + rows for offset, (rows, _) in zip(offsets, blocks, strict=True)]
        )
        texts = pa.concat_arrays([block_texts for _, block_texts in blocks])
        weights = (1 if original.weights is None else original.weights) / np.bincount(source_rows)
        self._all_data = TreatedData(
            source_rows, texts, original.labels[source_rows], weights[source_rows]
        )


def _add_counterparts(
    originals: pa.Array, suites: Sequence[Suite], seed: int
) -> tuple[Ints, pa.Array]:
    """Return source rows and distinct texts, sorted by source row with each original first."""
    swaps = swap_cases(originals, np.zeros(len(originals), np.int64), suites, seed=seed)
    texts = pa.concat_arrays([originals, convert.to_strings(swaps.texts)])
    source_rows = np.concatenate([np.arange(len(originals)), swaps.template])
    keys = source_rows * len(texts) + convert.factorize(texts)[1]
    indices = np.unique(keys, return_index=True)[1]
    indices = indices[np.lexsort((indices, source_rows[indices]))]
    return source_rows[indices], convert.take_rows(texts, indices)


class _Reweighting(Treatment):
    """Weight rows so that each group has the class distribution of the whole corpus."""

    needs_weights = True

    def _prepare_remedy(self, suites: Sequence[Suite], seed: int) -> None:
        self._groups = list(TermIndex(suites).find_occurrences(self._corpus.texts).groups.values())

    def build_training_data(self, row_mask: Bools) -> TreatedData:
        sample_weights = self._corpus.examples.weights
        weights = rake_weights(
            self._corpus.examples.labels,
            np.where(row_mask, 1.0 if sample_weights is None else sample_weights, 0),
            self._groups,
        )
        return replace(self._all_data, weights=weights).filter_rows(row_mask)


def rake_weights(labels: Ints, initial_weights: Floats, groups: Sequence[Ints]) -> Floats:
    """Iterative proportional fitting (Deming and Stephan 1940), since groups overlap.

    If a class is absent from a group, the group's total weight goes to its other classes.
    """
    class_totals = np.bincount(labels, initial_weights)
    # The last margin covers all rows, which preserves the class priors.
    margins = [*(rows for rows in groups if initial_weights[rows].any()), np.arange(len(labels))]
    factors = np.ones(len(labels))
    for _ in range(_MAX_ITERATIONS):
        previous_factors = factors.copy()
        for rows in margins:
            class_weights = np.bincount(
                labels[rows], initial_weights[rows] * factors[rows], len(class_totals)
            )
            expected_weights = (
                class_totals * initial_weights[rows].sum() / class_totals[class_weights > 0].sum()
            )
            scale = expected_weights / np.where(class_weights > 0, class_weights, 1)
            factors[rows] = (factors[rows] * scale[labels[rows]]).clip(
                1 / MAX_WEIGHT_FACTOR, MAX_WEIGHT_FACTOR
            )
        if (
            np.abs(factors / previous_factors - 1)[initial_weights > 0].max()
            < _CONVERGENCE_TOLERANCE
        ):
            break
    return initial_weights * factors


TREATMENTS: dict[Remedy, type[Treatment]] = {
    "none": Treatment,
    "augment": _Augmentation,
    "mask": _Masking,
    "reweight": _Reweighting,
}
