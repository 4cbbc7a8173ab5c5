"""Held-out predictions for every row. Each fold is counted once, and then subtracted."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.bayes.counting import Statistics, compute_statistics, get_variant_class
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import Examples
from auditnb.bayes.settings import Settings
from auditnb.errors import InputError
from auditnb.evaluation.splitting import assign_stratified_splits, group_duplicates
from auditnb.parallel import map_in_order

MAX_FOLDS = 10_000
NEVER_HELD_OUT = -1


def assign_folds(examples: Examples, folds: int, rng: np.random.Generator) -> Ints:
    """Return each row's fold index: stratified, with duplicate texts in one fold."""
    texts = examples.inputs.texts
    groups = np.arange(len(examples.labels)) if texts is None else group_duplicates(texts)
    max_folds = min(int(groups.max()) + 1, MAX_FOLDS)
    if not 2 <= folds <= max_folds:
        raise InputError(
            f"`folds` must be from 2 to {max_folds:,}; got {folds:,}. The maximum is the number of "
            f"distinct texts, up to {MAX_FOLDS:,}."
        )
    return assign_stratified_splits(examples.labels, groups, [1 / folds] * folds, rng)


def predict_held_out(settings: Settings, examples: Examples, fold_indices: Ints) -> Floats:
    """Return each row's probabilities from a model, and a vocabulary, of the other folds."""
    return next(score_candidates(examples, fold_indices, [settings]))[1]


def score_candidates(
    examples: Examples, fold_indices: Ints, candidates: Sequence[Settings]
) -> Iterator[tuple[int, Floats]]:
    """Yield each candidate's index and held-out probabilities. Counts are shared if possible.

    A class that is absent from a fold's training data has probability 0. Rows whose fold is
    NEVER_HELD_OUT have NaN.
    """
    folds = np.unique(fold_indices)
    fold_rows = [np.flatnonzero(fold_indices == fold) for fold in folds]
    is_held_out = folds != NEVER_HELD_OUT
    parts = [examples[rows] for rows in fold_rows]
    for counting_key in dict.fromkeys(settings.counting_key for settings in candidates):
        indices = [
            index
            for index, settings in enumerate(candidates)
            if settings.counting_key == counting_key
        ]
        yield_training_statistics = _leave_each_fold_out(candidates[indices[0]], parts)
        for index in indices:
            models = (
                FittedModel(candidates[index], statistics)
                for statistics in yield_training_statistics()
            )
            jobs = compress(zip(models, parts, strict=True), is_held_out)
            probabilities = np.full((len(fold_indices), len(examples.classes)), np.nan)
            results = map_in_order(lambda job: _predict_fold(*job), jobs)
            for rows, result in zip(compress(fold_rows, is_held_out), results, strict=True):
                probabilities[rows] = result
            yield index, probabilities


def _leave_each_fold_out(
    settings: Settings, parts: list[Examples]
) -> Callable[[], Iterator[Statistics]]:
    statistics = list(map_in_order(lambda part: compute_statistics(settings, [part]), parts))
    return get_variant_class(settings).leave_each_out(statistics)


def _predict_fold(model: FittedModel, part: Examples) -> Floats:
    probabilities = np.zeros((len(part.labels), len(part.classes)))
    columns = [part.classes.index(label) for label in model.statistics.classes]
    if not columns:
        raise InputError("One fold holds all of the weight, which leaves nothing to train on.")
    has_one_class = len(columns) == 1
    probabilities[:, columns] = (
        1 if has_one_class else np.exp(model.compute_log_posterior(part.inputs))
    )
    return probabilities
