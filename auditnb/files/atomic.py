"""Atomic replacement of a file or a set of files, and checks of output paths."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import permutations
from pathlib import Path
from typing import BinaryIO

from auditnb.errors import InputError

type FilePath = str | os.PathLike[str]

_WRITE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Transaction:
    """Complete files that wait to replace their targets together."""

    def __init__(self) -> None:
        self.staged: dict[Path, Path | None] = {}
        """The temporary file of each resolved target, or None if the target is to be deleted."""
        self.ownership_files: set[Path] = set()
        """Targets that identify the others as auditnb's, and so are present whenever those are."""

    def commit_files(self) -> None:
        """Move every old file away before any new one appears, so that versions never mix."""
        targets = sorted(self.staged, key=lambda target: target not in self.ownership_files)
        if len(targets) == 1 and (temporary := self.staged[targets[0]]):
            temporary.replace(targets[0])
            return
        backups = {
            target: _make_temporary_path(target, "old") for target in targets if target.exists()
        }
        with ExitStack() as rollback:
            for target, backup in reversed(backups.items()):
                rollback.callback(_undo_rename, target, backup)
                target.replace(backup)
            for target in targets:
                if temporary := self.staged[target]:
                    rollback.callback(_undo_rename, temporary, target)
                    temporary.replace(target)
            rollback.pop_all()
        for backup in backups.values():
            backup.unlink()


_transaction: ContextVar[Transaction | None] = ContextVar("transaction", default=None)


@contextmanager
def replace_together() -> Iterator[Transaction]:
    """Defer each `atomic_write` in the block until it ends. A nested block joins the outer one."""
    if outer := _transaction.get():
        yield outer
        return
    transaction = Transaction()
    try:
        with _transaction.set(transaction):
            yield transaction
        transaction.commit_files()
    finally:
        for temporary in filter(None, transaction.staged.values()):
            temporary.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` once it is complete."""
    if Path(path).expanduser().is_dir():
        raise InputError(f"{path} is a directory. Name a file to write.")
    if _is_special_file(path):
        with _name_write_errors(path), Path(path).expanduser().open("wb") as file:
            yield file
        return
    target = resolve_path(path)
    temporary = _make_temporary_path(target, "partial")
    with replace_together() as transaction, ExitStack() as cleanup:
        if transaction.staged.get(target):
            raise _make_collision_error(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _name_write_errors(path, temporary), temporary.open("xb") as file:
            cleanup.callback(temporary.unlink, missing_ok=True)
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        transaction.staged[target] = temporary
        cleanup.pop_all()


def write_bytes(path: FilePath, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)


def resolve_path(path: FilePath) -> Path:
    return Path(path).expanduser().resolve()


def check_distinct_outputs(*paths: FilePath | None) -> None:
    """Raise if one of `paths` would replace another, or its directory. None and "-" are skipped."""
    files = [path for path in paths if path and path != "-" and not _is_special_file(path)]
    for first, second in permutations(files, 2):
        target, other = resolve_path(first), resolve_path(second)
        if other.is_relative_to(target) or _is_same_file(first, other):
            raise _make_collision_error(first)


def check_not_input_path(output: FilePath, *inputs: object) -> None:
    """Raise if `output` is one of `inputs` under any name. Inputs that are no paths are skipped."""
    target = Path(output).expanduser()
    if output == "-" or not target.is_file():
        return
    for source in inputs:
        if isinstance(source, list | tuple):
            check_not_input_path(output, *source)
        elif isinstance(source, str | os.PathLike) and _is_same_file(source, target):
            raise InputError(f"{output} is also an input, and would be lost. Choose another path.")


def _is_same_file(source: FilePath, target: Path) -> bool:
    """Also true if `source` is a directory of class directories that contains `target`."""
    try:
        if source == "-":
            return os.path.samestat(os.fstat(0), target.stat())
        path = Path(source).expanduser()
        return path.samefile(target) or path.resolve() in target.resolve().parents[1:]
    except OSError, ValueError:
        return False


def _is_special_file(path: FilePath) -> bool:
    """Detect a pipe or a device, which must be written to and not replaced."""
    expanded = Path(path).expanduser()
    return expanded.exists() and not expanded.is_file() and not expanded.is_dir()


def _make_collision_error(path: FilePath) -> InputError:
    return InputError(f"Two outputs would be written to {path}. Give each its own path.")


def _make_temporary_path(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.{suffix}")


def _undo_rename(source: Path, destination: Path) -> None:
    if not source.exists():
        destination.replace(source)


@contextmanager
def _name_write_errors(path: FilePath, temporary: Path | None = None) -> Iterator[None]:
    """Name `path` in a write error, which otherwise names no file or the temporary one."""
    try:
        yield
    except OSError as error:
        is_unnamed = error.filename is None and error.errno in _WRITE_ERRNOS
        if is_unnamed or error.filename == str(temporary):
            error.filename = os.fspath(path)
        raise
