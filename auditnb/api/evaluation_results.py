"""The results of `evaluate`, `crossval`, `compare`, `split` and `predict`, for Python users."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import asdict, astuple

from auditnb.api.notebook import TabularResult, build_indexed_frame
from auditnb.api.outputs import build_frame, embed_in_notebook
from auditnb.records.evaluation import (
    Comparison,
    CrossValidation,
    Evaluation,
    Mistake,
    Predicted,
    Split,
)
from auditnb.records.interval import Interval
from auditnb.reporting import evaluation_messages as messages

if TYPE_CHECKING:
    from pandas import DataFrame

    from auditnb.api.charts import Chart

_INTERVAL_COLUMNS = ["value", "low", "high"]


class EvaluationResult(TabularResult, Evaluation, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables "metrics", "classes", "confusion", "calibration", "roc" and "mistakes"."""
        return _build_evaluation_tables(self)

    @property
    def charts(self) -> dict[str, Chart]:
        """Each chart of the page, by a name such as "recall", "roc/LABEL" or "calibration"."""
        return _build_evaluation_charts(self)

    def _format_headline(self) -> str:
        return messages.format_headline(self)

    def _repr_html_(self) -> str:
        return embed_in_notebook(render_evaluation_page(self), "Evaluation")


class CrossValidationResult(TabularResult, CrossValidation, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables of an evaluation, with "trials" and "folds"."""
        from pandas import DataFrame, RangeIndex

        folds = RangeIndex(1, self.folds + 1, name="fold")
        return _build_evaluation_tables(self) | {
            "trials": DataFrame(
                [trial.settings | {self.metric: trial.value} for trial in self.trials]
            ),
            "folds": DataFrame({"accuracy": self.fold_accuracies}, folds),
        }

    @property
    def charts(self) -> dict[str, Chart]:
        """Each chart of the page, by a name such as "recall", "roc/LABEL" or "calibration"."""
        return _build_evaluation_charts(self)

    def _format_headline(self) -> str:
        return messages.format_headline(self)

    def _repr_html_(self) -> str:
        return embed_in_notebook(render_evaluation_page(self), "Cross-validation")


class ComparisonResult(TabularResult, Comparison, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables "predictors" and "difference"."""
        rows = {
            "A": (*astuple(self.a), self.only_a_right),
            "B": (*astuple(self.b), self.only_b_right),
        }
        columns = ["name", self.metric, "only_correct"]
        return {
            "predictors": build_indexed_frame(rows, "predictor", columns),
            "difference": _build_interval_frame({self.metric: self.difference}),
        }

    def _format_headline(self) -> str:
        return messages.format_conclusion(self)


class SplitResult(TabularResult, Split, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The table "classes", with a column of row counts for each part."""
        from pandas import DataFrame

        counts = {name: part.classes for name, part in self.parts.items()}
        return {"classes": DataFrame(counts).rename_axis("class")}

    def _format_headline(self) -> str:
        return ", ".join(f"{part.documents:,} rows in {part.path}" for part in self.parts.values())


class SplitFrames(TabularResult, dict[str, "DataFrame"]):
    """The parts of a split, under the keys "train", "dev" and "test"."""

    @property
    def tables(self) -> dict[str, DataFrame]:
        return dict(self)

    def _format_headline(self) -> str:
        return ", ".join(f"{len(frame):,} rows in {name}" for name, frame in self.items())


class PredictionResult(TabularResult, Predicted, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The table "classes", with the number of rows predicted as each."""
        return {"classes": build_indexed_frame(self.classes, "class", ["rows"])}

    def _format_headline(self) -> str:
        return messages.describe_predicted(self)


def render_evaluation_page(evaluation: Evaluation) -> str:
    """Render the HTML page. Jinja2 is slow to import, so that is deferred until this call."""
    from auditnb.reporting.evaluation_page import render_evaluation

    return render_evaluation(evaluation)


def _build_evaluation_tables(evaluation: Evaluation) -> dict[str, DataFrame]:
    from pandas import DataFrame, Index

    labels = [quality.label for quality in evaluation.classes]
    classes = DataFrame([_flatten_intervals(asdict(quality)) for quality in evaluation.classes])
    points = [
        (curve.label, fpr, tpr)
        for curve in evaluation.roc
        for fpr, tpr in zip(curve.fpr, curve.tpr, strict=True)
    ]
    return {
        "metrics": _build_interval_frame(evaluation.metrics),
        "classes": classes.set_index("label"),
        "confusion": DataFrame(
            evaluation.confusion, Index(labels, name="true"), Index(labels, name="predicted")
        ),
        "calibration": DataFrame(
            [_flatten_intervals(asdict(item)) for item in evaluation.calibration]
        ),
        "roc": DataFrame(points, columns=["label", "fpr", "tpr"]),
        "mistakes": build_frame(evaluation.mistakes, Mistake),
    }


def _build_interval_frame(intervals: Mapping[str, Interval]) -> DataFrame:
    rows = {name: astuple(interval) for name, interval in intervals.items()}
    return build_indexed_frame(rows, "metric", _INTERVAL_COLUMNS).astype(float)


def _flatten_intervals(fields: Mapping[str, object]) -> dict[str, object]:
    """Replace each `Interval` called NAME with the floats NAME, NAME_low and NAME_high."""
    flattened: dict[str, object] = {}
    for name, value in fields.items():
        if isinstance(value, Interval):
            for suffix, number in zip(("", "_low", "_high"), astuple(value), strict=True):
                flattened[name + suffix] = float("nan") if number is None else number
        else:
            flattened[name] = value
    return flattened


def _build_evaluation_charts(evaluation: Evaluation) -> dict[str, Chart]:
    from auditnb.api.charts import build_charts
    from auditnb.reporting.evaluation_page import list_charts

    return build_charts(list_charts(evaluation))
