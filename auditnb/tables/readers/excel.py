"""Read workbooks, and other grids of typed cells."""

import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import IO

from auditnb.arrow.convert import to_strings
from auditnb.errors import InputError
from auditnb.tables.cells import format_cell
from auditnb.tables.readers.header import SAMPLE_ROWS, count_names, is_filled, locate_header
from auditnb.tables.readers.sparse_sheets import MAX_AREA_PER_CELL, MAX_FREE_AREA, compact_workbook
from auditnb.tables.table import Table, name_columns

_MAX_UNCOMPRESSED_BYTES = 2 << 30


def build_sheet_table(
    grid: Iterable[Sequence[object]], name: str, expected: Collection[str] = ()
) -> Table:
    rows = [row for values in grid if is_filled(row := [format_cell(value) for value in values])]
    if not rows:
        return Table(name, {})
    width = max(map(len, rows))
    if width * len(rows) > max(MAX_FREE_AREA, MAX_AREA_PER_CELL * sum(map(len, rows))):
        raise InputError(f"{name} has a row of {width:,} cells, far more than its other rows.")
    rows = [row + [""] * (width - len(row)) for row in rows]
    header_location = locate_header(rows[:SAMPLE_ROWS], expected)
    columns = [
        to_strings(row[index] for row in rows[header_location.skip_rows :])
        for index in range(width)
    ]
    return Table(
        name,
        name_columns(header_location.header, columns),
        header_location.skip_rows > 0,
        header_location.notes,
    )


def read_workbook(file: IO[bytes], name: str, expected: Collection[str]) -> Table:
    """Read the first visible sheet with a common column name, or else the first with rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(file):
            uncompressed_bytes = sum(
                member.file_size for member in zipfile.ZipFile(file).infolist()
            )
            if uncompressed_bytes > _MAX_UNCOMPRESSED_BYTES:
                raise InputError(f"{name} unpacks to more than the limit of 2 GB. Save it as CSV.")
            file = compact_workbook(file, name)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            sheet.name: build_sheet_table(
                workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(),
                name,
                expected,
            )
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(
            f"{name} is not a workbook that can be read ({error}). "
            "If it is an archive, unpack it first."
        ) from error
    non_empty_sheets = {title: table for title, table in sheets.items() if table.num_rows}
    if len(non_empty_sheets) < 2:
        return next(iter(non_empty_sheets.values()), Table(name, {}))
    title = max(
        non_empty_sheets,
        key=lambda title: min(count_names(non_empty_sheets[title].columns, expected), 2),
    )
    note = f'Read the sheet "{title}", one of {len(non_empty_sheets)}.'
    return replace(non_empty_sheets[title], notes=(note, *non_empty_sheets[title].notes))
