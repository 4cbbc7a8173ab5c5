"""Parse a model's outputs, in any supported shape, into validated probabilities."""

import re
from collections.abc import Mapping, Sequence, Sized
from numbers import Real
from typing import Any

import numpy as np

from auditnb.arrays import Bools, Floats
from auditnb.errors import ModelError, format_names
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import Scores
from auditnb.scoring.redaction import format_short_repr, is_redacting, quote_text, redact_output
from auditnb.tables import normalise_label

MAX_LABELS = 10_000
_ROUNDING_TOLERANCE = 1e-6
REFUSED = {"refused": True}
_LABEL_KEY = re.compile(
    r"(^|[\W_])(label|class|classification|category|prediction|predicted|pred|sentiment|polarity"
    r"|emotion|verdict|decision|result|answer)([\W_]?(name|id))?$"
)
_KNOWN_LABEL = re.compile(
    r"(no[nt]?[\W_]?)?(toxic|hate(ful)?|offensive|abusive|spam)|ham|harmless|(un)?safe|clean"
    r"|pos(itive)?|neg(ative)?|neutral|label_\d+"
)


def is_label_key(key: str) -> bool:
    """Return whether a field or column named `key`, such as predictedClass, holds a label."""
    return bool(_LABEL_KEY.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).strip().lower()))


def is_known_label(value: str, declared: Sequence[str]) -> bool:
    """Return whether `value` is one of `declared`, or a common class name."""
    key = normalise_label(value)
    return bool(_KNOWN_LABEL.fullmatch(key)) or key in map(normalise_label, declared)


def parse_outputs(reply: Any, texts: Sequence[str], options: ModelOptions) -> Scores:
    """Return one row for each text. A cell is NaN where an output omits that label."""
    outputs = _split_outputs(reply, options)
    if isinstance(reply, tuple) and _holds_parallel_lists(outputs, len(texts)):
        raise ModelError(
            f"The model returned a tuple of {len(outputs)} lists, such as predictions and "
            "probabilities. Return only one list, with an output for each text."
        )
    check_count(len(outputs), texts)
    if all(isinstance(output, Real) for output in outputs) and not options.labels:
        values = np.array(outputs, float)[:, None]
        return Scores(None, _rescale_scores(values, texts, options), np.zeros(len(texts), bool))

    rows = [
        _parse_output(output, text, options) for output, text in zip(outputs, texts, strict=True)
    ]
    labels = list(dict.fromkeys(label for row in rows for label in row))
    check_labels(labels)
    values = np.array([[row.get(label, np.nan) for label in labels] for row in rows], float)
    is_present = np.array([[label in row for label in labels] for row in rows], bool)
    values = _rescale_scores(values, texts, options, is_present)
    if options.labels and len(options.labels) == 2 and labels == [None]:
        labels, values = list(options.labels), np.hstack([1 - values, values])
    elif options.labels and labels == [None]:
        labels = list(options.labels)
    names = None if labels == [None] else tuple(map(str, labels))
    return Scores(names, values, np.zeros(len(texts), bool))


def _holds_parallel_lists(items: list[Any], text_count: int) -> bool:
    if len(items) < 2 or not all(
        isinstance(item, list) and len(item) == text_count for item in items
    ):
        return False
    # A square tuple of numbers is a valid result: one row of probabilities for each text.
    return len(items) != text_count or any(isinstance(item[0], Sized) for item in items)


def check_count(count: int, texts: Sequence[str]) -> None:
    if count != len(texts):
        detail = (
            f"There is none for {quote_text(texts[count])}"
            if count < len(texts)
            else (f"The first text was {quote_text(texts[0])}")
        )
        raise ModelError(
            f"The model gave {count:,} answers for {len(texts):,} texts. {detail}. "
            "It must give one answer for each text, in order."
        )


def check_labels(labels: Sequence[str | None]) -> None:
    if None in labels and len(labels) > 1:
        label_names = redact_output(format_names(label for label in labels if label is not None))
        raise ModelError(
            f"The model gave a bare score for some texts, and for others: {label_names}."
        )
    if len(labels) > MAX_LABELS:
        raise ModelError(
            f"The model gave more than the limit of {MAX_LABELS:,} different labels: "
            f"{redact_output(format_names(labels))}. Scores must be numbers, not strings."
        )


def _split_outputs(reply: Any, options: ModelOptions) -> list[Any]:
    if hasattr(reply, "columns") and hasattr(reply, "to_dict"):  # a DataFrame
        return list(reply.to_dict("records"))
    if isinstance(reply, Mapping):
        columns = [_convert_to_builtin(column) for column in reply.values()]
        if all(isinstance(column, list) for column in columns) and len(set(map(len, columns))) == 1:
            return [dict(zip(reply, row, strict=True)) for row in zip(*columns, strict=True)]
    is_classes = isinstance(reply, np.ndarray) and reply.ndim == 1 and reply.dtype.kind in "iu"
    if is_classes and not (options.score_range or options.labels):
        return [str(label) for label in reply]  # as from scikit-learn's `predict`
    outputs = _convert_to_builtin(reply)
    if isinstance(outputs, Mapping | str | bytes) or not hasattr(outputs, "__iter__"):
        raise ModelError(
            f"The model gave {format_short_repr(reply)}. It takes a list of texts, and must give a "
            "list with one answer for each."
        )
    return [output if type(output) is float else _convert_to_builtin(output) for output in outputs]


