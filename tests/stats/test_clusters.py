"""The shortcuts for clustered rows agree with a computation over every row."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from auditnb.stats.auc import Ranking, SortedScores, estimate_auc
from auditnb.stats.mean_bounds import estimate_mean, estimate_sample_means
from auditnb.stats.rates import Rate, build_row_sample


def get_bounds(estimate):
    return estimate.compute_lower_bound(0.025).item(), estimate.compute_upper_bound(0.025).item()


@pytest.mark.parametrize("seed", range(5))
def test_rate_outside_a_group_equals_the_mean_of_the_other_rows(seed):
    rng = np.random.default_rng(seed)
    clusters, outcomes = rng.integers(80, size=400), rng.choice([0, 0, 1, np.nan], 400)
    is_member = (rng.random(400) < 0.2) | (clusters < 5)
    estimate, row_count = Rate(outcomes, clusters).estimate_outside([np.flatnonzero(is_member)])
    is_other = ~is_member & ~np.isnan(outcomes)
    expected = estimate_sample_means([build_row_sample(outcomes[is_other], clusters[is_other])])
    assert (row_count, estimate.value) == (is_other.sum(), pytest.approx(outcomes[is_other].mean()))
    assert get_bounds(estimate) == pytest.approx(get_bounds(expected))


@pytest.mark.parametrize("correlation", [0, 0.95])
def test_a_large_background_barely_changes_an_auc_interval(correlation):
    rng = np.random.default_rng(0)
    clusters = rng.integers(2000, size=10_000)
    classes, rows = clusters % 2, np.arange(200)
    shared, own = rng.normal(size=2000)[clusters], rng.normal(size=10_000)
    scores = classes + correlation**0.5 * shared + (1 - correlation) ** 0.5 * own
    positives, negatives = rows[classes[rows] == 1], 200 + np.flatnonzero(classes[200:] == 0)
    estimate = Ranking(scores, classes, clusters).estimate_groups([rows])["bnsp_auc"]
    selected = np.concatenate([positives, negatives])
    assert estimate.value == pytest.approx(roc_auc_score(classes[selected], scores[selected]))
    expected = estimate_auc(
        *(SortedScores.from_rows(scores, clusters, part) for part in (positives, negatives))
    )
    assert 0.995 < np.diff(get_bounds(estimate)) / np.diff(get_bounds(expected)) < 1.05


def test_binning_a_large_sample_keeps_its_mean_and_bounds():
    values = np.random.default_rng(0).beta(0.05, 20, 200_000)
    sample, expected = build_row_sample(values, None), estimate_mean(values, 0, 1)
    estimate = estimate_sample_means([sample])
    assert len(sample.values) < len(values) / 3
    assert estimate.value == pytest.approx(values.mean(), rel=1e-12)
    assert np.diff(get_bounds(estimate)) == pytest.approx(np.diff(get_bounds(expected)), rel=1e-3)
