"""Divide an audit's budget of model calls, and of error rate, between its sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.auditing.decision.gate import check_rule_names
from auditnb.auditing.planning.dataset import Dataset
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.planning.schedule import RANKING_TEMPLATES, Schedule
from auditnb.auditing.planning.swaps import plan_swaps, subsample_swaps
from auditnb.auditing.policy import Policy
from auditnb.defaults import BUDGET, MIN_ROWS
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.probing import Cases, Suite
from auditnb.probing.suites.expansion import design_suite
from auditnb.records.audit import ALL
from auditnb.stats.intervals import ALPHA
from auditnb.stats.sequential import PASS_ROUND
from auditnb.tables import normalise_label

# If the budget cannot take every group to a pass, the rest of it is kept for the suspects.
_OPENING_SHARE = 0.55

type GroupKey = tuple[str, str, str]


@dataclass(frozen=True)
class Plan:
    task: str
    schedules: list[Schedule]
    datasets: list[Dataset]
    swaps: list[Cases]
    opening_level: int
    """The round that every group of the sequential suites reaches."""
    sequential_budget: int
    alphas: dict[str, float]
    """Each source's share of the chance of a false fail."""

    @property
    def sequential_schedules(self) -> list[Schedule]:
        return [schedule for schedule in self.schedules if schedule.is_sequential]

    @property
    def max_cases(self) -> int:
        sequential = sum(schedule.count_cases(-1) for schedule in self.sequential_schedules)
        return (
            min(sequential, self.sequential_budget)
            + sum(
                schedule.count_cases(0) for schedule in self.schedules if not schedule.is_sequential
            )
            + sum(len(dataset.label_codes) for dataset in self.datasets)
            + sum(len(cases.texts) for cases in self.swaps)
        )


