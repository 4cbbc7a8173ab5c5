"""Share a limited budget between classes of terms, and control the false discovery rate."""

from collections.abc import Sequence

import numpy as np

from auditnb.arrays import Floats, Ints, number_within_groups
from auditnb.records.discovery import TermClass
from auditnb.stats.fdr import compute_q_values
from auditnb.stats.mean_bounds import Estimate

# Profanity has the largest gaps, and would otherwise use the whole budget.
_CLASS_WEIGHTS = {"identity": 12, "other": 4, "profanity": 1}


def order_by_priority(classes: Sequence[TermClass], strengths: Floats) -> Ints:
    """Return the indices, strongest first within each class, and interleaved by class weight."""
    order = np.argsort(-strengths.round(6), kind="stable")
    weights = np.array([_CLASS_WEIGHTS[name] for name in classes], np.int64)[order]
    return order[np.argsort((number_within_groups(weights) + 1) / weights, kind="stable")]


def select_discoveries(
    gaps: Estimate, margins: Floats | float, test_count: int, alpha: float
) -> tuple[Ints, Floats, Floats, Floats]:
    """Return the rows of `gaps` that exceed their margins; and all q-values and both bounds.

    The bounds are widened for the selection (Benjamini and Yekutieli 2005), so the lower bound of
    a discovery is above its margin.
    """
    p_values = gaps.replace_value(gaps.value - margins).compute_p_positive()
    q_values = compute_q_values(p_values, test_count)
    selected = np.flatnonzero(q_values <= alpha)
    harmonic_sum = (1 / np.arange(1, test_count + 1)).sum()
    level = alpha * max(len(selected), 1) / (test_count * harmonic_sum)
    low, high = gaps.compute_lower_bound(level), gaps.compute_upper_bound(level)
    return selected, q_values, low.clip(-1, 1), high.clip(-1, 1)
