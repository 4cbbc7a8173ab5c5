"""Read cases.csv."""

from collections import defaultdict
from itertools import accumulate
from pathlib import Path

import numpy as np

from auditnb.arrays import Ints, split_rows_by_code
from auditnb.arrow.convert import (
    get_string_buffers,
)
from auditnb.auditing.scored_cases import (
    CaseScores,
    DataRows,
    ScoredCases,
    ScoredData,
    ScoredProbes,
)
from auditnb.auditing.storage.cases_csv import EXPECTED_CELLS, SCORE_COLUMNS, parse_groups
from auditnb.auditing.storage.digests import compute_scores_digest
from auditnb.errors import InputError
from auditnb.probing.cases import NO_LABEL, Cases, Term
from auditnb.records.audit import ALL, AuditRecord, Source
from auditnb.records.rows import RowCounts
from auditnb.tables import Table, read_table

_REQUIRED_COLUMNS = ("source", "unit", "row", "term", "groups", "expected", "truncated", "text")


def read_cases(path: Path, record: AuditRecord) -> ScoredCases:
    """Read the scored cases of the stored audit `record`. Redacted texts are empty."""
    mismatch = InputError(
        f"{path} is not the file that its audit.json was written with. Audit again."
    )
    if not path.is_file():
        raise InputError(
            f"There is no {path}. Keep cases.csv beside audit.json: it holds the scores."
        )
    table = read_table(path)
    suffixes = ["", *(f":{target.name}" for target in record.targets[1:])]
    required = {
        *_REQUIRED_COLUMNS,
        *(name + suffix for name in SCORE_COLUMNS for suffix in suffixes),
    }
    sizes = [source.cases for source in record.sources]
    if table.num_rows != sum(sizes) or not required <= set(table.columns):
        raise mismatch
    cases = ScoredCases([], [], record.task, record.targets)
    for source, end in zip(record.sources, accumulate(sizes), strict=True):
        part = table.slice_rows(end - source.cases, end)
        primary, *others = (_read_scores(part, suffix) for suffix in suffixes)
        secondary = {
            target.name: scores for target, scores in zip(record.targets[1:], others, strict=True)
        }
        people = {
            (axis.name, group): phrase
            for axis in record.axes
            if axis.source == source.name
            for group, phrase in axis.people.items()
        }
        if source.kind == "data":
            cases.datasets.append(
                ScoredData(
                    _read_rows(part, source, record, people), primary, secondary, source.alpha
                )
            )
            continue
        stored = _read_probe_cases(part, source, people)
        neutral = {(control.term, control.form) for control in source.controls if control.neutral}
        neutral_terms = frozenset(
            index
            for index, term in enumerate(stored.terms)
            if not term.groups and (term.text, term.form) in neutral
        )
        cases.probes.append(
            ScoredProbes(
                stored, primary, secondary, source.alpha, source.round_sizes, neutral_terms
            )
        )
    if compute_scores_digest(cases) != record.reproduction.scores_digest:
        raise mismatch
    return cases


def _read_scores(table: Table, suffix: str) -> CaseScores:
    score, log_odds, flagged = (table.parse_numbers(name + suffix) for name in SCORE_COLUMNS)
    return CaseScores(score, log_odds, flagged, table.parse_numbers("truncated") == 1)


def _read_indices(table: Table, column: str) -> Ints:
    return np.nan_to_num(table.parse_numbers(column), nan=1).clip(1, 2**31).astype(np.int64) - 1


def _read_expected(table: Table) -> Ints:
    codes, cells = table.encode_column("expected")
    labels = {name: label for label, name in EXPECTED_CELLS.items()}
    return np.array([labels.get(cell, NO_LABEL) for cell in cells], np.int64)[codes]


def _read_probe_cases(table: Table, source: Source, people: dict[tuple[str, str], str]) -> Cases:
    (name_codes, names), (group_codes, groups) = (
        table.encode_column("term"),
        table.encode_column("groups"),
    )
    form_codes, forms = (
        table.encode_column("form")
        if "form" in table.columns
        else (np.zeros_like(name_codes), [""])
    )
    keys = (group_codes * len(names) + name_codes) * len(forms) + form_codes
    _, first_rows, term = np.unique(keys, return_index=True, return_inverse=True)
    terms = tuple(
        Term(
            names[name_codes[row]],
            dict(parse_groups(groups[group_codes[row]])),
            form=forms[form_codes[row]],
        )
        for row in first_rows
    )
    return Cases(
        source.name,
        source.digest,
        source.kind == "names",
        terms,
        table.get_column("text").to_pylist(),
        _read_indices(table, "unit"),
        term,
        _read_expected(table),
        people,
        source.fixed_templates,
    )


def _read_rows(
    table: Table, source: Source, record: AuditRecord, people: dict[tuple[str, str], str]
) -> DataRows:
    codes, cells = table.encode_column("groups")
    members: dict[tuple[str, str], list[Ints]] = defaultdict(lambda: [np.zeros(0, np.int64)])
    for cell, rows in zip(cells, split_rows_by_code(codes), strict=True):
        for key in parse_groups(cell):
            members[key].append(rows)
    keys = [
        (measure.axis, measure.group)
        for measure in record.measures
        if measure.source == source.name and measure.metric == "mean_score"
    ]
    units, distinct_units = table.encode_column("unit")
    texts = table.get_column("text")
    return DataRows(
        source.file or "",
        source.digest,
        source.rows or RowCounts(table.num_rows, table.num_rows),
        texts if get_string_buffers(texts)[0][-1] else None,
        _read_indices(table, "row"),
        _read_expected(table),
        {
            key: np.sort(np.concatenate(members[key]))
            for key in dict.fromkeys(keys)
            if key != (ALL, ALL)
        },
        units if len(distinct_units) < len(units) else None,
        people,
        source.name,
        source.groups_from_terms,
        {(axis, group): share for axis, group, share in source.lost_shares},
    )
