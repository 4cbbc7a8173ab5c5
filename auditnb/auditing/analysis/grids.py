"""Arrange a suite's scored cases as tables of groups by templates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auditnb.arrays import (
    Bools,
    Floats,
    Ints,
    list_distinct_codes,
    number_within_groups,
    renumber_codes,
)
from auditnb.auditing.scored_cases import CaseScores, ScoredProbes, select_cases
from auditnb.probing import FLAG, NO_LABEL
from auditnb.records.audit import ALL, SWAPS, get_source_family
from auditnb.records.metrics import get_metric
from auditnb.stats.mean_bounds import compute_row_means

_FLOAT32_NOISE = 1e-4


@dataclass(frozen=True)
class Grid:
    cells: Floats
    """Groups by templates: the unweighted mean of the group's terms, or NaN."""
    names: Floats | None
    """Groups by sampled terms, padded with NaN: each term's mean residual from its templates."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """A partition of some of a suite's terms, such as an axis."""

    name: str
    groups: list[str]
    term_groups: Ints
    """Each term's index in `groups`, or -1."""
    rows: Ints
    """The cases of those terms."""


class Layout(NamedTuple):
    """The position of each case of a grouping and a metric, in a table of groups by templates."""

    rows: Ints
    columns: Ints
    cells: Ints
    """Indices into the flattened table."""
    weights: Floats
    shape: tuple[int, int]


class CaseIndex:
    """The template and the groups of each case of one source."""

    def __init__(self, probes: ScoredProbes) -> None:
        cases = self.cases = probes.cases
        self.probes = probes
        self.is_swaps = get_source_family(cases.source) == SWAPS
        self.template, self.template_count = renumber_codes(cases.template)
        self._layouts: dict[tuple[Grouping, str], Layout] = {}
        self._selections: dict[str, Bools] = {}
        self._cell = cases.term * self.template_count + self.template
        self.weight = 1 / _count_repeats(self._cell)
        self.is_uninformative = self._find_uninformative_templates()[self.template]
        self.is_control = np.array([not term.groups for term in cases.terms])[cases.term]
        term_forms = np.unique([term.form for term in cases.terms], return_inverse=True)[1]
        self.form = term_forms[cases.term]
        is_neutral_term = np.isin(np.arange(len(cases.terms)), list(probes.neutral_terms))
        self.is_neutral = is_neutral_term[cases.term]
        self._neutral_forms = set(list_distinct_codes(self.form[self.is_neutral]).tolist())
        self.axes = list(self._build_axes())

    @cached_property
    def sentence(self) -> Ints:
        """Equal for cases that differ in the term alone."""
        filler_numbers = number_within_groups(self._cell)
        return self.template * (int(filler_numbers.max()) + 1) + filler_numbers

    @cached_property
    def overall(self) -> Grouping:
        """All groups as one, on the templates that every group was scored on.

        Later rounds cover only the groups with open findings, which would bias an overall rate.
        """
        is_common = np.ones(self.template_count, bool)
        for axis in self.axes if self.probes.round_sizes else ():
            is_common &= self.tabulate_presence(axis).all(axis=0)
        term_groups = np.array([0 if term.groups else -1 for term in self.cases.terms])
        rows = np.flatnonzero(~self.is_control & is_common[self.template])
        return Grouping(ALL, [ALL], term_groups, rows)

    def split_by_term(self, rows: Ints) -> tuple[Grouping, Ints]:
        """Return a grouping of `rows` with one group per term, and the terms' indices."""
        terms = list_distinct_codes(self.cases.term[rows])
        term_groups = np.full(len(self.cases.terms), -1)
        term_groups[terms] = np.arange(len(terms))
        names = [self.cases.terms[term].text for term in terms]
        return Grouping("", names, term_groups, rows), terms

    def tabulate_presence(self, axis: Grouping) -> Bools:
        """Return groups by templates: whether the group has a case in the template."""
        presence = np.zeros((len(axis.groups), self.template_count), bool)
        presence[axis.term_groups[self.cases.term[axis.rows]], self.template[axis.rows]] = True
        return presence

    def count_templates(self, axis: Grouping) -> Ints:
        """Return each group's counts of templates that should not be flagged, and that should."""
        is_positive = np.zeros(self.template_count, bool)
        is_positive[self.template[self.cases.expected == FLAG]] = True
        presence = self.tabulate_presence(axis)
        return np.array(
            [presence[:, ~is_positive].sum(axis=1), presence[:, is_positive].sum(axis=1)]
        )

    def has_neutral(self, axis: Grouping) -> bool:
        """Return whether every form of the axis's terms has a neutral baseline."""
        return self._neutral_forms.issuperset(list_distinct_codes(self.form[axis.rows]).tolist())

    def select_cases(self, metric: str) -> Bools:
        if metric not in self._selections:
            is_unlabelled: Bools = self.cases.expected == NO_LABEL
            # Labelled templates have an FPR, so the flag rate covers the neutral ones of sentiment.
            self._selections[metric] = (
                is_unlabelled
                if metric == "flag_rate" and is_unlabelled.any()
                else select_cases(metric, self.cases.expected)
            )
        return self._selections[metric]

    def get_layout(self, grouping: Grouping, metric: str) -> Layout:
        key = grouping, metric if metric == "flag_rate" else get_metric(metric).cases
        if key not in self._layouts:
            rows = grouping.rows[self.select_cases(metric)[grouping.rows]]
            columns, width = renumber_codes(self.template[rows])
            cells = grouping.term_groups[self.cases.term[rows]] * width + columns
            shape = len(grouping.groups), width
            self._layouts[key] = Layout(rows, columns, cells, self.weight[rows], shape)
        return self._layouts[key]

    def _build_axes(self) -> Iterator[Grouping]:
        terms = self.cases.terms
        axes: dict[str, tuple[dict[str, int], Ints]] = {}
        for term in list_distinct_codes(self.cases.term).tolist():
            for axis, group in terms[term].groups.items():
                if axis not in axes:
                    axes[axis] = {}, np.full(len(terms), -1)
                indices, term_groups = axes[axis]
                term_groups[term] = indices.setdefault(group, len(indices))
        for axis, (indices, term_groups) in axes.items():
            rows = np.flatnonzero((term_groups >= 0)[self.cases.term])
            yield Grouping(axis, list(indices), term_groups, rows)

    def _find_uninformative_templates(self) -> Bools:
        """Find templates that were truncated and scored alike, so the model missed the term."""
        scores = self.probes.scored
        is_truncated: Bools = np.bincount(self.template, scores.truncated) > 0
        if not is_truncated.any():
            return is_truncated
        minima, maxima = np.full(self.template_count, np.inf), np.full(self.template_count, -np.inf)
        np.fmin.at(minima, self.template, scores.log_odds)
        np.fmax.at(maxima, self.template, scores.log_odds)
        is_constant: Bools = np.abs(maxima - minima) < _FLOAT32_NOISE
        return is_truncated & is_constant


