import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.datasets import load_iris, load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

from auditnb import AuditnbError, NaiveBayes
from auditnb.bayes import limits, text_variant
from auditnb.text import tokenize

SKLEARN_CLASSES = {
    "multinomial": naive_bayes.MultinomialNB,
    "binary": naive_bayes.MultinomialNB,
    "bernoulli": naive_bayes.BernoulliNB,
    "complement": naive_bayes.ComplementNB,
}
SETTINGS_CASES = [
    {},
    {"variant": "binary", "words": 2, "negation": True, "unknown": "smooth"},
    {"variant": "bernoulli", "min_count": 2, "stop_words": "english"},
    {"variant": "complement", "words": 1, "chars": (2, 3), "max_vocabulary": 200},
    {"drop_commonest": 3, "rules": [{"name": "praise", "phrases": ["good", "not bad"]}]},
]


def build_sklearn_pipeline(variant="multinomial", vectorizer=None, **settings):
    counter = CountVectorizer(
        tokenizer=tokenize, token_pattern=None, binary=variant == "binary", **(vectorizer or {})
    )
    return make_pipeline(counter, SKLEARN_CLASSES[variant](**settings))


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("variant", SKLEARN_CLASSES)
@pytest.mark.parametrize("alpha", [1, 0.05])
@pytest.mark.parametrize("prior", ["learned", "uniform"])
@pytest.mark.parametrize("weighted", [False, True])
def test_equal_to_scikit_learn(corpus, variant, alpha, prior, weighted):
    texts, labels, weights = corpus
    weights = weights[:300] if weighted else None
    actual = NaiveBayes(alpha, variant=variant, prior=prior).fit(texts[:300], labels[:300], weights)
    expected = build_sklearn_pipeline(variant, alpha=alpha, fit_prior=prior == "learned")
    expected.fit(texts[:300], labels[:300], **{f"{expected.steps[1][0]}__sample_weight": weights})
    assert_close(actual.predict_proba(texts), expected.predict_proba(texts))
    assert_array_equal(actual.classes_, expected.classes_)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("prior", ["learned", "uniform"])
def test_gaussian_equal_to_scikit_learn(weighted, prior):
    rows, labels = load_wine(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(rows)) if weighted else None
    actual = NaiveBayes(variant="gaussian", prior=prior).fit(rows, labels, weights)
    expected = naive_bayes.GaussianNB(priors=[1 / 3] * 3 if prior == "uniform" else None)
    assert_close(
        actual.predict_proba(rows), expected.fit(rows, labels, weights).predict_proba(rows)
    )


def test_gaussian_partial_fit_and_column_order(tmp_path):
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    model = NaiveBayes(variant="gaussian")
    for start in range(0, 150, 40):
        model.partial_fit(frame[start : start + 40], labels[start : start + 40])
    model.save(tmp_path / "iris.nb")
    assert_close(
        NaiveBayes.load(tmp_path / "iris.nb").predict_proba(frame.iloc[:, ::-1]),
        naive_bayes.GaussianNB().fit(frame, labels).predict_proba(frame),
    )


@pytest.mark.parametrize("settings", SETTINGS_CASES)
def test_a_score_is_the_same_in_any_batch_and_after_loading(
    corpus, settings, tmp_path, monkeypatch
):
    texts, labels, _ = corpus
    model = NaiveBayes(**settings).fit(texts[:300], labels[:300])
    expected = model.predict_proba(texts)
    assert_array_equal(model.predict_proba(texts[::-1])[::-1], expected)
    assert_array_equal([model.predict_proba([text])[0] for text in texts[-40:]], expected[-40:])
    model.save(tmp_path / "model.nb")
    monkeypatch.setattr(text_variant, "_BLOCK_BYTES", 3000)
    assert_array_equal(NaiveBayes.load(tmp_path / "model.nb").predict_proba(texts), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(texts), expected)


def test_a_score_is_the_same_in_any_batch_with_many_classes(corpus):
    texts = corpus[0]
    model = NaiveBayes().fit(texts, np.arange(len(texts)) % 37)
    assert_array_equal([model.predict_proba([t])[0] for t in texts], model.predict_proba(texts))


@pytest.mark.parametrize("settings", SETTINGS_CASES)
def test_model_file_is_independent_of_batching_and_row_order(
    corpus, settings, tmp_path, monkeypatch
):
    texts, labels, _ = corpus
    NaiveBayes(**settings).fit(texts, labels).save(tmp_path / "whole.nb")
    NaiveBayes(**settings).fit(texts[:100], labels[:100]).save(tmp_path / "start.nb")
    added = NaiveBayes.load(tmp_path / "start.nb").partial_fit(texts[100:], labels[100:])
    added.save(tmp_path / "added.nb")
    monkeypatch.setattr(text_variant, "_BLOCK_BYTES", 3000)
    NaiveBayes(**settings).fit(texts[::-1], labels[::-1]).save(tmp_path / "blocks.nb")
    files = {(tmp_path / f"{name}.nb").read_bytes() for name in ("whole", "added", "blocks")}
    assert len(files) == 1


def test_a_weight_counts_as_repeats_and_zero_as_absence():
    weighted = NaiveBayes().fit(["a b", "b c", "d", "e"], list("xyxz"), [2, 1, 0, 0])
    assert weighted.digest == NaiveBayes().fit(["a b", "a b", "b c"], list("xxy")).digest


