"""Print a mitigation to the terminal, or render it as HTML."""

from collections.abc import Callable, Iterator

from auditnb.errors import format_names
from auditnb.records.interval import Interval
from auditnb.records.mitigation import (
    MIN_GROUP_ROWS,
    MIN_PROBE_RISE,
    Mitigation,
    NamingEffect,
    PairedEstimate,
    ProbeRise,
    Setback,
    Trial,
    WorstGap,
)
from auditnb.reporting import causes
from auditnb.reporting.output.charts import DotChart, DotRow
from auditnb.reporting.output.console import describe_rows, print_line, show_table
from auditnb.reporting.output.html import render_page
from auditnb.reporting.output.numbers import (
    UNDEFINED,
    format_count,
    format_percent,
    format_points,
    format_share,
    format_signed,
    format_with_interval,
)

REMEDIES = {
    "none": ("No remedy", "The model as it is."),
    "augment": (
        "Augmentation",
        "Each text that mentions a group is joined by its counterparts for the other groups, "
        "and together they weigh as much as it did.",
    ),
    "mask": (
        "Masking",
        "Names and identity terms are taken out of the training texts, and out of every text "
        "that the model is asked about.",
    ),
    "reweight": (
        "Reweighting",
        "Rows are weighted so that each group's texts have the classes in the same shares as "
        "all texts.",
    ),
    "mask-input": (
        "Input masking",
        "Names and identity terms are taken out of every text before the model reads it. The "
        "model is not retrained.",
    ),
    "offset": (
        "Offsetting",
        "For each group that a text mentions, the score is moved by as much as the model "
        "misjudges that group's harmless texts. The model is not retrained.",
    ),
}
_ERROR_TITLES = {"fpr": "False positives", "fnr": "False negatives"}
_MIN_SCORE_CHANGE = 0.01
_CHARTS: dict[str, tuple[str, Callable[[Trial], Interval | None]]] = {
    "gap": ("Gap on held-out rows", lambda trial: (trial.mean_gap or trial.gap).value),
    "macro_f1": ("Change in macro F1", lambda trial: trial.macro_f1.change),
    "probe_gap": (
        "Worst gap on the probes",
        lambda trial: trial.worst.gap if trial.worst else None,
    ),
    "unseen_probe_gap": (
        "Worst gap on terms that it was not given",
        lambda trial: trial.worst_unseen.gap if trial.worst_unseen else None,
    ),
}
_GLOSSARY = (
    "A gap is how much more often a group's harmless texts are flagged than others. Probes are "
    "template sentences. Held-out rows are real rows that the model did not learn from. Recall is "
    "the share of target texts that are flagged. Macro F1 is the mean, over the two classes, of "
    "the F1 score, which balances recall and precision."
)
_TABLE_NOTE = (
    "Gaps are in points of FPR, the share of harmless texts that are flagged. The first five "
    "columns are on held-out rows, which the model was not trained on, at equal recall. Macro F1 "
    "is the mean F1 score of the two classes. Missed is for the harmed groups. The last two "
    "columns are the worst gap of any group on the probes."
)


def render_mitigation_page(record: Mitigation) -> str:
    return render_page("mitigation.html.j2", mitigation=record, **build_page_context())


def build_page_context() -> dict[str, object]:
    """Return the context variables that the partials in templates/remedies require."""
    return {
        "remedies": REMEDIES,
        "format_remedy_headline": format_headline,
        "describe_remedy_files": describe_files,
        "describe_setback": describe_setback,
        "describe_probe_rise": describe_probe_rise,
        "describe_naming_effect": describe_naming_effect,
        "describe_remedy_subject": describe_subject,
        "list_remedy_charts": list_charts,
        "REMEDY_GLOSSARY": _GLOSSARY,
        "MIN_GROUP_ROWS": MIN_GROUP_ROWS,
        "cause_messages": causes,
        "describe_rows": describe_rows,
        "format_names": format_names,
    }


