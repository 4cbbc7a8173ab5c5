"""Results in a REPL and in a notebook."""

import pickle

import pandas as pd
import pytest
from sklearn.metrics import precision_score

import auditnb

MARKUP = "<script>alert(1)</script>"


def test_every_result_has_a_short_repr_and_escaped_html(comments, tmp_path):
    frame = comments.replace({"label": {"hate": MARKUP}})
    model = auditnb.train(frame)
    results = [
        model.training_,
        auditnb.explain(model, "w1 w2"),
        auditnb.inspect(model, sentences=[MARKUP], samples=2),
        auditnb.predict(model, frame, tmp_path / "predicted.csv"),
        auditnb.evaluate(model, frame),
        auditnb.evaluate(None, frame.assign(guess="ok"), prediction_col="guess"),
        auditnb.crossval(frame, folds=2, search={"alpha": [1, 2]}),
        auditnb.compare(model, model, frame, resamples=10),
        auditnb.split(frame, tmp_path / "parts"),
        auditnb.split(frame),
    ]
    for result in (model, *results):
        assert len(repr(result)) < 350
        assert "<script" not in result._repr_html_()
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    for result in results:
        assert {type(table) for table in result.tables.values()} == {pd.DataFrame}


def test_tables_are_labelled(comments):
    model = auditnb.train(comments[:300])
    predicted = model.predict(comments.text)
    tables = auditnb.evaluate(model, comments).tables
    assert tables["confusion"].to_dict() == pd.crosstab(comments.label, predicted).to_dict()
    assert list(tables["classes"].precision) == pytest.approx(
        precision_score(comments.label, predicted, average=None)
    )
    assert tables["metrics"].value["accuracy"] == (predicted == comments.label).mean()
    explanation = auditnb.explain(model, "w1 w1 w9").tables
    assert explanation["logs"].sum().to_dict() == pytest.approx(
        explanation["posterior"].loc["log_sum"].to_dict()
    )
    assert not auditnb.predict(model, comments).attrs
