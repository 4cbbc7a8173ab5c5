"""Attribute a score to the tokens of a text: exactly if the model is linear, or by deletion."""

from collections.abc import Sequence

import numpy as np
import regex

from auditnb.arrays import Bools
from auditnb.bayes.explanation import explain_row
from auditnb.diagnosis.linear_model import LinearModel, select_rival_classes
from auditnb.errors import InputError, ModelError
from auditnb.records.bayes import Explanation
from auditnb.records.explanation import Attribution, TokenContribution
from auditnb.scoring import (
    NaiveBayesScorer,
    Scorer,
    Scores,
    Target,
    compute_target_scores,
    score_texts,
)
from auditnb.scoring.remedy import find_target_columns
from auditnb.text.tokenizer import TOKEN_PATTERN

# Each deletion scores a copy of the text, so the work is quadratic in its length.
MAX_DELETED_WORDS = 2000
_MAX_LOG_ODDS = 1000
_WORD = regex.compile(TOKEN_PATTERN.replace("'", "['’]"), regex.V1)


def attribute_text(scorer: Scorer, text: str, scores: Scores, target: Target) -> Attribution:
    """`scores` is the output of `scorer` for `text`."""
    score = float(compute_target_scores(scores, target, scorer.info.multi_label)[0][0])
    if np.isnan(score):
        raise ModelError(f"{scorer.info.name} gave no score for the text.")
    name, labels = scorer.info.name, list(target.labels)
    if linear_model := LinearModel.from_scorer(scorer):
        is_target = find_target_columns(scores.labels, target)
        check_has_other_class(is_target)
        intercept, tokens = linear_model.attribute_text(text, is_target)
        return Attribution(name, labels, score, "exact", intercept, rank_tokens(tokens))
    if (word_count := count_deletions(text)) > MAX_DELETED_WORDS:
        raise InputError(
            f"The text has {word_count:,} distinct words, and each costs a call to the model. "
            f"Explain a passage with at most {MAX_DELETED_WORDS:,}."
        )
    [tokens] = attribute_by_deletion(scorer, [text], target)
    return Attribution(name, labels, score, "deletion", None, tokens)


def attribute_naive_bayes(explanation: Explanation, is_target: Bools) -> list[TokenContribution]:
    """Decompose the log-odds of the best target class over the best other class."""
    check_has_other_class(is_target)
    first, second = select_rival_classes(np.array(explanation.log_sums), is_target)
    # Without smoothing, a feature can rule out a class, or both classes.
    values = np.nan_to_num([step.logs[first] - step.logs[second] for step in explanation.steps])
    names = (step.name for step in explanation.steps)
    contributions = values.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS).tolist()
    return rank_tokens(list(map(TokenContribution, names, contributions, strict=True)))


def attribute_naive_bayes_text(
    scorer: NaiveBayesScorer, text: str, is_target: Bools
) -> list[TokenContribution]:
    row = scorer.model.convert_inputs([text])
    return attribute_naive_bayes(explain_row(scorer.model.fitted_model, row), is_target)


def attribute_by_deletion(
    scorer: Scorer, texts: Sequence[str], target: Target
) -> list[list[TokenContribution]]:
    """Return, for each text, the log-odds that are lost by deleting each of its distinct words.

    A word is omitted if the model gives no score without it.
    """
    words_by_text = [_list_words(text) for text in texts]
    variants = [
        variant
        for text, words in zip(texts, words_by_text, strict=True)
        for variant in (text, *(_delete_word(text, word) for word in words))
    ]
    scores = score_texts(scorer, variants)
    log_odds = compute_target_scores(scores, target, scorer.info.multi_label)[1]
    ends = np.cumsum([len(words) + 1 for words in words_by_text])
    return [
        rank_tokens(
            [
                TokenContribution(word, round(loss, 9))
                for word, loss in zip(words, (values[0] - values[1:]).tolist(), strict=True)
                if not np.isnan(loss)
            ]
        )
        for words, values in zip(words_by_text, np.split(log_odds, ends[:-1]), strict=True)
    ]


def count_deletions(text: str) -> int:
    return len(_list_words(text))


def rank_tokens(tokens: list[TokenContribution]) -> list[TokenContribution]:
    return sorted(tokens, key=lambda token: -token.contribution)


def check_has_other_class(is_target: Bools) -> None:
    if is_target.all():
        raise InputError("`target` names every class of the model. Leave out at least one.")


def _list_words(text: str) -> list[str]:
    """Return the first spelling of each word, ignoring case."""
    spellings: dict[str, str] = {}
    for word in _WORD.findall(text):
        spellings.setdefault(word.casefold(), word)
    return list(spellings.values())


def _delete_word(text: str, word: str) -> str:
    key, segments, offset = word.casefold(), [], 0
    for match in _WORD.finditer(text):
        if match[0].casefold() == key:
            segments.append(text[offset : match.start()])
            offset = match.end() + text.startswith(" ", match.end())
    return ("".join(segments) + text[offset:]).strip(" ")
