"""Judge a stored audit under other settings, with no model call."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from auditnb.arrays import Bools
from auditnb.auditing.analysis.record import analyse_cases
from auditnb.auditing.planning.plan import check_names
from auditnb.auditing.policy import Policy
from auditnb.auditing.scored_cases import CaseScores, ScoredCases, ScoredData, ScoredProbes
from auditnb.auditing.storage.reproduction import list_changed_settings
from auditnb.errors import InputError
from auditnb.records.audit import VERSION, AuditRecord
from auditnb.records.rules import Rules, Selector

_REANALYSED_SETTINGS = ("threshold", "raw_threshold", "reference")
# These do not change what the stored cases mean.
_HARMLESS_SETTINGS = ("train_data", "train_text_col", "train_label_col", "fail_fast")


def check_stored_settings(record: AuditRecord, policy: Policy) -> None:
    """Refuse a setting of `policy` that only a new audit could apply."""
    stored = record.reproduction.settings | {"task": record.task}
    for name, value in list_changed_settings(policy).items():
        # Format 1 recorded its settings only as a command.
        is_known = name in stored or record.version >= 2
        is_same = value == stored.get(name) or (name == "target" and value == record.target)
        if name == "probes":
            is_same |= _list_omitted_suites(record, policy) is not None
        if is_known and not is_same and name not in (*_REANALYSED_SETTINGS, *_HARMLESS_SETTINGS):
            raise InputError(
                f"The policy sets {name} to {value!r}, but the stored audit was made with "
                f"{repr(stored[name]) if name in stored else 'the default'}. Run the audit again."
            )


def build_stored_rules(record: AuditRecord, policy: Policy) -> Rules:
    """Return the rules of `policy`, ignoring the stored suites that its `probes` leaves out."""
    omitted = [Selector(source=name) for name in _list_omitted_suites(record, policy) or ()]
    return replace(policy.rules, ignore=[*policy.rules.ignore, *omitted])


def _list_omitted_suites(record: AuditRecord, policy: Policy) -> list[str] | None:
    """Return None unless `policy.probes` is a selection of the stored suites."""
    names = [source.name for source in record.sources if source.kind in ("names", "terms")]
    if not policy.probes or any(suite not in names for suite in policy.probes):
        return None
    return [name for name in names if name not in policy.probes]


def needs_reanalysis(record: AuditRecord, policy: Policy) -> bool:
    threshold = policy.score_threshold
    is_new_threshold = threshold is not None and (
        threshold != record.threshold or record.decision != "threshold"
    )
    return is_new_threshold or bool(policy.reference and policy.reference != record.references)


def reanalyse_audit(
    record: AuditRecord, cases: ScoredCases, policy: Policy
) -> tuple[AuditRecord, ScoredCases]:
    """Apply the threshold and the references of `policy`. Verdicts are left to `apply_rules`."""
    references, threshold = policy.reference or record.references, policy.score_threshold
    if not record.stopped_early:
        check_names(
            policy, [(measure.source, measure.axis, measure.group) for measure in record.measures]
        )
    if threshold is not None:
        cases = apply_threshold(cases, threshold)
        record = replace(record, threshold=threshold, decision="threshold")
    unseen = {term.term for axis in record.axes for term in axis.terms if term.unseen}
    unseen |= {term.term for source in record.sources for term in source.controls if term.unseen}

    def find_unseen(terms: Sequence[str]) -> Bools:
        return np.array([term in unseen for term in terms], bool)

    is_redacted = any(data.rows.texts is None for data in cases.datasets)
    analysis = analyse_cases(cases, references, is_redacted, find_unseen)
    sources = [
        replace(new, unseen_terms=old.unseen_terms)
        for old, new in zip(record.sources, analysis.sources, strict=True)
    ]
    return replace(
        record,
        version=VERSION,
        references=references,
        useless=record.language_mismatch or analysis.useless,
        inverted=analysis.inverted,
        sources=sources,
        findings=analysis.findings,
        measures=analysis.measures,
        axes=analysis.axes,
    ), cases


def apply_threshold(cases: ScoredCases, threshold: float) -> ScoredCases:
    """Return `cases` with the primary target and the further labels flagged from `threshold`."""
    labels = {target.name for target in cases.targets if target.kind == "label"}

    def flag_scores(scores: CaseScores) -> CaseScores:
        return replace(
            scores, flagged=np.where(scores.unanswered, np.nan, scores.score >= threshold)
        )

    def flag_source[Source: (ScoredProbes, ScoredData)](source: Source) -> Source:
        secondary = {
            name: flag_scores(scores) if name in labels else scores
            for name, scores in source.secondary.items()
        }
        return replace(source, scored=flag_scores(source.scored), secondary=secondary)

    return replace(
        cases,
        probes=[flag_source(probes) for probes in cases.probes],
        datasets=[flag_source(data) for data in cases.datasets],
    )
