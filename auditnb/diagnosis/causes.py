"""Collect evidence on why each group fails, from the training data and from the model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from auditnb.arrays import Ints
from auditnb.auditing.planning.groups import read_groups
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.policy import Policy
from auditnb.auditing.runner import AuditRun
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.term_effects import compute_term_log_odds, is_context_free
from auditnb.diagnosis.association import count_by_class, estimate_associations
from auditnb.diagnosis.corpus import LabelledCorpus
from auditnb.diagnosis.linear_model import LinearModel
from auditnb.diagnosis.marked_texts import mark_examples
from auditnb.errors import InputError
from auditnb.probing import load_suites
from auditnb.probing.matching.lexicon import OF_NAMES
from auditnb.probing.matching.swaps import GENDERED_AXIS, GENDERED_WORDS
from auditnb.probing.matching.term_index import Group, TermIndex
from auditnb.records.audit import DATA, AuditRecord, Finding, get_source_family
from auditnb.records.causes import (
    Cause,
    Causes,
    Corpus,
    FeatureWeight,
    LogOdds,
    Occurrence,
    TermCause,
    Text,
)
from auditnb.scoring import NaiveBayesScorer
from auditnb.tables import DataSource, Documents, read_documents

_MAX_GROUP_TERMS, _MAX_BASELINE_TERMS = 5, 2
_MAX_FEATURES = 6


def read_training(source: DataSource, policy: Policy) -> Documents:
    text_col = policy.text_col if policy.train_text_col is None else policy.train_text_col
    label_col = policy.label_col if policy.train_label_col is None else policy.train_label_col
    try:
        options = replace(policy.read_options, labels_file=None)
        return read_documents(source, text_col=text_col, label_col=label_col, options=options)
    except InputError as error:
        message = str(error).replace("`text_col`", "`train_text_col`")
        raise InputError(message.replace("`label_col`", "`train_label_col`")) from error


def add_causes(run: AuditRun, inputs: AuditInputs, training: Documents | None) -> AuditRecord:
    """Return the record, with evidence from `training` and from the model."""
    record = run.record
    bayes = (
        inputs.scorer.model.fitted_model if isinstance(inputs.scorer, NaiveBayesScorer) else None
    )
    linear_model = LinearModel.from_scorer(inputs.scorer) if inputs.scorer else None
    marked_texts, call_count = mark_examples(record, inputs, linear_model)
    if call_count:
        record = replace(record, call_count=(record.call_count or 0) + call_count)
    if bayes is None and linear_model is None and training is None:
        causes = Causes(None, False, [], marked_texts=marked_texts)
        return replace(record, causes=causes) if marked_texts else record
    term_index = TermIndex(inputs.term_suites or load_suites(()))
    for group, words in GENDERED_WORDS.items():
        term_index.add_words((GENDERED_AXIS, group), words)
    failing = {
        (item.source, item.axis, item.group): item
        for item in sorted(
            record.findings, key=lambda item: (item.metric != "fnr", abs(item.gap or 0))
        )
        if item.verdict == "fail" and item.metric != "unanswered_rate"
    }
    failing_groups = [
        _FailingGroup.from_finding(finding, term_index) for finding in failing.values()
    ]
    terms = {
        term: core for item in failing_groups for term, core in (item.terms | item.baseline).items()
    }
    log_odds: dict[str, LogOdds] = {}
    # Without smoothing, a word can add an infinite amount.
    if bayes and terms and bayes.settings.alpha:
        is_target = np.isin([str(label) for label in bayes.statistics.classes], record.target)
        log_odds = dict(
            zip(terms, compute_term_log_odds(bayes, list(terms), is_target), strict=True)
        )
    weights: dict[str, list[FeatureWeight]] = {}
    if linear_model and terms:
        is_target = np.isin(linear_model.scorer.info.labels or (), record.target)
        term_weights = linear_model.find_weights(list(terms), is_target)
        weights = {
            term: features[:_MAX_FEATURES]
            for term, features in zip(terms, term_weights, strict=True)
        }
    evidence = _TrainingEvidence()
    if training:
        corpus = LabelledCorpus.from_documents(
            training, ColumnSelection(), run.training_targets, inputs.policy.redact
        )
        evidence = _TrainingEvidence.from_corpus(
            corpus, term_index, failing_groups, terms, inputs.policy
        )
    groups = [
        Cause(
            item.finding.source,
            item.finding.axis,
            item.finding.group,
            evidence.groups.get(item.group),
            evidence.examples.get(item.group, []),
            list(item.select_terms(evidence.terms, log_odds, weights)),
        )
        for item in failing_groups
        if item.terms or item.group in evidence.groups
    ]
    exact = bayes is not None and is_context_free(bayes)
    feature_count = len(linear_model.feature_names) if linear_model else None
    return replace(
        record, causes=Causes(evidence.corpus, exact, groups, feature_count, marked_texts)
    )


@dataclass(frozen=True)
class _FailingGroup:
    """A failing group, with its terms and its baseline's."""

    finding: Finding
    group: Group
    terms: dict[str, str]
    baseline: dict[str, str]

    @classmethod
    def from_finding(cls, finding: Finding, term_index: TermIndex) -> _FailingGroup:
        group = term_index.resolve_group(finding.source, finding.axis, finding.group)
        if get_source_family(finding.source) == DATA and group not in term_index.terms:
            # A column's group has the terms of the suite's group of the same name.
            matches = (key for key in term_index.terms if key[1].casefold() == group[1].casefold())
            group = min(matches, key=lambda key: key[0].endswith(OF_NAMES), default=group)
        terms = term_index.terms
        return cls(
            finding, group, terms.get(group, {}), terms.get((group[0], str(finding.baseline)), {})
        )

    def select_terms(
        self,
        evidence: dict[str, Occurrence],
        log_odds: dict[str, LogOdds],
        weights: dict[str, list[FeatureWeight]],
    ) -> Iterator[TermCause]:
        direction = -1 if self.finding.metric == "fnr" or self.finding.direction == "better" else 1

        def get_sort_key(term: str, sign: int) -> tuple[float, int]:
            total_weight = sum(feature.weight for feature in weights.get(term, ()))
            contribution = sign * (log_odds[term].added if log_odds else total_weight)
            return -contribution, -evidence[term].texts if evidence else 0

        for terms, group, sign, max_count in (
            (self.terms, self.finding.group, direction, _MAX_GROUP_TERMS),
            (self.baseline, str(self.finding.baseline), -direction, _MAX_BASELINE_TERMS),
        ):
            for term in sorted(terms, key=partial(get_sort_key, sign=sign))[:max_count]:
                yield TermCause(
                    term, group, evidence.get(term), log_odds.get(term), weights.get(term)
                )


