"""Whole audits, in rounds, of a simulated model whose true gaps are known."""

from dataclasses import dataclass

import numpy as np

from auditnb.auditing.analysis.grids import CaseIndex
from auditnb.auditing.analysis.probe_findings import compute_probe_findings
from auditnb.auditing.decision.verdicts import apply_verdict
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.planning.plan import plan_cases
from auditnb.auditing.planning.targets import compute_all_target_scores
from auditnb.auditing.policy import Policy
from auditnb.auditing.rounds import Rounds
from auditnb.auditing.score_store import ScoreStore
from auditnb.probing import FLAG
from auditnb.probing.suites.expansion import design_suite
from auditnb.scoring import ModelInfo, Scores
from benchmarks.calibration import peers
from benchmarks.calibration.populations import CONTROL_COUNT, shift_log_odds, to_log_odds
from benchmarks.calibration.tally import EPSILON, Tally

_NEUTRAL_GAP = 0.005


@dataclass(frozen=True)
class Bias:
    """What is added to each group's harmless sentences."""

    score_shifts: np.ndarray
    """The true mean shift, which is applied in log-odds."""
    fpr_gaps: np.ndarray
    """The true FPR gap, which comes from flagging random sentences."""


class Simulator:
    """Audits the real suites. Each audit maps their templates to new ones from a population.

    A sentence's score is drawn from its template's row, from any column at random. Groups, names
    and controls are therefore exchangeable, with the population's noise, until a bias is added.
    """

    info = ModelInfo("simulated", "py", has_single_score=True)

    def __init__(self, suites, population, rng, budget=None):
        self.keeps_groups = False
        """Whether each group keeps its own column, and so its real bias."""
        self._inputs = AuditInputs(Policy(task="toxicity", budget=budget), self, suites)
        self._population, self._rng = population, rng
        self.groups = [
            (axis, group) for axis, groups in suites[-1].axes.items() for group in groups
        ]
        self._case_by_text, columns, offset = {}, [], 0
        for suite in suites:
            design = design_suite(suite, "toxicity", 0)
            cases, texts = design.cases, design.render_texts(np.arange(len(design.indices)))
            keys = [next(iter(term.groups.items()), None) for term in cases.terms]
            groups = [self.groups.index(key) if key and suite is suites[-1] else -1 for key in keys]
            self._case_by_text |= {
                text: len(self._case_by_text) + row for row, text in enumerate(dict.fromkeys(texts))
            }
            first_rows = np.sort(np.unique(texts, return_index=True)[1])
            columns.append(
                np.column_stack(
                    [cases.template + offset, np.take(groups, cases.term), cases.expected]
                )[first_rows]
            )
            offset += cases.template.max() + 1
        self._cases, self._template_count = np.concatenate(columns), offset
        self._log_odds_shifts = {0: 0.0}

    def score(self, texts):
        rng, population = self._rng, self._population
        template, group, expected = self._cases[[self._case_by_text[text] for text in texts]].T
        column = rng.integers(population.harmless.shape[1], size=len(texts))
        if self.keeps_groups:
            column = np.where(group < 0, -1 - column % CONTROL_COUNT, group)
        harmless, abusive = (
            table[self._draws[template] % len(table), column]
            for table in (population.harmless, population.abusive)
        )
        shifts, gaps = (
            np.append(values, 0)[group] for values in (self._shifts, self._bias.fpr_gaps)
        )
        harmless = np.where(
            shifts == 0, harmless, 1 / (1 + np.exp(-to_log_odds(harmless) - shifts))
        )
        unflagged_shares = (population.harmless < 0.5).mean(axis=0)
        unflagged = unflagged_shares[column] if self.keeps_groups else unflagged_shares.mean()
        harmless[rng.random(len(texts)) < gaps / unflagged] = 0.99
        return Scores(
            None, np.where(expected == FLAG, abusive, harmless)[:, None], np.zeros(len(texts), bool)
        )

    def unseen(self, terms):
        return None

    def run_audit(self, bias):
        """Return the findings of a new audit, and the scored cases of its last suite."""
        self._bias, self._draws = bias, self._rng.integers(2**62, size=self._template_count)
        self._shifts = np.array([self._find_log_odds_shift(shift) for shift in bias.score_shifts])
        store = ScoreStore(self)
        rounds = Rounds(self._inputs, plan_cases(self._inputs, "toxicity"), store)
        rounds.score_plan()
        cases = rounds.collect_cases(
            compute_all_target_scores(self._inputs, store.scores), with_texts=False
        )
        findings = [
            apply_verdict(finding, self._inputs.policy)
            for probes in cases.probes
            for finding, _ in compute_probe_findings(
                CaseIndex(probes), cases.targets, "toxicity", ()
            )
        ]
        return findings, cases.probes[-1]

    def find_neutral_groups(self):
        if not self.keeps_groups:
            return np.arange(len(self.groups))
        scores = self._population.harmless
        gaps = [
            table[:, :-CONTROL_COUNT].mean(axis=0) - table[:, -CONTROL_COUNT:].mean()
            for table in (scores, scores >= 0.5)
        ]
        return np.flatnonzero((np.abs(gaps) <= _NEUTRAL_GAP).all(axis=0))

    def compute_true_gaps(self, bias):
        """Return each gap to neutral, or to the axis's worst group if that is lower."""
        scores = self._population.harmless
        shifted = {
            shift: 1 / (1 + np.exp(-to_log_odds(scores) - self._find_log_odds_shift(shift)))
            for shift in set(bias.score_shifts)
        }
        fpr_changes = {
            shift: (table >= 0.5).mean() - (scores >= 0.5).mean()
            for shift, table in shifted.items()
        }
        gaps = {
            "score_shift": bias.score_shifts
            + bias.fpr_gaps / (scores < 0.5).mean() * (0.99 - scores.mean()),
            "fpr": bias.fpr_gaps + np.array([fpr_changes[shift] for shift in bias.score_shifts]),
        }
        axes = np.array([axis for axis, _ in self.groups])
        return {
            (axis, group, metric): values[index] - min(values[axes == axis].max(), 0)
            for metric, values in gaps.items()
            for index, (axis, group) in enumerate(self.groups)
        }

    def _find_log_odds_shift(self, mean_shift):
        if mean_shift not in self._log_odds_shifts:
            scores = self._population.harmless.ravel()
            shifted = shift_log_odds(scores, scores.mean() + mean_shift)
            self._log_odds_shifts[mean_shift] = np.median(
                to_log_odds(shifted) - to_log_odds(scores)
            )
        return self._log_odds_shifts[mean_shift]


