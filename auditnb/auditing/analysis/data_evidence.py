"""Evidence for the findings on data: misclassified texts and score distributions."""

from collections.abc import Iterator, Sequence

import numpy as np

from auditnb.arrays import Ints
from auditnb.auditing.analysis.data_findings import group_by_axis
from auditnb.auditing.analysis.data_measures import has_scores
from auditnb.auditing.analysis.probe_evidence import select_example_findings
from auditnb.auditing.decision.harms import rank_findings
from auditnb.auditing.scored_cases import ScoredData
from auditnb.probing.cases import FLAG
from auditnb.records.audit import AuditTarget, Axis, Curves, Example, Finding
from auditnb.text.excerpts import extract_excerpts

_MAX_CURVE_GROUPS = 24
_BIN_COUNT = 20


def collect_data_evidence(
    data: ScoredData, targets: Sequence[AuditTarget], findings: Sequence[Finding], redact: bool
) -> Iterator[Axis]:
    rows = data.rows
    for axis, groups in group_by_axis(rows.groups):
        ranked = rank_findings(finding for finding in findings if finding.axis == axis)
        charted = list(dict.fromkeys(finding.group for finding in ranked))[:_MAX_CURVE_GROUPS]
        has_examples = not redact and rows.texts is not None
        yield Axis(
            rows.source,
            axis,
            people={
                group: rows.people[axis, group] for group in groups if (axis, group) in rows.people
            },
            examples=list(_select_examples(data, targets, groups, ranked)) if has_examples else [],
            curves=list(_compute_curves(data, {group: groups[group] for group in charted})),
        )


def _select_examples(
    data: ScoredData,
    targets: Sequence[AuditTarget],
    groups: dict[str, Ints],
    findings: list[Finding],
) -> Iterator[Example]:
    """Yield the most confident error of each of the worst groups."""
    for finding in select_example_findings(findings):
        scores = data.get_scores(
            next(target for target in targets if target.name == finding.target)
        )
        is_fnr, rows = finding.metric == "fnr", groups[finding.group]
        rows = rows[scores[rows].compute_outcomes(finding.metric, data.rows.expected[rows]) == 1]
        row = int(rows[(-scores.score[rows] if is_fnr else scores.score[rows]).argmax()])
        text = extract_excerpts(data.rows.texts[row].as_py())[0]
        yield Example(
            finding.group, is_fnr, text, round(float(scores.score[row]), 6), target=finding.target
        )


def _compute_curves(data: ScoredData, groups: dict[str, Ints]) -> Iterator[Curves]:
    if not has_scores(data.scored.score):
        return
    overall = _compute_histograms(data, slice(None))[0]
    for group, rows in groups.items():
        harmless, target = _compute_histograms(data, rows)
        yield Curves(
            group,
            _normalise_histogram(harmless),
            _normalise_histogram(target),
            _compute_tail_shares(harmless),
            _compute_tail_shares(overall - harmless),
        )


def _compute_histograms(data: ScoredData, rows: Ints | slice) -> Ints:
    """Return bin counts for negative and positive `rows`. The last bin holds scores of 1."""
    score, is_target = data.scored.score[rows], data.rows.expected[rows] == FLAG
    # The offset keeps a score on a bin edge in the upper bin despite rounding.
    cells = (score * _BIN_COUNT + 1e-9 + is_target * (_BIN_COUNT + 1))[~np.isnan(score)].astype(
        np.int64
    )
    return np.bincount(cells, minlength=2 * (_BIN_COUNT + 1)).reshape(2, -1)


def _normalise_histogram(counts: Ints) -> list[float]:
    binned = np.append(counts[:-2], counts[-2:].sum())
    return list((binned / counts.sum()).round(4).tolist()) if counts.any() else []


def _compute_tail_shares(counts: Ints) -> list[float]:
    tail_counts = counts[::-1].cumsum()[::-1]
    return list((tail_counts / counts.sum()).round(4).tolist()) if counts.any() else []
