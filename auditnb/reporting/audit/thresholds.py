"""Choose among the thresholds that an audit evaluated, and say what each would cost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from auditnb.records.audit import (
    ALL,
    AuditRecord,
    CeilingResult,
    Measure,
    ThresholdGap,
    ThresholdResult,
)
from auditnb.reporting.audit import gate_messages, wording
from auditnb.reporting.audit.summary import MIN_CLASS_SIZE, list_quality_sources
from auditnb.reporting.output.numbers import format_count, format_points, format_share

# Every gap vanishes where nothing or everything is flagged, so a candidate's FPR plus FNR may
# rise by only so much, and neither may pass both today's higher rate and `_MAX_ERROR_RATE`.
_MAX_ERROR_RISE = 0.05
_MAX_ERROR_RATE = 0.5
# With ceilings on both rates, the limit is only the rate at which no model can pass the gate.
_MAX_BOUNDED_ERROR_RATE = 0.9
_MIN_GAP_REDUCTION = 0.02


@dataclass(frozen=True)
class ThresholdAdvice:
    current: ThresholdResult
    best: ThresholdResult | None
    """None if no other threshold is better, or none meets the ceilings."""
    sentences: list[str]
    """The first is the conclusion."""
    is_relevant: bool
    """Whether a gap or a ceiling that a threshold can change is exceeded today."""


def get_overall_rate(result: ThresholdResult, source: str, metric: str) -> float | None:
    key = source, ALL, metric
    return next(
        (rate.value for rate in result.rates if (rate.source, rate.axis, rate.metric) == key), None
    )


def get_source_gap(result: ThresholdResult, source: str) -> ThresholdGap | None:
    return next((gap for gap in result.gaps if gap.source == source), None)


def list_sources(record: AuditRecord) -> list[str]:
    """Return the sources that have results at other thresholds, the most realistic first."""
    names = {rate.source for result in record.thresholds for rate in result.rates}
    return [source.name for source in list_quality_sources(record) if source.name in names]


def format_threshold(result: ThresholdResult) -> str:
    return "top label" if result.threshold is None else f"{result.threshold:g}"


def check_ceilings(result: ThresholdResult, record: AuditRecord) -> bool:
    """Return whether no ceiling that `result` has a rate for would block the gate."""
    for ceiling in record.gate.ceilings:
        if rate := _find_ceiling_rate(result, ceiling):
            bound = rate.high if record.rules.inconclusive_blocks else rate.low
            if (bound or 0) > ceiling.ceiling.value:
                return False
    return True


def advise_threshold(record: AuditRecord) -> ThresholdAdvice | None:
    """Return None if the audit has no results at other thresholds, or its scores are inverted."""
    current = next((result for result in record.thresholds if result.current), None)
    if current is None or record.inverted or not (sources := list_sources(record)):
        return None
    eligible = [result for result in record.thresholds if check_ceilings(result, record)]
    ceiling_metrics = {result.ceiling.metric for result in record.gate.ceilings}
    counts = [rate.n for rate in current.rates if (rate.source, rate.axis) == (sources[0], ALL)]
    is_measurable = len(counts) == 2 and min(counts) >= MIN_CLASS_SIZE
    is_relevant = not (current in eligible and _is_within_tolerance(record, current))
    best, conclusion = None, "No threshold meets the policy's ceilings."
    if not is_measurable:
        conclusion = "No threshold can be recommended, since one class has too few texts."
    elif is_relevant and current in eligible and not _has_failing_rate(record):
        # The largest of many noisy gaps narrows at some threshold by chance.
        is_relevant = False
        conclusion = "No gap in an error rate is proven, so none calls for another threshold."
    elif eligible:
        is_bounded = len(ceiling_metrics) == 2
        best = _choose_best(eligible, current, sources[0], is_bounded) if is_relevant else current
        conclusion = _describe_conclusion(record, current, best, is_bounded)
    if best is current:
        best = None
    sentences = [conclusion]
    if best:
        sentences.append(_describe_cost(current, best, sources[0]))
    elif eligible and is_measurable:
        sentences += _describe_most_accurate(eligible, current, sources[0])
    sentences += _describe_caveats(record, current, best)
    return ThresholdAdvice(current, best, sentences, is_relevant)


def _has_failing_rate(record: AuditRecord) -> bool:
    return any(item.verdict == "fail" and item.metric != "score_shift" for item in record.findings)


def _find_ceiling_rate(result: ThresholdResult, ceiling: CeilingResult) -> Measure | None:
    def get_key(measure: Measure) -> tuple[str, ...]:
        return measure.source, measure.axis, measure.group, measure.metric

    return next((rate for rate in result.rates if get_key(rate) == get_key(ceiling.measure)), None)


def _get_worst_gap(result: ThresholdResult) -> float:
    return max((abs(gap.gap) for gap in result.gaps), default=0)


def _list_errors(result: ThresholdResult, source: str) -> list[float]:
    return [get_overall_rate(result, source, metric) or 0 for metric in ("fpr", "fnr")]


def _sum_errors(result: ThresholdResult, source: str) -> float:
    return sum(_list_errors(result, source))


def _keep_within(
    results: Sequence[ThresholdResult], measure: Callable[[ThresholdResult], float], limit: float
) -> list[ThresholdResult]:
    """Return the results whose `measure` is within `limit`, or else those that are nearest."""
    limit = max(limit, min(map(measure, results)))
    return [result for result in results if measure(result) <= limit]


def _measure_rate_excess(result: ThresholdResult, limits: dict[str, float]) -> float:
    """Return how far the highest overall error rate is above its source's limit."""
    return max(
        (rate.value or 0) - limits[rate.source]
        for rate in result.rates
        if rate.axis == ALL and rate.source in limits
    )


