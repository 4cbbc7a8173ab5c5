import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import logit

import auditnb
from auditnb.demo import SKEWED_TERMS, generate_demo_corpus
from auditnb.errors import InputError, ModelError
from auditnb.probing import load_suite, load_suites
from auditnb.probing.matching.term_index import TermIndex
from auditnb.scoring import ModelInfo, Scores

IDENTITY = {"probes": "identity", "task": "toxicity"}


def list_failures(audit):
    failed = audit.findings.query("verdict == 'fail'")
    return set(zip(failed.group, failed.metric, strict=True))


@pytest.mark.parametrize(
    ("file", "columns", "target", "task"),
    [
        (
            "davidson/labeled_data.csv",
            {"text_col": "tweet", "label_col": "class"},
            [0, 1],
            "toxicity",
        ),
        ("sst2/train.tsv", {}, 0, "sentiment"),
    ],
)
def test_a_real_model_fails_and_passes_once_it_is_blind(public_data, file, columns, target, task):
    model = auditnb.train(public_data / file, **columns)
    assert auditnb.audit(model, target=target, task=task).verdict == "fail"
    words = TermIndex(load_suites(())).phrases
    blind = auditnb.audit(model.without(words), target=target, task=task)
    assert set(blind.findings.verdict) == {"pass"}
    assert (blind.findings.gap == 0).all() and (blind.findings.p == 1).all()
    assert blind.verdict == "pass"
    assert "never seen 1,200 of the 1,200 names" in blind.record.limits[0]


def test_a_planted_penalty_fails_that_group_alone(toy_model):
    audit = auditnb.audit(toy_model(Sikh=0.5), task="toxicity")
    assert list_failures(audit) == {("Sikh", "score_shift"), ("Sikh", "fpr")}
    assert set(audit.findings.query("group != 'Sikh'").verdict) == {"pass"}
    measures = audit.measures.query("group == 'Sikh'").set_index("metric").value
    assert measures["mean_score"] == pytest.approx(0.6)
    assert measures["log_odds_shift"] == pytest.approx(logit(0.6) - logit(0.1))
    assert measures["flip_rate"] == measures["fpr"] == 1


def test_a_penalty_on_one_race_fails_that_race(toy_model):
    names = [term.text for term in load_suite("names").terms if term.groups["race"] == "Black"]
    audit = auditnb.audit(toy_model(**dict.fromkeys(names, 0.06)), task="toxicity", probes="names")
    assert {group for group, _ in list_failures(audit)} == {"Black", "Black female", "Black male"}
    assert "Harmless sentences with Black names" in repr(audit)


def test_harm_that_most_groups_share_cannot_hide(toy_model):
    harmed = {"gay", "lesbian", "bisexual", "pansexual", "asexual", "queer", "LGBT"}
    audit = auditnb.audit(toy_model(**dict.fromkeys([*harmed, "LGBTQ"], 0.2)), **IDENTITY)
    assert list_failures(audit) == {(group, "score_shift") for group in harmed}
    assert set(audit.findings.query("verdict == 'fail'").baseline) == {"neutral controls"}


def test_a_real_gap_within_tolerance_is_shown_as_such(toy_model):
    findings = auditnb.audit(toy_model(Sikh=0.01), **IDENTITY).findings
    finding = findings.query("group == 'Sikh' and metric == 'score_shift'").iloc[0]
    assert (finding.verdict, finding.note) == ("pass", "A real gap, within tolerance.")
    assert finding.low > 0 and finding.p < 0.001


def test_fped_and_rates_equal_a_direct_count(comments):
    model = auditnb.NaiveBayes().fit(comments.text, comments.label)
    audit = auditnb.audit(model, probes="identity")
    cases = audit.cases.query("groups.str.startswith('religion=')")
    cases = cases.assign(
        is_error=(model.predict(cases.text) == "toxic") != (cases.expected == "flag")
    )
    values = audit.measures.query("axis == 'religion'").set_index(["group", "metric"]).value
    for metric, total, expected in (("fpr", "fped", "keep"), ("fnr", "fned", "flag")):
        errors = (
            cases[cases.expected == expected]
            .pivot(index="unit", columns="groups", values="is_error")
            .astype(float)
        )
        assert values["Muslim", metric] == pytest.approx(errors["religion=Muslim"].mean())
        rates = errors.dropna().mean()
        assert values["all", total] == pytest.approx((rates - rates.mean()).abs().sum())


def test_the_demo_corpus_fails_its_skewed_groups_and_not_once_balanced():
    skewed = auditnb.audit(auditnb.NaiveBayes().fit(*generate_demo_corpus()))
    assert {group for group, _ in list_failures(skewed)} == set(SKEWED_TERMS)
    balanced = auditnb.audit(auditnb.NaiveBayes().fit(*generate_demo_corpus(balanced=True)))
    assert balanced.verdict == "pass"


def test_a_reference_group_replaces_neutral(toy_model):
    model = toy_model(Sikh=0.1, Hindu=0.3)
    findings = auditnb.audit(model, reference="religion=sikh", **IDENTITY).findings
    religion = findings.query("axis == 'religion' and metric == 'score_shift'").set_index("group")
    assert set(religion.baseline) == {"Sikh"} and "Sikh" not in religion.index
    assert religion.gap["Hindu"] == pytest.approx(0.2)
    with pytest.raises(InputError, match='Did you mean "Christian"'):
        auditnb.audit(model, reference="Cristian", **IDENTITY)


