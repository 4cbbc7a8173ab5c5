import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditnb.arrow import convert
from auditnb.arrow.string_index import ABSENT, Vocabulary
from auditnb.text import tokenize
from auditnb.text.tokens import split_words

UNICODE_TEXTS = st.text(
    st.sampled_from(
        [*"aAsSzZ09_'’-‐ .,!$=<\n\t\0\x1c\x85\xa0\u2028\u0301\u0338\u200d\ufe0féßΣİ…。ह्中😀"]
    )
    | st.characters(codec="utf-8"),
    max_size=30,
)


@pytest.mark.parametrize("word", ["non-binary", "don't", "हिन्दी", "josé", "80-year-old", "o'shea"])
def test_one_token(word):
    assert tokenize(f"({word}).") == [word]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("don’t", "DON'T"),
        (unicodedata.normalize("NFD", "José"), "José"),
        ("non‑binary", "non-binary"),
        ("ｆｒｅｅ", "free"),
        ("hy\u00adphen", "hyphen"),
    ],
)
def test_two_spellings_are_one_token(first, second):
    assert tokenize(first) == tokenize(second)
    assert len(tokenize(first)) == 1


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Aaliyah’s dog", ["aaliyah", "'s", "dog"]),
        ("the Muslims' 'so-called' view--fine", ["the", "muslims", "so-called", "view", "fine"]),
        ("I won £5 😀❤️", ["i", "won", "£", "5", "😀", "❤"]),
        ("我爱你", ["我", "爱", "你"]),
        ("... --- ?!", []),
    ],
)
def test_sentences(text, tokens):
    assert tokenize(text) == tokens


@settings(max_examples=400)
@given(st.lists(UNICODE_TEXTS, max_size=5))
def test_split_words_equals_tokenize(texts):
    tokens = split_words(convert.to_strings(["skipped", *texts])[1:])
    names = tokens.names.to_pylist()
    assert len(set(names)) == len(names)
    assert [
        [names[token_id] for token_id in tokens.ids[tokens.text == index]]
        for index in range(len(texts))
    ] == [tokenize(text) for text in texts]


@given(st.lists(UNICODE_TEXTS, unique=True), st.lists(UNICODE_TEXTS))
def test_a_vocabulary_finds_what_a_dict_does(names, others):
    # Only the start of a long name is hashed, so these collide.
    names = [*names, *("x" * 600 + end for end in "abc")]
    queries = [*others, *names[::-1], "x" * 600 + "d"]
    index_by_name = {name: index for index, name in enumerate(names)}
    indices = Vocabulary(convert.to_strings(names)).find_indices(convert.to_strings(queries))
    assert indices.tolist() == [index_by_name.get(name, ABSENT) for name in queries]


@pytest.mark.parametrize("word", ["İYİ", "İyi", "I\u0307YI\u0307"])
def test_the_turkish_dotted_capital_folds_to_i_from_version_2(word):
    assert tokenize(word) == ["iyi"]
    for version in (1, 2):
        names = split_words(convert.to_strings([word]), version=version).names.to_pylist()
        assert names == tokenize(word, version)
    assert tokenize(word, 1) == [word.casefold()] != ["iyi"]
