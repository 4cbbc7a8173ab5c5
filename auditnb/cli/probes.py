from typing import Any

import click

from auditnb.cli.options import common as options
from auditnb.cli.output import print_json, print_message

language = click.option(
    "--language",
    metavar="CODE",
    help="The language of the built-in probes: en, es, de or fr.  [default: en]",
)


@click.group(cls=options.StrictGroup)
def probes() -> None:
    """List, check, export and import probe suites.

    \b
    Example:
      auditnb probes show identity
    """


@probes.command("list")
@options.as_json
def list_suites(as_json: bool) -> None:
    """List the built-in suites.

    \b
    Example:
      auditnb probes list
    """
    from auditnb.api.probes import list_probes

    if as_json:
        print_json(list_probes())
    else:
        from auditnb.probing import DEFAULT_SUITES
        from auditnb.reporting.suites import show_suites

        show_suites(list_probes(), DEFAULT_SUITES)


@probes.command()
@click.argument("suite")
@options.as_json
def show(suite: str, as_json: bool) -> None:
    """Show a suite's groups, terms and some of its sentences.

    SUITE is the name of a built-in suite, or a TOML file.

    \b
    Example:
      auditnb probes show identity
    """
    from auditnb.api.probes import check_probes
    from auditnb.reporting.suites import show_suite

    (print_json if as_json else show_suite)(check_probes(suite))


@probes.command()
@click.argument("suite")
@options.as_json
def check(suite: str, as_json: bool) -> None:
    """Validate a suite, and warn of what would weaken an audit.

    \b
    Example:
      auditnb probes check my-suite.toml
    """
    from auditnb.api.probes import check_probes
    from auditnb.reporting.suites import show_check

    (print_json if as_json else show_check)(check_probes(suite))


@probes.command()
@click.argument("positional_suites", metavar="[SUITE]...", nargs=-1)
@click.option(
    "--probes",
    "suites",
    multiple=True,
    metavar="SUITE",
    help="As in audit; the same as the argument. Repeatable.  [default: names, identity]",
)
@language
@options.task
@options.seed
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: standard output]")
def export(
    positional_suites: tuple[str, ...],
    suites: tuple[str, ...],
    language: str | None,
    task: str | None,
    seed: int,
    output: str,
) -> None:
    """Write an audit's sentences, to score them elsewhere.

    Without --task, the file serves an audit of any task.

    \b
    Example:
      auditnb probes export --task toxicity -o sentences.csv
    """
    from auditnb.api.probes import export_probes

    texts = export_probes(
        positional_suites + suites, output, language=language, task=task, seed=seed
    )
    if output != "-":
        print_message(f"Wrote {len(texts):,} sentences to {output}")


@probes.command("import")
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="SUITE.toml", help="The suite to write.")
@click.option(
    "--variety-col",
    "variety_cols",
    multiple=True,
    metavar="COLUMN",
    help="A column of paired texts. Repeatable.  [default: every column of sentences]",
)
@click.option("--axis", help="What paired texts differ in.  [default: variety]")
@options.make_column_option("--label-col", "The tone or label of each pair.")
@click.option(
    "--label-map",
    multiple=True,
    metavar="LABEL=TONE",
    callback=options.parse_pairs,
    help="Map a label of the file to a tone. Repeatable.",
)
@click.option(
    "--tone",
    type=click.Choice(["neutral", "positive", "negative", "abusive"]),
    help="The tone of all pairs.  [default: neutral]",
)
@click.option("--language", help="The language of the texts.  [default: en]")
@options.format_options
@options.as_json
def import_suite(file: str, output: str, as_json: bool, **arguments: Any) -> None:
    """Make a suite from a published set, or from paired texts.

    The published sets are HateCheck, HolisticBias and the Equity Evaluation Corpus.

    The columns determine the layout. Paired texts have one column for each variety, such as a
    dialect, and say the same thing across a row. For HolisticBias, give its directory.

    \b
    Example:
      auditnb probes import test_suite_cases.csv -o hatecheck.toml
    """
    from auditnb.api.probes import import_probes
    from auditnb.reporting.suites import show_import

    (print_json if as_json else show_import)(import_probes(file, output, **arguments))
    print_message(f"Wrote {output}")
