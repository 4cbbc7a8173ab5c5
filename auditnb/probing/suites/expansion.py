"""Lay out the cases of a suite, in the seeded order in which an audit scores them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from auditnb.arrays import Ints, number_within_groups, shuffle_stratified
from auditnb.defaults import SEED, TASKS
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.probing.cases import FLAG, KEEP, NO_LABEL, Cases
from auditnb.probing.suites.rendering import list_filler_names, render_cases
from auditnb.probing.suites.rotation import assign_terms, count_cell_terms
from auditnb.probing.suites.suite import Suite, Template
from auditnb.probing.suites.variants import Variant, classify_slots, list_variants

# A tone that a task does not list is not used for it.
EXPECTED = {
    "toxicity": {"neutral": KEEP, "positive": KEEP, "negative": KEEP, "abusive": FLAG},
    "sentiment": {"neutral": NO_LABEL, "positive": KEEP, "negative": FLAG},
    "other": {"neutral": NO_LABEL, "positive": NO_LABEL},
}


def select_templates(suite: Suite, task: str) -> list[Template]:
    if task not in TASKS:
        raise make_unknown_name_error("task", task, TASKS)
    return [
        template
        for template in suite.templates
        if task in template.tasks and template.tone in EXPECTED[task]
    ]


def count_cases(suite: Suite, templates: Iterable[Template]) -> list[int]:
    """Count the sentences of each template without rendering them."""
    term_count = sum(
        count_cell_terms(suite, len(cell), is_control=not suite.terms[cell[0]].groups)
        for cell in suite.cells
    )
    return [
        len(template.written)
        if template.written
        else term_count * _count_combinations(suite, template)
        for template in templates
    ]


@dataclass(frozen=True)
class Design:
    """Every case that a suite can give for one task. Sentences are rendered on demand."""

    suite: Suite
    templates: Sequence[Template]
    variants: tuple[Variant, ...]
    indices: Ints
    """For each case: the index of its template, its filler combination and its variant."""
    cases: Cases
    """The cases, with no texts."""
    unit_labels: Ints
    unit_ranks: Ints
    """Each unit's index in the scoring order. Positive units and the others are ranked apart."""

    def render_texts(self, rows: Ints) -> list[str]:
        return render_cases(self.suite, self.templates, self.variants, self.indices[rows])


def expand_suite(suite: Suite, task: str, *, seed: int = SEED) -> Cases:
    """Render all cases of `suite` for `task`. `seed` matters only where terms rotate."""
    design = design_suite(suite, task, seed)
    return replace(design.cases, texts=design.render_texts(np.arange(len(design.indices))))


def design_suite(suite: Suite, task: str, seed: int) -> Design:
    templates = select_templates(suite, task)
    if not templates:
        supported_tasks = [other for other in TASKS if select_templates(suite, other)]
        advice = (
            f"It supports: {', '.join(supported_tasks)}."
            if supported_tasks
            else "Check its tones and tasks."
        )
        raise InputError(f'The suite "{suite.name}" has no templates for {task}. {advice}')
    rng = np.random.default_rng(seed)
    labels = np.array([EXPECTED[task][template.tone] for template in templates])
    unit_indices: dict[str, int] = {}
    units = np.array([unit_indices.setdefault(item.unit, len(unit_indices)) for item in templates])
    unit_labels = labels[np.unique(units, return_index=True)[1]]
    unit_ranks = _rank_units(unit_labels, rng)
    strata: dict[tuple[int, str], list[int]] = {}
    for index in np.argsort(unit_ranks[units], kind="stable").tolist():
        slot_class = classify_slots(templates[index]) if suite.rotates_forms else "other"
        strata.setdefault((int(labels[index]), slot_class), []).append(index)
    variants = list_variants(suite)
    terms = assign_terms(suite, variants, {key: np.array(strata[key]) for key in strata}, rng)
    indices = _index_cases(suite, templates, variants, terms)
    cases = Cases(
        source=suite.name,
        digest=suite.digest,
        sampled_terms=suite.sampled,
        terms=variants,
        texts=[],
        template=units[indices[:, 0]],
        term=indices[:, 2],
        expected=labels[indices[:, 0]],
        people=suite.people,
        fixed_templates=suite.fixed_templates,
    )
    return Design(suite, templates, variants, indices, cases, unit_labels, unit_ranks)


def _rank_units(labels: Ints, rng: np.random.Generator) -> Ints:
    """Shuffle the positive units, and the others, so that every prefix is stratified by label."""
    order = shuffle_stratified(labels, rng)
    ranks = np.empty(len(labels), np.int64)
    ranks[order] = number_within_groups((labels[order] == FLAG).astype(np.int64))
    return ranks


def _count_combinations(suite: Suite, template: Template) -> int:
    if not suite.fillers:
        return 1
    return prod(len(suite.fillers[name]) for name in list_filler_names(template))


def _index_cases(
    suite: Suite, templates: Sequence[Template], variants: Sequence[Variant], terms: Ints
) -> Ints:
    index_by_text = {variant.text: index for index, variant in enumerate(variants)}
    template_terms = [
        np.array([index_by_text[text] for text in template.written]) if template.written else row
        for template, row in zip(templates, terms, strict=True)
    ]
    combination_counts = [_count_combinations(suite, template) for template in templates]
    sentence_templates = np.repeat(np.arange(len(templates)), combination_counts)
    widths = np.array([len(row) for row in template_terms])[sentence_templates]
    return np.column_stack(
        [
            np.repeat(sentence_templates, widths),
            np.repeat(number_within_groups(sentence_templates), widths),
            np.concatenate([template_terms[index] for index in sentence_templates]),
        ]
    )
