"""`auditnb report`."""

from datetime import date

from auditnb.api.results import Audit
from auditnb.auditing.analysis.thresholds import add_thresholds
from auditnb.auditing.decision.gate import apply_rules
from auditnb.auditing.policy import PolicySource, load_policy
from auditnb.auditing.reanalysis import (
    build_stored_rules,
    check_stored_settings,
    needs_reanalysis,
    reanalyse_audit,
)
from auditnb.auditing.storage.audit_json import locate_audit_file, read_audit
from auditnb.files.atomic import FilePath


def report(path: FilePath, *, policy: PolicySource = None, threshold: float | None = None) -> Audit:
    """Open a stored audit, and judge it as of today. The model is not called.

    Args:
        path: An audit.json, or its directory.
        policy: A policy file or mapping, whose rules, threshold and references replace the
            audit's own.
        threshold: The score from which a text is flagged. It needs the audit's cases.csv.

    Returns:
        The audit, under those settings.

    Raises:
        InputError: The file is not an audit, or `policy` has a setting that needs a new audit.
    """
    file = locate_audit_file(path)
    stored = Audit(read_audit(file), inputs=[file, file.with_name("cases.csv"), policy], path=file)
    return judge_audit(stored, policy, threshold)


def judge_audit(audit: Audit, policy_source: PolicySource, threshold: float | None = None) -> Audit:
    """Return `audit` as of today, under the policy or else under its own rules."""
    record, cases = audit.record, audit.scored_cases
    policy = load_policy(policy_source, {"threshold": threshold})
    check_stored_settings(record, policy)
    rules = record.rules if policy_source is None else build_stored_rules(record, policy)
    if needs_reanalysis(record, policy):
        record, cases = reanalyse_audit(record, audit.load_cases(), policy)
        record = add_thresholds(apply_rules(record, rules, date.today()), cases)
    else:
        record = apply_rules(record, rules, date.today())
    return Audit(record, cases, audit.redact, audit.inputs, audit.path)
