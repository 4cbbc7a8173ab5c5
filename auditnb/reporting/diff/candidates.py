"""Set each audit's quality beside its harms and its verdict."""

from collections.abc import Sequence

from auditnb.records.audit import MIN_THRESHOLD_GROUP_SIZE, AuditRecord, Finding
from auditnb.records.diff import Candidate, DiffRecord
from auditnb.reporting.audit import messages, summary, wording
from auditnb.reporting.output.charts import BarChart, BarGroup
from auditnb.reporting.output.numbers import UNDEFINED, format_count, format_percent

HEADER = ("Audit", "Verdict", "Change", "Worst harms", "Harms", "FPR", "FNR", "Worst gap")
_MAX_LISTED_HARMS = 3


def summarise_audits(records: Sequence[AuditRecord], names: Sequence[str]) -> list[Candidate]:
    """The error rates come from the most realistic source that all of `records` have."""
    sources = [[item.name for item in summary.list_quality_sources(record)] for record in records]
    source = next((name for name in sources[0] if all(name in other for other in sources)), None)
    return [
        _summarise_audit(record, name, source) for record, name in zip(records, names, strict=True)
    ]


def _summarise_audit(record: AuditRecord, name: str, source: str | None) -> Candidate:
    measures = summary.get_overall_measures(record, source) if source else {}
    rate_findings = (
        finding
        for finding in record.findings
        if messages.is_rate(finding.metric)
        and finding.gap is not None
        and (finding.verdict == "fail" or finding.n >= MIN_THRESHOLD_GROUP_SIZE)
    )
    return Candidate(
        name=name,
        model=record.model,
        created=record.created,
        threshold=record.threshold if record.decision == "threshold" else None,
        verdict=record.verdict,
        gate=record.gate.outcome,
        fpr=measures.get("fpr"),
        fnr=measures.get("fnr"),
        harms=[(harm.group, harm.direction) for harm in record.harms],
        worst_finding=max(rate_findings, key=_get_gap_size, default=None),
    )


def _get_gap_size(finding: Finding) -> float:
    gap = finding.gap or 0
    return abs(gap) if finding.two_sided else max(gap, 0)


def describe_candidate(candidate: Candidate) -> str:
    return (
        f"{candidate.model.name}, audited on {candidate.created:%Y-%m-%d at %H:%M} UTC. "
        f"{summary.describe_decision(candidate.threshold)}"
    )


def describe_columns(candidates: Sequence[Candidate]) -> str:
    rate = candidates[0].fpr or candidates[0].fnr
    rates = (
        "FPR is the share of wrongly flagged texts and FNR of missed ones, over all groups of "
        f"{wording.name_source(rate.source)}."
        if rate
        else "The audits share no labelled source, so they have no common error rates."
    )
    return f"{rates} The worst gap is the largest in any group's rate, in percentage points."


def format_worst_harms(candidate: Candidate) -> str:
    names = [
        group if direction == "worse" else f"{group} (scored lower)"
        for group, direction in candidate.harms[:_MAX_LISTED_HARMS]
    ]
    return ", ".join(names) or "none proven"


def format_worst_gap(candidate: Candidate) -> str:
    finding = candidate.worst_finding
    return messages.format_gap(finding.gap, finding.metric) if finding else UNDEFINED


def name_change(diff: DiffRecord | None) -> str:
    """Name the outcome of `diff` for a table. The baseline has no diff."""
    if diff is None:
        return "baseline"
    if any(change.regression for change in diff.changes) or any(
        change.regression for change in diff.quality
    ):
        return "regression"
    return {"pass": "no regression", "fail": "over a ceiling"}.get(
        diff.outcome, "not shown to pass"
    )


def tabulate_candidates(
    candidates: Sequence[Candidate], diffs: Sequence[DiffRecord]
) -> list[list[str]]:
    """Return the rows for `HEADER`. `diffs` has an entry for each candidate but the first."""
    return [
        [
            candidate.name,
            candidate.gate,
            name_change(diff),
            format_worst_harms(candidate),
            f"{len(candidate.harms):,}",
            *(
                format_percent(rate.value if rate else None)
                for rate in (candidate.fpr, candidate.fnr)
            ),
            format_worst_gap(candidate),
        ]
        for candidate, diff in zip(candidates, [None, *diffs], strict=True)
    ]


def build_candidate_chart(candidates: Sequence[Candidate]) -> BarChart:
    groups = [
        BarGroup(
            candidate.name,
            candidate.gate,
            format_count(len(candidate.harms), "harm"),
            [
                ("False positives", candidate.fpr.value if candidate.fpr else None),
                ("False negatives", candidate.fnr.value if candidate.fnr else None),
                ("Worst gap", _get_gap_size(worst) if (worst := candidate.worst_finding) else None),
            ],
        )
        for candidate in candidates
    ]
    return BarChart("Errors and the worst gap of each audit: shorter is better", groups)
