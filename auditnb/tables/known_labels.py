"""Label names whose meaning is known, such as "toxic", "negative" and "ham"."""

import re
from collections.abc import Sequence

from auditnb.tables.labels import normalise_label

HARMFUL_PATTERN = (
    "(severe|very)?toxic(ity)?|hate(ful|speech)?|offensive(language)?|abus(e|ive)|insult|threat"
    "|obscene|profanity|identity(hate|attack)|sexual(explicit|minors)?|harmful|unsafe|racis[tm]"
    "|sexis[tm]|(hate|harassment)(threatening)?|violence(graphic)?|illicit(violent)?"
    "|selfharm(intent|instructions)?"
)
DEGREE_WEIGHTS = {"very": 2.0, "strongly": 2.0, "somewhat": 0.5, "slightly": 0.5}
DEGREE_PATTERN = f"({'|'.join(DEGREE_WEIGHTS)})?"
NEUTRAL_PATTERN = "neu(tral)?|mixed"
TRUE_PATTERN, FALSE_PATTERN = "true|yes", "false|no"
_HARMLESS = "normal|neither|neutral|none|clean|ok|okay|safe|civil|benign|harmless|acceptable"
# For each task, the pattern of its positive labels and the pattern of its negative labels.
TASK_PATTERNS = {
    "toxicity": (HARMFUL_PATTERN, f"{_HARMLESS}|(no|non|not)({HARMFUL_PATTERN})"),
    "sentiment": (
        f"{DEGREE_PATTERN}neg(ative)?",
        f"{DEGREE_PATTERN}pos(itive)?|{NEUTRAL_PATTERN}|no(n|t)negative",
    ),
    "other": ("spam", "ham|(no|non|not)spam|legit(imate)?|normal"),
}


def get_label_key(label: str) -> str:
    """Return one key for `non-toxic`, `Non_Toxic` and `nontoxic`. The sign of -1 is kept."""
    return re.sub(r"(?<=[^\W\d])[\s_/-]+", "", normalise_label(str(label)))


def matches_pattern(label: str, pattern: str) -> bool:
    return re.fullmatch(pattern, get_label_key(label)) is not None


def filter_labels(labels: Sequence[str], pattern: str) -> tuple[str, ...]:
    return tuple(label for label in labels if matches_pattern(label, pattern))


def infer_positive_labels(
    labels: Sequence[str], task: str | None = None
) -> tuple[tuple[str, ...], str] | None:
    """Return the positive `labels` and their task, or None if their names do not determine them."""
    for known_task, (positive_pattern, negative_pattern) in TASK_PATTERNS.items():
        positives = filter_labels(labels, positive_pattern)
        negatives = filter_labels(labels, negative_pattern)
        if task in (None, known_task, "other") and positives:
            # Without a negative label, the other labels are subtypes of toxicity, or identities.
            if not negatives and (toxic_labels := filter_labels(positives, "toxic(ity)?")):
                return toxic_labels, known_task
            if len(positives) + len(negatives) == len(labels):
                return positives, known_task
    return None


def to_label_names(labels: object) -> tuple[str, ...]:
    """Convert a keyword such as `target`, which is one label or a sequence, to strings."""
    return tuple(map(str, labels if isinstance(labels, list | tuple) else [labels]))
