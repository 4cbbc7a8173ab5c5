"""Errors that users can act on. Each says what was found, where, and what to do.

A message names a parameter by its Python name, in backticks. The command line replaces that with
the option, so that `label_col` is shown as --label-col.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_MAX_LISTED = 20


class AuditnbError(Exception):
    """The base class of errors that are caused by the input, rather than by a bug."""


class InputError(AuditnbError, ValueError):
    """A file, suite, policy or setting cannot be used as it is."""


class ModelError(AuditnbError):
    """A model cannot be loaded, or gave an answer that cannot be used."""


class ClusterError(AuditnbError):
    """A Dask cluster cannot be reached, or cannot do the work."""


@contextmanager
def require_extra(extra: str, user: str = "This model") -> Iterator[None]:
    """Convert ModuleNotFoundError to an error that gives the command that installs `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        from importlib.metadata import requires

        # Naming the libraries works wherever auditnb came from: a checkout, a wheel or a git URL.
        libraries = [
            f'"{requirement.partition(";")[0]}"'
            for requirement in requires("auditnb") or ()
            if requirement.endswith(f'extra == "{extra}"')
        ]
        raise AuditnbError(
            f"{user} needs {error.name}. Install it with: pip install {' '.join(libraries)}"
        ) from error


def check_format_version(version: object, max_version: int, file: str) -> None:
    if isinstance(version, int) and version > max_version:
        raise InputError(
            f"{file} has format version {version}, from a newer auditnb. This one reads up to "
            f"{max_version}. Upgrade auditnb."
        )


def format_names(names: Iterable[object]) -> str:
    """Join `names` with commas, truncated after `_MAX_LISTED`."""
    strings = [str(name) for name in names]
    omitted_count = len(strings) - _MAX_LISTED
    return ", ".join(strings[:_MAX_LISTED]) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )


def make_unknown_name_error(
    kind: str, name: str, valid_names: Iterable[str], location: str = ""
) -> InputError:
    """Return the error for a `name` that is not in `valid_names`, with the nearest match."""
    choices = list(valid_names)
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    hint = f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""
    subject = f"{location} has" if location else "There is"
    return InputError(f'{subject} no {kind} "{name}".{hint} Choose from: {format_names(choices)}.')
