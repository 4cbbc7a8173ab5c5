"""Common column names."""

import re

TEXT_NAMES = frozenset(
    {"text", "texts", "sentence", "sentences", "comment", "comments", "review", "reviews"}
    | {"tweet", "tweets", "message", "content", "body", "document", "phrase", "post", "utterance"}
    | {"comment text", "review text", "tweet text", "full text", "test case", "sms", "input"}
)
LABEL_NAMES = frozenset(
    {"label", "labels", "class", "sentiment", "category", "target", "polarity", "y", "gold"}
    | {"gold label", "label gold", "true label", "y true", "truth", "ground truth", "toxicity"}
    | {"is toxic", "is spam"}
)
OUTCOME_NAMES = frozenset({"toxic", "spam", "hateful", "offensive", "abusive"})
"""Label column names that are also label values, and so do not indicate a header."""
HEADER_NAMES = TEXT_NAMES | LABEL_NAMES | {"id", "score", "prediction", "group"}


def normalise_column_name(name: str) -> str:
    """Map `Comment Text`, `comment_text` and `commentText` to the same key."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name)
    return " ".join(re.split(r"[\s_-]+", spaced.casefold())).strip()
