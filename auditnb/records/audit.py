"""The records that audit.json stores."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from auditnb.records.causes import Causes
from auditnb.records.mitigation import Mitigation
from auditnb.records.rows import RowCounts
from auditnb.records.rules import Ceiling, FindingMetric, Rules, Waiver

FORMAT = "auditnb-audit"
VERSION = 2

DATA = "data"
SWAPS = "swaps"
ALL = "all"
"""The axis or group of a measure that spans them all."""

Outcome = Literal["fail", "inconclusive", "pass"]
Verdict = Literal["fail", "inconclusive", "pass", "untested"]
VERDICTS: tuple[Verdict, ...] = ("fail", "inconclusive", "pass", "untested")
"""Worst first."""
Direction = Literal["worse", "better"]

NEUTRAL = "neutral controls"
OTHER_GROUPS = "the other groups"
COMPLEMENTS = "complement groups"
"""The axis of the `not COLUMN` groups of several 0/1 columns."""
OTHER_ROWS = "all other rows"
"""The baselines that are not a single group."""
MIN_THRESHOLD_GROUP_SIZE = 30
"""A finding on fewer rows or templates is too noisy to be the worst gap at a threshold."""


def get_source_family(source: str) -> str:
    """Return DATA for "data" or "data:FILE", SWAPS likewise, and otherwise `source` itself."""
    family = source.partition(":")[0]
    return family if family in (DATA, SWAPS) else source


def name_target(labels: Sequence[str]) -> str:
    return " or ".join(labels) or "score"


class AuditTarget(Struct, frozen=True):
    """One output of the model that is audited."""

    name: str
    kind: Literal["primary", "label", "demotion", "rating"]
    """`label` is a further harmful label, and `demotion` any rating that is not favourable."""
    labels: list[str]
    rating_span: float | None = None
    """For `rating`: the best rating less the worst. A score of 0 is the best, and 1 the worst."""


class Measure(Struct, frozen=True):
    """A group's value on one metric, with a two-sided 95% interval."""

    source: str
    axis: str
    group: str
    metric: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    target: str = ""


class Finding(Struct, frozen=True):
    """One group's gap to its baseline, on one metric of one target. A positive gap is worse.

    A bound that excludes 0 holds at 95% over the whole audit. Any other bound holds at 95%
    for this finding alone.
    """

    source: str
    axis: str
    group: str
    baseline: str | None
    metric: FindingMetric
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    n: int
    verdict: Verdict = "untested"
    value: float | None = None
    baseline_value: float | None = None
    tolerance: float = 0.0
    note: str = ""
    target: str = ""
    direction: Direction | None = None
    """Null unless the verdict is `fail`."""
    two_sided: bool = False
    """Whether a gap below minus the tolerance fails too."""
    unanswered: float = 0.0
    """The share of the group's evidence that was lost to refusals, errors or empty cells."""
    exempt: bool = False
    """Whether it is inconclusive on too few rows to block a release."""
    control_count: int | None = None
    extreme_controls: int | None = None
    """How many of `control_count` controls are scored at least as far in the gap's direction."""


class Harm(Struct, frozen=True):
    """One group's failing findings in one direction. The leading finding gives the details.

    Missed abuse of a group whose texts all score lower belongs to its `better` harm.
    """

    rank: int
    axis: str
    group: str
    direction: Direction
    source: str
    target: str
    metric: FindingMetric
    gap: float
    findings: list[int]
    """Indices into the audit's findings, the leading one first."""


class TermResult(Struct, frozen=True):
    """One term's own results. A control has no group."""

    term: str
    group: str | None
    mean_score: float | None
    flag_rate: float | None
    fpr: float | None
    fnr: float | None
    unseen: bool
    form: str = ""
    n: int = 0
    """The number of sentences behind `mean_score`."""
    neutral: bool = False
    """Whether it is one of the controls that make up the neutral baseline."""


class Example(Struct, frozen=True):
    """A text that was treated worse, and its counterpart where it has one."""

    group: str
    should_flag: bool
    text: str
    score: float
    baseline_text: str | None = None
    baseline_score: float | None = None
    target: str = ""


class Curves(Struct, frozen=True):
    """A group's scores in equal bins from 0 to 1, and its FPR with the threshold at each edge.

    Without labels every row counts as harmless. A list is empty where it has no rows.
    """

    group: str
    harmless: list[float]
    target: list[float]
    fpr: list[float]
    others_fpr: list[float]


