"""An evaluation as one HTML page, and its charts."""

from collections.abc import Iterator

from auditnb.records.evaluation import CrossValidation, Curve, Evaluation
from auditnb.reporting import evaluation_messages
from auditnb.reporting.output.charts import ChartData, DotChart, DotRow, SquareChart
from auditnb.reporting.output.html import render_page
from auditnb.reporting.output.numbers import format_number
from auditnb.reporting.output.scales import Scale


def render_evaluation(evaluation: Evaluation) -> str:
    return render_page(
        "evaluation.html.j2",
        evaluation=evaluation,
        crossval=evaluation if isinstance(evaluation, CrossValidation) else None,
        rows=evaluation_messages.describe_input(evaluation.rows, evaluation.columns),
        messages=evaluation_messages,
        shares=Scale(0, 1),
        build_roc_chart=build_roc_chart,
        build_calibration_chart=build_calibration_chart,
    )


def build_roc_chart(curve: Curve) -> SquareChart:
    points = list(zip(curve.fpr, curve.tpr, strict=True))
    return SquareChart(f"ROC curve of {curve.label}", "False positive rate", "Recall", points)


def build_calibration_chart(evaluation: Evaluation) -> SquareChart:
    points = [(item.confidence, item.accuracy) for item in evaluation.calibration]
    return SquareChart("Accuracy against confidence", "Confidence", "Accuracy", points=points)


def list_charts(evaluation: Evaluation) -> Iterator[tuple[str, ChartData]]:
    """Yield each chart of the page, with its name."""
    for metric in ("precision", "recall", "f", *(["auc"] if "auc" in evaluation.metrics else [])):
        intervals = {quality.label: getattr(quality, metric) for quality in evaluation.classes}
        rows = [
            DotRow(label, item.value, item.low, item.high, note=format_number(item.value))
            for label, item in intervals.items()
        ]
        name = evaluation_messages.format_metric_name(metric, evaluation.beta)
        yield metric, DotChart(f"Quality by class: {name}", rows, is_percent=False)
    for curve in evaluation.roc:
        yield f"roc/{curve.label}", build_roc_chart(curve)
    if evaluation.calibration:
        yield "calibration", build_calibration_chart(evaluation)
