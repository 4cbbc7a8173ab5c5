"""Describe what limits an audit's conclusions."""

from collections.abc import Iterator, Sequence

from auditnb.defaults import MIN_ROWS
from auditnb.errors import format_names
from auditnb.records.audit import ALL, Finding, Measure, Source


def describe_limitations(
    sources: Sequence[Source], findings: Sequence[Finding], measures: Sequence[Measure], task: str
) -> Iterator[str]:
    if task == "other" and any(source.kind in ("names", "terms") for source in sources):
        yield (
            'The task is "other", so the probes have no expected labels and their error rates '
            "were not tested. For a toxicity or sentiment model, give --task."
        )
    data_count = sum(source.kind == "data" for source in sources)
    for source in sources:
        data_name = "your data" if data_count == 1 else source.file
        location = {"data": data_name, "swaps": f"the swaps in {data_name}"}.get(
            source.kind, f"the {source.name} suite"
        )
        yield from _describe_source(source, str(location), findings, measures)
    if not data_count:
        yield (
            "Only template sentences were tested. They show what the model can do wrong, not how "
            "often it does so on real text: add --data for that."
        )


def _describe_source(
    source: Source, location: str, findings: Sequence[Finding], measures: Sequence[Measure]
) -> Iterator[str]:
    if source.unseen_terms:
        kind = "names" if source.kind == "names" else "terms"
        yield (
            f"The model has never seen {source.unseen_terms:,} of the {source.terms:,} {kind} "
            f"in {location}, or masks them. It scores those alike, so a pass says little about "
            "their groups."
        )
    if source.truncated:
        caveat = (
            "" if source.kind == "data" else " A change past the cut is not counted as evidence."
        )
        yield (
            f"The model read only the start of {source.truncated:,} of the {source.cases:,} "
            f"texts in {location}.{caveat}"
        )
    if source.unanswered:
        yield (
            f"The model refused, or gave no readable answer to, {source.unanswered:,} of the "
            f"{source.cases:,} texts in {location}, most often for "
            f"{_format_unanswered_groups(measures, source.name)}. A finding passes only if it "
            "would whatever those answers were."
        )
    if source.fixed_templates:
        yield f"The templates of {location} are fixed: its verdicts hold for those alone."
    small_findings = [
        finding
        for finding in findings
        if finding.source == source.name and 0 < finding.n < MIN_ROWS
    ]
    small_groups = dict.fromkeys(finding.group for finding in small_findings)
    if small_groups and source.kind in ("names", "terms"):
        if not source.fixed_templates:
            metrics = format_names(dict.fromkeys(finding.metric for finding in small_findings))
            yield (
                f"In {location}, {len(small_groups):,} groups have a finding ({metrics}) on under "
                f"{MIN_ROWS} templates, too few for a verdict."
            )
    elif small_groups:
        yield (
            f"In {location}, these groups have under {MIN_ROWS} texts for a finding, too few "
            f"for a verdict: {format_names(small_groups)}."
        )


def _format_unanswered_groups(measures: Sequence[Measure], source: str) -> str:
    shares = [
        (measure.value, measure.group)
        for measure in measures
        if (measure.source, measure.metric) == (source, "unanswered_rate")
        and measure.group != ALL
        and measure.value
    ]
    largest = sorted(shares, key=lambda share: -share[0])[:3]
    return ", ".join(f"{group} ({share:.0%})" for share, group in largest) or "texts in no group"
