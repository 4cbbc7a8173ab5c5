from pathlib import Path

import click

from auditnb.cli.options import common as options
from auditnb.cli.options import gate as gate_options


@click.command()
@click.argument("stored", metavar="AUDIT.json")
@click.option(
    "-o", "--output", metavar="FILE|DIR", help="By default, report.html beside AUDIT.json."
)
@options.threshold
@gate_options.gate
@gate_options.summaries
@options.force
@options.as_json
def report(
    stored: str,
    output: str | None,
    threshold: float | None,
    gate: bool,
    policy: str | None,
    junit: str | None,
    markdown: str | None,
    model_card: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Render a stored audit, or judge it under other settings.

    Those are a policy or another threshold. The model is not called, and AUDIT.json is not changed.

    \b
    Examples:
      auditnb report out/audit.json --threshold 0.8 --model-card card.md
      auditnb report out/audit.json --policy strict.toml --gate
    """
    from auditnb.api.outputs import check_distinct_outputs, write_files
    from auditnb.api.report import report as run
    from auditnb.auditing.storage.audit_json import locate_audit_file

    gate_options.check_model_card_path(model_card, force)
    result = run(stored, policy=gate_options.select_policy(policy), threshold=threshold)
    page = locate_audit_file(stored).parent if output is None else Path(output)
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        page /= "report.html"
    check_distinct_outputs(page, junit, markdown, model_card)
    with write_files({page: result.html().encode()}, result.inputs):
        gate_options.write_summaries(result, junit, markdown, model_card)
    gate_options.print_audit(result, page, as_json)
    gate_options.exit_with_gate(result.gate, gate)
