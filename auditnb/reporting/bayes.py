"""A Naive Bayes model in the terminal."""

import math

from auditnb.records.bayes import Explanation, Inspection, Overview, Step, Training
from auditnb.reporting.evaluation_messages import describe_input
from auditnb.reporting.output.console import print_line, show_table
from auditnb.reporting.output.numbers import format_count, format_number, format_percent

_MAX_CLASSES_SHOWN = 4
_PRONOUNS_AND_NEGATIONS = ("he", "she", "him", "her", "his", "not", "no", "never")


def show_training(training: Training) -> None:
    print_line(describe_input(training.rows, training.columns))
    _show_overview(training)


def describe_model(model: Overview) -> str:
    variant = model.settings["variant"]
    size = format_count(model.vocabulary, "column" if variant == "gaussian" else "feature")
    return f"A {variant} model of {len(model.classes):,} classes and {size}."


def _show_overview(model: Overview) -> None:
    print_line(describe_model(model))
    print_line()
    show_table(
        ["Class", "Examples", "Share"],
        (
            [label, f"{example_count:,.10g}", format_percent(example_count / model.documents)]
            for label, example_count in model.classes.items()
        ),
    )
    if model.commonest_dropped:
        print_line()
        print_line(f"Left out as the commonest words: {', '.join(model.commonest_dropped)}.")
        if dropped := [word for word in _PRONOUNS_AND_NEGATIONS if word in model.commonest_dropped]:
            print_line(f"The model now ignores: {', '.join(dropped)}.", "yellow")


def show_explanation(explanation: Explanation) -> None:
    classes = explanation.classes
    ranked_indices = sorted(range(len(classes)), key=lambda index: -explanation.log_sums[index])
    shown_indices = sorted(ranked_indices[:_MAX_CLASSES_SHOWN])

    def format_step(step: Step) -> list[str]:
        pairs = (
            (step.working[index], format_number(step.logs[index], 4)) for index in shown_indices
        )
        return [step.name, str(step.times), *(cell for pair in pairs for cell in pair)]

    sums = [explanation.log_sums[index] for index in shown_indices]
    show_table(
        ["", "Times", *(title for index in shown_indices for title in (classes[index], "log"))],
        [
            *map(format_step, [explanation.prior, *explanation.steps]),
            [
                "product",
                "",
                *(
                    cell
                    for log in sums
                    for cell in (_format_exponential(log), format_number(log, 4))
                ),
            ],
            [
                "posterior",
                "",
                *(
                    cell
                    for index in shown_indices
                    for cell in (format_number(explanation.posterior[index], 4), "")
                ),
            ],
        ],
    )
    print_line()
    print_line(_LEGENDS[explanation.variant] + " Logs are natural.")
    if len(shown_indices) < len(classes):
        print_line(
            f"These are the top {len(shown_indices)} of {len(classes)} classes. --json has all."
        )
    if explanation.ignored:
        print_line(f"Ignored, as not in the vocabulary: {', '.join(explanation.ignored)}.")
    print_line(f"Prediction: {explanation.prediction}", "bold")


_COUNT_LEGEND = "A fraction is (count + alpha) / (the class's total + alpha x vocabulary size)."
_LEGENDS = {
    "multinomial": _COUNT_LEGEND,
    "binary": f"{_COUNT_LEGEND} A feature counts once in a text.",
    "bernoulli": "A fraction is (texts with the feature + alpha) / (the class's texts + 2 alpha).",
    "complement": "A fraction is one over the feature's likelihood in all the other classes.",
    "gaussian": "N(mean, variance) is the normal density at the value.",
}


def _format_exponential(log: float) -> str:
    """Format exp(`log`) in scientific notation, even if it would underflow a float."""
    if log == -math.inf:
        return "0"
    exponent = math.floor(log / math.log(10))
    return f"{math.exp(log - exponent * math.log(10)):.3f}e{exponent}"


def show_inspection(inspection: Inspection) -> None:
    _show_overview(inspection)
    if any(inspection.telling.values()):
        print_line()
        show_table(
            ["Class", "Most informative features", "Count", "Elsewhere", "Log ratio"],
            (
                [
                    label,
                    feature.feature,
                    f"{feature.count:,.10g}",
                    f"{feature.count_elsewhere:,.10g}",
                    format_number(feature.log_ratio, 2),
                ]
                for label, features in inspection.telling.items()
                for feature in features
            ),
            text_column_count=2,
        )
    if inspection.normals:
        print_line()
        show_table(
            ["Class", "Column", "Mean", "Variance"],
            (
                [label, column, f"{normal.mean:.5g}", f"{normal.variance:.5g}"]
                for label, columns in inspection.normals.items()
                for column, normal in columns.items()
            ),
            text_column_count=2,
        )
    if inspection.sentences:
        print_line()
        show_table(
            ["Sentence", "Class", "Words counted", "Probability", "Perplexity"],
            (
                [
                    sentence.sentence,
                    sentence.label,
                    str(sentence.words),
                    _format_exponential(sentence.log_probability),
                    format_number(sentence.perplexity, 1),
                ]
                for sentence in inspection.sentences
            ),
            text_column_count=2,
        )
    if inspection.samples:
        print_line()
        samples = ([label, text] for label, texts in inspection.samples.items() for text in texts)
        show_table(["Class", "Sampled text"], samples, text_column_count=2)
