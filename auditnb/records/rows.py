"""What became of the rows of a user's file."""

from msgspec import Struct


class RowCounts(Struct, frozen=True):
    """`read` is `used` plus the counts in `left_out`, which is keyed by reason."""

    read: int
    used: int
    left_out: dict[str, int] = {}
    notes: list[str] = []
    """How the file was interpreted, in sentences, where a reader would want to know."""
