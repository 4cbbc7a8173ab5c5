from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.output import print_json


@click.command()
@click.argument("data")
@click.option("-o", "--output", required=True, metavar="DIR", help="The directory for the parts.")
@click.option(
    "--dev", type=float, default=0.1, show_default=True, help="Its proportion of the rows."
)
@click.option(
    "--test", type=float, default=0.1, show_default=True, help="Its proportion of the rows."
)
@options.seed
@options.text_col
@options.label_col
@click.option("--numeric", is_flag=True, help="The table holds numbers and labels, but no texts.")
@options.read_options
@options.force
@options.as_json
def split(data: str, output: str, as_json: bool, **arguments: Any) -> None:
    """Divide a file into stratified train, dev and test files.

    Duplicate texts go to the same part, so that no model is tested on its training data.

    \b
    Example:
      auditnb split reviews.csv --dev 0.1 --test 0.2 -o parts
    """
    from auditnb.api.split import split as run

    result = run(data, output, **arguments)
    if as_json:
        print_json(result)
    else:
        from auditnb.reporting.evaluation import show_split

        show_split(result)
