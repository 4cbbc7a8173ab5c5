"""A figure with its uncertainty."""

from msgspec import Struct


class Interval(Struct, frozen=True):
    """A value and its 95% interval."""

    value: float | None
    low: float | None = None
    high: float | None = None
