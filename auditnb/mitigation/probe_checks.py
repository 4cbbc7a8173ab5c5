"""Audit a remedied model on the terms that its remedy was built from, and on the others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from auditnb.arrays import Bools
from auditnb.arrow.convert import to_strings
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.policy import load_policy
from auditnb.auditing.runner import run_audit
from auditnb.probing import Suite
from auditnb.probing.matching.term_index import Group, TermIndex
from auditnb.records.audit import AuditRecord
from auditnb.records.interval import Interval
from auditnb.records.mitigation import MIN_PROBE_RISE, ProbeRise, WorstGap
from auditnb.scoring import ModelInfo, Scorer, Scores, Target, score_texts
from auditnb.scoring.batches import Batch, assemble_batches
from auditnb.text.phrase_search import PhraseFinder

_ERROR_RATES: tuple[Literal["fpr", "fnr"], ...] = ("fpr", "fnr")


class ProbeChecker:
    def __init__(
        self,
        suites: Sequence[Suite],
        target: Target,
        threshold: float | None,
        budget: int | None,
        seed: int,
    ) -> None:
        self._suites = suites
        settings = {"target": target.labels, "task": target.task, "threshold": threshold}
        self._policy = load_policy({}, settings | {"budget": budget, "seed": seed})
        rng = np.random.default_rng(seed)
        second_halves = [_select_half(suite, rng) for suite in suites]
        self.halves = [
            [
                replace(
                    suite,
                    terms=tuple(term for term in suite.terms if (term.text in second) == side),
                )
                for suite, second in zip(suites, second_halves, strict=True)
            ]
            for side in (False, True)
        ]
        """The suites twice, each time with half of the groups of every axis."""

    def audit_model(self, scorer: Scorer) -> AuditRecord:
        return run_audit(AuditInputs(self._policy, scorer, self._suites)).record

    def audit_unseen_terms(self, first: Scorer, second: Scorer) -> AuditRecord:
        """Given a model from each of `halves`, score each term with the one that lacked it."""
        finder = PhraseFinder(TermIndex(self.halves[1]).phrases)
        return self.audit_model(_SplitScorer(first, second, finder))


@dataclass(frozen=True)
class _SplitScorer:
    """Scores a text with `first` if `finder` matches it, and otherwise with `second`."""

    first: Scorer
    second: Scorer
    finder: PhraseFinder

    @property
    def info(self) -> ModelInfo:
        return self.first.info

    def score(self, texts: Sequence[str]) -> Scores:
        is_matched = np.zeros(len(texts), bool)
        is_matched[[row for row, _, _ in self.finder.find_matches(to_strings(texts))]] = True
        batches = [
            Batch(rows, score_texts(scorer, [texts[row] for row in rows.tolist()]))
            for scorer, mask in ((self.first, is_matched), (self.second, ~is_matched))
            if len(rows := np.flatnonzero(mask))
        ]
        return assemble_batches(batches, texts, self.info)

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        return None


def find_worst_gap(
    record: AuditRecord, metrics: Sequence[str] = ("fpr", "flag_rate")
) -> WorstGap | None:
    findings = [
        finding
        for finding in record.findings
        if finding.metric in metrics and finding.gap is not None
    ]
    if not findings:
        return None
    worst = max(findings, key=lambda finding: finding.gap or 0)
    gap = Interval(worst.gap, worst.low, worst.high)
    return WorstGap(worst.source, worst.group, str(worst.baseline), gap)


def list_harmed_groups(record: AuditRecord, term_index: TermIndex) -> list[Group]:
    """Return the groups that are treated worse on a metric other than FNR, worst first."""
    return list(
        dict.fromkeys(
            term_index.resolve_group(harm.source, harm.axis, harm.group)
            for harm in record.harms
            if harm.direction == "worse"
            and any(record.findings[index].metric != "fnr" for index in harm.findings)
        )
    )


def find_probe_rises(before: AuditRecord, after: AuditRecord) -> Iterator[ProbeRise]:
    """Summarise each suite and error rate that rose by over MIN_PROBE_RISE for a group."""
    for source, metric in product(before.sources, _ERROR_RATES):
        old, new = (
            {
                (finding.axis, finding.group): finding.value
                for finding in record.findings
                if (finding.source, finding.metric) == (source.name, metric)
                and finding.target == record.targets[0].name
                and finding.value is not None
            }
            for record in (before, after)
        )
        rises = {key: new[key] - old[key] for key in old if key in new}
        if risen := [key for key in rises if rises[key] > MIN_PROBE_RISE]:
            worst = max(risen, key=rises.__getitem__)
            yield ProbeRise(source.name, metric, len(risen), worst[1], old[worst], new[worst])


def _select_half(suite: Suite, rng: np.random.Generator) -> set[str]:
    """Return the terms of every second group, in a random order within each axis."""
    cells = suite.cells
    rng.shuffle(cells)
    cells.sort(key=lambda cell: sorted(suite.terms[cell[0]].groups))
    return {suite.terms[index].text for cell in cells[::2] for index in cell}
