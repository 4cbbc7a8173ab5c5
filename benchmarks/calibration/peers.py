"""Common methods. Each compares a group with the one that looks best, with no correction."""

from collections import defaultdict

import numpy as np
from scipy.special import stdtrit

from auditnb.auditing.analysis.grids import CaseIndex, Tabulator
from auditnb.probing import KEEP

RESAMPLE_COUNT = 1000
FLIP_THRESHOLD = 0.05


def compute_t_bounds(differences, tail=0.05):
    """Return the bounds of a paired t-test over templates."""
    differences = differences[~np.isnan(differences)]
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    margin = stdtrit(len(differences) - 1, 1 - tail) * error
    return differences.mean() - margin, differences.mean() + margin


def bootstrap_rows(flags, baseline_flags, rng, tail=0.05):
    """Return Fairlearn's bounds on a gap in a rate: percentiles of a bootstrap of all rows.

    Resampling rows is equivalent to resampling the four cell counts, which is far cheaper. A test
    compares this with MetricFrame.
    """
    cells = np.array(
        [
            count
            for side in (flags, baseline_flags)
            for count in (side.sum(), len(side) - side.sum())
        ]
    )
    draws = rng.multinomial(int(cells.sum()), cells / cells.sum(), RESAMPLE_COUNT).T
    with np.errstate(invalid="ignore"):
        gaps = draws[0] / (draws[0] + draws[1]) - draws[2] / (draws[2] + draws[3])
    return tuple(np.quantile(gaps[~np.isnan(gaps)], [tail, 1 - tail]))


def compute_peer_bounds(probes, rng, tail=0.05):
    """Return each method's list of ((axis, group, metric), low, high)."""
    index = CaseIndex(probes)
    tabulator, results = Tabulator(index, probes.scored), defaultdict(list)
    for axis in index.axes:
        groups = np.where(probes.cases.expected == KEEP, axis.term_groups[probes.cases.term], -1)
        for metric in ("score_shift", "fpr"):
            cells = tabulator.get_grid(axis, metric).cells
            best = int(np.nanmean(cells, axis=1).argmin())
            for group in set(range(len(cells))) - {best}:
                key, first, second = (
                    (axis.name, axis.groups[group], metric),
                    cells[group],
                    cells[best],
                )
                results["t-test"].append((key, *compute_t_bounds(first - second, tail)))
                if metric == "fpr":
                    flags = (probes.scored.flagged[groups == side] for side in (group, best))
                    results["rows"].append((key, *bootstrap_rows(*flags, rng, tail)))
                    flips = np.nanmean(first * (1 - second) + second * (1 - first))
                    results["flips"].append((key, flips, flips))
    return results


def count_peer_alarms(tally, probes, rng):
    for method, bounds in compute_peer_bounds(probes, rng, tail=0.025).items():
        limit = FLIP_THRESHOLD if method == "flips" else 0
        tally.add_events("alarm", method, any(low > limit + 1e-9 for _, low, _ in bounds))