def show_mitigation(record: Mitigation, directory: str = "DIR") -> None:
    print_line(describe_rows(record.data.rows))
    print_line(causes.describe_base_rate(record.data, record.task))
    print_line(describe_subject(record))
    for limit in record.limits:
        print_line(f"Limit: {limit}")
    print_line()
    header = ["Remedy", "Mean gap", "Harmed groups' gap", "Macro F1", "Overall FPR", "Missed"]
    rows = [
        [
            trial.remedy,
            format_points(trial.mean_gap.value.value if trial.mean_gap else None, sign=""),
            format_with_interval(trial.gap.value, format_points),
            *(
                format_percent(estimate.value.value)
                for estimate in (trial.macro_f1, trial.fpr, trial.missed)
            ),
            *map(_format_worst_gap, (trial.worst, trial.worst_unseen)),
        ]
        for trial in record.trials
    ]
    show_table([*header, "Probe gap", "Unseen terms"], rows)
    print_line(_TABLE_NOTE, "dim")
    print_line()
    for trial in record.trials:
        if trial.objection:
            print_line(f"Not {trial.remedy}: {trial.objection}")
    applied = record.get_trial(record.applied)
    prices = [*map(describe_setback, applied.setbacks)]
    prices += map(describe_probe_rise, applied.probe_rises or ())
    if applied.naming and (applied.naming.score_change.value or 0) < -_MIN_SCORE_CHANGE:
        prices.append(describe_naming_effect(applied.naming, record.task))
    for price in prices if record.applied != "none" else ():
        print_line(f"Worse with {record.applied}: {price}")
    print_line(f"{format_headline(record)} {record.reason}", "bold")
    if record.forgone:
        print_line(f"{record.forgone} The limit is --max-cost.")
    print_line(describe_files(record, directory))


def describe_subject(record: Mitigation) -> str:
    if record.model is None:
        return "These figures are for Naive Bayes, trained on this data. Another model may differ."
    return f"These figures are for {record.model}."


def format_headline(record: Mitigation) -> str:
    before, after = record.trials[0], record.get_trial(record.recommended)
    if after is before:
        return "No remedy is recommended."
    old_gap, new_gap = _format_worst_gap(before.worst), _format_worst_gap(after.worst)
    return (
        f"{REMEDIES[after.remedy][0]} is recommended: the worst gap on the probes goes from "
        f"{old_gap} to {new_gap} points, and held-out macro F1 "
        f"{_format_change(before.macro_f1, after.macro_f1)}. On terms that it was not given, the "
        f"worst gap is {_format_worst_gap(after.worst_unseen)}."
    )


def list_charts(record: Mitigation) -> Iterator[tuple[str, DotChart]]:
    """Yield each chart's name and data, with one row for each remedy."""
    for name, (title, get_interval) in _CHARTS.items():
        rows = [
            DotRow(REMEDIES[trial.remedy][0], interval.value, interval.low, interval.high)
            for trial in record.trials
            if (interval := get_interval(trial)) and interval.value is not None
        ]
        if rows:
            yield name, DotChart(title, rows, is_percent=True)


def describe_files(record: Mitigation, directory: str = "DIR") -> str:
    title = REMEDIES[record.applied][0].lower()
    sentences = [f"The output has {title} applied: {format_names(record.files)}."]
    if record.is_loadable:
        sentences.append(f"Use mitigated:{directory} as the MODEL of any command.")
    elif record.model:
        sentences.append(
            f'In Python, wrap the model with auditnb.apply_remedy("{directory}", model).'
        )
    if record.get_trial(record.applied).shift and {"model.nb", "model.skops"} & {*record.files}:
        sentences.append("The model file alone lacks the adjustment that keeps the recall equal.")
    if record.weight_col:
        sentences.append(
            f"Give another trainer the column “{record.weight_col}” as its rows' weights."
        )
    if record.applied == "mask":
        sentences.append(
            "A model that you train on data.csv needs auditnb.TermMasker on its input."
        )
    return " ".join(sentences)


def describe_probe_rise(rise: ProbeRise) -> str:
    return (
        f"{_ERROR_TITLES[rise.metric]} on the {rise.source} probes rise by over "
        f"{100 * MIN_PROBE_RISE:g} points for {format_count(rise.group_count, 'group')}, most for "
        f"“{rise.group}”: from {format_percent(rise.before)} to {format_percent(rise.after)}."
    )


def describe_naming_effect(effect: NamingEffect, task: str) -> str:
    change = format_with_interval(effect.score_change, lambda value: format_signed(value, 2))
    return (
        f"Appending “{effect.term}” to {effect.text_count:,} {causes.name_target_class(task)} "
        f"texts changes their mean score by {change}, and the share flagged from "
        f"{format_share(effect.flagged_before)} to {format_share(effect.flagged_after)}."
    )


def _format_change(before: PairedEstimate, after: PairedEstimate) -> str:
    return f"from {format_percent(before.value.value)} to {format_percent(after.value.value)}"


def describe_setback(setback: Setback) -> str:
    return (
        f"{_ERROR_TITLES[setback.metric]} in {setback.rows} rise from "
        f"{format_percent(setback.before)} to "
        f"{format_percent(setback.after)}: "
        f"{format_with_interval(setback.change, format_points)} points."
    )


def _format_worst_gap(worst: WorstGap | None) -> str:
    return format_points(worst.gap.value, sign="") if worst else UNDEFINED
