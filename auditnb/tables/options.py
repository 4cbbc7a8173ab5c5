"""The reader options that every command shares."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditnb.errors import InputError
from auditnb.files.atomic import FilePath

_SEPARATOR_NAMES = {"\\t": "\t", "tab": "\t"}


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    """The encoding of a text file. None detects UTF-8, UTF-16 and Windows-1252."""
    separator: str | None = None
    """The character between cells. None detects a comma, semicolon, tab or bar."""
    labels_file: FilePath | None = None
    """A file with one label per line, for the rows of the source in order."""
    ignore_label: Sequence[str | int] | str | int = ()
    """Labels whose rows are left out and counted."""

    @property
    def delimiter(self) -> bytes | None:
        if self.separator is None:
            return None
        character = _SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
        if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
            raise InputError(
                '`separator` must be "tab", or one ASCII character other than a quote or a line '
                f"break; got {self.separator!r}."
            )
        return character.encode()

    @property
    def ignored_labels(self) -> list[str]:
        labels = self.ignore_label
        return [str(label) for label in ([labels] if isinstance(labels, str | int) else labels)]


DEFAULT_READ_OPTIONS = ReadOptions()
