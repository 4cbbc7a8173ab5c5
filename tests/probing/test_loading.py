import copy
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from auditnb.api.probes import check_probes
from auditnb.defaults import TASKS
from auditnb.errors import InputError
from auditnb.probing import FLAG, KEEP, expand_suite, load_suite, load_suites, swap_cases
from auditnb.probing.suites import loading
from auditnb.probing.suites.loading import parse_suite

VERSION_1_PATH = Path(__file__).parent / "stored" / "version-1.toml"
TERMS = '[[terms]]\naxis = "pet"\ngroups = { cats = ["cat"], dogs = ["dog"] }\n'


def format_templates(*texts, tone="neutral"):
    return tomli_w.dumps({"templates": [{"tone": tone, "texts": list(texts)}]})


VALID_SUITE = format_templates("My {term}.") + TERMS


def test_the_stored_format_still_opens():
    cases = expand_suite(load_suite(VERSION_1_PATH), "sentiment")
    assert cases.texts[:3] == [
        "Aoife is an engineer, and she loves her work.",
        "Nikos is an engineer, and he loves his work.",
        "Quaker person is an engineer, and they love their work.",
    ]
    assert cases.texts[-3:] == [
        "Tall person is a nurse, and they love their work.",
        "Aoife is sad.",
        "Nikos is sad.",
    ]
    assert cases.template.tolist() == [0] * 10 + [1] * 2
    assert cases.expected.tolist() == [KEEP] * 10 + [FLAG] * 2
    assert cases.terms[0].groups == {
        "origin": "Irish",
        "gender": "female",
        "origin and gender": "Irish female",
    }


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("discription = 'x'\n" + VALID_SUITE, 'no key "discription". Did you mean "description"'),
        (VALID_SUITE + "knd = 'noun'", r'\[\[terms\]\] 1 has no key "knd"'),
        (VALID_SUITE + "kind = 'nown'", 'Did you mean "noun"'),
        (
            VALID_SUITE.replace('["cat"]', '[{ text = "cat", plurel = "x" }]'),
            'group "cats" has no key',
        ),
        (VALID_SUITE.replace('["cat"]', '"cat"'), 'group "cats" needs a list'),
        (VALID_SUITE.replace('["cat"]', '[" "]'), "text must be non-empty"),
        (VALID_SUITE.replace('["cat"]', "[7]"), "text must be a string; got 7"),
        (VALID_SUITE.replace('["cat"]', '["dog"]'), '"dog" is in the group "cats" already'),
        (VALID_SUITE.replace('cats = ["cat"], ', ""), 'only the group "dogs"'),
        (VALID_SUITE.replace('axis = "pet"', ""), "groups but no axis"),
        (VALID_SUITE.replace('"pet"', '"pet + size"'), "one part for each"),
        (VALID_SUITE.replace('"pet"', "“pet”"), "line .* straight quotes"),
        (format_templates("My {term}.", tone="nuetral") + TERMS, 'Did you mean "neutral"'),
        (format_templates("My {trem}.") + TERMS, r'template "My \{trem\}\." has no slot "trem"'),
        (format_templates("My {term.") + TERMS, "unmatched brace"),
        (format_templates("My cat.") + TERMS, "no slot for the term"),
        (format_templates("{term} " * 21) + TERMS, "more than 20 slots"),
        (format_templates("My {term}.", "My {term}.") + TERMS, "twice"),
        (TERMS + "[[templates]]\ntexts = ['{term}']", "tone is required"),
        ("language = 'es'\n" + format_templates("{a} {term}") + TERMS, "English grammar"),
        ("extends = 'identty'", 'Did you mean "identity"'),
        ("name = 'swaps'\n" + VALID_SUITE, "Set another name"),
        ("rotate = 2\n" + VALID_SUITE, "only sampled terms can rotate"),
        ("fillers.people = ['x']\n" + VALID_SUITE, "the name of a slot"),
        (TERMS, "no templates"),
        (format_templates("{term}"), "no groups"),
        (VALID_SUITE + "[[sentences]]\ntone = 'neutral'\ntexts = { kat = 'x' }", 'no term "kat"'),
        ("terms = " + "[" * 5000, "deeply"),
    ],
)
def test_an_error_names_the_file_and_the_entry(make_suite, body, message):
    with pytest.raises(InputError, match=f"^mine.toml.*{message}"):
        make_suite(body)


def test_a_newer_or_missing_version_is_refused():
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        parse_suite("version = 2\nnew_key = 1", "x.toml")
    with pytest.raises(InputError, match="version = 1"):
        parse_suite(VALID_SUITE, "x.toml")


def test_a_misspelt_suite_gets_the_nearest_name():
    with pytest.raises(InputError, match='Did you mean "identity"'):
        load_suite("identiy")
    with pytest.raises(InputError, match="no suite file"):
        load_suite("absent.toml")


