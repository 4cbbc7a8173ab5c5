"""Convert estimates to `Measure` records."""

import math
from collections.abc import Iterable

from auditnb.records.audit import Measure
from auditnb.records.metrics import get_metric
from auditnb.stats.fairness_summaries import Summary
from auditnb.stats.intervals import nan_to_none, to_intervals
from auditnb.stats.mean_bounds import Estimate


def build_measures(
    source: str,
    axis: str,
    groups: Iterable[str],
    metric: str,
    estimate: Estimate,
    counts: Iterable[int],
) -> list[Measure]:
    intervals = to_intervals(estimate, *get_metric(metric).value_range)
    return [
        Measure(source, axis, group, metric, interval.value, interval.low, interval.high, int(n))
        for group, interval, n in zip(groups, intervals, counts, strict=True)
    ]


def build_measure(
    source: str, axis: str, group: str, metric: str, summary: Summary, count: int
) -> Measure:
    value, low, high = (None, None, None) if math.isnan(summary[0]) else map(nan_to_none, summary)
    return Measure(source, axis, group, get_metric(metric).name, value, low, high, int(count))
