from typing import Any

import click

from auditnb.cli.options import bayes, evaluation
from auditnb.cli.options import common as options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json, print_message


@click.command(cls=SectionCommand)
@click.argument("data")
@click.option("--folds", type=int, default=10, show_default=True, help="Stratified.")
@click.option(
    "--search",
    multiple=True,
    metavar="SETTING=A,B",
    callback=bayes.parse_search,
    help="Try each value of a setting. Repeatable: every combination is tried.",
)
@click.option("--dev", metavar="FILE", help="Hold out this file, instead of folds of DATA.")
@evaluation.metric
@click.option("--save", metavar="MODEL.nb", help="Train on all of DATA with the best settings.")
@evaluation.page
@evaluation.mistakes
@options.seed
@bayes.training_columns
@bayes.settings
@options.as_json
def crossval(data: str, as_json: bool, **arguments: Any) -> None:
    """Cross-validate Naive Bayes, and search its settings.

    \b
    Example:
      auditnb crossval reviews.csv --search alpha=0.1,0.5,1 --search words=1,2 --save best.nb
    """
    from auditnb.api.crossval import crossval as run

    result = run(data, **bayes.omit_unset(arguments))
    if as_json:
        print_json(result)
    else:
        from auditnb.reporting.evaluation import show_evaluation

        show_evaluation(result)
    for path in filter(None, (arguments["save"], arguments["output"])):
        print_message(f"Wrote {path}")
