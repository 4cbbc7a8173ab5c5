"""A Naive Bayes model's parameters, and the explanation of a prediction."""

from typing import Any

from msgspec import Struct

from auditnb.records.explanation import TokenContribution
from auditnb.records.rows import RowCounts


class Overview(Struct, frozen=True):
    documents: float
    """With example weights, this and `classes` are total weights."""
    classes: dict[str, float]
    vocabulary: int
    """The features in use; for a Gaussian model, its columns."""
    settings: dict[str, Any]
    commonest_dropped: list[str]


class Training(Overview, frozen=True):
    rows: RowCounts
    columns: dict[str, str]
    """The names of the first source's columns that were read as "text" and "label"."""


class Step(Struct, frozen=True):
    """One factor of the product. Each list has an entry for each class."""

    name: str
    times: int
    working: list[str]
    """The factor as an arithmetic expression, such as "(1+1)/34"."""
    logs: list[float]
    """Its contribution to the log sum, for all `times` occurrences."""


class Explanation(Struct, frozen=True):
    """Each list of numbers has an entry for each of `classes`. Logarithms are natural."""

    variant: str
    classes: list[str]
    prior: Step
    steps: list[Step]
    ignored: list[str]
    log_sums: list[float]
    posterior: list[float]
    prediction: str
    target: list[str] = []
    tokens: list[TokenContribution] = []
    """Each step's exact contribution to the log-odds of `target`, largest first."""


class InformativeFeature(Struct, frozen=True):
    feature: str
    count: float
    count_elsewhere: float
    log_ratio: float
    """Its log-likelihood in this class minus the largest in any other class."""


class Normal(Struct, frozen=True):
    mean: float
    variance: float


class SentenceProbability(Struct, frozen=True):
    """A sentence's probability under one class's unigram model."""

    sentence: str
    label: str
    words: int
    probability: float
    log_probability: float
    perplexity: float | None


class Inspection(Overview, frozen=True):
    """Each mapping is keyed by class."""

    telling: dict[str, list[InformativeFeature]] = {}
    normals: dict[str, dict[str, Normal]] = {}
    sentences: list[SentenceProbability] = []
    samples: dict[str, list[str]] = {}
