from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options import evaluation as evaluation_options
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json, print_message


@click.command(cls=SectionCommand)
@click.argument("paths", nargs=-1, required=True, metavar="[MODEL] DATA")
@evaluation_options.page
@options.text_col
@options.label_col
@options.prediction_col
@options.score_col
@options.read_options
@options.label_map
@evaluation_options.decision_rule
@evaluation_options.beta
@evaluation_options.mistakes
@options.seed
@options.as_json
@model_options
def evaluate(
    paths: tuple[str, ...], as_json: bool, model_options: dict[str, Any], **arguments: Any
) -> None:
    """Measure how well a model, or a column, labels a file.

    \b
    Examples:
      auditnb evaluate reviews.nb test.csv -o quality.html
      auditnb evaluate results.csv --prediction-col guess
    """
    from auditnb.api.evaluate import evaluate as run

    *models, data = paths
    if len(models) + bool(arguments["score_col"]) + bool(arguments["prediction_col"]) != 1:
        raise click.UsageError("Give MODEL and DATA, or DATA with --prediction-col or --score-col.")
    evaluation = run(models[0] if models else None, data, **arguments, **model_options)
    if as_json:
        print_json(evaluation)
    else:
        from auditnb.reporting.evaluation import show_evaluation

        show_evaluation(evaluation)
    if arguments["output"]:
        print_message(f"Wrote {arguments['output']}")
