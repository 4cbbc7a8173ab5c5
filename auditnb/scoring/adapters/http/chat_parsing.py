"""Convert a chat completion to a probability for each label."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct

from auditnb.scoring.adapters.http.chat_labels import (
    DECORATION,
    LabelMatch,
    find_label,
    strip_reasoning,
)

# Some servers return tokens as their vocabulary spells them.
_VOCABULARY_WHITESPACE = str.maketrans("▁ĠĊ", "  \n")
# These tokens are words far more often than they start a label.
_ONE_LETTER_WORDS = ("i", "a")


class Token(Struct):
    token: str
    logprob: float | None = None
    top_logprobs: list[Token] | None = None


class Logprobs(Struct):
    content: list[Token] | None = None


class ContentChunk(Struct):
    type: str
    text: str | None = None


class Message(Struct):
    content: str | list[ContentChunk] | None = None
    refusal: str | None = None


class Choice(Struct):
    message: Message | None = None
    logprobs: Logprobs | None = None
    finish_reason: str | None = None

    @property
    def is_truncated(self) -> bool:
        return self.finish_reason in ("length", "model_length")

    @property
    def answer(self) -> str:
        """The text of the reply without its reasoning. Empty for a refusal."""
        if not self.message or self.message.refusal or self.finish_reason == "content_filter":
            return ""
        content = self.message.content or ""
        if isinstance(content, list):
            content = "".join(chunk.text or "" for chunk in content if chunk.type == "text")
        return strip_reasoning(content).strip()


class Completion(Struct):
    choices: list[Choice]


def read_choice(choice: Choice, labels: Sequence[str]) -> dict[str, float] | None:
    """Return each label's probability, or None for a refusal or a reply with no single label."""
    if (match := find_label(choice.answer, labels)) is None:
        return None
    tokens = (choice.logprobs and choice.logprobs.content) or []
    token_text = "".join(token.token for token in tokens).translate(_VOCABULARY_WHITESPACE)
    # The tokens may include reasoning. They spell partial UTF-8 sequences in no standard way.
    ascii_prefix = re.split(r"[^\x00-\x7f]", choice.answer, maxsplit=1)[0]
    start = token_text.rfind(choice.answer)
    if start < 0 and len(ascii_prefix) > match.offset:
        start = token_text.rfind(ascii_prefix)
    weights = _compute_label_weights(tokens, start + match.offset, match) if start >= 0 else {}
    if not weights.get(match.label):
        weights = {match.label: 1.0}
    return {label: weights.get(label, 0) / sum(weights.values()) for label in labels}


def _compute_label_weights(tokens: list[Token], offset: int, match: LabelMatch) -> dict[str, float]:
    """Sum each label's probability along the generated tokens, from character `offset`.

    While the generated prefix fits several labels, as "very" does in "very good" and "very bad",
    its probability is carried to the next token. An alternative token that fits several labels was
    never continued, so its probability is divided equally between them.
    """
    words = {_normalise_prefix(word): label for word, label in match.labels_by_word.items()}
    weights: dict[str, float] = defaultdict(float)
    prefix, prefix_probability = "", 1.0
    for token in tokens:
        if offset >= len(token.token):
            offset -= len(token.token)
            continue
        lead, offset = token.token[:offset], 0
        alternatives = token.top_logprobs or []
        if all(alternative.token != token.token for alternative in alternatives):
            return {}
        generated = _normalise_prefix(prefix + token.token.removeprefix(lead))
        is_ambiguous = sum(word.startswith(generated) for word in words) > 1
        carried_probability = 0.0
        for alternative in alternatives:
            if alternative.logprob is None:
                continue
            probability = prefix_probability * math.exp(min(alternative.logprob, 0))
            continuation = _normalise_prefix(prefix + alternative.token.removeprefix(lead))
            if is_ambiguous and continuation == generated:
                carried_probability += probability
                continue
            candidates = _find_completions(continuation, generated, prefix, words)
            for word in candidates:
                weights[words[word]] += probability / len(candidates)
        if not is_ambiguous:
            return weights
        prefix, prefix_probability = prefix + token.token.removeprefix(lead), carried_probability
    weights[match.label] += prefix_probability
    return weights


def _find_completions(
    continuation: str, generated: str, prefix: str, words: Collection[str]
) -> list[str]:
    """Return the `words` that `continuation`, which is `prefix` and one more token, may become."""
    if continuation in words:
        return [continuation]
    if not continuation or (continuation in _ONE_LETTER_WORDS and continuation != generated):
        return []
    completions = [word for word in words if word.startswith(continuation)]
    return completions or [word for word in words if word == _normalise_prefix(prefix)]


def _normalise_prefix(text: str) -> str:
    bare = text.translate(_VOCABULARY_WHITESPACE).strip(DECORATION).rstrip(".").casefold()
    return re.sub(r"(?<=\w)[\s_-]+", "", re.sub(r"^not(?![^\W_])", "non", bare))
