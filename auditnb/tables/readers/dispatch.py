"""Select the reader for a source: by the file's content first, and then by its suffix."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, cast

import numpy as np
import pyarrow as pa

from auditnb.arrow.convert import to_strings
from auditnb.errors import InputError
from auditnb.files.atomic import FilePath
from auditnb.files.decoding import decode_to_utf8_chunks, read_text
from auditnb.tables.cells import format_cell, to_stored_column
from auditnb.tables.options import DEFAULT_READ_OPTIONS, ReadOptions
from auditnb.tables.readers.csv import read_delimited
from auditnb.tables.readers.excel import read_workbook
from auditnb.tables.readers.json import read_json
from auditnb.tables.readers.lines import FASTTEXT_START, read_fasttext, read_lines
from auditnb.tables.readers.parquet import read_parquet
from auditnb.tables.table import Table, join_tables, name_columns

if TYPE_CHECKING:
    import pandas as pd

type DataSource = FilePath | "pd.DataFrame" | Table

LABELS_FILE_COLUMN = "label"
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_START = re.compile(rb'\s*(\[\s*)*(\{\s*"[^"\n]*"\s*:|\[\s*"[^\n]*"\s*[,\]])')


def read_table(source: DataSource, *, options: ReadOptions = DEFAULT_READ_OPTIONS) -> Table:
    """Read a file, "-" for standard input, a directory of class directories, or a DataFrame."""
    return join_tables(list(read_blocks(source, options)))


def read_blocks(
    source: DataSource, options: ReadOptions, expected: Collection[str] = ()
) -> Iterator[Table]:
    """Yield one or more non-empty blocks. `expected` has the user's column names."""
    if isinstance(source, Table):
        yield source
        return
    if not isinstance(source, str | os.PathLike):
        name = "the DataFrame"
        _reject_separator(options, name)
        blocks = _read_frame(source, name)
    elif source != "-" and (path := Path(source).expanduser()).is_dir():
        name = path.absolute().name
        _reject_separator(options, name)
        blocks = _read_directory(path, name, options.encoding)
    else:
        name = _get_file_name(source)
        blocks = _read_file(source, name, options, expected)
    blocks = _number_rows(blocks, name)
    if options.labels_file is not None:
        labels = _read_labels_file(options.labels_file, options.encoding)
        blocks = _attach_labels(blocks, labels, name)
    yield from blocks


def _number_rows(blocks: Iterator[Table], name: str) -> Iterator[Table]:
    start = 0
    for block in blocks:
        if block.num_rows:
            yield replace(block, source_indices=np.arange(start, start + block.num_rows))
            start += block.num_rows
    if not start:
        raise InputError(f"There are no rows in {name}.")


def _read_labels_file(path: FilePath, encoding: str | None) -> Table:
    name = _get_file_name(path)
    with _open_file(path, name) as (stream, _):
        chunks = decode_to_utf8_chunks(stream, encoding, name)
        return join_tables(list(read_lines(chunks, name, LABELS_FILE_COLUMN)))


def _attach_labels(blocks: Iterator[Table], labels: Table, name: str) -> Iterator[Table]:
    row_count = 0
    for block in blocks:
        if LABELS_FILE_COLUMN in block.cells:
            raise InputError(f'{name} has a column "label" already. Remove it, or `labels_file`.')
        row_count += block.num_rows
        if row_count <= labels.num_rows:
            # Without a path, the digest covers the cells, and so the labels too.
            cells = block.cells | labels.take_rows(block.row_indices).cells
            yield replace(block, cells=cells, path=None)
    if row_count != labels.num_rows:
        raise InputError(
            f"{name} has {row_count:,} rows, but {labels.name} has {labels.num_rows:,} labels. "
            "`labels_file` needs one line for each row."
        )


def _reject_separator(options: ReadOptions, name: str) -> None:
    if options.separator is not None:
        raise InputError(f"`separator` is for delimited text, which {name} is not.")


def _get_file_name(source: FilePath) -> str:
    return "standard input" if source == "-" else Path(source).expanduser().absolute().name


