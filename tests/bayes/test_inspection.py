import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import auditnb
from auditnb import NaiveBayes
from auditnb.text import tokenize


def test_the_worked_example(reviews):
    result = auditnb.explain(NaiveBayes().fit(*reviews), "predictable with no fun")
    assert np.exp(result.log_sums) == pytest.approx([3 / 5 * 4 / 34**3, 2 / 5 * 2 / 29**3], 1e-12)
    assert result.prior.working == ["3/5", "2/5"]
    assert [(step.name, *step.working) for step in result.steps] == [
        ("predictable", "(1+1)/34", "(0+1)/29"),
        ("no", "(1+1)/34", "(0+1)/29"),
        ("fun", "(0+1)/34", "(1+1)/29"),
    ]
    assert (result.ignored, result.prediction) == (["with"], "neg")


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 0.5, "words": 2, "unknown": "smooth", "drop_commonest": 1},
        {"variant": "binary", "prior": "uniform"},
        {"variant": "bernoulli", "min_count": 2},
        {"variant": "complement"},
    ],
)
def test_steps_sum_to_the_posterior(corpus, settings):
    model, text = NaiveBayes(**settings).fit(*corpus[:2]), "not good good w1 unheard w7 bad"
    result = auditnb.explain(model, text)
    steps = [result.prior, *result.steps]
    assert np.sum([step.logs for step in steps], axis=0) == pytest.approx(result.log_sums)
    assert result.posterior == model.predict_proba([text])[0].tolist()
    for step in steps:
        if "absent" not in step.name:
            assert [
                step.times * math.log(eval(expression)) for expression in step.working
            ] == pytest.approx(step.logs)


def test_a_gaussian_model_shows_its_normals():
    model = NaiveBayes(variant="gaussian").fit({"x": [0, 2, 4, 6]}, list("aabb"))
    (step,) = auditnb.explain(model, columns={"x": "2"}).steps
    assert step.working == ["N(1, 1)", "N(5, 1)"]
    assert step.logs[0] == pytest.approx(-0.5 - math.log(2 * math.pi) / 2)
    assert auditnb.inspect(model).normals["b"]["x"].mean == 5


def test_most_informative_features(reviews):
    telling = auditnb.inspect(NaiveBayes().fit(*reviews), top=1).telling
    assert [
        (feature.feature, feature.count, feature.log_ratio) for (feature,) in telling.values()
    ] == [
        ("and", 2, pytest.approx(math.log((3 / 34) / (1 / 29)))),
        ("the", 2, pytest.approx(math.log((3 / 29) / (1 / 34)))),
    ]


def test_each_class_is_a_unigram_model(reviews):
    model = NaiveBayes(words=2).fit(*reviews)
    result = auditnb.inspect(model, sentences=["no fun, with fun"], samples=100, length=200)
    negative, positive = result.sentences
    assert (negative.probability, positive.probability) == pytest.approx((2 / 34**3, 4 / 29**3))
    assert negative.perplexity == pytest.approx((2 / 34**3) ** (-1 / 3))
    drawn = Counter(" ".join(result.samples["pos"]).split())
    assert (drawn["the"] / 20_000, drawn["no"] / 20_000) == pytest.approx((3 / 29, 1 / 29), 0.15)
    assert result.samples == auditnb.inspect(model, samples=100, length=200).samples


def test_exported_counts_are_scikit_learns(corpus, tmp_path):
    frame = pd.DataFrame({"text": corpus[0], "label": corpus[1]}).query("text != ''")
    paths = {name: tmp_path / f"{name}.csv" for name in ("counts", "bags", "matrix")}
    auditnb.inspect(auditnb.train(frame), data=frame, **paths)
    counts, bags, matrix = (pd.read_csv(path, index_col="feature") for path in paths.values())
    counter = CountVectorizer(analyzer=tokenize)
    expected = counter.fit_transform(frame.text).toarray().T
    assert list(matrix.index) == list(counter.get_feature_names_out())
    assert (matrix.to_numpy() == expected).all()
    assert (bags.pivot(columns="row", values="count").fillna(0).to_numpy() == expected).all()
    assert (counts.count_b == expected[:, frame.label == "b"].sum(axis=1)).all()
