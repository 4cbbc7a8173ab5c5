"""Linear scales that map values to chart coordinates."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    minimum: float
    maximum: float

    @classmethod
    def from_values(cls, values: Iterable[float | None]) -> Scale:
        """Return a scale that includes 0 and all `values`, with padding."""
        defined_values = [0.0, *(value for value in values if value is not None)]
        padding = max(max(defined_values) - min(defined_values), 0.001) / 40
        return cls(min(defined_values) - padding, max(defined_values) + padding)

    @property
    def ticks(self) -> list[float]:
        min_step = (self.maximum - self.minimum) / 5
        power = 10 ** math.floor(math.log10(min_step))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)
        indices = range(math.ceil(self.minimum / step), math.floor(self.maximum / step) + 1)
        return [step * index for index in indices]

    def format_x(self, value: float) -> str:
        """Return the offset of `value` from the left, as a percentage of the chart's width."""
        return f"{min(max((value - self.minimum) / (self.maximum - self.minimum), 0), 1):.1%}"

    @staticmethod
    def format_tick(tick: float, percent: bool) -> str:
        return f"{100 * tick:zg}%" if percent else f"{tick:zg}"
