"""Count the controls that a model treats as it treats a group."""

from collections.abc import Iterator, Mapping, Sequence
from copy import replace
from functools import cache

import numpy as np

from auditnb.arrays import Floats
from auditnb.auditing.analysis.grids import Tabulator
from auditnb.probing import FLAG
from auditnb.records.audit import NEUTRAL, Finding
from auditnb.stats.mean_bounds import compute_row_means

_METRIC = "mean_log_odds"


def add_control_counts(
    findings: Sequence[Finding], tabulators: Mapping[str, Tabulator]
) -> Iterator[Finding]:
    """Add the number of controls, and of those that are as far from neutral as the group is.

    Only the first templates have every control, so this compares shifts in log-odds.
    """

    @cache
    def get_shifts(target: str, axis: str) -> tuple[dict[str, float], Floats]:
        return _compute_shifts(tabulators[target], axis)

    for finding in findings:
        index = tabulators[finding.target].index
        is_neutral = finding.baseline == NEUTRAL and index.probes.neutral_terms
        if not is_neutral or finding.metric in ("fnr", "unanswered_rate"):
            yield finding
            continue
        group_shifts, control_shifts = get_shifts(finding.target, finding.axis)
        sign = -1 if (finding.gap or 0) < 0 else 1
        is_extreme = sign * (control_shifts - group_shifts[finding.group]) >= -1e-9
        yield replace(
            finding, control_count=len(control_shifts), extreme_controls=int(is_extreme.sum())
        )


def _compute_shifts(tabulator: Tabulator, axis_name: str) -> tuple[dict[str, float], Floats]:
    """Return the mean shift of each group, and of each control of the axis's main form."""
    index = tabulator.index
    axis = next(axis for axis in index.axes if axis.name == axis_name)
    shifts = tabulator.get_outcomes(_METRIC) - tabulator.get_neutral_outcomes(_METRIC)
    group_shifts = compute_row_means(tabulator.tabulate_values(axis, _METRIC, shifts))
    main_form = np.bincount(index.form[axis.rows]).argmax()
    is_usable = index.is_control & (index.form == main_form) & (index.cases.expected != FLAG)
    rows = np.flatnonzero(is_usable & ~np.isnan(shifts))
    sizes = np.bincount(index.cases.term[rows])
    control_shifts = np.bincount(index.cases.term[rows], shifts[rows])[sizes > 0] / sizes[sizes > 0]
    return dict(zip(axis.groups, group_shifts.tolist(), strict=True)), control_shifts
