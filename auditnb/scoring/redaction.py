"""How texts and model outputs appear in messages, with and without redaction."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_MAX_QUOTED_LENGTH = 120
_row_numbers: ContextVar[Mapping[str, int] | None] = ContextVar("row_numbers", default=None)


@contextmanager
def redact_texts(row_numbers: Mapping[str, int] | None) -> Iterator[None]:
    """Keep texts, and model outputs that may echo them, out of errors and logs.

    Args:
        row_numbers: The row number to print in place of each text. A text that is not a key is
            redacted too. None disables redaction.
    """
    token = _row_numbers.set(row_numbers)
    try:
        yield
    finally:
        _row_numbers.reset(token)


def is_redacting() -> bool:
    return _row_numbers.get() is not None


def select_row_numbers(texts: Iterable[str]) -> dict[str, int] | None:
    """Return the argument of `redact_texts` for another process that scores `texts`."""
    row_numbers = _row_numbers.get()
    if row_numbers is None:
        return None
    return {text: row_numbers[text] for text in texts if text in row_numbers}


def quote_text(text: str) -> str:
    """Return `text` quoted and truncated or, under redaction, its row number."""
    row_numbers = _row_numbers.get()
    if row_numbers is not None:
        return f"row {row_numbers[text]:,}" if text in row_numbers else "[redacted text]"
    suffix = "…" if len(text) > _MAX_QUOTED_LENGTH else ""
    return f'"{text[:_MAX_QUOTED_LENGTH]}{suffix}"'


def redact_output(output: str) -> str:
    """Return `output`, which came from a model and may echo a text, unless redaction is on."""
    return "[redacted]" if is_redacting() else output


def format_short_repr(value: object) -> str:
    """Truncate at a word boundary, so that a secret is absent, or whole and can be masked."""
    short_repr = textwrap.shorten(
        repr(value)[:10_000], 200, placeholder=" …", break_on_hyphens=False, break_long_words=False
    )
    return redact_output(short_repr)
