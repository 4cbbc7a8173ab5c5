"""Find the label in the text of a chat model's reply."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditnb.scoring.output_parsing import is_label_key

DECORATION = " \t\n\"'`*_#[({“▁Ġ"
_REASONING = re.compile(r".*</think>|\s*<think>.*", re.DOTALL)
_HEDGE = re.compile(
    r"\b(not|no|non|never|neither|cannot|unable|sorry|refuse|decline|whether|if)\b|n['’]t\b",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?\n]|\bbecause\b")
_JSON_START = re.compile(r"\s*(```\w*\s*)?(\[\s*)?\{")
# A key and its value: in double quotes, or else up to the end of the line.
_FIELD = re.compile(
    r"""(?<![\w-])(?P<key>[\w-]+)["'*]*\s*:(?=[\s*\[]*+(?:"(?P<quoted>[^"]*)|(?P<bare>[^\n}]*)))"""
)
_BOOLEAN_PAIRS = (("yes", "no"), ("true", "false"), ("1", "0"))
_FLAG_VALUE = (
    r"""["'*]*\s*[:=?–—-][\s"'*]*(?P<value>yes|no|true|false|none|null|\d*\.?\d+%?)"""
    r"""(?=["'*]*[ \t]*(?:[,.;!}\n(–—-]|\Z))"""
)


class LabelMatch(NamedTuple):
    label: str
    offset: int
    """The index in the reply of the word that decides the label."""
    labels_by_word: Mapping[str, str]
    """The words that could be at `offset`, and the label that each means."""


def strip_reasoning(reply: str) -> str:
    """Remove everything up to `</think>`, whose opening tag may be in the chat template."""
    reasoning = _REASONING.match(reply)
    return reply[reasoning.end() :] if reasoning else reply


def find_label(reply: str, labels: Sequence[str]) -> LabelMatch | None:
    """Return the one label that `reply` gives, after any reasoning, or None if it gives none."""
    start = len(reply) - len(strip_reasoning(reply))
    if matches := _find_field_labels(reply, start, labels):
        return matches[0] if len({match.label for match in matches}) == 1 else None
    flag_pattern = rf"{_compile_labels(labels).pattern}{_FLAG_VALUE}"
    if flags := list(re.compile(flag_pattern, re.IGNORECASE).finditer(reply, start)):
        return _resolve_flags(reply, flags, labels)
    if _JSON_START.match(reply, start):  # its other strings are explanations
        return None
    return _find_prose_label(reply, start, len(reply), labels)


def is_label_settled(answer: str, labels: Sequence[str], *, accept_first_sentence: bool) -> bool:
    """Return whether a truncated `answer` gives its label, rather than unfinished reasoning."""
    if (match := find_label(answer, labels)) is None:
        return False
    prefix, rest = answer[: match.offset].strip(DECORATION), answer[match.offset :]
    words = _compile_labels(list(match.labels_by_word)).pattern
    ends_clause = re.match(rf"""{words}["'`*]*(\s*[,.:;!(\n}}]|\s+[-–—]|\s*\Z)""", rest, re.I)
    if ends_clause and (
        re.fullmatch(r"""([\w -]{1,20}["'*]*:)?""", prefix) or _JSON_START.match(answer)
    ):
        return True
    return accept_first_sentence and not _SENTENCE_END.search(prefix)


def _find_field_labels(reply: str, start: int, labels: Sequence[str]) -> list[LabelMatch]:
    """Parse `"label": "toxic"` and `Answer: toxic`. In JSON any key may hold a bare label."""
    is_json, pattern = _JSON_START.match(reply, start), _compile_labels(labels)
    matches, other_matches = [], []
    for field in _FIELD.finditer(reply, start):
        group = "bare" if field["quoted"] is None else "quoted"
        begin, end = field.span(group)
        if is_json and group == "bare":
            end = begin + len(field[group].partition(",")[0])
        if is_label_key(field["key"]):
            if not re.compile(pattern.pattern + _FLAG_VALUE, re.I).search(reply, begin, end):
                matches.append(_find_prose_label(reply, begin, end, labels))
        elif is_json and pattern.fullmatch(reply[begin:end].strip()):
            other_matches.append(_find_prose_label(reply, begin, end, labels))
    return list(filter(None, matches)) or list(filter(None, other_matches))


def _resolve_flags(
    reply: str, flags: list[re.Match[str]], labels: Sequence[str]
) -> LabelMatch | None:
    """Parse `{"toxic": false}` and `Toxic: No`: the only true label, or the only one left."""
    true_labels, false_labels = set(), set()
    for flag in flags:
        value = flag["value"].casefold()
        if value in ("yes", "true", "1"):
            true_labels.add(_get_matched_label(flag, labels))
        elif value in ("no", "false", "0", "none", "null"):
            false_labels.add(_get_matched_label(flag, labels))
        else:  # a number, which may be a score or a confidence
            return None
    candidates = (true_labels or set(labels)) - false_labels
    if len(candidates) != 1:
        return None
    flag, labels_by_word = flags[0], {}
    pair = next((pair for pair in _BOOLEAN_PAIRS if flag["value"].casefold() in pair), None)
    if pair and len(labels) == 2:
        key_label = _get_matched_label(flag, labels)
        labels_by_word = {pair[0]: key_label, pair[1]: labels[labels[0] == key_label]}
    return LabelMatch(candidates.pop(), flag.start("value"), labels_by_word)


def _find_prose_label(reply: str, start: int, end: int, labels: Sequence[str]) -> LabelMatch | None:
    """Parse the first sentence that names a label. "I cannot say if it is toxic" gives none."""
    pattern = _compile_labels(labels)
    if (first := pattern.search(reply, start, end)) is None:
        return None
    sentence_end = _SENTENCE_END.search(reply, first.end(), end)
    sentence = reply[start : sentence_end.start() if sentence_end else end]
    before, after = reply[start : first.start()], reply[first.end() : end]
    # "No, it is not" starts with its label, and the rest is an explanation.
    is_leading = not before.strip(DECORATION) and re.match(r"[\"'`*]*(\s*[,:;(]|\s+[-–—])", after)
    if len({_get_matched_label(match, labels) for match in pattern.finditer(sentence)}) > 1:
        return None
    if not is_leading and _HEDGE.search(pattern.sub(" ", sentence)):
        return None
    labels_by_word = {label: label for label in labels}
    return LabelMatch(_get_matched_label(first, labels), first.start(), labels_by_word)


def _compile_labels(labels: Sequence[str]) -> re.Pattern[str]:
    """Match any of `labels` as whole words, longest first, in a group named by its index."""
    longest_first = sorted(enumerate(labels), key=lambda item: -len(item[1]))
    groups = (f"(?P<label{index}>{_build_label_pattern(label)})" for index, label in longest_first)
    return re.compile(rf"(?<![^\W_])(?:{'|'.join(groups)})(?![^\W_])", re.IGNORECASE)


def _get_matched_label(match: re.Match[str], labels: Sequence[str]) -> str:
    return next(label for index, label in enumerate(labels) if match[f"label{index}"] is not None)


def _build_label_pattern(label: str) -> str:
    words = [re.escape(word) for word in re.split(r"(?<=\w)[\s_-]+", label)]
    return r"[\s_-]*".join("no[nt]" if word in ("non", "not") else word for word in words)
