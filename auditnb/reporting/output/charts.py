"""Charts as plain data, and their rendering as SVG files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from auditnb.records.interval import Interval
from auditnb.reporting.output.html import render_page
from auditnb.reporting.output.scales import Scale


class DotRow(NamedTuple):
    label: str
    value: float | None
    low: float | None
    high: float | None
    status: str = "plain"
    """A verdict, or "plain"."""
    note: str = ""
    tolerance: float | None = None
    lower_limit: float | None = None
    """The lower end of the shaded tolerance, if it has one."""


@dataclass(frozen=True)
class DotChart:
    """A value with its interval on each row."""

    template: ClassVar[str] = "charts/dots.svg.j2"
    title: str
    rows: Sequence[DotRow]
    is_percent: bool

    @property
    def scale(self) -> Scale:
        return Scale.from_values(
            value
            for row in self.rows
            for value in (row.value, row.low, row.high, row.tolerance, row.lower_limit)
        )


@dataclass(frozen=True)
class LineChart:
    """Up to three series of proportions, against values from 0 to 1."""

    template: ClassVar[str] = "charts/lines.svg.j2"
    title: str
    x_values: Sequence[float]
    series: Sequence[tuple[str, Sequence[float]]]
    x_title: str
    guide: float | None = None
    """The x value of a vertical line."""


@dataclass(frozen=True)
class SquareChart:
    """A curve, or points with vertical intervals, in the unit square with its diagonal."""

    template: ClassVar[str] = "charts/square.svg.j2"
    title: str
    x_title: str
    y_title: str
    curve: Sequence[tuple[float, float]] = ()
    points: Sequence[tuple[float, Interval]] = ()


class BarGroup(NamedTuple):
    label: str
    status: str
    note: str
    bars: Sequence[tuple[str, float | None]]


@dataclass(frozen=True)
class BarChart:
    """Up to three named proportions for each item."""

    template: ClassVar[str] = "charts/bars.svg.j2"
    title: str
    groups: Sequence[BarGroup]

    @property
    def maximum(self) -> float:
        return max([0.01, *(value or 0 for group in self.groups for _, value in group.bars)])


type ChartData = DotChart | LineChart | SquareChart | BarChart


def render_svg(chart: ChartData) -> str:
    """Return `chart` as an SVG document that holds its own styles."""
    return render_page(chart.template, chart=chart)
