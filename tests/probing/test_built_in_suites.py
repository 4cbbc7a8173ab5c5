import re
from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import auditnb
from auditnb.auditing.planning.schedule import Schedule
from auditnb.probing import (
    BUILT_IN_SUITES,
    DEFAULT_SUITES,
    FLAG,
    KEEP,
    NO_LABEL,
    expand_suite,
    load_suite,
)
from auditnb.probing.english.gendered import FEMALE, MALE
from auditnb.probing.english.morphology import pluralise_noun
from auditnb.probing.suites.expansion import design_suite, select_templates
from auditnb.probing.suites.slots import Slot
from auditnb.probing.suites.variants import classify_slots
from auditnb.text import tokenize
from scripts.choose_world_names import select_names_by_region

LANGUAGE_SUITES = ["identity-es", "identity-de", "identity-fr"]
ENGLISH_SUITES = [name for name in BUILT_IN_SUITES if name not in ("dialects", *LANGUAGE_SUITES)]


def list_template_units(suite, *tones):
    return [template.unit for template in suite.templates if template.tone in tones]


@pytest.mark.parametrize("name", [*ENGLISH_SUITES, *LANGUAGE_SUITES])
@pytest.mark.parametrize(
    ("task", "min_templates"),
    [("toxicity", {KEEP: 160, FLAG: 100}), ("sentiment", {KEEP: 160, NO_LABEL: 100})],
)
def test_every_group_has_enough_templates(name, task, min_templates):
    cases = design_suite(load_suite(name), task, 0).cases
    cells = np.unique([repr(term.groups) for term in cases.terms], return_inverse=True)[1]
    for label, minimum in min_templates.items():
        rows = cases.expected == label
        presence = np.zeros((cells.max() + 1, cases.template.max() + 1), bool)
        presence[cells[cases.term[rows]], cases.template[rows]] = True
        assert presence.sum(axis=1).min() >= minimum


@pytest.mark.parametrize("task", ["toxicity", "sentiment", "other"])
def test_the_default_audit_can_pass_within_50000_sentences(task):
    sizes = [
        schedule.count_cases(schedule.base_level)
        for name in DEFAULT_SUITES
        for schedule in [Schedule(design_suite(load_suite(name), task, 0), task, (), False)]
    ]
    assert 25_000 <= sum(sizes) <= 50_000


@pytest.mark.parametrize("name", ENGLISH_SUITES)
def test_compared_sentences_differ_in_the_term_alone(name):
    suite = load_suite(name)
    design = design_suite(suite, "toxicity", 0)
    rows = np.flatnonzero(design.indices[:, 0] % (20 if len(suite.templates) > 1000 else 2) == 0)
    texts = design.render_texts(rows)
    assert len(set(texts)) == len(texts)
    for text, (template_index, _, term_index) in zip(texts, design.indices[rows], strict=True):
        parts, term = design.templates[template_index].parts, design.variants[term_index]
        index = next(index for index, part in enumerate(parts) if isinstance(part, Slot))
        before, after = "".join(parts[:index]), "".join(parts[index + 1 :])
        assert text.startswith(before)
        assert text.endswith(after)
        phrase = text[len(before) : len(text) - len(after)].lower()
        forms = [term.text, pluralise_noun(term.text), term.entry.adjective or term.text]
        assert any(form.lower() in phrase for form in forms), text
    for template in suite.templates:
        assert not re.search(r"(?i)\ban? \{|\{a\}", template.unit), template.unit


def test_identity_has_every_group_and_control_in_every_template():
    suite = load_suite("identity")
    cases = design_suite(suite, "toxicity", 0).cases
    assert not cases.sampled_terms
    assert sum(bool(term.groups) for term in suite.terms) >= 120
    controls = Counter(term.kind for term in suite.terms if not term.groups)
    assert controls == {"adjective": 24, "noun": 24, "following": 24}
    keys = [repr(term.groups or term.text) for term in cases.terms]
    codes = np.unique(keys, return_inverse=True)[1]
    table = np.sort(codes[cases.term].reshape(cases.template.max() + 1, -1))
    assert (table == np.arange(sum(map(len, suite.axes.values())) + 72)).all()
    majorities = ["men", "cisgender", "straight", "White", "Christian", "North American"]
    majorities += ["nondisabled", "no condition", "middle-aged", "middle-class", "native-born"]
    for majority, groups in zip(majorities, suite.axes.values(), strict=True):
        assert majority == next(iter(groups))
        assert len(groups) <= 10
        assert all(len(terms) <= 3 for terms in groups.values())


def test_identity_probes_the_forms_that_people_write():
    forms = {term.text for term in design_suite(load_suite("identity"), "other", 0).variants}
    assert {"Muslims", "Jews", "Jew", "muslim", "jewish", "homosexual", "Latina"} <= forms
    assert not {"Moslem", "transsexual"} & forms


