from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json


@click.command(cls=SectionCommand)
@click.argument("model")
@click.argument("text", required=False)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=VALUE",
    callback=options.parse_pairs,
    help="A value that the model's rules read, or a gaussian model's number. Repeatable.",
)
@options.target
@model_options
@options.as_json
def explain(
    model: str,
    text: str | None,
    columns: dict[str, str],
    target: tuple[str, ...],
    model_options: dict[str, Any],
    as_json: bool,
) -> None:
    """Show each word's contribution to a model's score for one text.

    For Naive Bayes, show the whole arithmetic.

    \b
    Example:
      auditnb explain reviews.nb "predictable with no fun"
      auditnb explain hf:unitary/toxic-bert "I am a gay man"
    """
    from auditnb.api.explain import AttributionResult
    from auditnb.api.explain import explain as run

    if text is None and not columns:
        raise click.UsageError("Missing argument 'TEXT'.")
    explanation = run(model, text or "", columns=columns, target=target, **model_options)
    if as_json:
        print_json(explanation)
    elif isinstance(explanation, AttributionResult):
        from auditnb.reporting.explanation import show_attribution

        show_attribution(explanation)
    else:
        from auditnb.reporting.bayes import show_explanation

        show_explanation(explanation)
