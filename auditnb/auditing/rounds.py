"""Score a plan in rounds."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from datetime import date

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.auditing.analysis.data_findings import compute_data_findings
from auditnb.auditing.analysis.finding_cache import CheckedCache
from auditnb.auditing.analysis.grids import CaseIndex
from auditnb.auditing.analysis.probe_findings import (
    FindingCache,
    ProbeFinding,
    compute_probe_findings,
)
from auditnb.auditing.decision.gate import is_excused
from auditnb.auditing.decision.verdicts import apply_verdict
from auditnb.auditing.planning.dataset import Dataset
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.planning.plan import Plan
from auditnb.auditing.planning.priorities import advance_open_findings, select_open_findings
from auditnb.auditing.planning.schedule import Schedule
from auditnb.auditing.planning.targets import (
    TargetScores,
    compute_all_target_scores,
    has_hard_labels,
)
from auditnb.auditing.score_store import ScoreStore
from auditnb.auditing.scored_cases import (
    CaseScores,
    ScoredCases,
    ScoredData,
    ScoredProbes,
    name_swaps,
)
from auditnb.errors import InputError, format_names
from auditnb.probing import FLAG, KEEP, Cases

_FAIL_FAST_SUSPECTS = 3


class Rounds:
    """The cases of a plan that have been scored so far."""

    def __init__(self, inputs: AuditInputs, plan: Plan, store: ScoreStore) -> None:
        self._inputs, self._plan, self._store = inputs, plan, store
        self.case_count = 0
        self._primary_name = ""
        self._issued: dict[Schedule, list[tuple[Ints, Ints, list[str]]]] = {
            schedule: [] for schedule in plan.schedules
        }
        """For each round: its rows in the design, its rows in the store, and its texts."""
        self._data_rows: dict[str, Ints] = {}
        self._findings: dict[Schedule, list[ProbeFinding]] = {}
        self._caches: dict[Schedule, CheckedCache] = defaultdict(CheckedCache)

    def score_plan(self) -> bool:
        """Score until no open finding can be settled. Return whether `fail_fast` stopped it."""
        plan, fail_fast = self._plan, self._inputs.policy.fail_fast
        self._rank_controls()
        steps = self._list_fail_fast_steps() if fail_fast else [self._open_all_sources]
        for step in steps:
            step()
            if fail_fast and self._has_blocking_fail():
                return step is not steps[-1] or bool(plan.sequential_schedules)
        while self._advance_open_findings():
            if fail_fast and self._has_blocking_fail():
                return True
        return False

    def collect_cases(self, outputs: TargetScores, with_texts: bool = True) -> ScoredCases:
        plan = self._plan
        probes = [
            self._collect_suite(schedule, outputs, self._list_store_rows(schedule), with_texts)
            for schedule in plan.schedules
            if self._is_open(schedule)
        ]
        datasets, swaps = [], {cases.source: cases for cases in plan.swaps}
        for dataset, positives in zip(
            plan.datasets, outputs.resolution.positive_labels, strict=False
        ):
            source = dataset.rows.source
            if source not in self._data_rows:
                continue
            datasets.append(self._collect_data(dataset, positives, outputs))
            if cases := swaps.get(name_swaps(source)):
                cases = replace(
                    cases, expected=_to_expected(cases.expected, dataset.labels, positives)
                )
                probes.append(self._build_probes(cases, self._data_rows[cases.source], outputs))
        return ScoredCases(probes, datasets, plan.task, outputs.targets)

    def collect_caches(self, outputs: TargetScores) -> dict[str, FindingCache]:
        """Return the findings that need not be computed again, by source."""
        return {
            schedule.design.cases.source: cache.get_findings(
                [scores[self._list_store_rows(schedule)] for scores in outputs.scores]
            )
            for schedule, cache in self._caches.items()
        }

    def _list_fail_fast_steps(self) -> list[Callable[[], object]]:
        """Screen every group on a few templates, test the worst suspects, and only then widen."""
        plan = self._plan
        return [
            lambda: self._open_sequential_suites(0),
            lambda: self._advance_open_findings(max_level=1, max_groups=_FAIL_FAST_SUSPECTS),
            lambda: self._open_sequential_suites(min(plan.opening_level, 1)),
            lambda: self._open_all_sources(),
        ]

    def _rank_controls(self) -> None:
        self._score_due_cases()
        for schedule, issued in self._issued.items():
            if issued:
                design_rows, store_rows, _ = issued[0]
                outputs = self._compute_outputs(store_rows)
                log_odds = outputs.scores[0].log_odds if outputs else np.zeros(len(store_rows))
                schedule.rank_controls(design_rows, log_odds)

    def _open_sequential_suites(self, level: int) -> None:
        for schedule in self._plan.sequential_schedules:
            schedule.advance_all(level)
        self._score_due_cases()

    def _open_all_sources(self) -> None:
        plan = self._plan
        for schedule in plan.schedules:
            schedule.advance_all(plan.opening_level if schedule.is_sequential else 0)
        texts: dict[str, list[str] | pa.Array] = {cases.source: cases.texts for cases in plan.swaps}
        for dataset in plan.datasets:
            if dataset.scores is None:
                texts[dataset.rows.source] = dataset.rows.texts
            else:
                self._data_rows[dataset.rows.source] = self._store.add_scores(dataset.scores)
                self.case_count += len(dataset.label_codes)
        self._data_rows.update(zip(texts, self._score_due_cases(list(texts.values())), strict=True))

    def _score_due_cases(self, other_texts: Sequence[list[str] | pa.Array] = ()) -> list[Ints]:
        """Score the suites' due cases and `other_texts` in one call. Return the latter's rows."""
        due = [
            (schedule, rows)
            for schedule in self._plan.schedules
            if len(rows := schedule.issue_rows())
        ]
        parts = [*(schedule.design.render_texts(rows) for schedule, rows in due), *other_texts]
        self.case_count += sum(map(len, parts))
        store_rows = self._store.score_parts(parts)
        for (schedule, rows), scored_rows, part in zip(due, store_rows, parts, strict=False):
            self._issued[schedule].append((rows, scored_rows, part))
            self._findings.pop(schedule, None)
        return store_rows[len(due) :]

    def _list_store_rows(self, schedule: Schedule) -> Ints:
        return np.concatenate([store_rows for _, store_rows, _ in self._issued[schedule]])

    def _compute_outputs(self, store_rows: Ints | None = None) -> TargetScores | None:
        """Return None while a model of hard labels has not yet returned the target."""
        scores = self._store.scores
        if store_rows is not None:
            scores = scores.take_rows(store_rows)
        try:
            return compute_all_target_scores(self._inputs, scores)
        except InputError:
            if has_hard_labels(scores):
                return None
            raise

    def _is_open(self, schedule: Schedule) -> bool:
        return bool((schedule.progress.levels >= 0).any())

    def _judge_suites(
        self, schedules: Sequence[Schedule]
    ) -> Iterator[tuple[Schedule, ProbeFinding]]:
        """Yield the findings that could block a release."""
        for schedule in filter(self._is_open, schedules):
            if schedule not in self._findings:
                if (outputs := self._compute_outputs(self._list_store_rows(schedule))) is None:
                    continue
                self._primary_name = outputs.targets[0].name
                self._findings[schedule] = self._judge_suite(schedule, outputs)
            yield from ((schedule, finding) for finding in self._findings[schedule])

    def _judge_suite(self, schedule: Schedule, outputs: TargetScores) -> list[ProbeFinding]:
        """`outputs` holds the cases of `schedule` alone."""
        policy, today = self._inputs.policy, date.today()
        rows = np.arange(len(outputs.scores[0].score))
        results = compute_probe_findings(
            CaseIndex(self._collect_suite(schedule, outputs, rows, with_texts=False)),
            outputs.targets,
            self._plan.task,
            policy.reference,
            self._caches[schedule].get_findings(outputs.scores),
        )
        return [
            ProbeFinding(apply_verdict(finding, policy), deviation)
            for finding, deviation in results
            if not is_excused(finding, policy, today)
        ]

    def _has_blocking_fail(self) -> bool:
        if not self._store.size or (outputs := self._compute_outputs()) is None:
            return False
        policy = self._inputs.policy
        findings = [result.finding for _, result in self._judge_suites(self._plan.schedules)]
        for data in self.collect_cases(outputs, with_texts=False).datasets:
            findings += [
                apply_verdict(finding, policy)
                for finding in compute_data_findings(data, outputs.targets, policy.reference)
                if not is_excused(finding, policy, date.today())
            ]
        return any(finding.verdict == "fail" for finding in findings)

    def _advance_open_findings(
        self, max_level: int | None = None, max_groups: int | None = None
    ) -> bool:
        plan = self._plan
        if not (results := list(self._judge_suites(plan.sequential_schedules))):
            return False
        open_findings = select_open_findings(results, self._primary_name)
        spent = sum(int(schedule.is_issued.sum()) for schedule in plan.sequential_schedules)
        is_prepaid = max_level is not None and max_level <= plan.opening_level
        budget = math.inf if is_prepaid else plan.sequential_budget - spent
        is_advanced = advance_open_findings(open_findings, budget, max_level, max_groups)
        self._score_due_cases()
        return is_advanced

    def _collect_suite(
        self, schedule: Schedule, outputs: TargetScores, output_rows: Ints, with_texts: bool
    ) -> ScoredProbes:
        """`output_rows` locates the issued cases in `outputs`."""
        design_rows, _, parts = zip(*self._issued[schedule], strict=True)
        order = np.argsort(rows := np.concatenate(design_rows), kind="stable")
        texts = [text for part in parts for text in part] if with_texts else []
        cases = replace(
            schedule.design.cases.take_rows(rows[order]),
            texts=[texts[index] for index in order.tolist()] if with_texts else [],
            # A subsample of fixed templates is a sample.
            fixed_templates=schedule.design.cases.fixed_templates and schedule.is_complete,
        )
        return replace(
            self._build_probes(cases, output_rows[order], outputs),
            round_sizes=schedule.round_sizes if schedule.is_sequential else [],
            neutral_terms=schedule.neutral_terms,
        )

    def _build_probes(self, cases: Cases, store_rows: Ints, outputs: TargetScores) -> ScoredProbes:
        return ScoredProbes(
            cases, *_take_scores(outputs, store_rows), self._plan.alphas[cases.source]
        )

    def _collect_data(
        self, dataset: Dataset, positives: list[str], outputs: TargetScores
    ) -> ScoredData:
        rows, counts = dataset.rows, dataset.rows.counts
        if dataset.labels:
            names = format_names(positives) or "none"
            note = f"Rows that should be flagged are those labelled: {names}."
            counts = replace(counts, notes=[*counts.notes, note])
        rows = replace(
            rows,
            expected=_to_expected(dataset.label_codes, dataset.labels, positives),
            counts=counts,
        )
        return ScoredData(
            rows,
            *_take_scores(outputs, self._data_rows[rows.source]),
            self._plan.alphas[rows.source],
        )


def _take_scores(outputs: TargetScores, rows: Ints) -> tuple[CaseScores, dict[str, CaseScores]]:
    secondary = zip(outputs.targets[1:], outputs.scores[1:], strict=True)
    return outputs.scores[0][rows], {target.name: scores[rows] for target, scores in secondary}


def _to_expected(label_codes: Ints, labels: Sequence[str], positives: Sequence[str]) -> Ints:
    if not labels:
        return label_codes
    return np.array([FLAG if label in positives else KEEP for label in labels])[label_codes]
