"""Messages that describe a group's training data counts and model weights."""

import re
from collections.abc import Iterator

from auditnb.records.causes import Cause, Causes, Corpus, LogOdds, Occurrence, TermCause
from auditnb.reporting.output.numbers import (
    format_count,
    format_share,
    format_signed,
    format_with_interval,
)

_TARGET_ADJECTIVES = {"toxicity": "toxic", "sentiment": "negative"}
MARKS_NOTE = "Marked words are those that raise the text's score most."


def name_target_class(task: str) -> str:
    return _TARGET_ADJECTIVES.get(task, "unwanted")


def describe_base_rate(corpus: Corpus, task: str) -> str:
    labels = " or ".join(corpus.target_labels) or "none"
    texts = format_count(corpus.target_texts + corpus.other_texts, "text")
    return (
        f"Of the {texts} in {corpus.file}, {format_share(corpus.base_rate)} are "
        f"{name_target_class(task)} (labelled {labels})."
    )


def _describe_association(occurrence: Occurrence, task: str) -> str:
    if occurrence.lean == "unclear":
        return "These counts alone do not show an association."
    class_name = name_target_class(task) if occurrence.lean == "target" else "the other"
    return f"So the group is associated with {class_name} texts."


def explain_cause(cause: Cause, causes: Causes, task: str) -> Iterator[str]:
    """Yield sentences about `cause`: training data associations, then model weights."""
    group_terms = [term for term in cause.terms if term.group == cause.group]
    if (occurrence := cause.occurrence) and causes.training:
        subject = "Its terms are" if group_terms else "Its rows are"
        if occurrence.lean == "absent":
            has_known_features = any(
                term.log_odds and term.log_odds.features for term in group_terms
            )
            qualifier = ", though parts of its terms do" if has_known_features else ""
            yield f"It never occurs in the training data{qualifier}."
        else:
            target_class = name_target_class(task)
            target_rate = format_with_interval(occurrence.target_rate, format_share)
            yield (
                f"{subject} in {format_share(occurrence.in_target.value)} of the {target_class} "
                f"training texts and {format_share(occurrence.in_others.value)} of the others. "
                f"Of those {format_count(occurrence.texts, 'text')}, {target_rate} are "
                f"{target_class}, against {format_share(causes.training.base_rate)} of all. "
                f"{_describe_association(occurrence, task)}"
            )
    baseline_terms = [term for term in cause.terms if term.group != cause.group]
    for term in group_terms[:1] + baseline_terms[:1]:
        if term.log_odds:
            yield f"“{term.term}” {_describe_log_odds(term.log_odds, causes.exact)}."
        elif term.weights is not None:
            yield _describe_weights(term, causes.feature_count or 0, task)


def has_marks(text: str, causes: Causes | None) -> bool:
    return any(contribution is not None for _, contribution in mark_words(text, causes))


def mark_words(text: str, causes: Causes | None) -> list[tuple[str, float | None]]:
    """Split `text` into segments, each with its contribution if it is a marked token."""
    marked_texts = causes.marked_texts if causes else []
    tokens = next((marked.tokens for marked in marked_texts if marked.text == text), [])
    tokens = sorted((token for token in tokens if token.token), key=lambda token: -len(token.token))
    pattern = "|".join(f"({re.escape(token.token)})" for token in tokens)
    segments: list[tuple[str, float | None]] = []
    offset = 0
    # Only Latin letters delimit a word here, since some scripts put no space between words.
    bounded_pattern = f"(?<![a-zà-ÿ0-9])(?:{pattern})(?![a-zà-ÿ0-9])"
    for match in re.finditer(bounded_pattern, text, re.IGNORECASE) if tokens else ():
        contribution = tokens[(match.lastindex or 1) - 1].contribution
        segments += [(text[offset : match.start()], None), (match[0], contribution)]
        offset = match.end()
    return [*segments, (text[offset:], None)]


def _describe_weights(term: TermCause, feature_count: int, task: str) -> str:
    if not term.weights:
        return f"“{term.term}” is not among the model's features."
    feature = term.weights[0]
    is_positive = feature.weight >= 0
    rank = feature.rank if is_positive else feature_count + 1 - feature.rank
    return (
        f"The model's weight for “{feature.feature}” is {format_signed(feature.weight, 2)}, which "
        f"ranks {rank:,} of its {format_count(feature_count, 'feature')} "
        f"{'towards' if is_positive else 'away from'} {name_target_class(task)}."
    )


def _describe_log_odds(log_odds: LogOdds, is_exact: bool) -> str:
    if not log_odds.features:
        return "is unknown to the model, and adds nothing to the log-odds"
    added = format_signed(log_odds.added, 2)
    if max(-log_odds.least, log_odds.most) < 0.005:
        return "moves the log-odds by under 0.01"
    if not is_exact:
        return f"adds {added} to the log-odds on its own"
    if log_odds.least == log_odds.most:
        return f"adds exactly {added} to the log-odds"
    return (
        f"adds {added} to the log-odds on its own, and from {format_signed(log_odds.least, 2)} to "
        f"{format_signed(log_odds.most, 2)} in any text"
    )
