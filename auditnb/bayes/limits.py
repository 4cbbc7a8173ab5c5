"""Maximum sizes, above which the work is refused before it starts."""

from auditnb.errors import InputError

MAX_CLASSES = 1_000
MAX_TEXT_BYTES = 20_000_000
MAX_MODEL_BYTES = 2_000_000_000


def check_class_count(count: int, parameter: str = "`label_col`") -> None:
    if count > MAX_CLASSES:
        raise InputError(
            f"There are more than {MAX_CLASSES:,} different labels, which is the limit. "
            f"Is that column an ID or a text? Choose the labels with {parameter}."
        )


def check_model_size(feature_count: int, class_count: int, name_bytes: int) -> None:
    if name_bytes + 8 * feature_count * (class_count + 1) > MAX_MODEL_BYTES:
        raise InputError(
            f"A model of {feature_count:,} features and {class_count:,} classes exceeds the "
            f"limit of {MAX_MODEL_BYTES // 10**9} GB. Use shorter n-grams or fewer classes."
        )
