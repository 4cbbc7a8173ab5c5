"""User-defined features: phrases, word lists, regular expressions and other columns."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from auditnb.arrays import Ints
from auditnb.arrow import convert
from auditnb.text.tokenizer import tokenize
from auditnb.text.tokens import Tokens, concatenate_tokens, split_words

RULE = "rule:"
_MAX_PHRASE_WORDS = 20


class Rule(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """With neither phrases nor a pattern, each value of the column is a feature."""

    name: str
    phrases: tuple[str, ...] = ()
    """Counted at every occurrence, as whole tokens in any case."""
    pattern: str | None = None
    """In RE2 syntax, which matches in linear time. Counted once in a text."""
    column: str | None = None
    """The column to search. None means the text."""

    def __post_init__(self) -> None:
        if not self.name or "=" in self.name:
            raise ValueError('a feature needs a name, without "="')
        if self.phrases and self.pattern is not None:
            raise ValueError(f'"{self.name}" has phrases and a pattern: make it two features')
        if not (self.phrases or self.pattern or self.column):
            raise ValueError(f'"{self.name}" needs phrases, a pattern or a column')
        for phrase in self.phrases:
            if not 1 <= len(tokenize(phrase)) <= _MAX_PHRASE_WORDS:
                raise ValueError(
                    f'"{self.name}" has the phrase "{phrase}", but a phrase has 1 to '
                    f"{_MAX_PHRASE_WORDS} words: use a pattern"
                )
        if self.pattern is not None:
            try:
                pc.match_substring_regex(convert.to_strings([""]), self.pattern)
            except pa.ArrowInvalid as error:
                raise ValueError(f'"{self.name}" has a pattern that RE2 rejects: {error}') from None


class RuleMatcher:
    def __init__(self, rules: Sequence[Rule], tokenizer_version: int) -> None:
        self._tokenizer_version = tokenizer_version
        self._rules = rules
        self._phrases = {
            rule.name: [" ".join(tokenize(phrase, tokenizer_version)) for phrase in rule.phrases]
            for rule in rules
        }

    def find_features(self, texts: pa.Array, columns: Mapping[str, pa.Array]) -> list[Tokens]:
        sources = dict([(None, texts), *columns.items()])
        ngrams = {column: self._extract_ngrams(column, cells) for column, cells in sources.items()}
        parts = []
        for rule in self._rules:
            cells = sources[rule.column]
            if (words := ngrams[rule.column]) and rule.phrases:
                text_indices = words.text[words.mask_names(self._phrases[rule.name])[words.ids]]
                parts.append(_build_rule_tokens(rule, text_indices))
            elif rule.pattern:
                matches = convert.to_bools(pc.match_substring_regex(cells, rule.pattern))
                parts.append(_build_rule_tokens(rule, np.flatnonzero(matches)))
            else:
                values, ids = convert.factorize(pc.utf8_lower(pc.utf8_trim_whitespace(cells)))
                parts.append(
                    Tokens(values, ids, np.arange(len(ids))).add_prefix(f"{RULE}{rule.name}=")
                )
        return parts

    def _extract_ngrams(self, column: str | None, cells: pa.Array) -> Tokens | None:
        lengths = [
            phrase.count(" ") + 1
            for rule in self._rules
            if rule.column == column
            for phrase in self._phrases[rule.name]
        ]
        return (
            concatenate_tokens(
                split_words(cells, version=self._tokenizer_version).build_ngrams(
                    1, max(lengths), " "
                )
            )
            if lengths
            else None
        )


def _build_rule_tokens(rule: Rule, text_indices: Ints) -> Tokens:
    return Tokens(
        convert.to_strings([RULE + rule.name]), np.zeros(len(text_indices), np.int64), text_indices
    )
