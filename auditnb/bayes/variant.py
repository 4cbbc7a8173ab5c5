"""The interface that separates the text variants from the Gaussian one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa

from auditnb.arrays import Floats
from auditnb.bayes.inputs import Examples, Inputs, Label
from auditnb.bayes.settings import Settings
from auditnb.records.bayes import Step


class StoredArrays(NamedTuple):
    """A model's statistics, as the model file holds them."""

    feature_names: pa.Array
    document_counts: Floats
    values: Floats
    """One column for each feature."""


class Variant[Statistics](ABC):
    """Computes P(row | class). The static methods cover what precedes a fitted model."""

    reads_numbers: ClassVar[bool]
    stored_matrix_count: ClassVar[int]
    """The rows of `StoredArrays.values` for each entry of `document_counts`."""

    def __init__(self, settings: Settings, statistics: Statistics) -> None:
        self.settings = settings
        self.statistics = statistics

    @staticmethod
    @abstractmethod
    def read_inputs(data: Any, columns: Sequence[str]) -> Inputs:
        """Convert a user's list, DataFrame or dict. `columns` are those that the model reads."""

    @staticmethod
    @abstractmethod
    def compute_statistics(settings: Settings, batches: Iterable[Examples]) -> Statistics:
        """Return the sufficient statistics of one or more `batches`."""

    @staticmethod
    @abstractmethod
    def leave_each_out(parts: Sequence[Statistics]) -> Callable[[], Iterator[Statistics]]:
        """Return a function that yields, for each of `parts`, the merge of the others."""

    @staticmethod
    @abstractmethod
    def unpack_arrays(classes: tuple[Label, ...], arrays: StoredArrays) -> Statistics:
        """Invert `pack_arrays`. Raise ValueError if `arrays` is inconsistent."""

    @abstractmethod
    def pack_arrays(self) -> StoredArrays: ...

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """The columns that the model reads, other than the text."""

    @abstractmethod
    def count_features(self) -> int:
        """Return the number of features in use. Raise InputError if none can be used."""

    @abstractmethod
    def compute_joint(self, inputs: Inputs, log_priors: Floats) -> Floats:
        """Return log P(class) + log P(row | class), as rows by classes."""

    @abstractmethod
    def make_zero_probability_error(self, inputs: Inputs, row: int) -> Exception:
        """Return the error for a `row` whose likelihood is 0 in every class."""

    @abstractmethod
    def explain_row(self, row: Inputs) -> tuple[list[Step], list[str]]:
        """Return the factors of one row's likelihood, and the features that are ignored."""

    @abstractmethod
    def describe_parameters(self, top: int) -> dict[str, Any]:
        """Return this variant's fields of an `Inspection`."""

    def list_dropped_words(self) -> list[str]:
        """Return the words that `drop_commonest` removed."""
        return []


def require_valid(condition: object, message: str) -> None:
    """Raise ValueError with `message`, a fault of a model file, unless `condition` holds."""
    if not condition:
        raise ValueError(message)
