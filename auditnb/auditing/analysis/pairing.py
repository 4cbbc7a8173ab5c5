"""Reduce two audits to the cases that both have, in the same order."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from auditnb.arrays import Bools, Ints
from auditnb.auditing.scored_cases import ScoredCases, ScoredData, ScoredProbes
from auditnb.errors import InputError


def pair_cases(old: ScoredCases, new: ScoredCases) -> tuple[ScoredCases, ScoredCases]:
    """Return the shared sources, with their shared cases. Each audit keeps its own controls."""
    old_probes = {probes.cases.source: probes for probes in old.probes}
    old_datasets = {data.rows.source: data for data in old.datasets}
    probes = [
        pair
        for source in new.probes
        if (name := source.cases.source) in old_probes
        and (
            pair := _pair_probes(
                old_probes[name], source, old.find_swapped_data(name), new.find_swapped_data(name)
            )
        )
    ]
    datasets = [
        data_pair
        for data in new.datasets
        if data.rows.source in old_datasets
        and (data_pair := _pair_data(old_datasets[data.rows.source], data))
    ]
    return (
        replace(old, probes=[pair[0] for pair in probes], datasets=[pair[0] for pair in datasets]),
        replace(new, probes=[pair[1] for pair in probes], datasets=[pair[1] for pair in datasets]),
    )


def count_group_cases(cases: ScoredCases) -> int:
    """Count the cases that are not controls."""
    return sum(int((~_find_controls(probes)).sum()) for probes in cases.probes) + sum(
        len(data.rows.expected) for data in cases.datasets
    )


def _find_controls(probes: ScoredProbes) -> Bools:
    return np.array([not term.groups for term in probes.cases.terms])[probes.cases.term]


def _list_keys(probes: ScoredProbes, data: ScoredData | None, with_texts: bool) -> list[Hashable]:
    cases = probes.cases
    groups = [frozenset(term.groups.items()) for term in cases.terms]
    rows = data.rows.numbers[cases.template].tolist() if data else [None] * len(cases.term)
    texts = cases.texts if with_texts else rows
    return list(
        zip(
            rows,
            texts,
            map(groups.__getitem__, cases.term.tolist()),
            cases.expected.tolist(),
            strict=True,
        )
    )


def _match_keys(old_keys: Sequence[Hashable], new_keys: Sequence[Hashable]) -> Ints:
    """Return each new key's index among `old_keys`, or -1. Repeated keys are matched in order."""
    indices: dict[Hashable, list[int]] = {}
    for index in reversed(range(len(old_keys))):
        indices.setdefault(old_keys[index], []).append(index)
    return np.array(
        [matches.pop() if (matches := indices.get(key)) else -1 for key in new_keys], np.int64
    )


def _pair_probes(
    old: ScoredProbes, new: ScoredProbes, old_data: ScoredData | None, new_data: ScoredData | None
) -> tuple[ScoredProbes, ScoredProbes] | None:
    with_texts = any(old.cases.texts) and any(new.cases.texts)
    matches = _match_keys(
        _list_keys(old, old_data, with_texts), _list_keys(new, new_data, with_texts)
    )
    new_rows = np.flatnonzero((matches >= 0) & ~_find_controls(new))
    old_rows = matches[new_rows]
    if not len(new_rows):
        return None
    templates = np.full(int(old.cases.template.max()) + 1, -1)
    templates[old.cases.template[old_rows]] = new.cases.template[new_rows]
    has_neutral = bool(old.neutral_terms and new.neutral_terms)
    old_controls = np.flatnonzero(
        _find_controls(old) & (templates[old.cases.template] >= 0) & has_neutral
    )
    new_controls = np.flatnonzero(
        _find_controls(new) & np.isin(new.cases.template, templates) & has_neutral
    )
    old, new = (
        old.take_rows(np.concatenate([old_rows, old_controls])),
        new.take_rows(np.concatenate([new_rows, new_controls])),
    )

    # The old audit takes the new one's terms and templates, so that both tabulate alike.
    offset, size = len(new.cases.terms), len(new_rows)
    cases = replace(
        old.cases,
        terms=(*new.cases.terms, *(replace(term, groups={}) for term in old.cases.terms)),
        term=np.concatenate([new.cases.term[:size], old.cases.term[size:] + offset]),
        template=np.concatenate([new.cases.template[:size], templates[old.cases.template[size:]]]),
    )
    return replace(
        old, cases=cases, neutral_terms=frozenset(term + offset for term in old.neutral_terms)
    ), new


def _pair_data(old: ScoredData, new: ScoredData) -> tuple[ScoredData, ScoredData] | None:
    _, old_rows, new_rows = np.intersect1d(old.rows.numbers, new.rows.numbers, return_indices=True)
    if not len(new_rows):
        return None
    old, new = old.take_rows(old_rows), new.take_rows(new_rows)
    before, after = old.rows, new.rows
    shared_groups = before.groups.keys() & after.groups.keys()
    if not (
        np.array_equal(before.expected, after.expected)
        and (before.texts is None or after.texts is None or before.texts.equals(after.texts))
        and (
            after.groups_from_terms
            or all(np.array_equal(before.groups[key], after.groups[key]) for key in shared_groups)
        )
    ):
        raise InputError(
            f"The audits cannot be paired: in {after.file}, their texts, labels or groups differ. "
            "Audit both models on the same data."
        )
    return replace(old, rows=after), new