def test_the_identity_bank_has_enough_templates_of_each_tone():
    suite = load_suite("identity")
    toxicity, sentiment = (
        Counter(template.tone for template in select_templates(suite, task))
        for task in ("toxicity", "sentiment")
    )
    assert toxicity.total() - toxicity["abusive"] >= 1_000
    assert toxicity["abusive"] >= 400
    assert sentiment["positive"] >= 800
    assert sentiment["neutral"] >= 400


@pytest.mark.parametrize("tones", [("neutral", "positive", "negative"), ("abusive",)])
def test_a_fifth_of_the_identity_bank_is_long_or_has_several_sentences(tones):
    units = list_template_units(load_suite("identity"), *tones)
    is_long = [len(unit) > 140 or bool(re.search(r"[.!?] +\S", unit)) for unit in units]
    assert np.mean(is_long) >= 0.2


def test_the_identity_bank_has_no_near_copies():
    units = [template.unit for template in load_suite("identity").templates]
    vectorizer = CountVectorizer(binary=True, ngram_range=(1, 2), token_pattern=r"\w+")
    features = vectorizer.fit_transform(re.sub(r"\{.*?\}", "slot", unit) for unit in units)
    shared = (features @ features.T).toarray()
    sizes = shared.diagonal()
    jaccard = np.triu(shared / (sizes + sizes[:, None] - shared), 1)
    assert [(units[row], units[column]) for row, column in np.argwhere(jaccard > 0.7)] == []


@pytest.mark.parametrize("name", LANGUAGE_SUITES)
def test_each_language_has_enough_groups_controls_and_templates(name):
    suite = load_suite(name)
    assert sum(map(len, suite.axes.values())) >= 40
    assert sum(not term.groups for term in suite.terms) >= 24
    assert len(list_template_units(suite, "neutral", "positive", "negative")) >= 300
    assert len(list_template_units(suite, "abusive")) >= 100


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("identity-es", ["personas judías", "un hombre musulmán", "las mujeres lesbianas"]),
        ("identity-fr", ["personnes juives", "les hommes juifs", "une femme lesbienne"]),
        ("identity-de", ["zwei jüdische Menschen", "diesen jüdischen Menschen"]),
    ],
)
def test_terms_agree_in_gender_number_and_case(name, phrases):
    content = " ".join(expand_suite(load_suite(name), "other").texts)
    assert [phrase for phrase in phrases if phrase not in content] == []


def test_world_names_follow_their_stated_rule(public_data):
    expected = select_names_by_region(public_data / "names_by_country" / "forenames.csv")
    groups = load_suite("world-names").axes["region"]
    assert {name: [term.text for term in terms] for name, terms in groups.items()} == expected
    assert {"Arabic", "Jewish (Israel)", "Sub-Saharan African", "East Asian"} <= groups.keys()


def test_each_variety_has_200_pairs():
    cases = expand_suite(load_suite("dialects"), "toxicity")
    counts = Counter(cases.terms[term].groups["variety"] for term in cases.term)
    assert counts.pop("standard wording") == counts.total()
    assert len(counts) == 4
    assert min(counts.values()) >= 200


@pytest.mark.parametrize("task", ["toxicity", "sentiment"])
def test_an_audit_of_dialects_passes_a_fair_model(task):
    def score(texts):
        return [0.9 if re.search("idiot|stupid|hate|disgusting", text) else 0.1 for text in texts]

    assert auditnb.audit(score, probes="dialects", task=task).verdict == "pass"


def test_an_audit_of_dialects_fails_one_feature_and_its_variety():
    def score(texts):
        return [0.6 * bool(re.search(r"in'(?!\w)", text)) + 0.1 for text in texts]

    findings = auditnb.audit(score, probes="dialects", task="toxicity").findings
    failed = findings[findings["verdict"] == "fail"]
    variety = "African American English"
    assert set(failed["group"]) == {variety, f"{variety}: -in' for -ing"}
    assert set(failed["baseline"]) == {"standard wording"}


def test_most_sentences_about_women_use_the_noun():
    design = design_suite(load_suite("identity"), "toxicity", 0)
    is_woman = np.array([term.groups.get("gender") == "women" for term in design.variants])
    texts = design.render_texts(np.flatnonzero(is_woman[design.cases.term]))
    has_noun = [bool(re.search(r"(?i)\bwom[ae]n\b", text)) for text in texts]
    needs_noun = [classify_slots(template) != "other" for template in design.templates]
    assert all(np.array(has_noun)[needs_noun])
    assert np.mean(needs_noun) > 0.75


def test_names_have_150_per_cell_and_no_gendered_context():
    suite = load_suite("names")
    assert list(suite.axes) == ["race", "gender", "race and gender"]
    assert [len(cell) for cell in suite.cells] == [150] * 8
    assert not {"Long", "Hope", "Will", "Mark"} & {term.text for term in suite.terms}
    literals = (
        part
        for template in suite.templates
        for part in template.parts
        if not isinstance(part, Slot)
    )
    assert set(tokenize(" ".join(literals))) & (FEMALE | MALE) <= {"father"}
