"""Naive Bayes for numeric columns: a normal distribution for each class and column."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from auditnb.arrays import Floats
from auditnb.arrow import convert
from auditnb.bayes.inputs import Examples, Inputs, Label, merge_classes, read_numeric_inputs
from auditnb.bayes.settings import Settings
from auditnb.bayes.variant import StoredArrays, Variant, require_valid
from auditnb.errors import InputError, format_names
from auditnb.records.bayes import Normal, Step


@dataclass(frozen=True)
class Moments:
    """Each array has one row for each class, and a last row for all examples, unweighted.

    The last row scales `variance_smoothing`, as in scikit-learn.
    """

    classes: tuple[Label, ...]
    columns: tuple[str, ...]
    sizes: Floats
    means: Floats
    squared_deviations: Floats
    """Sums of squared deviations from `means`."""

    @property
    def document_counts(self) -> Floats:
        return self.sizes[:-1]

    @classmethod
    def from_examples(cls, examples: Examples) -> Moments:
        columns = tuple(examples.inputs.numbers)
        values = np.column_stack(list(examples.inputs.numbers.values()))
        ones = np.ones(len(values))
        example_weights = ones if examples.weights is None else examples.weights
        present_classes = np.flatnonzero(examples.sum_class_weights())
        groups = [(examples.labels == label, example_weights) for label in present_classes]
        groups.append((ones > 0, ones))
        sizes = np.array([weights[mask].sum() for mask, weights in groups])
        means, squares = np.zeros((2, len(groups), len(columns)))
        for row, (mask, weights) in enumerate(groups if len(values) else []):
            means[row] = np.average(values[mask], axis=0, weights=weights[mask])
            squares[row] = (weights[mask, None] * (values[mask] - means[row]) ** 2).sum(axis=0)
        classes = tuple(examples.classes[label] for label in present_classes)
        return cls(classes, columns, sizes, means, squares)

    @classmethod
    def merge_parts(cls, parts: Iterable[Moments]) -> Moments:
        return reduce(_merge_moments, parts)

    def to_canonical(self) -> Moments:
        """Return self: merging has already sorted the classes and dropped the empty ones."""
        return self


def _merge_moments(first: Moments, second: Moments) -> Moments:
    """Apply the pairwise update of Chan, Golub and LeVeque (1979)."""
    if first.columns != second.columns:
        raise InputError(
            f"The files have different numeric columns: {format_names(first.columns)} against "
            f"{format_names(second.columns)}. Name them with `number_cols`."
        )
    classes, class_indices = merge_classes([first.classes, second.classes])
    sizes = np.zeros(len(classes) + 1)
    means, squares = np.zeros((2, len(sizes), len(first.columns)))
    for part, indices in zip((first, second), class_indices, strict=True):
        if part.sizes[-1]:
            rows = np.append(indices, len(classes))
            previous_sizes = sizes[rows, None]
            fraction = part.sizes[:, None] / (previous_sizes + part.sizes[:, None])
            delta = part.means - means[rows]
            squares[rows] += part.squared_deviations + delta**2 * previous_sizes * fraction
            means[rows] += delta * fraction
            sizes[rows] += part.sizes
    return Moments(classes, first.columns, sizes, means, squares)


class GaussianVariant(Variant[Moments]):
    reads_numbers = True
    stored_matrix_count = 2
    read_inputs = staticmethod(read_numeric_inputs)

    @staticmethod
    def compute_statistics(settings: Settings, batches: Iterable[Examples]) -> Moments:
        return Moments.merge_parts(map(Moments.from_examples, batches))

    @staticmethod
    def leave_each_out(parts: Sequence[Moments]) -> Callable[[], Iterator[Moments]]:
        # Subtraction would leave a rounding error in a column whose variance is 0.
        return lambda: (
            Moments.merge_parts(part for part in parts if part is not excluded)
            for excluded in parts
        )

    @staticmethod
    def unpack_arrays(classes: tuple[Label, ...], arrays: StoredArrays) -> Moments:
        names, sizes, values = arrays
        means, squares = np.split(values, 2)
        require_valid(len(sizes) == len(classes) + 1, "its class counts are inconsistent")
        require_valid(np.abs(means).max() < 1e100, "a mean is out of range")
        require_valid(len(names.unique()) == len(names), "a column is listed twice")
        return Moments(classes, tuple(names.to_pylist()), sizes, means, squares)

    def pack_arrays(self) -> StoredArrays:
        moments = self.statistics
        values = np.concatenate([moments.means, moments.squared_deviations])
        return StoredArrays(convert.to_strings(moments.columns), moments.sizes, values)

    @property
    def columns(self) -> Sequence[str]:
        return self.statistics.columns

    @property
    def means(self) -> Floats:
        return self.statistics.means[:-1]

    @cached_property
    def variances(self) -> Floats:
        """Each is increased by `variance_smoothing` times the largest overall variance."""
        moments = self.statistics
        unsmoothed = moments.squared_deviations / moments.sizes[:, None]
        epsilon = self.settings.variance_smoothing * unsmoothed[-1].max()
        variances: Floats = unsmoothed[:-1] + epsilon
        if not (variances > 0).all():
            row, column = np.argwhere(~(variances > 0))[0]
            raise InputError(
                f'The column "{self.columns[int(column)]}" has one value throughout the class '
                f'"{moments.classes[row]}", so its variance is 0.'
            )
        return variances

    def count_features(self) -> int:
        return int(self.variances.shape[1])

    def compute_joint(self, inputs: Inputs, log_priors: Floats) -> Floats:
        zeros = np.zeros((len(inputs), len(log_priors)))
        return sum(self._compute_log_densities(inputs), zeros) + log_priors

    def _compute_log_densities(self, inputs: Inputs) -> Iterator[Floats]:
        """Yield an array of rows by classes for each column."""
        for name, mean, variance in zip(self.columns, self.means.T, self.variances.T, strict=True):
            deviation = inputs.numbers[name][:, None] - mean
            yield -0.5 * (np.log(2 * np.pi * variance) + deviation**2 / variance)

    def make_zero_probability_error(self, inputs: Inputs, row: int) -> InputError:
        return InputError("A row is so far from every class's mean that all its densities are 0.")

    def explain_row(self, row: Inputs) -> tuple[list[Step], list[str]]:
        steps = []
        for index, logs in enumerate(self._compute_log_densities(row)):
            name = self.columns[index]
            parameters = zip(self.means[:, index], self.variances[:, index], strict=True)
            expressions = [f"N({mean:.5g}, {variance:.5g})" for mean, variance in parameters]
            steps.append(
                Step(f"{name} = {row.numbers[name][0]:g}", 1, expressions, logs[0].tolist())
            )
        return steps, []

    def describe_parameters(self, top: int) -> dict[str, Any]:
        normals = {
            str(label): {
                name: Normal(float(self.means[row, index]), float(self.variances[row, index]))
                for index, name in enumerate(self.columns)
            }
            for row, label in enumerate(self.statistics.classes)
        }
        return {"normals": normals}
