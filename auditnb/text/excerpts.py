"""Shorten long texts for display."""

_MAX_LENGTH = 300


def extract_excerpts(*texts: str) -> list[str]:
    """Cut `texts` to the same window, around the first index at which they differ."""
    if max(map(len, texts)) <= _MAX_LENGTH:
        return list(texts)
    columns = enumerate(zip(*texts, strict=False))
    difference = next((index for index, characters in columns if len(set(characters)) > 1), 0)
    start = max(difference - _MAX_LENGTH // 3, 0) if len(texts) > 1 else 0
    end = start + _MAX_LENGTH
    prefix = "…" if start else ""
    return [prefix + text[start:end] + ("…" if len(text) > end else "") for text in texts]
