"""Options that the evaluation commands share."""

import click

from auditnb.cli.options import common as options

beta = click.option(
    "--beta", type=float, default=1, show_default=True, help="Of F-beta. Above 1 favours recall."
)
mistakes = click.option(
    "--mistakes",
    type=click.IntRange(0, 10_000),
    default=10,
    show_default=True,
    help="How many of the most confident mistakes to show.",
)
page = click.option("-o", "--output", metavar="PAGE.html", help="Also write a page with charts.")
metric = options.combine_options(
    click.option(
        "--metric",
        default="macro_f1",
        show_default=True,
        metavar="NAME",
        help="accuracy; precision, recall or f1, of one --class or after macro_ or micro_; auc; "
        "log_loss; brier; calibration_error.",
    ),
    click.option("--class", "of_class", metavar="LABEL", help="The class that the metric is of."),
    beta,
)
decision_rule = options.combine_options(options.target, options.threshold, options.raw_threshold)
