"""`auditnb predict`."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack, overload

from msgspec.structs import asdict

from auditnb.api.evaluation_results import (
    PredictionResult,
)
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.inputs import to_string_array
from auditnb.evaluation.decision_rule import DecisionRule
from auditnb.evaluation.prediction_table import PredictionTable
from auditnb.evaluation.predictors import ModelPredictor
from auditnb.files.atomic import FilePath, check_not_input_path
from auditnb.reporting.evaluation_messages import describe_predicted
from auditnb.scoring import ModelKeywords, list_model_files, load_model, parse_keywords
from auditnb.tables import DataSource, ReadOptions, Table, write_blocks
from auditnb.tables.documents import Column

if TYPE_CHECKING:
    from pandas import DataFrame

_logger = logging.getLogger("auditnb")


@overload
def predict(
    model: object,
    data: DataSource | list[str],
    output: None = None,
    *,
    text_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    target: Sequence[str | int] | str | int = (),
    threshold: float | None = None,
    raw_threshold: float | None = None,
    **model_options: Unpack[ModelKeywords],
) -> DataFrame: ...


@overload
def predict(
    model: object,
    data: DataSource | list[str],
    output: FilePath,
    *,
    text_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    target: Sequence[str | int] | str | int = (),
    threshold: float | None = None,
    raw_threshold: float | None = None,
    **model_options: Unpack[ModelKeywords],
) -> PredictionResult: ...


def predict(
    model: object,
    data: DataSource | list[str],
    output: FilePath | None = None,
    *,
    text_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    target: Sequence[str | int] | str | int = (),
    threshold: float | None = None,
    raw_threshold: float | None = None,
    **model_options: Unpack[ModelKeywords],
) -> "DataFrame | PredictionResult":  # noqa: UP037 (`inspect.signature` would need pandas)
    """Add a model's prediction and probabilities to each row.

    The added columns are `prediction`, `probability_LABEL` and, with a target, `score`. An input
    column with one of those names gets the prefix `previous_`.

    Args:
        model: A model in any form that `load_model` accepts.
        data: A file, a DataFrame or a list of texts.
        output: The file to write, in the format that its suffix names.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        target: The positive labels. The classes become the target and the rest.
        threshold: The target's score from which a text is flagged, in (0, 1]. By default, the
            model's own decision is used.
        raw_threshold: `threshold`, on the scale of `score_range`.
        **model_options: The options of `load_model`.

    Returns:
        The rows as a DataFrame with the index of `data`; or, with `output`, a summary.

    Raises:
        InputError: The data or an argument is invalid.
        ModelError: A model cannot be loaded, or its output is invalid.
        TypeError: A keyword is unknown.
    """
    if output is not None:
        check_not_input_path(output, data, *list_model_files(model))
    table = build_prediction_table(
        model,
        data,
        text_col,
        encoding,
        separator,
        target,
        threshold,
        raw_threshold,
        **model_options,
    )
    if output is not None:
        write_blocks(table, output)
        return PredictionResult(**asdict(table.build_summary()))
    frame, summary = table.to_frame(), table.build_summary()
    if summary.notes or summary.rows.left_out:
        _logger.warning("%s", describe_predicted(summary))
    return frame


def build_prediction_table(
    model: object,
    data: DataSource | list[str],
    text_col: Column | None,
    encoding: str | None,
    separator: str | None,
    target: object,
    threshold: float | None,
    raw_threshold: float | None,
    **model_options: Unpack[ModelKeywords],
) -> PredictionTable:
    """Load `model`, and return the rows of `predict` as a table that is not yet computed."""
    rule = DecisionRule.from_keywords(
        target, threshold, raw_threshold, parse_keywords(model_options).score_range
    )
    source = Table("the list", {"text": to_string_array(data)}) if isinstance(data, list) else data
    selection = ColumnSelection(text_col, options=ReadOptions(encoding, separator))
    return PredictionTable(
        ModelPredictor(load_model(model, **model_options), selection), source, rule
    )
