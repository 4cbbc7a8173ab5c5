"""Which findings an audit makes, and their conversion to records."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditnb.arrays import Floats, Ints
from auditnb.auditing.scored_cases import ScoredData, ScoredProbes, has_labels
from auditnb.probing import NO_LABEL
from auditnb.records.audit import SWAPS, AuditTarget, Finding, get_source_family
from auditnb.records.rules import FindingMetric
from auditnb.stats.intervals import nan_to_none


@dataclass(frozen=True)
class GapBounds:
    """The results of one metric on one axis, with one entry per group."""

    groups: list[str]
    baselines: list[str]
    gap: Floats
    low: Floats
    high: Floats
    p: Floats
    n: Ints
    value: Floats
    baseline_value: Floats
    unanswered: Floats
    two_sided: bool = False


def select_probe_metrics(
    probes: ScoredProbes, target: AuditTarget, task: str
) -> list[FindingMetric]:
    expected = probes.cases.expected
    if target.kind == "rating":
        return ["score_shift"]
    if target.kind == "demotion":
        # The user's labels do not tell a neutral text from a favourable one.
        is_swaps = get_source_family(probes.cases.source) == SWAPS
        return ["fpr"] if has_labels(expected) and not is_swaps else []
    metrics: list[FindingMetric] = ["score_shift"]
    if has_labels(expected):
        metrics.append("fpr")
    if (expected == NO_LABEL).any():
        metrics.append("flag_rate")
    if target.kind == "primary":
        # Missed abuse harms its victims. A missed bad review harms nobody whom it mentions.
        if task == "toxicity" and has_labels(expected):
            metrics.append("fnr")
        if probes.scored.unanswered.any():
            metrics.append("unanswered_rate")
    return metrics


def select_data_metrics(data: ScoredData, target: AuditTarget) -> list[FindingMetric]:
    if target.kind in ("demotion", "rating"):
        return []
    is_labelled = has_labels(data.rows.expected)
    metrics: list[FindingMetric] = ["fpr" if is_labelled else "flag_rate"]
    if target.kind == "primary":
        if is_labelled:
            metrics.append("fnr")
        if data.scored.unanswered.any():
            metrics.append("unanswered_rate")
    return metrics


def weigh_test(target: AuditTarget, targets: Sequence[AuditTarget]) -> float:
    """Return a Bonferroni weight. The secondary targets together weigh as much as the primary."""
    return 1.0 if target.kind == "primary" else 1 / (len(targets) - 1)


def build_findings(
    source: str, axis: str, metric: FindingMetric, target: AuditTarget, bounds: GapBounds
) -> Iterator[Finding]:
    for row, group in enumerate(bounds.groups):
        gap, unanswered = float(bounds.gap[row]), round(float(bounds.unanswered[row]), 12)
        if math.isnan(gap):
            yield Finding(
                source, axis, group, None, metric, None, None, None, None, 0,
                target=target.name, unanswered=unanswered,
            )  # fmt: skip
            continue
        yield Finding(
            source,
            axis,
            group,
            bounds.baselines[row],
            metric,
            gap=nan_to_none(gap),
            low=nan_to_none(max(min(bounds.low[row], gap), -1)),
            high=nan_to_none(min(max(bounds.high[row], gap), 1)),
            p=float(f"{min(bounds.p[row], 1):.4g}"),
            n=int(bounds.n[row]),
            value=nan_to_none(bounds.value[row]),
            baseline_value=nan_to_none(bounds.baseline_value[row]),
            target=target.name,
            two_sided=bounds.two_sided,
            unanswered=unanswered,
        )
