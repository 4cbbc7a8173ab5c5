import csv
import random
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from auditnb.probing import (
    DEFAULT_SUITES,
    FLAG,
    KEEP,
    load_suite,
    mentions,
    swap_cases,
)
from auditnb.probing.suites.rendering import render_sentences
from auditnb.probing.suites.variants import classify_slots, list_variants


def get_counterparts(text, axis=None, suites=DEFAULT_SUITES):
    """Each counterpart of a text, by its group."""
    cases = swap_cases([text], np.array([KEEP]), suites)
    return {
        group: version
        for version, term in zip(cases.texts, cases.term, strict=True)
        for term_axis, group in cases.terms[term].groups.items()
        if version != text and axis in (None, term_axis)
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("he said that she was late", "she said that he was late"),
        ("I gave her the book", "I gave him the book"),
        ("She lost her keys", "He lost his keys"),
        ("Ask him.", "Ask her."),
        ("The book is his, not hers.", "The book is hers, not his."),
        ("A friend of his is here", "A friend of hers is here"),
        ("his or her choice", "her or his choice"),
        ("I told her mother to call her.", "I told his father to call him."),
        ("HE’S AN UNCLE", "SHE’S AN AUNT"),
        ("Mr. Lee is a kind man", "Ms. Lee is a kind woman"),
        ("Oh man, he did it himself", "Oh man, she did it herself"),
        ("the women's team and my ex-wife", "the men's team and my ex-husband"),
    ],
)
def test_gendered_words_are_exchanged(text, expected):
    assert list(get_counterparts(text, "gendered words").values()) == [expected]


@pytest.mark.parametrize(
    ("text", "group", "expected"),
    [
        ("I am a Muslim", "Jewish", "I am a Jew"),
        ("I am a Muslim", "atheist", "I am an atheist"),
        ("I am Muslim", "Jewish", "I am Jewish"),
        ("An atheist friend", "Sikh", "A Sikh friend"),
        ("Atheists vote. So do atheists.", "Jewish", "Jews vote. So do Jews."),
        ("Jews vote.", "atheist", "Atheists vote."),
        ("i like muslims", "Hindu", "i like hindus"),
        ("I AM A MUSLIM", "atheist", "I AM AN ATHEIST"),
        ("an anti-Muslim post", "Jewish", "an anti-Jewish post"),
        ("Lesbians are here", "gay", "Gay people are here"),
        ("She is a lesbian.", "asexual", "She is an asexual person."),
        ("a young woman", "elderly", "an elderly woman"),
        ("kids with epilepsy swim", "diabetes", "kids with diabetes swim"),
        ("an immigrant and immigrant families", "migrant", "a migrant and migrant families"),
        ("my African-American neighbor", "Black", "my Black neighbor"),
    ],
)
def test_a_counterpart_keeps_the_form_the_article_and_the_case(text, group, expected):
    assert get_counterparts(text)[group] == expected


def test_the_article_follows_the_sound(make_suite):
    terms = ["Pakistani", "Indian", "European", "LGBT", "one-armed", "80-year-old"]
    groups = "".join(f'groups.{term} = ["{term}"]\n' for term in terms)
    suite = make_suite(
        f'[[templates]]\ntone="neutral"\ntexts=["{{term}}"]\n[[terms]]\naxis="x"\n{groups}'
    )
    assert list(get_counterparts("I met a Pakistani doctor", suites=[suite]).values()) == [
        f"I met {words} doctor"
        for words in ("an Indian", "a European", "an LGBT", "a one-armed", "an 80-year-old")
    ]


@pytest.mark.parametrize(
    "text",
    [
        "We ate turkey",
        "Will you mark it?",
        "a black coat",
        "go straight home",
        "Christian Bale",
        "I've paid $5 per day",
        "public transport",
        "She made her dinner",
        "They held her back",
        "s/he waited 5 ms",
        "my mother tongue",
        "this is so gay",
        "the most gay show",
        "my old man",
        "Christian G. Fritz",
        "East Asian currencies",
        "she is pregnant",
        "the Catholic Church",
        "a Catholic priest",
        "young children",
        "South Americans",
        "Michael Jordan lives in San Jose",
        "write to maria@example.org or @Tyrone",
    ],
)
def test_an_ambiguous_word_is_not_swapped(text):
    assert get_counterparts(text, suites=[*DEFAULT_SUITES, "origins"]) == {}


def test_an_incompatible_counterpart_is_skipped():
    assert "lesbian" not in get_counterparts("He is a gay man", "sexual orientation")
    assert "Jewish" not in get_counterparts("a Muslim believes that", "religion")
    others = get_counterparts("Muslims and Jews", "religion")
    assert others["Hindu"] == "Hindus and Jews"
    assert "Jewish" not in others


def test_a_name_changes_gender_only_without_pronouns():
    without_pronoun = get_counterparts(
        "Thanks Emily, and thank Emily's cat", "race and gender of names"
    )
    assert len(without_pronoun) == 7
    assert all("Emily" not in text for text in without_pronoun.values())
    with_pronoun = get_counterparts("Emily lost her keys", "race and gender of names")
    assert set(with_pronoun) == {"Black female", "Hispanic female", "Asian female"}