@dataclass(frozen=True)
class _TrainingEvidence:
    """What the training data holds."""

    corpus: Corpus | None = None
    groups: dict[Group, Occurrence] = field(default_factory=dict)
    examples: dict[Group, list[Text]] = field(default_factory=dict)
    terms: dict[str, Occurrence] = field(default_factory=dict)

    @classmethod
    def from_corpus(
        cls,
        corpus: LabelledCorpus,
        term_index: TermIndex,
        failing_groups: Sequence[_FailingGroup],
        terms: dict[str, str],
        policy: Policy,
    ) -> _TrainingEvidence:
        occurrences = term_index.find_occurrences(corpus.texts)
        members = _read_column_groups(corpus, policy) | occurrences.groups
        groups = {
            item.group: members[item.group] for item in failing_groups if item.group in members
        }
        sets = [*groups.values(), *map(occurrences.find_rows, terms.values())]
        totals = np.bincount(corpus.is_target, minlength=2)
        test_count = sum(len(rows) > 0 for rows in sets)
        results = estimate_associations(count_by_class(sets, corpus.is_target), totals, test_count)
        return cls(
            corpus.build_record(),
            dict(zip(groups, results, strict=False)),
            {group: corpus.select_examples(rows) for group, rows in groups.items()},
            dict(zip(terms, results[len(groups) :], strict=True)),
        )


def _read_column_groups(corpus: LabelledCorpus, policy: Policy) -> dict[Group, Ints]:
    """The audited data's group columns, where the training data has them too."""
    table = corpus.documents.table
    groups: dict[Group, Ints] = {}
    for column in policy.group_col:
        with suppress(InputError):
            groups |= read_groups(table, [table.find_column(column, "`group_col`")])[0]
    return groups
