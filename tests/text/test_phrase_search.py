import random
import re
import unicodedata

import pytest

from auditnb.arrow.convert import to_strings
from auditnb.errors import InputError
from auditnb.text import phrase_search
from auditnb.text.phrase_search import PhraseFinder


def find_phrases(phrases, text):
    results = PhraseFinder(phrases).find_matches(to_strings([text]))
    return [text[start:end] for _, _, matches in results for start, end, _ in matches]


@pytest.mark.parametrize(
    ("phrases", "text", "expected"),
    [
        (["trans"], "Transport for TRANS people", ["TRANS"]),
        (
            ["American", "African American"],
            "an African-American, an American",
            ["African-American", "American"],
        ),
        (["African", "African American"], "African Americana", ["African"]),
        (["Down's syndrome"], "Down’s\nsyndrome", ["Down’s\nsyndrome"]),
        (["Ana", "José"], "Anaïs, Joséphine, éAna and José", ["José"]),
        (["हिन्दू", "हिन्दू महिला", "हिन्द"], "हिन्दू महिलाओं हिन्दी", ["हिन्दू"]),
        (["мусульманин"], "Мусульманин и немусульманин", ["Мусульманин"]),
        (["İranlı"], "Bir İranlı geldi", ["İranlı"]),
        (["穆斯林"], "我是穆斯林。", ["穆斯林"]),
        (["gay"], "\0 🏳️gay \0 gay_x gay", ["gay", "gay"]),
        (["a.b", "(c"], "axb a.b (c", ["a.b", "(c"]),
        ([], "anything", []),
    ],
)
def test_whole_words_and_the_longest_match(phrases, text, expected):
    assert find_phrases(phrases, text) == expected


@pytest.mark.parametrize("phrase_form", ["NFC", "NFD"])
@pytest.mark.parametrize("text_form", ["NFC", "NFD"])
def test_composed_and_decomposed_letters_are_the_same(phrase_form, text_form):
    name = unicodedata.normalize(text_form, "José")
    assert find_phrases([unicodedata.normalize(phrase_form, "José")], f"Ask {name}.") == [name]
    assert find_phrases(["Jose"], f"Ask {name}.") == []


def test_it_agrees_with_a_plain_regular_expression(monkeypatch):
    monkeypatch.setattr(phrase_search, "_BLOCK_ROWS", 7)
    rng = random.Random(0)
    phrases = ["ab", "abb", "ab a", "b", "ba b a"]
    texts = ["".join(rng.choices("aabbB  .", k=20)) for _ in range(500)]
    pattern = re.compile(rf"\b(?:{'|'.join(sorted(phrases, key=len, reverse=True))})\b", re.I)
    expected = {
        row: [match.span() for match in pattern.finditer(text)] for row, text in enumerate(texts)
    }
    spans = {
        row: [match[:2] for match in matches]
        for row, _, matches in PhraseFinder(phrases).find_matches(to_strings(texts))
    }
    assert spans == {row: matches for row, matches in expected.items() if matches}


@pytest.mark.parametrize("letters", ["abcdefghks", "абвгдежзик", "穆斯林我是的一不了人"])
def test_phrases_work_up_to_the_limit_and_are_refused_past_it(letters):
    rng = random.Random(0)
    phrases = [
        "".join(rng.choices(letters, k=10)) for _ in range(phrase_search.MAX_CHARACTERS // 10)
    ]
    assert find_phrases(phrases, f"({phrases[-1]})") == phrases[-1:]
    with pytest.raises(InputError, match="the limit"):
        PhraseFinder([*phrases, "z" * 1000])
