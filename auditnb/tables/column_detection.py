"""Detect the text column and the label column, when the user has not named them."""

import re
from collections.abc import Collection

from auditnb.errors import format_names
from auditnb.tables.column_content import (
    compute_mean_word_count,
    is_categorical,
    is_date,
    is_row_number,
)
from auditnb.tables.column_names import (
    LABEL_NAMES,
    OUTCOME_NAMES,
    TEXT_NAMES,
    normalise_column_name,
)
from auditnb.tables.readers.header import SAMPLE_ROWS
from auditnb.tables.table import Table

_MIN_FILLED_SHARE = 0.2
_METADATA_WORDS = {"id", "idx", "index", "unnamed:", "length", "count", "date", "time", "url"}
_MODEL_OUTPUT_WORDS = {
    "pred",
    "predicted",
    "prediction",
    "score",
    "probability",
    "prob",
    "confidence",
}
_QUALIFIER_WORDS = _MODEL_OUTPUT_WORDS | {"type", "title", "source", "author", "language", "lang"}


def find_text_column(table: Table, excluded: Collection[str], required: bool) -> str | None:
    samples = _sample_columns(table, excluded)
    candidates = _match_names(
        samples, "text", TEXT_NAMES, {"text", "sentence", "comment", "tweet", "review"}
    )
    if not candidates and (required or not table.has_header):
        samples = _drop_implausible_columns(samples)
        non_label_names = [
            name for name in samples if normalise_column_name(name) not in LABEL_NAMES
        ]
        alphabetic = {
            name: cells
            for name in non_label_names
            if re.search(r"[^\W\d]", "".join(cells := samples[name]))
        }
        varied = [name for name, cells in alphabetic.items() if not is_categorical(cells)]
        prose = [name for name in alphabetic if compute_mean_word_count(alphabetic[name]) >= 2]
        candidates = [name for name in prose if name in varied] or prose
        if not candidates and required:
            candidates = varied or list(alphabetic)
    return _select_candidate(table, candidates, "texts", "`text_col`", required)


def find_label_column(table: Table, excluded: Collection[str], required: bool) -> str | None:
    samples = _sample_columns(table, excluded)
    candidates = _match_names(
        samples, "label", LABEL_NAMES | OUTCOME_NAMES, {"label", "class", "sentiment"}
    )
    # Optional labels are detected by content only in a file with no header.
    if not candidates and (required or not table.has_header):
        # A named column may be nearly empty because few rows are labelled.
        plausible = _drop_implausible_columns(samples)
        candidates = [
            name
            for name, cells in samples.items()
            if (name in plausible or not (name.isdecimal() or is_date(cells)))
            and not is_row_number(cells)
        ]
        candidates = [
            name
            for name in candidates
            if not _MODEL_OUTPUT_WORDS & set(normalise_column_name(name).split())
        ]
        categorical = [name for name in candidates if is_categorical(samples[name])]
        candidates = categorical or [
            name for name in candidates if compute_mean_word_count(samples[name]) < 3
        ]
    return _select_candidate(table, candidates, "labels", "`label_col`", required)


def _sample_columns(table: Table, excluded: Collection[str]) -> dict[str, list[str]]:
    """Sample the non-empty cells of each candidate column."""
    step = max(1, table.num_rows // SAMPLE_ROWS)
    sample = table.take_rows(range(0, table.num_rows, step))
    samples = {
        name: [cell for cell in map(str.strip, sample.get_column(name).to_pylist()) if cell]
        for name in table.columns
        if name not in excluded and not _METADATA_WORDS & set(normalise_column_name(name).split())
    }
    return {name: cells for name, cells in samples.items() if cells or not name.isdecimal()}


def _drop_implausible_columns(samples: dict[str, list[str]]) -> dict[str, list[str]]:
    """Drop dates, and columns that are nearly empty compared with the fullest."""
    min_count = _MIN_FILLED_SHARE * max(map(len, samples.values()), default=0)
    return {
        name: cells
        for name, cells in samples.items()
        if len(cells) >= min_count and not is_date(cells)
    }


def _match_names(
    columns: Collection[str], preferred_name: str, common_names: Collection[str], keywords: set[str]
) -> list[str]:
    # Strip the column number that `name_columns` appends to a duplicate name.
    names = {name: re.sub(r" \(\d+\)$", "", normalise_column_name(name)) for name in columns}
    words = {name: set(re.findall(r"\w+", normalised)) for name, normalised in names.items()}
    return (
        [name for name in names if names[name] == preferred_name]
        or [name for name in names if names[name] in common_names]
        or [name for name in names if words[name] & keywords and not words[name] & _QUALIFIER_WORDS]
    )


def _select_candidate(
    table: Table, candidates: list[str], role: str, option: str, required: bool
) -> str | None:
    if len(candidates) > 1:
        raise table.make_column_error(
            f"could have its {role} in any of: {format_names(candidates)}", option
        )
    if required and not candidates:
        raise table.make_column_error(f"has no column that looks like {role}", option)
    return candidates[0] if candidates else None
