"""Options and output that the commands with a release gate share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from auditnb.cli.options import common as options
from auditnb.cli.output import print_json, print_message
from auditnb.reporting.output.escaping import escape_control_characters

if TYPE_CHECKING:
    from auditnb.api.results import Audit

_EXIT_CODES = {"pass": 0, "fail": 3, "inconclusive": 4}

gate = options.combine_options(
    click.option("--gate", is_flag=True, help="Exit with 3 on a fail, and 4 if not shown to pass."),
    click.option(
        "--policy",
        metavar="FILE",
        help="By default auditnb.toml, or [tool.auditnb] in pyproject.toml, if either is here.",
    ),
)
summaries = options.combine_options(
    click.option("--junit", metavar="FILE", help="Also write JUnit XML."),
    click.option("--markdown", metavar="FILE", help="Also write a Markdown summary."),
    click.option("--model-card", metavar="FILE", help="Also write a Hugging Face model card."),
)


def select_policy(path_argument: str | None) -> str | Path | None:
    from auditnb.auditing.policy import find_policy

    if path_argument is None and (default_path := find_policy()):
        print_message(f"Using the policy in {default_path}.")
        return default_path
    return path_argument


def check_model_card_path(model_card: str | None, force: bool) -> None:
    """Refuse to replace a model card that the user wrote, such as the model's README.md."""
    from auditnb.errors import InputError
    from auditnb.reporting.audit.model_card import MARKER

    if model_card is None or force or not (path := Path(model_card).expanduser()).is_file():
        return
    if (content := path.read_bytes()) and MARKER.encode() not in content:
        raise InputError(
            f"{model_card} was not written by auditnb, and would be lost. "
            "Choose another `model_card`, or replace the file with `force`."
        )


def write_summaries(
    audit: Audit, junit: str | None, markdown: str | None, model_card: str | None
) -> None:
    from auditnb.api.outputs import write_files

    renderers = ((junit, audit.junit), (markdown, audit.markdown), (model_card, audit.model_card))
    contents = {Path(path): render().encode() for path, render in renderers if path}
    with write_files(contents, audit.inputs):
        pass


def print_audit(audit: Audit, page: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(audit.record)
    else:
        from auditnb.reporting.audit.terminal import show_audit

        show_audit(audit.record)
    if page is not None:
        print_report_path(page, as_json)


def print_report_path(page: Path, as_json: bool) -> None:
    click.echo(escape_control_characters(f"Report: {page}"), err=as_json)


def exit_with_gate(outcome: str, gate: bool) -> None:
    click.get_current_context().exit(_EXIT_CODES[outcome] if gate else 0)
