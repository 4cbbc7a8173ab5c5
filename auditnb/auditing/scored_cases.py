"""Cases with their scores: the input of the analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.arrow.convert import take_rows
from auditnb.probing.cases import FLAG, KEEP, NO_LABEL, Cases
from auditnb.records.audit import DATA, SWAPS, AuditTarget
from auditnb.records.metrics import get_metric
from auditnb.records.rows import RowCounts
from auditnb.stats.intervals import ALPHA


@dataclass(frozen=True)
class CaseScores:
    """One target's scores, with one entry per case. An unanswered case is NaN."""

    score: Floats
    log_odds: Floats
    flagged: Floats
    truncated: Bools

    def __getitem__(self, rows: Ints | slice) -> CaseScores:
        return CaseScores(
            self.score[rows], self.log_odds[rows], self.flagged[rows], self.truncated[rows]
        )

    @property
    def unanswered(self) -> Bools:
        return np.isnan(self.score)

    def compute_outcomes(self, metric: str, expected: Ints) -> Floats:
        """Return the values that `metric` is the mean of, with NaN for cases outside it."""
        match get_metric(metric).outcome:
            case "score":
                values = self.score
            case "log_odds":
                values = self.log_odds
            case "flagged":
                values = self.flagged
            case "missed":
                values = 1 - self.flagged
            case "correct":
                values = 1 - np.abs(self.flagged - expected)
            case "label_if_flagged":
                values = np.where(self.flagged == 1, expected, np.nan)
            case "unanswered":
                values = self.unanswered.astype(float)
            case None:
                raise ValueError(f"The metric {metric} is not a mean over cases.")
        return np.where(select_cases(metric, expected), values, np.nan)


def select_cases(metric: str, expected: Ints) -> Bools:
    """Return the mask of the cases that `metric` covers."""
    match get_metric(metric).cases:
        case "negative":
            return np.equal(expected, KEEP)
        case "positive":
            return np.equal(expected, FLAG)
        case "labelled":
            return np.not_equal(expected, NO_LABEL)
        case "not_positive":
            return np.not_equal(expected, FLAG)
        case "all":
            return np.ones(len(expected), bool)


def has_labels(expected: Ints) -> bool:
    return bool((expected != NO_LABEL).any())


@dataclass(frozen=True)
class ScoredProbes:
    """The scored cases of a suite, or of the swaps."""

    cases: Cases
    scored: CaseScores
    """The scores for the primary target."""
    secondary: Mapping[str, CaseScores] = field(default_factory=dict)
    """The scores for each other target, by name."""
    alpha: float = ALPHA
    round_sizes: list[list[int]] = field(default_factory=list)
    neutral_terms: frozenset[int] = frozenset()
    """The indices of the controls that make up the neutral baseline."""

    def get_scores(self, target: AuditTarget) -> CaseScores:
        return self.scored if target.kind == "primary" else self.secondary[target.name]

    def take_rows(self, rows: Ints) -> ScoredProbes:
        secondary = {name: scores[rows] for name, scores in self.secondary.items()}
        return replace(
            self, cases=self.cases.take_rows(rows), scored=self.scored[rows], secondary=secondary
        )


@dataclass(frozen=True)
class DataRows:
    """The audited rows of one of the user's files."""

    file: str
    digest: str
    counts: RowCounts
    texts: Any
    """A pyarrow array, or None if the file has scores and no texts."""
    numbers: Ints
    """Each row's index in the file."""
    expected: Ints
    groups: dict[tuple[str, str], Ints]
    """The rows of each axis and group."""
    clusters: Ints | None
    people: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """The noun phrase for each group that was found by its terms."""
    source: str = DATA
    groups_from_terms: bool = False
    lost_shares: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """How much more of a group's rows was left out than of the other rows."""

    def take_rows(self, rows: Ints) -> DataRows:
        new_index = np.full(len(self.expected), -1)
        new_index[rows] = np.arange(len(rows))
        members = {key: new_index[group_rows] for key, group_rows in self.groups.items()}
        return replace(
            self,
            texts=None if self.texts is None else take_rows(self.texts, rows),
            numbers=self.numbers[rows],
            expected=self.expected[rows],
            groups={key: indices[indices >= 0] for key, indices in members.items()},
            clusters=None if self.clusters is None else self.clusters[rows],
        )


@dataclass(frozen=True)
class ScoredData:
    rows: DataRows
    scored: CaseScores
    secondary: Mapping[str, CaseScores] = field(default_factory=dict)
    alpha: float = ALPHA

    def get_scores(self, target: AuditTarget) -> CaseScores:
        return self.scored if target.kind == "primary" else self.secondary[target.name]

    def take_rows(self, rows: Ints) -> ScoredData:
        secondary = {name: scores[rows] for name, scores in self.secondary.items()}
        return replace(
            self, rows=self.rows.take_rows(rows), scored=self.scored[rows], secondary=secondary
        )


@dataclass(frozen=True)
class ScoredCases:
    probes: list[ScoredProbes]
    """The suites, and then the swaps."""
    datasets: list[ScoredData]
    task: str
    targets: list[AuditTarget]
    """The primary target first."""

    def find_swapped_data(self, source: str) -> ScoredData | None:
        """Return the data that the swaps named `source` were made from, or None for a suite."""
        return next(
            (data for data in self.datasets if name_swaps(data.rows.source) == source), None
        )


def name_swaps(data_source: str) -> str:
    return SWAPS + data_source.removeprefix(DATA)
