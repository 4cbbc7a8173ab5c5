"""`auditnb train`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Unpack

from msgspec.structs import asdict

from auditnb.api.bayes_results import TrainingResult
from auditnb.bayes.binary_labels import check_targets
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.estimator import (
    NaiveBayes,
    NaiveBayesKeywords,
    check_setting_names,
    list_changed_parameters,
    resolve_naive_bayes,
)
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inspection import summarise_model
from auditnb.bayes.parameters import check_settings_apply
from auditnb.bayes.training import PartialCounts, TrainingTask, count_source_features, merge_counts
from auditnb.errors import InputError
from auditnb.files.atomic import FilePath, check_not_input_path
from auditnb.parallel.cluster import Cluster, resolve_worker_path
from auditnb.progress import show_progress
from auditnb.tables import DataSource, ReadOptions
from auditnb.tables.documents import Column
from auditnb.tables.known_labels import to_label_names


def train(
    data: DataSource | list[DataSource],
    output: FilePath | None = None,
    *,
    text_col: Column | None = None,
    label_col: Column | None = None,
    weight_col: Column | None = None,
    number_cols: Sequence[Column] = (),
    target: Sequence[str | int] | str | int = (),
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    add_to: NaiveBayes | FilePath | None = None,
    scheduler: str | None = None,
    **settings: Unpack[NaiveBayesKeywords],
) -> NaiveBayes:
    """Train a Naive Bayes model.

    Args:
        data: A file or a DataFrame, or a list of them.
        output: The model file to write.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        label_col: The column of true labels. Detected by default.
        weight_col: A column with the weight of each row.
        number_cols: The columns that a gaussian model reads. By default, all but labels and IDs.
        target: Train two classes: these labels, and the rest. Required if a label is a list.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        add_to: A model whose counts and settings to start from. It is not modified.
        scheduler: The address of a Dask scheduler, whose workers read the files.
        **settings: The parameters of `NaiveBayes`.

    Returns:
        The fitted model. Its `training_` attribute summarises the data.

    Raises:
        InputError: The data or an argument is invalid.
        ModelError: `add_to` cannot be loaded.
        ClusterError: The cluster cannot be reached, or cannot read a file.
        TypeError: A keyword is unknown.
    """
    check_setting_names(settings)
    sources = data if isinstance(data, list) else [data]
    if not sources:
        raise InputError("`data` is empty. Give at least one file or DataFrame.")
    if labels_file is not None and len(sources) > 1:
        raise InputError(f"`labels_file` labels one source; got {len(sources)} sources.")
    if output is not None:
        check_not_input_path(output, *sources, labels_file, add_to, *settings.values())
    options = ReadOptions(encoding, separator, labels_file, ignore_label)
    selection = ColumnSelection(
        text_col, label_col, weight_col, options=options, number_cols=number_cols
    )
    previous = None if add_to is None else resolve_naive_bayes(add_to).fitted_model
    estimator = NaiveBayes.from_fitted_model(previous) if previous else NaiveBayes()
    resolved = estimator.set_params(**settings).build_incremental_settings()
    check_settings_apply(list_changed_parameters(settings), [resolved])
    selection = (
        selection.adapt_to_model(previous) if previous else selection.adapt_to_settings(resolved)
    )
    targets = to_label_names(target)
    tasks = [TrainingTask(source, selection, resolved, targets) for source in sources]
    counts = merge_counts(
        _count_on_cluster(tasks, scheduler) if scheduler else _count_locally(tasks),
        previous.statistics if previous else None,
    )
    check_targets(targets, counts.file_labels)
    columns = previous.training_columns if previous else counts.training_columns
    fitted_model = FittedModel(resolved, counts.statistics, columns)
    fitted_model.check_usable()
    model = NaiveBayes.from_fitted_model(fitted_model)
    model.training_ = TrainingResult(
        **asdict(summarise_model(fitted_model)), rows=counts.row_counts, columns=counts.columns
    )
    if output is not None:
        model.save(output)
    return model


def _count_locally(tasks: Sequence[TrainingTask]) -> Iterator[PartialCounts]:
    with show_progress("Training", None) as advance:
        yield from (count_source_features(task, advance) for task in tasks)


def _count_on_cluster(tasks: Sequence[TrainingTask], address: str) -> Iterator[PartialCounts]:
    if any(isinstance(task.source, str) and task.source == "-" for task in tasks):
        raise InputError("Workers cannot read standard input. With `scheduler`, name files.")
    arguments = ((_resolve_task_paths(task),) for task in tasks)
    cluster = Cluster(address)
    with show_progress("Training", len(tasks)) as advance:
        for counts in cluster.map_tasks(count_source_features, arguments, 4 * cluster.worker_count):
            yield counts
            advance(1)


def _resolve_task_paths(task: TrainingTask) -> TrainingTask:
    options = task.selection.options
    options = replace(options, labels_file=resolve_worker_path(options.labels_file))
    selection = replace(task.selection, options=options)
    return replace(task, source=resolve_worker_path(task.source), selection=selection)
