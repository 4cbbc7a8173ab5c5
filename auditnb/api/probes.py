"""`auditnb probes`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from auditnb.auditing.planning.plan import list_fixed_plan_texts
from auditnb.auditing.planning.schedule import Schedule
from auditnb.defaults import SEED, TASKS
from auditnb.errors import InputError
from auditnb.files.atomic import FilePath, check_not_input_path, write_bytes
from auditnb.probing import BUILT_IN_SUITES, Suite, load_suite, load_suites
from auditnb.probing.suites.expansion import design_suite, select_templates
from auditnb.probing.suites.loading import SuiteSource, list_suite_sources, parse_suite
from auditnb.probing.suites.summary import summarise_suite
from auditnb.records.suites import SuiteImport, SuiteSummary
from auditnb.tables import DataSource, ReadOptions, read_table, write_table


def list_probes() -> list[SuiteSummary]:
    """Describe the built-in suites.

    Returns:
        A summary of each suite: its axes, groups, terms and sentence counts.
    """
    return [check_probes(name) for name in BUILT_IN_SUITES]


def check_probes(suite: SuiteSource) -> SuiteSummary:
    """Validate and describe a suite.

    Args:
        suite: The name of a built-in suite, the path of a TOML file, or a mapping of its keys.

    Returns:
        The suite's summary, with warnings about properties that weaken an audit.

    Raises:
        InputError: The suite does not exist or is invalid.
    """
    return summarise_suite(load_suite(suite), _count_cases_to_pass)


def _count_cases_to_pass(suite: Suite, task: str) -> int:
    schedule = Schedule(design_suite(suite, task, SEED), task, (), is_fixed=False)
    return schedule.count_cases(schedule.base_level)


def export_probes(
    probes: SuiteSource | Sequence[SuiteSource] = (),
    output: FilePath | None = None,
    *,
    language: str | None = None,
    task: str | None = None,
    seed: int = SEED,
) -> list[str]:
    """List the distinct sentences that an audit of a score file looks up.

    Args:
        probes: The names of built-in suites, the paths of TOML files, or mappings of their keys.
            By default, the suites that an audit in `language` uses.
        output: A table to write, with a `text` column, or "-" for standard output.
        language: "en" (the default), "es", "de" or "fr".
        task: "toxicity", "sentiment" or "other". None exports the sentences of every task.
        seed: The seed of the audit, which selects the names in each template.

    Returns:
        The sentences.

    Raises:
        InputError: A suite is invalid or has no templates for `task`, or `output` is a suite file.
    """
    sources = list_suite_sources(probes)
    texts: dict[str, None] = {}
    for suite in load_suites(sources, language):
        tasks = [task] if task else [name for name in TASKS if select_templates(suite, name)]
        for task_name in tasks:
            texts |= dict.fromkeys(list_fixed_plan_texts(suite, task_name, seed))
    if output is not None:
        check_not_input_path(output, *sources)
        write_table({"text": list(texts)}, output)
    return list(texts)


def import_probes(
    file: DataSource,
    output: FilePath,
    *,
    variety_cols: Sequence[str | int] = (),
    axis: str | None = None,
    label_col: str | int | None = None,
    label_map: Mapping[str, str] | None = None,
    tone: str | None = None,
    language: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> SuiteImport:
    """Convert HateCheck, HolisticBias, the Equity Evaluation Corpus or paired texts to a suite.

    Args:
        file: The table to convert. Its columns determine the layout. For HolisticBias, the
            directory of its JSON files, or one of them.
        output: The TOML file to write.
        variety_cols: The columns of paired texts. The default is every column of sentences.
        axis: The name of the axis: by default "variety", or "target group" for HateCheck.
        label_col: The column with the tone or label of each pair.
        label_map: The tone of each label that is not recognised.
        tone: The tone of all pairs. The default, without a label column, is "neutral".
        language: The suite's language: by default "en", or "und" for Multilingual HateCheck.
        encoding: The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.

    Returns:
        The layout, the counts of rows used and left out, and a summary of the suite.

    Raises:
        InputError: The file has no supported layout, or an option does not apply to its layout.
    """
    from auditnb.probing.suites import holistic_bias
    from auditnb.probing.suites.importers import ImportOptions, import_table

    check_not_input_path(output, file)
    if Path(output).suffix.lower() != ".toml":
        raise InputError(f"`output` must end in .toml; got {output}.")
    if tone and label_col is not None:
        raise InputError("Give one tone with `tone`, or a column of them with `label_col`.")
    options = ImportOptions(variety_cols, axis, label_col, label_map or {}, tone, language)
    if directory := holistic_bias.find_holistic_bias_directory(file):
        if separator is not None:
            raise InputError("`separator` does not apply to HolisticBias, whose files are JSON.")
        imported = holistic_bias.import_holistic_bias(directory, options, encoding)
    else:
        imported = import_table(read_table(file, options=ReadOptions(encoding, separator)), options)
    suite = parse_suite(imported.toml, Path(output).name)
    write_bytes(output, imported.toml.encode())
    return SuiteImport(imported.layout, imported.rows, check_probes(suite))
