"""Reduction of a file's labels to two classes: the target, and the rest."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from auditnb.bayes.inputs import Examples, merge_classes
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.tables import check_missing_labels, is_label_list, split_label
from auditnb.tables.known_labels import get_label_key


def name_target_class(targets: Sequence[str]) -> str:
    return " or ".join(sorted(targets))


def binarise_labels(examples: Examples, targets: Sequence[str], source_name: str) -> Examples:
    """Label a row as the target if its label, or a member of its list, is in `targets`.

    Without `targets`, return `examples` unchanged, and raise InputError if a label is a list.
    """
    labels = list(map(str, examples.classes))
    if not targets:
        if label_list := next(filter(is_label_list, labels), None):
            raise InputError(
                f'{source_name} has rows whose label is a list, such as "{label_list}". A model '
                "gives each text one class, so name the label to detect with `target`."
            )
        return examples
    name, target_keys = name_target_class(targets), set(map(get_label_key, targets))
    class_names = [
        f"not {name}" if target_keys.isdisjoint(map(get_label_key, split_label(label))) else name
        for label in labels
    ]
    classes, (indices,) = merge_classes([class_names])
    return replace(examples, classes=classes, labels=np.take(indices, examples.labels))


def check_targets(targets: Sequence[str], file_labels: Collection[str]) -> None:
    """Raise InputError if one of `targets` is absent, or if "the rest" includes unlabelled rows."""
    if not targets:
        return
    members = sorted({member for label in file_labels for member in split_label(label)})
    keys = set(map(get_label_key, members))
    for target in targets:
        if get_label_key(target) not in keys:
            raise make_unknown_name_error("label", target, members, "The data")
    check_missing_labels(members, "The data", accepted=targets)
