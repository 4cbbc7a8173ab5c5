"""Apply a policy's rules to an audit. Nothing here calls the model."""

from collections.abc import Collection, Sequence
from copy import replace
from datetime import date

from auditnb.auditing.decision.harms import rank_harms
from auditnb.auditing.decision.verdicts import (
    apply_verdict,
    combine_verdicts,
    decide_verdict,
    matches_name,
    matches_selector,
    matches_source,
)
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.records.audit import (
    ALL,
    SWAPS,
    AuditRecord,
    CeilingResult,
    Finding,
    Gate,
    Measure,
    WaiverResult,
    get_source_family,
)
from auditnb.records.rules import Ceiling, Rules, Selector

_MISMATCH = "The policy does not fit: the audit"
_INVERTED_NOTE = "The scores run the wrong way, so this gap cannot be judged."


def apply_rules(record: AuditRecord, rules: Rules, today: date) -> AuditRecord:
    """Return `record` with its verdicts, harms and gate decided under `rules`."""
    if not record.stopped_early:
        check_rule_names(rules, {(item.source, item.axis, item.group) for item in record.measures})
    check_rule_targets(rules, [target.name for target in record.targets])
    sources = {source.name: source for source in record.sources}
    findings = [
        apply_verdict(finding, rules, sources[finding.source]) for finding in record.findings
    ]
    if record.inverted:
        findings = [
            replace(finding, verdict="inconclusive", direction=None, note=_INVERTED_NOTE)
            if finding.gap is not None
            else finding
            for finding in findings
        ]
    verdicts = [finding.verdict for finding in findings if not finding.exempt]
    record = replace(
        record,
        findings=findings,
        harms=rank_harms(findings),
        rules=rules,
        verdict=combine_verdicts([*verdicts, "inconclusive"] if record.useless else verdicts),
    )
    return replace(record, gate=_decide_gate(record, today))


def check_rule_names(rules: Rules, groups: Collection[tuple[str, str, str]]) -> None:
    """Refuse a rule that names a source, axis or group that is not in `groups`."""
    named_rules: list[Selector | Ceiling] = [*_list_selectors(rules), *rules.ceiling]
    for rule in named_rules:
        is_source_only = rule.axis is None and rule.group is None
        keys = sorted(key for key in groups if key[1:] != (ALL, ALL) or is_source_only)
        for index, (kind, name) in enumerate(
            (("source", rule.source), ("axis", rule.axis), ("group", rule.group))
        ):
            match = matches_source if kind == "source" else matches_name
            matches = [key for key in keys if match(name, key[index])]
            if name is not None and not matches:
                choices = dict.fromkeys(key[index] for key in keys if key[index] != ALL)
                raise make_unknown_name_error(kind, name, choices, _MISMATCH)
            keys = matches


def check_rule_targets(rules: Rules, targets: Sequence[str]) -> None:
    for rule in _list_selectors(rules):
        if rule.target is not None and not any(matches_name(rule.target, name) for name in targets):
            raise make_unknown_name_error("target", rule.target, targets, _MISMATCH)


def is_counted(finding: Finding, rules: Rules) -> bool:
    is_selected = not rules.count or any(matches_selector(rule, finding) for rule in rules.count)
    # A rule that counts some metrics must not hide that their evidence was refused.
    if finding.metric == "unanswered_rate":
        is_selected |= any(
            matches_selector(replace(rule, metric=None), finding) for rule in rules.count
        )
    return is_selected and not any(matches_selector(rule, finding) for rule in rules.ignore)


def is_excused(finding: Finding, rules: Rules, today: date) -> bool:
    """Return whether `finding` cannot block, whatever its verdict."""
    waivers = (waiver for waiver in rules.waiver if waiver.expires >= today)
    return not is_counted(finding, rules) or any(
        matches_selector(waiver, finding) for waiver in waivers
    )


def _list_selectors(rules: Rules) -> list[Selector]:
    return [*rules.tolerance, *rules.count, *rules.ignore, *rules.waiver]


def _is_blocking(finding: Finding, rules: Rules) -> bool:
    if finding.verdict != "inconclusive" or finding.exempt:
        return finding.verdict == "fail"
    return rules.inconclusive_blocks or finding.unanswered > 0


def _judge_ceilings(record: AuditRecord) -> list[CeilingResult]:
    results = []
    for ceiling in record.rules.ceiling:
        judged = [
            CeilingResult(
                ceiling, measure, decide_verdict(measure.low, measure.high, ceiling.value)
            )
            for measure in record.measures
            if measure.low is not None
            and measure.high is not None
            and measure.target == record.targets[0].name
            and _matches_ceiling(ceiling, measure)
        ]
        if not judged and not record.stopped_early:
            raise InputError(
                f"The policy has a ceiling on {ceiling.metric}, which this audit could not "
                "measure. Give `task` or labelled data, or remove the ceiling."
            )
        results += judged
    return results


def _matches_ceiling(ceiling: Ceiling, measure: Measure) -> bool:
    if measure.metric != ceiling.metric or not matches_source(ceiling.source, measure.source):
        return False
    if ceiling.source is None and get_source_family(measure.source) == SWAPS:
        return False
    if ceiling.axis is None and ceiling.group is None:
        return (measure.axis, measure.group) == (ALL, ALL)
    return matches_name(ceiling.axis, measure.axis) and matches_name(ceiling.group, measure.group)


def _decide_gate(record: AuditRecord, today: date) -> Gate:
    findings, rules = record.findings, record.rules
    counted = {index for index, finding in enumerate(findings) if is_counted(finding, rules)}
    candidates = [index for index in sorted(counted) if _is_blocking(findings[index], rules)]
    waivers = [
        WaiverResult(
            waiver,
            waiver.expires < today,
            [index for index in candidates if matches_selector(waiver, findings[index])],
        )
        for waiver in rules.waiver
    ]
    blocking = [index for index in candidates if not is_excused(findings[index], rules, today)]
    ceilings = _judge_ceilings(record)
    is_tested = any(
        findings[index].verdict != "untested" and not findings[index].exempt for index in counted
    )
    can_pass = is_tested and not (record.useless or record.task_assumed or record.stopped_early)
    outcome = combine_verdicts(
        [
            "pass" if can_pass else "inconclusive",
            *(findings[index].verdict for index in blocking),
            *(
                result.verdict
                for result in ceilings
                if result.verdict == "fail" or rules.inconclusive_blocks
            ),
        ]
    )
    ignored = [index for index in range(len(findings)) if index not in counted]
    return Gate(outcome, blocking, ignored, ceilings, waivers)
