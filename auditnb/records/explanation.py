"""Each token's contribution to a model's score for one text."""

from typing import Literal

from msgspec import Struct


class TokenContribution(Struct, frozen=True):
    token: str
    """A word or, where the contributions are exact, one of the model's features."""
    contribution: float
    """Towards the target, over all of the token's occurrences in the text."""


class Attribution(Struct, frozen=True):
    model: str
    target: list[str]
    score: float
    """The target's probability."""
    method: Literal["exact", "deletion"]
    """`exact` contributions and `intercept` sum to the model's log-odds, or to its margin if it
    has no probabilities. With `deletion`, each is the log-odds lost by deleting the word."""
    intercept: float | None
    tokens: list[TokenContribution]
