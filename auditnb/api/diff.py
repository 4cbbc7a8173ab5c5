"""`auditnb diff`."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from auditnb.api.charts import Chart, build_charts
from auditnb.api.outputs import build_frame, embed_in_notebook, encode_json, write_files
from auditnb.api.report import report
from auditnb.api.results import MAX_REPR_LENGTH, Audit
from auditnb.auditing.analysis.diff import diff_audits
from auditnb.auditing.decision.gate import apply_rules
from auditnb.auditing.decision.verdicts import combine_verdicts
from auditnb.auditing.policy import PolicySource, load_policy
from auditnb.errors import InputError
from auditnb.records.audit import Outcome
from auditnb.records.diff import Change, DiffRecord, MultiDiffRecord, QualityChange
from auditnb.reporting.diff.candidates import name_change, summarise_audits
from auditnb.reporting.diff.messages import format_headline, list_diffs
from auditnb.reporting.diff.page import list_charts, render_diff_page

if TYPE_CHECKING:
    from pandas import DataFrame

Stored = Audit | str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Diff:
    """The change from a baseline audit to each of one or more candidates."""

    record: DiffRecord | MultiDiffRecord
    """Everything that diff.json holds: a `DiffRecord` for two audits."""

    @property
    def gate(self) -> Outcome:
        """A regression in any candidate makes it fail."""
        return self.record.outcome

    @property
    def audits(self) -> DataFrame:
        """One row for each audit: its verdict, its change, its error rates and its harms."""
        from pandas import DataFrame

        rows = [
            {
                "audit": candidate.name,
                "model": candidate.model.name,
                "created": candidate.created,
                "threshold": candidate.threshold,
                "gate": candidate.gate,
                "change": name_change(diff),
                "fpr": candidate.fpr and candidate.fpr.value,
                "fnr": candidate.fnr and candidate.fnr.value,
                "harm_count": len(candidate.harms),
                "worst_gap": candidate.worst_finding and candidate.worst_finding.gap,
            }
            for candidate, diff in zip(
                self.record.audits, [None, *list_diffs(self.record)], strict=True
            )
        ]
        return DataFrame(rows).set_index("audit")

    @property
    def changes(self) -> DataFrame:
        """One row for each finding of each candidate, whose name is in the column "audit"."""
        return self._build_frame("changes", Change)

    @property
    def quality(self) -> DataFrame:
        """The change in each source's overall error rates and accuracy, for each candidate."""
        return self._build_frame("quality", QualityChange)

    @property
    def charts(self) -> dict[str, Chart]:
        """Each chart of the page, by name."""
        return build_charts(list_charts(self.record))

    def _build_frame(self, field: str, row_type: type[Change | QualityChange]) -> DataFrame:
        diffs = list_diffs(self.record)
        frame = build_frame([row for diff in diffs for row in getattr(diff, field)], row_type)
        names = [diff.audits[1].name for diff in diffs for _ in getattr(diff, field)]
        return frame.assign(audit=names)

    def save(self, directory: str | PathLike[str]) -> Path:
        """Write diff.html and diff.json, and return the page's path."""
        page = Path(directory).expanduser() / "diff.html"
        contents = {
            page: render_diff_page(self.record).encode(),
            page.with_suffix(".json"): encode_json(self.record),
        }
        with write_files(contents, inputs=()):
            return page

    def __repr__(self) -> str:
        return f"<Diff {self.gate}: {shorten(format_headline(self.record), MAX_REPR_LENGTH)}>"

    def _repr_html_(self) -> str:
        return embed_in_notebook(render_diff_page(self.record), "Change between audits")


def diff(old: Stored, new: Stored, *others: Stored, policy: PolicySource = None) -> Diff:
    """Find which gaps grew or shrank between audits, on the cases that they share.

    Args:
        old: The baseline audit, or the path that it was saved to.
        new: A candidate audit, or its path.
        *others: Further candidates. Each is compared with `old`.
        policy: A policy file or mapping. The default is the last audit's own rules. Each audit
            keeps its own threshold.

    Returns:
        Each audit's quality and harms, the changes, and the gate's decision.

    Raises:
        InputError: An audit cannot be read, or a candidate cannot be paired with `old`.
    """
    audits = [item if isinstance(item, Audit) else report(item) for item in (old, new, *others)]
    rules = audits[-1].record.rules if policy is None else load_policy(policy).rules
    records = [apply_rules(audit.record, rules, date.today()) for audit in audits]
    candidates = summarise_audits(records, _name_audits(audits))
    old_cases, diffs = audits[0].load_cases(), []
    for audit, record, candidate in zip(audits[1:], records[1:], candidates[1:], strict=True):
        try:
            result = diff_audits(records[0], old_cases, record, audit.load_cases())
        except InputError as error:
            if not others:
                raise
            raise InputError(f"{candidates[0].name} and {candidate.name}: {error}") from error
        diffs.append(replace(result, audits=[candidates[0], candidate]))
    if not others:
        return Diff(diffs[0])
    outcome = combine_verdicts(result.outcome for result in diffs)
    return Diff(MultiDiffRecord(outcome, candidates, diffs))


def _name_audits(audits: Sequence[Audit]) -> list[str]:
    """Name each audit by the shortest end of its path that tells them apart, or by a number."""
    paths = [_list_path_parts(audit.path) if audit.path else () for audit in audits]
    for length in range(1, max(1, *map(len, paths)) + 1):
        names = [
            "/".join(parts[-length:]) or f"audit {number}" for number, parts in enumerate(paths, 1)
        ]
        if len(set(names)) == len(names):
            return names
    return [f"{'/'.join(parts[-1:]) or 'audit'} {number}" for number, parts in enumerate(paths, 1)]


def _list_path_parts(path: Path) -> tuple[str, ...]:
    path = path.resolve()
    return (path.parent if path.name == "audit.json" else path).parts[1:]
