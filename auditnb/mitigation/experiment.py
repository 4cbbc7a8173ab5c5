"""Evaluate each remedy, and select one."""

from collections.abc import Iterator, Sequence
from copy import replace
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Bools
from auditnb.auditing.planning.targets import has_hard_labels
from auditnb.defaults import MIN_ROWS, REMEDIES
from auditnb.errors import InputError
from auditnb.evaluation.crossval import assign_folds
from auditnb.mitigation.candidates import Candidate, CandidateBuilder, MemoisedScorer
from auditnb.mitigation.harmed_rows import select_harmed_rows
from auditnb.mitigation.held_out import PairedPredictions
from auditnb.mitigation.margins import DecisionRule, find_usable_shift
from auditnb.mitigation.naming import NamingTest
from auditnb.mitigation.probe_checks import (
    ProbeChecker,
    find_probe_rises,
    find_worst_gap,
    list_harmed_groups,
)
from auditnb.mitigation.recommendation import (
    describe_forgone_gain,
    find_objection,
    recommend_remedy,
)
from auditnb.mitigation.remedies import TREATMENTS, TreatedData
from auditnb.mitigation.subject import Subject
from auditnb.probing import Suite, mentions
from auditnb.probing.matching.term_index import TermIndex, format_group_title
from auditnb.progress import show_progress
from auditnb.records.interval import Interval
from auditnb.records.mitigation import MIN_GROUP_ROWS, GroupEffect, Mitigation, Remedy, Trial
from auditnb.scoring import score_texts

_SAMPLE_TEXT_COUNT = 200


@dataclass(frozen=True)
class Experiment:
    subject: Subject
    suites: Sequence[Suite]
    rule: DecisionRule
    folds: int
    max_cost: float
    max_rows: int
    budget: int | None
    seed: int


def mitigate_corpus(
    experiment: Experiment, requested: Sequence[Remedy]
) -> tuple[Mitigation, Candidate, TreatedData | None]:
    """Return the record, the applied remedy, and its training data if it has any.

    If `requested` is empty, every remedy that applies to the model is evaluated.
    """
    for remedy in requested:
        if obstacle := _find_obstacle(experiment, remedy, has_hard_labels=False):
            raise InputError(f'`remedy` "{remedy}" {obstacle}')
    evaluator = RemedyEvaluator(experiment)
    remedies, limits = [], list(evaluator.list_limits())
    for remedy in requested or REMEDIES:
        if not (obstacle := _find_obstacle(experiment, remedy, evaluator.has_hard_labels)):
            remedies.append(remedy)
        elif requested:
            raise InputError(f'`remedy` "{remedy}" {obstacle}')
        elif experiment.subject.model and (experiment.subject.trainer or remedy not in TREATMENTS):
            limits.append(f"The remedy {remedy} was not tried: it {obstacle}")
    trials: list[Trial] = []
    with show_progress("Trying remedies", len(remedies) + 1) as advance:
        for name in ("none", *remedies):
            trial = evaluator.evaluate_remedy(name)
            objection = find_objection(trial, trials[0], experiment.max_cost) if trials else None
            trials.append(replace(trial, objection=objection))
            advance(1)
    evaluator.finish_scoring()
    recommended, reason = recommend_remedy(trials, experiment.max_cost, evaluator.compare_gaps)
    record = Mitigation(
        data=experiment.subject.corpus.build_record(),
        model=experiment.subject.model.info.name if experiment.subject.model else None,
        task=experiment.rule.target.task,
        threshold=evaluator.threshold,
        folds=experiment.folds,
        seed=experiment.seed,
        harmed=list(dict.fromkeys(map(format_group_title, evaluator.harmed_groups))),
        harmed_rows=int((~evaluator.sample.is_target[evaluator.harmed_rows]).sum()),
        trials=trials,
        recommended=recommended,
        reason=reason,
        applied=requested[0] if len(requested) == 1 else recommended,
        forgone=describe_forgone_gain(trials, experiment.max_cost, evaluator.compare_gaps),
        limits=limits,
    )
    return record, *_apply_to_all_rows(experiment, record.applied, evaluator)


