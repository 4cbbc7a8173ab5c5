"""The conversion of a predictor's scores to classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.bayes.decision import choose_classes
from auditnb.errors import InputError
from auditnb.evaluation.predictors import Predictor
from auditnb.scoring import Scores, choose_target, compute_target_scores, is_multi_label
from auditnb.scoring.decisions import flag_texts, resolve_threshold
from auditnb.scoring.score_columns import NO_ANSWER, ScoreRange, rescale_threshold
from auditnb.tables.known_labels import to_label_names

_MAX_JOINED_LABELS = 3


@dataclass(frozen=True)
class PredictedClasses:
    classes: tuple[str, ...]
    predicted: Ints
    """An index into `classes` for each row, or NO_ANSWER."""
    probabilities: Floats
    is_binary: bool = False
    """Whether `classes` are the non-target labels and the target."""
    threshold: float | None = None
    """On the target's score. None if the most probable class decides."""


@dataclass(frozen=True)
class DecisionRule:
    """Predicts one of a model's labels or, if it is binary, whether a text is flagged."""

    targets: Sequence[str] = ()
    threshold: float | None = None
    force_binary: bool = False

    @classmethod
    def from_keywords(
        cls,
        target: object,
        threshold: float | None,
        raw_threshold: float | None = None,
        score_range: ScoreRange | None = None,
    ) -> DecisionRule:
        if raw_threshold is not None:
            if threshold is not None:
                raise InputError("Give `threshold` or `raw_threshold`, not both.")
            threshold = rescale_threshold(raw_threshold, score_range)
        if threshold is not None and not 0 < threshold <= 1:
            raise InputError(
                f"`threshold` must be in (0, 1]; got {threshold:g}. For a threshold on the model's "
                "own scale, use `raw_threshold`."
            )
        return cls(to_label_names(target), threshold)

    @property
    def is_binary(self) -> bool:
        return self.force_binary or bool(self.targets) or self.threshold is not None

    def classify_scores(self, scores: Scores, predictor: Predictor) -> PredictedClasses:
        values, labels = scores.probabilities, scores.labels
        is_unanswered = np.isnan(values[:, 0])
        is_exclusive = has_exclusive_classes(scores, predictor)
        if is_exclusive and labels and not self.is_binary:
            predicted = choose_classes(values, labels, last_label_threshold=predictor.threshold)
            return PredictedClasses(labels, np.where(is_unanswered, NO_ANSWER, predicted), values)
        target = choose_target(labels, self.targets if labels else (), None)
        arguments = scores, target, predictor.multi_label, self.threshold, predictor.threshold
        positive, log_odds = compute_target_scores(scores, target, predictor.multi_label)
        # From the log-odds, since 1 - positive rounds to 0 for a confident model.
        negative = (
            np.exp(-np.logaddexp(0, np.nan_to_num(log_odds))) if is_exclusive else 1 - positive
        )
        return PredictedClasses(
            name_binary_classes(
                target.labels or self.targets, labels or () if is_exclusive else ()
            ),
            np.where(is_unanswered, NO_ANSWER, flag_texts(*arguments)),
            np.column_stack([np.where(is_unanswered, np.nan, negative), positive]),
            is_binary=True,
            threshold=resolve_threshold(*arguments),
        )


def has_exclusive_classes(scores: Scores, predictor: Predictor) -> bool:
    """Return whether `scores` are a probability distribution over named classes."""
    return scores.labels is not None and not predictor.multi_label and not is_multi_label(scores)


def name_binary_classes(target: Sequence[str], labels: Iterable[str]) -> tuple[str, str]:
    """Return a name for the `labels` outside `target`, and a name for `target`."""
    name = " or ".join(target) or "flagged"
    others = [label for label in labels if label not in target]
    return " or ".join(others) if 0 < len(others) <= _MAX_JOINED_LABELS else f"not {name}", name
