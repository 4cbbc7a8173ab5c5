"""Predictors' outputs for a labelled file, joined to its true labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.arrow import convert
from auditnb.bayes.datasets import ColumnSelection, get_column_roles
from auditnb.bayes.limits import check_class_count
from auditnb.errors import InputError, ModelError, format_names
from auditnb.evaluation.decision_rule import (
    DecisionRule,
    PredictedClasses,
    has_exclusive_classes,
    name_binary_classes,
)
from auditnb.evaluation.predictors import (
    HardLabels,
    Output,
    PredictionColumn,
    Predictor,
    predict_blocks,
)
from auditnb.progress import show_progress
from auditnb.records.rows import RowCounts
from auditnb.scoring import Scores, concatenate_scores, match_labels
from auditnb.scoring.label_matching import LabelIndex
from auditnb.scoring.score_columns import NO_ANSWER
from auditnb.scoring.targets import find_label_matches, resolve_target
from auditnb.stats.paired_tests import Outcomes
from auditnb.tables import (
    DataSource,
    Documents,
    check_missing_labels,
    is_label_list,
    split_label,
    sum_row_counts,
)

_MAX_TEXT_LENGTH = 500


@dataclass(frozen=True)
class Predictions:
    name: str
    classes: tuple[str, ...]
    outcomes: Outcomes
    rows: Ints
    """Each outcome's row index in the file."""
    texts: Mapping[int, str] = field(default_factory=dict)
    """By row index. It includes the texts of the most confident mistakes."""
    is_binary: bool = False
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class CollectedPredictions:
    data_name: str
    columns: dict[str, str]
    row_counts: RowCounts
    predictions: list[Predictions]


@dataclass(frozen=True)
class _LabelJoin:
    """The classes of one predictor's evaluation, and the file's labels among them."""

    classes: tuple[str, ...]
    label_classes: list[int]
    """The class index of each distinct file label."""
    notes: list[str] = field(default_factory=list)


def collect_predictions(
    predictors: Sequence[Predictor],
    data: DataSource,
    selection: ColumnSelection,
    rule: DecisionRule,
    label_map: Mapping[str, str],
    mistake_count: int = 0,
) -> CollectedPredictions:
    """Run `predictors` on each block of `data`, keeping the texts of `mistake_count` mistakes.

    A row that any predictor leaves unanswered is left out for all of them.
    """
    if rule.threshold is not None and all(
        isinstance(item, PredictionColumn) for item in predictors
    ):
        raise InputError("A threshold has no effect: `prediction_col` holds labels, not scores.")
    label_ids: dict[str, int] = {}
    row_counts, id_blocks, row_blocks = [], [], []
    output_blocks: list[list[Output]] = []
    texts: dict[int, str] = {}
    label_maps = _divide_label_map(label_map, predictors)
    with show_progress("Evaluating", None) as advance:
        for block, outputs in predict_blocks(predictors, selection.stream_documents(data)):
            row_counts.append(block.counts)
            if not outputs:
                continue
            block_labels, codes = convert.factorize(block.labels)
            ids = [
                label_ids.setdefault(label, len(label_ids)) for label in block_labels.to_pylist()
            ]
            check_class_count(len(label_ids))
            id_blocks.append(np.array(ids)[codes])
            row_blocks.append(block.rows)
            output_blocks.append(outputs)
            labels = list(label_ids)
            if _needs_binary_rule(predictors, outputs, labels):
                rule = replace(rule, force_binary=True)
            for predictor, output, mapping in zip(predictors, outputs, label_maps, strict=True):
                if isinstance(output, Scores):
                    classified = rule.classify_scores(output, predictor)
                    if predictor.labels and has_exclusive_classes(output, predictor):
                        # Raise on a mismatch now, before the rest of the file is scored.
                        _join_scored_labels(predictor, output, classified, rule, labels, mapping)
                    texts |= _select_confident_texts(
                        block, id_blocks[-1], classified, mistake_count
                    )
            advance(block.counts.used)
    outputs = [_concatenate_outputs(blocks) for blocks in zip(*output_blocks, strict=True)]
    row_label_ids, rows = np.concatenate(id_blocks), np.concatenate(row_blocks)
    predictions = []
    for predictor, output, mapping in zip(predictors, outputs, label_maps, strict=True):
        probabilities = None
        if isinstance(output, HardLabels):
            join, predicted = _join_hard_labels(predictor.name, output, rule, labels, mapping)
        else:
            classified = rule.classify_scores(output, predictor)
            join = _join_scored_labels(predictor, output, classified, rule, labels, mapping)
            predicted, probabilities = classified.predicted, classified.probabilities
        truth = np.array(join.label_classes)[row_label_ids]
        outcomes = Outcomes(len(join.classes), truth, predicted, probabilities)
        notes = [*predictor.list_notes(), *join.notes]
        predictions.append(
            Predictions(predictor.name, join.classes, outcomes, rows, texts, rule.is_binary, notes)
        )
    return _drop_unanswered_rows(
        CollectedPredictions(
            block.table.name, get_column_roles(block), sum_row_counts(row_counts), predictions
        )
    )


