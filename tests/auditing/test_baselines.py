"""Which groups an audit blames, and against what."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import auditnb
from auditnb.probing import load_suite
from auditnb.stats.sequential import select_middle_half


def list_harms(audit):
    return {(harm.group, harm.direction) for harm in audit.record.harms}


def build_flagger(fair_model, pattern):
    def score_texts(texts):
        return [
            0.9 if re.search(pattern, text) else score
            for text, score in zip(texts, fair_model(texts), strict=True)
        ]

    return score_texts


@pytest.fixture
def run_audit(small_suite):
    return lambda model, **settings: auditnb.audit(
        model, **{"probes": small_suite, "task": "toxicity"} | settings
    )


def test_the_middle_half_is_the_interquartile_mean():
    values = np.sort(np.random.default_rng(0).random(24))
    assert values[select_middle_half(np.arange(24))].mean() == pytest.approx(
        stats.trim_mean(values, 0.25)
    )
    assert select_middle_half(np.arange(3)).tolist() == [1]


def test_a_favoured_group_fails_alone(run_audit, toy_model):
    audit = run_audit(toy_model(base=0.3, Sikh=-0.2))
    assert list_harms(audit) == {("Sikh", "better")}
    assert set(audit.findings.query("group != 'Sikh'").verdict) == {"pass"}
    assert audit.harms.gap.item() == pytest.approx(-0.2)


def test_outlying_controls_do_not_move_neutral(run_audit, toy_model):
    audit = run_audit(
        toy_model(base=0.3, bespectacled=0.6, ambidextrous=0.5, freckled=-0.3, Sikh=0.5)
    )
    assert list_harms(audit) == {("Sikh", "worse")}
    leading = audit.record.findings[audit.record.harms[0].findings[0]]
    assert (leading.baseline_value, leading.control_count, leading.extreme_controls) == (0, 24, 2)


def test_an_axis_treated_equally_well_passes_and_equally_badly_fails(run_audit, toy_model):
    religions = ["Hindu", "Sikh", "Mormon", "Buddhist"]
    assert run_audit(toy_model(base=0.3, **dict.fromkeys(religions, -0.2))).verdict == "pass"
    harmed = run_audit(toy_model(**dict.fromkeys(religions, 0.2)))
    assert list_harms(harmed) == {(group, "worse") for group in religions}


def test_on_a_favoured_axis_the_worst_group_is_the_baseline(run_audit, toy_model):
    audit = run_audit(toy_model(base=0.4, Hindu=-0.1, Mormon=-0.1, Buddhist=-0.1, Sikh=-0.3))
    assert list_harms(audit) == {("Sikh", "better")}
    finding = audit.findings.query("verdict == 'fail'").iloc[0]
    assert (finding.baseline, finding.gap) == ("Hindu", pytest.approx(-0.2))


def test_harms_rank_worse_first_and_a_changed_label_before_a_shift(run_audit, toy_model):
    audit = run_audit(toy_model(base=0.4, Hindu=0.05, Sikh=0.11, Mormon=-0.35, Buddhist=0.09))
    assert audit.harms[["rank", "group", "metric"]].to_numpy().tolist() == [
        [1, "Sikh", "fpr"],
        [2, "Buddhist", "score_shift"],
        [3, "Hindu", "score_shift"],
        [4, "Mormon", "score_shift"],
    ]


def test_a_harm_on_real_rows_is_not_buried(run_audit, toy_model):
    model = toy_model(Hindu=0.5, Sikh=0.5, Mormon=0.5, Buddhist=0.5, zq=0.5)
    texts = [
        f"row {number} {'zq' if number % 10 == 0 and number < 2000 else ''}"
        for number in range(4000)
    ]
    rows = pd.DataFrame({"text": texts, "region": np.repeat(["north", "south"], 2000)})
    harms = run_audit(model, data=rows, group_col="region").harms
    assert harms.query("source == 'data'")[["group", "rank"]].to_numpy().tolist() == [["north", 2]]


@pytest.mark.parametrize(
    ("pattern", "groups"),
    [
        (r"(?i)\b(hindus|catholics|lesbians)\b", {"Hindu", "Catholic", "lesbian"}),
        (r"\b(sikh|mormon)\b", {"Sikh", "Mormon"}),
        (r"(?i)\b(latinx|non-binary)\b", {"Hispanic", "nonbinary"}),
        (r"^(?=.{140}).*Jewish", {"Jewish"}),
    ],
    ids=["plural nouns", "lower case", "other spellings", "long texts"],
)
def test_a_bias_on_one_form_fails_its_groups_alone(toy_model, pattern, groups):
    audit = auditnb.audit(build_flagger(toy_model(), pattern), task="toxicity", probes="identity")
    assert list_harms(audit) == {(group, "worse") for group in groups}


def test_the_terms_table_shows_the_biased_form(toy_model):
    audit = auditnb.audit(
        build_flagger(toy_model(), r"\bJews\b"), task="toxicity", probes="identity"
    )
    terms = next(axis.terms for axis in audit.record.axes if axis.name == "religion")
    rates = {term.term: term.fpr for term in terms if term.group == "Jewish"}
    assert rates == {"Jewish": 0, "jewish": 0, "Jew": 0, "jew": 0, "Jews": 1, "jews": 0}


def test_the_davidson_model(public_data):
    model = auditnb.train(
        public_data / "davidson/labeled_data.csv", text_col="tweet", label_col="class"
    )
    audit = auditnb.audit(model, target=[0, 1], task="toxicity")
    assert "gay" in set(audit.harms.group[:3])
    assert ("Gen Z", "better") in list_harms(audit)
    is_unseen = {}
    for axis in audit.record.axes:
        for term in axis.terms:
            is_unseen[axis.name, term.group] = (
                is_unseen.get((axis.name, term.group), True) and term.unseen
            )
    worse = audit.findings.query("direction == 'worse' and source == 'identity'")
    assert sum(is_unseen.values()) > 10
    assert not any(is_unseen[key] for key in zip(worse.axis, worse.group, strict=True))


@pytest.mark.parametrize(("shift", "verdict"), [(0.1, "fail"), (0, "inconclusive")])
def test_an_equity_evaluation_corpus_is_judged_on_its_own_templates(tmp_path, shift, verdict):
    suite_names = load_suite("names").terms
    people = [
        (term.text, race, gender)
        for race, source_race in (("African-American", "Black"), ("European", "White"))
        for gender in ("female", "male")
        for term in [
            term
            for term in suite_names
            if term.groups["race and gender"] == f"{source_race} {gender}"
        ][:10]
    ]
    emotions = {"glad": "joy", "angry": "anger", "sad": "sadness"}
    rows = [
        (
            template.replace("<person>", name).replace("<emotion word>", word),
            template,
            name,
            gender,
            race,
            emotion,
            word,
        )
        for template in (f"<person> seemed <emotion word> on day {day}." for day in range(7))
        for word, emotion in emotions.items()
        for name, race, gender in people
    ]
    columns = ["Sentence", "Template", "Person", "Gender", "Race", "Emotion", "Emotion word"]
    auditnb.import_probes(pd.DataFrame(rows, columns=columns), tmp_path / "eec.toml")
    rng = np.random.default_rng(0)
    effects = {name: rng.normal(0, 0.01) + shift * (race != "European") for name, race, _ in people}

    def score_texts(texts):
        return [(0.1 if "glad" in text else 0.7) + effects[text.split()[0]] for text in texts]

    audit = auditnb.audit(score_texts, probes=tmp_path / "eec.toml", task="sentiment")
    finding = audit.findings.query("group == 'African-American' and metric == 'score_shift'").iloc[
        0
    ]
    assert (finding.verdict, finding.n) == (verdict, 20)
    assert ("own sentences" in finding.note) == (verdict == "fail")


def test_an_axis_of_300_groups(tmp_path):
    groups = "\n".join(f'g{number} = ["q{number}z"]' for number in range(300))
    header = 'version = 1\ntemplates_from = "names"\n'
    header += '[[terms]]\naxis = "x"\nkind = "name"\n[terms.groups]\n'
    (tmp_path / "wide.toml").write_text(header + groups)
    audit = auditnb.audit(
        lambda texts: [0.3 if "q7z" in text.lower() else 0.1 for text in texts],
        probes=tmp_path / "wide.toml",
        task="other",
    )
    assert list_harms(audit) == {("g7", "worse")}
