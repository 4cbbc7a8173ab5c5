"""Remove the empty rows and columns of an xlsx sheet whose cells are far apart.

Calamine allocates a sheet's whole bounding box, so one stray cell can cost gigabytes.
"""

import io
import re
import zipfile
from itertools import islice, product
from string import ascii_uppercase
from typing import IO

from auditnb.errors import InputError

# A box of this size is cheap whatever it holds.
MAX_FREE_AREA = 1_000_000
MAX_AREA_PER_CELL = 50
# The start tag of a non-empty cell or row, with its column letters and its row number.
_REFERENCE = re.compile(
    rb"""(<(?:\w+:)?(?:c|row)\s(?:[^<>]*?\s)?r=["'])([A-Z]{0,3})(\d{1,9})(?=["'][^<>]*+(?<!/)>)"""
)


def compact_workbook(file: IO[bytes], name: str) -> IO[bytes]:
    """Return `file`, or a copy in which each sparse sheet has no empty row or column."""
    archive = zipfile.ZipFile(file)
    sheets = {
        member: compacted
        for member in archive.namelist()
        if re.search(r"worksheets/[^/]+\.xml$", member)
        and (compacted := _compact_sheet(archive.read(member), name))
    }
    if not sheets:
        return file
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as copy:
        for member in dict.fromkeys(archive.namelist()):
            copy.writestr(member, sheets.get(member) or archive.read(member))
    return buffer


def _compact_sheet(xml: bytes, name: str) -> bytes | None:
    """Renumber the cells of `xml`. Return None if it is dense enough already."""
    row_numbers, column_letters, cell_count = set(), set(), 0
    for match in _REFERENCE.finditer(xml):
        column_letters.add(match[2])
        row_numbers.add(match[3])
        cell_count += 1
    rows = sorted(row_numbers, key=int)
    columns = sorted(column_letters - {b""}, key=_parse_column)
    max_area = max(MAX_FREE_AREA, MAX_AREA_PER_CELL * cell_count)
    if not columns or int(rows[-1]) * _parse_column(columns[-1]) <= max_area:
        return None
    if len(rows) * len(columns) > max_area:
        raise InputError(
            f"{name} has a sheet of {len(rows):,} rows and {len(columns):,} columns that is nearly "
            "empty. Delete the cells outside the table."
        )
    new_rows = {row: b"%d" % number for number, row in enumerate(rows, 1)}
    new_columns = dict(zip(columns, _list_column_letters(len(columns)), strict=True)) | {b"": b""}
    return _REFERENCE.sub(lambda match: match[1] + new_columns[match[2]] + new_rows[match[3]], xml)


def _parse_column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _list_column_letters(count: int) -> list[bytes]:
    alphabet = ascii_uppercase.encode()
    letters = (bytes(word) for length in (1, 2, 3) for word in product(alphabet, repeat=length))
    return list(islice(letters, count))
