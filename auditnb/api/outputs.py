"""Convert results to files, DataFrames and notebook cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from auditnb.errors import InputError
from auditnb.files.atomic import (
    FilePath,
    check_distinct_outputs,
    check_not_input_path,
    replace_together,
    write_bytes,
)
from auditnb.files.directories import check_output_directory, write_directory

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = [
    "build_frame",
    "check_distinct_outputs",
    "check_output_directory",
    "check_page_path",
    "embed_in_notebook",
    "encode_json",
    "write_bytes",
    "write_directory",
    "write_files",
    "write_page",
]


def encode_json(record: msgspec.Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n"


def build_frame(records: Sequence[msgspec.Struct], struct_type: type[msgspec.Struct]) -> DataFrame:
    from pandas import DataFrame

    fields = msgspec.structs.fields(struct_type)
    names = [field.name for field in fields]
    frame = DataFrame(map(msgspec.structs.astuple, records), columns=names)
    return frame.astype({field.name: float for field in fields if field.type == float | None})


def embed_in_notebook(page: str, title: str) -> str:
    """Wrap `page` in an iframe, which isolates its styles from the notebook's."""
    return (
        f'<iframe title="{escape(title)}" srcdoc="{escape(page)}" sandbox="" '
        'style="width: 100%; height: 44rem; border: 0"></iframe>'
    )


@contextmanager
def write_files(
    contents: Mapping[Path, bytes], inputs: Sequence[object], also: Sequence[Path] = ()
) -> Iterator[None]:
    """Replace `contents`, and the paths in `also` that the block writes, as one set."""
    check_distinct_outputs(*contents, *also)
    for path in (*contents, *also):
        check_not_input_path(path, *inputs)
    with replace_together():
        for path, content in contents.items():
            write_bytes(path, content)
        yield


def check_page_path(output: FilePath | None, *inputs: object) -> None:
    if output is not None:
        check_not_input_path(output, *inputs)
        if Path(output).suffix.lower() not in (".html", ".htm", ".json"):
            raise InputError(f"`output` must end in .html or .json; got {output}.")


def write_page[Record: msgspec.Struct](
    record: Record, render: Callable[[Record], str], output: FilePath
) -> None:
    """Write `record` as an HTML page, or as JSON if `output` ends in .json."""
    is_json = Path(output).suffix.lower() == ".json"
    write_bytes(output, encode_json(record) if is_json else render(record).encode(errors="replace"))
