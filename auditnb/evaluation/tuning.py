"""Selection of the best settings by their held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Ints
from auditnb.bayes.decision import choose_classes
from auditnb.bayes.inputs import Examples
from auditnb.bayes.settings import Settings
from auditnb.errors import InputError
from auditnb.evaluation.crossval import NEVER_HELD_OUT, score_candidates
from auditnb.evaluation.predictions import Predictions, shorten_text, sort_by_confidence
from auditnb.progress import show_progress
from auditnb.stats.paired_tests import Metric, Outcomes


@dataclass(frozen=True)
class TuningResult:
    examples: Examples
    fold_indices: Ints
    values: list[float]
    best_index: int
    """The first of any tied candidates."""
    outcomes: Outcomes
    """The best candidate's, for the rows that were held out."""

    @property
    def held_out_rows(self) -> Ints:
        return np.flatnonzero(self.fold_indices != NEVER_HELD_OUT)

    @property
    def fold_accuracies(self) -> list[float]:
        folds, is_correct = (
            self.fold_indices[self.held_out_rows],
            self.outcomes.truth == self.outcomes.predicted,
        )
        return list((np.bincount(folds, is_correct) / np.bincount(folds)).tolist())

    def build_predictions(self, rows: Ints, mistake_count: int) -> Predictions:
        """Return the best candidate's predictions. `rows` holds each example's index in its
        file.
        """
        outcomes, held_out_rows, texts = (
            self.outcomes,
            self.held_out_rows,
            self.examples.inputs.texts,
        )
        mistake_texts = {}
        if texts is not None and outcomes.probabilities is not None:
            wrong_rows = np.flatnonzero(outcomes.truth != outcomes.predicted)
            worst_rows = sort_by_confidence(wrong_rows, outcomes.predicted, outcomes.probabilities)[
                :mistake_count
            ]
            mistake_texts = {
                int(rows[index]): shorten_text(texts[index].as_py())
                for index in held_out_rows[worst_rows]
            }
        classes = tuple(map(str, self.examples.classes))
        notes = []
        if len(self.values) > 1:
            notes.append(
                f"These settings were the best of {len(self.values):,} on these same texts, so the "
                "result is optimistic. Report a result on a separate test set."
            )
        return Predictions(
            "Naive Bayes", classes, outcomes, rows[held_out_rows], mistake_texts, notes=notes
        )


def tune_settings(
    examples: Examples,
    fold_indices: Ints,
    candidates: Sequence[Settings],
    metric: Metric,
    positive_labels: Sequence[str],
) -> TuningResult:
    labels = tuple(map(str, examples.classes))
    if len(examples.classes) < 2:
        raise InputError(f'Every label is "{examples.classes[0]}". A model needs two classes.')
    held_out_rows = np.flatnonzero(fold_indices != NEVER_HELD_OUT)
    values = [np.nan] * len(candidates)
    best: tuple[float, int, Outcomes] | None = None
    with show_progress("Cross-validating", len(candidates)) as advance:
        for index, probabilities in score_candidates(examples, fold_indices, candidates):
            held_out_probabilities = probabilities[held_out_rows]
            outcomes = Outcomes(
                len(examples.classes),
                examples.labels[held_out_rows],
                choose_classes(held_out_probabilities, labels, positive_labels),
                held_out_probabilities,
            )
            values[index] = metric.compute_value(outcomes)
            loss = np.inf if np.isnan(values[index]) else -metric.sign * values[index]
            if best is None or (loss, index) < best[:2]:
                best = loss, index, outcomes
            advance(1)
    assert best is not None
    return TuningResult(examples, fold_indices, values, *best[1:])
