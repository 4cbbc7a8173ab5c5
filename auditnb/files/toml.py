"""Read users' TOML files: suites, policies and features."""

import re
import tomllib
from pathlib import Path
from typing import Any

from auditnb.errors import InputError
from auditnb.files.decoding import read_text


def read_toml(path: Path, kind: str, max_bytes: int) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no {kind} file {path}.")
    if path.stat().st_size > max_bytes:
        raise InputError(
            f"{path.name} is over {max_bytes / 10**6:g} MB, the limit for a {kind} file."
        )
    return parse_toml(read_text(path), path.name)


def parse_toml(content: str, file_name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(content)
    except RecursionError as error:
        raise InputError(f"{file_name} nests lists too deeply to parse.") from error
    except ValueError as error:
        has_curly_quotes = re.search(r"[,=\[] *[“„]", content)
        hint = ' Put text in straight quotes ("), not curly ones.' if has_curly_quotes else ""
        if "\u00a0" in content:
            hint += " Replace its no-break spaces with plain ones."
        raise InputError(f"{file_name} is not valid TOML: {error}.{hint}") from error
