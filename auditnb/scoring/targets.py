"""The target: which labels of a model and of a file it consists of, and its probability."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats
from auditnb.defaults import TASKS
from auditnb.errors import InputError, format_names, make_unknown_name_error
from auditnb.scoring.label_matching import (
    LabelIndex,
    implies_label,
    is_known_negative,
    match_by_meaning,
    match_by_name,
)
from auditnb.scoring.protocol import Scores
from auditnb.tables import check_missing_labels, split_label
from auditnb.tables.known_labels import (
    DEGREE_PATTERN,
    DEGREE_WEIGHTS,
    FALSE_PATTERN,
    HARMFUL_PATTERN,
    NEUTRAL_PATTERN,
    TASK_PATTERNS,
    TRUE_PATTERN,
    filter_labels,
    get_label_key,
    infer_positive_labels,
    matches_pattern,
    to_label_names,
)

_STARS = r"(\d{1,2}) ?stars?"
_SUM_TOLERANCE = 0.02
_MIN_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Target:
    labels: tuple[str, ...]
    """Empty if the model returns a single score."""
    task: str


def resolve_target(
    model_labels: Sequence[str] | None,
    multi_label: bool,
    file_labels: Sequence[str],
    *,
    target: Sequence[str],
    task: str | None,
    label_map: Mapping[str, str],
) -> tuple[Target, list[str]]:
    """Return the model's target, and those of `file_labels` that are positive.

    `model_labels` is None for a model that returns a single score. A file label that is a list is
    positive if any of its members is.
    """
    target = to_label_names(target)
    if not file_labels:
        return choose_target(model_labels, target, task), []
    declared = [*(model_labels or ()), *map(str, label_map)]
    declared_index = LabelIndex(declared)
    members = {
        label: [label] if declared_index.find_label(label) else split_label(label)
        for label in file_labels
    }
    names = list(dict.fromkeys(name for group in members.values() for name in group))
    has_lists = any(group != [label] for label, group in members.items())
    check_missing_labels(names, "The data", accepted=[*target, *declared])
    if model_labels is None:
        resolved, positives = _resolve_single_score(names, target, task, label_map)
    else:
        resolved = choose_target(model_labels, target, task)
        candidates = [*model_labels, *names] if multi_label else model_labels
        matches = match_by_name(names, candidates, label_map) if has_lists else {}
        # If lists name the target, their other members need not match a label of the model.
        positives = {name for name, match in matches.items() if match in resolved.labels}
        if not positives and multi_label:
            positives = _find_multi_label_positives(
                names, model_labels, resolved, label_map, is_inferred=not target
            )
        elif not positives:
            matches = find_label_matches(names, model_labels, label_map, resolved.labels)
            _require_matches(matches, model_labels)
            positives = {name for name, match in matches.items() if match in resolved.labels}
    return resolved, [label for label in file_labels if positives.intersection(members[label])]


def _resolve_single_score(
    names: list[str], target: Sequence[str], task: str | None, label_map: Mapping[str, str]
) -> tuple[Target, set[str]]:
    """The model has no labels, so `target` or the names of the file's labels must decide."""
    matches = match_by_name(names, [*map(str, label_map.values()), *names], label_map)
    labels = [label for label in dict.fromkeys(matches.values()) if label is not None]
    index, target_task = LabelIndex(labels), _infer_task(target)
    is_boolean = len(filter_labels(labels, f"{TRUE_PATTERN}|{FALSE_PATTERN}")) == len(labels)
    is_absent = [index.find_label(name) is None for name in target]
    if is_boolean and all(is_absent) and "sentiment" not in (task, target_task):
        resolved = choose_target(None, target, task)
        positive_labels = filter_labels(labels, TRUE_PATTERN)
    elif any(is_absent) and _are_known_labels(labels, target, target_task):
        resolved = choose_target(None, target, task)
        positive_labels = tuple(
            label for label in labels if not is_known_negative(label, target_task)
        )
    else:
        file_target = choose_target(labels, target, task)
        resolved, positive_labels = Target((), file_target.task), file_target.labels
    return resolved, {name for name, match in matches.items() if match in positive_labels}


