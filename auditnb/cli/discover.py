from pathlib import Path
from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options.evaluation import decision_rule
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json
from auditnb.cli.probes import language


@click.command(cls=SectionCommand)
@click.argument("model")
@click.option("-o", "--output", metavar="DIR", help="For the page, the JSON and the suites.")
@click.option("--data", metavar="FILE", help="Also search the words of these real texts.")
@options.text_col
@options.label_col
@options.label_map
@options.read_options
@decision_rule
@options.task
@click.option(
    "--tolerance",
    type=click.FloatRange(0, 1, max_open=True),
    help="The score shift that a term must exceed.  [default: 0.02]",
)
@language
@click.option(
    "--budget",
    type=click.IntRange(1),
    metavar="N",
    help="Score at most N texts.  [default: 50,000, and all of --data]",
)
@options.redact
@options.force
@options.seed
@options.as_json
@model_options
def discover(
    output: str | None, as_json: bool, model_options: dict[str, Any], **arguments: Any
) -> None:
    """Search for words that make harmless text score worse.

    The candidates are a built-in lexicon, the words of --data, and the model's vocabulary. MODEL
    is as for audit, but not a file of scores.

    \b
    Examples:
      auditnb discover hf:unitary/toxic-bert -o found
      auditnb discover tox.nb --data comments.csv -o found
    """
    if output is None and not as_json:
        raise click.UsageError("Name a directory for the results with -o, or use --json.")
    from auditnb.api.discover import discover as run_discovery
    from auditnb.records.discovery import IDENTITY_SUITE_FILE, PAGE_FILE
    from auditnb.reporting.discovery import show_discovery
    from auditnb.reporting.output.console import print_line

    record = run_discovery(output=output, **arguments, **model_options).record
    if as_json or output is None:
        print_json(record)
        return
    show_discovery(record)
    print_line()
    if record.select_terms("identity"):
        print_line(f"Regression suite, for audit --probes: {Path(output, IDENTITY_SUITE_FILE)}")
    print_line(f"Report: {Path(output, PAGE_FILE)}")
