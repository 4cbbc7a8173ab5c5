"""Fit an offset in log-odds for each group, by least squares on non-target rows."""

from collections.abc import Sequence
from copy import replace

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools, Floats
from auditnb.defaults import MIN_ROWS
from auditnb.probing import Suite
from auditnb.probing.matching.term_index import TermIndex
from auditnb.scoring.remedy import GroupOffset, StoredRemedy

# An offset is shrunk towards 0 as if this many more of its rows had shown no gap.
_RIDGE_PENALTY = 5
# An offset under this many standard errors would add noise to a group that shows no gap.
_MIN_T_STATISTIC = 2
_OUTLIER_QUANTILE = 0.005


class OffsetFitter:
    def __init__(self, texts: pa.Array, suites: Sequence[Suite]) -> None:
        self._term_index = TermIndex(suites)
        group_rows = self._term_index.find_occurrences(texts).groups
        self._groups = [group for group, rows in group_rows.items() if len(rows) >= MIN_ROWS]
        self._members = np.zeros((len(texts), len(self._groups)), bool)
        for index, group in enumerate(self._groups):
            self._members[group_rows[group], index] = True

    def fit_remedy(self, remedy: StoredRemedy, margins: Floats, row_mask: Bools) -> StoredRemedy:
        """Return `remedy` with offsets that are fitted to the rows where `row_mask` is True."""
        row_mask = row_mask & ~np.isnan(margins)
        members, values = self._members[row_mask], margins[row_mask]
        columns = np.flatnonzero(members.sum(axis=0) >= MIN_ROWS)
        if not len(columns):
            return remedy
        # A probability of exactly 0 or 1 has arbitrary log-odds, which would dominate the fit.
        values = values.clip(*np.quantile(values, [_OUTLIER_QUANTILE, 1 - _OUTLIER_QUANTILE]))
        offsets, errors = fit_ridge(members[:, columns], values)
        columns = columns[np.abs(offsets) > _MIN_T_STATISTIC * errors + 1e-9]
        if not len(columns):
            return remedy
        offsets = fit_ridge(members[:, columns], values)[0].round(6)
        totals = np.abs(members[:, columns] @ offsets)
        # Without a limit, a list of groups would lower any text's score without bound.
        max_offset = max(np.abs(offsets).max(), np.quantile(totals[totals > 0], 0.95))
        groups = [self._groups[column] for column in columns]
        entries = [
            GroupOffset(*group, offset, sorted(self._term_index.search_phrases[group]))
            for group, offset in zip(groups, offsets.tolist(), strict=True)
        ]
        return replace(remedy, offsets=entries, max_offset=round(float(max_offset), 6))


def fit_ridge(members: Bools, values: Floats) -> tuple[Floats, Floats]:
    """Return the coefficients and standard errors of a ridge regression with a free intercept."""
    design, centred = members - members.mean(axis=0), values - values.mean()
    inverse = np.linalg.inv(design.T @ design + _RIDGE_PENALTY * np.eye(design.shape[1]))
    coefficients = inverse @ (design.T @ centred)
    return coefficients, np.sqrt(np.var(centred - design @ coefficients) * np.diag(inverse))
