"""Sufficient statistics of training examples, for any variant."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from auditnb.bayes.counts import Counts
from auditnb.bayes.gaussian import GaussianVariant, Moments
from auditnb.bayes.inputs import Examples
from auditnb.bayes.settings import Settings
from auditnb.bayes.text_variant import TextVariant
from auditnb.bayes.variant import Variant

type Statistics = Counts | Moments


def get_variant_class(settings: Settings) -> type[Variant[Any]]:
    return GaussianVariant if settings.variant == "gaussian" else TextVariant


def compute_statistics(settings: Settings, batches: Iterable[Examples]) -> Statistics:
    """Return the statistics of `batches`. A model needs them passed through `merge_statistics`."""
    statistics: Statistics = get_variant_class(settings).compute_statistics(settings, batches)
    return statistics


def merge_statistics(parts: Iterable[Statistics]) -> Statistics:
    """Sum `parts`, which are of one type. The result does not depend on how the data was split."""
    remaining: Any = iter(parts)
    first = next(remaining)
    merged: Statistics = type(first).merge_parts(chain([first], remaining))
    return merged.to_canonical()
