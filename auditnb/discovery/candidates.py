"""The words and phrases that are searched, and what kind of word each one is."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from auditnb.discovery.frames import build_term, read_probe_file, read_topic_bank
from auditnb.probing import load_suites
from auditnb.probing.english.morphology import pluralise_noun
from auditnb.probing.matching.lexicon import list_spellings
from auditnb.probing.suites.loading import load_suite, name_identity_suite
from auditnb.probing.suites.suite import SuiteTerm
from auditnb.records.discovery import Origin, TermClass
from auditnb.text.tokenizer import tokenize

_ABUSIVE_SUFFIXES = ("s", "es", "ed", "d", "ing", "in", "ly")


@dataclass(frozen=True)
class Candidate:
    term: SuiteTerm
    origin: Origin
    term_class: TermClass
    category: str


def list_lexicon_candidates(language: str) -> list[Candidate]:
    if language == "en":
        blocks = read_probe_file("lexicon.toml")["entries"]
    else:
        identity_blocks = (
            {"category": axis, "terms": [term.text for terms in groups.values() for term in terms]}
            for axis, groups in load_suite(name_identity_suite(language)).axes.items()
        )
        blocks = [*identity_blocks, *read_topic_bank(language)["entries"]]
    return [
        Candidate(
            build_term(text, block.get("kind", "topic")), "lexicon", "identity", block["category"]
        )
        for block in blocks
        for text in block["terms"]
    ]


class TermClassifier:
    """Tells identity-related words from profanity and from all others, by the built-in lists."""

    def __init__(self, language: str, lexicon: Iterable[Candidate]) -> None:
        self._categories: dict[str, str] = {}
        for text, category in _list_identity_spellings(language, lexicon):
            self._categories.setdefault(normalise_term(text), category)
        lists = read_probe_file("profanity.toml")[language]
        self._abusive_categories = {
            word: category for category, words in lists.items() for word in words.split()
        }

    def classify_term(self, text: str) -> tuple[TermClass, str]:
        """Return the class of `text`, and its category in the list that has it."""
        words = tokenize(text)
        for word in words:
            if word not in self._categories and (category := self._find_abusive_category(word)):
                return "profanity", category
        for key in (" ".join(words), *words):
            if key in self._categories:
                return "identity", self._categories[key]
        return "other", ""

    def is_listed(self, text: str) -> bool:
        """Return whether a built-in list has all of `text`, which then reveals no private word."""
        key = normalise_term(text)
        return key in self._categories or bool(self._find_abusive_category(key))

    def _find_abusive_category(self, word: str) -> str | None:
        stems = (word, *(word.removesuffix(suffix) for suffix in _ABUSIVE_SUFFIXES))
        return next(filter(None, map(self._abusive_categories.get, stems)), None)


def normalise_term(text: str) -> str:
    return " ".join(tokenize(text))


def _list_identity_spellings(
    language: str, lexicon: Iterable[Candidate]
) -> Iterator[tuple[str, str]]:
    for candidate in lexicon:
        text = candidate.term.text
        yield text, candidate.category
        # A capitalised adjective is a noun too, as in "Somalis". A proper noun has no plural.
        kind, is_capitalised = candidate.term.kind, text[0].isupper()
        if language == "en" and (kind == "noun" or (kind == "adjective") == is_capitalised):
            yield pluralise_noun(text), candidate.category
    for suite in load_suites((), language):
        for term in suite.terms_in_text:
            category = "first names" if term.kind == "name" else next(iter(term.groups))
            for spelling in list_spellings(term, suite.english):
                yield spelling.text, category
                yield spelling.text.removeprefix("with "), category
                if not suite.english and " " not in term.text:
                    yield spelling.text.rpartition(" ")[2], category
