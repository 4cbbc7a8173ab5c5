"""The results of the `probes` commands."""

from msgspec import Struct

from auditnb.records.rows import RowCounts


class TaskSize(Struct, frozen=True):
    templates: int
    sentences: int
    """All that the suite can give. An audit scores a large suite in rounds, and only in part."""
    sentences_to_pass: int
    """What an audit scores before its findings can pass. Open findings take more."""


class SuiteSummary(Struct, frozen=True):
    name: str
    description: str
    language: str
    digest: str
    sampled: bool
    terms: int
    axes: dict[str, dict[str, list[str]]]
    """The terms of each group of each axis."""
    controls: list[str]
    tasks: dict[str, TaskSize]
    """Only the tasks that the suite supports."""
    examples: dict[str, list[str]]
    """A few sentences of each tone."""
    warnings: list[str]


class SuiteImport(Struct, frozen=True):
    layout: str
    rows: RowCounts
    suite: SuiteSummary
