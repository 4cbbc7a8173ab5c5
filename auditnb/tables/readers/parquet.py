"""Read Parquet, with the class names that Hugging Face stores in its metadata."""

import json
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa

from auditnb.arrow.convert import to_strings
from auditnb.tables.cells import format_cell, to_stored_column
from auditnb.tables.table import Table, name_columns

_BATCH_ROWS = 32_768


def read_parquet(file: IO[bytes], name: str) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    parquet = ParquetFile(file)
    class_names = _read_class_names(parquet.schema_arrow.metadata or {})
    for batch in parquet.iter_batches(_BATCH_ROWS):
        batch.validate(full=True)  # Parquet does not check that a string is UTF-8
        flat = pa.Table.from_batches([batch]).flatten()
        columns = [
            _decode_classes(column, class_names[column_name])
            if column_name in class_names
            else to_stored_column(column)
            for column_name, column in zip(flat.column_names, flat.columns, strict=True)
        ]
        cells = name_columns(flat.column_names, columns)
        yield Table(name, cells, class_columns=frozenset(class_names))


def _read_class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Return the names of each ClassLabel column, or list of them. Bad metadata gives none."""
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        members = {name: _get_member_feature(feature) for name, feature in features.items()}
        return {
            name: dict(enumerate(feature["names"]))
            for name, feature in members.items()
            if feature.get("_type") == "ClassLabel"
        }
    except ValueError, LookupError, TypeError, AttributeError:
        return {}


def _get_member_feature(feature: Any) -> Any:
    return feature[0] if isinstance(feature, list) else feature.get("feature", feature)


def _decode_classes(column: pa.ChunkedArray, names: dict[int, str]) -> pa.Array:
    def decode_value(value: object) -> object:
        if isinstance(value, list):
            return list(map(decode_value, value))
        return names.get(value, value) if isinstance(value, int) else value

    return to_strings(format_cell(decode_value(value)) for value in column.to_pylist())
