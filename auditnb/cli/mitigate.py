from pathlib import Path
from typing import Any

import click

from auditnb.cli.options import bayes, gate
from auditnb.cli.options import common as options
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json
from auditnb.defaults import FOLDS_FOR_REMEDIES, MAX_COST, MAX_ROWS_FOR_REMEDIES, REMEDIES


@click.command(cls=SectionCommand)
@click.argument("data")
@click.option(
    "-o",
    "--output",
    required=True,
    metavar="DIR",
    help="For the report, and the remedied model that mitigated:DIR loads.",
)
@click.option(
    "--model",
    metavar="MODEL",
    help="The model to fix. By default, Naive Bayes is trained on DATA.",
)
@click.option(
    "--remedy",
    multiple=True,
    type=click.Choice(REMEDIES, case_sensitive=False),
    help="A remedy to evaluate. Repeatable. A single remedy is applied even if not recommended.",
)
@click.option(
    "--max-cost",
    type=click.FloatRange(0, 1),
    default=MAX_COST,
    show_default=True,
    help="The macro F1 that a recommended remedy may lose.",
)
@click.option(
    "--folds",
    default=FOLDS_FOR_REMEDIES,
    show_default=True,
    help="The number of cross-validation folds.",
)
@click.option(
    "--max-rows",
    type=click.IntRange(100),
    default=MAX_ROWS_FOR_REMEDIES,
    show_default=True,
    help="Judge the remedies on a random sample of at most this many rows.",
)
@click.option(
    "--budget",
    type=click.IntRange(1),
    metavar="N",
    help="The most probe sentences in each audit of a remedy. By default, as for audit.",
)
@options.target
@options.task
@options.threshold
@options.probes
@options.text_col
@options.label_col
@bayes.weight_col
@options.label_map
@options.read_options
@model_options
@bayes.settings
@options.seed
@options.force
@options.as_json
def mitigate(
    data: str, output: str, as_json: bool, model_options: dict[str, Any], **arguments: Any
) -> None:
    """Try remedies for a biased model, and apply the best.

    \b
    Example:
      auditnb mitigate comments.csv -o fixed
      auditnb mitigate comments.csv --model sklearn:model.skops -o fixed
    """
    from auditnb.api.mitigate import mitigate as mitigate_data
    from auditnb.reporting.mitigation import show_mitigation

    result = mitigate_data(data, output, **bayes.omit_unset(arguments), **model_options)
    if as_json:
        print_json(result.record)
    else:
        show_mitigation(result.record, output)
    gate.print_report_path(Path(output, "report.html"), as_json)
