"""Extract features from texts."""

from collections.abc import Mapping
from typing import Annotated

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Meta, Struct

from auditnb.arrays import Bools
from auditnb.arrow import convert
from auditnb.text.masking import Mask
from auditnb.text.negation import NEGATED, mark_negation
from auditnb.text.rules import Rule, RuleMatcher
from auditnb.text.tokenizer import CLAUSE_MARKS, TOKENIZER_VERSION
from auditnb.text.tokens import Tokens, concatenate_tokens, split_characters, split_words

CHARACTERS = "chars:"
Length = Annotated[int, Meta(ge=1, le=10)]


class Features(Struct, frozen=True, forbid_unknown_fields=True):
    """The feature settings. They are independent of the training data."""

    words: tuple[Length, Length] | None = (1, 1)
    chars: tuple[Length, Length] | None = None
    negation: bool = False
    stop_words: tuple[str, ...] = ()
    masked: tuple[str, ...] = ()
    """Words and phrases that are removed from every text before tokenization."""
    rules: tuple[Rule, ...] = ()
    tokenizer_version: Annotated[int, Meta(ge=1, le=TOKENIZER_VERSION)] = 1
    """The default is for a stored model without the key. New ones set TOKENIZER_VERSION."""

    def __post_init__(self) -> None:
        if not (self.words or self.chars or self.rules):
            raise ValueError("with no words, characters or rules, a text has no features")
        for lengths in (self.words, self.chars):
            if lengths and lengths[0] > lengths[1]:
                raise ValueError("give the shorter length of an n-gram first")
        if not all(phrase.strip() for phrase in self.masked):
            raise ValueError("a masked phrase is empty")
        names = [rule.name for rule in self.rules]
        if len(set(names)) < len(names):
            raise ValueError(f'two features are named "{max(names, key=names.count)}"')

    @property
    def columns(self) -> list[str]:
        """The columns other than the text that rules read."""
        return sorted({rule.column for rule in self.rules if rule.column})


class Extractor:
    def __init__(self, features: Features) -> None:
        self.features = features
        self._mask = Mask(features.masked)
        self._rules = RuleMatcher(features.rules, features.tokenizer_version)

    def extract_features(self, texts: pa.Array, columns: Mapping[str, pa.Array]) -> Tokens:
        """Extract each text's features, in an order that is independent of the other texts."""
        features, texts = self.features, self._mask.mask_texts(texts)
        parts = (
            self.extract_words(texts).build_ngrams(*features.words, " ") if features.words else []
        )
        if features.chars:
            characters = split_characters(texts.to_pylist(), features.tokenizer_version)
            ngrams = characters.build_ngrams(*features.chars, "")
            parts += [ngram.add_prefix(CHARACTERS) for ngram in ngrams]
        if features.rules:
            parts += self._rules.find_features(texts, columns)
        return concatenate_tokens(parts)

    def extract_words(self, texts: pa.Array) -> Tokens:
        features = self.features
        tokens = split_words(
            texts, clause_marks=features.negation, version=features.tokenizer_version
        )
        dropped = [*features.stop_words]
        if features.negation:
            tokens = mark_negation(tokens, tokens.mask_names(CLAUSE_MARKS))
            dropped += CLAUSE_MARKS
            dropped += [NEGATED + word for word in dropped]
        return (
            tokens.filter_occurrences(~tokens.mask_names(dropped)[tokens.ids])
            if dropped
            else tokens
        )


def are_words(names: pa.Array) -> Bools:
    """Mask the `names` that are word n-grams. Other features have a prefix with a colon."""
    return ~convert.to_bools(pc.match_substring(names, ":"))


def are_single_words(names: pa.Array) -> Bools:
    return are_words(names) & ~convert.to_bools(pc.match_substring(names, " "))
