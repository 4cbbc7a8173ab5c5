from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options import evaluation
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json, print_message


@click.command(cls=SectionCommand)
@click.argument("model")
@click.argument("data")
@click.option(
    "-o",
    "--output",
    default="-",
    metavar="FILE",
    help="In the format that its suffix names.  [default: CSV on standard output]",
)
@options.text_col
@options.format_options
@evaluation.decision_rule
@options.as_json
@model_options
def predict(
    model: str,
    data: str,
    output: str,
    as_json: bool,
    model_options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Add a model's label and probabilities to each row of a file.

    With --json, prints the rows; or, with -o as well, a summary of them.

    \b
    Example:
      auditnb predict reviews.nb new.csv -o labelled.csv
    """
    from auditnb.api.predict import build_prediction_table
    from auditnb.api.predict import predict as run
    from auditnb.reporting.evaluation_messages import describe_predicted

    if as_json and output == "-":
        table = build_prediction_table(model, data, **arguments, **model_options)
        print_json(table.to_frame().to_dict("records"))
        summary = table.build_summary()
    else:
        summary = run(model, data, output, **arguments, **model_options)
        if as_json:
            print_json(summary)
    print_message(describe_predicted(summary))
    if output != "-":
        print_message(f"Wrote {output}")