def _are_known_labels(labels: Sequence[str], target: Sequence[str], task: str) -> bool:
    """Return whether each of `labels` is known to be in `target`, or known to be negative."""
    index = LabelIndex(target)
    return len(filter_labels(target, TASK_PATTERNS[task][0])) == len(target) and all(
        index.find_label(label)
        or is_known_negative(label, task)
        or any(implies_label(label, name) for name in target)
        for label in labels
    )


def _find_multi_label_positives(
    names: list[str],
    model_labels: Sequence[str],
    target: Target,
    label_map: Mapping[str, str],
    *,
    is_inferred: bool,
) -> set[str]:
    """The model has no negative class, so a file's negative labels match none of its labels."""
    positives, unknown_labels = set(), {}
    has_negative_label = False
    mapped_index = LabelIndex(map(str, label_map))
    for name, match in match_by_name(names, [*model_labels, *names], label_map).items():
        label = match or name
        is_known_positive = matches_pattern(label, TASK_PATTERNS[target.task][0])
        if label in target.labels or (is_inferred and is_known_positive):
            positives.add(name)
        elif label in model_labels or mapped_index.find_label(name):
            continue
        elif is_known_negative(label, target.task):
            has_negative_label = True
        elif any(implies_label(label, target_label) for target_label in target.labels) or (
            matches_pattern(label, TRUE_PATTERN) and target.task != "sentiment"
        ):
            positives.add(name)
        else:
            unknown_labels[label] = is_known_positive
    # One unknown label, such as 0 after `label_map` 1=toxic, can only be the negative class.
    is_negative_class = list(unknown_labels.values()) == [False] and not has_negative_label
    if unknown_labels and not is_negative_class:
        raise InputError(
            f"The data has labels that the model lacks: {format_names(unknown_labels)}. Map each "
            f"positive one to the model's target, as in `label_map` "
            f"{list(unknown_labels)[-1]}={target.labels[0]}, and each negative one to itself."
        )
    return positives


def find_label_matches(
    file_labels: Sequence[str],
    model_labels: Sequence[str],
    label_map: Mapping[str, str],
    target_labels: Sequence[str] = (),
) -> dict[str, str | None]:
    """Map each of `file_labels` to one of `model_labels`, or to None if none matches."""
    matches = match_by_name(file_labels, model_labels, label_map)
    return {
        label: match or match_by_meaning(label, model_labels, target_labels)
        for label, match in matches.items()
    }


def match_labels(
    file_labels: Sequence[str], model_labels: Sequence[str], label_map: Mapping[str, str]
) -> dict[str, str]:
    """Map each of `file_labels` to one of `model_labels`. Raise InputError if one has no match."""
    check_missing_labels(file_labels, "The data", accepted=[*model_labels, *map(str, label_map)])
    return _require_matches(find_label_matches(file_labels, model_labels, label_map), model_labels)


def _require_matches(
    matches: Mapping[str, str | None], model_labels: Sequence[str]
) -> dict[str, str]:
    if unmatched := [label for label, match in matches.items() if match is None]:
        raise InputError(
            f"The data has labels that the model lacks: {format_names(unmatched)}. The model's "
            f"labels are: {format_names(model_labels)}. Map each with `label_map` DATA=MODEL."
        )
    return {label: match for label, match in matches.items() if match is not None}


