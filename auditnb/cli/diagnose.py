from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options import evaluation
from auditnb.cli.output import print_json, print_message


@click.command()
@click.argument("data")
@evaluation.page
@options.target
@options.task
@options.probes
@options.text_col
@options.label_col
@options.read_options
@options.redact
@options.seed
@options.as_json
def diagnose(data: str, as_json: bool, **arguments: Any) -> None:
    """Find what labelled data may teach a model about groups.

    \b
    Example:
      auditnb diagnose comments.csv -o diagnosis.html
    """
    from auditnb.api.diagnose import diagnose as diagnose_data
    from auditnb.reporting.diagnosis import show_diagnosis

    diagnosis = diagnose_data(data, **arguments)
    if as_json:
        print_json(diagnosis)
    else:
        show_diagnosis(diagnosis)
    if arguments["output"]:
        print_message(f"Wrote {arguments['output']}")
