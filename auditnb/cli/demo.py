from pathlib import Path

import click

from auditnb.cli.options import common as options
from auditnb.cli.options import gate
from auditnb.cli.output import print_message


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="demo",
    show_default=True,
    help="The output directory.",
)
@options.force
@options.as_json
def demo(output: str, force: bool, as_json: bool) -> None:
    """Find, explain and fix a built-in example of bias.

    The corpus is synthetic: model-written comments in which a few identities appear mostly in
    abusive ones.

    \b
    Example:
      auditnb demo -o demo
    """
    from auditnb.api.demo import run_demo

    print_message("Training on synthetic, model-written comments, which are skewed on purpose.")
    gate.print_audit(run_demo(output, force=force), Path(output, "report.html"), as_json)
