"""The reference tokenizer."""

import unicodedata

import regex

TOKENIZER_VERSION = 2
"""Stored with each model, whose tokens must not change. Version 2 folds the Turkish İ to i."""
CLAUSE_MARKS = ".,;:!?。、،؛؟।"

# Chinese and Japanese have no spaces between words, so each character is a token.
_UNSPACED = r"\p{Han}\p{Hiragana}"
_PART = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]][[\w\p{{N}}]--[{_UNSPACED}]]*"
TOKEN_PATTERN = (
    rf"{_PART}(?:(?:-|'(?!s\b)){_PART})*|'s\b|[{_UNSPACED}\p{{Sc}}\p{{Extended_Pictographic}}]"
)
_TOKEN = regex.compile(TOKEN_PATTERN, regex.V1)

# Typographic apostrophes and hyphens, and invisible characters.
_TYPOGRAPHY = regex.compile("[’‘ʼ´‐‑\u00ad\u2060\ufe0f\ufeff]")
_ASCII_EQUIVALENTS = {**dict.fromkeys("’‘ʼ´", "'"), **dict.fromkeys("‐‑", "-")}


def _normalise_typography(text: str) -> str:
    return _TYPOGRAPHY.sub(lambda match: _ASCII_EQUIVALENTS.get(match[0], ""), text)


def normalise_text(text: str, version: int = TOKENIZER_VERSION) -> str:
    """Normalise case, typography and Unicode form."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", _normalise_typography(text)).casefold()
    return folded if version == 1 else folded.replace("i\u0307", "i")


def tokenize(text: str, version: int = TOKENIZER_VERSION) -> list[str]:
    """Split `text` into words, emoji and currency signs. A possessive 's is a separate token."""
    return _TOKEN.findall(normalise_text(text, version))
