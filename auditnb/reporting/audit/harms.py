"""Describe an audit's harms. Groups that an axis shifts alike are described together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from auditnb.records.audit import AuditRecord, Example, Finding, Harm
from auditnb.reporting.audit import gate_messages, messages, wording

# Two gaps are alike if they differ by at most this share of the leading one.
_MAX_RELATIVE_DIFFERENCE = 0.2


@dataclass(frozen=True)
class HarmSummary:
    """One or more harms that differ in the group alone."""

    findings: list[Finding]
    """The leading finding of each harm, worst first."""
    title: str
    """Who is harmed."""
    label: str
    """"worse", or the word for a `better` harm."""
    sentence: str
    short_sentence: str
    """`sentence` without the groups, to follow `title`."""
    notes: list[str]
    example: Example | None
    is_blocking: bool

    @property
    def leading(self) -> Finding:
        return self.findings[0]


def name_direction(record: AuditRecord, direction: str) -> str:
    """A toxicity model that scores a group lower also misses its abuse, which is no favour."""
    if direction == "worse":
        return direction
    return "discounted" if record.task == "toxicity" else "favoured"


def summarise_harms(record: AuditRecord) -> list[HarmSummary]:
    """Return the summaries in the order of their ranks, with those that block a release first."""
    blocking, exemptions = set(record.gate.blocking), gate_messages.describe_exemptions(record)
    clusters: dict[tuple[object, ...], list[list[Harm]]] = {}
    for harm in record.harms:
        leading = record.findings[harm.findings[0]]
        is_blocking = not blocking.isdisjoint(harm.findings)
        exemption = None if is_blocking else exemptions.get(harm.findings[0])
        key = (harm.source, harm.axis, harm.target, harm.metric, harm.direction)
        candidates = clusters.setdefault((*key, leading.baseline, exemption), [])
        if cluster := next((item for item in candidates if _is_alike(item[0], harm)), None):
            cluster.append(harm)
        else:
            candidates.append([harm])
    ordered = sorted(
        (cluster for candidates in clusters.values() for cluster in candidates),
        key=lambda cluster: (blocking.isdisjoint(cluster[0].findings), cluster[0].rank),
    )
    return [_build_summary(record, cluster, blocking, exemptions) for cluster in ordered]


def _is_alike(leading: Harm, harm: Harm) -> bool:
    return abs(harm.gap - leading.gap) <= _MAX_RELATIVE_DIFFERENCE * abs(leading.gap)


def _build_summary(
    record: AuditRecord, harms: Sequence[Harm], blocking: set[int], exemptions: dict[int, str]
) -> HarmSummary:
    findings = [record.findings[harm.findings[0]] for harm in harms]
    names = [wording.name_finding_group(record, finding) for finding in findings]
    is_blocking = not blocking.isdisjoint(harms[0].findings)
    notes = [
        "" if is_blocking else exemptions.get(harms[0].findings[0], ""),
        *_describe_further_findings(record, harms),
        _describe_controls(findings),
    ]
    return HarmSummary(
        findings,
        wording.capitalize_first(wording.join_phrases(names)),
        name_direction(record, harms[0].direction),
        messages.describe_findings(findings, record),
        messages.describe_findings(findings, record, names_groups=False),
        list(filter(None, notes)),
        select_example(record, findings[0]),
        is_blocking,
    )


def _describe_further_findings(record: AuditRecord, harms: Sequence[Harm]) -> Iterator[str]:
    """Spell out missed abuse and real rows, and name the other findings that every harm has."""
    members: dict[tuple[str, str, str], list[Finding]] = {}
    for harm in harms:
        for finding in (record.findings[index] for index in harm.findings[1:]):
            members.setdefault((finding.source, finding.metric, finding.target), []).append(finding)
    titles, described_metrics = [], set()
    for (source, metric, target), findings in members.items():
        is_other_source = source != harms[0].source
        is_data = wording.get_source(record, source).kind == "data"
        location = f" in {wording.name_source(source)}" if is_other_source else ""
        is_important = metric == "fnr" or (is_data and is_other_source)
        if is_important and (metric, is_data) not in described_metrics:
            described_metrics.add((metric, is_data))
            names_groups = len(findings) != len(harms)
            sentence = messages.describe_findings(findings, record, names_groups=names_groups)
            yield f"Also{location}: {sentence[0].lower()}{sentence[1:]}"
        elif len(findings) >= len(harms):
            title = wording.format_metric_title(record, metric, target)
            titles.append(f"{title[0].lower()}{title[1:]}{location}")
    if titles:
        yield f"Also fails on {wording.join_phrases(titles, 3)}."


def _describe_controls(findings: Sequence[Finding]) -> str:
    leading = findings[0]
    if not leading.control_count:
        return ""
    count = max(finding.extreme_controls or 0 for finding in findings)
    subject = f"{'Up to ' if len(findings) > 1 else ''}{count:,}" if count else "None"
    treatment = "as badly" if (leading.gap or 0) > 0 else "as mildly"
    verb = "are" if count > 1 else "is"
    return f"{subject} of {leading.control_count:,} controls {verb} treated {treatment}."


def select_example(record: AuditRecord, finding: Finding) -> Example | None:
    """Return the shortest stored example that shows the gap of `finding`."""
    is_fnr = finding.metric == "fnr"
    is_higher = ((finding.gap or 0) > 0) != is_fnr
    examples = [
        example
        for axis in record.axes
        if (axis.source, axis.name) == (finding.source, finding.axis)
        for example in axis.examples
        if (example.group, example.target, example.should_flag)
        == (finding.group, finding.target, is_fnr)
        and (
            example.baseline_score is None or (example.score > example.baseline_score) == is_higher
        )
    ]
    if finding.metric == "unanswered_rate":
        return None
    return min(examples, key=lambda example: len(example.text), default=None)
