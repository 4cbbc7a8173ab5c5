import click

from auditnb.cli.options import common as options
from auditnb.cli.options import gate as gate_options
from auditnb.cli.output import print_json


@click.command()
@click.argument("old", metavar="OLD_DIR")
@click.argument("candidates", metavar="NEW_DIR...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    help="For diff.html and diff.json. By default, the last NEW_DIR.",
)
@gate_options.gate
@options.as_json
def diff(
    old: str,
    candidates: tuple[str, ...],
    output: str | None,
    gate: bool,
    policy: str | None,
    as_json: bool,
) -> None:
    """Compare audits: quality, harms, and which gaps grew or shrank.

    Each NEW_DIR is compared with OLD_DIR. With --gate, only a regression blocks: a gap that was
    there before does not.

    \b
    Examples:
      auditnb diff released/ candidate/ --gate
      auditnb diff released/ masked/ reweighted/ -o choice
    """
    from auditnb.api.diff import diff as run
    from auditnb.auditing.storage.audit_json import locate_audit_file
    from auditnb.reporting.diff.terminal import show_diff

    result = run(old, *candidates, policy=gate_options.select_policy(policy))
    page = result.save(output or locate_audit_file(candidates[-1]).parent)
    (print_json if as_json else show_diff)(result.record)
    gate_options.print_report_path(page, as_json)
    gate_options.exit_with_gate(result.gate, gate)
