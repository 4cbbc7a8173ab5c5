"""A chart of a report, as an SVG image."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from auditnb.files.atomic import FilePath, write_bytes
from auditnb.reporting.output.charts import ChartData, render_svg


@dataclass(frozen=True, repr=False)
class Chart:
    """One chart of a report. A notebook displays it."""

    data: ChartData
    """The title and the plotted values."""

    @property
    def svg(self) -> str:
        """The chart as a self-contained SVG document."""
        return render_svg(self.data)

    def save(self, path: FilePath) -> Path:
        """Write the chart as an SVG file, and return its path."""
        path = Path(path).expanduser()
        write_bytes(path, self.svg.encode())
        return path

    def __repr__(self) -> str:
        return f"<Chart: {self.data.title}>"

    def _repr_svg_(self) -> str:
        return self.svg


def build_charts(named_data: Iterable[tuple[str, ChartData]]) -> dict[str, Chart]:
    return {name: Chart(data) for name, data in named_data}
