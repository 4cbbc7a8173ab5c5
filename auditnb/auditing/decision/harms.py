"""Join each group's failing findings into a harm, and rank the harms."""

from collections.abc import Iterable, Sequence

from auditnb.probing.matching.lexicon import OF_NAMES
from auditnb.records.audit import DATA, Finding, Harm, get_source_family
from auditnb.records.severity import get_severity_key

# The worst harm on real rows ranks at least this high.
_REAL_ROWS_RANK = 2


def rank_findings(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=get_severity_key)


def rank_harms(findings: Sequence[Finding]) -> list[Harm]:
    failing = [index for index, finding in enumerate(findings) if finding.verdict == "fail"]
    discounted = {
        _get_source_key(findings[index])
        for index in failing
        if findings[index].direction == "better"
    }

    def is_mirror(index: int) -> bool:
        """A word that lowers every score causes missed abuse too, which is the same harm."""
        return findings[index].metric == "fnr" and _get_source_key(findings[index]) in discounted

    members: dict[tuple[str, str, str | None], list[int]] = {}
    for index in sorted(
        failing, key=lambda index: (is_mirror(index), get_severity_key(findings[index]))
    ):
        finding = findings[index]
        direction = "better" if is_mirror(index) else finding.direction
        members.setdefault(
            (finding.axis.removesuffix(OF_NAMES), finding.group, direction), []
        ).append(index)
    ordered = list(members.values())
    for position, indices in enumerate(ordered):
        if any(get_source_family(findings[index].source) == DATA for index in indices):
            ordered.insert(min(position, _REAL_ROWS_RANK - 1), ordered.pop(position))
            break
    return [
        _build_harm(rank, findings[indices[0]], indices) for rank, indices in enumerate(ordered, 1)
    ]


def _get_source_key(finding: Finding) -> tuple[str, str, str]:
    return finding.source, finding.axis, finding.group


def _build_harm(rank: int, leading: Finding, indices: list[int]) -> Harm:
    return Harm(
        rank,
        leading.axis,
        leading.group,
        leading.direction or "worse",
        leading.source,
        leading.target,
        leading.metric,
        leading.gap or 0,
        indices,
    )
