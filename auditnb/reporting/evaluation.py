"""Evaluations, comparisons and splits in the terminal."""

from auditnb.records.evaluation import Comparison, CrossValidation, Evaluation, Split
from auditnb.reporting import evaluation_messages as messages
from auditnb.reporting.output.console import print_line, show_table
from auditnb.reporting.output.numbers import (
    format_count,
    format_number,
    format_signed,
)

_MAX_QUOTE_LENGTH = 100


def show_evaluation(evaluation: Evaluation) -> None:
    description = messages.describe_input(evaluation.rows, evaluation.columns)
    print_line(f"{evaluation.model} on {evaluation.data}. {description}")
    if isinstance(evaluation, CrossValidation) and len(evaluation.trials) > 1:
        _show_trials(evaluation)
    _show_confusion(evaluation)
    _show_classes(evaluation)
    print_line()
    show_table(
        ["Overall", "Value", "95% interval"],
        (
            [
                messages.format_metric_name(name, evaluation.beta),
                format_number(interval.value),
                messages.format_bounds(interval),
            ]
            for name, interval in evaluation.metrics.items()
        ),
    )
    _show_calibration(evaluation)
    _show_mistakes(evaluation)
    print_line()
    print_line(messages.format_headline(evaluation), "bold")
    for note in evaluation.notes:
        print_line(note, "yellow")


def _show_trials(result: CrossValidation) -> None:
    print_line()
    show_table(
        ["Settings", messages.format_metric_name(result.metric, result.beta), ""],
        (
            [
                messages.describe_settings(trial.settings),
                format_number(trial.value, 4),
                "best" if trial.settings == result.best else "",
            ]
            for trial in result.trials
        ),
    )


def _show_confusion(evaluation: Evaluation) -> None:
    labels = [quality.label for quality in evaluation.classes]
    print_line()
    if len(labels) <= messages.MAX_MATRIX_CLASSES:
        rows = zip(labels, evaluation.confusion, strict=True)
        show_table(
            ["True \\ predicted", *labels],
            ([label, *map(format_count, counts)] for label, counts in rows),
        )
    else:
        cells = messages.find_common_confusions(evaluation)
        show_table(
            ["True", "Mistaken for", "Rows"],
            ([a, b, format_count(count)] for a, b, count in cells),
            2,
        )


def _show_classes(evaluation: Evaluation) -> None:
    print_line()
    show_table(
        ["Class", "Rows", "Precision", "Recall", messages.format_metric_name("f", evaluation.beta)],
        (
            [
                quality.label,
                format_count(quality.support),
                *map(messages.format_with_bounds, (quality.precision, quality.recall, quality.f)),
            ]
            for quality in evaluation.classes
        ),
    )


def _show_calibration(evaluation: Evaluation) -> None:
    if evaluation.calibration:
        print_line()
        show_table(
            ["Confidence", "Rows", "Mean confidence", "Accuracy"],
            (
                [
                    f"{calibration_bin.start:.1f} to {calibration_bin.end:.1f}",
                    format_count(calibration_bin.texts),
                    format_number(calibration_bin.confidence),
                    messages.format_with_bounds(calibration_bin.accuracy),
                ]
                for calibration_bin in evaluation.calibration
            ),
        )


def _show_mistakes(evaluation: Evaluation) -> None:
    if evaluation.mistakes:
        print_line()
        show_table(
            ["Most confident mistakes", "True", "Predicted", "Confidence", "Row"],
            (
                [
                    _shorten_line(mistake.text or ""),
                    mistake.label,
                    mistake.predicted,
                    format_number(mistake.confidence),
                    str(mistake.row),
                ]
                for mistake in evaluation.mistakes
            ),
            text_column_count=3,
        )


def _shorten_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _MAX_QUOTE_LENGTH else line[:_MAX_QUOTE_LENGTH] + "…"


def show_comparison(comparison: Comparison) -> None:
    metric = messages.format_metric_name(comparison.metric, comparison.beta)
    metric += f' of "{comparison.label}"' if comparison.label else ""
    difference = comparison.difference
    interval = f"{format_signed(difference.low, 4)} to {format_signed(difference.high, 4)}"
    print_line(
        " ".join(
            [
                f"{comparison.data}.",
                messages.describe_input(comparison.rows, comparison.columns),
                *comparison.notes,
            ]
        )
    )
    print_line()
    show_table(
        ["", "System", metric, "Only it is right"],
        [
            [
                "A",
                comparison.a.name,
                format_number(comparison.a.value, 4),
                format_count(comparison.only_a_right),
            ],
            [
                "B",
                comparison.b.name,
                format_number(comparison.b.value, 4),
                format_count(comparison.only_b_right),
            ],
        ],
        text_column_count=2,
    )
    print_line()
    print_line(
        f"A - B: {format_signed(difference.value, 4)} (paired bootstrap 95% interval {interval})"
    )
    print_line(messages.format_conclusion(comparison), "bold")


def show_split(split: Split) -> None:
    print_line(messages.describe_input(split.rows, split.columns))
    print_line()
    parts = list(split.parts.values())
    show_table(
        ["Class", *(part.path for part in parts)],
        [
            *(
                [label, *(format_count(part.classes[label]) for part in parts)]
                for label in parts[0].classes
            ),
            ["All", *(format_count(part.documents) for part in parts)],
        ],
    )
    if split.repeats:
        print_line()
        print_line(f"Duplicate texts, each in the part of its first copy: {split.repeats:,}.")
