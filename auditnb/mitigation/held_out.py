"""Evaluate a remedy on held-out rows, paired with the model that has no remedy."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.defaults import SEED
from auditnb.records.interval import Interval
from auditnb.records.mitigation import PairedEstimate, Setback
from auditnb.stats.classification import bootstrap_metrics, compute_confusion_matrix
from auditnb.stats.intervals import ALPHA, nan_to_none, to_intervals
from auditnb.stats.mean_bounds import Estimate
from auditnb.stats.paired_tests import Metric, Outcomes, run_paired_bootstrap
from auditnb.stats.rates import Rate

_RESAMPLE_COUNT = 4000
_MEAN_GAP_RESAMPLE_COUNT = 1000


class PairedPredictions:
    """Two models' flags on the same rows. `harmed_rows` are those that mention a harmed group."""

    def __init__(self, is_target: Bools, before: Bools, after: Bools, harmed_rows: Ints) -> None:
        self._is_target, self._flags, self._harmed_rows = is_target, (before, after), harmed_rows
        row_masks = {
            "fpr": ~is_target,
            "fnr": is_target,
            "recall": is_target,
            "accuracy": np.ones(len(is_target), bool),
        }
        self._rates = {}
        for metric, rows in row_masks.items():
            old, new = (
                np.where(rows, (flags == is_target) == (metric in ("accuracy", "recall")), np.nan)
                for flags in self._flags
            )
            self._rates[metric] = (
                Rate(old, None),
                Rate(new, None),
                Rate(new - old, None, lower_limit=-1),
            )

    def estimate_rate(self, metric: str, rows: Ints | None = None) -> PairedEstimate:
        new, change = (
            (rate.estimate_overall() if rows is None else rate.estimate_within([rows]))[0]
            for rate in self._rates[metric][1:]
        )
        return _build_paired_estimate(new, change, minimum=0)

    def estimate_gap(self, rows: Ints | None = None) -> PairedEstimate:
        """Return the FPR of `rows`, by default the harmed rows, minus that of the other rows."""
        rows = self._harmed_rows if rows is None else rows
        new, change = (
            rate.estimate_within([rows])[0] - rate.estimate_outside([rows])[0]
            for rate in self._rates["fpr"][1:]
        )
        return _build_paired_estimate(new, change, minimum=-1)

    def estimate_mean_gap(self, groups: Sequence[Ints], seed: int = SEED) -> PairedEstimate | None:
        """Return the mean absolute FPR gap of `groups`, with paired bootstrap intervals.

        Each of `groups` must have a non-target row, and must not have all of them.
        """
        if not groups:
            return None
        columns = np.zeros((len(self._is_target), len(groups) + 2), bool)
        for index, rows in enumerate(groups):
            columns[rows, index] = True
        columns[:, -2:] = np.column_stack(self._flags)
        # Rows with the same groups and flags are interchangeable, so only counts are resampled.
        columns = columns[~self._is_target]
        packed = np.packbits(columns, axis=1)
        _, first_rows, counts = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_counts=True
        )
        members, flags = np.hsplit(columns[first_rows].astype(float), [len(groups)])
        resampled = np.random.default_rng(seed).multinomial(
            len(columns), counts / len(columns), _MEAN_GAP_RESAMPLE_COUNT
        )
        weights = np.vstack([counts, resampled]).astype(float)
        sizes = weights @ members

        def compute_mean_gaps(cell_flags: Floats) -> Floats:
            inside, total = weights @ (members * cell_flags[:, None]), weights @ cell_flags
            outside_rates = (total[:, None] - inside) / (len(columns) - sizes).clip(1)
            gaps: Floats = np.abs(inside / sizes.clip(1) - outside_rates).mean(axis=1)
            return gaps

        old, new = map(compute_mean_gaps, flags.T)
        value = _summarise_resamples(new)
        return PairedEstimate(
            replace(value, low=max(value.low or 0, 0.0)), _summarise_resamples(new - old)
        )

    def estimate_macro_f1(self, seed: int = SEED) -> PairedEstimate:
        labels, rng = self._is_target.astype(np.int64), np.random.default_rng(seed)
        old, new = (Outcomes(2, labels, flags.astype(np.int64)) for flags in self._flags)
        confusion = compute_confusion_matrix(labels, new.predicted, 2)
        bounds = bootstrap_metrics(confusion, 1, rng)["macro_f1"]
        change = run_paired_bootstrap(new, old, Metric("macro_f1"), _RESAMPLE_COUNT, rng)
        return PairedEstimate(
            Interval(*(nan_to_none(bound.item()) for bound in bounds)),
            Interval(*map(nan_to_none, (change.first - change.second, change.low, change.high))),
        )

    def find_setbacks(self, groups: Mapping[str, Ints]) -> Iterator[Setback]:
        """Yield each error rate that rose significantly, with Bonferroni correction over
        `groups`.
        """
        pooled_subsets = {
            "all rows": np.arange(len(self._is_target)),
            "rows that mention a harmed group": self._harmed_rows,
        }
        group_subsets = {f"rows that mention {name}": rows for name, rows in groups.items()}
        is_changed = self._flags[0] != self._flags[1]
        for subsets, tail_probability in (
            (pooled_subsets, ALPHA / 2),
            (group_subsets, ALPHA / 2 / max(len(group_subsets), 1)),
        ):
            for name, rows in subsets.items():
                for metric in ("fpr", "fnr") if is_changed[rows].any() else ():
                    old, new, change = (
                        rate.estimate_within([rows])[0] for rate in self._rates[metric]
                    )
                    if change.compute_lower_bound(tail_probability)[0] > 0:
                        old_rate, new_rate = (
                            round(float(estimate.value[0]), 12) for estimate in (old, new)
                        )
                        yield Setback(name, metric, old_rate, new_rate, to_intervals(change, -1)[0])


def _build_paired_estimate(value: Estimate, change: Estimate, minimum: float) -> PairedEstimate:
    return PairedEstimate(to_intervals(value, minimum)[0], to_intervals(change, -2, 2)[0])


def _summarise_resamples(values: Floats) -> Interval:
    """Return `values[0]` with a percentile interval of the resamples that follow it.

    Resampling noise inflates an absolute gap, so the interval is extended to contain the
    reflected one too (the basic bootstrap interval).
    """
    value = values[0]
    low, high = np.quantile(values[1:], [ALPHA / 2, 1 - ALPHA / 2])
    bounds = (value, min(low, 2 * value - high), max(high, 2 * value - low))
    return Interval(*(round(float(bound), 12) for bound in bounds))
