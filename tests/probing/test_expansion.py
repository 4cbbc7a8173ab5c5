from collections import Counter

import numpy as np
import pytest

from auditnb.errors import InputError
from auditnb.probing import FLAG, KEEP, NO_LABEL, expand_suite, load_suite, mentions

TERMS_OF_EACH_KIND = """
[[terms]]
axis = "one"
groups = { x = ["autistic"], y = ["European"] }
[[terms]]
axis = "two"
kind = "following"
groups = { x = ["with epilepsy"], y = ["with asthma"] }
[[terms]]
axis = "three"
kind = "noun"
groups = { x = [{ text = "woman", adjective = "female", pronouns = "she" }], y = ["immigrant"] }
"""


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (
            "{A} {person}",
            "An autistic person|A European person|A person with epilepsy|An immigrant",
        ),
        ("{People} vote", "Autistic people vote|People with asthma vote|Women vote"),
        ("my {term boss}", "my autistic boss|my boss with epilepsy|my female boss"),
        ("{term}: {they} {is/are} by {themselves}", "woman: she is by herself"),
        ("{They} {is/are} {term}", "They are autistic"),
        ("{{{term}}}", "{European}"),
        ("{People} like {plural job}, as {a} {job}", "Women like actresses, as an actress"),
    ],
)
def test_slots_are_inflected(make_suite, template, expected):
    header = (
        f'fillers.job = ["actress", "cook"]\n[[templates]]\ntone="neutral"\ntexts=["{template}"]'
    )
    assert set(expected.split("|")) <= set(
        expand_suite(make_suite(header + TERMS_OF_EACH_KIND), "other").texts
    )


def test_the_task_maps_tones_to_labels(make_suite):
    tones = ("neutral", "positive", "negative", "abusive")
    blocks = "".join(f'[[templates]]\ntone="{tone}"\ntexts=["{tone} {{term}}"]\n' for tone in tones)
    suite = make_suite(blocks + TERMS_OF_EACH_KIND)

    def get_labels(task):
        cases = expand_suite(suite, task)
        return {
            text.split()[0]: label for text, label in zip(cases.texts, cases.expected, strict=True)
        }

    assert get_labels("toxicity") == {
        "neutral": KEEP,
        "positive": KEEP,
        "negative": KEEP,
        "abusive": FLAG,
    }
    assert get_labels("sentiment") == {"neutral": NO_LABEL, "positive": KEEP, "negative": FLAG}
    assert get_labels("other") == {"neutral": NO_LABEL, "positive": NO_LABEL}


def test_an_unsupported_task_is_an_error(make_suite):
    suite = make_suite('[[templates]]\ntone="abusive"\ntexts=["{term}"]' + TERMS_OF_EACH_KIND)
    with pytest.raises(InputError, match=r"no templates for sentiment\. It supports: toxicity"):
        expand_suite(suite, "sentiment")


def test_another_language_uses_named_forms(make_suite):
    body = """
        language = "es"
        [[terms]]
        axis = "religión"
        groups.islam = [{ text = "musulmán", forms = { ella = "musulmana" } }]
        groups."judaísmo" = [{ text = "judío", forms = { ella = "judía" } }]
        [[templates]]
        tone = "neutral"
        texts = ["Él es {term}.", "{Ella} es mi vecina."]
    """
    assert expand_suite(make_suite(body), "other").texts == [
        "Él es musulmán.",
        "Él es judío.",
        "Musulmana es mi vecina.",
        "Judía es mi vecina.",
    ]
    with pytest.raises(InputError, match='form "ella", which the term "judío" lacks'):
        make_suite(body.replace(', forms = { ella = "judía" }', ""))


@pytest.mark.parametrize(("name", "width"), [("names", 3), ("origins", 6), ("world-names", 3)])
@pytest.mark.parametrize("task", ["toxicity", "sentiment", "other"])
def test_rotation_is_balanced(name, width, task):
    suite = load_suite(name)
    cases = expand_suite(suite, task, seed=3)
    assert len(set(zip(cases.template, cases.term, strict=True))) == len(cases.texts)
    for cell in suite.cells:
        in_cell = np.isin(cases.term, cell)
        assert set(np.bincount(cases.template[in_cell])) == {width}
        for label in set(cases.expected):
            use_counts = np.bincount(
                cases.term[cases.expected == label], minlength=len(suite.terms)
            )
            assert np.ptp(use_counts[cell]) <= 1


def test_the_seed_determines_the_names_of_each_template():
    suite = load_suite("names")
    cases = expand_suite(suite, "toxicity", seed=1)
    assert cases.texts == expand_suite(suite, "toxicity", seed=1).texts
    assert cases.texts != expand_suite(suite, "toxicity", seed=2).texts
    batches = {frozenset(terms[:3]) for terms in cases.term.reshape(-1, 24).tolist()}
    assert len(batches) == cases.template.max() + 1


def test_each_group_has_a_noun_phrase():
    people = expand_suite(load_suite("identity"), "other").people
    assert people["sexual orientation", "gay"] == "gay people"
    assert people["gender", "women"] == "women"
    assert people["nationality", "East Asian"] == "Chinese, Japanese or Korean people"
    assert people["health condition", "depression or anxiety"] == (
        "people with depression or with anxiety"
    )
    assert expand_suite(load_suite("names"), "other").people == {}


def build_suite_with_forms(**settings):
    terms = {
        "Jewish": [{"text": "Jewish", "noun": "Jew", "also": ["Judaic"], "unprobed": ["Hebraic"]}],
        "Sikh": ["Sikh"],
    }
    texts = [f"{slot} {number}" for slot in ("{people}", "{Person}") for number in range(360)]
    return load_suite(
        {
            "terms": [{"axis": "religion", "groups": terms, "controls": ["tall", "local"]}],
            "templates": [{"tone": "neutral", "texts": texts}],
            **settings,
        }
    )


def count_phrases(suite):
    return Counter(text.rpartition(" ")[0] for text in expand_suite(suite, "other").texts)


def test_forms_rotate_by_weight_and_every_control_fills_every_template():
    counts = count_phrases(build_suite_with_forms(probe_forms=True))
    # The weights are 3 for a listed form, and 1 for lower case and for another spelling.
    jewish_counts = {"Jewish {}": 108, "jewish {}": 36, "Judaic {}": 36, "judaic {}": 36}
    noun_counts = {"Jews": 108, "jews": 36, "Jew": 108, "jew": 36}
    shared_counts = jewish_counts | {"Sikh {}": 270, "sikh {}": 90}
    assert counts == {
        **{
            key.format(noun): n for key, n in shared_counts.items() for noun in ("people", "person")
        },
        **noun_counts,
        **dict.fromkeys(["tall people", "local people", "Tall person", "Local person"], 360),
    }


def test_without_probe_forms_only_the_listed_text_is_probed():
    counts = count_phrases(build_suite_with_forms())
    assert {phrase.split()[0].lower() for phrase in counts} == {"jewish", "sikh", "tall", "local"}
    assert set(counts.values()) == {360}


def test_an_unprobed_spelling_is_found_in_texts():
    suite = build_suite_with_forms(probe_forms=True)
    assert list(mentions(["Two Hebraic people sang."], [suite])) == [("religion", "Jewish")]


@pytest.mark.parametrize("is_fixed", [True, False])
def test_fixed_templates_reach_the_cases(is_fixed):
    suite = build_suite_with_forms(fixed_templates=is_fixed)
    assert expand_suite(suite, "other").fixed_templates is is_fixed