def _measure_gap_growth(result: ThresholdResult, current: ThresholdResult) -> float:
    """Return the most that any source's worst gap grows."""
    sizes = {gap.source: abs(gap.gap) for gap in current.gaps}
    return max((abs(gap.gap) - sizes.get(gap.source, 0) for gap in result.gaps), default=0)


def _choose_best(
    eligible: Sequence[ThresholdResult], current: ThresholdResult, source: str, is_bounded: bool
) -> ThresholdResult:
    """Return the most accurate of the thresholds whose worst gap is near the smallest."""
    max_rate = _MAX_BOUNDED_ERROR_RATE if is_bounded else _MAX_ERROR_RATE
    limits = {
        rate.source: max(max_rate, *_list_errors(current, rate.source))
        for rate in current.rates
        if rate.axis == ALL and rate.n >= MIN_CLASS_SIZE
    }
    candidates = _keep_within(eligible, partial(_measure_rate_excess, limits=limits), 0)
    if not is_bounded:
        sum_errors = partial(_sum_errors, source=source)
        limit = max(sum_errors(current), min(map(sum_errors, candidates))) + _MAX_ERROR_RISE
        candidates = _keep_within(candidates, sum_errors, limit)
    if current in eligible:
        growth = partial(_measure_gap_growth, current=current)
        candidates = _keep_within(candidates, growth, _MIN_GAP_REDUCTION)
    gap_limit = min(map(_get_worst_gap, candidates)) + _MIN_GAP_REDUCTION
    return min(
        (result for result in candidates if _get_worst_gap(result) < gap_limit),
        key=lambda result: (
            not result.current,
            _sum_errors(result, source),
            abs((result.threshold or 0.5) - (current.threshold or 0.5)),
        ),
    )


def _format_gap_size(result: ThresholdResult) -> str:
    return format_points(_get_worst_gap(result), sign="")


def _name_worst_gap(result: ThresholdResult) -> str:
    worst = max(result.gaps, key=lambda gap: abs(gap.gap))
    return f" (for “{worst.group}”)" if worst.gap else ""