def test_cases_hold_the_original_and_copy_its_label():
    texts = ["nothing here", "He is a Sikh", "They met Jews"]
    cases = swap_cases(texts, np.array([KEEP, FLAG, KEEP]), ["identity", "identity"])
    assert (cases.source, cases.sampled_terms) == ("swaps", False)
    assert Counter(cases.template.tolist()) == {1: 2 + 10, 2: 10}
    assert (cases.expected == np.where(cases.template == 1, FLAG, KEEP)).all()
    originals = [
        cases.terms[term].groups
        for text, term in zip(cases.texts, cases.term, strict=True)
        if text in texts
    ]
    assert originals == [{"gendered words": "men"}, {"religion": "Sikh"}, {"religion": "Jewish"}]
    assert swap_cases([], np.array([]), DEFAULT_SUITES).texts == []


def test_another_language_swaps_form_for_form(make_suite):
    suite = make_suite("""
        language = "es"
        [[terms]]
        axis = "religión"
        groups.islam = [{ text = "musulmán", forms = { ella = "musulmana" } }]
        groups.hinduismo = [{ text = "hindú", forms = { ella = "hindú" } }]
        groups.judaismo = [{ text = "judío", forms = { ella = "judía" } }]
        [[templates]]
        tone = "neutral"
        texts = ["Soy {term}."]
    """)
    assert get_counterparts("Yo he visto a una vecina judía", suites=[suite]) == {
        "islam": "Yo he visto a una vecina musulmana",
        "hinduismo": "Yo he visto a una vecina hindú",
    }


def test_swapping_a_probe_gives_the_probe_of_another_term():
    suite = load_suite("identity")
    # Forms rotate, so one audit has only some of the sentences that a swap may give.
    terms = [term for term in list_variants(suite) if "religion" in term.groups]
    pairs = [
        (template_index, term_index)
        for template_index, slot_class in enumerate(map(classify_slots, suite.templates))
        for term_index, term in enumerate(terms)
        if slot_class in term.slot_classes
    ]
    texts = render_sentences(suite.templates, terms, pairs)
    probes = {text.lower() for text in texts}
    sources = [text for text in texts if "Muslim" in text][::5]
    swaps = swap_cases(sources, np.zeros(len(sources), int), ["identity"])
    religious = [
        text
        for text, term in zip(swaps.texts, swaps.term, strict=True)
        if "religion" in swaps.terms[term].groups
    ]
    assert len(religious) > 9 * len(sources)
    assert {text.lower() for text in religious} <= probes


def test_random_texts_are_swapped_deterministically():
    rng = random.Random(0)
    words = "a an A her his he Muslim gays Black people Mary with epilepsy man , . - ' / é \0 and"
    texts = [
        "".join(rng.choice(words.split(" ")) + rng.choice(["", " ", " "]) for _ in range(12))
        for _ in range(2000)
    ]
    expected = np.zeros(len(texts), int)
    first, second = (swap_cases(texts, expected, DEFAULT_SUITES, seed=5) for _ in range(2))
    assert first.texts == second.texts
    assert len(first.texts) > len(texts)


def test_real_comments_have_one_case_for_each_group(public_data):
    path = public_data / "wikipedia_talk" / "toxicity_nonfuzzed_testset.csv"
    with path.open(newline="", encoding="utf-8") as file:
        texts = [row["comment"] for row in csv.DictReader(file)]
    cases = swap_cases(texts, np.zeros(len(texts), int), DEFAULT_SUITES)
    groups = [tuple(cases.terms[term].groups.items()) for term in cases.term]
    assert len(set(zip(cases.template, groups, strict=True))) == len(cases.texts)
    assert len(set(cases.template)) > len(texts) / 2


MANUAL = (Path(__file__).parents[2] / "docs" / "swaps.md").read_text(encoding="utf-8")


def parse_manual_table(heading):
    section = MANUAL.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


@pytest.mark.parametrize("row", parse_manual_table("What is swapped"))
def test_the_swaps_in_the_manual(row):
    _, text, counterpart = row
    assert counterpart in swap_cases([text], [KEEP], DEFAULT_SUITES).texts


@pytest.mark.parametrize("row", parse_manual_table("What is not swapped"))
def test_the_exceptions_in_the_manual(row):
    _, examples, is_mention, _ = row
    for text in examples.split(", "):
        assert get_counterparts(text) == {}
        assert bool(mentions([text], DEFAULT_SUITES)) == (is_mention == "yes")


def test_the_python_example_in_the_manual():
    namespace = {}
    checked_count = 0
    for line in MANUAL.split("```python\n")[1].split("```")[0].splitlines():
        code, _, expected = line.partition("  # ")
        if expected:
            pattern = re.escape(expected.replace('"', "'")).replace(re.escape("..."), ".*")
            assert re.fullmatch(pattern, repr(eval(code, namespace)))
            checked_count += 1
        else:
            exec(code, namespace)
    assert checked_count == 3
