"""A paired comparison of two predictors on the same rows."""

from dataclasses import replace

import numpy as np

from auditnb.errors import InputError, format_names, make_unknown_name_error
from auditnb.evaluation.predictions import CollectedPredictions, Predictions
from auditnb.evaluation.quality import check_beta, nan_to_none
from auditnb.records.evaluation import Comparison, PredictorValue
from auditnb.records.interval import Interval
from auditnb.stats.classification import CLASS_METRICS
from auditnb.stats.paired_tests import (
    METRICS,
    PROBABILITY_METRICS,
    Metric,
    Outcomes,
    run_paired_bootstrap,
    run_randomisation_test,
)
from auditnb.tables import normalise_label

SIGNIFICANCE = 0.05


def parse_metric(name: str, beta: float) -> Metric:
    """Parse `name`, in any case. "Macro-F1" and "macro_f" both mean macro_f1."""
    check_beta(beta)
    normalised = name.lower().replace("-", "_").replace(" ", "_")
    for candidate in (normalised, f"{normalised}1"):
        if candidate in METRICS:
            return Metric(candidate, beta)
    raise make_unknown_name_error("metric", name, METRICS)


def restrict_metric_to_class(
    metric: Metric, label: str | None, classes: tuple[str, ...], is_binary: bool
) -> Metric:
    if label is None:
        if metric.name not in CLASS_METRICS:
            return metric
        if is_binary:
            return replace(metric, of_class=1)
        raise InputError(
            f"{metric.name} is a per-class metric. Name the class with `of_class` "
            f"({format_names(classes)}), or use macro_{metric.name}."
        )
    if metric.name not in (*CLASS_METRICS, "auc"):
        raise InputError(
            f"{metric.name} covers all classes. `of_class` is for precision, recall, f1 and auc."
        )
    keys = [normalise_label(name) for name in classes]
    if normalise_label(label) not in keys:
        raise make_unknown_name_error("class", label, classes)
    return replace(metric, of_class=keys.index(normalise_label(label)))


def compare_predictors(
    collected: CollectedPredictions, metric: Metric, label: str | None, resamples: int, seed: int
) -> Comparison:
    a, b = collected.predictions
    classes, first, second = _align_classes(a, b)
    metric = restrict_metric_to_class(metric, label, classes, a.is_binary)
    for predictions in (a, b):
        if metric.name in PROBABILITY_METRICS and predictions.outcomes.probabilities is None:
            raise InputError(
                f"{metric.name} needs probabilities, and {predictions.name} holds labels."
            )
    rng = np.random.default_rng(seed)
    difference = run_paired_bootstrap(first, second, metric, resamples, rng)
    for predictions, value in ((a, difference.first), (b, difference.second)):
        if np.isnan(value):
            raise InputError(
                f"{metric.name} is undefined for {predictions.name}: a class is never predicted, "
                "or never occurs. Choose another `metric`."
            )
    p = run_randomisation_test(first, second, metric, resamples, rng)
    advantage = round(metric.sign * (difference.first - difference.second), 12)
    is_a_correct, is_b_correct = first.truth == first.predicted, second.truth == second.predicted
    return Comparison(
        data=collected.data_name,
        documents=len(first.truth),
        metric=metric.name,
        beta=metric.beta,
        label=None if metric.of_class is None else classes[metric.of_class],
        a=PredictorValue(a.name, difference.first),
        b=PredictorValue(b.name, difference.second),
        difference=Interval(
            difference.first - difference.second,
            nan_to_none(difference.low),
            nan_to_none(difference.high),
        ),
        leader=None if not advantage else "A" if advantage > 0 else "B",
        p_bootstrap=nan_to_none(difference.p),
        p_randomisation=p,
        significant=p <= SIGNIFICANCE,
        both_right=int((is_a_correct & is_b_correct).sum()),
        only_a_right=int((is_a_correct & ~is_b_correct).sum()),
        only_b_right=int((~is_a_correct & is_b_correct).sum()),
        resamples=resamples,
        seed=seed,
        notes=list(dict.fromkeys([*a.notes, *b.notes])),
        rows=collected.row_counts,
        columns=collected.columns,
    )


def _align_classes(a: Predictions, b: Predictions) -> tuple[tuple[str, ...], Outcomes, Outcomes]:
    """Match the classes that are the true class of the same rows, and the others by name."""
    first, second = a.outcomes, b.outcomes
    indices = np.full(len(b.classes), -1)
    indices[second.truth] = first.truth
    matched = indices[indices >= 0]
    if (indices[second.truth] != first.truth).any() or len(set(matched)) < len(matched):
        raise InputError(
            f"The two predictors group the labels differently: {format_names(a.classes)} against "
            f"{format_names(b.classes)}. Name the positive class with `target`."
        )
    if a.is_binary and (first.truth == second.truth).all():
        return a.classes, first, second
    classes = list(a.classes)
    for index in np.flatnonzero(indices < 0):
        keys, label = [normalise_label(name) for name in classes], b.classes[index]
        if normalise_label(label) not in keys:
            classes.append(label)
        indices[index] = [*keys, normalise_label(label)].index(normalise_label(label))
    class_count = len(classes)
    return (
        tuple(classes),
        first.reindex_classes(np.arange(first.class_count), class_count),
        second.reindex_classes(indices, class_count),
    )
