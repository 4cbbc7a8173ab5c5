"""Read users' files into tables, and write tables atomically."""

from auditnb.files.atomic import atomic_write, check_not_input_path
from auditnb.files.decoding import read_text
from auditnb.tables.documents import Documents, read_documents, stream_documents, sum_row_counts
from auditnb.tables.label_lists import is_label_list, split_label
from auditnb.tables.labels import check_missing_labels, normalise_label
from auditnb.tables.options import ReadOptions
from auditnb.tables.readers.dispatch import DataSource, read_table
from auditnb.tables.table import Table
from auditnb.tables.writing import write_blocks, write_table

__all__ = [
    "DataSource",
    "Documents",
    "ReadOptions",
    "Table",
    "atomic_write",
    "check_missing_labels",
    "check_not_input_path",
    "is_label_list",
    "normalise_label",
    "read_documents",
    "read_table",
    "read_text",
    "split_label",
    "stream_documents",
    "sum_row_counts",
    "write_blocks",
    "write_table",
]