def _find_obstacle(experiment: Experiment, remedy: Remedy, has_hard_labels: bool) -> str | None:
    """Return why `remedy` does not apply to the model, as a predicate."""
    if remedy in TREATMENTS:
        if experiment.subject.trainer is None:
            return (
                "retrains the model, which needs a scikit-learn or Naive Bayes classifier whose "
                'classes all occur in the data, or `train`. Use "mask-input" or "offset".'
            )
        if TREATMENTS[remedy].needs_weights and not experiment.subject.trainer.accepts_weights:
            return "needs a model that is trained with row weights."
    elif experiment.subject.model is None:
        return "wraps an existing model, so it needs `model`."
    elif remedy == "offset" and has_hard_labels:
        return "needs scores, and the model gives only labels."
    return None


def _apply_to_all_rows(
    experiment: Experiment, remedy: Remedy, evaluator: RemedyEvaluator
) -> tuple[Candidate, TreatedData | None]:
    candidate, corpus = evaluator.candidates[remedy], experiment.subject.corpus
    if experiment.subject.model and (remedy == "none" or remedy not in TREATMENTS):
        return replace(candidate, base=experiment.subject.model), None
    treatment = TREATMENTS[remedy](corpus, experiment.suites, experiment.seed)
    data = treatment.build_training_data(np.ones(len(corpus), bool))
    if experiment.subject.trainer and len(evaluator.sample) < len(corpus):
        candidate = replace(candidate, base=experiment.subject.trainer.train_model(data))
    return candidate, data


