from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options import evaluation
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json


@click.command(cls=SectionCommand)
@click.argument("paths", nargs=-1, required=True, metavar="[MODEL_A] [MODEL_B] DATA")
@evaluation.metric
@click.option("--resamples", type=int, default=10_000, show_default=True, help="For the test.")
@options.seed
@options.text_col
@options.label_col
@options.make_column_option(
    "--prediction-col", "Labels in place of a model. Repeatable.", multiple=True
)
@options.make_column_option("--score-col", "Scores in place of a model. Repeatable.", multiple=True)
@options.read_options
@options.label_map
@evaluation.decision_rule
@options.as_json
@model_options
def compare(
    paths: tuple[str, ...],
    prediction_col: tuple[str, ...],
    score_col: tuple[str, ...],
    as_json: bool,
    model_options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Test whether one model is significantly better than another.

    \b
    Examples:
      auditnb compare words.nb bigrams.nb test.csv --metric accuracy
      auditnb compare results.csv --prediction-col old --prediction-col new
    """
    from auditnb.api.compare import compare as run

    *models, data = paths
    if len([*models, *score_col, *prediction_col]) != 2:
        raise click.UsageError(
            "Give two predictors to compare, and DATA. Each is a MODEL, a --prediction-col or a "
            "--score-col."
        )
    model_a, model_b, *_ = (*models, None, None)
    arguments |= {"score_cols": score_col, "prediction_cols": prediction_col}
    comparison = run(model_a, model_b, data, **arguments, **model_options)
    if as_json:
        print_json(comparison)
    else:
        from auditnb.reporting.evaluation import show_comparison

        show_comparison(comparison)