def _divide_label_map(
    label_map: Mapping[str, str], predictors: Sequence[Predictor]
) -> list[Mapping[str, str]]:
    """Give each predictor the entries that name its labels, since two models' labels can differ."""
    pairs = {str(file_label): str(model_label) for file_label, model_label in label_map.items()}
    if len(predictors) == 1:
        return [pairs]
    if all(predictor.labels for predictor in predictors):
        index = LabelIndex(label for predictor in predictors for label in predictor.labels or ())
        for model_label in pairs.values():
            index.require_label(model_label)
    indices = [LabelIndex(predictor.labels or pairs.values()) for predictor in predictors]
    return [
        {key: value for key, value in pairs.items() if index.find_label(value)} for index in indices
    ]


def _needs_binary_rule(
    predictors: Sequence[Predictor], outputs: Sequence[Output], file_labels: Sequence[str]
) -> bool:
    """Return whether a row can have several classes, or a predictor has no negative class."""
    class_names = {label for predictor in predictors for label in predictor.labels or ()}
    return any(is_label_list(label) and label not in class_names for label in file_labels) or any(
        isinstance(output, Scores) and not has_exclusive_classes(output, predictor)
        for predictor, output in zip(predictors, outputs, strict=True)
    )


def _select_confident_texts(
    block: Documents, label_ids: Ints, classified: PredictedClasses, max_count: int
) -> dict[int, str]:
    """Return the `max_count` most confident texts of each pair of true and predicted class.

    Which pairs are mistakes is known only after the last block.
    """
    if block.texts is None or not max_count:
        return {}
    rows = np.flatnonzero(classified.predicted != NO_ANSWER)
    rows = sort_by_confidence(rows, classified.predicted, classified.probabilities)
    pairs = (label_ids * len(classified.classes) + classified.predicted)[rows]
    order = np.argsort(pairs, kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(pairs[order], pairs[order])
    selected_rows = rows[order[ranks < max_count]]
    texts = map(shorten_text, convert.take_rows(block.texts, selected_rows).to_pylist())
    return dict(zip(block.rows[selected_rows].tolist(), texts, strict=True))


def sort_by_confidence(rows: Ints, predicted: Ints, probabilities: Floats) -> Ints:
    """Sort `rows` by the total probability of the other classes, which is precise near 0."""
    other_probabilities = probabilities[rows]
    other_probabilities[np.arange(len(rows)), predicted[rows]] = 0
    sorted_rows: Ints = rows[np.argsort(other_probabilities.sum(axis=1), kind="stable")]
    return sorted_rows


def shorten_text(text: str) -> str:
    return text if len(text) <= _MAX_TEXT_LENGTH else text[:_MAX_TEXT_LENGTH] + "…"


def _concatenate_outputs(outputs: Sequence[Output]) -> Output:
    if columns := [output for output in outputs if isinstance(output, HardLabels)]:
        return HardLabels(columns[-1].labels, np.concatenate([part.indices for part in columns]))
    return concatenate_scores([output for output in outputs if isinstance(output, Scores)])


def _join_scored_labels(
    predictor: Predictor,
    scores: Scores,
    classified: PredictedClasses,
    rule: DecisionRule,
    file_labels: list[str],
    label_map: Mapping[str, str],
) -> _LabelJoin:
    classes = classified.classes
    if not classified.is_binary:
        matches = match_labels(file_labels, classes, label_map)
        label_classes = [classes.index(matches[label]) for label in file_labels]
        return _LabelJoin(classes, label_classes, _describe_matches(matches))
    is_exclusive = has_exclusive_classes(scores, predictor)
    _, positives = resolve_target(
        scores.labels,
        not is_exclusive,
        file_labels,
        target=rule.targets,
        task=None,
        label_map=label_map,
    )
    if not is_exclusive and positives and not any(map(is_label_list, file_labels)):
        classes = name_binary_classes(sorted(positives), sorted(file_labels))
    condition = (
        "if that is the model's most probable class"
        if classified.threshold is None
        else f"from a score of {classified.threshold:g}"
    )
    notes = [f'A text is predicted as "{classes[1]}" {condition}.', _describe_positives(positives)]
    return _LabelJoin(classes, [int(label in positives) for label in file_labels], notes)


def _join_hard_labels(
    name: str,
    column: HardLabels,
    rule: DecisionRule,
    file_labels: list[str],
    label_map: Mapping[str, str],
) -> tuple[_LabelJoin, Ints]:
    """Join over the true and the predicted labels, since a column can lack some classes."""
    # A list is split only under a target. Otherwise no true label is one.
    split_members = split_label if rule.is_binary else lambda label: [label]
    true_names = sorted({member for label in file_labels for member in split_members(label)})
    predicted_names = sorted({member for label in column.labels for member in split_members(label)})
    declared = [*predicted_names, *label_map.values()]
    check_missing_labels(true_names, "The data", accepted=[*declared, *label_map, *rule.targets])
    declared_index = LabelIndex(declared)
    declared = list(dict.fromkeys(map(declared_index.require_label, declared)))
    matches = find_label_matches(true_names, declared, label_map)
    unmatched = [label for label, match in matches.items() if match is None]
    if unmatched and set(predicted_names) - set(matches.values()):
        raise InputError(
            f"The true labels are: {format_names(true_names)}. Those of {name} are: "
            f"{format_names(predicted_names)}. Map them with `label_map` DATA=MODEL, or choose "
            "another `prediction_col`."
        )
    # A class takes the spelling of the true labels.
    true_index = LabelIndex(true_names)
    class_of = {label: true_index.find_label(label) or label for label in (*declared, *unmatched)}
    true_classes = {label: class_of[match or label] for label, match in matches.items()}
    classes = tuple(sorted({*true_classes.values(), *map(class_of.__getitem__, predicted_names)}))
    if rule.is_binary:
        target, positives = resolve_target(
            classes, False, file_labels, target=rule.targets, task=None, label_map=true_classes
        )
        indices = [
            int(any(class_of[member] in target.labels for member in split_label(label)))
            for label in column.labels
        ]
        join = _LabelJoin(
            name_binary_classes(target.labels, classes),
            [int(label in positives) for label in file_labels],
            [_describe_positives(positives)],
        )
    else:
        indices = [classes.index(class_of[label]) for label in column.labels]
        label_classes = [classes.index(true_classes[label]) for label in file_labels]
        join = _LabelJoin(classes, label_classes, _describe_matches(true_classes))
    return join, np.array([*indices, NO_ANSWER])[column.indices]


def _describe_positives(positives: Sequence[str]) -> str:
    return f"Positive rows are those labelled: {format_names(sorted(positives)) or 'none'}."


def _describe_matches(matches: Mapping[str, str]) -> list[str]:
    pairs = [
        f'"{label}" as "{match}"'
        for label, match in sorted(matches.items())
        if not LabelIndex([match]).find_label(label)
    ]
    return [f"Read the true label {format_names(pairs)}."] if pairs else []


def _drop_unanswered_rows(collected: CollectedPredictions) -> CollectedPredictions:
    is_answered = np.all(
        [item.outcomes.predicted != NO_ANSWER for item in collected.predictions], axis=0
    )
    if is_answered.all():
        return collected
    if not is_answered.any():
        raise ModelError(f"No row of {collected.data_name} has an answer to evaluate.")
    rows, dropped_count = np.flatnonzero(is_answered), int((~is_answered).sum())
    dropped = RowCounts(0, -dropped_count, {"no answer": dropped_count})
    return replace(
        collected,
        row_counts=sum_row_counts([collected.row_counts, dropped]),
        predictions=[
            replace(item, outcomes=item.outcomes[rows], rows=item.rows[rows])
            for item in collected.predictions
        ],
    )