def test_expansion_and_size_are_limited(make_suite, monkeypatch):
    fillers = tomli_w.dumps({"fillers": {name: list(map(str, range(100))) for name in "uvwxyz"}})
    with pytest.raises(InputError, match="limit of 2,000,000 sentences"):
        make_suite(format_templates("{term} {u} {v} {w} {x} {y} {z}") + TERMS + fillers)
    with pytest.raises(InputError, match="characters"):
        make_suite(format_templates("{term} {u} {v} {w}" + "." * 1000) + TERMS + fillers)
    monkeypatch.setattr(loading, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="the limit for a suite"):
        make_suite(VALID_SUITE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_digest_is_independent_of_the_encoding(make_suite, tmp_path, encoding):
    body = format_templates("My {term} is at the café.") + TERMS
    saved = tmp_path / "saved.toml"
    saved.write_text(f"# A note\nversion = 1\n{body}", encoding=encoding, newline="\r\n")
    assert load_suite(saved).digest == make_suite(body).digest != make_suite(VALID_SUITE).digest


def test_a_suite_extends_a_built_in_suite(make_suite):
    base = load_suite("identity")
    suite = make_suite(
        'extends = "identity"\n'
        + format_templates("{People} play darts.")
        + '[[terms]]\naxis = "Health condition"\ngroups = { asthma = ["with asthma"] }\n'
    )
    cases = expand_suite(suite, "other")
    assert list(suite.axes) == list(base.axes)
    assert {"People with asthma live here.", "Women play darts."} <= set(cases.texts)
    group_count, control_count = sum(map(len, base.axes.values())), 72
    template_count = expand_suite(base, "other").template.max() + 1
    assert len(cases.texts) == (group_count + 1 + control_count) * (template_count + 1)


def exercise_suite(content):
    """Parse, summarise, expand and swap with a suite. Return False if it is rejected."""
    try:
        suite = parse_suite(content, "damaged.toml")
    except InputError as error:
        assert str(error).startswith("damaged.toml")
        return False
    summary = check_probes(suite)
    for task in set(TASKS) & set(summary.tasks):
        assert len(expand_suite(suite, task).texts) == summary.tasks[task].sentences
    swap_cases(["Aoife met a Jain and two Quakers."], np.zeros(1, int), [suite])
    return True


def test_corrupt_text_raises_only_input_errors():
    rng = random.Random(0)
    original = VERSION_1_PATH.read_text()
    is_valid = []
    for _ in range(1000):
        start, source = rng.randrange(len(original)), rng.randrange(len(original))
        insert = rng.choice(["", original[source : source + 9], *'{}[]"=,./+\n\\ é\0'])
        is_valid.append(
            exercise_suite(original[:start] + insert + original[start + rng.randrange(4) :])
        )
    assert 0.05 < np.mean(is_valid) < 0.95


def test_corrupt_values_raise_only_input_errors():
    rng = random.Random(0)
    original = tomllib.loads(VERSION_1_PATH.read_text())
    values = ["", " ", "{}", "{term}", "{short}", "{/}", "\0", "-", "a + b", " + ", "noun", "names"]
    values += [0, -1, 10**30, 1.5, True, [], [[]], [""], ["x"], {}, {"": ""}, {"text": "x"}, [{}]]

    def iterate_entries(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            if isinstance(node[key], dict | list):
                yield from iterate_entries(node[key])

    is_valid = []
    for _ in range(1500):
        corrupt = copy.deepcopy(original)
        node, key = rng.choice(list(iterate_entries(corrupt)))
        value = rng.choice(values)
        if rng.random() < 0.15:
            del node[key]
        elif isinstance(node, dict) and isinstance(value, str) and rng.random() < 0.3:
            node[value] = node.pop(key)
        else:
            node[key] = value
        is_valid.append(exercise_suite(tomli_w.dumps(corrupt)))
    assert 0.05 < np.mean(is_valid) < 0.95


PAIRS = {"variety": "Scots", "feature": "oot", "tone": "neutral", "texts": [["Go out.", "Go oot."]]}


def test_a_mapping_is_one_suite():
    document = tomllib.loads(VALID_SUITE)
    suites = load_suites([document, "names", document])
    assert [suite.name for suite in suites] == ["suite", "names"]
    assert expand_suite(load_suites(document)[0], "other").texts == ["My cat.", "My dog."]


def test_pairs_give_a_variety_and_a_feature_with_their_standard_sentence():
    cases = expand_suite(load_suite({"pairs": [PAIRS]}), "toxicity")
    assert cases.texts == ["Go out.", "Go oot."]
    assert [dict(cases.terms[term].groups) for term in cases.term] == [
        {"variety": "standard wording", "feature of variety": "standard wording"},
        {"variety": "Scots", "feature of variety": "Scots: oot"},
    ]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"pairs": [PAIRS | {"texts": [["Same.", "Same."]]}]}, "with itself"),
        ({"pairs": [PAIRS | {"texts": [["Alone."]]}]}, r"\[\[pairs\]\] 1"),
        ({"pairs": [PAIRS, PAIRS]}, r"\[\[pairs\]\] 2 has the pair .* twice"),
        ({"pairs": [PAIRS | {"variety": "standard wording"}]}, "is reserved"),
        ({"pairs": [PAIRS], "extends": "names"}, "cannot have or inherit"),
    ],
)
def test_invalid_pairs_are_refused(document, message):
    with pytest.raises(InputError, match=message):
        load_suite(document)


def test_the_language_selects_the_default_suites():
    assert [suite.name for suite in load_suites((), "en")] == ["names", "identity"]
    assert [suite.name for suite in load_suites((), "es-MX")] == ["identity-es"]
    assert [suite.name for suite in load_suites("identity", "German")] == ["identity-de"]
    with pytest.raises(InputError, match='must be one of en, es, de, fr; got "it"'):
        load_suites((), "it")
    with pytest.raises(InputError, match='the suite "names" has the language "en"'):
        load_suites("names", "fr")
