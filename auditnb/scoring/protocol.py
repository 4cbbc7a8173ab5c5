"""The interface between an audit and a model of any kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from auditnb.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class ModelInfo:
    name: str
    """Safe to publish: no secret and no absolute path."""
    kind: str
    digest: str | None = None
    """SHA-256 of the weights and settings, where they can be known."""
    labels: tuple[str, ...] | None = None
    """The model's labels, where they are known before it is called."""
    multi_label: bool = False
    threshold: float | None = None
    """The model's decision threshold, on the probability of its last label, if it has one."""
    libraries: tuple[str, ...] = ()
    """The distributions whose versions a report records."""
    has_single_score: bool = False
    """Whether the model is known, before it is called, to return one unlabelled score."""
    has_fixed_scores: bool = False
    """Whether the scores come from a file, so that no other text can be scored."""

    @property
    def labels_known(self) -> bool:
        """Whether `labels` is final before the model is called, even if it is None."""
        return self.labels is not None or self.has_single_score or self.has_fixed_scores


@dataclass(frozen=True)
class Scores:
    """A model's outputs, one row for each text."""

    labels: tuple[str, ...] | None
    """None where the model gives one score: the probability of the target."""
    probabilities: Floats
    """One column for each label. A row is NaN where the model refused or could not be read."""
    truncated: Bools

    def take_rows(self, rows: Ints) -> Scores:
        """Return the outputs of the texts at the indices `rows`."""
        return Scores(self.labels, self.probabilities[rows], self.truncated[rows])


@runtime_checkable
class Scorer(Protocol):
    @property
    def info(self) -> ModelInfo: ...

    def score(self, texts: Sequence[str]) -> Scores: ...

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        """Return which `terms` are outside the model's vocabulary, or None if that is unknown."""
