"""Write tables, in the format that the file's suffix selects."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

import msgspec
import numpy as np
import pyarrow as pa
from pyarrow import csv

from auditnb.arrow.convert import to_arrow, to_strings
from auditnb.errors import InputError
from auditnb.files.atomic import FilePath, atomic_write
from auditnb.parallel import map_in_order
from auditnb.tables.formulas import escape_formulas

Tables = Iterator[pa.Table]

_BATCH_ROWS = 16_384
_MAX_SHEET_ROWS, _MAX_CELL_LENGTH = 1_048_575, 32_767
_MAX_SHEET_INTEGER = 10**15 - 1  # a spreadsheet keeps 15 significant digits


def write_table(columns: Mapping[str, Any], path: FilePath) -> None:
    """Write `columns` to `path`, or as CSV to standard output for "-".

    CSV and TSV cells that a spreadsheet would run as formulas are escaped, reversibly.
    """
    write_blocks([columns], path)


def write_blocks(blocks: Iterable[Mapping[str, Any]], path: FilePath) -> None:
    """Like `write_table`, for one or more `blocks` with the same columns, one at a time."""
    tables = (
        pa.Table.from_arrays([_to_arrow_column(values) for values in block.values()], list(block))
        for block in blocks
    )
    if path == "-":
        sys.stdout.flush()
        _write_delimited(tables, sys.stdout.buffer, ",")
        sys.stdout.buffer.flush()
        return
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(atomic_write(path))
        if name.endswith(".gz"):
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0)))
        if suffix in _WRITERS:
            _WRITERS[suffix](tables, file)
        else:
            _write_delimited(tables, file, "\t" if suffix == ".tsv" else ",")


def _to_arrow_column(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return (
            values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values
        )
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return to_arrow(values)
    if all(isinstance(value, str) for value in values):
        return to_strings(values)
    return pa.array(values, from_pandas=True)


def _write_delimited(tables: Tables, file: IO[bytes], delimiter: str) -> None:
    def format_batch(index: int, batch: pa.RecordBatch) -> pa.Buffer:
        names = escape_formulas(to_strings(batch.schema.names)).to_pylist()
        escaped = pa.RecordBatch.from_arrays(list(map(escape_formulas, batch.columns)), names)
        options = csv.WriteOptions(include_header=not index, delimiter=delimiter, batch_size=8192)
        csv.write_csv(escaped, stream := pa.BufferOutputStream(), options)
        return stream.getvalue()

    batches = enumerate(chain.from_iterable(map(_split_table, tables)))
    for buffer in map_in_order(lambda item: format_batch(*item), batches):
        file.write(buffer)


def _split_table(table: pa.Table) -> list[pa.RecordBatch]:
    """Return at least one batch, so that an empty table has a header."""
    return table.to_batches(_BATCH_ROWS) or [pa.RecordBatch.from_pylist([], table.schema)]


def _write_parquet(tables: Tables, file: IO[bytes]) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_json(tables: Tables, file: IO[bytes]) -> None:
    file.write(msgspec.json.encode([row for table in tables for row in table.to_pylist()]) + b"\n")


def _write_json_lines(tables: Tables, file: IO[bytes]) -> None:
    for batch in chain.from_iterable(table.to_batches(10_000) for table in tables):
        file.write(msgspec.json.Encoder().encode_lines(batch.to_pylist()))


def _write_workbook(tables: Tables, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    table = pa.concat_tables(tables, promote_options="permissive")
    columns = [[name, *_to_sheet_cells(table[name])] for name in table.column_names]
    max_length = max(len(cell) for column in columns for cell in column if isinstance(cell, str))
    if table.num_rows > _MAX_SHEET_ROWS or max_length > _MAX_CELL_LENGTH:
        raise InputError(
            f"A sheet is limited to {_MAX_SHEET_ROWS:,} rows, and a cell to {_MAX_CELL_LENGTH:,} "
            "characters. Write a .csv file instead."
        )
    # XlsxWriter cannot clean up after a failed write, so it never sees the real file.
    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.add_write_handler(str, type(sheet).write_string)  # never a formula or a link
        for index, column in enumerate(columns):
            sheet.write_column(0, index, column)
    file.write(buffer.getbuffer())


def _to_sheet_cells(column: pa.ChunkedArray) -> list[Any]:
    """Convert `column` to Python values. Integers too long for a spreadsheet become strings."""
    values: list[Any] = column.to_pylist()
    if pa.types.is_integer(column.type) and any(
        abs(value or 0) > _MAX_SHEET_INTEGER for value in values
    ):
        return [None if value is None else str(value) for value in values]
    return values


_WRITERS = {
    ".parquet": _write_parquet,
    ".json": _write_json,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".xlsx": _write_workbook,
}
