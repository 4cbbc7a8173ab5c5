"""`auditnb evaluate`."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from msgspec.structs import asdict

from auditnb.api.evaluation_results import EvaluationResult, render_evaluation_page
from auditnb.api.outputs import check_page_path, write_page
from auditnb.bayes.datasets import ColumnSelection
from auditnb.defaults import SEED
from auditnb.errors import InputError
from auditnb.evaluation.decision_rule import DecisionRule
from auditnb.evaluation.predictions import collect_predictions
from auditnb.evaluation.predictors import build_predictors
from auditnb.evaluation.quality import (
    DEFAULT_MISTAKE_COUNT,
    assess_quality,
    check_beta,
    check_mistake_count,
)
from auditnb.files.atomic import FilePath
from auditnb.scoring import ModelKeywords, list_model_files, parse_keywords
from auditnb.tables import DataSource, ReadOptions
from auditnb.tables.documents import Column


def evaluate(
    model: object,
    data: DataSource,
    output: FilePath | None = None,
    *,
    text_col: Column | None = None,
    label_col: Column | None = None,
    score_col: Column | None = None,
    prediction_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    label_map: Mapping[str, str] | None = None,
    target: Sequence[str | int] | str | int = (),
    threshold: float | None = None,
    raw_threshold: float | None = None,
    beta: float = 1,
    mistakes: int = DEFAULT_MISTAKE_COUNT,
    seed: int = SEED,
    **model_options: Unpack[ModelKeywords],
) -> EvaluationResult:
    """Measure how well a model, or a column, predicts the labels of a file.

    Args:
        model: A model in any form that `load_model` accepts, or None to evaluate a column.
        data: A labelled file or DataFrame.
        output: An HTML page or a JSON file to write.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        label_col: The column of true labels. By default, the one that a Naive Bayes model was
            trained on, or else a detected one.
        score_col: A column of the target's scores, in place of `model`.
        prediction_col: A column of predicted labels, in place of `model`.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        label_map: The model's label for each label of `data` that does not match by name.
        target: The positive labels. The classes become the target and the rest.
        threshold: The target's score from which a text is flagged, in (0, 1]. By default, the
            model's own decision is used.
        raw_threshold: `threshold`, on the scale of `score_range`.
        beta: The weight of recall in the F-score.
        mistakes: The number of most confident mistakes to list.
        seed: The seed of the random number generator.
        **model_options: The options of `load_model`. `score_range` also applies to `score_col`.

    Returns:
        The confusion matrix, the metrics with their intervals, and the most confident mistakes.

    Raises:
        InputError: The data or an argument is invalid.
        ModelError: A model cannot be loaded, or its output is invalid.
        TypeError: A keyword is unknown.
    """
    rule = DecisionRule.from_keywords(
        target, threshold, raw_threshold, parse_keywords(model_options).score_range
    )
    models = [] if model is None else [model]
    score_cols = [] if score_col is None else [score_col]
    prediction_cols = [] if prediction_col is None else [prediction_col]
    if len([*models, *score_cols, *prediction_cols]) != 1:
        raise InputError("Give exactly one of a model, `prediction_col` and `score_col`.")
    check_beta(beta)
    check_mistake_count(mistakes)
    if prediction_cols and mistakes not in (0, DEFAULT_MISTAKE_COUNT):
        raise InputError("`mistakes` has no effect: `prediction_col` has no confidences to rank.")
    check_page_path(output, data, labels_file, *list_model_files(model))
    options = ReadOptions(encoding, separator, labels_file, ignore_label)
    predictors, selection = build_predictors(
        models,
        model_options,
        score_cols,
        prediction_cols,
        ColumnSelection(text_col, label_col, options=options),
    )
    collected = collect_predictions(predictors, data, selection, rule, label_map or {}, mistakes)
    evaluation = assess_quality(
        collected.predictions[0],
        collected.data_name,
        collected.columns,
        collected.row_counts,
        beta=beta,
        mistakes=mistakes,
        seed=seed,
    )
    if output is not None:
        write_page(evaluation, render_evaluation_page, output)
    return EvaluationResult(**asdict(evaluation))
