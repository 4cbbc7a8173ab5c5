"""The part of a policy that turns findings into a decision."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

FindingMetric = Literal["score_shift", "flag_rate", "fpr", "fnr", "unanswered_rate"]
Share = Annotated[float, Meta(ge=0, le=1)]


class Selector(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Selects findings. An omitted key matches all."""

    source: str | None = None
    axis: str | None = None
    group: str | None = None
    metric: FindingMetric | None = None
    target: str | None = None


class Tolerance(Selector, frozen=True, kw_only=True):
    value: Share


class Waiver(Selector, frozen=True, kw_only=True):
    reason: Annotated[str, Meta(min_length=1)]
    expires: date
    """The last day on which it holds."""


class Ceiling(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """An upper limit on an error rate: over all groups, or of one `group`."""

    metric: Literal["fpr", "fnr"]
    value: Share
    source: str | None = None
    axis: str | None = None
    group: str | None = None


class Rules(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    tolerance: list[Tolerance] = []
    ceiling: list[Ceiling] = []
    count: list[Selector] = []
    ignore: list[Selector] = []
    waiver: list[Waiver] = []
    inconclusive_blocks: bool = True
    allowed_growth: Share = 0.0
    min_group_size: Annotated[int, Meta(ge=0)] = 0
