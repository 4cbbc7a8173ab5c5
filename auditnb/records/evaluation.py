"""The results of evaluation commands. An undefined value is None."""

from typing import Any

from msgspec import Struct

from auditnb.records.interval import Interval
from auditnb.records.rows import RowCounts


class ClassQuality(Struct, frozen=True):
    label: str
    support: int
    predicted: int
    precision: Interval
    recall: Interval
    f: Interval
    """F-beta, for the evaluation's `beta`."""
    auc: Interval


class Baseline(Struct, frozen=True):
    """The majority-class baseline."""

    label: str
    accuracy: float


class CalibrationBin(Struct, frozen=True):
    start: float
    end: float
    texts: int
    confidence: float
    accuracy: Interval


class Curve(Struct, frozen=True):
    label: str
    fpr: list[float]
    tpr: list[float]


class Mistake(Struct, frozen=True):
    row: int
    """Among the file's rows of data, from 1."""
    text: str | None
    label: str
    predicted: str
    confidence: float


class Evaluation(Struct, frozen=True):
    model: str
    data: str
    documents: int
    accuracy: float
    macro_f1: float
    baseline: Baseline
    beta: float
    metrics: dict[str, Interval]
    """Accuracy; macro and micro precision, recall and F-beta (as `macro_f` and `micro_f`); and,
    given probabilities, `auc`, `log_loss`, `brier` and `calibration_error`."""
    classes: list[ClassQuality]
    confusion: list[list[int]]
    """Rows are true classes and columns predicted ones, both in the order of `classes`."""
    calibration: list[CalibrationBin]
    roc: list[Curve]
    mistakes: list[Mistake]
    """The most confident ones."""
    notes: list[str]
    rows: RowCounts
    seed: int
    columns: dict[str, str]
    """The names of the columns that were read as "text" and "label"."""


class Trial(Struct, frozen=True):
    settings: dict[str, Any]
    value: float | None


class CrossValidation(Evaluation, frozen=True):
    """The pooled, held-out results of the best settings."""

    folds: int
    fold_accuracies: list[float]
    metric: str
    trials: list[Trial]
    best: dict[str, Any]


class PredictorValue(Struct, frozen=True):
    name: str
    value: float


class Comparison(Struct, frozen=True):
    data: str
    documents: int
    metric: str
    beta: float
    label: str | None
    """The class of a per-class metric."""
    a: PredictorValue
    b: PredictorValue
    difference: Interval
    """A minus B."""
    leader: str | None
    """A or B, or None for a tie."""
    p_bootstrap: float | None
    """One-sided, for the leader."""
    p_randomisation: float
    """Two-sided."""
    significant: bool
    """Whether `p_randomisation` is at most 0.05."""
    both_right: int
    only_a_right: int
    only_b_right: int
    resamples: int
    seed: int
    notes: list[str]
    rows: RowCounts
    columns: dict[str, str]


class Part(Struct, frozen=True):
    path: str
    documents: int
    classes: dict[str, int]


class Split(Struct, frozen=True):
    parts: dict[str, Part]
    repeats: int
    """The number of rows that duplicate an earlier row's text, and are in its part."""
    rows: RowCounts
    columns: dict[str, str]


class Predicted(Struct, frozen=True):
    """What `predict` wrote."""

    documents: int
    classes: dict[str, int]
    notes: list[str]
    rows: RowCounts
    columns: dict[str, str]
