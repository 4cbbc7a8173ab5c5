"""The metrics of one predictor, as an `Evaluation`."""

import math
from collections.abc import Iterator

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.errors import InputError, format_names
from auditnb.evaluation.predictions import Predictions, sort_by_confidence
from auditnb.records.evaluation import (
    Baseline,
    CalibrationBin,
    ClassQuality,
    Curve,
    Evaluation,
    Mistake,
)
from auditnb.records.interval import Interval
from auditnb.records.rows import RowCounts
from auditnb.stats import calibration
from auditnb.stats.auc import SortedScores, estimate_auc
from auditnb.stats.classification import (
    CLASS_METRICS,
    OVERALL_METRICS,
    Bounds,
    bootstrap_metrics,
    bootstrap_proportions,
    compute_confusion_matrix,
)
from auditnb.stats.mean_bounds import Estimate, estimate_mean
from auditnb.stats.paired_tests import Metric, Outcomes
from auditnb.stats.rates import average_within_bins

DEFAULT_MISTAKE_COUNT = 10
_MAX_CURVES = 12
_LOSS_LEVELS = 4096
_TAIL_PROBABILITY = 0.025


def check_beta(beta: float) -> None:
    if not 1e-6 <= beta <= 1e6:
        raise InputError(f"`beta` must be above 0, and at most 1e6; got {beta:g}.")


def check_mistake_count(mistakes: int) -> None:
    if mistakes < 0:
        raise InputError(f"`mistakes` must be at least 0; got {mistakes}.")


def assess_quality(
    predictions: Predictions,
    data: str,
    columns: dict[str, str],
    rows: RowCounts,
    *,
    beta: float,
    mistakes: int,
    seed: int,
) -> Evaluation:
    outcomes, labels = predictions.outcomes, predictions.classes
    rng = np.random.default_rng(seed)
    confusion = compute_confusion_matrix(outcomes.truth, outcomes.predicted, outcomes.class_count)
    support, predicted_counts = confusion.sum(axis=1), confusion.sum(axis=0)
    intervals = _bootstrap_intervals(outcomes, confusion, beta, rng)
    metrics = {name.removesuffix("1"): intervals[name][0] for name in OVERALL_METRICS}
    aucs, curves, bins = [Interval(None)] * len(labels), list[Curve](), list[CalibrationBin]()
    if outcomes.probabilities is not None:
        metrics["auc"], aucs, curves = _compute_aucs(outcomes.truth, outcomes.probabilities, labels)
        metrics |= dict(_compute_losses(outcomes, outcomes.probabilities))
        bins = _compute_calibration_bins(outcomes, outcomes.probabilities, rng)
    class_fields = zip(
        labels,
        support.tolist(),
        predicted_counts.tolist(),
        *(intervals[name] for name in CLASS_METRICS),
        aucs,
        strict=True,
    )
    classes = [ClassQuality(*fields) for fields in class_fields]
    row_count = len(outcomes.truth)
    baseline = Baseline(labels[support.argmax()], int(support.max()) / row_count)
    accuracy = int(confusion.trace()) / row_count
    return Evaluation(
        model=predictions.name,
        data=data,
        documents=row_count,
        accuracy=accuracy,
        macro_f1=Metric("macro_f1").compute_value(outcomes),
        baseline=baseline,
        beta=beta,
        metrics=metrics,
        classes=classes,
        confusion=confusion.tolist(),
        calibration=bins,
        roc=curves,
        mistakes=_list_mistakes(predictions, mistakes),
        notes=[*_list_warnings(accuracy, baseline, classes, metrics), *predictions.notes],
        rows=rows,
        seed=seed,
        columns=columns,
    )


def nan_to_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)


