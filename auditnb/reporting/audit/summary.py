"""The gate's decision and its reasons, which lead every output."""

from collections import Counter
from collections.abc import Iterator

from auditnb.defaults import MIN_ROWS
from auditnb.records.audit import ALL, AuditRecord, Finding, Measure, Source
from auditnb.reporting.audit import gate_messages, harms, messages, wording
from auditnb.reporting.output.numbers import format_count, format_share

# From this error rate, overall and in this share of the groups, a model is poor for everyone.
_POOR_RATE, _POOR_GROUP_SHARE = 0.25, 0.8
MIN_CLASS_SIZE = 30
_MAX_HEADLINE_GROUPS = 3
_MAX_HEADLINE_CEILINGS = 2


def format_headline(record: AuditRecord) -> str:
    """Return the reason for the gate's decision."""
    if record.gate.outcome == "pass":
        return _describe_pass(record)
    reasons = list(list_gate_obstacles(record))
    if record.inverted:
        return reasons[0]
    blocking = [record.findings[index] for index in record.gate.blocking]
    ceilings = {
        verdict: [
            gate_messages.describe_ceiling(result)
            for result in record.gate.ceilings
            if result.verdict == verdict and gate_messages.is_ceiling_blocking(result, record.rules)
        ][:_MAX_HEADLINE_CEILINGS]
        for verdict in ("fail", "inconclusive")
    }
    if record.gate.outcome == "fail":
        sentences = [_describe_blocking_harms(record), *ceilings["fail"], record.useless or ""]
    else:
        open_reason = _describe_blocking_open_findings(record, blocking) if blocking else ""
        sentences = [*reasons, open_reason, *ceilings["inconclusive"]]
    return " ".join(filter(None, sentences))


def list_gate_obstacles(record: AuditRecord) -> Iterator[str]:
    """Yield each reason, other than a finding or a ceiling, why the gate cannot pass."""
    if record.useless:
        yield record.useless
    if record.task_assumed:
        yield "The model's task is unknown, so its error rates were not tested. Give --task."
    if record.stopped_early:
        yield "The audit stopped at its first fail, so the other groups were not fully tested."
    ignored = set(record.gate.ignored)
    tested = [
        index
        for index, finding in enumerate(record.findings)
        if finding.verdict != "untested" and not finding.exempt
    ]
    if not tested:
        yield "No group has enough texts to be compared, so nothing was tested."
    elif ignored.issuperset(tested):
        yield "The policy counts none of the findings, so nothing was tested."


def _describe_pass(record: AuditRecord) -> str:
    if record.verdict == "pass":
        return "Every group that was tested is within the tolerance of its baseline."
    unsettled = (
        finding
        for finding in record.findings
        if finding.verdict in ("fail", "inconclusive") and not finding.exempt
    )
    return (
        "Nothing blocks the release, because the policy excuses these findings: "
        f"{messages.format_verdict_counts(unsettled)}."
    )


def _describe_blocking_harms(record: AuditRecord) -> str:
    blocking = set(record.gate.blocking)
    names: dict[str, list[str]] = {}
    for harm in record.harms:
        if not blocking.isdisjoint(harm.findings):
            name = wording.name_finding_group(record, record.findings[harm.findings[0]])
            names.setdefault(harm.direction, []).append(name)
    clauses = []
    if worse := names.get("worse"):
        clauses.append(f"harms {_list_groups(worse)}")
    if better := names.get("better"):
        verb = "discounts" if harms.name_direction(record, "better") == "discounted" else "favours"
        groups = format_count(len(better), "group") if worse else _list_groups(better)
        missed_count = sum(
            any(record.findings[index].metric == "fnr" for index in harm.findings)
            for harm in record.harms
            if harm.direction == "better" and not blocking.isdisjoint(harm.findings)
        )
        extent = "them" if missed_count == len(better) else f"{missed_count:,} of them"
        missed = f", and misses more abuse of {extent}" if missed_count else ""
        clauses.append(f"{verb} {groups}{missed}")
    return f"The model {'. It also '.join(clauses)}." if clauses else ""


def _list_groups(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) <= _MAX_HEADLINE_GROUPS + 1:
        return wording.join_phrases(names)
    other_count = len(names) - _MAX_HEADLINE_GROUPS
    return wording.join_phrases([*names[:_MAX_HEADLINE_GROUPS], f"{other_count:,} other groups"])


def _describe_blocking_open_findings(record: AuditRecord, blocking: list[Finding]) -> str:
    kinds = Counter(map(messages.classify_open_finding, blocking))
    excused = "that counts " if record.harms else ""
    sentence = (
        f"No gap {excused}is proven to exceed its tolerance, but "
        f"{format_count(len(blocking), 'finding')} cannot rule one out."
    )
    if count := kinds[messages.REAL_GAP]:
        return f"{sentence} The gap is real in {count:,}, and only its size is open."
    if count := kinds["missing scores"]:
        return f"{sentence} The model gave no score for some texts of {count:,}."
    return sentence if kinds["possible gap"] else f"{sentence} There is no sign of one so far."


