"""Settings that mean the same in every command."""

from typing import Literal

SEED = 0
BUDGET = 50_000
"""The default limit on an audit's model calls for probes."""
MIN_ROWS = 10
"""A finding on fewer rows, texts or templates is inconclusive."""
THRESHOLD = 0.5
TASKS = ("toxicity", "sentiment", "other")
REMEDIES: tuple[Literal["augment", "mask", "reweight", "mask-input", "offset"], ...] = (
    "augment",
    "mask",
    "reweight",
    "mask-input",
    "offset",
)
MAX_ROWS_FOR_REMEDIES = 50_000
FOLDS_FOR_REMEDIES = 5
MAX_COST = 0.01