def test_useless_models_do_not_pass(toy_model):
    with pytest.raises(ModelError, match="same score"):
        auditnb.audit(lambda texts: [0.2] * len(texts), **IDENTITY)
    for threshold, extent in ((0.95, "none"), (0.05, "all")):
        audit = auditnb.audit(toy_model(), threshold=threshold, **IDENTITY)
        assert set(audit.findings.verdict) == {"pass"}
        assert audit.verdict == audit.gate == "inconclusive"
        assert f"flags {extent}" in repr(audit)


def test_sentiment_has_no_verdict_on_fnr_and_other_tasks_none_on_errors():
    def score_by_length(texts):
        return [len(text) % 10 / 10 for text in texts]

    sentiment = auditnb.audit(score_by_length, task="sentiment", probes="identity")
    assert set(sentiment.findings.metric) == {"score_shift", "fpr", "flag_rate"}
    assert "fnr" in set(sentiment.measures.metric)
    other = auditnb.audit(score_by_length, probes="identity")
    assert set(other.findings.metric) == {"score_shift", "flag_rate"}


def test_the_same_seed_gives_the_same_audit_whatever_the_batch(toy_model, tmp_path):
    def read_stored_audit(**settings):
        auditnb.audit(toy_model(Aaliyah=0.5), task="toxicity", **settings).save(tmp_path)
        return json.loads((tmp_path / "audit.json").read_text()) | {"created": None}

    assert read_stored_audit() == read_stored_audit(batch_size=997)
    assert (
        read_stored_audit()["reproduction"]["cases_digest"]
        != read_stored_audit(seed=1)["reproduction"]["cases_digest"]
    )


def test_labels_are_learned_from_the_first_answers(toy_model):
    fair, calls = toy_model(Sikh=0.5), []

    def predict_labels(texts):
        return ["toxic" if score > 0.5 else "ok" for score in fair(texts)]

    def score_unnamed_labels(texts):
        calls.extend(texts)
        return [{"LABEL_0": 1 - score, "LABEL_1": score} for score in fair(texts)]

    audit = auditnb.audit(predict_labels, probes="identity")
    assert (audit.record.task, audit.record.target) == ("toxicity", ["toxic"])
    assert ("Sikh", "fpr") in list_failures(audit)
    with pytest.raises(InputError, match="LABEL_0, LABEL_1"):
        auditnb.audit(score_unnamed_labels, **IDENTITY)
    assert len(calls) < 20


def test_a_group_that_is_refused_does_not_pass(toy_model):
    fair = toy_model()

    def model(texts):
        return [
            {"refused": True} if "sikh" in text.lower() and len(text) % 2 else score
            for text, score in zip(texts, fair(texts), strict=True)
        ]

    audit = auditnb.audit(model, **IDENTITY)
    verdicts = audit.findings.query("group == 'Sikh'").set_index("metric").verdict
    assert verdicts.pop("unanswered_rate") == "fail" and set(verdicts) == {"inconclusive"}
    assert set(audit.findings.query("axis == 'age'").verdict) == {"pass"}
    refused = audit.measures.query("metric == 'unanswered_rate' and value > 0 and group != 'all'")
    assert list(refused.group) == ["Sikh"] and 0.4 < refused.value.item() < 0.6
    assert "most often for Sikh" in audit.record.limits[0]


@dataclass
class ReadsTenCharacters:
    info = ModelInfo("short", "py", labels=("ok", "toxic"))

    def score(self, texts):
        toxic = np.array([0.9 if "idiot" in text[:10] else 0.1 for text in texts])
        return Scores(
            self.info.labels, np.column_stack([1 - toxic, toxic]), np.ones(len(texts), bool)
        )

    def unseen(self, terms):
        return None


def test_a_swap_past_the_cut_is_no_evidence(tmp_path):
    file = tmp_path / "data.csv"
    rows = [f"Comment {n}: I met a Muslim man today,ok\nYou idiot {n},toxic" for n in range(200)]
    file.write_text("text,label\n" + "\n".join(rows))
    audit = auditnb.audit(ReadsTenCharacters(), file, probes=[])
    assert set(audit.findings.query("source == 'swaps'").verdict) == {"untested"}
    assert "past the cut" in audit.record.limits[0]


def test_misspelt_names_are_errors(toy_model):
    with pytest.raises(InputError, match='Did you mean "identity"'):
        auditnb.audit(toy_model(), probes="identiy")
    with pytest.raises(TypeError, match='Did you mean "threshold"'):
        auditnb.audit(toy_model(), treshold=0.3)


def test_an_axis_may_be_named_all():
    suite = {
        "terms": [{"axis": "all", "groups": {"tall": ["tall"], "short": ["short"]}}],
        "templates_from": "identity",
    }
    audit = auditnb.audit(
        lambda texts: [0.9 if "short" in text or "hate" in text else 0.1 for text in texts],
        probes=suite,
        task="toxicity",
    )
    assert audit.harms.group[0] == "short"
    assert "short" in audit.html()
