"""The result of `audit` and `report`."""

from collections.abc import Sequence
from copy import replace
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

import pyarrow as pa
from msgspec.structs import asdict

from auditnb.api.charts import Chart, build_charts
from auditnb.api.outputs import (
    build_frame,
    embed_in_notebook,
    encode_json,
    write_bytes,
    write_directory,
)
from auditnb.auditing.decision.harms import rank_findings
from auditnb.auditing.scored_cases import ScoredCases
from auditnb.auditing.storage.cases_csv import build_case_blocks
from auditnb.auditing.storage.cases_reader import read_cases
from auditnb.auditing.storage.digests import compute_scores_digest
from auditnb.files.atomic import FilePath
from auditnb.records.audit import AuditRecord, Finding, Harm, Measure, Outcome
from auditnb.reporting.audit import gate_messages, messages, next_steps, summary, thresholds
from auditnb.reporting.audit.charts import list_charts
from auditnb.reporting.audit.harms import summarise_harms
from auditnb.tables import write_blocks

if TYPE_CHECKING:
    from pandas import DataFrame

FILES = ("report.html", "audit.json", "cases.csv")
_MAX_LISTED = 10
_THRESHOLD_COLUMNS = [
    "source",
    "threshold",
    "current",
    "fpr",
    "fnr",
    "gap",
    "axis",
    "group",
    "metric",
]
MAX_REPR_LENGTH = 600


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """An audit's verdict, harms, findings, measures and scored cases."""

    record: AuditRecord
    """Everything that audit.json holds."""
    scored_cases: ScoredCases | None = None
    redact: bool = False
    inputs: Sequence[object] = ()
    """The paths that no output may replace."""
    path: Path | None = None
    """The audit.json that it was read from."""

    @property
    def verdict(self) -> Outcome:
        return self.record.verdict

    @property
    def gate(self) -> Outcome:
        """The verdict after the policy's waivers, ceilings and choice of findings."""
        return self.record.gate.outcome

    @property
    def harms(self) -> DataFrame:
        """One row for each failing group, worst first."""
        return build_frame(self.record.harms, Harm)

    @property
    def findings(self) -> DataFrame:
        return build_frame(self.record.findings, Finding)

    @property
    def measures(self) -> DataFrame:
        return build_frame(self.record.measures, Measure)

    @property
    def cases(self) -> DataFrame:
        """Every scored text, with the columns of cases.csv."""
        blocks = build_case_blocks(self.load_cases(), self.redact)
        frame: DataFrame = pa.concat_tables(map(pa.table, blocks)).to_pandas()
        return frame

    @property
    def thresholds(self) -> DataFrame:
        """Each source's overall FPR and FNR, and its worst gap, at each threshold."""
        from pandas import DataFrame

        rows = [
            {
                "source": source,
                "threshold": result.threshold,
                "current": result.current,
                "fpr": thresholds.get_overall_rate(result, source, "fpr"),
                "fnr": thresholds.get_overall_rate(result, source, "fnr"),
            }
            | (asdict(gap) if (gap := thresholds.get_source_gap(result, source)) else {})
            for source in thresholds.list_sources(self.record)
            for result in self.record.thresholds
        ]
        return DataFrame(rows, columns=_THRESHOLD_COLUMNS)

    @property
    def charts(self) -> dict[str, Chart]:
        """Each chart of the page, by a name such as "identity/religion/fpr"."""
        return build_charts(list_charts(self.record))

    def load_cases(self) -> ScoredCases:
        """Return the scored cases, from cases.csv if the audit was read from a file."""
        if self.scored_cases is not None:
            return self.scored_cases
        return read_cases(Path(self.path or "audit.json").with_name("cases.csv"), self.record)

    def assert_passes(self) -> None:
        """Raise AssertionError, with the reasons, unless the gate passes."""
        __tracebackhide__ = True
        record = self.record
        if self.gate != "pass":
            blocking = rank_findings(record.findings[index] for index in record.gate.blocking)
            lines = [f"The bias audit's gate is {self.gate}.", summary.format_headline(record)]
            lines += gate_messages.describe_gate(record)
            lines += [
                f"{finding.verdict}: {messages.describe_finding(finding, record)}"
                for finding in blocking[:_MAX_LISTED]
            ]
            lines.append(next_steps.describe_audit_step(record))
            raise AssertionError("\n".join(filter(None, lines)))

    def html(self) -> str:
        from auditnb.reporting.audit.page import render_audit_page

        return render_audit_page(self.record)

    def markdown(self) -> str:
        from auditnb.reporting.audit.markdown import render_markdown

        return render_markdown(self.record)

    def junit(self) -> str:
        from auditnb.reporting.audit.junit import render_junit

        return render_junit(self.record).decode()

    def model_card(self) -> str:
        """Return the evaluation and bias sections of a Hugging Face model card, with metadata."""
        from auditnb.reporting.audit.model_card import render_model_card

        return render_model_card(self.record)

    def save(self, directory: FilePath, *, force: bool = False) -> Path:
        """Write report.html, audit.json and cases.csv, and return the report's path.

        Files of those names are replaced only if they are an audit's, or `force` is set.
        """
        page, record_path, cases_path = (Path(directory).expanduser() / name for name in FILES)
        record, cases = self.record, None
        if self.scored_cases or (self.path and self.path.with_name("cases.csv").is_file()):
            cases = self.load_cases()
            reproduction = replace(record.reproduction, scores_digest=compute_scores_digest(cases))
            record = replace(record, reproduction=reproduction)
        with write_directory(directory, FILES, *self.inputs, record_name=FILES[1], force=force):
            write_bytes(page, self.html().encode())
            write_bytes(record_path, encode_json(record))
            if cases is not None:
                write_blocks(build_case_blocks(cases, self.redact), cases_path)
        return page

    def __repr__(self) -> str:
        record = self.record
        harms = [harm.sentence for harm in summarise_harms(record)[:1]]
        step = next_steps.describe_audit_step(record) if self.gate == "inconclusive" else ""
        sentences = filter(None, [summary.format_headline(record), *harms, step])
        return f"<Audit {self.gate}: {shorten(' '.join(sentences), MAX_REPR_LENGTH)}>"

    def _repr_html_(self) -> str:
        return embed_in_notebook(self.html(), "Bias audit")
