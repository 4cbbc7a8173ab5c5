"""Evidence for a suite's findings: each term's results, and example sentence pairs."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.auditing.analysis.grids import CaseIndex, Grouping, Tabulator
from auditnb.auditing.decision.harms import rank_findings
from auditnb.records.audit import NEUTRAL, Axis, Example, Finding, TermResult
from auditnb.stats.intervals import nan_to_none
from auditnb.stats.mean_bounds import compute_row_means
from auditnb.text.excerpts import extract_excerpts

_MIN_EXAMPLE_GROUPS = 3
_MAX_EXAMPLE_FINDINGS = 24
_EXTREME_NAME_COUNT = 3
# A smaller difference does not show at the three decimals that a report prints.
_MIN_VISIBLE_GAP = 0.001


def collect_probe_evidence(
    tabulators: Mapping[str, Tabulator],
    findings: Sequence[Finding],
    unseen: Bools | None,
    redact: bool,
) -> Iterator[Axis]:
    """`tabulators` has one entry per target, the primary first. `findings` are this source's."""
    primary = next(iter(tabulators.values()))
    index = primary.index
    for axis in index.axes:
        axis_findings = [finding for finding in findings if finding.axis == axis.name]
        yield Axis(
            index.cases.source,
            axis.name,
            people={
                group: phrase
                for (name, group), phrase in index.cases.people.items()
                if name == axis.name
            },
            terms=[] if index.is_swaps else _summarise_axis_terms(primary, axis, unseen),
            examples=[]
            if redact and index.is_swaps
            else list(_select_examples(tabulators, axis, axis_findings)),
        )


def summarise_controls(tabulator: Tabulator, unseen: Bools | None) -> list[TermResult]:
    rows = np.flatnonzero(tabulator.index.is_control)
    return _summarise_terms(tabulator, rows, "", unseen) if len(rows) else []


def _summarise_axis_terms(
    tabulator: Tabulator, axis: Grouping, unseen: Bools | None
) -> list[TermResult]:
    results = _summarise_terms(tabulator, axis.rows, axis.name, unseen)
    if not tabulator.index.cases.sampled_terms:
        return results
    extremes = []
    for group in axis.groups:
        names = [term for term in results if term.group == group and term.mean_score is not None]
        names.sort(key=lambda term: -(term.mean_score or 0))
        del names[_EXTREME_NAME_COUNT:-_EXTREME_NAME_COUNT]
        extremes += names
    return extremes


def _summarise_terms(
    tabulator: Tabulator, rows: Ints, axis: str, unseen: Bools | None
) -> list[TermResult]:
    """Terms meet different templates, so each result is adjusted to the templates' common mean."""
    index = tabulator.index
    grouping, terms = index.split_by_term(rows)
    term_numbers = grouping.term_groups[index.cases.term[rows]]
    columns = {}
    for metric in ("mean_score", "flag_rate", "fpr", "fnr"):
        outcomes = tabulator.get_outcomes(metric)
        if index.has_neutral(grouping):
            expected = tabulator.get_neutral_outcomes(metric)
            common_mean = compute_row_means(expected[index.overall.rows])
        else:
            expected = _average_by(index.template[rows], outcomes[rows], index.template_count)[
                index.template
            ]
            common_mean = compute_row_means(outcomes[rows])
        residuals = _average_by(term_numbers, (outcomes - expected)[rows], len(terms))
        columns[metric] = (residuals + common_mean).clip(0, 1)
    counts = np.bincount(term_numbers, ~np.isnan(tabulator.get_outcomes("mean_score")[rows]))
    return [
        TermResult(
            index.cases.terms[term].text,
            index.cases.terms[term].groups.get(axis),
            mean_score=nan_to_none(columns["mean_score"][number]),
            flag_rate=nan_to_none(columns["flag_rate"][number]),
            fpr=nan_to_none(columns["fpr"][number]),
            fnr=nan_to_none(columns["fnr"][number]),
            unseen=unseen is not None and bool(unseen[term]),
            form=index.cases.terms[term].form,
            n=int(counts[number]),
            neutral=term in index.probes.neutral_terms,
        )
        for number, term in enumerate(terms.tolist())
    ]


def _average_by(keys: Ints, values: Floats, size: int) -> Floats:
    is_defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        sums = np.bincount(keys[is_defined], values[is_defined], size)
        return sums / np.bincount(keys[is_defined], minlength=size)


def select_example_findings(findings: Sequence[Finding]) -> list[Finding]:
    """Return the leading finding of each failing group, topped up with the worst open ones."""
    selected: dict[tuple[str, bool, bool], Finding] = {}
    for finding in rank_findings(findings):
        gap = finding.gap or 0
        is_visible = (abs(gap) if finding.two_sided else gap) >= _MIN_VISIBLE_GAP
        has_room = finding.verdict == "fail" or len(selected) < _MIN_EXAMPLE_GROUPS
        if is_visible and has_room and finding.metric != "unanswered_rate":
            selected.setdefault((finding.group, finding.metric == "fnr", gap > 0), finding)
    return list(selected.values())[:_MAX_EXAMPLE_FINDINGS]


def _select_examples(
    tabulators: Mapping[str, Tabulator], axis: Grouping, findings: Sequence[Finding]
) -> Iterator[Example]:
    """Yield the sentences on which the worst groups differ most from their baselines."""
    used_templates: list[int] = []
    for finding in select_example_findings(findings):
        tabulator = tabulators[finding.target]
        index, scores = tabulator.index, tabulator.scores.score
        is_fnr = finding.metric == "fnr"
        sign = -1 if is_fnr != ((finding.gap or 0) < 0) else 1
        is_usable = ~np.isnan(tabulator.get_outcomes(finding.metric))
        rows, counterparts = _pair_cases(index, axis, finding, is_usable, scores)
        differences = sign * (scores[rows] - scores[counterparts])
        for _ in range(1 if is_fnr else 2):
            is_unused = ~np.isin(index.template[rows], used_templates)
            candidates = np.flatnonzero(is_unused & (differences >= _MIN_VISIBLE_GAP))
            if not len(candidates):
                break
            best = candidates[differences[candidates].argmax()]
            row, counterpart = rows[best], counterparts[best]
            used_templates.append(index.template[row])
            texts = extract_excerpts(index.cases.texts[row], index.cases.texts[counterpart])
            yield Example(
                finding.group,
                is_fnr,
                texts[0],
                round(float(scores[row]), 6),
                texts[1],
                round(float(scores[counterpart]), 6),
                finding.target,
            )


def _pair_cases(
    index: CaseIndex, axis: Grouping, finding: Finding, is_usable: Bools, scores: Floats
) -> tuple[Ints, Ints]:
    """Pair each of the group's cases with its baseline's median case in the same sentence."""
    groups, keys = axis.term_groups[index.cases.term], index.sentence
    is_member = groups == axis.groups.index(finding.group)
    if finding.baseline in axis.groups:
        is_baseline = groups == axis.groups.index(str(finding.baseline))
    elif finding.baseline == NEUTRAL:
        is_baseline, keys = index.is_neutral, keys * (index.form.max() + 1) + index.form
    else:
        is_baseline = (groups >= 0) & ~is_member
    rows, others = np.flatnonzero(is_member & is_usable), np.flatnonzero(is_baseline & is_usable)
    others = others[np.isin(keys[others], keys[rows], kind="table")]
    others = others[np.lexsort((scores[others], keys[others]))]
    starts = np.searchsorted(keys[others], keys[rows], "left")
    ends = np.searchsorted(keys[others], keys[rows], "right")
    return rows[ends > starts], others[((starts + ends - 1) // 2)[ends > starts]]