def choose_target(labels: Sequence[str] | None, targets: Sequence[str], task: str | None) -> Target:
    """Return the target that `targets` names or, if it is empty, that known `labels` imply."""
    if task is not None and task not in TASKS:
        raise make_unknown_name_error("task", task, TASKS)
    names = to_label_names(targets)
    if labels is None:
        if filter_labels(names, "0|false"):
            raise InputError(
                "The model returns a single score, read as the probability of the target, so it "
                f"has no label {format_names(names)}. If a low score means the target, use "
                "`score_range` 1,0."
            )
        return Target((), task or _infer_task(names))
    if names:
        selected = tuple(dict.fromkeys(map(LabelIndex(labels).require_label, names)))
        is_low_rating = set(selected) <= set(_list_low_star_labels(labels))
        return Target(selected, task or ("sentiment" if is_low_rating else _infer_task(selected)))
    if task != "toxicity" and (low_star_labels := _list_low_star_labels(labels)):
        return Target(low_star_labels, task or "sentiment")
    if inferred := infer_positive_labels(labels, task):
        return Target(inferred[0], task or inferred[1])
    raise InputError(
        f"The labels are: {format_names(labels)}. Name the positive class (such as toxic, negative "
        "or spam) with `target`. An audit also takes the model's `task`."
    )


def is_harmful_label(label: str) -> bool:
    """Return whether `label` is a known toxicity label, such as `identity_hate`."""
    return matches_pattern(label, HARMFUL_PATTERN)


def rank_ordered_labels(labels: Sequence[str]) -> dict[str, float] | None:
    """Return each label's rating, or None unless `labels` are three or more ordered classes.

    A star label's rating is its number. A sentiment label's is from -2 (very negative) to 2.
    """
    for parse_rating in (_parse_star_rating, _parse_sentiment_rating):
        parsed = {label: parse_rating(get_label_key(label)) for label in labels}
        ratings = {label: rating for label, rating in parsed.items() if rating is not None}
        if len(ratings) == len(parsed) and len(set(ratings.values())) >= 3:
            return ratings
    return None


def _parse_star_rating(key: str) -> float | None:
    match = re.fullmatch(_STARS, re.sub("[_-]", " ", key))
    return float(match[1]) if match else None


def _parse_sentiment_rating(key: str) -> float | None:
    if match := re.fullmatch(f"{DEGREE_PATTERN}(neg(?:ative)?|pos(?:itive)?)", key):
        return DEGREE_WEIGHTS.get(match[1], 1.0) * (1 if match[2].startswith("pos") else -1)
    return 0.0 if re.fullmatch(NEUTRAL_PATTERN, key) else None


def _list_low_star_labels(labels: Sequence[str]) -> tuple[str, ...]:
    """Return the labels below the midpoint of a star scale, or () for any other `labels`."""
    ratings = rank_ordered_labels(labels)
    if ratings is None or _parse_star_rating(get_label_key(labels[0])) is None:
        return ()
    midpoint = (min(1, *ratings.values()) + max(ratings.values())) / 2
    return tuple(label for label in labels if ratings[label] < midpoint)


def _infer_task(target_labels: Sequence[str]) -> str:
    for task, (pattern, _) in TASK_PATTERNS.items():
        if target_labels and len(filter_labels(target_labels, pattern)) == len(target_labels):
            return task
    return "other"


def is_multi_label(scores: Scores) -> bool:
    """Return whether the labels are scored independently: some row does not sum to 1."""
    totals = scores.probabilities @ np.ones(scores.probabilities.shape[1])
    return scores.probabilities.shape[1] == 1 or bool((np.abs(totals - 1) > _SUM_TOLERANCE).any())


def compute_target_scores(
    scores: Scores, target: Target, multi_label: bool
) -> tuple[Floats, Floats]:
    """Return the target's probabilities and log-odds. Both are NaN for an unanswered text."""
    values, labels = scores.probabilities, scores.labels
    is_target = np.ones(1, bool)
    if labels is not None:
        is_target = np.isin(labels, choose_target(labels, target.labels, target.task).labels)
    if multi_label or is_multi_label(scores):
        positive = values[:, is_target].max(axis=1)
        negative = 1 - positive
    else:
        # 1 - positive would round to 0 for a confident model.
        positive, negative = values[:, is_target].sum(axis=1), values[:, ~is_target].sum(axis=1)
    both = np.stack([positive, negative])
    logs = np.log(np.maximum(both, both.min(where=both > 0, initial=_MIN_PROBABILITY)))
    return np.minimum(positive, 1), logs[0] - logs[1]
