"""Assign the rows of a user's table to groups and clusters."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from auditnb.arrays import Floats, Ints, split_rows_by_code
from auditnb.defaults import MIN_ROWS
from auditnb.errors import InputError, format_names
from auditnb.records.audit import COMPLEMENTS
from auditnb.tables import Table, normalise_label
from auditnb.tables.table import join_tables

Groups = dict[tuple[str, str], Ints]

MAX_GROUPS = 500
INDICATORS = "groups"
INTERSECTIONS = "intersections"
# With more indicator columns, their complements would exceed `MAX_GROUPS` intersections.
_MAX_INTERSECTED_COMPLEMENTS = 4

_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_LIST_PATTERN = re.compile(r"""\[\s*((["']).*\2)?\s*\]""")


def read_clusters(table: Table, column: str) -> Ints:
    """Return a cluster index for each row. A row with an empty cell is its own cluster."""
    codes, cells = table.encode_column(column)
    indices = {"": -1}
    clusters = np.array(
        [indices.setdefault(normalise_label(cell), len(indices) - 1) for cell in cells]
    )[codes]
    is_empty = clusters < 0
    clusters[is_empty] = len(indices) - 1 + np.arange(is_empty.sum())
    return clusters


def read_groups(table: Table, columns: Sequence[str]) -> tuple[Groups, list[str]]:
    """Return the groups, ordered by axis, and notes on how `columns` were read."""
    groups: Groups = {}
    indicators: Groups = {}
    complements: dict[str, Ints] = {}
    notes = []
    for column in dict.fromkeys(columns):
        codes, cells = table.encode_column(column)
        if not any(cell.strip() for cell in cells):
            raise table.make_column_error(f'has nothing in column "{column}"', "`group_col`")
        shares = _parse_shares(cells)
        if shares is None:
            for group, rows in _read_categories(codes, cells, f'{table.name}, column "{column}"'):
                groups[column, group] = rows
            continue
        indicators[INDICATORS, column] = np.flatnonzero((shares >= 0.5)[codes])
        if len(rows := np.flatnonzero((shares < 0.5)[codes])):
            complements[f"not {column}"] = rows
        if ((shares > 0) & (shares < 1)).any():
            notes.append("Group columns that hold shares were cut at 0.5.")
        if np.isnan(shares).any():
            notes.append(
                "An empty cell in a group column means not annotated: "
                "the row stays among the other rows."
            )
    # Several columns' complements overlap, and would distort the summaries of their axis.
    axis = INDICATORS if len(indicators) == 1 else COMPLEMENTS
    indicators |= {(axis, name): rows for name, rows in complements.items()}
    return groups | indicators, list(dict.fromkeys(notes))


def compute_lost_shares(
    groups: Groups, table: Table, excluded: Table, columns: Sequence[str]
) -> tuple[Groups, dict[tuple[str, str], float]]:
    """Return `groups` with those that lost every row, and each group's excess share of lost rows.

    `table` holds the rows that are used, and `excluded` those that were left out.
    """
    used_count, lost_count = table.num_rows, excluded.num_rows
    known = {(axis, normalise_label(group)): (axis, group) for axis, group in groups}
    groups, lost_shares = dict(groups), {}
    for (axis, group), rows in read_groups(join_tables([table, excluded]), columns)[0].items():
        group_lost = int((rows >= used_count).sum())
        others_share = (lost_count - group_lost) / max(used_count + lost_count - len(rows), 1)
        if group_lost and (excess := group_lost / len(rows) - others_share) > 0:
            key = known.get((axis, normalise_label(group)), (axis, group))
            groups.setdefault(key, np.zeros(0, np.int64))
            lost_shares[key] = 1.0 if group_lost == len(rows) else excess
    axes = list(dict.fromkeys(axis for axis, _ in groups))
    return dict(sorted(groups.items(), key=lambda item: axes.index(item[0][0]))), lost_shares


def find_intersections(groups: Groups, row_count: int) -> Groups:
    """Return each pair of `groups` that shares at least `MIN_ROWS` rows."""
    intersections: Groups = {}
    if sum(axis == COMPLEMENTS for axis, _ in groups) > _MAX_INTERSECTED_COMPLEMENTS:
        groups = {key: rows for key, rows in groups.items() if key[0] != COMPLEMENTS}
    names = [group for _, group in groups]
    titles = [group if names.count(group) == 1 else f"{axis} {group}" for axis, group in groups]
    members = list(groups.values())
    is_member, marked_group = np.zeros(row_count, bool), None
    for first, second in combinations(range(len(members)), 2):
        if first != marked_group:
            is_member[:], marked_group = False, first
            is_member[members[first]] = True
        shared = members[second][is_member[members[second]]]
        if len(shared) >= MIN_ROWS:
            intersections[INTERSECTIONS, f"{titles[first]} and {titles[second]}"] = shared
        if len(intersections) > MAX_GROUPS:
            raise InputError(
                f"The groups have more than the limit of {MAX_GROUPS} intersections. "
                "Give fewer columns in `group_col`."
            )
    return intersections


def _parse_shares(cells: list[str]) -> Floats | None:
    """The cells as numbers from 0 to 1, or None if the column holds categories."""
    keys = [normalise_label(cell) for cell in cells]
    # Beside two numbers or more, these are how R and spreadsheets write an empty cell.
    if len(set(keys) - _MISSING) > 1:
        keys = ["" if key in _MISSING else key for key in keys]
    shares = []
    for key in keys:
        try:
            share = _BOOLEANS[key] if key in _BOOLEANS else float(key) if key else None
        except ValueError:
            return None
        if share is not None and not 0 <= share <= 1:
            return None
        shares.append(share)
    return np.array(shares, dtype=float)


def _read_categories(codes: Ints, cells: list[str], location: str) -> list[tuple[str, Ints]]:
    """Return each category and its rows, sorted by name. The most common spelling names it."""
    counts = np.bincount(codes)
    rows_by_code = split_rows_by_code(codes)
    whole_cells = {normalise_label(cell) for cell in cells}
    spellings: dict[str, str] = {}
    members = defaultdict(list)
    for code in np.argsort(-counts, kind="stable"):
        for key, name in {
            normalise_label(name): name for name in _split_cell(cells[code], whole_cells)
        }.items():
            spellings.setdefault(key, name)
            members[key].append(rows_by_code[code])
        if len(members) > MAX_GROUPS:
            raise InputError(
                f"{location} has more than the limit of {MAX_GROUPS} groups, such as "
                f"{format_names(list(spellings.values())[:3])}. Is it an ID? "
                "Choose another `group_col`."
            )
    return [(spellings[key], np.sort(np.concatenate(members[key]))) for key in sorted(members)]


def _split_cell(cell: str, whole_cells: set[str]) -> list[str]:
    if _LIST_PATTERN.fullmatch(cell.strip()):
        names = [match[1] for match in re.findall(r"""(["'])(.*?)\1""", cell)]
    else:
        names = re.split(r"[|;]", cell)
        # A comma may be part of a name, as in "White, non-Hispanic".
        if len(names) == 1 and all(
            normalise_label(part) in whole_cells for part in cell.split(",")
        ):
            names = cell.split(",")
    return [name.strip() for name in names if name.strip()]
