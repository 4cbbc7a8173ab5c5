"""Label cells that hold several labels."""

import re
from collections.abc import Collection, Iterable

from auditnb.tables.cells import EMPTY_LIST, LIST_SEPARATOR

_MEMBER = r"""'[^']*'|"[^"]*"|[+-]?\d+(?:\.\d+)?"""
_BRACKETED_LIST = re.compile(rf"\[\s*(?:(?>{_MEMBER})[\s,]*+)*+\]")
_INTEGER = re.compile(r"0|[1-9]\d{0,8}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(e-\d+)?", re.IGNORECASE)


def split_label(label: str) -> list[str]:
    """Return the members of a label as `read_documents` gives it. A plain label has one."""
    return [] if label == EMPTY_LIST else label.split(LIST_SEPARATOR)


def is_label_list(label: str) -> bool:
    return label == EMPTY_LIST or LIST_SEPARATOR in label


def join_label(members: Iterable[str]) -> str:
    return LIST_SEPARATOR.join(sorted(set(members))) or EMPTY_LIST


class LabelListParser:
    """Split label cells into members. What a comma means is decided once for all blocks."""

    def __init__(self) -> None:
        self._has_comma_lists: bool | None = None

    def parse_cells(self, distinct_cells: Collection[str]) -> list[list[str]]:
        cells = [cell.strip() for cell in distinct_cells]
        unbracketed = [cell for cell in cells if cell and not _BRACKETED_LIST.fullmatch(cell)]
        if self._has_comma_lists is None and any("," in cell for cell in unbracketed):
            self._has_comma_lists = _detect_comma_lists(unbracketed)
        return [self._parse_cell(cell) for cell in cells]

    def _parse_cell(self, cell: str) -> list[str]:
        if _BRACKETED_LIST.fullmatch(cell):
            return [member.strip("'\"") for member in re.findall(_MEMBER, cell)]
        members = cell.split(LIST_SEPARATOR)
        if self._has_comma_lists:
            members = [part for member in members for part in member.split(",")]
        return [member.strip() for member in members if member.strip()] or [cell]


def _detect_comma_lists(cells: list[str]) -> bool:
    """Tell list separators from decimal commas, and from commas inside a class name."""
    single_labels = {cell.casefold() for cell in cells if "," not in cell}
    comma_cells = [cell.casefold() for cell in cells if "," in cell]
    lists = [[member.strip() for member in cell.split(",")] for cell in comma_cells]
    if all(map(_DECIMAL_COMMA.fullmatch, comma_cells)):
        return _are_integer_pairs(lists, single_labels)
    member_tuples = set(map(tuple, lists))
    return any(
        all(map(_INTEGER.fullmatch, members))
        or not single_labels.isdisjoint(members[1:] if ", " in cell else members)
        or (len(set(members)) > 1 and tuple(reversed(members)) in member_tuples)
        for cell, members in zip(comma_cells, lists, strict=True)
    )


def _are_integer_pairs(pairs: list[list[str]], single_labels: set[str]) -> bool:
    """Accept "0,1" and "2,17" among class ids. Reject "0,25", "4,5" and "1,0" among numbers."""
    fractions = [fraction for _, fraction in pairs]
    if (
        not all(_INTEGER.fullmatch(member) for pair in pairs for member in pair)
        or any(whole == fraction for whole, fraction in pairs)
        or set(fractions) <= {"0", "5"}
    ):
        return False
    class_ids = [int(label) for label in single_labels if _INTEGER.fullmatch(label)]
    max_id = max(class_ids + [int(whole) for whole, _ in pairs])
    in_range_count = sum(int(fraction) <= max_id for fraction in fractions)
    # Values within [0, 1] are probably shares, so one fraction that is no class id decides.
    return in_range_count == len(pairs) or (max_id > 1 and 2 * in_range_count > len(pairs))
