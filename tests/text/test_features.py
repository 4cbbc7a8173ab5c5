from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from auditnb import NaiveBayes
from auditnb.arrow import convert
from auditnb.text import tokenize
from auditnb.text.features import Extractor
from auditnb.text.stop_words import FUNCTION_WORDS

WORDS = ["not", "didn't", "Good", "bad", "the", ",", ".", "no!", "é", "well…"]
TEXTS = st.lists(st.lists(st.sampled_from(WORDS), max_size=8).map(" ".join), max_size=5)


def extract_features(texts, columns=None, **settings):
    extractor = Extractor(NaiveBayes(**settings).build_settings().features)
    cells = {name: convert.to_strings(values) for name, values in (columns or {}).items()}
    tokens = extractor.extract_features(convert.to_strings(texts), cells)
    names = tokens.names.to_pylist()
    assert len(set(names)) == len(names)
    return [
        [names[feature] for feature in tokens.ids[tokens.text == row]] for row in range(len(texts))
    ]


@given(TEXTS, st.sampled_from([(1, 2), (2, 2), (2, 4)]))
def test_word_ngrams_are_scikit_learns(texts, lengths):
    analyse = CountVectorizer(
        tokenizer=tokenize, token_pattern=None, ngram_range=lengths, stop_words=["the"]
    ).build_analyzer()
    assert extract_features(texts, words=lengths, stop_words=["The"]) == list(map(analyse, texts))


@given(TEXTS)
def test_character_ngrams_are_scikit_learns(texts):
    texts = [text.replace("…", "  ").strip() for text in texts]
    analyse = CountVectorizer(analyzer="char", ngram_range=(1, 3)).build_analyzer()
    assert extract_features(texts, chars=3) == [
        [f"chars:{feature}" for feature in analyse(text)] for text in texts
    ]


def test_negation_ends_at_the_next_punctuation_mark():
    assert extract_features(
        ["I didn’t like this movie, but I", "not", "no fun。so"], negation=True
    ) == [
        ["i", "didn't", "NOT_like", "NOT_this", "NOT_movie", "but", "i"],
        ["not"],
        ["no", "NOT_fun", "so"],
    ]


@given(TEXTS)
def test_negation_agrees_with_a_loop(texts):
    def mark_negation(text):
        negated = False
        for chunk in text.split():
            for word in tokenize(chunk):
                yield f"NOT_{word}" if negated else word
                negated |= word in ("not", "no", "didn't")
            negated &= chunk[-1] not in ",.!…"

    assert extract_features(texts, negation=True) == [list(mark_negation(text)) for text in texts]


def test_a_stop_word_is_dropped_when_negated_and_can_still_negate():
    assert extract_features(["not the best"], negation=True, stop_words=["the", "not"]) == [
        ["NOT_best"]
    ]


def test_the_english_list_keeps_gender_and_negation():
    assert extract_features(["he and she are not the same"], stop_words="english") == [
        ["he", "she", "not", "same"]
    ]
    assert not FUNCTION_WORDS & {"him", "her", "his", "hers", "no", "never", "nor"}


def test_rules():
    rules = [
        {"name": "pitch", "phrases": ["online pharmacy", "free"]},
        {"name": "millions", "pattern": r"\$\d{1,3}(,\d{3}){2}"},
        {"name": "shouting", "column": "subject", "pattern": r"^[^\p{Ll}]*\p{Lu}[^\p{Ll}]*$"},
        {"name": "urgent", "column": "subject", "phrases": ["act now"]},
        {"name": "from", "column": "sender"},
    ]
    columns = {"subject": ["ACT NOW!", "Lunch"], "sender": ["Shop ", "mum"]}
    texts = ["FREE, free Online Pharmacy: $1,000,000 or $2,000,000", "freedom, online"]
    spam, ham = map(Counter, extract_features(texts, columns, words=0, rules=rules))
    assert spam == {"rule:pitch": 3} | dict.fromkeys(
        ["rule:millions", "rule:shouting", "rule:urgent", "rule:from=shop"], 1
    )
    assert ham == {"rule:from=mum": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[[feature]]\nname = 'a'\npattern = '(?<=x)'", 'feature 1: "a" has a pattern that RE2'),
        ("[[feature]]\nname = 'a'\nphrase = ['x']", "feature 1.*unknown field `phrase`"),
        ("[[feature]]\nname = 'a'", "needs phrases, a pattern or a column"),
        ("[[feature]]\nname = 'a'\nphrases = ['!!']", "use a pattern"),
        ("[[feature]]\nname = 'a'\nword_list = 'gone.txt'", "gone.txt"),
        ("[[feature]]\nname='a'\npattern='x'\n" * 2, 'two features are named "a"'),
        ("version = 2\nnew = 1", "newer auditnb"),
        ("name = ", "rules.toml is not valid TOML"),
    ],
)
def test_an_invalid_rules_file_reports_the_cause(tmp_path, content, message):
    (tmp_path / "rules.toml").write_text(content)
    with pytest.raises(ValueError, match=message):
        NaiveBayes(rules=tmp_path / "rules.toml").build_settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_word_lists_are_read_in_each_encoding(tmp_path, encoding):
    (tmp_path / "good.txt").write_bytes("; a comment\r\n\r\nCafé\r\nwell done\r\n".encode(encoding))
    rules = "[[feature]]\r\nname = 'good'\r\nword_list = 'good.txt'\r\n"
    (tmp_path / "rules.toml").write_bytes(rules.encode(encoding))
    text = ["a café, well done"]
    assert extract_features(text, words=0, rules=tmp_path / "rules.toml") == [["rule:good"] * 2]
    assert extract_features(text, stop_words=tmp_path / "good.txt") == [["a"]]
