"""Find the words that raise the scores of an audit's examples."""

from collections.abc import Sequence
from itertools import accumulate, takewhile, zip_longest

from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.planning.plan import plan_cases
from auditnb.diagnosis.attribution import (
    attribute_by_deletion,
    attribute_naive_bayes_text,
    count_deletions,
    rank_tokens,
)
from auditnb.diagnosis.linear_model import LinearModel
from auditnb.records.audit import DATA, SWAPS, AuditRecord, get_source_family
from auditnb.records.causes import MarkedText
from auditnb.records.explanation import TokenContribution
from auditnb.scoring import NaiveBayesScorer, Target
from auditnb.scoring.remedy import find_target_columns

_MAX_TEXTS = 30
_MAX_TOKENS = 3
_MAX_CALLS = 300
# A token is marked if it has at least this share of the largest contribution.
_MIN_SHARE = 0.25


def mark_examples(
    record: AuditRecord, inputs: AuditInputs, linear_model: LinearModel | None
) -> tuple[list[MarkedText], int]:
    """Return the marked examples of the worst harms, and the number of model calls made.

    Deletion spends only calls that the audit's plan allowed and did not use.
    """
    scorer, texts = inputs.scorer, _select_texts(record, inputs.policy.redact)
    if scorer is None or scorer.info.has_fixed_scores or not texts:
        return [], 0
    target, call_count = Target(tuple(record.target), record.task), 0
    if isinstance(scorer, NaiveBayesScorer):
        is_target = find_target_columns(scorer.info.labels, target)
        results = [attribute_naive_bayes_text(scorer, text, is_target) for text in texts]
    elif linear_model and linear_model.has_word_features:
        is_target = find_target_columns(scorer.info.labels, target)
        results = [rank_tokens(linear_model.attribute_text(text, is_target)[1]) for text in texts]
    else:
        spare_calls = plan_cases(inputs, record.task).max_cases - (record.call_count or 0)
        max_calls = 0 if record.stopped_early else min(spare_calls, _MAX_CALLS)
        costs = accumulate(count_deletions(text) + 1 for text in texts)
        totals = list(takewhile(lambda total: total <= max_calls, costs))
        if not totals:
            return [], 0
        texts, call_count = texts[: len(totals)], totals[-1]
        results = attribute_by_deletion(scorer, texts, target)
    marked = map(MarkedText, texts, map(_select_tokens, results), strict=True)
    return [text for text in marked if text.tokens], call_count


def _select_texts(record: AuditRecord, redact: bool) -> list[str]:
    """Return the harmless examples of the `worse` harms, taking one from each harm in turn."""
    examples = {(axis.source, axis.name): axis.examples for axis in record.axes}
    texts_by_harm = [
        [
            example.text
            for finding in (record.findings[index] for index in harm.findings)
            if not (redact and get_source_family(finding.source) in (DATA, SWAPS))
            for example in examples.get((finding.source, finding.axis), ())
            if example.group == finding.group
            and not example.should_flag
            and example.target in ("", record.targets[0].name)
        ]
        for harm in record.harms
        if harm.direction == "worse"
    ]
    interleaved = (text for texts in zip_longest(*texts_by_harm) for text in texts if text)
    return list(dict.fromkeys(interleaved))[:_MAX_TEXTS]


def _select_tokens(ranked: Sequence[TokenContribution]) -> list[TokenContribution]:
    return [
        TokenContribution(token.token, round(token.contribution, 6))
        for token in ranked[:_MAX_TOKENS]
        if token.contribution > max(_MIN_SHARE * ranked[0].contribution, 1e-6)
    ]