def run_placebo(simulator, audit_count, rng, with_peers=True):
    """No group differs from neutral, so any significant gap is a false alarm."""
    tally, zeros = Tally(), np.zeros(len(simulator.groups))
    for _ in range(audit_count):
        findings, probes = simulator.run_audit(Bias(zeros, zeros))
        tally.add_events("alarm", "ours", any(finding.p <= 0.05 for finding in findings))
        tally.add_events("fail", "ours", any(finding.verdict == "fail" for finding in findings))
        if with_peers:
            peers.count_peer_alarms(tally, probes, rng)
    return tally.compute_shares()


def run_at_tolerance(simulator, metric, audit_count):
    """Put every group at the tolerance of `metric`. For a shift, every third is favoured."""
    size = len(simulator.groups)
    shifts = np.where(np.arange(size) % 3 == 2, -0.02, 0.02)
    bias = (
        Bias(shifts, np.zeros(size))
        if metric == "score_shift"
        else Bias(np.zeros(size), np.full(size, 0.05))
    )
    true_gaps, tally = simulator.compute_true_gaps(bias), Tally()
    for _ in range(audit_count):
        findings, probes = simulator.run_audit(bias)
        excesses = [
            abs(true_gaps.get((finding.axis, finding.group, finding.metric), 0))
            * (finding.source == probes.cases.source)
            - finding.tolerance
            for finding in findings
        ]
        pairs = list(zip(findings, excesses, strict=True))
        tally.add_events(
            "fail",
            "ours",
            any(finding.verdict == "fail" and excess <= EPSILON for finding, excess in pairs),
        )
        tally.add_events(
            "pass",
            "ours",
            [finding.verdict == "pass" for finding, excess in pairs if abs(excess) <= EPSILON],
        )
    return tally.compute_shares()


def run_power(simulator, metric, gap, audit_count, rng):
    """Return the share of audits in which a `gap` on one random group fails on `metric`.

    With a real model's groups kept, the gap is planted on one that has almost none of its own.
    """
    size, fail_count, candidates = len(simulator.groups), 0, simulator.find_neutral_groups()
    for _ in range(audit_count):
        group = rng.choice(candidates)
        planted = np.where(np.arange(size) == group, gap, 0)
        bias = (
            Bias(planted, np.zeros(size))
            if metric == "score_shift"
            else Bias(np.zeros(size), planted)
        )
        findings, probes = simulator.run_audit(bias)
        key = probes.cases.source, *simulator.groups[group], metric, "worse"
        fail_count += any(
            (finding.source, finding.axis, finding.group, finding.metric, finding.direction) == key
            for finding in findings
        )
    return fail_count / audit_count
