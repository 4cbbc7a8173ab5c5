import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from auditnb.stats.calibration import WeightedAuc, compute_class_log_odds, compute_roc_curve
from auditnb.stats.classification import bootstrap_metrics


def test_the_known_confusion_matrix():
    by_prediction = np.array([[8, 10, 1], [5, 60, 50], [3, 30, 200]])
    result = bootstrap_metrics(by_prediction.T, 1, np.random.default_rng(0))
    assert result["precision"][0].round(2).tolist() == [0.42, 0.52, 0.86]
    assert result["macro_precision"][0].round(2) == 0.60
    assert result["micro_precision"][0].round(2) == 0.73


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30),
    st.sampled_from([0.5, 1, 2]),
)
def test_equal_to_scikit_learn_where_classes_are_missing_too(pairs, beta):
    truth, predicted = np.array(pairs).T
    confusion = metrics.confusion_matrix(truth, predicted, labels=range(4))
    result = bootstrap_metrics(confusion, beta, np.random.default_rng(0))
    for average in (None, "macro", "micro"):
        expected = metrics.precision_recall_fscore_support(
            truth, predicted, beta=beta, labels=range(4), average=average, zero_division=np.nan
        )
        for name, reference in zip(("precision", "recall", "f1"), expected, strict=False):
            value, low, high = result[f"{average}_{name}" if average else name]
            np.testing.assert_allclose(value, reference)
            assert (np.isnan(low) == np.isnan(value)).all()
            assert not ((low > value) | (high < value)).any()


def test_no_mistakes_in_a_few_rows_is_not_certainty():
    result = bootstrap_metrics(np.diag([5, 5]), 1, np.random.default_rng(0))
    assert all((low < 0.85).all() and (high == 1).all() for _, low, high in result.values())


@pytest.mark.parametrize("rows", [40, 400])
def test_intervals_cover_the_truth(rows):
    rng = np.random.default_rng(0)
    proportions = np.array([[0.55, 0.04, 0.01], [0.05, 0.2, 0.03], [0.02, 0.02, 0.08]])
    truth = bootstrap_metrics((proportions * 10_000).round().astype(int), 1, rng)
    runs = [
        bootstrap_metrics(rng.multinomial(rows, proportions.ravel()).reshape(3, 3), 1, rng)
        for _ in range(200)
    ]
    for name in ("accuracy", "macro_f1", "recall", "f1"):
        value = truth[name][0]
        covered = np.mean([(run[name][1] <= value) & (value <= run[name][2]) for run in runs])
        assert 0.91 <= covered <= 0.99, name


def test_weighted_auc_and_the_curve_with_ties():
    rng = np.random.default_rng(0)
    positive = rng.random(200) < 0.3
    scores, weights = (positive + rng.normal(size=200)).round(), rng.random((3, 200))
    expected = [metrics.roc_auc_score(positive, scores, sample_weight=row) for row in weights]
    assert WeightedAuc(scores, positive)(weights) == pytest.approx(expected)
    fpr, tpr = compute_roc_curve(np.sort(scores[positive]), np.sort(scores[~positive]))
    assert metrics.auc(fpr, tpr) == pytest.approx(metrics.roc_auc_score(positive, scores))


def test_probabilities_that_round_to_one_keep_their_order():
    assert (
        np.diff(compute_class_log_odds(np.array([[1e-20, 1], [1e-30, 1], [0, 1]]), 1)) > 0
    ).all()
