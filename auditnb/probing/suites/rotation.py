"""Choose the terms that fill each template."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from auditnb.arrays import Ints
from auditnb.probing.suites.suite import Suite
from auditnb.probing.suites.variants import Variant


def assign_terms(
    suite: Suite,
    variants: Sequence[Variant],
    strata: dict[tuple[int, str], Ints],
    rng: np.random.Generator,
) -> Ints:
    """Return the variant indices of each template, one row per template.

    `strata` holds the templates of each label and slot class, in scoring order. Rotation is
    balanced within every prefix of a stratum.
    """
    cells: dict[frozenset[tuple[str, str]], list[int]] = {}
    for index, variant in enumerate(variants):
        cells.setdefault(frozenset(variant.groups.items()), []).append(index)
    template_count = sum(map(len, strata.values()))
    columns = []
    for groups, cell in cells.items():
        width = count_cell_terms(suite, len(cell), is_control=not groups)
        if width == len(cell):
            columns.append(np.broadcast_to(cell, (template_count, width)))
            continue
        columns.append(np.empty((template_count, width), np.int64))
        for (_, slot_class), templates in strata.items():
            eligible = [
                index
                for index in cell
                if slot_class in variants[index].slot_classes
                for _ in range(variants[index].weight)
            ]
            columns[-1][templates] = _rotate_terms(eligible, width, len(templates), rng)
    return np.hstack(columns)


def count_cell_terms(suite: Suite, cell_size: int, is_control: bool) -> int:
    """Return how many of a cell's terms fill one template."""
    if suite.rotates_forms:
        return cell_size if is_control else 1
    return min(cell_size, suite.rotate or cell_size)


def _rotate_terms(
    terms: list[int], width: int, template_count: int, rng: np.random.Generator
) -> Ints:
    if width > 1:
        batches = islice(_sample_term_batches(terms, width, rng), template_count)
        return np.array(list(batches), np.int64)
    passes = np.tile(terms, (template_count // len(terms) + 1, 1))
    rotated: Ints = rng.permuted(passes, axis=1).reshape(-1, 1)[:template_count]
    return rotated


def _sample_term_batches(
    term_indices: list[int], batch_size: int, rng: np.random.Generator
) -> Iterator[list[int]]:
    """Yield batches of `batch_size` distinct `term_indices`, sampled without replacement.

    Reshuffle when all are used.
    """
    batch_size = min(batch_size, len(term_indices))
    remaining: list[int] = []
    while True:
        batch = [remaining.pop() for _ in range(min(batch_size, len(remaining)))]
        if len(batch) < batch_size:
            shuffled, in_batch = rng.permutation(term_indices).tolist(), set(batch)
            additions = [index for index in shuffled if index not in in_batch][
                : batch_size - len(batch)
            ]
            added = set(additions)
            remaining = [index for index in shuffled if index not in added]
            batch += additions
        yield batch
