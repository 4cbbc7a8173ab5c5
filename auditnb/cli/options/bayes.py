"""The settings of a Naive Bayes model, as options. An omitted option keeps its default."""

import re
from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.options.sections import SectionOption


class _NgramRange(click.ParamType):  # type: ignore[type-arg]
    name = "N|M-N"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> int | tuple[int, int]:
        match = re.fullmatch(r"(?:(\d\d?)-)?(\d\d?)", str(value).strip())
        if not match:
            self.fail(f'"{value}" is neither a length such as 2 nor a range such as 2-4.', param)
        return (int(match[1]), int(match[2])) if match[1] else int(match[2])


def _make_choice(*names: str) -> click.Choice[str]:
    return click.Choice(names, case_sensitive=False)


_SETTINGS: dict[str, tuple[Any, str]] = {
    "variant": (
        _make_choice("multinomial", "binary", "bernoulli", "complement", "gaussian"),
        "The kind of model.  [default: multinomial]",
    ),
    "alpha": (click.FLOAT, "Added to every count.  [default: 1]"),
    "prior": (_make_choice("learned", "uniform"), "How likely each class is.  [default: learned]"),
    "words": (_NgramRange(), "Runs of up to N words; 0 for none.  [default: 1, or 0 with --chars]"),
    "chars": (_NgramRange(), "Runs of up to N characters."),
    "negation": (click.BOOL, "Put NOT_ before each word from a negation to a punctuation mark."),
    "stop_words": (click.STRING, 'Leave out the words in this file, or "english".'),
    "drop_commonest": (click.INT, "Leave out this many of the commonest words."),
    "min_count": (click.INT, "Leave out features with a lower count."),
    "max_vocabulary": (click.INT, "Keep only this many of the commonest features."),
    "unknown": (
        _make_choice("ignore", "smooth"),
        "What to do with unknown words.  [default: ignore]",
    ),
    "rules": (click.STRING, "A TOML file of your own features."),
    "variance_smoothing": (click.FLOAT, "For a gaussian model.  [default: 1e-9]"),
}


def _make_option(name: str, value_type: Any, help_text: str) -> Any:
    return click.option(
        f"--{name.replace('_', '-')}",
        cls=SectionOption,
        section="Naive Bayes settings",
        type=value_type,
        is_flag=value_type is click.BOOL,
        metavar="FILE" if value_type is click.STRING else None,
        default=None,
        help=help_text,
    )


settings = options.combine_options(
    *(_make_option(name, *details) for name, details in _SETTINGS.items())
)
weight_col = options.make_column_option("--weight-col", "How much each row counts.")
training_columns = options.combine_options(
    options.text_col,
    options.label_col,
    weight_col,
    click.option(
        "--number-col",
        "number_cols",
        multiple=True,
        metavar="COLUMN",
        help="What a gaussian model reads. Repeatable.  [default: all but labels and IDs]",
    ),
    click.option(
        "--target",
        multiple=True,
        metavar="LABEL",
        help="Train two classes: this label, and the rest. Repeatable.",
    ),
    options.read_options,
)


def omit_unset(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def parse_search(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[Any]]:
    """Turn repeated SETTING=A,B,C values into a mapping."""
    search: dict[str, list[Any]] = {}
    for value in values:
        raw_name, _, choices = value.partition("=")
        name = raw_name.strip().replace("-", "_")
        if name not in _SETTINGS or not choices:
            raise click.BadParameter(
                f'"{value}" is not of the form SETTING=A,B. The settings are: '
                f"{', '.join(_SETTINGS)}."
            )
        value_type, _ = _SETTINGS[name]
        search.setdefault(name, []).extend(
            ()
            if value_type is click.STRING and choice == "none"
            else value_type.convert(choice, param, ctx)
            for choice in map(str.strip, choices.split(","))
        )
    return search
