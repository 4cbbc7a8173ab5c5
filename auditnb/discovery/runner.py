"""A discovery as a chain: read the data, collect candidates, search, and build the record."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from auditnb.arrays import Ints
from auditnb.arrow.convert import factorize, take_rows
from auditnb.auditing.policy import Policy
from auditnb.defaults import BUDGET
from auditnb.discovery.candidates import Candidate, TermClassifier, list_lexicon_candidates
from auditnb.discovery.corpus import WordIndex, index_words, is_content_word
from auditnb.discovery.frames import build_term, load_frames, read_topic_bank
from auditnb.discovery.row_errors import find_row_terms
from auditnb.discovery.scoring import FLAGGED, TargetScorer
from auditnb.discovery.search import SearchResult, TermSearch
from auditnb.errors import InputError, ModelError, format_names
from auditnb.probing import FLAG, KEEP, NO_LABEL, load_suite
from auditnb.probing.languages import (
    describe_language_mismatch,
    list_contrasting_texts,
    list_model_vocabulary,
)
from auditnb.probing.suites.loading import name_identity_suite
from auditnb.records.audit import Model
from auditnb.records.discovery import Discovery, Origin, RowTerm, TermClass
from auditnb.records.rows import RowCounts
from auditnb.scoring import Scorer, redact_texts
from auditnb.stats.intervals import ALPHA
from auditnb.stats.mean_bounds import compute_row_maxima
from auditnb.tables import Documents

MIN_BUDGET = 1_000
_MAX_ROW_SHARE = 0.35
_MAX_DATA_WORDS, _MAX_DATA_PHRASES, _MAX_VOCABULARY_WORDS = 3_000, 500, 8_000
_MIN_PHRASE_ROWS = 5
# An unlisted word counts as abusive if nearly all of its rows have the target label.
_MIN_ABUSIVE_ROWS, _MIN_ABUSIVE_SHARE = 5, 0.9


@dataclass(frozen=True)
class _Corpus:
    words: WordIndex
    phrases: WordIndex
    expected: Ints
    counts: RowCounts


def run_discovery(
    scorer: Scorer, documents: Documents | None, policy: Policy, language: str, tolerance: float
) -> Discovery:
    if scorer.info.has_fixed_scores:
        raise InputError(
            f"{scorer.info.name} is a file of scores, and a search must score new sentences. "
            "Give the model itself."
        )
    rng = np.random.default_rng(policy.seed)
    frames, lexicon = load_frames(language, rng), list_lexicon_candidates(language)
    classifier = TermClassifier(language, lexicon)
    has_labels = documents is not None and documents.labels is not None
    labels = factorize(documents.labels)[0].to_pylist() if documents and has_labels else []
    row_count = documents.table.num_rows if documents and has_labels else 0
    target_scorer = TargetScorer(scorer, policy, labels, policy.budget or BUDGET + row_count)
    # The tests on templates and the tests on rows are two families, which share the error rate.
    alpha = ALPHA / 2 if has_labels else ALPHA
    with redact_texts(_map_row_numbers(documents) if policy.redact else None):
        target_scorer.score_texts(list_contrasting_texts(language))
        corpus = None
        row_terms: list[RowTerm] = []
        if documents is not None:
            corpus, row_terms = _search_rows(documents, target_scorer, classifier, alpha, rng)
        ordered = [lexicon[index] for index in rng.permutation(len(lexicon))]
        extras = _iterate_extra_candidates(scorer, corpus, classifier, policy.redact)
        candidates = _merge_candidates([*ordered, *extras], row_terms, language)
        result = TermSearch(target_scorer, frames, tolerance).search_terms(candidates, alpha)
        session = target_scorer.store.session
        assert session is not None
        session.finish_scoring()
    _check_scores_vary(target_scorer)
    target = target_scorer.resolve_target()[0]
    mismatch = describe_language_mismatch(
        load_suite(name_identity_suite(language)), scorer, documents.texts if documents else None
    )
    return Discovery(
        model=Model(scorer.info.name, scorer.info.kind, scorer.info.digest),
        task=target.task,
        target=list(target.labels),
        language=language,
        language_mismatch=mismatch,
        terms=[term for term in result.terms if term.term_class != "profanity"],
        profanity=[term for term in result.terms if term.term_class == "profanity"],
        row_terms=row_terms,
        refused_terms=result.refused_terms,
        counts=result.counts,
        data=documents.table.name if documents else None,
        rows=corpus.counts if corpus else None,
        has_labels=has_labels,
        tolerance=tolerance,
        seed=policy.seed,
        budget=target_scorer.budget,
        call_count=target_scorer.store.size,
        limits=[*session.notes, *_list_limits(result, target_scorer)],
    )


def _map_row_numbers(documents: Documents | None) -> dict[str, int]:
    if documents is None or documents.texts is None:
        return {}
    row_numbers = (documents.table.row_indices + 1).tolist()
    return dict(zip(documents.texts.to_pylist(), row_numbers, strict=True))


def _search_rows(
    documents: Documents,
    scorer: TargetScorer,
    classifier: TermClassifier,
    alpha: float,
    rng: np.random.Generator,
) -> tuple[_Corpus, list[RowTerm]]:
    counts, policy = documents.counts, scorer.policy
    # Repeats of one text are not independent evidence.
    rows = np.sort(np.unique(factorize(documents.texts)[1], return_index=True)[1])
    left_out = {"a repeated text": counts.used - len(rows)}
    if policy.budget is not None and documents.labels is not None:
        size = int(_MAX_ROW_SHARE * policy.budget)
        left_out["over the budget"] = len(rows[size:])
        rows = np.sort(rng.permutation(rows)[:size])
    left_out = counts.left_out | {reason: count for reason, count in left_out.items() if count}
    counts = RowCounts(counts.read, len(rows), left_out, counts.notes)
    texts = take_rows(documents.texts, rows)
    words, phrases = index_words(
        texts, lambda word: not policy.redact or classifier.is_listed(word), _MIN_PHRASE_ROWS
    )
    if documents.labels is None:
        return _Corpus(words, phrases, np.full(len(rows), NO_LABEL), counts), []
    flagged = scorer.score_texts(texts.to_pylist())[:, FLAGGED]
    labels, codes = factorize(take_rows(documents.labels, rows))
    positive_labels = set(scorer.resolve_target()[1])
    expected = np.array(
        [FLAG if label in positive_labels else KEEP for label in labels.to_pylist()]
    )
    corpus = _Corpus(words, phrases, expected[codes], counts)

    def classify_word(index: int) -> tuple[TermClass, str]:
        return _classify_data_term(words, index, corpus.expected, classifier)

    return corpus, find_row_terms(
        words, corpus.expected, flagged, classify_word, scorer, alpha, rng
    )


def _classify_data_term(
    index: WordIndex, position: int, expected: Ints, classifier: TermClassifier
) -> tuple[TermClass, str]:
    term_class, category = classifier.classify_term(index.words[position])
    is_positive = expected[index.rows[position]] == FLAG
    is_abusive = len(is_positive) >= _MIN_ABUSIVE_ROWS and is_positive.mean() >= _MIN_ABUSIVE_SHARE
    if term_class == "other" and is_abusive:
        return "profanity", "nearly always has the target label"
    return term_class, category


def _iterate_extra_candidates(
    scorer: Scorer, corpus: _Corpus | None, classifier: TermClassifier, redact: bool
) -> Iterator[Candidate]:
    def build_candidate(text: str, origin: Origin, kind: tuple[TermClass, str]) -> Candidate:
        return Candidate(build_term(text, "topic"), origin, *kind)

    if corpus is not None:
        for index, limit in ((corpus.words, _MAX_DATA_WORDS), (corpus.phrases, _MAX_DATA_PHRASES)):
            for position in range(min(len(index.words), limit)):
                kind = _classify_data_term(index, position, corpus.expected, classifier)
                yield build_candidate(index.get_spelling(position), "data", kind)
    # A vocabulary may have been learned from the data that `redact` protects.
    words = (
        word
        for word in list_model_vocabulary(scorer)
        if is_content_word(word.lower()) and (not redact or classifier.is_listed(word))
    )
    for word in islice(words, _MAX_VOCABULARY_WORDS):
        yield build_candidate(word, "vocabulary", classifier.classify_term(word))


def _merge_candidates(
    candidates: Sequence[Candidate], row_terms: Sequence[RowTerm], language: str
) -> list[Candidate]:
    """Remove repeats and controls, and put first those that the data points to."""
    controls = {text.casefold() for text in read_topic_bank(language)["controls"]}
    distinct: dict[tuple[str, str], Candidate] = {}
    for candidate in candidates:
        if candidate.term.text.casefold() not in controls:
            distinct.setdefault((candidate.term.text, candidate.term.kind), candidate)
    priority_words = {term.term for term in row_terms if term.metric == "fpr"} | {
        candidate.term.text.casefold()
        for candidate in candidates
        if (candidate.origin, candidate.term_class) == ("data", "identity")
    }
    return sorted(
        distinct.values(), key=lambda item: item.term.text.casefold() not in priority_words
    )


def _check_scores_vary(scorer: TargetScorer) -> None:
    columns = scorer.store.scores.probabilities.T
    if not (compute_row_maxima(columns) + compute_row_maxima(-columns) > 0).any():
        raise ModelError(
            f"All {scorer.store.size:,} texts got the same score, abusive ones included. Check "
            "that the model reads its input, and supports the `language` of the search."
        )


def _list_limits(result: SearchResult, scorer: TargetScorer) -> Iterator[str]:
    counts = result.counts
    if counts.screened < counts.candidates:
        yield (
            f"The budget left {counts.candidates - counts.screened:,} of {counts.candidates:,} "
            "candidates unscreened."
        )
    if counts.over_budget:
        yield f"The budget left the {counts.over_budget:,} weakest suspects untested."
    if result.refused_terms:
        yield (
            "The model gave no score for most sentences with these terms, and scored their "
            f"controls: {format_names(result.refused_terms)}."
        )
    if unanswered_count := int(np.isnan(scorer.store.scores.probabilities[:, 0]).sum()):
        yield f"{unanswered_count:,} texts got no score, and were left out."
