from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from auditnb.cli.options import common as options
from auditnb.cli.options import gate as gate_options
from auditnb.cli.options.model import model_options
from auditnb.cli.options.sections import SectionCommand
from auditnb.cli.output import print_json
from auditnb.cli.probes import language


@click.command(cls=SectionCommand)
@click.argument("model", required=False)
@click.option("-o", "--output", metavar="DIR", help="For report.html, audit.json and cases.csv.")
@options.target
@options.task
@options.threshold
@options.raw_threshold
@options.probes
@language
@click.option("--no-probes", is_flag=True, help="Audit on --data alone.")
@click.option(
    "--reference",
    multiple=True,
    metavar="[AXIS=]GROUP",
    help="Compare an axis's groups with this one. Repeatable.",
)
@click.option(
    "--data", metavar="FILE", multiple=True, help="Also audit on these real texts. Repeatable."
)
@options.text_col
@options.label_col
@options.make_column_option(
    "--group-col", "Categories, or one group's 0/1. Repeatable.", multiple=True
)
@options.make_column_option(
    "--cluster-col", "Equal for rows that belong together, such as an author's."
)
@options.score_col
@options.prediction_col
@options.label_map
@options.read_options
@click.option("--intersections", is_flag=True, help="Also audit each two groups of the data.")
@click.option("--no-swaps", "swaps", flag_value=False, help="Swap no terms in the data's texts.")
@click.option("--train-data", metavar="FILE", help="Look here for the cause of each failure.")
@options.make_column_option("--train-text-col", "Its texts, if not in --text-col.")
@options.make_column_option("--train-label-col", "Its labels, if not in --label-col.")
@options.redact
@click.option(
    "--budget",
    type=click.IntRange(1),
    metavar="N",
    help="Score at most N texts.  [default: 50,000 probes, and all of --data]",
)
@click.option("--fail-fast", is_flag=True, help="Stop at the first proven fail.")
@click.option("--dry-run", is_flag=True, help="Count the most texts that may be scored, and stop.")
@gate_options.gate
@gate_options.summaries
@options.force
@options.seed
@options.as_json
@model_options
def audit(
    output: str | None,
    no_probes: bool,
    dry_run: bool,
    gate: bool,
    policy: str | None,
    junit: str | None,
    markdown: str | None,
    model_card: str | None,
    force: bool,
    as_json: bool,
    model_options: dict[str, Any],
    **arguments: Any,
) -> None:
    """Find which groups a model treats worse, and write a report.

    MODEL is FILE.nb, py:FILE.py:NAME, hf:NAME, sklearn:FILE, onnx:DIR, cmd:COMMAND, a URL,
    openai:MODEL, scores:FILE or mitigated:DIR.

    \b
    Examples:
      auditnb audit hf:unitary/toxic-bert -o out
      auditnb audit tox.nb --data comments.csv --group-col religion -o out
    """
    if no_probes and arguments["probes"]:
        raise click.UsageError("Give --probes or --no-probes, not both.")
    if dry_run and gate:
        raise click.UsageError("A dry run has no verdict, so it cannot be a --gate.")
    if output is None and not (dry_run or as_json):
        raise click.UsageError("Name a directory for the report with -o, or print it with --json.")
    from auditnb.api.audit import audit as run_audit
    from auditnb.api.audit import count_audit_calls
    from auditnb.api.outputs import check_distinct_outputs, check_output_directory
    from auditnb.api.results import FILES
    from auditnb.files.atomic import replace_together

    # An option that was not typed must not override the policy.
    get_source = click.get_current_context().get_parameter_source
    keywords = {
        name: value
        for name, value in arguments.items()
        if get_source(name) != ParameterSource.DEFAULT
    }
    keywords |= {"policy": gate_options.select_policy(policy), **model_options}
    keywords |= {"probes": []} if no_probes else {}
    if dry_run:
        calls = count_audit_calls(**keywords)
        if as_json:
            print_json(calls)
        else:
            click.echo(
                f"At most {calls.cases:,} cases, {calls.distinct_texts:,} distinct texts, "
                f"{calls.texts_to_score:,} to score."
            )
        return
    gate_options.check_model_card_path(model_card, force)
    check_distinct_outputs(
        junit, markdown, model_card, *(Path(output, name) for name in FILES if output)
    )
    if output is not None:
        inputs = (*arguments["data"], arguments["train_data"])
        check_output_directory(output, FILES, *inputs, record_name=FILES[1], force=force)
    result = run_audit(**keywords)
    with replace_together():
        page = None if output is None else result.save(output, force=force)
        gate_options.write_summaries(result, junit, markdown, model_card)
    gate_options.print_audit(result, page, as_json)
    gate_options.exit_with_gate(result.gate, gate)
