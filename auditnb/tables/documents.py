"""The texts and labels of a table, with counts of the rows used and left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auditnb.arrays import Bools, Ints
from auditnb.arrow.convert import to_bools, to_string_scalar
from auditnb.errors import InputError
from auditnb.records.rows import RowCounts
from auditnb.tables.cells import concatenate_chunks, is_blank
from auditnb.tables.column_detection import find_label_column, find_text_column
from auditnb.tables.column_names import (
    LABEL_NAMES,
    OUTCOME_NAMES,
    TEXT_NAMES,
    normalise_column_name,
)
from auditnb.tables.labels import LabelMerger, make_missing_label_error
from auditnb.tables.options import DEFAULT_READ_OPTIONS, ReadOptions
from auditnb.tables.readers.dispatch import LABELS_FILE_COLUMN, DataSource, read_blocks
from auditnb.tables.table import Table, join_tables

Need = Literal["required", "optional", "unused"]
Column = str | int

_UNLABELLED_CLASS_ID = "-1"


@dataclass(frozen=True)
class Documents:
    texts: pa.Array | None
    labels: pa.Array | None
    table: Table
    """Every column of the rows that are used."""
    counts: RowCounts
    text_col: str | None
    label_col: str | None
    excluded: Table | None = None
    """Every column of the rows that are left out, except repeated headers. None if no row is."""

    @property
    def rows(self) -> Ints:
        """The source index of each used row."""
        return self.table.row_indices


def read_documents(
    source: DataSource,
    *,
    text_col: Column | None = None,
    label_col: Column | None = None,
    texts: Need = "required",
    labels: Need = "required",
    reserved: Sequence[Column] = (),
    preferred_columns: Mapping[str, str] = {},
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Documents:
    """Read texts and labels, leaving out and counting the rows that lack one.

    Columns in `reserved` have another role, and are never detected as texts or labels.
    `preferred_columns` maps "text" and "label" to header names that take precedence over detection.
    """
    blocks = list(
        stream_documents(
            source,
            text_col=text_col,
            label_col=label_col,
            texts=texts,
            labels=labels,
            reserved=reserved,
            preferred_columns=preferred_columns,
            options=options,
        )
    )
    table, first_block = join_tables([block.table for block in blocks]), blocks[0]
    excluded_tables = [block.excluded for block in blocks if block.excluded is not None]
    return Documents(
        None if first_block.text_col is None else table.get_column(first_block.text_col),
        None
        if first_block.labels is None
        else concatenate_chunks([block.labels for block in blocks]),
        table,
        sum_row_counts([block.counts for block in blocks]),
        first_block.text_col,
        first_block.label_col,
        join_tables(excluded_tables) if excluded_tables else None,
    )


def stream_documents(
    source: DataSource,
    *,
    text_col: Column | None = None,
    label_col: Column | None = None,
    texts: Need = "required",
    labels: Need = "required",
    reserved: Sequence[Column] = (),
    preferred_columns: Mapping[str, str] = {},
    options: ReadOptions = DEFAULT_READ_OPTIONS,
) -> Iterator[Documents]:
    """Like `read_documents`, in blocks of a few megabytes. A block may have no used row."""
    column_names = [
        column for column in (text_col, label_col, *reserved) if isinstance(column, str)
    ]
    if options.labels_file is not None:
        if label_col is not None:
            raise InputError("Give the labels with `labels_file` or `label_col`, not both.")
        label_col = LABELS_FILE_COLUMN
    blocks = read_blocks(source, options, [*column_names, *preferred_columns.values()])
    first_block = next(blocks)
    text, label, notes = _choose_columns(
        first_block, text_col, label_col, texts, labels, reserved, preferred_columns
    )
    location = f'{first_block.name}, column "{label}"'
    merger = LabelMerger(location, options.ignored_labels)
    reasons: Counter[str] = Counter()
    used_count = 0
    for block in chain([first_block], blocks):
        kept, is_header, left_out = _filter_rows(block, text, label, merger)
        table = block.take_rows(np.flatnonzero(kept)) if left_out else block
        if label in table.class_columns and _is_unlabelled(table.get_column(label)).any():
            raise make_missing_label_error(location, [_UNLABELLED_CLASS_ID])
        merged, label_notes = merger.merge_labels(table.get_column(label)) if label else (None, [])
        counts = RowCounts(
            block.num_rows, table.num_rows, left_out, [*block.notes, *notes, *label_notes]
        )
        excluded_rows = np.flatnonzero(~kept & ~is_header)
        excluded = block.take_rows(excluded_rows) if len(excluded_rows) else None
        text_cells = table.get_column(text) if text else None
        yield Documents(text_cells, merged, table, counts, text, label, excluded)
        used_count += table.num_rows
        reasons.update(left_out)
    if not used_count:
        summary = ", ".join(f"{count:,} left out ({reason})" for reason, count in reasons.items())
        raise InputError(f"No row of {first_block.name} can be used: {summary}.")


def sum_row_counts(counts: Iterable[RowCounts]) -> RowCounts:
    blocks = list(counts)
    return RowCounts(
        read=sum(block.read for block in blocks),
        used=sum(block.used for block in blocks),
        left_out=dict(sum((Counter(block.left_out) for block in blocks), Counter[str]())),
        notes=list(dict.fromkeys(note for block in blocks for note in block.notes)),
    )


def _choose_columns(
    table: Table,
    text_col: Column | None,
    label_col: Column | None,
    texts: Need,
    labels: Need,
    reserved: Sequence[Column],
    preferred_columns: Mapping[str, str],
) -> tuple[str | None, str | None, list[str]]:
    """Return the text column, the label column, and a note for each with an uncommon name."""
    text = None if text_col is None else table.find_column(text_col, "`text_col`")
    label = None if label_col is None else table.find_column(label_col, "`label_col`")
    if text is not None and text == label:
        raise table.make_column_error(
            f'cannot have both texts and labels in "{text}"', "`label_col`"
        )
    excluded = {name for name in (text, label) if name is not None}
    for column in reserved:
        with suppress(InputError):  # the caller reports it, and knows the option's name
            excluded.add(table.find_column(column, ""))
    notes = []
    if text is None and texts != "unused":
        text = _find_preferred(table, preferred_columns.get("text"), excluded)
        text = text or find_text_column(table, excluded, texts == "required")
        if text and len(table.columns) > 1 and normalise_column_name(text) not in TEXT_NAMES:
            notes.append(f'Texts are from column "{text}".')
    if label is None and labels != "unused":
        excluded.add(text or "")
        label = _find_preferred(table, preferred_columns.get("label"), excluded)
        label = label or find_label_column(table, excluded, labels == "required")
        if label and normalise_column_name(label) not in LABEL_NAMES | OUTCOME_NAMES:
            notes.append(f'Labels are from column "{label}".')
    if labels == "optional" and label:
        cells = table.get_column(label)
        if is_blank(cells).all() or (label in table.class_columns and _is_unlabelled(cells).all()):
            label = None
    return None if texts == "unused" else text, None if labels == "unused" else label, notes


def _find_preferred(table: Table, name: str | None, excluded: set[str]) -> str | None:
    # A column number means nothing in another file.
    if name and table.has_header and not name.isdecimal():
        with suppress(InputError):
            column = table.find_column(name, "")
            return None if column in excluded else column
    return None


def _is_unlabelled(class_names: pa.Array) -> Bools:
    return to_bools(pc.equal(class_names, to_string_scalar(_UNLABELLED_CLASS_ID)))


def _filter_rows(
    block: Table, text: str | None, label: str | None, merger: LabelMerger
) -> tuple[Bools, Bools, dict[str, int]]:
    """Mask the usable rows and the repeated headers. Count each unusable row by its first
    reason.
    """
    roles = {role: name for role, name in (("text", text), ("label", label)) if name is not None}
    cells = {name: block.get_column(name) for name in roles.values()}
    masks = {f"empty {role}": is_blank(cells[name]) for role, name in roles.items()}
    if block.has_header and len(roles) == 2:  # as in concatenated files
        masks["repeated header"] = np.logical_and.reduce(
            [to_bools(pc.equal(column, to_string_scalar(name))) for name, column in cells.items()]
        )
    if label is not None:
        masks["ignored label"] = merger.mask_ignored(cells[label])
    kept = np.ones(block.num_rows, bool)
    left_out = {}
    for reason, mask in masks.items():
        if count := int((mask & kept).sum()):
            left_out[reason] = count
            kept &= ~mask
    return kept, masks.get("repeated header", np.zeros_like(kept)), left_out