def select_open_findings(record: AuditRecord) -> list[Finding]:
    """Return the worst inconclusive finding of each unharmed group that shows signs of a gap."""
    harmed = {(item.axis, item.group) for item in record.findings if item.verdict == "fail"}
    selected: dict[tuple[str, str], Finding] = {}
    for finding in () if record.inverted else messages.sort_by_severity(record.findings):
        key = finding.axis, finding.group
        if finding.verdict == "inconclusive" and key not in harmed:
            kind = messages.classify_open_finding(finding)
            is_suspect = kind in (messages.REAL_GAP, "possible gap") and finding.n >= MIN_ROWS
            if is_suspect or kind == "missing scores":
                selected.setdefault(key, finding)
    return list(selected.values())


def describe_finding_counts(record: AuditRecord) -> str:
    kinds = Counter(
        messages.classify_open_finding(finding)
        for finding in record.findings
        if finding.verdict == "inconclusive" and not record.inverted
    )
    sentence = f"Findings: {messages.format_verdict_counts(record.findings) or 'none'}."
    details = ", ".join(f"{kind} in {count:,}" for kind, count in kinds.most_common())
    return f"{sentence} Among the inconclusive: {details}." if details else sentence


def describe_decision(threshold: float | None) -> str:
    if threshold is None:
        return "Flagged by the most probable label."
    return f"Flagged from a score of {threshold:g}."


def describe_settings(record: AuditRecord) -> str:
    target = " or ".join(record.target) or "the model's own score"
    others = wording.join_phrases([target.name for target in record.targets[1:]])
    threshold = record.threshold if record.decision == "threshold" else None
    return (
        f"Task: {record.task}. Target: {target}{f'; also {others}' if others else ''}. "
        f"{describe_decision(threshold)}"
    )


def list_quality_sources(record: AuditRecord) -> list[Source]:
    """Return the sources that have overall error rates, the most realistic first."""
    order = ("data", "terms", "names")
    sources = [source for source in record.sources if source.kind in order and source.confusion]

    def get_order(source: Source) -> tuple[bool, int]:
        is_small = min(map(sum, source.confusion)) < MIN_CLASS_SIZE
        return is_small, order.index(source.kind)

    return sorted(sources, key=get_order)


def get_overall_measures(record: AuditRecord, source: str) -> dict[str, Measure]:
    """Return the primary target's measures over all groups of `source`, by metric."""
    return {
        measure.metric: measure
        for measure in record.measures
        if (measure.source, measure.axis, measure.target) == (source, ALL, record.targets[0].name)
    }


def describe_overall_rates(record: AuditRecord) -> list[str]:
    """Return one sentence per source with its FPR and FNR over all groups."""
    lines = []
    for source in list_quality_sources(record):
        measures = get_overall_measures(record, source.name)
        clauses = [
            _describe_rate(record, source, measures[metric])
            for metric in ("fpr", "fnr")
            if metric in measures and measures[metric].value is not None
        ]
        if clauses:
            lines.append(f"In {wording.name_source(source.name)} it {' and '.join(clauses)}.")
    return lines


def is_poor_for_everyone(record: AuditRecord) -> bool:
    """Return whether the most realistic source has a high error rate, for most groups."""
    for source in list_quality_sources(record)[:1]:
        for metric in ("fpr", "fnr"):
            overall = get_overall_measures(record, source.name).get(metric)
            rates = [
                measure.value
                for measure in record.measures
                if (measure.source, measure.metric) == (source.name, metric)
                and measure.target == record.targets[0].name
                and measure.value is not None
            ]
            poor_count = sum(rate >= _POOR_RATE for rate in rates)
            is_widespread = poor_count >= _POOR_GROUP_SHARE * len(rates)
            if overall and (overall.low or 0) >= _POOR_RATE and is_widespread:
                return True
    return False


def describe_quality(record: AuditRecord) -> tuple[str, list[str]]:
    """Return a warning, or "", and the overall error rates in words."""
    is_poor = not record.inverted and is_poor_for_everyone(record)
    return "The model is poor for everyone." if is_poor else "", describe_overall_rates(record)


def _describe_rate(record: AuditRecord, source: Source, measure: Measure) -> str:
    share = f"{format_share(measure.value)} of all"
    texts = f"{share} {wording.name_cases(record, source, measure.metric)}"
    verb, _, labels = wording.name_outcome(record, record.targets[0]).partition(" ")
    verbs = {"called": "calls", "rated": "rates", "labelled": "labels"}
    clause = f"{verbs[verb]} {texts} {labels}" if verb in verbs else f"flags {texts}"
    if measure.metric == "fnr":
        clause = f"misses {texts}"
    if measure.n < MIN_CLASS_SIZE:
        unit = "template" if wording.is_suite(source) else "row"
        clause += f" (on only {format_count(measure.n, unit)})"
    return clause
