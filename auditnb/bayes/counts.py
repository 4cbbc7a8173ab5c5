"""Feature counts, which can be added and subtracted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from auditnb.arrays import Floats, Ints
from auditnb.arrow import convert, sharded
from auditnb.arrow.string_index import ABSENT, Vocabulary
from auditnb.bayes.inputs import Examples, Label, merge_classes
from auditnb.bayes.limits import check_model_size
from auditnb.text.tokens import Tokens


@dataclass(frozen=True)
class Counts:
    classes: tuple[Label, ...]
    document_counts: Floats
    """The number of texts in each class, or their total weight."""
    vocabulary: Vocabulary
    matrix: Floats
    """Classes by features. A feature whose counts are all 0 is treated as absent."""

    @classmethod
    def from_tokens(cls, tokens: Tokens, examples: Examples) -> Counts:
        class_count, feature_count = len(examples.classes), len(tokens.names)
        check_model_size(feature_count, class_count, tokens.names.nbytes)
        cells = (examples.labels * feature_count)[tokens.text]
        cells += tokens.ids
        weights = None if examples.weights is None else examples.weights[tokens.text]
        matrix = np.bincount(cells, weights, class_count * feature_count).astype(np.float64)
        return cls(
            examples.classes,
            examples.sum_class_weights(),
            Vocabulary(tokens.names),
            matrix.reshape(class_count, feature_count),
        )

    @classmethod
    def merge_parts(cls, parts: Iterable[Counts]) -> Counts:
        """Sum `parts`, in memory that is proportional to the vocabulary."""
        pending: list[Counts] = []
        pending_size = 0
        for part in parts:
            pending.append(part)
            pending_size += part.matrix.size + len(part.vocabulary)
            # Each merge rehashes the running total, so merge less often as it grows.
            if pending_size > max(
                2 * (pending[0].matrix.size + len(pending[0].vocabulary)), 3_000_000
            ):
                pending, pending_size = [_add_counts(pending)], 0
        return pending[0] if len(pending) == 1 else _add_counts(pending)

    def __sub__(self, part: Counts) -> Counts:
        """Subtract `part`, one of the summands. The result shares this indexed vocabulary."""
        part = part._drop_empty_classes()
        _, (rows, _) = merge_classes([part.classes, self.classes])
        columns = self.vocabulary.find_indices(part.vocabulary.names)
        is_counted = columns != ABSENT
        matrix, document_counts = self.matrix.copy(), self.document_counts.copy()
        # A feature that occurs only in `part` becomes exactly 0, with no rounding error.
        matrix[np.ix_(rows, columns[is_counted])] -= part.matrix[:, is_counted]
        document_counts[rows] -= part.document_counts
        return Counts(self.classes, document_counts, self.vocabulary, matrix)._drop_empty_classes()

    def select_features(self, features: Ints) -> Counts:
        vocabulary = Vocabulary(convert.take_rows(self.vocabulary.names, features))
        return Counts(
            self.classes, self.document_counts, vocabulary, self.matrix.take(features, axis=1)
        )

    def _drop_empty_classes(self) -> Counts:
        nonempty_rows = np.flatnonzero(self.document_counts > 0)
        if len(nonempty_rows) == len(self.classes):
            return self
        classes = tuple(self.classes[row] for row in nonempty_rows)
        return Counts(
            classes,
            self.document_counts[nonempty_rows],
            self.vocabulary,
            self.matrix[nonempty_rows],
        )

    def to_canonical(self) -> Counts:
        """Sort the features and drop empty ones, so that merge order does not matter."""
        order = sharded.argsort_sharded(self.vocabulary.names)
        return self.select_features(order[self.matrix.sum(axis=0)[order] > 0])._drop_empty_classes()


def to_integers_if_whole(counts: Floats) -> Ints | Floats:
    return counts.astype(np.int64) if ((counts % 1 == 0) & (counts < 2**53)).all() else counts


def _add_counts(parts: Sequence[Counts]) -> Counts:
    classes, class_indices = merge_classes([part.classes for part in parts])
    names, feature_indices = sharded.factorize_sharded(
        pa.concat_arrays([part.vocabulary.names for part in parts])
    )
    check_model_size(len(names), len(classes), names.nbytes)
    matrix, document_counts = np.zeros((len(classes), len(names))), np.zeros(len(classes))
    start = 0
    for part, rows in zip(parts, class_indices, strict=True):
        columns = feature_indices[start : start + len(part.vocabulary)]
        start += len(columns)
        document_counts[rows] += part.document_counts
        for row, counts in zip(rows, part.matrix, strict=True):
            np.add.at(matrix[row], columns, counts)
    return Counts(classes, document_counts, Vocabulary(names), matrix)
