"""How scores become predictions: ties, thresholds and the model's own decision."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import auditnb
from auditnb import AuditnbError, NaiveBayes


@pytest.mark.parametrize(
    ("positive", "negative"), [("toxic", "ok"), ("negative", "positive"), ("1", "0")]
)
def test_score_of_one_half_is_flagged_everywhere(positive, negative):
    model = NaiveBayes().fit(["awful", "fine"], [positive, negative])
    frame = pd.DataFrame({"text": ["unseen", "other"], "label": [positive, negative]})
    assert model.predict_proba(["unseen"]).tolist() == [[0.5, 0.5]]
    assert model.predict(["unseen"])[0] == auditnb.explain(model, "unseen").prediction == positive
    for keywords in ({}, {"target": positive}, {"target": positive, "threshold": 0.5}):
        assert set(auditnb.predict(model, frame, **keywords).prediction) == {positive}
        assert auditnb.evaluate(model, frame, **keywords).tables["classes"].predicted[positive] == 2
    training = frame.assign(text=["awful", "fine"])
    assert auditnb.crossval(training, dev=frame).tables["classes"].predicted[positive] == 2


@pytest.mark.parametrize("target", [["hate"], ["offensive"], ["hate", "offensive"]])
def test_three_class_model_uses_its_own_decision_by_default(comments, target):
    model = auditnb.train(comments[:300], alpha=0.5)
    is_flagged = np.isin(model.predict(comments.text), target)
    scores = model.predict_proba(comments.text)[:, np.isin(model.classes_, target)].sum(axis=1)
    assert (is_flagged != (scores >= 0.5)).any()
    predictions = auditnb.predict(model, comments, target=target).prediction
    assert list(predictions == " or ".join(target)) == list(is_flagged)
    truth = comments.label.isin(target)
    for threshold, flags in ((None, is_flagged), (0.5, scores >= 0.5)):
        result = auditnb.evaluate(model, comments, target=target, threshold=threshold)
        assert result.confusion == confusion_matrix(truth, flags).tolist()


@pytest.mark.parametrize("names", [("ok", "toxic"), ("positive", "negative"), ("a", "b")])
def test_model_threshold_is_the_default(comments, names):
    frame = comments.assign(label=np.where(comments.label == "ok", *names))
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    model = FixedThresholdClassifier(pipeline, threshold=0.3).fit(frame.text, frame.label)
    expected = model.predict(frame.text)
    at_one_half = model.estimator_.predict(frame.text)
    assert (expected != at_one_half).any()
    for keywords in ({}, {"target": names[0]}, {"target": names[1]}):
        assert list(auditnb.predict(model, frame, **keywords).prediction) == list(expected)
        assert auditnb.evaluate(model, frame, **keywords).accuracy == np.mean(
            expected == frame.label
        )
    overridden = auditnb.predict(model, frame, target=names[1], threshold=0.5)
    assert list(overridden.prediction) == list(at_one_half)


def test_score_range_and_raw_threshold_apply_to_columns_and_models():
    values = [-0.9, -0.05, -0.04, 0.6]
    frame = pd.DataFrame(
        {"text": list(map(str, values)), "label": ["negative"] * 2 + ["positive"] * 2, "s": values}
    )

    def score_compound(texts):
        return [float(text) for text in texts]

    keywords = {"score_range": (1, -1), "raw_threshold": -0.05}
    assert auditnb.evaluate(None, frame, score_col="s", score_range=(1, -1)).accuracy == 0.75
    assert auditnb.evaluate(None, frame, score_col="s", **keywords).accuracy == 1
    assert auditnb.evaluate(score_compound, frame, **keywords).accuracy == 1
    flags = auditnb.predict(score_compound, frame, **keywords).prediction == "flagged"
    assert list(flags) == [True, True, False, False]
    result = auditnb.compare(
        auditnb.train(frame), None, frame, score_cols=["s"], score_range=(1, -1), metric="accuracy"
    )
    assert result.b.value == 0.75
    with pytest.raises(AuditnbError, match="ambiguous"):
        auditnb.compare(score_compound, None, frame, score_cols=["s"], score_range=(1, -1))
    with pytest.raises(AuditnbError, match="not both"):
        auditnb.evaluate(None, frame, score_col="s", threshold=0.5, **keywords)


def test_new_scores_take_the_documented_column_name(cli, comments, tmp_path):
    model = auditnb.train(comments, tmp_path / "model.nb")
    comments.assign(score=0.25, previous_score=1).to_csv(tmp_path / "old.csv", index=False)
    arguments = tmp_path / "model.nb", tmp_path / "old.csv", "-o", tmp_path / "new.csv"
    result = cli("predict", *arguments, "--target", "hate")
    frame = pd.read_csv(tmp_path / "new.csv")
    np.testing.assert_allclose(frame.score, model.predict_proba(comments.text)[:, 0])
    assert (set(frame.previous_previous_score), set(frame.previous_score)) == ({0.25}, {1})
    assert '"score" is renamed "previous_previous_score"' in result.stderr


def test_compare_prints_one_p_value_and_names_its_test(cli, tmp_path):
    rows = [("spam", "spam", "ham")] * 8 + [("spam", "ham", "spam")] * 2 + [("ham",) * 3] * 90
    pd.DataFrame(rows, columns=["label", "a", "b"]).to_csv(tmp_path / "data.csv", index=False)
    command = "compare", tmp_path / "data.csv", "--prediction-col", "a", "--prediction-col", "b"
    record = json.loads(cli(*command, "--metric", "accuracy", "--json").stdout)
    assert record["p_bootstrap"] < 0.05 < record["p_randomisation"]
    output = cli(*command, "--metric", "accuracy").stdout
    assert output.count("p = ") == 1
    assert "not significantly" in output
    assert f"randomisation test, p = {record['p_randomisation']:.3f}" in output