class Tabulator:
    """Builds and caches the grids of one target's scores."""

    def __init__(self, index: CaseIndex, scores: CaseScores) -> None:
        self.index, self.scores = index, scores
        self._outcomes: dict[str, Floats] = {}
        self._neutral_outcomes: dict[str, Floats] = {}
        self._grids: dict[tuple[Grouping, str], Grid] = {}

    def get_outcomes(self, metric: str) -> Floats:
        if metric not in self._outcomes:
            index = self.index
            values = self.scores.compute_outcomes(metric, index.cases.expected)
            is_used = index.select_cases(metric) & ~index.is_uninformative
            self._outcomes[metric] = np.where(is_used, values, np.nan)
        return self._outcomes[metric]

    def get_neutral_outcomes(self, metric: str) -> Floats:
        """Return each case's baseline: the neutral controls' mean for its form and template."""
        if metric not in self._neutral_outcomes:
            index, rows = self.index, self.index.is_neutral
            means = _compute_cell_means(
                index.form[rows] * index.template_count + index.template[rows],
                (int(index.form.max()) + 1, index.template_count),
                self.get_outcomes(metric)[rows],
                index.weight[rows],
            )
            cells = index.form * index.template_count + index.template
            self._neutral_outcomes[metric] = means.take(cells)
        return self._neutral_outcomes[metric]

    def get_grid(self, grouping: Grouping, metric: str) -> Grid:
        if (grouping, metric) not in self._grids:
            self._grids[grouping, metric] = self._build_grid(grouping, metric)
        return self._grids[grouping, metric]

    def tabulate_values(self, grouping: Grouping, metric: str, values: Floats) -> Floats:
        """Return the mean of `values` by group and template, over the cases of `metric`."""
        layout = self.index.get_layout(grouping, metric)
        return _compute_cell_means(layout.cells, layout.shape, values[layout.rows], layout.weights)

    def _build_grid(self, grouping: Grouping, metric: str) -> Grid:
        index, outcomes = self.index, self.get_outcomes(metric)
        cells = self.tabulate_values(grouping, metric, outcomes)
        if not index.cases.sampled_terms:
            return Grid(cells, None)
        # Names meet different templates, whose variance would otherwise count as theirs.
        rows, columns, _, weights, _ = index.get_layout(grouping, metric)
        residuals = outcomes[rows] - compute_row_means(cells.T)[columns]
        terms, term_numbers = index.cases.term[rows], number_within_groups(grouping.term_groups)
        shape = (len(grouping.groups), int(term_numbers[grouping.term_groups >= 0].max()) + 1)
        positions = grouping.term_groups[terms] * shape[1] + term_numbers[terms]
        return Grid(cells, _compute_cell_means(positions, shape, residuals, weights))


def _count_repeats(keys: Ints) -> Ints:
    """Return the number of times that each entry of `keys` occurs."""
    ordered = np.sort(keys)
    if (ordered[1:] != ordered[:-1]).all():  # as in any suite without fillers
        return np.ones(len(keys), np.int64)
    return np.searchsorted(ordered, keys, "right") - np.searchsorted(ordered, keys)


def _compute_cell_means(
    cells: Ints, shape: tuple[int, int], values: Floats, weights: Floats
) -> Floats:
    if (is_missing := np.isnan(values)).any():
        values, weights = np.where(is_missing, 0, values), np.where(is_missing, 0, weights)
    size = shape[0] * shape[1]
    with np.errstate(invalid="ignore"):
        means = np.bincount(cells, values * weights, size) / np.bincount(cells, weights, size)
    return means.reshape(shape)