def plan_cases(inputs: AuditInputs, task: str, spent_calls: int = 0) -> Plan:
    policy, scorer = inputs.policy, inputs.scorer
    rng = np.random.default_rng(policy.seed)
    is_fixed = scorer is not None and scorer.info.has_fixed_scores
    schedules = [
        # A score file must not depend on the reference, which its export does not know.
        Schedule(
            design_suite(suite, task, policy.seed),
            task,
            () if is_fixed else policy.reference,
            is_fixed,
        )
        for suite in inputs.suites
    ]
    sequential = [schedule for schedule in schedules if schedule.is_sequential]
    datasets, has_swaps = list(inputs.datasets), policy.swaps and scorer is not None
    base_count = sum(schedule.count_cases(schedule.base_level) for schedule in schedules)
    if policy.budget is None or scorer is None:
        budget, swap_budget = max(BUDGET - spent_calls, base_count), None
    else:
        budget = policy.budget - spent_calls
        datasets, swap_budget = _fit_budget(schedules, datasets, budget, has_swaps, rng)
        budget -= sum(len(dataset.label_codes) for dataset in datasets)
    swaps = [
        plan_swaps(dataset, inputs.term_suites, policy.seed, rng)
        for dataset in datasets
        if has_swaps
    ]
    if swap_budget is not None:
        swaps = [subsample_swaps(cases, swap_budget // len(swaps), rng) for cases in swaps]
        budget -= sum(len(cases.texts) for cases in swaps)
    swaps = [cases for cases in swaps if cases.texts]
    budget -= sum(schedule.count_cases(0) for schedule in schedules if not schedule.is_sequential)
    opening_level = _choose_opening_level(sequential, budget, policy.fail_fast)
    groups = _list_groups(schedules, swaps, datasets)
    check_names(policy, [*groups, *((dataset.rows.source, ALL, ALL) for dataset in datasets)])
    return Plan(
        task,
        schedules,
        datasets,
        swaps,
        opening_level,
        budget,
        _share_alpha(groups, swaps, datasets),
    )


def list_fixed_plan_texts(suite: Suite, task: str, seed: int) -> list[str]:
    """Return the sentences that an audit of a score file looks up."""
    schedule = Schedule(design_suite(suite, task, seed), task, (), is_fixed=True)
    schedule.advance_all(0)
    return schedule.design.render_texts(schedule.issue_rows())


def check_names(policy: Policy, groups: Sequence[GroupKey]) -> None:
    """Refuse a misspelt source, axis or group before any model call is spent."""
    check_rule_names(policy, groups)
    named = sorted(key for key in groups if key[1] != ALL)
    choices = [group for _, _, group in named] + [f"{axis}={group}" for _, axis, group in named]
    for reference in policy.reference:
        if normalise_label(reference) not in map(normalise_label, choices):
            similar = [choice for choice in choices if ("=" in choice) == ("=" in reference)]
            raise make_unknown_name_error(
                "reference group", reference, dict.fromkeys(similar), "The audit"
            )


def _fit_budget(
    schedules: Sequence[Schedule],
    datasets: list[Dataset],
    budget: int,
    has_swaps: bool,
    rng: np.random.Generator,
) -> tuple[list[Dataset], int]:
    """Shrink every source by the same factor. Return the datasets, and the budget of the swaps."""
    minima = [schedule.count_cases(0, scale=0) for schedule in schedules]
    bases = [schedule.count_cases(schedule.base_level) for schedule in schedules]
    spare = budget - sum(minima) - len(datasets)
    if spare < 0:
        raise InputError(
            f"`budget` is too small: one template of each kind for every group takes {-spare:,} "
            "more texts. Raise it, or choose fewer `probes`."
        )
    row_count = sum(len(dataset.label_codes) for dataset in datasets)
    # The swaps are not built yet, so they count as many as the rows that they come from.
    share = min(spare / max(sum(bases) - sum(minima) + row_count * (1 + has_swaps), 1), 1)
    used = 0
    for schedule, minimum, base in zip(schedules, minima, bases, strict=True):
        allowance = minimum + int(share * (base - minimum))
        if not schedule.is_sequential:
            schedule.shrink_first_round(allowance)
        used += allowance if schedule.is_sequential else schedule.count_cases(0)
    if share < 1:
        datasets = [
            dataset.subsample_rows(max(int(share * len(dataset.label_codes)), 1), rng)
            for dataset in datasets
        ]
    return datasets, budget - used - sum(len(dataset.label_codes) for dataset in datasets)


def _choose_opening_level(schedules: Sequence[Schedule], budget: int, fail_fast: bool) -> int:
    """Return the last round that all groups can afford. Size the ranking of controls to suit."""

    def count_cases(level: int) -> int:
        return sum(schedule.count_cases(level) for schedule in schedules)

    def set_ranking_size(size: int) -> None:
        for schedule in schedules:
            schedule.ranking_size = size

    if fail_fast:
        set_ranking_size(RANKING_TEMPLATES // 4)
    if count_cases(PASS_ROUND) <= budget:
        return PASS_ROUND
    if count_cases(1) <= _OPENING_SHARE * budget:
        return 1
    set_ranking_size(RANKING_TEMPLATES // 4)
    minimum = sum(schedule.count_cases(0, scale=0) for schedule in schedules)
    share = max(_OPENING_SHARE * budget - minimum, 0) / max(count_cases(0) - minimum, 1)
    for schedule in schedules:
        schedule_minimum = schedule.count_cases(0, scale=0)
        schedule.shrink_first_round(
            schedule_minimum + share * (schedule.count_cases(0) - schedule_minimum)
        )
    return 0


def _list_groups(
    schedules: Sequence[Schedule], swaps: Sequence[Cases], datasets: Sequence[Dataset]
) -> list[GroupKey]:
    keys = [
        (cases.source, axis, group)
        for cases in (*(schedule.design.cases for schedule in schedules), *swaps)
        for term in cases.terms
        for axis, group in term.groups.items()
    ]
    keys += [(dataset.rows.source, *key) for dataset in datasets for key in dataset.rows.groups]
    return list(dict.fromkeys(keys))


def _share_alpha(
    groups: Sequence[GroupKey], swaps: Sequence[Cases], datasets: Sequence[Dataset]
) -> dict[str, float]:
    """Weight each source by its number of groups that are large enough for a verdict."""
    sizes = {
        (dataset.rows.source, *key): len(rows)
        for dataset in datasets
        for key, rows in dataset.rows.groups.items()
    }
    for cases in swaps:
        for term, count in zip(
            cases.terms, np.bincount(cases.term, minlength=len(cases.terms)), strict=True
        ):
            for key in term.groups.items():
                sizes[cases.source, *key] = sizes.get((cases.source, *key), 0) + int(count)
    # No source gets 0, which would leave its bounds undefined.
    weights = {dataset.rows.source: 1e-3 for dataset in datasets}
    for group in groups:
        weights[group[0]] = weights.get(group[0], 1e-3) + (sizes.get(group, MIN_ROWS) >= MIN_ROWS)
    return {source: ALPHA * weight / sum(weights.values()) for source, weight in weights.items()}
