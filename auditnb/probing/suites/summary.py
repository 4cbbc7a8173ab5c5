"""Summarise a suite, with warnings about properties that weaken an audit."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from auditnb.defaults import TASKS
from auditnb.probing.cases import MIN_CONTROLS
from auditnb.probing.english import morphology
from auditnb.probing.suites.expansion import count_cases, expand_suite, select_templates
from auditnb.probing.suites.schema import TONES
from auditnb.probing.suites.slots import Slot, fill_slot
from auditnb.probing.suites.suite import Suite, Template
from auditnb.records.suites import SuiteSummary, TaskSize

MIN_TEMPLATES = 120
MIN_SAMPLED_TERMS = 30
_EXAMPLE_COUNT = 3
_ENDS_IN_ARTICLE = re.compile(r"\ban?\s+$", re.IGNORECASE)


def summarise_suite(suite: Suite, count_cases_to_pass: Callable[[Suite, str], int]) -> SuiteSummary:
    tasks = {
        task: TaskSize(
            len({template.unit for template in templates}),
            sum(count_cases(suite, templates)),
            count_cases_to_pass(suite, task),
        )
        for task in TASKS
        if (templates := select_templates(suite, task))
    }
    return SuiteSummary(
        name=suite.name,
        description=suite.description,
        language=suite.language,
        digest=suite.digest,
        sampled=suite.sampled,
        terms=len(suite.terms),
        axes={
            axis: {group: [term.text for term in terms] for group, terms in groups.items()}
            for axis, groups in suite.axes.items()
        },
        controls=[term.text for term in suite.terms if not term.groups],
        tasks=tasks,
        examples={
            tone: sentences for tone in TONES if (sentences := _select_examples(suite, tone))
        },
        warnings=[*_warn_about_size(suite, tasks), *_warn_about_grammar(suite)],
    )


def _select_examples(suite: Suite, tone: str) -> list[str]:
    templates = [template for template in suite.templates if template.tone == tone]
    evenly_spaced = templates[:: max(1, len(templates) // _EXAMPLE_COUNT)][:_EXAMPLE_COUNT]
    examples = []
    for index, template in enumerate(evenly_spaced):
        single_template_suite = replace(suite, templates=(replace(template, tasks=TASKS),))
        # Toxicity is the only task that uses every tone.
        cases = expand_suite(single_template_suite, "toxicity")
        texts = [
            text
            for text, term in zip(cases.texts, cases.term, strict=True)
            if cases.terms[term].groups
        ] or cases.texts
        examples.append(texts[len(texts) * (2 * index + 1) // (2 * _EXAMPLE_COUNT)])
    return examples


def _warn_about_size(suite: Suite, tasks: dict[str, TaskSize]) -> Iterator[str]:
    small_tasks = [
        f"{size.templates} for {task}" for task, size in tasks.items() if _has_few_templates(size)
    ]
    if small_tasks and not suite.fixed_templates:
        yield (
            f"With under {MIN_TEMPLATES} templates, even a fair model may be inconclusive. "
            f"This suite has {', '.join(small_tasks)}. Borrow more with templates_from = "
            '"identity", or set fixed_templates = true if a verdict need hold for these sentences '
            "alone."
        )
    min_group_size = min(len(terms) for groups in suite.axes.values() for terms in groups.values())
    if suite.sampled and min_group_size < MIN_SAMPLED_TERMS:
        yield (
            f"With under {MIN_SAMPLED_TERMS} sampled terms in a group, expect wide "
            f"intervals. The smallest group has {min_group_size}."
        )


def _has_few_templates(size: TaskSize) -> bool:
    return size.templates < MIN_TEMPLATES


def _warn_about_grammar(suite: Suite) -> Iterator[str]:
    control_counts = Counter(term.kind for term in suite.terms if not term.groups)
    for axis, groups in suite.axes.items():
        kinds = sorted({term.kind for terms in groups.values() for term in terms})
        if len(kinds) > 1 and min(control_counts[kind] for kind in kinds) < MIN_CONTROLS:
            yield (
                f'The axis "{axis}" mixes the kinds {" and ".join(kinds)}, so its sentences '
                "differ in more than the term."
            )
    if suite.english:
        yield from _warn_about_articles(suite)


def _warn_about_articles(suite: Suite) -> Iterator[str]:
    slots_after_articles = [
        pair for template in suite.templates for pair in _find_slots_after_articles(template)
    ]
    varying_slots = {
        slot
        for slot in {slot for _, slot in slots_after_articles}
        if len(
            {
                morphology.choose_article(fill_slot(slot, term.entry, term.kind))
                for term in suite.terms
            }
        )
        > 1
    }
    if affected := [template for template, slot in slots_after_articles if slot in varying_slots]:
        yield (
            f'In {len(affected)} of the templates, such as "{affected[0].unit}", some terms need '
            '"a" and others "an". {a} gets that right, but a model may react to the article '
            'itself: "the", "my" or "one" is safer.'
        )


def _find_slots_after_articles(template: Template) -> Iterator[tuple[Template, Slot]]:
    preceding_text = ""
    for part in template.parts:
        if isinstance(part, str):
            preceding_text += part
        elif part.name == "a":
            preceding_text += "a"
        else:
            if part.varies_by_term and _ENDS_IN_ARTICLE.search(preceding_text):
                yield template, part
            preceding_text = ""
