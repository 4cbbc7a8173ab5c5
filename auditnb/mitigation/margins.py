"""A model's decision as a margin in log-odds, so that remedies can be compared at equal recall."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from auditnb.arrays import Bools, Floats
from auditnb.scoring import ModelInfo, Scores, Target, compute_target_scores
from auditnb.scoring.decisions import flag_texts, resolve_threshold
from auditnb.scoring.remedy import find_target_columns

_MAX_MARGIN = 100
_MAX_SHIFT_COST = 0.05
# Keeps a shifted row's probability off the threshold, where rounding would decide.
_MIN_CLEARANCE = 1e-6


@dataclass(frozen=True)
class DecisionRule:
    target: Target
    threshold: float | None
    """The user's threshold. None leaves the decision to the model."""

    def resolve_threshold(self, scores: Scores, info: ModelInfo) -> float | None:
        return resolve_threshold(
            scores, self.target, info.multi_label, self.threshold, info.threshold
        )

    def flag_texts(self, scores: Scores, info: ModelInfo) -> Bools:
        return flag_texts(scores, self.target, info.multi_label, self.threshold, info.threshold)

    def compute_margins(self, scores: Scores, info: ModelInfo) -> Floats:
        """Return log-odds that are at least 0 for a flagged text, and NaN for an unanswered one."""
        threshold = self.resolve_threshold(scores, info)
        with np.errstate(divide="ignore", invalid="ignore"):
            if threshold is None:
                logs = np.log(scores.probabilities)
                is_target = find_target_columns(scores.labels, self.target)
                margins = logs[:, is_target].max(axis=1) - logs[:, ~is_target].max(axis=1)
            else:
                log_odds = compute_target_scores(scores, self.target, info.multi_label)[1]
                margins = log_odds - special.logit(min(threshold, 1 - 1e-15))
        magnitudes = np.abs(margins).clip(1e-12, _MAX_MARGIN)
        return np.where(self.flag_texts(scores, info), magnitudes, -magnitudes)


def find_usable_shift(
    margins: Floats, is_target: Bools, baseline_flags: Bools, max_cost: float
) -> float:
    """Return the shift to the recall of `baseline_flags`, or 0 if it costs too much macro F1.

    A masked text that was abusive only through its term scores like a harmless one, so flagging
    it again can take a shift that flags almost everything.
    """
    shift = find_equal_recall_shift(margins[is_target], int(baseline_flags[is_target].sum()))
    baseline, unshifted, shifted = (
        _compute_macro_f1(is_target, flags)
        for flags in (baseline_flags, margins >= 0, margins + shift >= 0)
    )
    is_too_costly = shifted < min(unshifted, baseline - max(max_cost, _MAX_SHIFT_COST))
    return 0.0 if shift > 0 and is_too_costly else shift


def _compute_macro_f1(is_target: Bools, flags: Bools) -> float:
    doubled_correct = 2 * np.bincount(is_target[flags == is_target], minlength=2)
    return float((doubled_correct / (doubled_correct + (flags != is_target).sum())).mean())


def find_equal_recall_shift(target_margins: Floats, flagged_count: int) -> float:
    """Return the smallest shift of `target_margins` that flags `flagged_count` of them.

    Where margins are tied, the nearest attainable count is used.
    """
    values, counts = np.unique(target_margins[~np.isnan(target_margins)], return_counts=True)
    # Cut i lies between values[i - 1] and values[i], and flags values[i:].
    flagged_counts = counts.sum() - np.concatenate([[0], counts.cumsum()])
    bounds = np.concatenate([[-np.inf], values, [np.inf]])
    clearances = np.minimum(_MIN_CLEARANCE, np.diff(bounds) / 2)
    cuts = np.minimum(np.maximum(0, bounds[:-1] + clearances), bounds[1:] - clearances)
    cuts[(bounds[:-1] < 0) & (bounds[1:] >= 0)] = 0
    best = np.lexsort((np.abs(cuts), np.abs(flagged_counts - flagged_count)))[0]
    return 0.0 - float(cuts[best])
