"""Output directories, in which a command replaces only the files that it wrote."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec

from auditnb.errors import InputError
from auditnb.files.atomic import (
    FilePath,
    check_not_input_path,
    replace_together,
    resolve_path,
    write_bytes,
)
from auditnb.files.digests import compute_file_digest


class _AuditSignature(msgspec.Struct):
    """Keys that every audit record has."""

    verdict: str
    findings: msgspec.Raw
    measures: msgspec.Raw


def check_output_directory(
    directory: FilePath,
    names: Sequence[str],
    *inputs: object,
    command: str | None = None,
    record_name: str | None = None,
    force: bool = False,
) -> None:
    """Raise unless the files in `names` can be written to `directory` without a loss.

    An existing file may be replaced if `command` wrote it and it is unchanged, if the directory
    has an audit record called `record_name`, or if `force` is set. An input is never replaced.
    """
    path = Path(directory).expanduser()
    absolute = path.absolute()
    ancestor = next(parent for parent in (absolute, *absolute.parents) if parent.exists())
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise InputError(f"{directory} is not a writable directory. Choose another `output`.")
    for name in names:
        check_not_input_path(path / name, *inputs)
        if (path / name).is_dir():
            raise InputError(f"{path / name} is a directory. Choose another `output`.")
    if force or not (command or record_name):
        return
    if record_name and _is_audit_record(path / record_name):
        return
    digests = _read_manifest(path, command) if command else {}
    for name in names:
        if (path / name).is_file() and digests.get(name) != compute_file_digest(path / name):
            cause = "has changed since auditnb wrote it"
            if name not in digests:
                cause = f"was not written by auditnb {command or 'audit'}"
            raise InputError(
                f"{path / name} {cause}, and would be lost. "
                "Choose another directory, or replace the file with `force`."
            )


@contextmanager
def write_directory(
    directory: FilePath,
    names: Sequence[str],
    *inputs: object,
    command: str | None = None,
    record_name: str | None = None,
    force: bool = False,
) -> Iterator[None]:
    """Replace the files in `names`, as one set, with those that the block writes.

    A file in `names` that the block does not write is deleted. The arguments are those of
    `check_output_directory`.
    """
    check_output_directory(
        directory, names, *inputs, command=command, record_name=record_name, force=force
    )
    path = Path(directory).expanduser()
    with replace_together() as transaction:
        yield
        new_files = {
            name: transaction.staged.setdefault(resolve_path(path / name), None)
            for name in names
            if (path / name).is_file() or not (path / name).exists()
        }
        if record_name:
            transaction.ownership_files.add(resolve_path(path / record_name))
        if command:
            old_digests = _read_manifest(path, command)
            digests = {name: old_digests[name] for name in old_digests if name not in names}
            digests |= {name: compute_file_digest(file) for name, file in new_files.items() if file}
            manifest = _get_manifest_path(path, command)
            write_bytes(manifest, msgspec.json.encode(digests, order="sorted") + b"\n")
            transaction.ownership_files.add(resolve_path(manifest))


def _get_manifest_path(directory: Path, command: str) -> Path:
    return directory / f".auditnb-{command}.json"


def _read_manifest(directory: Path, command: str) -> dict[str, str]:
    """Return the SHA-256 of each file that `command` wrote to `directory`, by name."""
    try:
        content = _get_manifest_path(directory, command).read_bytes()
        return msgspec.json.decode(content, type=dict[str, str])
    except OSError, ValueError:
        return {}


def _is_audit_record(path: Path) -> bool:
    try:
        msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_AuditSignature)
    except OSError, ValueError:
        return False
    return True
