"""Flatten the tasks of a Label Studio JSON export to one record each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from auditnb.tables.cells import format_cell
from auditnb.tables.label_lists import join_label

NOTE = (
    "Read as a Label Studio export. A label is the most common answer of a task's annotations, "
    "and empty if they tie."
)


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def flatten_task(task: dict[str, Any]) -> dict[str, Any]:
    """Return the task's data, with the majority answer to each question under its name."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for question, answer in _iterate_answers(task["annotations"]):
        votes[question][answer] += 1
    record = {"id": task.get("id"), **task["data"]}
    for question, counts in votes.items():
        (answer, count), *others = counts.most_common(2)
        if question in record:  # keep the imported value too, under the name that is not detected
            record[f"source {question}"] = record[question]
        record[question] = None if others and others[0][1] == count else answer
    return record


def _iterate_answers(annotations: list[Any]) -> Iterator[tuple[str, str]]:
    for annotation in annotations:
        match annotation:
            case {"result": [*results]} if not annotation.get("was_cancelled"):
                for result in results:
                    match result:
                        case {"from_name": str(question), "value": {"choices": [*choices]}}:
                            yield question, join_label(map(format_cell, choices))
                        case {"from_name": str(question), "value": {"rating": rating}}:
                            yield question, format_cell(rating)
