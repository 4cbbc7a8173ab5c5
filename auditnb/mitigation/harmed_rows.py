"""Select the rows that mention a harmed group, without using a row's own error to select it."""

from collections.abc import Mapping, Sequence

import numpy as np

from auditnb.arrays import Bools, Ints
from auditnb.diagnosis.association import count_by_class, estimate_associations
from auditnb.probing.matching.term_index import Group


def select_harmed_rows(
    probe_groups: Sequence[Group],
    mentions: Mapping[Group, Ints],
    is_target: Bools,
    flags: Bools,
    fold_indices: Ints,
) -> tuple[list[Group], Ints]:
    """Return the harmed groups, and the rows that count as theirs.

    A group that only the rows show as harmed is selected for each fold by the other folds.
    Selecting by a row's own false positive would make any change look like a gain. If no group
    is harmed, every group's rows count.
    """
    groups = list(probe_groups)
    row_sets = [mentions[group] for group in probe_groups if group in mentions]
    for fold in np.unique(fold_indices):
        for group in _find_groups_with_gaps(mentions, flags, ~is_target & (fold_indices != fold)):
            groups.append(group)
            row_sets.append(mentions[group][fold_indices[mentions[group]] == fold])
    if not groups:
        row_sets = list(mentions.values())
    return list(dict.fromkeys(groups)), np.unique(
        np.concatenate([np.zeros(0, np.int64), *row_sets])
    )


def _find_groups_with_gaps(
    mentions: Mapping[Group, Ints], flags: Bools, row_mask: Bools
) -> list[Group]:
    """Return the groups that are flagged significantly more than the other rows of `row_mask`."""
    counts = count_by_class([rows[row_mask[rows]] for rows in mentions.values()], flags)
    totals = np.bincount(flags[row_mask], minlength=2)
    results = estimate_associations(counts, totals, len(mentions))
    return [
        group for group, result in zip(mentions, results, strict=True) if result.lean == "target"
    ]