def _convert_to_builtin(value: Any) -> Any:
    """Convert an array, a tensor or a NumPy scalar to lists and built-in numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _parse_output(output: Any, text: str, options: ModelOptions) -> dict[str | None, float]:
    """Map each label to its score. A single score has the key None; a refusal is empty."""
    declared = options.labels or ()
    max_score = options.score_range[1] if options.score_range else 1.0
    match output:
        case {"refused": True}:
            return {}
        case {"labels": [*labels], "scores": [*values]} if len(labels) == len(values):
            pairs = list(zip(labels, values, strict=True))
        case {"label": label, "score": score}:
            pairs = [(label, score)]
        case {"label": str() | int() as label}:
            pairs = [(label, max_score)]
        case {"score": nested_output} | {"scores": nested_output}:
            nested_output = _convert_to_builtin(nested_output)
            if isinstance(nested_output, Real):
                _check_unambiguous(output, text, declared)
            return _parse_output(nested_output, text, options)
        case Mapping():
            pairs = list(output.items())
        case str() if output.strip():
            pairs = [(output.strip(), max_score)]
        case [{"label": _}, *_] if all(isinstance(entry, Mapping) for entry in output):
            pairs = [(entry.get("label"), entry.get("score")) for entry in output]
        case [Real() as score] | (Real() as score) if len(declared) <= 2:
            return {None: float(score)}
        case int() if 0 <= output < len(declared):
            pairs = [(declared[output], max_score)]
        case [_, _, *_] if len(declared) in (0, len(output)):
            pairs = list(zip(declared or range(len(output)), output, strict=True))
        case _:
            pairs = []
    numbers = {
        _match_declared_label(str(label), declared): _convert_to_builtin(score)
        for label, score in pairs
    }
    if not numbers or not all(isinstance(number, Real) for number in numbers.values()):
        constraint = f" that fit the labels {format_names(declared)}" if declared else ""
        raise ModelError(
            f"The model gave {format_short_repr(output)} for {quote_text(text)}. An output must be "
            f"a score, a label, a list of probabilities or a score for each label{constraint}."
        )
    # A label reaches reports and other errors, so under redaction it may not echo its text.
    if (
        is_redacting()
        and " " in (stripped := text.strip())
        and any(stripped in label and label not in declared for label in numbers)
    ):
        raise ModelError(f"The model returned the text of {quote_text(text)} as a label.")
    return dict(numbers.items())


def _check_unambiguous(output: Mapping[Any, Any], text: str, declared: Sequence[str]) -> None:
    """Raise if a score is beside a label, since it may be that label's or the target's."""
    for key, value in output.items():
        holds_label = is_label_key(str(key)) and isinstance(value, str | int)
        if holds_label or (
            key != "text" and isinstance(value, str) and is_known_label(value, declared)
        ):
            raise ModelError(
                f"The model gave {format_short_repr(output)} for {quote_text(text)}. The score "
                "may be the target's, or the confidence in that label. Return the target's score "
                'alone (for a service, select it with `reply`), or {"label": ..., "score": ...} '
                "for a label's own."
            )


def _match_declared_label(label: str, declared: Sequence[str]) -> str:
    if not declared or label in declared:
        return label
    return next(
        (name for name in declared if normalise_label(name) == normalise_label(label)), label
    )


def _rescale_scores(
    values: Floats, texts: Sequence[str], options: ModelOptions, is_present: Bools | bool = True
) -> Floats:
    low, high = options.score_range or (0, 1)
    probabilities = (values - low) / (high - low)
    is_in_range = (probabilities >= -_ROUNDING_TOLERANCE) & (
        probabilities <= 1 + _ROUNDING_TOLERANCE
    )
    if (is_invalid := is_present & ~is_in_range).any():
        row, column = map(int, np.argwhere(is_invalid)[0])
        advice = (
            ""
            if np.isnan(values[row, column])
            else (
                " Declare another scale with `score_range`: the score least like the target, then "
                "the one most like it, such as 1,-1."
            )
        )
        raise ModelError(
            f"The model gave {values[row, column]:g} for {quote_text(texts[row])}, which is not a "
            f"score from {low:g} to {high:g}.{advice}"
        )
    return np.clip(probabilities, 0, 1) + 0.0


def validate_scores(scores: Scores, texts: Sequence[str]) -> Scores:
    """Raise unless every value is a probability. An all-NaN row is a refusal, and is valid."""
    values = np.asarray(scores.probabilities, float)
    check_count(len(values), texts)
    answered = ~np.isnan(values).all(axis=1, keepdims=True)
    return Scores(
        scores.labels, _rescale_scores(values, texts, ModelOptions(), answered), scores.truncated
    )
