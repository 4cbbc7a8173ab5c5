import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import auditnb
from auditnb import AuditnbError, NaiveBayes
from auditnb.bayes.estimator import read_inputs
from auditnb.bayes.inputs import build_examples
from auditnb.evaluation.crossval import assign_folds, predict_held_out


def run_cross_validation(model, data, labels, weights=None):
    examples = build_examples(read_inputs(model.build_settings(), data), labels, weights)
    folds = assign_folds(examples, 5, np.random.default_rng(0))
    return folds, predict_held_out(model.build_settings(), examples, folds)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"variant": "binary", "words": 2, "min_count": 2, "unknown": "smooth"},
        {"variant": "bernoulli", "drop_commonest": 3, "max_vocabulary": 20},
        {"variant": "complement", "chars": 2},
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_subtracting_a_fold_equals_training_without_it(comments, settings, weighted):
    weights = np.random.default_rng(0).choice([0, 0.13, 1.71], 600) if weighted else np.ones(600)
    folds, result = run_cross_validation(
        NaiveBayes(**settings), comments.text, comments.label, weights
    )
    expected = cross_val_predict(
        NaiveBayes(**settings),
        comments.text,
        comments.label,
        cv=PredefinedSplit(folds),
        method="predict_proba",
        params={"sample_weight": weights},
    )
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


def test_gaussian_folds_are_scikit_learns():
    rows, labels = load_wine(return_X_y=True)
    folds, result = run_cross_validation(NaiveBayes(variant="gaussian"), rows, labels)
    cv = PredefinedSplit(folds)
    expected = cross_val_predict(GaussianNB(), rows, labels, cv=cv, method="predict_proba")
    np.testing.assert_allclose(result, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("prior", ["learned", "uniform"])
def test_a_class_missing_from_a_folds_model_has_probability_zero(prior):
    texts = [f"text {number}" for number in range(10)]
    _, result = run_cross_validation(NaiveBayes(prior=prior), texts, ["rare"] + ["usual"] * 9)
    assert result[0].tolist() == [0, 1]
    assert result.sum(axis=1) == pytest.approx(1)


def test_duplicate_texts_do_not_leak_across_folds():
    labels = np.random.default_rng(0).choice(["a", "b"], 300)
    frames = [
        pd.DataFrame({"text": [form.format(row) for row in range(300)], "label": labels})
        for form in ("é own{}", " É\tOWN{}", "é  own{}")
    ]
    assert auditnb.crossval(pd.concat(frames)).accuracy < 0.6


def test_a_search_reports_and_saves_its_best(comments, tmp_path):
    search = {"alpha": [1e6, 0.5], "words": [1, (2, 2)]}
    result = auditnb.crossval(comments, search=search, save=tmp_path / "best.nb", folds=4)
    for trial in result.trials:
        assert trial.value == auditnb.crossval(comments, folds=4, **trial.settings).macro_f1
    assert result.macro_f1 == max(trial.value for trial in result.trials)
    assert (
        NaiveBayes.load(tmp_path / "best.nb").digest
        == auditnb.train(comments, **result.best).digest
    )
    assert "optimistic" in result.notes[-1]


def test_a_dev_file_is_held_out_and_never_trained_on(comments, tmp_path):
    train, dev = comments[:400], comments[400:]
    result = auditnb.crossval(train, dev=dev, save=tmp_path / "best.nb")
    expected = auditnb.evaluate(auditnb.train(train), dev)
    assert (result.confusion, result.mistakes) == (expected.confusion, expected.mistakes)
    assert result.rows.used == result.documents
    assert NaiveBayes.load(tmp_path / "best.nb").digest == auditnb.train(train).digest


def test_more_folds_than_texts(comments):
    with pytest.raises(AuditnbError, match="`folds`"):
        auditnb.crossval(comments[:5])
