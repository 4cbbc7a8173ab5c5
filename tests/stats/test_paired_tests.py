import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from auditnb.stats.paired_tests import (
    METRICS,
    Metric,
    Outcomes,
    run_paired_bootstrap,
    run_randomisation_test,
)


def simulate_outcomes(truth, skill, rng, classes=3):
    scores = np.exp(rng.normal(size=(len(truth), classes)) + skill * np.eye(classes)[truth])
    return Outcomes(classes, truth, scores.argmax(axis=1), scores / scores.sum(axis=1)[:, None])


def build_outcomes(answers):
    is_correct = np.array(list(answers)) == "1"
    return Outcomes(2, np.ones(len(is_correct), int), is_correct.astype(int))


def test_the_known_example_keeps_its_ties():
    a, b, rng = build_outcomes("1111111000"), build_outcomes("1110000110"), np.random.default_rng(0)
    for first, second in ((a, b), (b, a)):
        result = run_paired_bootstrap(first, second, Metric("accuracy"), 400_000, rng)
        assert result.p == pytest.approx(0.268, abs=0.003)
    exact = stats.binomtest(4, 6).pvalue
    assert run_randomisation_test(a, b, Metric("accuracy"), 400_000, rng) == pytest.approx(
        exact, 0.01
    )


@pytest.mark.parametrize("name", METRICS)
def test_a_system_against_itself_gives_one(name):
    rng = np.random.default_rng(0)
    outcomes, metric = simulate_outcomes(rng.integers(3, size=50), 1, rng), Metric(name, of_class=1)
    result = run_paired_bootstrap(outcomes, outcomes, metric, 200, rng)
    assert (result.p, result.low, result.high) == (1, 0, 0)
    assert run_randomisation_test(outcomes, outcomes, metric, 200, rng) == 1


@pytest.mark.parametrize("classes", [2, 3])
def test_metrics_of_probabilities_are_scikit_learns(classes):
    rng = np.random.default_rng(0)
    outcomes = simulate_outcomes(rng.integers(classes, size=200), 1, rng, classes)
    scores = outcomes.probabilities[:, 1] if classes == 2 else outcomes.probabilities
    assert [
        Metric(name).compute_value(outcomes) for name in ("auc", "log_loss", "brier")
    ] == pytest.approx(
        [
            metrics.roc_auc_score(outcomes.truth, scores, multi_class="ovr"),
            metrics.log_loss(outcomes.truth, scores),
            metrics.brier_score_loss(outcomes.truth, scores),
        ]
    )


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05], [0.95, 0.05], [0.35, 0.65], [0.35, 0.65]])
    outcomes = Outcomes(2, np.array([0, 1, 1, 1]), np.array([0, 0, 1, 1]), probabilities)
    assert Metric("calibration_error").compute_value(outcomes) == pytest.approx((0.45 + 0.35) / 2)


@pytest.mark.parametrize("name", ["macro_f1", "auc", "log_loss"])
def test_equal_to_scipys_resampling_of_rows(name):
    rng = np.random.default_rng(1)
    truth = rng.integers(3, size=120)
    a, b, metric = (
        simulate_outcomes(truth, 1.3, rng),
        simulate_outcomes(truth, 1, rng),
        Metric(name),
    )
    both = Outcomes(
        3,
        np.tile(truth, 2),
        np.concatenate([a.predicted, b.predicted]),
        np.concatenate([a.probabilities, b.probabilities]),
    )

    def compute_difference(first, second):
        return metric.compute_value(both[first.astype(int)]) - metric.compute_value(
            both[second.astype(int)]
        )

    rows, options = (np.arange(120), np.arange(120, 240)), {"n_resamples": 2000, "rng": rng}
    expected = stats.bootstrap(
        rows, compute_difference, paired=True, method="percentile", **options
    )
    actual = run_paired_bootstrap(a, b, metric, 5000, rng)
    assert (actual.low, actual.high) == pytest.approx(
        expected.confidence_interval, abs=0.25 * expected.standard_error
    )
    permuted = stats.permutation_test(
        rows, compute_difference, permutation_type="samples", **options
    )
    assert run_randomisation_test(a, b, metric, 5000, rng) == pytest.approx(
        permuted.pvalue, abs=0.05
    )


def test_false_positive_rate_is_nominal():
    rng, false_positive_count = np.random.default_rng(0), 0
    for _ in range(600):
        truth = rng.integers(3, size=100)
        pair = simulate_outcomes(truth, 1, rng), simulate_outcomes(truth, 1, rng)
        false_positive_count += run_randomisation_test(*pair, Metric(), 199, rng) <= 0.05
    assert stats.binomtest(false_positive_count, 600, 0.05).pvalue > 0.01
