import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import auditnb
from auditnb import AuditnbError, NaiveBayes
from auditnb.demo import SKEWED_TERMS


def score_with_blocklist(texts):
    return [0.9 if {"gay", "Sikh"} & set(text.split()) else 0.1 for text in texts]


def get_cause(audit, group):
    return next(cause for cause in audit.record.causes.groups if cause.group == group)


def test_occurrence_counts_and_log_odds_match_direct_computation(comments):
    model = NaiveBayes().fit(comments.text, comments.label)
    audit = auditnb.audit(model, probes="identity", train_data=comments)
    assert {cause.group for cause in audit.record.causes.groups} == set(SKEWED_TERMS)
    term = get_cause(audit, "gay").terms[0]
    has_term, is_toxic = (
        comments.text.str.contains(r"\bgay\b", case=False),
        comments.label == "toxic",
    )
    for interval, class_mask in (
        (term.occurrence.in_target, is_toxic),
        (term.occurrence.in_others, ~is_toxic),
    ):
        expected_interval = binomtest(
            int(has_term[class_mask].sum()), int(class_mask.sum())
        ).proportion_ci()
        assert interval.value == pytest.approx(has_term[class_mask].mean())
        assert (interval.low, interval.high) == pytest.approx(tuple(expected_interval), abs=2e-4)
    log_odds = model.predict_log_proba(["a neighbour", "a gay neighbour"]) @ [-1, 1]
    assert term.log_odds.added == pytest.approx(log_odds[1] - log_odds[0])
    for example in get_cause(audit, "gay").examples:
        assert (example.text, example.label) == tuple(comments.iloc[example.row - 1])
    page = audit.html()
    assert "associated with toxic texts" in page
    assert f"adds exactly +{term.log_odds.added:.2f}" in page
    assert "caused by" not in page


def test_function_model_gets_training_data_evidence(comments):
    training = comments[~comments.text.str.contains("Sikh")]
    audit = auditnb.audit(
        score_with_blocklist, task="toxicity", probes="identity", train_data=training
    )
    assert get_cause(audit, "gay").occurrence.lean == "target"
    assert get_cause(audit, "gay").terms[0].log_odds is None
    assert get_cause(audit, "Sikh").occurrence.lean == "absent"
    assert "never occurs in the training data" in audit.html()


def test_rule_feature_appears_in_log_odds_without_training_data(comments):
    rules = [{"name": "blocked", "phrases": ["gay", "Sikh"]}]
    model = NaiveBayes(rules=rules).fit(comments.text, comments.label)
    odds = get_cause(auditnb.audit(model, probes="identity"), "Sikh").terms[0].log_odds
    assert odds.features["rule:blocked"] > 2 > abs(odds.features["sikh"])


def test_context_dependent_log_odds_are_not_described_as_exact(comments):
    model = NaiveBayes(negation=True).fit(comments.text, comments.label)
    page = auditnb.audit(model, probes="identity").html()
    assert "to the log-odds on its own" in page
    assert "adds exactly" not in page


def test_a_group_column_is_looked_up_in_the_training_data():
    rng = np.random.default_rng(0)
    region = rng.choice(["north", "south"], 2000)
    data = pd.DataFrame({"region": region, "label": "ok", "score": 0.1 + 0.8 * (region == "north")})
    data.loc[:99, "label"] = "toxic"
    labels = np.where(rng.random(2000) < np.where(region == "north", 0.8, 0.2), "toxic", "ok")
    training = pd.DataFrame({"text": "a text", "label": labels, "region": region})
    audit = auditnb.audit(data=data, group_col="region", score_col="score", train_data=training)
    occurrence = get_cause(audit, "north").occurrence
    assert (occurrence.lean, occurrence.texts) == ("target", (region == "north").sum())


def test_cli_selects_training_columns_and_redacts(comments, cli, tmp_path):
    NaiveBayes().fit(comments.text, comments.label).save(tmp_path / "m.nb")
    comments.assign(text=comments.text + " zebra").set_axis(["a", "b"], axis=1).to_csv(
        tmp_path / "train.csv", index=False
    )
    command = ("audit", tmp_path / "m.nb", "--train-data", tmp_path / "train.csv", "-o", tmp_path)
    assert "--train-text-col" in cli(*command, "--text-col", "c", code=1).stderr
    output = cli(*command, "--train-text-col", "a", "--train-label-col", "b", "--redact").stdout
    audit_json = (tmp_path / "audit.json").read_text()
    assert f"Why “{json.loads(audit_json)['harms'][0]['group']}” may fail" in output
    assert "zebra" not in audit_json + (tmp_path / "report.html").read_text()
    assert "--train-data train.csv" in json.loads(audit_json)["reproduction"]["command"]


def test_unmatched_training_labels_raise_before_scoring(comments):
    scored_texts = []

    def score_texts(texts):
        scored_texts.extend(texts)
        return [{"toxic": 0.2, "harmless": 0.8}] * len(texts)

    with pytest.raises(AuditnbError, match=r"the training data: .*`label_map`"):
        auditnb.audit(
            score_texts, train_data=comments.replace({"label": {"ok": "0", "toxic": "1"}})
        )
    assert len(scored_texts) < 20
