"""A model's hyperparameters."""

import math
from typing import Annotated, Literal

from msgspec import Meta, Struct

from auditnb.text.features import Features

VariantName = Literal["multinomial", "binary", "bernoulli", "complement", "gaussian"]
Smoothing = Annotated[float, Meta(ge=0, le=1e12)]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    variant: VariantName
    alpha: Smoothing
    prior: Literal["learned", "uniform"]
    features: Features
    drop_commonest: Annotated[int, Meta(ge=0)]
    min_count: Annotated[int, Meta(ge=1, le=10**15)]
    max_vocabulary: Annotated[int, Meta(ge=1)] | None
    unknown: Literal["ignore", "smooth"]
    variance_smoothing: Smoothing

    def __post_init__(self) -> None:
        if math.isclose(self.alpha, 0, abs_tol=1e-12) and self.variant in (
            "bernoulli",
            "complement",
        ):
            raise ValueError(f"a {self.variant} model needs an alpha above 0")
        if self.unknown == "smooth" and self.variant == "bernoulli":
            raise ValueError("a bernoulli model has a fixed vocabulary, so unknown must be ignore")

    @property
    def is_binary(self) -> bool:
        """Whether a feature counts once in a text, however often it occurs."""
        return self.variant in ("binary", "bernoulli")

    @property
    def counting_key(self) -> tuple[object, ...]:
        """Settings with equal keys produce the same statistics."""
        return self.variant == "gaussian", self.is_binary, self.features