def test_vocabulary_limits(corpus):
    texts, labels, _ = corpus
    totals = pd.Series([word for text in texts for word in tokenize(text)]).value_counts()
    totals = totals.sort_index().sort_values(ascending=False, kind="stable")
    for settings, vocabulary in [
        ({"min_count": 3}, totals[totals >= 3]),
        ({"max_vocabulary": 40}, totals[:40]),
        ({"drop_commonest": 5, "max_vocabulary": 40}, totals[5:45]),
    ]:
        expected = build_sklearn_pipeline(vectorizer={"vocabulary": list(vocabulary.index)}).fit(
            texts, labels
        )
        actual = NaiveBayes(**settings).fit(texts, labels)
        assert_close(actual.predict_proba(texts), expected.predict_proba(texts))


def test_a_smoothed_unknown_word_is_one_more_entry_with_no_count(reviews):
    model = NaiveBayes(unknown="smooth").fit(*reviews)
    joint = np.array([3 / 5 * 4 / 35**4, 2 / 5 * 2 / 30**4])
    assert_close(model.predict_proba(["predictable with no fun"])[0], joint / joint.sum())


def test_scikit_learns_tools_accept_it(corpus):
    texts, labels, _ = corpus
    numbers = np.array(["abc".index(label) * 5 for label in labels])
    for scoring in (None, "neg_log_loss", "f1_macro"):
        assert_close(
            cross_val_score(NaiveBayes(), texts, numbers, scoring=scoring),
            cross_val_score(build_sklearn_pipeline(), texts, numbers, scoring=scoring),
        )
    alphas = np.array([0.01, 1, 10])
    actual = GridSearchCV(NaiveBayes(), {"alpha": alphas}).fit(pd.Series(texts), labels)
    expected = GridSearchCV(build_sklearn_pipeline(), {"multinomialnb__alpha": alphas}).fit(
        texts, labels
    )
    assert_close(actual.cv_results_["mean_test_score"], expected.cv_results_["mean_test_score"])


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        np.array,
        pd.Series,
        lambda values: pd.Series(values, dtype=object),
        lambda values: pd.Series(values, dtype="category"),
        pa.array,
        lambda values: pa.array(values).dictionary_encode(),
        lambda values: pa.chunked_array([values[:2], values[2:]]),
    ],
)
def test_texts_and_labels_come_in_any_container(reviews, container):
    assert NaiveBayes().fit(*map(container, reviews)).digest == NaiveBayes().fit(*reviews).digest


def test_unseen_word_gives_zero_probability_without_smoothing(reviews):
    model = NaiveBayes(alpha=0).fit(*reviews)
    assert model.predict_proba(["very fun", ""]).tolist() == [[0, 1], pytest.approx([0.6, 0.4])]
    with pytest.raises(AuditnbError, match='every class gives "no fun" a probability of 0'):
        model.predict(["no fun"])


def test_a_long_text_does_not_underflow(reviews):
    assert NaiveBayes().fit(*reviews).predict_proba(["fun " * 100_000]).tolist() == [[0, 1]]


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, (["a", "b"], ["x", "x"]), 'only the class "x"'),
        ({}, ([], []), "no examples"),
        ({}, (["!", ""], ["x", "y"]), "no features"),
        ({}, (["a", None], ["x", "y"]), "Text 2 is None"),
        ({}, (pd.Series(["a", None]), ["x", "y"]), "Text 2 is"),
        ({}, ("ab", ["x", "y"]), "list of texts"),
        ({}, (["a", "b"], ["x"]), "2 texts and 1 labels"),
        ({}, (["a", "b"], [1, np.nan]), "A label is nan"),
        ({}, (["a", "b"], ["x", "y"], [1, -1]), "one weight"),
        ({}, (["a"] * 1001, range(1001)), "more than 1,000 different labels"),
        ({}, (["a" * (limits.MAX_TEXT_BYTES + 1), "b"], ["x", "y"]), "limit of 20 MB"),
        ({"alpha": -1}, (["a", "b"], ["x", "y"]), "alpha"),
        ({"alpha": float("nan")}, (["a", "b"], ["x", "y"]), "alpha"),
        ({"alpha": 0, "variant": "bernoulli"}, (["a", "b"], ["x", "y"]), "alpha above 0"),
        ({"variant": "multinomal"}, (["a", "b"], ["x", "y"]), "multinomal"),
        ({"words": (3, 2)}, (["a", "b"], ["x", "y"]), "shorter length"),
        ({"variant": "gaussian"}, (["a", "b"], ["x", "y"]), "rows of numbers"),
        ({"variant": "gaussian"}, ([[1], [np.nan]], ["x", "y"]), "empty or infinite"),
        ({"variant": "gaussian"}, ([[1], [1]], ["x", "y"]), "one value throughout"),
        ({"rules": [{"name": "a", "column": "to"}]}, (["a", "b"], ["x", "y"]), "other columns"),
    ],
)
def test_invalid_training_input_raises(settings, arguments, message):
    with pytest.raises(AuditnbError, match=message):
        NaiveBayes(**settings).fit(*arguments)


def test_too_large_a_model_is_refused_before_it_is_built():
    texts = [" ".join(f"w{row}x{word}" for word in range(300)) for row in range(1000)]
    with pytest.raises(AuditnbError, match="limit of 2 GB"):
        NaiveBayes(words=10).fit(texts, range(1000))


def test_data_cannot_be_added_under_other_features(reviews):
    with pytest.raises(AuditnbError, match=r"`words` \(1, 2\): the model was fitted with \(1, 1\)"):
        NaiveBayes().fit(*reviews).set_params(words=2).partial_fit(*reviews)
