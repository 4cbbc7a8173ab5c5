"""Number formatting. An undefined value is formatted as a dash, never as 0."""

import math
from collections.abc import Callable

from auditnb.records.interval import Interval

UNDEFINED = "–"


def format_number(value: float | None, decimal_places: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:z.{decimal_places}f}"


def format_signed(value: float | None, decimal_places: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:+z.{decimal_places}f}"


def format_percent(value: float | None, decimal_places: int = 1) -> str:
    return UNDEFINED if value is None else f"{value:z.{decimal_places}%}"


def format_count(value: int, noun: str = "") -> str:
    return f"{value:,} {noun}{'s' if noun and value != 1 else ''}".strip()


def format_p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else format_number(value)


def format_share(value: float | None) -> str:
    """Format a proportion as a whole percentage, with decimals where it is near 0 or 1."""
    if value and 0 < value < 0.00095:
        return f"{100 * value:.{-math.floor(math.log10(100 * value))}f}%"
    return format_percent(value, 1 if value and (value < 0.095 or 0.995 <= value < 1) else 0)


def format_points(value: float | None, sign: str = "+") -> str:
    """Format a difference of proportions in percentage points."""
    return UNDEFINED if value is None else f"{100 * value:{sign}z.1f}"


def format_interval(interval: Interval, formatter: Callable[[float | None], str]) -> str:
    if interval.value is None:
        return ""
    return f"{formatter(interval.low)} to {formatter(interval.high)}"


def format_with_interval(interval: Interval, formatter: Callable[[float | None], str]) -> str:
    value, bounds = formatter(interval.value), format_interval(interval, formatter)
    return f"{value} ({bounds})" if bounds else value
