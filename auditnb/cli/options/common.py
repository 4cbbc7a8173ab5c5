"""Options that mean the same in every command."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import click

from auditnb.defaults import SEED, TASKS


class StrictGroup(click.Group):
    """A group whose commands reject a repeated single-valued option. Click keeps the last value."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command is not None and not ctx.resilient_parsing:
            # A resilient parse leaves every other usage error to the real one.
            context = click.Context(command, ctx, name, resilient_parsing=True)
            _, _, occurrences = command.make_parser(context).parse_args(list(arguments))
            for option, count in Counter(occurrences).items():
                if count > 1 and _is_single_valued(option):
                    flags = " / ".join([max(option.opts, key=len), *option.secondary_opts])
                    raise click.UsageError(
                        f"{flags} takes one value, but was given {count} times.", context
                    )
        return name, command, arguments


def _is_single_valued(parameter: click.Parameter) -> bool:
    if not isinstance(parameter, click.Option) or parameter.multiple or parameter.count:
        return False
    return not parameter.is_flag or bool(parameter.secondary_opts)


def combine_options[Command: Callable[..., Any]](
    *options: Callable[[Any], Any],
) -> Callable[[Command], Command]:
    """Combine `options` into one decorator, in the order given."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def make_column_option[Command: Callable[..., Any]](
    flag: str, description: str, **settings: Any
) -> Callable[[Command], Command]:
    return click.option(
        flag, metavar="COLUMN", help=f"{description} A header name, or a number from 1.", **settings
    )


def parse_pairs(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Parse repeated LEFT=RIGHT `values` into a mapping."""
    pairs: dict[str, str] = {}
    for value in values:
        left, separator, right = value.partition("=")
        if not separator:
            raise click.BadParameter(f'"{value}" is not of the form {param.metavar}.')
        if pairs.setdefault(left, right) != right:
            raise click.BadParameter(f'"{left}" is given as both "{pairs[left]}" and "{right}".')
    return pairs


text_col = make_column_option("--text-col", "The texts.")
label_col = make_column_option("--label-col", "The true labels.")
score_col = make_column_option("--score-col", "Scores that a model has already given.")
prediction_col = make_column_option("--prediction-col", "Labels that a model has already given.")
encoding = click.option(
    "--encoding", metavar="NAME", help="For a file that is not UTF-8, UTF-16 or Windows-1252."
)
separator = click.option(
    "--separator",
    metavar="CHARACTER",
    help="Between cells, if not a comma, semicolon, tab or bar.",
)
labels_file = click.option(
    "--labels", "labels_file", metavar="FILE", help="The labels, one per line, in a separate file."
)
ignore_label = click.option(
    "--ignore-label",
    multiple=True,
    metavar="LABEL",
    help="Leave out the rows with this label, such as NA or -1. Repeatable.",
)
format_options = combine_options(encoding, separator)
read_options = combine_options(encoding, separator, labels_file, ignore_label)
force = click.option(
    "--force", is_flag=True, help="Replace output files that this command did not write."
)
label_map = click.option(
    "--label-map",
    multiple=True,
    metavar="DATA=MODEL",
    callback=parse_pairs,
    help="Join a label of the file to a label of the model. Repeatable.",
)
target = click.option(
    "--target",
    multiple=True,
    metavar="LABEL",
    help="The unwanted outcome, such as toxic or negative. Repeatable.",
)
task = click.option("--task", type=click.Choice(TASKS), help="What the model is for.")
threshold = click.option(
    "--threshold",
    type=float,  # the library checks the range, and its error points to --raw-threshold
    metavar="SCORE",
    help="Flag a text whose score reaches this, in (0, 1].  [default: the model's own decision]",
)
raw_threshold = click.option(
    "--raw-threshold",
    type=float,
    metavar="SCORE",
    help="The threshold, on the scale of --score-range.",
)
probes = click.option(
    "--probes",
    multiple=True,
    metavar="SUITE",
    help="A built-in suite or a TOML file. Repeatable.  [default: names, identity]",
)
redact = click.option(
    "--redact", is_flag=True, help="Keep the data's texts out of all that is written."
)
seed = click.option(
    "--seed", type=click.IntRange(0), default=SEED, show_default=True, help="For random draws."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
