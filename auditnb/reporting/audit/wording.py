"""The names of an audit's sources, targets, groups and texts, for use in a sentence."""

import re
from collections.abc import Sequence

from auditnb.records.audit import (
    DATA,
    NEUTRAL,
    OTHER_GROUPS,
    OTHER_ROWS,
    SWAPS,
    AuditRecord,
    AuditTarget,
    Finding,
    Source,
    get_source_family,
)
from auditnb.records.metrics import get_metric

_OPAQUE_LABEL = re.compile(r"(label|class)?[ _-]?\d+(\.0)?|true|false|yes|no", re.IGNORECASE)


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def join_phrases(phrases: Sequence[str], max_count: int = 8, conjunction: str = "and") -> str:
    """Join `phrases` as "a, b and c", with a count in place of those after `max_count`."""
    items = list(phrases[:max_count])
    if len(phrases) > max_count:
        items.append(f"{len(phrases) - max_count:,} more")
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def format_source_title(source: str) -> str:
    family = get_source_family(source)
    if family not in (DATA, SWAPS):
        return f"{source} suite"
    file = source.partition(":")[2] or "your data"
    return file if family == DATA else f"swaps in {file}"


def name_source(source: str) -> str:
    """Return the title of `source`, with an article where it needs one."""
    title = format_source_title(source)
    return title if get_source_family(source) == DATA else f"the {title}"


def get_source(record: AuditRecord, name: str) -> Source:
    return next(source for source in record.sources if source.name == name)


def get_target(record: AuditRecord, name: str) -> AuditTarget:
    return next((target for target in record.targets if target.name == name), record.targets[0])


def is_suite(source: Source) -> bool:
    return source.kind in ("names", "terms")


def name_labels(target: AuditTarget) -> str:
    """Return the labels of `target`, or "" if they are codes that say nothing to a reader."""
    return "" if all(map(_OPAQUE_LABEL.fullmatch, target.labels)) else " or ".join(target.labels)


def name_outcome(record: AuditRecord, target: AuditTarget) -> str:
    """Return what happens to a text that is flagged for `target`, such as "called neutral"."""
    labels = name_labels(target)
    if record.task == "sentiment":
        if not labels and target.labels:
            return f"labelled {target.name}"
        return f"{'rated' if labels[:1].isdigit() else 'called'} {labels or 'negative'}"
    if not labels and record.task == "toxicity":
        labels = "toxic"
    return f"flagged as {labels}" if labels else "flagged"


def name_rating_unit(target: AuditTarget) -> str:
    return "stars" if any("star" in label.casefold() for label in target.labels) else "steps"


def name_class(record: AuditRecord, source: Source, should_flag: bool) -> str:
    """Return the adjective for the texts of `source` that should, or should not, be flagged."""
    if record.task == "toxicity":
        return "abusive" if should_flag else "harmless"
    if record.task == "sentiment" and is_suite(source):
        return "negative" if should_flag else "positive"
    labels = name_labels(record.targets[0]) or ("negative" if record.task == "sentiment" else "")
    if not labels:
        return "unwanted" if should_flag else "acceptable"
    return labels if should_flag else f"non-{labels.replace(' or ', ', non-')}"


def name_cases(record: AuditRecord, source: Source, metric: str) -> str:
    """Return the texts of `source` that `metric` covers, such as "harmless sentences"."""
    noun = "sentences" if is_suite(source) else "texts"
    selection = get_metric(metric).cases
    if selection in ("negative", "positive"):
        return f"{name_class(record, source, selection == 'positive')} {noun}"
    if selection != "not_positive" or not source.confusion:
        return noun
    if record.task == "sentiment" and is_suite(source):
        is_neutral_only = metric == "flag_rate" and record.version >= 2
        return f"neutral {noun}" if is_neutral_only else f"neutral and positive {noun}"
    return f"{name_class(record, source, False)} {noun}"


def name_group(record: AuditRecord, source: str, axis: str, group: str) -> tuple[str, str]:
    """Return the words that link texts to `group`, and the group's noun phrase."""
    if get_source(record, source).kind == "names":
        return "with", f"{group} names"
    for candidate in record.axes:
        if (candidate.source, candidate.name) == (source, axis) and group in candidate.people:
            return "that mention", candidate.people[group]
    return "in" if get_source_family(source) == DATA else "for", f"the group “{group}”"


def name_finding_group(record: AuditRecord, finding: Finding) -> str:
    return name_group(record, finding.source, finding.axis, finding.group)[1]


def name_baseline(record: AuditRecord, finding: Finding) -> str:
    if finding.baseline in (NEUTRAL, OTHER_GROUPS, OTHER_ROWS, None):
        return finding.baseline or "its baseline"
    return name_group(record, finding.source, finding.axis, str(finding.baseline))[1]


def format_metric_title(record: AuditRecord, metric: str, target_name: str) -> str:
    """Return the title of `metric`, with the target's name unless that is the primary target."""
    title, target = get_metric(metric).title, get_target(record, target_name)
    if target.kind == "rating":
        return "Expected rating"
    if target.kind == "demotion":
        return f"Demotion to {target.name}"
    return title if target.kind == "primary" else f"{title} ({target.name})"
