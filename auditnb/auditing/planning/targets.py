"""Choose which of a model's outputs are audited, and compute each one's scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from auditnb.arrays import Bools, Floats
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.scored_cases import CaseScores
from auditnb.defaults import THRESHOLD
from auditnb.errors import InputError
from auditnb.records.audit import AuditTarget, name_target
from auditnb.scoring import Scores, Target, choose_target, compute_target_scores, is_multi_label
from auditnb.scoring.decisions import flag_texts, resolve_threshold
from auditnb.scoring.targets import is_harmful_label, rank_ordered_labels, resolve_target

_MIN_RATING_SHARE = 1e-12


@dataclass(frozen=True)
class Resolution:
    target: Target
    positive_labels: list[list[str]]
    """For each dataset, the labels of the rows that should be flagged."""
    training_targets: list[str]


@dataclass(frozen=True)
class TargetScores:
    resolution: Resolution
    targets: list[AuditTarget]
    scores: list[CaseScores]
    """One entry for each of `targets`."""
    threshold: float | None
    """None if the most probable label decides."""


def resolve_targets(
    inputs: AuditInputs, labels: Sequence[str] | None, multi_label: bool
) -> Resolution:
    """Join the model's labels to the files'. Called early, so that a mismatch costs few calls."""
    policy = inputs.policy
    resolve = partial(
        resolve_target,
        labels,
        multi_label,
        target=policy.target,
        task=policy.task,
        label_map=policy.label_map,
    )
    results = [resolve(dataset.labels) for dataset in inputs.datasets]
    target = results[0][0] if results else resolve([])[0]
    training_targets = []
    if inputs.training_labels:
        try:
            training_targets = resolve(inputs.training_labels)[1]
        except InputError as error:
            raise InputError(f"{policy.train_data}, the training data: {error}") from error
    return Resolution(target, [positives for _, positives in results], training_targets)


def infer_task(inputs: AuditInputs, scores: Scores) -> str:
    """Return the task, from the model's first few outputs."""
    policy = inputs.policy
    if not has_hard_labels(scores):
        return resolve_targets(inputs, scores.labels, _is_multi_label(inputs, scores)).target.task
    # Hard labels show only those that were returned, which need not include the target.
    return (
        policy.task
        or choose_target([*(scores.labels or ()), *policy.target], policy.target, None).task
    )


def has_hard_labels(scores: Scores) -> bool:
    values = scores.probabilities
    return scores.labels is not None and not ((values > 0) & (values < 1)).any()


def compute_all_target_scores(inputs: AuditInputs, scores: Scores) -> TargetScores:
    multi_label, threshold = _is_multi_label(inputs, scores), inputs.policy.score_threshold
    resolution = resolve_targets(inputs, scores.labels, multi_label)
    primary, model_threshold = (
        resolution.target,
        inputs.scorer.info.threshold if inputs.scorer else None,
    )
    targets = [AuditTarget(name_target(primary.labels), "primary", list(primary.labels))]
    if not inputs.policy.target:
        targets += _list_secondary_targets(scores.labels or (), primary, multi_label)

    def compute_scores(audit_target: AuditTarget) -> CaseScores:
        if audit_target.kind == "rating":
            score = _compute_rating_scores(scores)
            clipped = score.clip(_MIN_RATING_SHARE, 1 - _MIN_RATING_SHARE)
            return _build_case_scores(
                score, np.log(clipped / (1 - clipped)), score >= THRESHOLD, scores
            )
        target = Target(tuple(audit_target.labels), primary.task)
        own_threshold = None if audit_target.kind == "demotion" else threshold
        flags = flag_texts(scores, target, multi_label, own_threshold, model_threshold)
        return _build_case_scores(
            *compute_target_scores(scores, target, multi_label), flags, scores
        )

    resolved_threshold = resolve_threshold(scores, primary, multi_label, threshold, model_threshold)
    return TargetScores(resolution, targets, list(map(compute_scores, targets)), resolved_threshold)


def _is_multi_label(inputs: AuditInputs, scores: Scores) -> bool:
    if inputs.scorer and inputs.scorer.info.multi_label:
        return True
    return is_multi_label(scores)


def _list_secondary_targets(
    labels: Sequence[str], primary: Target, multi_label: bool
) -> Iterator[AuditTarget]:
    if multi_label:
        for label in labels:
            if is_harmful_label(label) and (label,) != primary.labels:
                yield AuditTarget(label, "label", [label])
    elif primary.task == "sentiment" and (ratings := rank_ordered_labels(labels)):
        worst, best = min(ratings.values()), max(ratings.values())
        unfavourable = [label for label in labels if ratings[label] <= (worst + best) / 2]
        if set(unfavourable) != set(primary.labels):
            yield AuditTarget(name_target(unfavourable), "demotion", unfavourable)
        yield AuditTarget(
            "expected rating", "rating", sorted(labels, key=ratings.__getitem__), best - worst
        )


def _compute_rating_scores(scores: Scores) -> Floats:
    """Return the expected rating, scaled so that the best is 0 and the worst is 1."""
    ratings = np.array(list((rank_ordered_labels(scores.labels or ()) or {}).values()))
    scaled: Floats = scores.probabilities @ ((ratings.max() - ratings) / np.ptp(ratings))
    return scaled.clip(0, 1)


def _build_case_scores(score: Floats, log_odds: Floats, flags: Bools, scores: Scores) -> CaseScores:
    return CaseScores(score, log_odds, np.where(np.isnan(score), np.nan, flags), scores.truncated)
