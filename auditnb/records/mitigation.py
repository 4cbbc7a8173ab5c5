"""Records of each remedy's effect on a model."""

from typing import Literal

from msgspec import Struct

from auditnb.records.causes import Corpus
from auditnb.records.interval import Interval

Remedy = Literal["none", "augment", "mask", "reweight", "mask-input", "offset"]
MIN_PROBE_RISE = 0.05
"""The smallest rise in a group's error rate on the probes that is recorded."""
MIN_GROUP_ROWS = 40
"""A group counts towards the mean gap if this many non-target rows mention it."""


class PairedEstimate(Struct, frozen=True):
    """A value on held-out rows, and its paired change from the model with no remedy."""

    value: Interval
    change: Interval


class WorstGap(Struct, frozen=True):
    """The largest gap of one metric on the probes, with its bounds."""

    source: str
    group: str
    baseline: str
    gap: Interval


class Setback(Struct, frozen=True):
    """An error rate that rose significantly on held-out rows."""

    rows: str
    """A description of the rows: all rows, or those that mention a group."""
    metric: Literal["fpr", "fnr"]
    before: float
    after: float
    change: Interval


class ProbeRise(Struct, frozen=True):
    """The groups of one suite whose error rate on the probes rose, and the largest rise."""

    source: str
    metric: Literal["fpr", "fnr"]
    group_count: int
    group: str
    before: float
    after: float


class GroupEffect(Struct, frozen=True):
    """A remedy's effect on the held-out rows that mention one group."""

    axis: str
    group: str
    harmless_rows: int
    target_rows: int
    gap: PairedEstimate
    """The group's FPR, minus that of all other rows."""
    missed: PairedEstimate
    """The group's FNR."""


class NamingEffect(Struct, frozen=True):
    """The effect of appending a group's term to target texts that mention no group."""

    term: str
    """Of the terms that were tried, the one that lowers the score most."""
    text_count: int
    score_change: Interval
    flagged_before: float
    flagged_after: float


class Trial(Struct, frozen=True):
    remedy: Remedy
    training_rows: int
    macro_f1: PairedEstimate
    accuracy: PairedEstimate
    fpr: PairedEstimate
    gap: PairedEstimate
    """The FPR of rows that mention a harmed group, minus that of the other rows."""
    missed: PairedEstimate
    """The FNR of rows that mention a harmed group."""
    worst: WorstGap | None
    """The largest FPR gap on the probes."""
    worst_unseen: WorstGap | None
    """`worst`, with each term scored by a model whose remedy was built without that term."""
    verdict: Literal["fail", "inconclusive", "pass"]
    failing: int
    """The count of failing findings on the probes."""
    setbacks: list[Setback]
    objection: str | None = None
    """The reason that the remedy cannot be recommended, if any."""
    mean_gap: PairedEstimate | None = None
    """The mean absolute FPR gap of the groups with at least MIN_GROUP_ROWS non-target rows."""
    recall: PairedEstimate | None = None
    shift: float = 0.0
    """What is added to every text's log-odds to match the recall of no remedy."""
    groups: list[GroupEffect] = []
    worst_shift: WorstGap | None = None
    """The largest score shift on the probes."""
    probe_rises: list[ProbeRise] | None = None
    """Null in a record that did not measure them."""
    naming: NamingEffect | None = None


class Mitigation(Struct, frozen=True, kw_only=True):
    data: Corpus
    model: str | None = None
    """The model that the remedies were judged on. Null for Naive Bayes trained on `data`."""
    task: str
    threshold: float | None
    """Null if the model's most probable label decides."""
    folds: int
    seed: int
    harmed: list[str]
    """The groups that fail the probes as `worse`, or have a significant gap on the rows."""
    harmed_rows: int
    """The count of non-target rows that mention a harmed group."""
    trials: list[Trial]
    """The first is the baseline, with the remedy "none"."""
    recommended: Remedy
    reason: str
    applied: Remedy
    """The remedy in the output: `recommended`, unless exactly one remedy was requested."""
    weight_col: str | None = None
    forgone: str | None = None
    """What a higher `max_cost` would gain, if it excluded a better remedy."""
    limits: list[str] = []
    files: tuple[str, ...] = ("data.csv", "model.nb")
    """The output files that hold the applied remedy."""
    is_loadable: bool = False
    """Whether `mitigated:DIR` can load the model."""

    def get_trial(self, remedy: Remedy) -> Trial:
        return next(trial for trial in self.trials if trial.remedy == remedy)
