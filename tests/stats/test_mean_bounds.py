import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from auditnb.stats.mean_bounds import (
    Sample,
    bound_unseen_share,
    estimate_mean,
    estimate_sample_means,
)


def estimate_rate(successes, trials):
    return estimate_mean([0, 1], 0, 1, counts=[trials - successes, successes])


@pytest.mark.parametrize("trials", [1, 5, 38, 160, 5000, 2_000_000])
@pytest.mark.parametrize("alpha", [0.05, 0.025, 1e-5])
def test_rates_get_the_clopper_pearson_bounds(trials, alpha):
    for successes in {0, 1, min(3, trials), trials // 2, trials - 1, trials}:
        exact = stats.binomtest(successes, trials).proportion_ci(1 - 2 * alpha)
        estimate, share = estimate_rate(successes, trials), successes / trials
        assert estimate.compute_upper_bound(alpha)[0] - share == pytest.approx(
            exact.high - share, rel=0.01
        )
        assert share - estimate.compute_lower_bound(alpha)[0] == pytest.approx(
            share - exact.low, rel=0.01
        )


@pytest.mark.parametrize(("flips", "required_count"), [(0, 59), (1, 93), (3, 153)])
def test_templates_needed_to_bound_a_rate_at_five_percent(flips, required_count):
    assert (
        estimate_rate(flips, required_count + 1).compute_upper_bound(0.05)[0]
        < 0.05
        < estimate_rate(flips, required_count - 1).compute_upper_bound(0.05)[0]
    )


@pytest.mark.parametrize("units", [8, 160])
def test_the_formula_is_the_limit_of_real_draws(units):
    rng = np.random.default_rng(1)
    values = rng.beta(0.2, 3, units) - rng.beta(0.1, 5, units)
    weights = rng.dirichlet(np.ones(units + 1), 100_000)
    estimate = estimate_mean(values, -1, 1)
    for alpha in (0.05, 0.005):
        high = np.quantile(weights @ [*values, 1], 1 - alpha)
        low = np.quantile(weights @ [*values, -1], alpha)
        assert estimate.compute_upper_bound(alpha)[0] == pytest.approx(
            high, abs=0.02 * (high - low)
        )
        assert estimate.compute_lower_bound(alpha)[0] == pytest.approx(low, abs=0.02 * (high - low))


def test_large_samples_get_the_t_interval():
    values = np.random.default_rng(2).normal(3, 2, 20_000)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    estimate = estimate_mean(values, values.min(), values.max())
    assert estimate.compute_lower_bound(0.025)[0] == pytest.approx(expected.low, abs=1e-3)
    assert estimate.compute_upper_bound(0.025)[0] == pytest.approx(expected.high, abs=1e-3)


def test_signs_get_the_sign_test():
    p = estimate_mean([-1, 1], -1, 1, counts=[6, 18]).compute_p_positive()[0]
    assert p == pytest.approx(stats.binomtest(18, 24, alternative="greater").pvalue, rel=0.02)


def test_no_difference_has_a_p_value_of_one():
    assert estimate_mean(np.zeros(50), 0, 0).compute_p_positive()[0] == 1
    assert (estimate_rate(4, 40) - estimate_rate(4, 40)).compute_p_positive()[0] == 1


def test_missing_units_are_passed_over():
    estimate = estimate_mean([[0, 1, np.nan, 1], [np.nan] * 4], 0, 1)
    assert estimate.compute_upper_bound(0.05)[0] == pytest.approx(
        estimate_rate(2, 3).compute_upper_bound(0.05)[0]
    )
    assert np.isnan(estimate.compute_upper_bound(0.05)[1])


def test_the_rule_of_three():
    assert bound_unseen_share(1000, 0.05) == pytest.approx(3 / 1000, rel=0.01)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_bounds_nest_and_stay_in_range(values):
    estimate = estimate_mean(values, 0, 1)
    bounds = [
        estimate.compute_lower_bound(1e-4),
        estimate.compute_lower_bound(0.05),
        estimate.value,
    ]
    bounds += [estimate.compute_upper_bound(0.05), estimate.compute_upper_bound(1e-4)]
    assert np.all(np.diff([0, *np.concatenate(bounds), 1]) >= -1e-9)


def test_a_samples_bounds_do_not_depend_on_the_others_in_its_batch():
    rng = np.random.default_rng(3)
    tables = [rng.beta(0.1, 30, 9000), rng.random(3), np.zeros(0), np.ones(40), rng.random(700)]
    batch = estimate_sample_means([Sample(values, np.ones(len(values))) for values in tables])
    for row, values in enumerate(tables):
        expected = estimate_mean(values, 0, 1)
        for name in ("value", "above", "below"):
            np.testing.assert_allclose(
                getattr(batch, name)[row], getattr(expected, name)[0], rtol=1e-4, atol=1e-12
            )
