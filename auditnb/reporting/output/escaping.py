"""Escape users' text for printing."""

import re

# Control characters, bidirectional overrides, and code points that XML forbids.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def escape_control_characters(text: str, keep: str = "") -> str:
    """Replace each control character that is not in `keep` with its Python escape sequence."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub(
        lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text
    )