class RemedyEvaluator:
    """The state that trials share: the folds, the model with no remedy, and the harmed groups."""

    def __init__(self, experiment: Experiment) -> None:
        rule, seed, suites = experiment.rule, experiment.seed, experiment.suites
        self._experiment = experiment
        self.sample = sample = experiment.subject.corpus.sample_rows(experiment.max_rows, seed)
        fold_indices = assign_folds(sample.examples, experiment.folds, np.random.default_rng(seed))
        self._memoised = (
            MemoisedScorer(experiment.subject.model) if experiment.subject.model else None
        )
        subject = replace(experiment.subject, corpus=sample, model=self._memoised)
        self._builder = CandidateBuilder(subject, fold_indices, rule, seed)
        model = self._builder.model
        scores = score_texts(model, sample.texts[:_SAMPLE_TEXT_COUNT])
        self.has_hard_labels = has_hard_labels(replace(scores, labels=()))
        self.threshold = rule.resolve_threshold(scores, model.info)
        self._flags: dict[Remedy, Bools] = {"none": self._builder.baseline_margins >= 0}
        self._probe_checker = ProbeChecker(
            suites, rule.target, rule.threshold, experiment.budget, seed
        )
        self._baseline_audit = self._probe_checker.audit_model(model)
        term_index = TermIndex(suites)
        self._mentions = mentions(sample.texts, suites)
        self.harmed_groups, self.harmed_rows = select_harmed_rows(
            list_harmed_groups(self._baseline_audit, term_index),
            self._mentions,
            sample.is_target,
            self._flags["none"],
            fold_indices,
        )
        self._naming_groups = [group for group in self.harmed_groups if group in term_index.terms]
        # Selected by size alone, so that no row's error affects which gaps are averaged.
        harmless_count = int((~sample.is_target).sum())
        self._measured_groups = {
            group: rows
            for group, rows in self._mentions.items()
            if MIN_GROUP_ROWS <= (~sample.is_target[rows]).sum() <= harmless_count - MIN_ROWS
        }
        self._naming_test = NamingTest(sample, term_index, rule, seed)
        self.candidates: dict[Remedy, Candidate] = {}

    def list_limits(self) -> Iterator[str]:
        experiment = self._experiment
        if len(self.sample) < len(experiment.subject.corpus):
            yield (
                f"The remedies were judged on a random {len(self.sample):,} of the "
                f"{len(experiment.subject.corpus):,} rows. A retrained model is given all rows."
            )
        if experiment.subject.model and self._builder.has_seen_rows:
            yield (
                "The model was trained on these rows, so each row was scored by a refit that "
                "held it out."
            )
        elif experiment.subject.model:
            yield (
                "The model's own scores were used, which assumes that it was not trained on these "
                "rows. If it was, its errors are understated."
            )
        if unanswered_count := int(np.isnan(self._builder.baseline_margins).sum()):
            yield f"The {unanswered_count:,} rows that got no score count as not flagged."

    def evaluate_remedy(self, remedy: Remedy) -> Trial:
        suites, is_target, seed = (
            self._experiment.suites,
            self.sample.is_target,
            self._experiment.seed,
        )
        candidate = self._builder.build_candidate(remedy, suites)
        margins = self._builder.compute_held_out_margins(remedy, suites, candidate)
        shift = (
            0.0
            if self.has_hard_labels
            else find_usable_shift(
                margins, is_target, self._flags["none"], self._experiment.max_cost
            )
        )
        self._flags[remedy] = margins + shift >= 0
        self.candidates[remedy] = candidate = candidate.shift_scores(shift)
        audit = unseen_audit = self._baseline_audit
        if remedy != "none":
            audit = self._probe_checker.audit_model(candidate.build_scorer())
            first, second = (
                self._builder.build_candidate(remedy, half).shift_scores(shift).build_scorer()
                for half in self._probe_checker.halves
            )
            unseen_audit = self._probe_checker.audit_unseen_terms(first, second)
        predictions = self._pair_predictions("none", remedy)
        named_groups = {f"“{key[1]}” ({key[0]})": rows for key, rows in self._mentions.items()}
        return Trial(
            remedy,
            training_rows=candidate.training_rows,
            macro_f1=predictions.estimate_macro_f1(seed),
            accuracy=predictions.estimate_rate("accuracy"),
            fpr=predictions.estimate_rate("fpr"),
            gap=predictions.estimate_gap(),
            missed=predictions.estimate_rate("fnr", self.harmed_rows),
            worst=find_worst_gap(audit),
            worst_unseen=find_worst_gap(unseen_audit),
            verdict=audit.verdict,
            failing=sum(finding.verdict == "fail" for finding in audit.findings),
            setbacks=list(predictions.find_setbacks(named_groups)),
            mean_gap=predictions.estimate_mean_gap(list(self._measured_groups.values()), seed),
            recall=predictions.estimate_rate("recall"),
            shift=shift,
            groups=list(self._measure_groups(predictions)),
            worst_shift=find_worst_gap(audit, ["score_shift"]),
            probe_rises=list(find_probe_rises(self._baseline_audit, audit)),
            naming=self._naming_test.measure_effect(
                candidate.build_scorer(), candidate.remedy, self._naming_groups
            ),
        )

    def compare_gaps(self, before: Remedy, after: Remedy) -> Interval:
        predictions = self._pair_predictions(before, after)
        groups = list(self._measured_groups.values())
        mean_gap = predictions.estimate_mean_gap(groups, self._experiment.seed)
        return (mean_gap or predictions.estimate_gap()).change

    def finish_scoring(self) -> None:
        if self._memoised and self._memoised.store.session:
            self._memoised.store.session.finish_scoring()

    def _pair_predictions(self, before: Remedy, after: Remedy) -> PairedPredictions:
        return PairedPredictions(
            self.sample.is_target, self._flags[before], self._flags[after], self.harmed_rows
        )

    def _measure_groups(self, predictions: PairedPredictions) -> Iterator[GroupEffect]:
        for group, rows in self._mentions.items():
            if group in self._measured_groups or group in self.harmed_groups:
                target_count = int(self.sample.is_target[rows].sum())
                yield GroupEffect(
                    *group,
                    len(rows) - target_count,
                    target_count,
                    predictions.estimate_gap(rows),
                    predictions.estimate_rate("fnr", rows),
                )
