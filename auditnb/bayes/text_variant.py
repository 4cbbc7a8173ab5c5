"""Naive Bayes for text: the multinomial, binary, Bernoulli and complement variants."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from auditnb.arrays import Floats
from auditnb.arrow import convert
from auditnb.arrow.string_index import Vocabulary
from auditnb.bayes.counts import Counts, to_integers_if_whole
from auditnb.bayes.inputs import Examples, Inputs, Label, read_text_inputs
from auditnb.bayes.likelihoods import FeatureSelection, Fractions, Weights
from auditnb.bayes.settings import Settings
from auditnb.bayes.variant import StoredArrays, Variant, require_valid
from auditnb.errors import InputError
from auditnb.parallel import map_in_order
from auditnb.records.bayes import InformativeFeature, Step
from auditnb.text.features import Extractor
from auditnb.text.tokens import Tokens

_BLOCK_BYTES = 2_000_000


class FeatureReader:
    """Extracts the features that a model with `settings` counts."""

    def __init__(self, settings: Settings) -> None:
        self.extractor = Extractor(settings.features)
        self._is_binary = settings.is_binary
        chars = settings.features.chars
        # Each byte of text yields one occurrence for each length of character n-gram.
        self.block_bytes = _BLOCK_BYTES // (2 * chars[1]) if chars else _BLOCK_BYTES

    def extract_features(self, inputs: Inputs) -> Tokens:
        tokens = self.extractor.extract_features(inputs.texts, inputs.columns)
        return tokens.deduplicate_per_text() if self._is_binary else tokens


class TextVariant(Variant[Counts]):
    reads_numbers = False
    stored_matrix_count = 1
    read_inputs = staticmethod(read_text_inputs)

    @staticmethod
    def compute_statistics(settings: Settings, batches: Iterable[Examples]) -> Counts:
        reader = FeatureReader(settings)

        def count_block(block: Examples) -> Counts:
            return Counts.from_tokens(reader.extract_features(block.inputs), block)

        size = reader.block_bytes
        blocks = (batch[rows] for batch in batches for rows in batch.inputs.split_blocks(size))
        return Counts.merge_parts(map_in_order(count_block, blocks))

    @staticmethod
    def leave_each_out(parts: Sequence[Counts]) -> Callable[[], Iterator[Counts]]:
        total = Counts.merge_parts(parts).to_canonical()
        return lambda: (total - part for part in parts)

    @staticmethod
    def unpack_arrays(classes: tuple[Label, ...], arrays: StoredArrays) -> Counts:
        names, document_counts, values = arrays
        require_valid(len(document_counts) == len(classes), "its class counts are inconsistent")
        is_ascending = convert.to_bools(pc.less(names[:-1], names[1:]))
        require_valid(is_ascending.all(), "its feature names are not sorted")
        return Counts(classes, document_counts, Vocabulary(names), values)

    def pack_arrays(self) -> StoredArrays:
        counts = self.statistics
        return StoredArrays(counts.vocabulary.names, counts.document_counts, counts.matrix)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.statistics.vocabulary

    @property
    def columns(self) -> Sequence[str]:
        return self.settings.features.columns

    @cached_property
    def reader(self) -> FeatureReader:
        return FeatureReader(self.settings)

    @cached_property
    def selection(self) -> FeatureSelection:
        return FeatureSelection.from_counts(self.statistics, self.settings)

    @cached_property
    def weights(self) -> Weights:
        return Weights.from_counts(self.statistics, self.selection, self.settings)

    def count_features(self) -> int:
        return int(self.selection.is_used.sum())

    def compute_joint(self, inputs: Inputs, log_priors: Floats) -> Floats:
        blocks = (inputs[rows] for rows in inputs.split_blocks(self.reader.block_bytes))
        sums = np.concatenate(list(map_in_order(self._sum_feature_weights, blocks)))
        joint: Floats = sums + (log_priors + self.weights.intercept)
        return joint

    def _sum_feature_weights(self, inputs: Inputs) -> Floats:
        tokens = self.reader.extract_features(inputs)
        # An absent feature has index -1, which selects the column of the unknown feature.
        weights = self.weights.matrix.take(self.vocabulary.find_indices(tokens.names), axis=1)
        # bincount adds in token order, so a text's sum does not depend on its batch.
        sums = [np.bincount(tokens.text, row.take(tokens.ids), len(inputs)) for row in weights]
        return np.array(sums, np.float64).T  # column-major, which speeds up sums over classes

    def make_zero_probability_error(self, inputs: Inputs, row: int) -> InputError:
        assert inputs.texts is not None
        return InputError(
            f'With alpha 0, every class gives "{inputs.texts[row].as_py()[:80]}" a probability of '
            "0. Train with `alpha` above 0."
        )

    def explain_row(self, row: Inputs) -> tuple[list[Step], list[str]]:
        settings, selection, weights = self.settings, self.selection, self.weights
        tokens = self.reader.extract_features(row)
        distinct_ids, codes = convert.factorize(convert.to_arrow(tokens.ids))
        names = tokens.names.take(distinct_ids)
        indices = self.vocabulary.find_indices(names)
        fractions = Fractions.from_counts(self.statistics, selection.is_used, settings)
        is_scored = np.append(selection.is_used, False)[indices] | (settings.unknown == "smooth")
        is_scored &= ~np.isin(indices, selection.commonest)
        steps, ignored = [], []
        absent_logs = weights.intercept.copy()
        for name, index, occurrence_count, is_feature_scored in zip(
            names.to_pylist(), indices, np.bincount(codes).tolist(), is_scored, strict=True
        ):
            if not is_feature_scored:
                ignored.append(name)
                continue
            counts = fractions.counts[:, index]
            logs = occurrence_count * weights.matrix[:, index]
            if settings.variant == "bernoulli":
                present_logs = np.log((counts + settings.alpha) / fractions.denominators)
                absent_logs += logs - present_logs
                logs = present_logs
            pairs = [
                (f"({count:.10g}+{settings.alpha:g})", f"{denominator:.10g}")
                for count, denominator in zip(counts, fractions.denominators, strict=True)
            ]
            # A complement model divides by the likelihood in the other classes.
            direction = -1 if settings.variant == "complement" else 1
            expressions = ["/".join(pair[::direction]) for pair in pairs]
            steps.append(Step(name, occurrence_count, expressions, logs.tolist()))
        if settings.variant == "bernoulli":
            name = f"{self.count_features() - len(steps):,} features absent"
            expressions = ["product of (1-p)"] * len(absent_logs)
            steps.append(Step(name, 1, expressions, absent_logs.tolist()))
        return steps, ignored

    def describe_parameters(self, top: int) -> dict[str, Any]:
        """Rank each class's features by their log ratio to the next most likely class."""
        used = np.flatnonzero(self.selection.is_used)
        weights, counts = self.weights.matrix[:, used], self.statistics.matrix[:, used]
        second_largest, largest = np.partition(weights, -2, axis=0)[-2:]
        log_ratios, top_classes = largest - second_largest, weights.argmax(axis=0)
        totals = counts.sum(axis=0)
        ranked = {}
        for row, label in enumerate(self.statistics.classes):
            indices = np.flatnonzero((top_classes == row) & (log_ratios > 0) & (counts[row] > 0))
            indices = indices[np.lexsort((-counts[row, indices], -log_ratios[indices]))[:top]]
            ranked[str(label)] = list(
                map(
                    InformativeFeature,
                    convert.take_rows(self.vocabulary.names, used[indices]).to_pylist(),
                    to_integers_if_whole(counts[row, indices]).tolist(),
                    to_integers_if_whole(totals[indices] - counts[row, indices]).tolist(),
                    log_ratios[indices].tolist(),
                    strict=True,
                )
            )
        return {"telling": ranked}

    def list_dropped_words(self) -> list[str]:
        return list(convert.take_rows(self.vocabulary.names, self.selection.commonest).to_pylist())
