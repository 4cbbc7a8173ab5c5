"""Matching of a file's labels to a model's: by `label_map`, by name, or by known meaning."""

from collections.abc import Iterable, Mapping, Sequence

from auditnb.errors import make_unknown_name_error
from auditnb.tables.known_labels import (
    FALSE_PATTERN,
    TASK_PATTERNS,
    TRUE_PATTERN,
    filter_labels,
    get_label_key,
    infer_positive_labels,
    matches_pattern,
)

# Every other harmful label is a subtype of these.
_GENERAL_PATTERN = "toxic(ity)?|harmful|unsafe|abus(e|ive)|offensive(language)?"
_SYNONYM_PATTERNS = ("hate(ful|speech)?", "racis[tm]", "sexis[tm]")
_SENTIMENT_SYNONYM_PATTERNS = ("neg(ative)?", "neu(tral)?", "pos(itive)?")


class LabelIndex:
    """Looks up labels by any spelling, in constant time."""

    def __init__(self, labels: Iterable[str]) -> None:
        self._labels = dict.fromkeys(labels)
        self._labels_by_key = {get_label_key(label): label for label in reversed(self._labels)}

    def find_label(self, name: str) -> str | None:
        return name if name in self._labels else self._labels_by_key.get(get_label_key(name))

    def require_label(self, name: str) -> str:
        label = self.find_label(name)
        if label is None:
            raise make_unknown_name_error("label", name, self._labels)
        return label


def match_by_name(
    file_labels: Iterable[str], model_labels: Sequence[str], label_map: Mapping[str, str]
) -> dict[str, str | None]:
    """Map each of `file_labels` to the model label that `label_map` gives, or that has its name."""
    model_index = LabelIndex(model_labels)
    # `train` names a class of several target labels "hate or insult", and the rest "not ...".
    unions = [label for label in model_labels if " or " in label and not label.startswith("not ")]
    mapped = {
        member: label
        for label in unions
        for member in label.split(" or ")
        if model_index.find_label(member) is None
    }
    mapped |= {str(key): model_index.require_label(str(value)) for key, value in label_map.items()}
    key_index = LabelIndex(mapped)
    return {
        label: model_index.find_label(label)
        if (key := key_index.find_label(label)) is None
        else mapped[key]
        for label in file_labels
    }


def match_by_meaning(
    label: str, model_labels: Sequence[str], target_labels: Sequence[str] = ()
) -> str | None:
    """Return the model label that `label` means, such as "toxic" for "hateful" or "True".

    If several could be meant, any one serves provided that `target_labels` holds all or none.
    """
    inferred = infer_positive_labels(model_labels)
    candidates: Sequence[str]
    if inferred is None:
        return None
    positives, task = inferred
    if task == "sentiment":  # "True" could mean either polarity
        patterns = [item for item in _SENTIMENT_SYNONYM_PATTERNS if matches_pattern(label, item)]
        candidates = filter_labels(model_labels, patterns[0]) if patterns else ()
    elif is_known_negative(label, task):
        candidates = filter_labels(model_labels, TASK_PATTERNS[task][1])
    elif matches_pattern(label, TRUE_PATTERN):
        candidates = positives
    else:
        candidates = [name for name in positives if _are_synonyms(label, name)]
        candidates = candidates or [name for name in positives if implies_label(label, name)]
    in_target = {candidate in target_labels for candidate in candidates}
    is_unambiguous = len(candidates) == 1 or (bool(target_labels) and len(in_target) == 1)
    return min(candidates) if is_unambiguous else None


def implies_label(label: str, positive_label: str) -> bool:
    """Return whether a text with `label` necessarily has `positive_label`."""
    is_harmful = matches_pattern(label, TASK_PATTERNS["toxicity"][0])
    is_subtype = is_harmful and matches_pattern(positive_label, _GENERAL_PATTERN)
    return is_subtype or _are_synonyms(label, positive_label)


def is_known_negative(label: str, task: str) -> bool:
    boolean_pattern = "" if task == "sentiment" else f"|{FALSE_PATTERN}"
    return matches_pattern(label, TASK_PATTERNS[task][1] + boolean_pattern)


def _are_synonyms(first: str, second: str) -> bool:
    return any(
        matches_pattern(first, pattern) and matches_pattern(second, pattern)
        for pattern in (*_SYNONYM_PATTERNS, *_SENTIMENT_SYNONYM_PATTERNS)
    )