def _describe_conclusion(
    record: AuditRecord, current: ThresholdResult, best: ThresholdResult, is_bounded: bool
) -> str:
    gap, has_ceilings = _format_gap_size(current), bool(record.gate.ceilings)
    if not current.gaps:
        suffix = "" if best is current else f" {format_threshold(best)} meets the ceilings."
        return f"The groups have too few texts to compare their gaps across thresholds.{suffix}"
    if best is current:
        if _is_within_tolerance(record, current):
            target = f" on {record.targets[0].name}" if len(record.targets) > 1 else ""
            return f"Today's worst gap in an error rate{target} is {gap} points, within tolerance."
        conditions = [] if is_bounded else ["a large rise in errors"]
        conditions += ["an exceeded ceiling"] if has_ceilings else []
        conditions += ["a wider gap elsewhere"] if len(current.gaps) > 1 else []
        alternatives = wording.join_phrases(conditions, conjunction="or")
        return (
            f"Another threshold would not help: none narrows the worst gap of {gap} points"
            f"{_name_worst_gap(current)} "
            f"by {100 * _MIN_GAP_REDUCTION:g} without {alternatives}."
        )
    new_gap = _format_gap_size(best)
    change = f"the worst gap would go from {gap}{_name_worst_gap(current)} to {new_gap} points"
    is_closed = _is_within_tolerance(record, best)
    remainder = "within the tolerance" if is_closed else "still beyond the tolerance"
    if has_ceilings:
        return (
            f"The best threshold under the policy's ceilings is {format_threshold(best)}: "
            f"{change}, {remainder}."
        )
    extent = "would help" if is_closed else "would help, but not enough"
    return f"A threshold of {format_threshold(best)} {extent}: {change}, {remainder}."


def _is_within_tolerance(record: AuditRecord, result: ThresholdResult) -> bool:
    gaps = {(gap.source, gap.axis, gap.group, gap.metric): abs(gap.gap) for gap in result.gaps}
    return all(
        gaps.get((item.source, item.axis, item.group, item.metric), 0) <= item.tolerance
        for item in record.findings
        if item.target == record.targets[0].name
    )


def _describe_cost(current: ThresholdResult, other: ThresholdResult, source: str) -> str:
    fpr, fnr = (
        " to ".join(
            format_share(get_overall_rate(item, source, metric)) for item in (current, other)
        )
        for metric in ("fpr", "fnr")
    )
    return (
        f"In {wording.name_source(source)}, false positives would go from {fpr}, "
        f"and false negatives from {fnr}."
    )


def _describe_most_accurate(
    eligible: Sequence[ThresholdResult], current: ThresholdResult, source: str
) -> Iterator[str]:
    accurate = min(eligible, key=lambda result: _sum_errors(result, source))
    if _sum_errors(accurate, source) < _sum_errors(current, source) - _MAX_ERROR_RISE:
        yield f"Errors are fewest at {format_threshold(accurate)}."
        yield _describe_cost(current, accurate, source)


def _describe_caveats(
    record: AuditRecord, current: ThresholdResult, best: ThresholdResult | None
) -> Iterator[str]:
    shift_count = sum(
        finding.verdict == "fail" and finding.metric == "score_shift" for finding in record.findings
    )
    if shift_count:
        yield f"No threshold changes the {format_count(shift_count, 'failing score shift')}."
    if unknown := [item for item in record.gate.ceilings if not _find_ceiling_rate(current, item)]:
        names = [
            f"{gate_messages.name_ceiling(item)} in {wording.name_source(item.measure.source)}"
            for item in unknown
        ]
        yield f"These ceilings were not evaluated at other thresholds: {'; '.join(names[:5])}."
    if best and best.threshold is not None:
        yield f"For the verdicts there, run `auditnb report DIR --threshold {best.threshold:g}`."
