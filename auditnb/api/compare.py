"""`auditnb compare`."""

from collections.abc import Mapping, Sequence
from typing import Unpack

from msgspec.structs import asdict

from auditnb.api.evaluation_results import ComparisonResult
from auditnb.bayes.datasets import ColumnSelection
from auditnb.defaults import SEED
from auditnb.errors import InputError
from auditnb.evaluation.comparison import compare_predictors, parse_metric
from auditnb.evaluation.decision_rule import DecisionRule
from auditnb.evaluation.predictions import collect_predictions
from auditnb.evaluation.predictors import build_predictors
from auditnb.files.atomic import FilePath
from auditnb.scoring import ModelKeywords, parse_keywords
from auditnb.tables import DataSource, ReadOptions
from auditnb.tables.documents import Column

MAX_RESAMPLES = 10_000_000


def compare(
    model_a: object,
    model_b: object,
    data: DataSource,
    *,
    metric: str = "macro_f1",
    beta: float = 1,
    of_class: str | int | None = None,
    resamples: int = 10_000,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    score_cols: Sequence[Column] = (),
    prediction_cols: Sequence[Column] = (),
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    label_map: Mapping[str, str] | None = None,
    target: Sequence[str | int] | str | int = (),
    threshold: float | None = None,
    raw_threshold: float | None = None,
    **model_options: Unpack[ModelKeywords],
) -> ComparisonResult:
    """Test whether one model is better than another on the same labelled texts.

    Args:
        model_a: A model in any form that `load_model` accepts, or None for a column.
        model_b: The second model, or None for a column.
        data: A labelled file or DataFrame.
        metric: "accuracy"; "precision", "recall" or "f1", alone or after "macro_" or "micro_";
            "auc", "log_loss", "brier" or "calibration_error".
        beta: The weight of recall in the F-score.
        of_class: The class of a per-class `metric`.
        resamples: The number of resamples for the test and for the interval.
        seed: The seed of the random number generator.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        label_col: The column of true labels. Detected by default.
        score_cols: Columns of the target's scores, each in place of a model that is None.
        prediction_cols: Columns of predicted labels, each in place of a model that is None.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        label_map: The model's label for each label of `data` that does not match by name.
        target: The positive labels. The classes become the target and the rest.
        threshold: The target's score from which a text is flagged, in (0, 1]. By default, the
            model's own decision is used.
        raw_threshold: `threshold`, on the scale of `score_range`.
        **model_options: The options of `load_model`. `score_range` also applies to `score_cols`.

    Returns:
        The two values, the interval of their difference, and the p-value.

    Raises:
        InputError: The data or an argument is invalid.
        ModelError: A model cannot be loaded, or its output is invalid.
        TypeError: A keyword is unknown.
    """
    rule = DecisionRule.from_keywords(
        target, threshold, raw_threshold, parse_keywords(model_options).score_range
    )
    models = [model for model in (model_a, model_b) if model is not None]
    if len([*models, *score_cols, *prediction_cols]) != 2:
        raise InputError("Give exactly two of the models, `score_cols` and `prediction_cols`.")
    if not 1 <= resamples <= MAX_RESAMPLES:
        raise InputError(f"`resamples` must be from 1 to {MAX_RESAMPLES:,}; got {resamples:,}.")
    parsed_metric = parse_metric(metric, beta)
    if beta != 1 and not parsed_metric.name.endswith("f1"):
        raise InputError(f"`beta` has no effect on the `metric` {parsed_metric.name}.")
    options = ReadOptions(encoding, separator, labels_file, ignore_label)
    predictors, selection = build_predictors(
        models,
        model_options,
        score_cols,
        prediction_cols,
        ColumnSelection(text_col, label_col, options=options),
    )
    if model_a is None and model_b is not None:
        predictors.reverse()
    collected = collect_predictions(predictors, data, selection, rule, label_map or {})
    label = None if of_class is None else str(of_class)
    comparison = compare_predictors(collected, parsed_metric, label, resamples, seed)
    return ComparisonResult(**asdict(comparison))
