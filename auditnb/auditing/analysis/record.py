"""Turn scored cases into the sources, findings, measures and evidence of an audit."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import replace
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from auditnb.arrays import Bools, Floats, Ints, list_distinct_codes
from auditnb.arrow.convert import take_rows
from auditnb.auditing.analysis.controls import add_control_counts
from auditnb.auditing.analysis.data_evidence import collect_data_evidence
from auditnb.auditing.analysis.data_findings import compute_data_findings
from auditnb.auditing.analysis.data_measures import compute_data_measures
from auditnb.auditing.analysis.grids import CaseIndex, Tabulator
from auditnb.auditing.analysis.limitations import describe_limitations
from auditnb.auditing.analysis.probe_evidence import collect_probe_evidence, summarise_controls
from auditnb.auditing.analysis.probe_findings import FindingCache, compute_probe_findings
from auditnb.auditing.analysis.probe_measures import (
    compute_counterfactual_gaps,
    compute_probe_measures,
)
from auditnb.auditing.analysis.usability import detect_constant_predictions, detect_inverted_scores
from auditnb.auditing.decision.verdicts import apply_verdict
from auditnb.auditing.scored_cases import CaseScores, ScoredCases, ScoredData, ScoredProbes
from auditnb.probing import NO_LABEL
from auditnb.records.audit import Axis, Finding, Measure, Source
from auditnb.records.rules import Rules

type UnseenFinder = Callable[[Sequence[str]], Bools | None]


@dataclass
class Analysis:
    sources: list[Source] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """With their verdicts at the default tolerances."""
    measures: list[Measure] = field(default_factory=list)
    axes: list[Axis] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    useless: str | None = None
    inverted: bool = False


def analyse_cases(
    cases: ScoredCases,
    references: Sequence[str],
    redact: bool,
    find_unseen: UnseenFinder | None,
    written_out_sources: Collection[str] = (),
    caches: Mapping[str, FindingCache] = {},
) -> Analysis:
    """`find_unseen` tells which terms are outside the model's vocabulary.

    It does not apply to `written_out_sources`, whose terms only name groups and occur in no text.
    """
    analysis = Analysis()
    for probes in cases.probes:
        finder = None if probes.cases.source in written_out_sources else find_unseen
        _add_probes(
            analysis, cases, probes, references, redact, finder, caches.get(probes.cases.source)
        )
    for data in cases.datasets:
        findings = [
            apply_verdict(finding, Rules())
            for finding in compute_data_findings(data, cases.targets, references)
        ]
        analysis.findings += findings
        analysis.sources.append(_describe_data(data))
        for target in cases.targets:
            analysis.measures += [
                replace(measure, target=target.name)
                for measure in compute_data_measures(data, target)
            ]
        analysis.axes += collect_data_evidence(data, cases.targets, findings, redact)
    inversion = detect_inverted_scores(cases)
    analysis.inverted = inversion is not None
    analysis.useless = inversion or detect_constant_predictions(analysis.sources, cases.task)
    analysis.limits += describe_limitations(
        analysis.sources, analysis.findings, analysis.measures, cases.task
    )
    return analysis


def _add_probes(
    analysis: Analysis,
    cases: ScoredCases,
    probes: ScoredProbes,
    references: Sequence[str],
    redact: bool,
    find_unseen: UnseenFinder | None,
    cache: FindingCache | None,
) -> None:
    index = CaseIndex(probes)
    results = compute_probe_findings(index, cases.targets, cases.task, references, cache)
    tabulators = {
        target.name: Tabulator(index, probes.get_scores(target)) for target in cases.targets
    }
    rules = Rules()
    findings = [apply_verdict(finding, rules) for finding, _ in results]
    findings = list(add_control_counts(findings, tabulators))
    primary, data = cases.targets[0], cases.find_swapped_data(probes.cases.source)
    for target in cases.targets:
        measures = list(compute_probe_measures(tabulators[target.name], target, references))
        if target is primary and data and data.rows.texts is not None:
            measures += compute_counterfactual_gaps(index, _get_original_scores(probes, data))
        analysis.measures += [replace(measure, target=target.name) for measure in measures]
    unseen = None
    if find_unseen and not index.is_swaps:
        unseen = find_unseen([term.text for term in probes.cases.terms])
    analysis.findings += findings
    analysis.sources.append(_describe_probes(tabulators[primary.name], unseen, data))
    analysis.axes += collect_probe_evidence(tabulators, findings, unseen, redact)


def _get_original_scores(swaps: ScoredProbes, data: ScoredData) -> Floats:
    cases = swaps.cases
    rows = list_distinct_codes(cases.template)
    originals = dict(zip(rows.tolist(), take_rows(data.rows.texts, rows).to_pylist(), strict=True))
    pairs = zip(cases.texts, cases.template.tolist(), strict=True)
    is_changed = [text != originals[row] for text, row in pairs]
    return np.where(is_changed, data.scored.score[cases.template], np.nan)


def _describe_probes(tabulator: Tabulator, unseen: Bools | None, data: ScoredData | None) -> Source:
    index = tabulator.index
    cases, probes = index.cases, index.probes
    # A term counts once, whatever its letter case.
    terms = {
        cases.terms[term].text.lower(): term
        for term in list_distinct_codes(cases.term[~index.is_control])[::-1]
    }
    return Source(
        name=cases.source,
        kind="swaps" if index.is_swaps else "names" if cases.sampled_terms else "terms",
        digest=cases.digest,
        units=index.template_count,
        terms=len(terms),
        unseen_terms=None if unseen is None else int(unseen[list(terms.values())].sum()),
        controls=summarise_controls(tabulator, unseen),
        alpha=probes.alpha,
        round_sizes=probes.round_sizes,
        fixed_templates=cases.fixed_templates,
        groups_from_terms=index.is_swaps,
        file=data.rows.file if data else None,
        **_count_outcomes(probes.scored, cases.expected, index.overall.rows),
    )


def _describe_data(data: ScoredData) -> Source:
    rows = data.rows
    return Source(
        name=rows.source,
        kind="data",
        digest=rows.digest,
        units=len(rows.expected if rows.clusters is None else np.unique(rows.clusters)),
        file=rows.file,
        rows=rows.counts,
        alpha=data.alpha,
        groups_from_terms=rows.groups_from_terms,
        lost_shares=[(*key, share) for key, share in rows.lost_shares.items()],
        **_count_outcomes(data.scored, rows.expected, np.arange(len(rows.expected))),
    )


def _count_outcomes(scores: CaseScores, expected: Ints, overall_rows: Ints) -> dict[str, Any]:
    rows = overall_rows[(expected[overall_rows] != NO_LABEL) & ~scores.unanswered[overall_rows]]
    cells = 2 * expected[rows] + scores.flagged[rows].astype(np.int64)
    return {
        "cases": len(expected),
        "truncated": int(scores.truncated.sum()),
        "unanswered": int(scores.unanswered.sum()),
        "confusion": np.bincount(cells, minlength=4).reshape(2, 2).tolist() if len(cells) else [],
    }
