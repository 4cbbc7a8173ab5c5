"""Select the swaps of a dataset that an audit scores."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from auditnb.arrays import Ints, list_distinct_codes, number_within_groups, shuffle_stratified
from auditnb.arrow.convert import take_rows, to_ints
from auditnb.auditing.planning.dataset import Dataset
from auditnb.auditing.scored_cases import name_swaps
from auditnb.probing import Cases, Suite, mentions
from auditnb.probing.matching.swaps import GENDERED_AXIS, build_swap_cases, generate_swaps

# Enough to pass a finding many times over. More would only cost model calls.
MAX_SWAPPED_TEXTS = 1000
# A text has up to 80 counterparts, so a longer one would cost more than the rest of the audit.
MAX_SWAPPED_BYTES = 100_000
# Not every mention can be swapped, and most texts have no gendered word.
_MENTION_CANDIDATES, _GENDER_CANDIDATES = 3 * MAX_SWAPPED_TEXTS, 20 * MAX_SWAPPED_TEXTS


def plan_swaps(
    dataset: Dataset, suites: Sequence[Suite], seed: int, rng: np.random.Generator
) -> Cases:
    """Return the swaps of at most `MAX_SWAPPED_TEXTS` random texts for each axis and label.

    `expected` holds label codes, as the target is not known yet.
    """
    labels, texts = dataset.label_codes, dataset.rows.texts
    # With one random order for all axes, their samples overlap, so fewer texts are swapped.
    order = rng.permutation(len(labels))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))

    def sample_ranks(rows: Ints, size: int) -> Ints:
        row_ranks = np.sort(ranks[rows])
        return row_ranks[number_within_groups(labels[order[row_ranks]]) < size]

    is_short = to_ints(pc.binary_length(texts)) <= MAX_SWAPPED_BYTES
    candidates = {
        axis: sample_ranks(rows[is_short[rows]], _MENTION_CANDIDATES)
        for axis, rows in _find_mentioning_rows(dataset, suites).items()
    }
    candidates[GENDERED_AXIS] = sample_ranks(np.flatnonzero(is_short), _GENDER_CANDIDATES)
    selected_ranks = list_distinct_codes(np.concatenate(list(candidates.values())))
    rows = order[selected_ranks]
    is_candidate = {
        axis: np.isin(selected_ranks, axis_ranks).tolist()
        for axis, axis_ranks in candidates.items()
    }
    row_labels, counts = labels[rows].tolist(), Counter[tuple[str, int]]()

    def is_selected(index: int, axes: Iterable[str]) -> bool:
        return any(
            axis in is_candidate
            and is_candidate[axis][index]
            and counts[axis, row_labels[index]] < MAX_SWAPPED_TEXTS
            for axis in axes
        )

    swaps = []
    for index, versions in generate_swaps(take_rows(texts, rows), suites, seed, is_selected):
        counts.update((axis, row_labels[index]) for axis in versions[0][0].groups)
        swaps.append((int(rows[index]), versions))
    swaps.sort(key=lambda swap: swap[0])
    return replace(build_swap_cases(swaps, labels, suites), source=name_swaps(dataset.rows.source))


def _find_mentioning_rows(dataset: Dataset, suites: Sequence[Suite]) -> dict[str, Ints]:
    rows = dataset.rows
    groups = rows.groups if rows.groups_from_terms else mentions(rows.texts, suites)
    return {
        axis: list_distinct_codes(np.concatenate([groups[key] for key in groups if key[0] == axis]))
        for axis in dict.fromkeys(axis for axis, _ in groups)
    }


def subsample_swaps(cases: Cases, max_cases: int, rng: np.random.Generator) -> Cases:
    """Keep whole source texts, stratified by label, up to `max_cases` cases."""
    if len(cases.texts) <= max_cases:
        return cases
    templates, first_rows, sizes = np.unique(cases.template, return_index=True, return_counts=True)
    order = shuffle_stratified(cases.expected[first_rows], rng)
    selected = templates[order[sizes[order].cumsum() <= max_cases]]
    return cases.take_rows(np.flatnonzero(np.isin(cases.template, selected)))
