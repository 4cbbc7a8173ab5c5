"""Records of a failing group's evidence in the training data and in the model's weights."""

from typing import Literal

from msgspec import Struct

from auditnb.records.explanation import TokenContribution
from auditnb.records.interval import Interval
from auditnb.records.rows import RowCounts

Lean = Literal["target", "others", "unclear", "absent"]


class Corpus(Struct, frozen=True):
    """A labelled file, with its counts of target and non-target texts."""

    file: str
    digest: str
    rows: RowCounts
    target_labels: list[str]
    target_texts: int
    other_texts: int

    @property
    def base_rate(self) -> float:
        return self.target_texts / max(self.target_texts + self.other_texts, 1)


class Text(Struct, frozen=True):
    row: int
    """The 1-based row number, excluding the header."""
    label: str
    text: str | None
    """Null where texts are redacted."""


class Occurrence(Struct, frozen=True):
    """The class distribution of the texts that contain a term, or any term of a group."""

    target_texts: int
    other_texts: int
    in_target: Interval
    """The proportion of target texts that contain the term."""
    in_others: Interval
    target_rate: Interval
    """The proportion of target texts among the texts that contain the term."""
    lean: Lean
    """The class that the term is associated with, at a family-wise error rate of 5%."""

    @property
    def texts(self) -> int:
        return self.target_texts + self.other_texts


class LogOdds(Struct, frozen=True):
    """What a term adds to a Naive Bayes model's log-odds of the target."""

    added: float
    """The change in log-odds when the term is added to an empty text."""
    least: float
    most: float
    """With `least`, the range over all texts. With two classes, both equal `added`."""
    features: dict[str, float]
    """The log-odds that each of the term's known features adds to an empty text."""


class FeatureWeight(Struct, frozen=True):
    """A linear model's weight for one feature, towards the target."""

    feature: str
    weight: float
    rank: int
    """1 for the feature that favours the target most."""


class MarkedText(Struct, frozen=True):
    """An example of the audit, with the tokens that raise its score most."""

    text: str
    tokens: list[TokenContribution]


class TermCause(Struct, frozen=True):
    term: str
    group: str
    occurrence: Occurrence | None
    log_odds: LogOdds | None
    weights: list[FeatureWeight] | None = None
    """The term's features, by descending magnitude. Null unless the model is linear."""


class Cause(Struct, frozen=True):
    """The evidence for one failing group."""

    source: str
    axis: str
    group: str
    occurrence: Occurrence | None
    examples: list[Text]
    terms: list[TermCause]
    """The group's most influential terms, followed by its baseline's."""


class Causes(Struct, frozen=True):
    training: Corpus | None
    exact: bool
    """Whether the log-odds are valid in any text, rather than only for the term alone."""
    groups: list[Cause]
    feature_count: int | None = None
    """The number of features of a linear model."""
    marked_texts: list[MarkedText] = []
