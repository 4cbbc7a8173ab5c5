"""Training on several sources: each is counted separately, locally or on a worker, then merged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from auditnb.bayes.counting import Statistics, compute_statistics, merge_statistics
from auditnb.bayes.datasets import ColumnSelection, Dataset
from auditnb.bayes.inputs import Examples, Label
from auditnb.bayes.settings import Settings
from auditnb.records.rows import RowCounts
from auditnb.tables import DataSource, normalise_label, sum_row_counts


@dataclass(frozen=True)
class TrainingTask:
    """One source to count."""

    source: DataSource
    selection: ColumnSelection
    settings: Settings
    targets: Sequence[str] = ()


@dataclass(frozen=True)
class PartialCounts:
    statistics: Statistics
    row_counts: RowCounts
    file_labels: set[str]
    columns: dict[str, str]
    training_columns: dict[str, str]
    """After a merge, this and `columns` describe the first source."""


def count_source_features(
    task: TrainingTask, report_progress: Callable[[int], None] = lambda row_count: None
) -> PartialCounts:
    dataset = Dataset([task.source], task.selection, task.targets)

    def read_batches() -> Iterator[Examples]:
        for batch in dataset:
            yield batch
            report_progress(len(batch.labels))

    statistics = compute_statistics(task.settings, read_batches())
    return PartialCounts(
        statistics,
        dataset.row_counts,
        dataset.file_labels,
        dataset.columns,
        dataset.training_columns,
    )


def merge_counts(
    partial_counts: Iterable[PartialCounts], initial_statistics: Statistics | None
) -> PartialCounts:
    """Merge `partial_counts` into `initial_statistics`.

    Labels that are equal under `normalise_label` are merged under the first spelling.
    """
    parts = iter(partial_counts)
    first = next(parts)
    row_counts: list[RowCounts] = []
    file_labels: set[str] = set()
    spellings: dict[str, Label] = {}

    def yield_statistics() -> Iterator[Statistics]:
        if initial_statistics:
            yield initial_statistics
        for part in chain([first], parts):
            row_counts.append(part.row_counts)
            file_labels.update(part.file_labels)
            yield part.statistics

    def respell_classes(statistics: Statistics) -> Statistics:
        classes = (
            spellings.setdefault(normalise_label(str(label)), label) for label in statistics.classes
        )
        return replace(statistics, classes=tuple(classes))

    merged = merge_statistics(map(respell_classes, yield_statistics()))
    return replace(
        first, statistics=merged, row_counts=sum_row_counts(row_counts), file_labels=file_labels
    )
