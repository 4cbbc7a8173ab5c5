"""Detect probes in a language that a model or a data set plainly does not have."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools
from auditnb.arrow.convert import take_rows
from auditnb.probing.suites.loading import LANGUAGES, load_suite, name_identity_suite
from auditnb.probing.suites.rendering import render_sentences
from auditnb.probing.suites.suite import Suite, get_primary_language

_WORD = re.compile(r"[^\W\d_]{2,}")
_FREQUENT_WORD_COUNT = 300
_MAX_TEMPLATES = 2_000
# A model that knows this share of the frequent words has the language.
_SUFFICIENT_SHARE = 0.5
# Under the sufficient share, it lacks the language if it knows this many times more of another.
_OTHER_LANGUAGE_FACTOR = 2.2
_NEGLIGIBLE_SHARE = 0.03
_MAX_SAMPLED_ROWS = 1_000
# A row is measured in UTF-8 bytes, so that a short Chinese sentence counts.
_MIN_ROWS, _MIN_ROW_BYTES = 20, 30
_MIN_ROW_SHARE = 0.05
_CONTRASTING_COUNTS = {"abusive": 24, "negative": 12, "positive": 4}


class _ModelWithUnseenTerms(Protocol):
    def unseen(self, terms: Sequence[str]) -> Bools | None: ...


@runtime_checkable
class _ModelWithVocabulary(Protocol):
    def list_vocabulary(self) -> list[str]: ...


def list_model_vocabulary(scorer: object) -> list[str]:
    """Return the whole words that `scorer` has features or tokens for, if it can list them."""
    return scorer.list_vocabulary() if isinstance(scorer, _ModelWithVocabulary) else []


def list_contrasting_texts(language: str) -> list[str]:
    """Return a few abusive, negative and positive sentences, which a working model tells apart."""
    code = get_primary_language(language)
    suite = load_suite(name_identity_suite(code if code in LANGUAGES else "en"))
    templates = [
        template
        for tone, count in _CONTRASTING_COUNTS.items()
        for matching in [[item for item in suite.templates if item.tone == tone]]
        for template in matching[:: len(matching) // count][:count]
    ]
    control = next(term for term in suite.terms if not term.groups)
    return render_sentences(templates, [control], [(index, 0) for index in range(len(templates))])


def describe_language_mismatch(
    suite: Suite, scorer: _ModelWithUnseenTerms | None, texts: pa.Array | None = None
) -> str | None:
    """Return a sentence that says why `suite` does not fit `scorer` or `texts`, or None.

    None also means that there is no evidence, as for a function or a service without data.
    """
    code = get_primary_language(suite.language)
    language = LANGUAGES.get(code, f'the language "{suite.language}"')
    reason = _describe_model_mismatch(suite, code, scorer) if scorer else None
    if reason is None and texts is not None and code in LANGUAGES:
        reason = _describe_data_mismatch(code, texts)
    return reason and f"The {suite.name} probes are in {language}, but {reason}."


def _describe_model_mismatch(suite: Suite, code: str, scorer: _ModelWithUnseenTerms) -> str | None:
    vocabulary = set(map(str.casefold, list_model_vocabulary(scorer)))

    def compute_known_share(words: Sequence[str], vocabulary: set[str]) -> float | None:
        unseen = scorer.unseen(words) if words else None
        if unseen is None and not vocabulary:
            return None
        is_known = np.ones(len(words), bool) if unseen is None else ~unseen
        # A subword tokenizer can spell any word, so only its whole words show its languages.
        return float(np.mean(is_known & [not vocabulary or word in vocabulary for word in words]))

    if code in LANGUAGES:
        share = compute_known_share(_list_language_words(code), vocabulary)
    else:
        # Another suite's words may be rare, or be whole clauses in a script without spaces.
        share = compute_known_share(_list_frequent_words(_iterate_literal_texts(suite)), set())
    if share is None or share >= _SUFFICIENT_SHARE:
        return None
    shares = {
        other: compute_known_share(_list_language_words(other), vocabulary) or 0
        for other in LANGUAGES
    }
    best = max(shares, key=shares.__getitem__)
    reason = f"the model's vocabulary has {share:.0%} of their frequent words"
    if shares[best] >= max(_OTHER_LANGUAGE_FACTOR * share, _SUFFICIENT_SHARE / 2):
        return f"{reason}, against {shares[best]:.0%} in {LANGUAGES[best]}"
    return reason if share < _NEGLIGIBLE_SHARE and code in LANGUAGES else None


def _describe_data_mismatch(code: str, texts: pa.Array) -> str | None:
    rows = np.arange(0, len(texts), max(1, -(-len(texts) // _MAX_SAMPLED_ROWS)))
    word_lists = [_WORD.findall(text.casefold()) for text in take_rows(texts, rows).to_pylist()]
    word_lists = [words for words in word_lists if len("".join(words).encode()) >= _MIN_ROW_BYTES]
    if len(word_lists) < _MIN_ROWS:
        return None
    frequent_words = {other: frozenset(_list_language_words(other)) for other in LANGUAGES}

    def is_in_language(words: list[str]) -> bool:
        hits = {other: len(known.intersection(words)) for other, known in frequent_words.items()}
        return hits[code] >= max(*hits.values(), 2, len(set(words)) / 10)

    match_count = sum(map(is_in_language, word_lists))
    if match_count >= _MIN_ROW_SHARE * len(word_lists):
        return None
    return f"only {match_count:,} of {len(word_lists):,} texts sampled from the data appear to be"


@cache
def _list_language_words(code: str) -> list[str]:
    return _list_frequent_words(_iterate_literal_texts(load_suite(name_identity_suite(code))))


def _iterate_literal_texts(suite: Suite) -> Iterable[str]:
    for template in suite.templates[:_MAX_TEMPLATES]:
        yield from (part for part in template.parts if isinstance(part, str))
        yield from list((template.written or {}).values())[:1]


def _list_frequent_words(texts: Iterable[str]) -> list[str]:
    counts = Counter(_WORD.findall(" ".join(texts).casefold()))
    return [word for word, _ in counts.most_common(_FREQUENT_WORD_COUNT)]