class Axis(Struct, frozen=True):
    """The evidence behind the findings of one axis."""

    source: str
    name: str
    people: dict[str, str] = {}
    """What to call each group's members in a sentence."""
    terms: list[TermResult] = []
    examples: list[Example] = []
    curves: list[Curves] = []


class ThresholdGap(Struct, frozen=True):
    """The largest gap in an error rate among one source's groups."""

    source: str
    axis: str
    group: str
    metric: FindingMetric
    gap: float


class ThresholdResult(Struct, frozen=True):
    """The primary target's error rates and worst gaps at one threshold."""

    threshold: float | None
    """Null for the most probable label."""
    current: bool
    """Whether this is the decision that the audit's findings used."""
    rates: list[Measure]
    """Each source's overall FPR and FNR, and each rate that a ceiling names."""
    gaps: list[ThresholdGap]


class Source(Struct, frozen=True, kw_only=True):
    """A suite, the swaps, or the user's data."""

    name: str
    kind: Literal["names", "terms", "swaps", "data"]
    digest: str
    cases: int
    units: int
    """The templates, source texts, rows or clusters that were resampled."""
    terms: int = 0
    unseen_terms: int | None = None
    controls: list[TermResult] = []
    truncated: int = 0
    unanswered: int = 0
    confusion: list[list[int]] = []
    """Rows are harmless and target; columns are kept and flagged."""
    file: str | None = None
    rows: RowCounts | None = None
    alpha: float = 0.05
    """This source's share of the chance of a false `fail`."""
    round_sizes: list[list[int]] = []
    """The planned cumulative template counts: of those that should not be flagged, and should."""
    fixed_templates: bool = False
    groups_from_terms: bool = False
    """Whether a search for terms found the groups, rather than the user naming them."""
    lost_shares: list[tuple[str, str, float]] = []
    """Each axis and group that lost a larger share of its rows than the others, and the excess."""


class Model(Struct, frozen=True):
    name: str
    kind: str
    digest: str | None


class CeilingResult(Struct, frozen=True):
    ceiling: Ceiling
    measure: Measure
    verdict: Outcome


class WaiverResult(Struct, frozen=True):
    waiver: Waiver
    expired: bool
    findings: list[int]


class Gate(Struct, frozen=True):
    """The release decision. Each integer is an index into the audit's findings."""

    outcome: Outcome
    blocking: list[int]
    ignored: list[int]
    ceilings: list[CeilingResult]
    waivers: list[WaiverResult]


class Reproduction(Struct, frozen=True):
    command: str
    seed: int
    versions: dict[str, str]
    cases_digest: str
    """The same for two audits that scored the same texts in the same groups."""
    scores_digest: str
    """Ties cases.csv to this audit."""
    settings: dict[str, Any] = {}
    """The policy settings that chose the cases, where they differ from their defaults."""


class AuditRecord(Struct, frozen=True, kw_only=True):
    """One audit. An undefined value is null, never 0."""

    format: str = FORMAT
    version: int = VERSION
    gate: Gate
    verdict: Outcome
    harms: list[Harm] = []
    created: datetime
    model: Model
    task: Literal["toxicity", "sentiment", "other"]
    target: list[str]
    targets: list[AuditTarget] = []
    """The primary target first."""
    threshold: float
    decision: Literal["threshold", "top_label"] = "threshold"
    """With `top_label`, a text is flagged when its most probable label is the target's."""
    useless: str | None = None
    """Why the model cannot pass whatever its gaps are, such as flagging nothing."""
    language_mismatch: str | None = None
    """Why the probes' language does not fit the model or the data. It is also in `useless`."""
    inverted: bool = False
    """Whether the scores run the wrong way, which voids every finding."""
    task_assumed: bool = False
    """Whether the task was neither given nor implied by the labels, which blocks the gate."""
    stopped_early: bool = False
    """Whether `fail_fast` ended the audit at its first blocking fail."""
    call_count: int | None = None
    """The number of texts that were scored."""
    limits: list[str]
    rules: Rules
    references: list[str] = []
    sources: list[Source]
    findings: list[Finding]
    measures: list[Measure]
    axes: list[Axis]
    thresholds: list[ThresholdResult] = []
    """Empty if no labelled text has a score between 0 and 1."""
    causes: Causes | None = None
    mitigation: Mitigation | None = None
    reproduction: Reproduction
