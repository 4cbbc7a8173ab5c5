from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.output import print_json, print_message


@click.command()
@click.argument("model")
@click.option(
    "--top", type=click.IntRange(0), default=10, show_default=True, help="Features for each class."
)
@click.option(
    "--sentence",
    "sentences",
    multiple=True,
    help="Give its probability under each class's unigram model. Repeatable.",
)
@click.option(
    "--sample",
    "samples",
    type=click.IntRange(0, 10_000),
    default=0,
    help="Draw this many texts from each class's unigram model.",
)
@click.option(
    "--length", type=click.IntRange(1, 1000), default=10, show_default=True, help="Words a sample."
)
@options.seed
@click.option("--counts", metavar="FILE", help="Write each feature's count in each class.")
@click.option("--bags", metavar="FILE", help="Write the bag of words of each text in --data.")
@click.option("--matrix", metavar="FILE", help="Write the term-document matrix of --data.")
@click.option("--data", metavar="FILE", help="The texts for --bags and --matrix.")
@options.text_col
@options.format_options
@options.as_json
def inspect(model: str, as_json: bool, **arguments: Any) -> None:
    """Show what a Naive Bayes model has learned.

    \b
    Example:
      auditnb inspect reviews.nb --sentence "a fun film" --sample 3 --counts counts.csv
    """
    from auditnb.api.inspect import inspect as run

    inspection = run(model, **arguments)
    output_paths = [arguments[name] for name in ("counts", "bags", "matrix") if arguments[name]]
    if "-" in output_paths:
        return
    if as_json:
        print_json(inspection)
    else:
        from auditnb.reporting.bayes import show_inspection

        show_inspection(inspection)
    for path in output_paths:
        print_message(f"Wrote {path}")
