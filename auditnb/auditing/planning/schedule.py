"""Track which of a suite's cases are due, round by round."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.auditing.policy import find_reference
from auditnb.probing.cases import FLAG, MIN_CONTROLS
from auditnb.probing.suites.expansion import Design
from auditnb.stats.sequential import PASS_ROUND, select_middle_half

RANKING_TEMPLATES = 24
"""The first templates are filled with every control, to find the middle half."""

# After that, a template gets this many of the neutral controls of each form.
_ROTATING_CONTROLS = 3
# A fixed plan cannot depend on scores, so a template gets every third of all the controls.
_FIXED_PLAN_STRIDE = 3
_MIN_SEQUENTIAL_TEMPLATES = 400
# With no difference seen, the third round passes a score shift on 200 templates and a rate on 96.
_PASS_SIZE, _RATE_PASS_SIZE = 200, 96
_NEGATIVE_ROUNDS = (12, 80, _PASS_SIZE, 480)
_POSITIVE_ROUNDS = (4, 30, _RATE_PASS_SIZE, 200)
# Where positive templates get no finding, they only measure the overall FNR.
_MEASURED_POSITIVE_ROUNDS = (4, 12, 30, 30, 30)


@dataclass
class Progress:
    levels: Ints
    """Blocks by tracks: the last round that is planned, or -1."""
    has_controls: Bools
    """Forms by template positions: whether the rotating controls are planned."""

    def copy(self) -> Progress:
        return Progress(self.levels.copy(), self.has_controls.copy())


class Schedule:
    """The rounds of one suite.

    A track is the templates that should not be flagged (0), or those that should (1). A block is a
    set of terms that are always scored on the same templates: one group where it is compared with
    neutral, and otherwise its whole axis.
    """

    def __init__(
        self, design: Design, task: str, references: Sequence[str], is_fixed: bool
    ) -> None:
        self.design, self._is_fixed = design, is_fixed
        cases, is_positive = design.cases, design.unit_labels == FLAG
        self._track_sizes = [int((~is_positive).sum()), int(is_positive.sum())]
        self._track = is_positive[cases.template].astype(np.int64)
        self._rank = design.unit_ranks[cases.template]
        self._position = self._rank + self._track * self._track_sizes[0]
        self._term_forms, needs_controls, self._term_blocks = _classify_terms(design, references)
        self._form, self._block = self._term_forms[cases.term], self._term_blocks[cases.term]
        self._is_ranked_control = self._block < 0
        self.block_count = int(self._term_blocks.max()) + 1
        self.group_blocks = {
            key: block
            for term, block in zip(cases.terms, self._term_blocks.tolist(), strict=True)
            for key in term.groups.items()
        }
        """The block of each (axis, group)."""

        position_count, rows = len(design.unit_labels), ~self._is_ranked_control
        cells = self._block[rows] * position_count + self._position[rows]
        self._case_counts = np.bincount(cells, minlength=self.block_count * position_count).reshape(
            self.block_count, -1
        )
        self._needs_controls = np.zeros(
            (self.block_count, self._term_forms.max() + 1, position_count), bool
        )
        rows &= needs_controls[cases.term]
        self._needs_controls[self._block[rows], self._form[rows], self._position[rows]] = True
        self._control_cell = self._form * position_count + self._position
        self._all_control_counts = self._count_controls(self._is_ranked_control)
        self._is_rotating = np.zeros(len(cases.term), bool)
        # Until the ranking is known, any middle half gives the same costs.
        self._set_neutral_terms(np.zeros(len(cases.terms)))

        self.round_sizes = self._size_rounds(task)
        self.ranking_size = min(RANKING_TEMPLATES, self._track_sizes[0])
        self.progress = Progress(
            np.full((self.block_count, 2), -1), np.zeros(self._needs_controls.shape[1:], bool)
        )
        self.is_issued = np.zeros(len(cases.term), bool)

    @property
    def is_sequential(self) -> bool:
        return len(self.round_sizes[0]) > 1

    @property
    def base_level(self) -> int:
        """The first round in which a finding can pass at the default tolerances."""
        return PASS_ROUND if self.is_sequential else 0

    @property
    def is_complete(self) -> bool:
        """Whether the last round covers every template."""
        return [sizes[-1] for sizes in self.round_sizes] == self._track_sizes

    def count_cases(self, level: int, scale: float = 1) -> int:
        """Count the cases of all blocks up to round `level`, with its sizes times `scale`."""
        sizes, ranking_size = self._scale_sizes(level, scale)
        is_used = np.concatenate(
            [np.arange(total) < size for total, size in zip(self._track_sizes, sizes, strict=True)]
        )
        rotating = (self._needs_controls.any(axis=0) * self._rotating_counts)[
            :, ranking_size:
        ] @ is_used[ranking_size:]
        ranking = self._all_control_counts[:, :ranking_size].sum()
        return int(self._case_counts.sum(axis=0) @ is_used + rotating.sum() + ranking)

    def shrink_first_round(self, max_cases: float) -> None:
        """Reduce the first round, to no less than one template of each label."""
        low, high = 0.0, 1.0
        if self.count_cases(0) <= max_cases:
            return
        for _ in range(20):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if self.count_cases(0, middle) <= max_cases else (low, middle)
            )
        sizes, self.ranking_size = self._scale_sizes(0, low)
        for track_sizes, size in zip(self.round_sizes, sizes, strict=True):
            track_sizes[0] = size

    def advance_block(self, progress: Progress, block: int, track: int, level: int) -> int:
        """Extend `block` to round `level` in `progress`, and return the number of added cases."""
        current, sizes = progress.levels[block, track], self.round_sizes[track]
        if level <= current:
            return 0
        offset = track * self._track_sizes[0]
        span = slice(offset + (sizes[current] if current >= 0 else 0), offset + sizes[level])
        progress.levels[block, track] = level
        is_added = self._needs_controls[block, :, span] & ~progress.has_controls[:, span]
        progress.has_controls[:, span] |= is_added
        return int(
            self._case_counts[block, span].sum() + self._rotating_counts[:, span][is_added].sum()
        )

    def advance_all(self, level: int) -> None:
        for block in range(self.block_count):
            for track in (0, 1):
                self.advance_block(self.progress, block, track, level)

    def issue_rows(self) -> Ints:
        """Return the cases that are due and were not returned before."""
        depths = np.column_stack(
            [
                np.append(sizes, 0)[levels]
                for sizes, levels in zip(self.round_sizes, self.progress.levels.T, strict=True)
            ]
        )
        is_rotating = self._is_rotating & self.progress.has_controls.take(self._control_cell)
        is_due = np.where(
            self._is_ranked_control,
            (self._position < self.ranking_size) | is_rotating,
            self._rank < depths.take(2 * self._block + self._track),
        )
        rows = np.flatnonzero(is_due & ~self.is_issued)
        self.is_issued[rows] = True
        return rows

    def rank_controls(self, rows: Ints, log_odds: Floats) -> None:
        """Choose the neutral controls, from the scores of the first call to `issue_rows`."""
        terms, is_answered = self.design.cases.term[rows], ~np.isnan(log_odds)
        size = len(self.design.cases.terms)
        with np.errstate(invalid="ignore"):
            sums = np.bincount(terms[is_answered], log_odds[is_answered], size)
            self._set_neutral_terms(
                (sums / np.bincount(terms[is_answered], minlength=size)).round(9)
            )
        self.progress.has_controls[:, : self.ranking_size] = True

    def _set_neutral_terms(self, means: Floats) -> None:
        controls, terms = np.flatnonzero(self._term_blocks < 0), self.design.cases.term
        # Each rotating control's number within its form, and how many that form has.
        numbers, totals = np.full(len(means), -1), np.ones(len(means), np.int64)
        neutral: list[int] = []
        for form in np.unique(self._term_forms[controls]):
            members = controls[self._term_forms[controls] == form]
            middle = np.sort(select_middle_half(members[np.argsort(means[members], kind="stable")]))
            neutral += middle.tolist()
            rotating = members if self._is_fixed else middle
            numbers[rotating], totals[rotating] = np.arange(len(rotating)), len(rotating)
        self.neutral_terms = frozenset(neutral)
        rows = np.flatnonzero(numbers[terms] >= 0)
        number, total, rank = numbers[terms[rows]], totals[terms[rows]], self._rank[rows]
        self._is_rotating[:] = False
        if self._is_fixed:
            self._is_rotating[rows] = (number + rank) % _FIXED_PLAN_STRIDE == 0
        else:
            self._is_rotating[rows] = (
                number - _ROTATING_CONTROLS * rank
            ) % total < _ROTATING_CONTROLS
        self._rotating_counts = self._count_controls(self._is_rotating)

    def _count_controls(self, is_counted: Bools) -> Ints:
        """Count cases by form and template position."""
        shape = self._needs_controls.shape[1:]
        return np.bincount(self._control_cell[is_counted], minlength=math.prod(shape)).reshape(
            shape
        )

    def _size_rounds(self, task: str) -> list[list[int]]:
        design, totals = self.design, self._track_sizes
        is_written = any(template.written for template in design.templates)
        if totals[0] <= _MIN_SEQUENTIAL_TEMPLATES or is_written or design.cases.fixed_templates:
            return [[total] for total in totals]
        label_counts = Counter(design.unit_labels[design.unit_labels != FLAG].tolist())
        negative = [*_NEGATIVE_ROUNDS, totals[0]]
        required = math.ceil(_RATE_PASS_SIZE * totals[0] / min(label_counts.values()))
        negative[PASS_ROUND] = min(max(_PASS_SIZE, required), _MIN_SEQUENTIAL_TEMPLATES)
        positive = (
            (*_POSITIVE_ROUNDS, totals[1]) if task == "toxicity" else _MEASURED_POSITIVE_ROUNDS
        )
        sizes = [
            [min(size, total) for size in track]
            for track, total in zip((negative, positive), totals, strict=True)
        ]
        return [[track[PASS_ROUND]] for track in sizes] if self._is_fixed else sizes

    def _scale_sizes(self, level: int, scale: float) -> tuple[list[int], int]:
        labels = self.design.unit_labels
        minima = [len(np.unique(labels[labels != FLAG])), min(self._track_sizes[1], 1)]
        sizes = [
            max(int(track[level] * scale), minimum)
            for track, minimum in zip(self.round_sizes, minima, strict=True)
        ]
        return sizes, min(max(int(self.ranking_size * scale), 1), self.ranking_size)


def _classify_terms(design: Design, references: Sequence[str]) -> tuple[Ints, Bools, Ints]:
    """Return each term's form, whether it is compared with neutral, and its block.

    A control that is ranked for the neutral baseline has the block -1.
    """
    terms = design.cases.terms
    control_counts = Counter(term.form for term in terms if not term.groups)
    has_neutral = not design.cases.sampled_terms and bool((design.unit_labels != FLAG).any())
    neutral_forms = {
        form for form, count in control_counts.items() if has_neutral and count >= MIN_CONTROLS
    }
    neutral_axes = {
        axis
        for axis, groups in design.suite.axes.items()
        if all(term.form in neutral_forms for term in terms if axis in term.groups)
        and find_reference(axis, list(groups), references) is None
    }
    is_crossed = any(len(term.groups) > 1 for term in terms)
    blocks: dict[object, int] = {}
    term_blocks = []
    for term in terms:
        if not term.groups and term.form in neutral_forms:
            term_blocks.append(-1)
            continue
        key = tuple(term.groups.items() if neutral_axes >= term.groups.keys() else term.groups)
        term_blocks.append(blocks.setdefault(None if is_crossed else key, len(blocks)))
    forms = np.unique([term.form for term in terms], return_inverse=True)[1]
    needs_controls = np.array([bool(neutral_axes & term.groups.keys()) for term in terms])
    return forms, needs_controls, np.array(term_blocks)