@contextmanager
def _open_file(source: FilePath, name: str) -> Iterator[tuple[IO[bytes], bool]]:
    """Yield the decompressed stream of `source`, and whether it has random access."""
    with ExitStack() as stack:
        try:
            path = Path(source).expanduser()
            raw = sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        try:
            stream = raw if hasattr(raw, "peek") else io.BytesIO(raw.read())
            if _peek_signature(stream).startswith(b"\x1f\x8b"):
                yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)), False
            else:
                yield stream, stream.seekable()
        except (EOFError, OSError, UnicodeError, zlib.error, pa.ArrowException) as error:
            raise InputError(f"{name} is corrupt or truncated: {error}") from error


def _read_file(
    source: FilePath, name: str, options: ReadOptions, expected: Collection[str]
) -> Iterator[Table]:
    path = Path(source).expanduser()
    regular_file = path if source != "-" and path.is_file() else None
    with _open_file(source, name) as (stream, has_random_access):
        signature = _peek_signature(stream)
        if signature == b"PAR1" or signature in _WORKBOOK_SIGNATURES:
            _reject_separator(options, name)
            file = stream if has_random_access else io.BytesIO(stream.read())
            is_parquet = signature == b"PAR1"
            blocks = (
                read_parquet(file, name) if is_parquet else [read_workbook(file, name, expected)]
            )
        else:
            blocks = _read_text_stream(stream, name, options, expected)
        for block in blocks:
            yield replace(block, path=regular_file)


def _read_text_stream(
    stream: IO[bytes], name: str, options: ReadOptions, expected: Collection[str]
) -> Iterator[Table]:
    chunks = decode_to_utf8_chunks(stream, options.encoding, name)
    first_chunk = next(chunks, b"")
    chunks = chain([first_chunk], chunks)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    is_detected = options.delimiter is None
    if suffix in _JSON_SUFFIXES or (is_detected and _JSON_START.match(first_chunk[:4096])):
        _reject_separator(options, name)
        return read_json(chunks, name, expected)
    if is_detected and FASTTEXT_START.match(first_chunk):
        return read_fasttext(chunks, name)
    if is_detected and options.labels_file is not None and suffix not in (".csv", ".tsv"):
        return read_lines(chunks, name, "text")
    return read_delimited(chunks, name, suffix, expected, options.delimiter)


def _peek_signature(stream: IO[bytes]) -> bytes:
    if isinstance(stream, io.BytesIO):
        return stream.getvalue()[:4]
    return cast(io.BufferedReader, stream).peek(4)[:4]


def _read_frame(frame: pd.DataFrame, name: str) -> Iterator[Table]:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Data must be a path or a DataFrame, not a {type(frame).__name__}.")
    columns = []
    for _, values in frame.items():
        try:
            columns.append(to_stored_column(pa.chunked_array(pa.array(values, from_pandas=True))))
        except pa.ArrowException, UnicodeError, OverflowError:  # cells of mixed types
            columns.append(
                to_strings(map(format_cell, values.astype(object).where(values.notna())))
            )
    has_default_names = isinstance(frame.columns, pd.RangeIndex)
    header = ["" if has_default_names else str(column) for column in frame.columns]
    yield Table(name, name_columns(header, columns), has_header=not has_default_names)


def _read_directory(directory: Path, name: str, encoding: str | None) -> Iterator[Table]:
    """Read each subdirectory as a class, and each file in it as a text."""
    relative_paths = sorted(
        path.relative_to(directory) for path in directory.glob("*/**/*") if path.is_file()
    )
    files = [
        path
        for path in relative_paths
        if not any(part.startswith((".", "__MACOSX")) for part in path.parts)
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
    ]
    if not files:
        raise InputError(
            f"{name} is a directory, so it should hold a directory for each class, with a file "
            "for each text. To read a table, name its file."
        )
    cells = {
        "text": to_strings(read_text(directory / path, encoding).rstrip("\r\n") for path in files),
        "label": to_strings(path.parts[0] for path in files),
        "file": to_strings(path.as_posix() for path in files),
    }
    yield Table(name, cells)
