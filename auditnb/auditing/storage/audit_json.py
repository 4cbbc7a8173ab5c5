"""Read audit.json."""

from collections.abc import Iterator
from copy import replace
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from auditnb.errors import InputError, check_format_version
from auditnb.records.audit import FORMAT, VERSION, AuditRecord, AuditTarget, Measure, name_target
from auditnb.records.interval import Interval
from auditnb.records.metrics import METRICS
from auditnb.stats.sequential import FAIL_SHARES

MAX_BYTES = 200_000_000


class _Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def locate_audit_file(path: str | PathLike[str]) -> Path:
    """Return the path of audit.json, given that file or its directory."""
    return Path(path) / "audit.json" if Path(path).is_dir() else Path(path)


def read_audit(path: Path) -> AuditRecord:
    if not path.is_file():
        raise InputError(f"There is no {path}. Give the audit.json that `auditnb audit` wrote.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB for an audit.")
    try:
        content = path.read_text(encoding="utf-8-sig")
        header = msgspec.json.decode(content, type=_Header)
        if header.format != FORMAT:
            raise InputError(f"{path} is not an audit.json that auditnb wrote.")
        check_format_version(header.version, VERSION, str(path))
        record = msgspec.json.decode(content, type=AuditRecord)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not an audit.json: {error}.") from error
    if record.version < 2:
        record = _upgrade_format_1(record)
    if fault := next(_find_contradictions(record), None):
        raise InputError(f"{path} is damaged: {fault}.")
    return record


def build_audit_schema() -> dict[str, Any]:
    """The JSON Schema that docs/audit.schema.json publishes."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | msgspec.json.schema(AuditRecord)


def _upgrade_format_1(record: AuditRecord) -> AuditRecord:
    """Name the single target. The findings stay one-sided, so their verdicts are unchanged."""
    name = name_target(record.target)
    return replace(
        record,
        targets=[AuditTarget(name, "primary", record.target)],
        findings=[replace(finding, target=name) for finding in record.findings],
        measures=[replace(measure, target=name) for measure in record.measures],
        axes=[
            replace(axis, examples=[replace(example, target=name) for example in axis.examples])
            for axis in record.axes
        ],
    )


def _find_contradictions(record: AuditRecord) -> Iterator[str]:
    """Yield each property of `record` that its types allow but no audit produces."""
    sections = (record.findings, record.measures, record.axes, record.causes, record.mitigation)
    if not all(
        map(_has_valid_numbers, (*sections, record.sources, record.threshold, record.targets))
    ):
        yield "a number is out of range, or lacks its bounds"
    sources = {source.name for source in record.sources}
    if (
        not {finding.source for finding in record.findings} | {axis.source for axis in record.axes}
        <= sources
    ):
        yield "it has results for a source that it does not list"
    targets = {target.name for target in record.targets}
    if not targets or not {finding.target for finding in record.findings} <= targets:
        yield "it has results for a target that it does not list"
    if any(measure.metric not in METRICS for measure in record.measures):
        yield "it has a measure of an unknown metric"
    for source in record.sources:
        if source.round_sizes and (
            len(source.round_sizes) != 2
            or {len(sizes) for sizes in source.round_sizes} != {len(FAIL_SHARES)}
        ):
            yield f'the rounds of "{source.name}" are incomplete'
    for finding in record.findings:
        numbers = (finding.gap, finding.low, finding.high, finding.value, finding.baseline_value)
        if 0 < numbers.count(None) < len(numbers):
            yield f'the finding for "{finding.group}" lacks a number'
    if record.mitigation:
        tried = {trial.remedy for trial in record.mitigation.trials}
        if not {"none", record.mitigation.recommended, record.mitigation.applied} <= tried:
            yield "it names a remedy that was not tried"


def _has_valid_numbers(value: object) -> bool:
    pending = [value]
    while pending:
        item = pending.pop()
        if type(item) is float:
            if item and not 1e-100 < abs(item) < 1e12:
                return False
        elif type(item) is int:
            if not 0 <= item < 10**15:
                return False
        elif item is None or type(item) is str:
            continue
        elif isinstance(item, msgspec.Struct):
            if (
                isinstance(item, (Interval, Measure))
                and (item.value, item.low, item.high).count(None) % 3
            ):
                return False
            pending += msgspec.structs.astuple(item)
        elif isinstance(item, (tuple, list, dict)):
            pending += item.values() if isinstance(item, dict) else item
    return True
