"""`auditnb crossval`."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Unpack

import numpy as np
from msgspec import to_builtins
from msgspec.structs import asdict

from auditnb.api.evaluation_results import (
    CrossValidationResult,
    render_evaluation_page,
)
from auditnb.api.outputs import check_distinct_outputs, check_page_path, write_page
from auditnb.bayes.binary_labels import check_targets, name_target_class
from auditnb.bayes.counting import compute_statistics, merge_statistics
from auditnb.bayes.datasets import ColumnSelection, Dataset
from auditnb.bayes.estimator import (
    NaiveBayes,
    NaiveBayesKeywords,
    check_setting_names,
    list_changed_parameters,
)
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.parameters import check_settings_apply
from auditnb.defaults import SEED
from auditnb.errors import InputError
from auditnb.evaluation.comparison import parse_metric, restrict_metric_to_class
from auditnb.evaluation.crossval import NEVER_HELD_OUT, assign_folds
from auditnb.evaluation.quality import (
    DEFAULT_MISTAKE_COUNT,
    assess_quality,
    check_mistake_count,
    nan_to_none,
)
from auditnb.evaluation.tuning import tune_settings
from auditnb.files.atomic import FilePath, check_not_input_path, replace_together
from auditnb.records.evaluation import Trial
from auditnb.stats.classification import CLASS_METRICS
from auditnb.tables import DataSource, ReadOptions
from auditnb.tables.documents import Column
from auditnb.tables.known_labels import to_label_names

MAX_TRIALS = 1_000
_DEFAULT_FOLDS = 10


def crossval(
    data: DataSource,
    output: FilePath | None = None,
    *,
    folds: int = _DEFAULT_FOLDS,
    search: Mapping[str, Sequence[Any]] | None = None,
    dev: DataSource | None = None,
    metric: str = "macro_f1",
    beta: float = 1,
    of_class: str | int | None = None,
    save: FilePath | None = None,
    mistakes: int = DEFAULT_MISTAKE_COUNT,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    weight_col: Column | None = None,
    number_cols: Sequence[Column] = (),
    target: Sequence[str | int] | str | int = (),
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    **settings: Unpack[NaiveBayesKeywords],
) -> CrossValidationResult:
    """Cross-validate Naive Bayes, and search its settings.

    Args:
        data: A labelled file or DataFrame.
        output: An HTML page or a JSON file to write.
        folds: The number of stratified folds.
        search: The values to try for each parameter of `NaiveBayes`, in every combination.
        dev: A file or DataFrame to hold out, in place of folds.
        metric: "accuracy"; "precision", "recall" or "f1", alone or after "macro_" or "micro_";
            "auc", "log_loss", "brier" or "calibration_error".
        beta: The weight of recall in the F-score.
        of_class: The class of a per-class `metric`.
        save: A file for the model that has the best settings, trained on all of `data`.
        mistakes: The number of most confident mistakes to list.
        seed: The seed of the random number generator.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        label_col: The column of true labels. Detected by default.
        weight_col: A column with the weight of each row.
        number_cols: The columns that a gaussian model reads. By default, all but labels and IDs.
        target: Train two classes: these labels, and the rest. Required if a label is a list.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        **settings: The parameters of `NaiveBayes`.

    Returns:
        The evaluation of the best settings' pooled predictions, and each trial's `metric`.

    Raises:
        InputError: The data or an argument is invalid.
        TypeError: A keyword is unknown.
    """
    check_setting_names(settings)
    grid = _build_grid(search or {}, settings)
    search_values = (value for trial in grid for value in trial.values())
    inputs = [data, dev, labels_file, *settings.values(), *search_values]
    check_distinct_outputs(output, save)
    check_page_path(output, *inputs)
    if save is not None:
        check_not_input_path(save, *inputs)
    if dev is not None and (folds != _DEFAULT_FOLDS or labels_file is not None):
        raise InputError("`dev` cannot be combined with `folds` or `labels_file`.")
    check_mistake_count(mistakes)
    trials: list[dict[str, Any]] = [{**settings, **trial} for trial in grid]
    candidates = [NaiveBayes().set_params(**trial).build_settings() for trial in trials]
    check_settings_apply(
        (name for trial in trials for name in list_changed_parameters(trial)), candidates
    )
    parsed_metric = parse_metric(metric, beta)
    options = ReadOptions(encoding, separator, labels_file, ignore_label)
    selection = ColumnSelection(
        text_col, label_col, weight_col, options=options, number_cols=number_cols
    )
    targets = to_label_names(target)
    dataset = Dataset(
        [data] if dev is None else [data, dev], selection.adapt_to_settings(*candidates), targets
    )
    loaded = dataset.load_examples()
    check_targets(targets, dataset.file_labels)
    examples, is_training = loaded.examples, loaded.sources == 0
    if dev is None:
        fold_indices = assign_folds(examples, folds, np.random.default_rng(seed))
    else:
        fold_indices = np.where(is_training, NEVER_HELD_OUT, 0)
    positive_labels = [name_target_class(targets)] if targets else []
    label = None if of_class is None else str(of_class)
    if label is None and positive_labels and parsed_metric.name in CLASS_METRICS:
        label = positive_labels[0]
    classes = tuple(map(str, examples.classes))
    parsed_metric = restrict_metric_to_class(parsed_metric, label, classes, is_binary=False)
    tuned = tune_settings(examples, fold_indices, candidates, parsed_metric, positive_labels)
    evaluation = assess_quality(
        tuned.build_predictions(loaded.rows, mistakes),
        loaded.name,
        dataset.columns,
        dataset.row_counts if dev is None else loaded.counts,
        beta=beta,
        mistakes=mistakes,
        seed=seed,
    )
    trial_settings = to_builtins(grid, enc_hook=str)
    result = CrossValidationResult(
        **asdict(evaluation),
        folds=len(tuned.fold_accuracies),
        fold_accuracies=tuned.fold_accuracies,
        metric=parsed_metric.name,
        trials=list(map(Trial, trial_settings, map(nan_to_none, tuned.values), strict=True)),
        best=trial_settings[tuned.best_index],
    )
    with replace_together():
        if save is not None:
            best = candidates[tuned.best_index]
            statistics = compute_statistics(best, [examples[np.flatnonzero(is_training)]])
            model = FittedModel(best, merge_statistics([statistics]), dataset.training_columns)
            NaiveBayes.from_fitted_model(model).save(save)
        if output is not None:
            write_page(result, render_evaluation_page, output)
    return result


def _build_grid(
    search: Mapping[str, Sequence[Any]], settings: NaiveBayesKeywords
) -> list[dict[str, Any]]:
    """Return every combination of the values in `search`."""
    for name in search:
        if name in settings:
            raise InputError(f"`{name}` has no effect, because `search` also sets it.")
    if not 0 < math.prod(map(len, search.values())) <= MAX_TRIALS:
        raise InputError(f"`search` must have from 1 to {MAX_TRIALS:,} combinations of settings.")
    return [dict(zip(search, values, strict=True)) for values in product(*search.values())]