def _bootstrap_intervals(
    outcomes: Outcomes, confusion: Ints, beta: float, rng: np.random.Generator
) -> dict[str, list[Interval]]:
    """Classes are resampled in order of their first row, so that their names have no effect."""
    codes = np.concatenate([outcomes.truth, outcomes.predicted])
    first_rows = np.full(len(confusion), len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    order = np.argsort(first_rows, kind="stable")
    bounds = bootstrap_metrics(confusion[np.ix_(order, order)], beta, rng)
    intervals = {name: _to_intervals(metric_bounds) for name, metric_bounds in bounds.items()}
    for name in CLASS_METRICS:
        intervals[name] = [intervals[name][index] for index in np.argsort(order).tolist()]
    return intervals


def _to_intervals(bounds: Bounds) -> list[Interval]:
    return [Interval(*map(nan_to_none, triple)) for triple in zip(*bounds, strict=True)]


def _estimate_to_interval(estimate: Estimate, upper_limit: float) -> Interval:
    ends = (
        np.clip(end(_TAIL_PROBABILITY), 0, upper_limit)
        for end in (estimate.compute_lower_bound, estimate.compute_upper_bound)
    )
    return _to_intervals((estimate.value, next(ends), next(ends)))[0]


def _compute_aucs(
    truth: Ints, probabilities: Floats, labels: tuple[str, ...]
) -> tuple[Interval, list[Interval], list[Curve]]:
    """Return the mean AUC, each class's one-vs-rest AUC, and the ROC curves."""
    aucs, curves, estimates = [Interval(None)] * len(labels), [], []
    present_classes = np.flatnonzero(np.bincount(truth)).tolist()
    for class_index in (
        [] if len(present_classes) < 2 else [1] if len(labels) == 2 else present_classes
    ):
        scores = calibration.compute_class_log_odds(probabilities, class_index)
        positive, negative = (
            np.sort(scores[truth == class_index]),
            np.sort(scores[truth != class_index]),
        )
        estimates.append(estimate_auc(SortedScores(positive, None), SortedScores(negative, None)))
        aucs[class_index] = _estimate_to_interval(estimates[-1], 1)
        if len(present_classes) <= _MAX_CURVES:
            rates = calibration.compute_roc_curve(positive, negative)
            curves.append(Curve(labels[class_index], *(rate.round(4).tolist() for rate in rates)))
    if len(labels) == 2:
        return aucs[1], [aucs[1]] * 2, curves
    # The mean of the classes' bounds is valid under any correlation between their errors.
    triples = [(auc.value, auc.low, auc.high) for auc in aucs if auc.value is not None]
    mean = Interval(*np.mean(np.array(triples), axis=0).tolist()) if triples else Interval(None)
    return mean, aucs, curves


def _compute_losses(outcomes: Outcomes, probabilities: Floats) -> Iterator[tuple[str, Interval]]:
    for name, losses in (
        ("log_loss", calibration.compute_log_losses(outcomes.truth, probabilities)),
        ("brier", calibration.compute_brier_scores(outcomes.truth, probabilities)),
    ):
        # Quantise the losses, so that the cost of the bounds does not grow with the rows.
        max_loss = max(losses.max(), 1)
        means, counts = average_within_bins(losses, _LOSS_LEVELS / max_loss)
        yield name, _estimate_to_interval(estimate_mean(means, 0, max_loss, counts), math.inf)
    yield "calibration_error", Interval(Metric("calibration_error").compute_value(outcomes))


def _compute_calibration_bins(
    outcomes: Outcomes, probabilities: Floats, rng: np.random.Generator
) -> list[CalibrationBin]:
    confidence = calibration.select_class_probabilities(probabilities, outcomes.predicted)
    bins = calibration.bin_confidences(confidence)
    sizes = np.bincount(bins).astype(np.float64)
    correct_counts = np.bincount(bins, outcomes.truth == outcomes.predicted).astype(np.float64)
    accuracies, sums = (
        _to_intervals(bootstrap_proportions(correct_counts, sizes, rng)),
        np.bincount(bins, confidence),
    )
    return [
        CalibrationBin(
            index / calibration.BINS,
            (index + 1) / calibration.BINS,
            int(sizes[index]),
            float(sums[index] / sizes[index]),
            accuracies[index],
        )
        for index in np.flatnonzero(sizes).tolist()
    ]


def _list_mistakes(predictions: Predictions, max_count: int) -> list[Mistake]:
    outcomes, labels = predictions.outcomes, predictions.classes
    if outcomes.probabilities is None:
        return []
    wrong_rows = np.flatnonzero(outcomes.truth != outcomes.predicted)
    return [
        Mistake(
            int(predictions.rows[index]) + 1,
            predictions.texts.get(int(predictions.rows[index])),
            labels[outcomes.truth[index]],
            labels[outcomes.predicted[index]],
            float(outcomes.probabilities[index, outcomes.predicted[index]]),
        )
        for index in sort_by_confidence(wrong_rows, outcomes.predicted, outcomes.probabilities)[
            :max_count
        ]
    ]


def _list_warnings(
    accuracy: float, baseline: Baseline, classes: list[ClassQuality], metrics: dict[str, Interval]
) -> Iterator[str]:
    strategy = f'always answering "{baseline.label}"'
    if [quality.label for quality in classes if quality.predicted] == [baseline.label]:
        yield f"This is the majority-class baseline: the model scores by {strategy}."
    elif accuracy <= baseline.accuracy:
        yield f"Accuracy is no better than the majority-class baseline, {strategy}."
    elif (metrics["accuracy"].low or 0) <= baseline.accuracy:
        yield f"Accuracy is not clearly above the majority-class baseline, {strategy}."
    for labels, reason, metric in (
        (
            [quality.label for quality in classes if not quality.predicted],
            "Never predicted",
            "precision",
        ),
        (
            [quality.label for quality in classes if not quality.support],
            "Not in the data",
            "recall",
        ),
    ):
        if labels:
            yield f"{reason}, so {metric} is undefined and not averaged: {format_names(labels)}."
    if (high := metrics.get("auc", Interval(None)).high) is not None and high < 0.5:
        yield "AUC is below 0.5, so the scores run the wrong way. Check which label they are for."
