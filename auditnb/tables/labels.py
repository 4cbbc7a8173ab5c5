"""Merge the spellings of each label into one class."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools
from auditnb.arrow.convert import factorize, take_rows, to_strings
from auditnb.errors import InputError, format_names
from auditnb.tables.cells import MISSING_MARKERS, format_cell_for_error
from auditnb.tables.label_lists import LabelListParser, join_label, split_label

_NUMBER = re.compile(r"[+-]?(0|[1-9]\d{0,14}|(?=[.,]\d))([.,]\d+)?(e-\d+)?")
_NORMAL_FORM = re.compile(r"[a-z][a-z0-9_]*|[1-9][0-9]*")
_MAX_FRACTIONAL_CLASSES = 20
_LOOKALIKES = str.maketrans("−–‐’", "---'", "\u00ad\u200b\u200e\u200f\ufeff")
# "none" is a class of several public data sets.
_MISSING_LABELS = MISSING_MARKERS - {"none"} | {"?", "unlabelled", "unlabeled"}
_MISSING_CODES = {"-1", "-9", "-99", "-100", "-999"}


def normalise_label(label: str) -> str:
    """Map `pos`, `Pos` and ` pos ` to one key, and `1` and `1.0`. `007` is not a number."""
    if _NORMAL_FORM.fullmatch(label):
        return label
    folded = unicodedata.normalize("NFKC", label).casefold().translate(_LOOKALIKES)
    key = re.sub(r"(?<=\w)\.$", "", " ".join(folded.split()))
    number = _parse_number(key)
    return key if number is None else str(number + 0.0).removesuffix(".0")


def check_missing_labels(
    classes: Iterable[object], location: str, accepted: Iterable[object] = ()
) -> None:
    """Raise if one of `classes` marks an unlabelled row, as NA does, and is not in `accepted`."""
    labels = {
        normalise_label(member): member for label in classes for member in split_label(str(label))
    }
    markers = labels.keys() & _MISSING_LABELS
    other_keys = labels.keys() - markers - {"none"}
    if len(other_keys) > 1 and all(_parse_number(key) is not None for key in other_keys):
        markers |= labels.keys() & {"none"}
    # -1 is an ordinary class beside 1 alone, and on a scale that extends to -2.
    if other_keys != {"-1", "1"} and "-2" not in other_keys:
        markers |= other_keys & _MISSING_CODES
    markers -= {normalise_label(str(label)) for label in accepted}
    if markers:
        raise make_missing_label_error(location, sorted(labels[key] for key in markers))


def make_missing_label_error(location: str, labels: Iterable[str]) -> InputError:
    quoted = format_names(f'"{label}"' for label in labels)
    return InputError(
        f"{location} has the label {quoted}, which usually marks a row as unlabelled. "
        "Leave such rows out with `ignore_label`, or map a real class with `label_map`."
    )


def _parse_number(key: str) -> float | None:
    return float(key.replace(",", ".")) if key and _NUMBER.fullmatch(key) else None


class LabelMerger:
    """Give each class its most common spelling, and keep that spelling in later blocks."""

    def __init__(self, location: str, ignored_labels: Collection[str] = ()) -> None:
        self._location = location
        self._ignored_keys = set(map(normalise_label, ignored_labels))
        self._parser = LabelListParser()
        self._spellings: dict[str, str] = {}
        self._is_binarised = False

    def mask_ignored(self, cells: pa.Array) -> Bools:
        """Mask the `cells` that are an ignored label, or a list that holds one."""
        if not self._ignored_keys:
            return np.zeros(len(cells), bool)
        dictionary, codes = factorize(cells)
        distinct_cells = dictionary.to_pylist()
        member_lists = self._parser.parse_cells(distinct_cells)
        is_ignored = [
            not self._ignored_keys.isdisjoint(map(normalise_label, [cell, *members]))
            for cell, members in zip(distinct_cells, member_lists, strict=True)
        ]
        return np.isin(codes, np.flatnonzero(is_ignored))

    def merge_labels(self, cells: pa.Array) -> tuple[pa.Array, list[str]]:
        """Return the merged label of each of `cells`, and notes on the changes."""
        dictionary, codes = factorize(cells)
        distinct_cells = dictionary.to_pylist()
        member_lists = self._parser.parse_cells(distinct_cells)
        self._check_structure(distinct_cells, member_lists)
        keys: dict[str, str] = {}
        for index in np.argsort(-np.bincount(codes, minlength=len(dictionary)), kind="stable"):
            for member in member_lists[index]:
                key = keys[member] = normalise_label(member)
                self._spellings.setdefault(key, member if _parse_number(key) is None else key)
        if self._detect_shares():
            classes = {member: "1" if float(key) >= 0.5 else "0" for member, key in keys.items()}
            notes = ["Labels are shares, so they were cut at 0.5: 1 from there up, and 0 below."]
        else:
            classes = {member: self._spellings[key] for member, key in keys.items()}
            changes = sorted(
                f'"{old}" as "{new}"'
                for old, new in classes.items()
                if old != new and _parse_number(new) is None
            )
            notes = [f"Read the label {format_names(changes)}."] if changes else []
        if any(len(members) != 1 for members in member_lists):
            notes.append("Some labels are lists. A row has every class in its list.")
        merged = [join_label(classes[member] for member in members) for members in member_lists]
        return take_rows(to_strings(merged), codes), notes

    def _check_structure(self, cells: list[str], member_lists: list[list[str]]) -> None:
        if any(re.match(r"""\[?\{\s*["'][^"']*["']\s*:""", cell) for cell in cells):
            content = "objects"
        elif any(
            len(set(members)) < len(members) and set(map(normalise_label, members)) <= {"0", "1"}
            for members in member_lists
        ):
            content = "vectors of 0 and 1"
        else:
            return
        raise InputError(
            f"{self._location} holds {content}, not labels. Convert them to class names, or "
            "choose another column with `label_col`."
        )

    def _detect_shares(self) -> bool:
        numbers = {key: _parse_number(key) for key in self._spellings}
        fraction_count = sum(number is not None and number % 1 != 0 for number in numbers.values())
        other_keys = [
            key for key, number in numbers.items() if number is None or not 0 <= number <= 1
        ]
        markers = [key for key in other_keys if key in MISSING_MARKERS | _MISSING_CODES]
        if fraction_count and markers and markers == other_keys:
            raise make_missing_label_error(
                self._location, map(self._spellings.__getitem__, markers)
            )
        if other_keys and (self._is_binarised or fraction_count > _MAX_FRACTIONAL_CLASSES):
            example = format_cell_for_error(self._spellings[other_keys[0]])
            raise InputError(
                f"{self._location} holds fractions, and also {example}. Labels must be classes, "
                "or shares from 0 to 1. Leave such rows out with `ignore_label`, or choose "
                "another column with `label_col`."
            )
        self._is_binarised = fraction_count > 0 and not other_keys
        if self._is_binarised:  # shares may all differ, so keep one to bound the memory
            self._spellings = {"0.5": "0.5"}
        return self._is_binarised
