"""The format of cases.csv: every scored text, with all that a later analysis needs."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.arrow.convert import (
    take_rows,
    to_arrow,
    to_string_scalar,
    to_strings,
)
from auditnb.auditing.scored_cases import (
    CaseScores,
    ScoredCases,
    ScoredData,
    ScoredProbes,
)
from auditnb.probing.cases import FLAG, KEEP, NO_LABEL

EXPECTED_CELLS = {NO_LABEL: "", KEEP: "keep", FLAG: "flag"}
# The separators, and a first character that a spreadsheet would read as a formula.
_ESCAPED_PATTERN = re.compile(r"[%;=]|^[\s+\-@']|\s$")
_BLOCK_ROWS = 32_768
SCORE_COLUMNS = ("score", "log_odds", "flagged")


def build_case_blocks(cases: ScoredCases, redact: bool) -> Iterator[dict[str, pa.Array]]:
    """Yield the columns of cases.csv, a block of rows at a time."""
    for probes in cases.probes:
        yield from _build_probe_blocks(probes, cases.find_swapped_data(probes.cases.source), redact)
    for data in cases.datasets:
        yield from _build_data_blocks(data, redact)


def _split_rows(row_count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, row_count, _BLOCK_ROWS))


def _build_probe_blocks(
    probes: ScoredProbes, data: ScoredData | None, redact: bool
) -> Iterator[dict[str, pa.Array]]:
    """`data` is the source of swaps, and None for a suite."""
    cases, redact = probes.cases, redact and data is not None
    names = [f"term {index + 1}" if redact else term.text for index, term in enumerate(cases.terms)]
    term_cells = {
        "term": to_strings(names),
        "groups": to_strings(_format_groups(term.groups.items()) for term in cases.terms),
        "form": to_strings(term.form for term in cases.terms),
    }
    for block in _split_rows(len(cases.term)):
        units = cases.template[block]
        yield _build_columns(
            probes,
            block,
            cases.source,
            units,
            data.rows.numbers[units] if data else None,
            cases.expected[block],
            None if redact else to_strings(cases.texts[block]),
        ) | {name: take_rows(cells, cases.term[block]) for name, cells in term_cells.items()}


def _build_data_blocks(data: ScoredData, redact: bool) -> Iterator[dict[str, pa.Array]]:
    rows = data.rows
    size = len(rows.expected)
    # Rows with the same groups share a code, so each distinct cell is formatted once.
    codes, cells = np.zeros(size, np.int64), [""]
    for key, members in rows.groups.items():
        previous_codes, inverse = np.unique(codes[members], return_inverse=True)
        codes[members] = len(cells) + inverse
        added = _format_groups([key])
        cells += [f"{cells[code]}; {added}" if code else added for code in previous_codes]
    units, groups = np.arange(size) if rows.clusters is None else rows.clusters, to_strings(cells)
    for block in _split_rows(size):
        yield _build_columns(
            data,
            block,
            rows.source,
            units[block],
            rows.numbers[block],
            rows.expected[block],
            None if redact or rows.texts is None else rows.texts[block],
        ) | {"groups": take_rows(groups, codes[block])}


def _build_columns(
    scored: ScoredProbes | ScoredData,
    block: slice,
    source: str,
    units: Ints,
    rows: Ints | None,
    expected: Ints,
    texts: pa.Array | None,
) -> dict[str, pa.Array]:
    def repeat_text(text: str) -> pa.Array:
        return pa.repeat(to_string_scalar(text), len(units))

    def build_score_columns(scores: CaseScores, suffix: str) -> dict[str, pa.Array]:
        return {name + suffix: to_arrow(getattr(scores, name)[block]) for name in SCORE_COLUMNS}

    columns = {
        "source": repeat_text(source),
        "unit": to_arrow(units.astype(np.int64) + 1),
        "row": to_arrow(np.full(len(units), np.nan) if rows is None else np.add(rows, 1.0)),
        "term": repeat_text(""),
        "groups": repeat_text(""),
        "expected": take_rows(to_strings(list(EXPECTED_CELLS.values())), expected - NO_LABEL),
        **build_score_columns(scored.scored, ""),
        "truncated": to_arrow(scored.scored.truncated[block].astype(np.int8)),
        "text": repeat_text("") if texts is None else texts,
        "form": repeat_text(""),
    }
    for name, scores in scored.secondary.items():
        columns |= build_score_columns(scores, f":{name}")
    return columns


def _format_groups(groups: Iterable[tuple[str, str]]) -> str:
    def escape_name(name: str) -> str:
        return _ESCAPED_PATTERN.sub(lambda match: quote(match[0]).replace("-", "%2D"), name)

    return "; ".join(f"{escape_name(axis)}={escape_name(group)}" for axis, group in groups)


def parse_groups(cell: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in cell.split("; ") if pair)
    return [(unquote(axis), unquote(group)) for axis, _, group in pairs]
