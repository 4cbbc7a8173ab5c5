"""What changed between two audits, on the cases that both have."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from auditnb.records.audit import CeilingResult, Finding, Measure, Model, Outcome, Verdict
from auditnb.records.rules import FindingMetric

Direction = Literal["grew", "shrank", "unclear", "untested"]


class Change(Struct, frozen=True):
    """The change in one finding's gap. `low` to `high` holds for all changes at once, at 95%."""

    source: str
    axis: str
    group: str
    metric: FindingMetric
    old_gap: float | None
    new_gap: float | None
    change: float | None
    low: float | None
    high: float | None
    p: float | None
    direction: Direction
    old_verdict: Verdict
    new_verdict: Verdict
    regression: bool
    """Whether it grew by more than the policy allows, and now blocks a release."""
    target: str = ""
    growth: float | None = None
    """If it grew: a lower bound on how far it moved away from 0."""
    n: int = 0
    """The number of paired templates, texts or rows."""
    old_n: int = 0
    old_value: float | None = None
    new_value: float | None = None
    """The group's own rate or mean score."""


class QualityChange(Struct, frozen=True):
    """The change in an overall rate, with a paired 95% interval."""

    source: str
    metric: str
    old: float | None
    new: float | None
    change: float | None
    low: float | None
    high: float | None
    regression: bool = False
    """Whether it is an error rate that is shown to have risen by more than its tolerance."""


class Candidate(Struct, frozen=True, kw_only=True):
    """One audit's quality, beside its harms and its verdict under the diff's policy."""

    name: str
    """The end of its directory's path, or "audit N" if it was not read from a file."""
    model: Model
    created: datetime
    threshold: float | None
    """Null if the most probable label decides."""
    verdict: Outcome
    gate: Outcome
    fpr: Measure | None
    fnr: Measure | None
    """Over all groups, in one source that all the audits have."""
    harms: list[tuple[str, str]]
    """The group and the direction of each harm, worst first."""
    worst_finding: Finding | None
    """The finding with the largest gap in a rate."""


class DiffRecord(Struct, frozen=True, kw_only=True):
    outcome: Outcome
    audits: list[Candidate] = []
    """The old audit and the new one."""
    old_model: Model
    new_model: Model
    old_verdict: Outcome
    new_verdict: Outcome
    useless: str | None
    obstacles: list[str]
    """Other reasons why the absence of a regression is not a pass."""
    paired_cases: int
    old_cases: int
    new_cases: int
    """The counts leave out controls."""
    ceilings: list[CeilingResult]
    quality: list[QualityChange]
    changes: list[Change]


class MultiDiffRecord(Struct, frozen=True):
    """Three or more audits. Each one after the first is compared with the first."""

    outcome: Outcome
    """The worst outcome among `diffs`."""
    audits: list[Candidate]
    diffs: list[DiffRecord]
