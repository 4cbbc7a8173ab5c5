"""Text that the terminal and the HTML page of an evaluation share."""

from typing import Any

from auditnb.records.evaluation import Comparison, CrossValidation, Evaluation, Predicted
from auditnb.records.interval import Interval
from auditnb.records.rows import RowCounts
from auditnb.reporting.output.console import describe_rows
from auditnb.reporting.output.numbers import (
    format_count,
    format_number,
    format_p_value,
    format_percent,
)

MAX_MATRIX_CLASSES = 12
_MAX_CONFUSIONS = 15
_METRIC_TITLES = {"auc": "AUC", "brier": "Brier score"}


def describe_input(rows: RowCounts, columns: dict[str, str]) -> str:
    """Describe the rows that were read, and name each column that their notes do not."""
    notes = (f'{role.title()}s are from column "{name}".' for role, name in columns.items())
    return " ".join([describe_rows(rows), *(note for note in notes if note not in rows.notes)])


def format_conclusion(comparison: Comparison) -> str:
    p_value = format_p_value(comparison.p_randomisation)
    relation = p_value.replace("<", "< ") if p_value.startswith("<") else f"= {p_value}"
    if comparison.leader is None:
        conclusion = "The two are level"
    elif comparison.significant:
        conclusion = f"{comparison.leader} is significantly better at the 5% level"
    else:
        conclusion = f"{comparison.leader} leads, but not significantly at the 5% level"
    return f"{conclusion} (two-sided approximate randomisation test, p {relation})."


def format_metric_name(metric: str, beta: float) -> str:
    words = [f"F{beta:g}" if word in ("f", "f1") else word for word in metric.split("_")]
    name = _METRIC_TITLES.get(metric, " ".join(words))
    return name[0].upper() + name[1:]


def format_bounds(interval: Interval) -> str:
    return (
        ""
        if interval.low is None
        else f"{format_number(interval.low)} to {format_number(interval.high)}"
    )


def format_with_bounds(interval: Interval) -> str:
    if interval.value is None:
        return "undefined"
    return format_number(interval.value) + (
        f" ({format_bounds(interval)})" if format_bounds(interval) else ""
    )


def format_precise_percent(proportion: float | None) -> str:
    """Format with enough digits that a `proportion` below 1 never rounds to 100%."""
    digits = 2
    while proportion is not None and proportion < 1 and round(100 * proportion, digits) == 100:
        digits += 1
    return format_percent(proportion, digits)


def format_headline(evaluation: Evaluation) -> str:
    accuracy, baseline = evaluation.metrics["accuracy"], evaluation.baseline
    value, low, high = map(format_precise_percent, (accuracy.value, accuracy.low, accuracy.high))
    texts = format_count(evaluation.documents, "row")
    if isinstance(evaluation, CrossValidation) and evaluation.folds > 1:
        texts += f", each held out in one of {evaluation.folds} folds"
    return (
        f"Accuracy is {value} (95% interval {low} to {high}) on {texts}. The baseline, always "
        f'answering "{baseline.label}", gets {format_precise_percent(baseline.accuracy)}.'
    )


def find_common_confusions(evaluation: Evaluation) -> list[tuple[str, str, int]]:
    labels = [quality.label for quality in evaluation.classes]
    cells = [
        (true, predicted, count)
        for true, counts in zip(labels, evaluation.confusion, strict=True)
        for predicted, count in zip(labels, counts, strict=True)
        if count and true != predicted
    ]
    return sorted(cells, key=lambda cell: -cell[2])[:_MAX_CONFUSIONS]


def describe_settings(settings: dict[str, Any]) -> str:
    """Format `settings` in the syntax of --search."""

    def format_value(value: object) -> str:
        if isinstance(value, list | tuple):
            is_range = all(isinstance(item, int) for item in value)
            return ("-" if is_range else " ").join(map(str, value)) or "none"
        return f"{value:g}" if isinstance(value, float) else str(value)

    return ", ".join(
        f"{name.replace('_', '-')}={format_value(value)}" for name, value in settings.items()
    )


def describe_predicted(predicted: Predicted) -> str:
    counts = ", ".join(f"{count:,} {label}" for label, count in predicted.classes.items() if count)
    return " ".join(
        [
            describe_input(predicted.rows, predicted.columns),
            f"Predicted: {counts}.",
            *predicted.notes,
        ]
    )
