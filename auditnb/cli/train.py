from typing import Any

import click

from auditnb.cli.options import bayes
from auditnb.cli.options import common as options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json, print_message


@click.command(cls=SectionCommand)
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="MODEL.nb", help="The file to write.")
@bayes.training_columns
@click.option("--add-to", metavar="MODEL.nb", help="Start from this model's counts and settings.")
@bayes.settings
@click.option("--scheduler", metavar="ADDRESS", help="Share the files among a Dask cluster.")
@options.as_json
def train(data: tuple[str, ...], output: str, as_json: bool, **arguments: Any) -> None:
    """Train a Naive Bayes model on labelled texts.

    \b
    Example:
      auditnb train reviews.csv --words 2 --negation -o reviews.nb
    """
    from auditnb.api.train import train as run

    training = run(list(data), output, **bayes.omit_unset(arguments)).training_
    if as_json:
        print_json(training)
    else:
        from auditnb.reporting.bayes import show_training

        show_training(training)
    print_message(f"Wrote {output}")
