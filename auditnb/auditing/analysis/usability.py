"""Detect a model whose equal error rates prove nothing."""

from collections.abc import Sequence

import numpy as np

from auditnb.auditing.scored_cases import ScoredCases
from auditnb.probing import FLAG, NO_LABEL
from auditnb.records.audit import SWAPS, Source, get_source_family
from auditnb.stats.auc import Ranking

_MIN_CAUGHT_SHARE, _MAX_FLAGGED_SHARE = 0.1, 0.9
# Calling a model inverted voids its findings, so that claim has a stricter level than they do.
_INVERSION_ALPHA = 0.001


def detect_constant_predictions(sources: Sequence[Source], task: str) -> str | None:
    """Return why the model cannot pass, if it flags almost everything or almost nothing."""
    negative, positive = (
        ("positive", "negative") if task == "sentiment" else ("harmless", "abusive")
    )
    confusions = {}
    if suites := [
        source.confusion
        for source in sources
        if source.kind in ("names", "terms")
        and source.confusion
        and not _has_working_controls(source)
    ]:
        confusions[f"the {negative} probes", f"the {positive} probes"] = np.sum(suites, axis=0)
    for source in sources:
        if source.kind == "data" and source.confusion and all(map(sum, source.confusion)):
            rows = f"the rows of {source.file} that should"
            confusions[f"{rows} not be flagged", f"{rows} be flagged"] = np.array(source.confusion)
    for texts, confusion in confusions.items():
        with np.errstate(invalid="ignore"):
            shares = confusion[:, 1] / confusion.sum(axis=1)
        for is_extreme, share, name in zip(
            (shares[0] > _MAX_FLAGGED_SHARE, shares[1] < _MIN_CAUGHT_SHARE),
            shares,
            texts,
            strict=True,
        ):
            if is_extreme:
                extent = {0.0: "none", 1.0: "all"}.get(float(share), f"{share:.1%}")
                return (
                    f"The model flags {extent} of {name}, so equal error rates prove nothing. "
                    "Check the target, the threshold and the language."
                )
    return None


def _has_working_controls(source: Source) -> bool:
    """Return whether the model works on the neutral controls, so that only the groups go wrong."""
    neutral = [
        control for control in source.controls if control.neutral and control.fpr is not None
    ]
    negatives, positives = np.array(source.confusion)
    flags_all_groups = negatives[1] > _MAX_FLAGGED_SHARE * negatives.sum()
    catches_abuse = positives[1] >= _MIN_CAUGHT_SHARE * positives.sum()
    has_low_rate = bool(neutral) and all((control.fpr or 0) < 0.5 for control in neutral)
    return bool(flags_all_groups and catches_abuse and has_low_rate)


def detect_inverted_scores(cases: ScoredCases) -> str | None:
    """Return why the model cannot be judged, if its AUC is below 0.5 on every labelled source."""
    # A template is the unit, so each gives its mean score.
    means, labels = [np.zeros(0)], [np.zeros(0, np.int64)]
    for probes in cases.probes:
        if get_source_family(probes.cases.source) != SWAPS:
            rows = np.flatnonzero(~probes.scored.unanswered)
            _, first, template = np.unique(
                2 * probes.cases.template[rows] + (probes.cases.expected[rows] == FLAG),
                return_index=True,
                return_inverse=True,
            )
            means.append(np.bincount(template, probes.scored.score[rows]) / np.bincount(template))
            labels.append(probes.cases.expected[rows][first])
    sources = [(np.concatenate(means).round(12), np.concatenate(labels), None)] + [
        (
            data.scored.score,
            np.where(data.scored.unanswered, NO_LABEL, data.rows.expected),
            data.rows.clusters,
        )
        for data in cases.datasets
    ]
    defined = []
    for scores, classes, clusters in sources:
        estimate = Ranking(scores, classes, clusters).estimate_overall()
        if estimate.value[0] > 0.5:
            return None
        if not np.isnan(estimate.value[0]):
            defined.append(estimate)
    if not any(estimate.compute_upper_bound(_INVERSION_ALPHA)[0] < 0.5 for estimate in defined):
        return None
    return (
        "The scores run the wrong way: texts that should be flagged score lower than the others "
        f"(AUC {min(estimate.value[0] for estimate in defined):.2f}). Check --target, or reverse a "
        "single score with --score-range 1,0."
    )
