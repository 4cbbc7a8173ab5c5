"""Select a remedy. Held-out rows exclude and rank the remedies; the probes only break ties."""

import math
from collections.abc import Callable, Sequence

from auditnb.records.interval import Interval
from auditnb.records.mitigation import PairedEstimate, Remedy, Trial

# Tied scores can keep a remedy this far from equal recall.
_MAX_RECALL_LOSS = 0.02

type GapComparison = Callable[[Remedy, Remedy], Interval]
"""Returns the paired change in the ranking gap from one remedy to another."""


def get_ranking_gap(trial: Trial) -> PairedEstimate:
    """Return the mean gap or, if no group has enough rows for it, the harmed groups' gap."""
    return trial.mean_gap or trial.gap


def find_objection(trial: Trial, baseline: Trial, max_cost: float) -> str | None:
    recall = trial.recall.change if trial.recall else Interval(0.0)
    if (recall.high or 0) < 0 or (recall.value or 0) < -_MAX_RECALL_LOSS:
        return (
            f"It lowers recall by {_format_points(recall)}, and no usable shift of the model's "
            "scores restores it."
        )
    for estimate in (get_ranking_gap(trial), trial.gap):
        # A negative gap that moves towards 0 is not widened.
        if (estimate.change.low or 0) > 0 and (estimate.value.value or 0) > 0:
            return f"It widens the gap on held-out rows by {_format_points(estimate.change)}."
    if trial.failing > baseline.failing and _get_probe_gap(trial) >= _get_probe_gap(baseline):
        return (
            f"It raises the failing findings on the probes from {baseline.failing:,} to "
            f"{trial.failing:,}, and does not narrow their worst gap."
        )
    if -(trial.macro_f1.change.value or 0) > max_cost:
        cost = _format_points(trial.macro_f1.change)
        objection = f"It costs {cost} of macro F1, and the limit is {100 * max_cost:g}."
        if _is_helpful(trial, baseline):
            objection += f" For that, it {_describe_gain(trial)}."
        return objection
    return None


def recommend_remedy(
    trials: Sequence[Trial], max_cost: float, compare_gaps: GapComparison
) -> tuple[Remedy, str]:
    """Return the remedy and the reason. The first of `trials` is the baseline."""
    baseline = trials[0]
    if baseline.mean_gap is None and baseline.gap.value.value is None:
        return "none", "Too few harmless rows mention a harmed group to judge a remedy."
    helpful = [trial for trial in trials[1:] if _is_helpful(trial, baseline)]
    if not helpful and not baseline.failing and (baseline.gap.value.low or 0) <= 0:
        return "none", "No group fails the probes, and held-out rows show no gap."
    if not helpful:
        return "none", "No remedy is shown to narrow the gap on held-out rows."
    candidates = [trial for trial in helpful if not find_objection(trial, baseline, max_cost)]
    if not candidates:
        return "none", "Every remedy that narrows the gap on held-out rows is ruled out."
    candidates = list(filter(_is_gain_significant, candidates)) or candidates
    best = min(candidates, key=lambda trial: abs(get_ranking_gap(trial).value.value or 0))
    tied = [
        trial for trial in candidates if (compare_gaps(best.remedy, trial.remedy).low or 0) <= 0
    ]
    selected = min(
        tied,
        key=lambda trial: (
            trial.failing,
            _get_probe_gap(trial),
            abs(get_ranking_gap(trial).value.value or 0),
        ),
    )
    reason = f"On held-out rows, at equal recall, it {_describe_gain(selected)}."
    if not _is_gain_significant(selected):
        reason += " That could be chance, but it also removes failures on the probes."
    if len(tied) > 1:
        reason += " Of the remedies that those rows cannot tell apart, it does best on the probes."
    return selected.remedy, reason


def describe_forgone_gain(
    trials: Sequence[Trial], max_cost: float, compare_gaps: GapComparison
) -> str | None:
    """Describe the remedy that would be recommended but for `max_cost`, if there is one."""
    remedy = recommend_remedy(trials, math.inf, compare_gaps)[0]
    trial = next(trial for trial in trials if trial.remedy == remedy)
    cost = -(trial.macro_f1.change.value or 0)
    if cost <= max_cost:
        return None
    return (
        f"Raising the cost limit to {math.ceil(1000 * cost) / 1000:g} would allow the remedy "
        f"{remedy}, which {_describe_gain(trial)} for {100 * cost:.1f} points of macro F1."
    )


def _list_gains(trial: Trial) -> list[tuple[str, float, float, bool]]:
    """Return each narrowed gap's name, old and new values, and whether it is significant."""
    gains = []
    for name, estimate in (("mean gap", trial.mean_gap), ("harmed groups' gap", trial.gap)):
        if estimate and estimate.value.value is not None:
            after = estimate.value.value
            before = after - (estimate.change.value or 0)
            if abs(after) < before:
                gains.append((name, before, after, (estimate.change.high or 0) < 0))
    return gains


def _is_gain_significant(trial: Trial) -> bool:
    return any(is_significant for *_, is_significant in _list_gains(trial))


def _is_helpful(trial: Trial, baseline: Trial) -> bool:
    """A gain on held-out rows that is not significant counts only if the probes agree."""
    is_corroborated = bool(_list_gains(trial)) and trial.failing < baseline.failing
    return _is_gain_significant(trial) or is_corroborated


def _describe_gain(trial: Trial) -> str:
    name, before, after, _ = max(_list_gains(trial), key=lambda gain: gain[-1])
    return (
        f"narrows the {name} in false positives from {100 * before:.1f} to "
        f"{100 * after:z.1f} points"
    )


def _get_probe_gap(trial: Trial) -> float:
    return (trial.worst.gap.value or 0) if trial.worst else 0


def _format_points(change: Interval) -> str:
    return f"{100 * abs(change.value or 0):.1f} points"
