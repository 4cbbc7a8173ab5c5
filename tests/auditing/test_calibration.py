"""The quick, seeded part of benchmarks/calibration."""

import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from scipy import stats
from scipy.special import expit

from auditnb.auditing.scored_cases import ScoredProbes
from auditnb.probing import load_suite
from auditnb.probing.suites.expansion import design_suite
from auditnb.stats.sequential import FAIL_SHARES, PASS_SHARES
from benchmarks.calibration import peers, populations, rounds, single_round


def assert_within_five_percent(share, trial_count):
    """Allow for the simulation's own error, at 97.5%: on 2,000 trials, the limit is 6.0%."""
    assert share * trial_count <= stats.binom.ppf(0.975, trial_count, 0.05)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def simulator(small_suite, rng):
    return rounds.Simulator(
        [load_suite(small_suite)], populations.generate_noisy_population(rng, 8), rng
    )


def test_the_rounds_share_each_error_rate():
    assert sum(FAIL_SHARES) == sum(PASS_SHARES) == pytest.approx(1)


def test_a_random_effect_for_each_name_raises_few_alarms(rng):
    cases = design_suite(load_suite("names"), "toxicity", 0).cases

    def draw_probes(rng):
        base = rng.normal(-2, 2, cases.template.max() + 1)[cases.template] + 4 * cases.expected
        effects = rng.normal(0, 0.7, len(cases.terms))[cases.term]
        return ScoredProbes(cases, populations.to_case_scores(expit(base + effects)))

    shares = single_round.run_placebo(draw_probes, 100, rng)
    assert shares["alarm", "ours"] <= 0.05
    assert shares["alarm", "t-test"] > 0.5


def test_a_skewed_gap_at_the_tolerance(rng):
    results = []
    for shape in ("skewed", "saturated", "rare flips"):
        population = populations.generate_skewed_population(shape, rng, size=10_000)
        for template_count in (12, 160):
            draw_probes = single_round.sample_templates(population, template_count)
            results.append(
                single_round.run_at_tolerance(population, draw_probes, 334, rng, with_peers=False)
            )
    for error in ("fail", "pass"):
        assert_within_five_percent(np.mean([shares[error, "ours"] for shares in results]), 2004)
        assert_within_five_percent(max(shares[error, "ours"] for shares in results), 334)


def test_a_gap_in_data_at_the_tolerance(rng):
    results = [
        single_round.run_on_data(unit_count, rate, 0.05, 334, rng, clustered, with_peers=False)
        for unit_count, clustered in [(38, False), (500, False), (30, True)]
        for rate in (0.001, 0.2)
    ]
    for error in ("fail", "pass"):
        assert_within_five_percent(np.mean([shares[error, "ours"] for shares in results]), 2004)
        assert max(shares[error, "ours"] for shares in results) * 334 <= stats.binom.ppf(
            0.99, 334, 0.05
        )


def test_intervals_cover_the_true_values(rng):
    population = populations.generate_skewed_population("saturated", rng, size=10_000)
    shares = single_round.run_at_tolerance(
        population, single_round.sample_templates(population, 160), 120, rng
    )
    assert shares["miss", "ours"] <= 0.05
    assert_within_five_percent(
        single_round.run_on_data(500, 0.2, 0.05, 150, rng)["miss", "ours"], 150
    )


@pytest.mark.parametrize("metric", ["score_shift", "fpr"])
def test_audits_in_rounds_at_the_tolerance(simulator, metric):
    shares = rounds.run_at_tolerance(simulator, metric, 40)
    assert shares["fail", "ours"] <= 0.05
    assert shares["pass", "ours"] <= 0.05


def test_a_ten_point_gap_fails(simulator, rng):
    assert rounds.run_power(simulator, "fpr", 0.1, 30, rng) >= 0.9


def test_three_times_the_tolerance_fails(simulator, rng):
    assert rounds.run_power(simulator, "score_shift", 0.06, 20, rng) >= 0.9


def test_the_peers_are_the_real_methods(rng):
    differences = rng.normal(0.1, 1, 30)
    expected = stats.ttest_1samp(differences, 0).confidence_interval(0.9)
    assert peers.compute_t_bounds(differences) == pytest.approx(expected)

    first, second = rng.random(200) < 0.4, rng.random(300) < 0.1
    flags = np.concatenate([first, second])
    frame = MetricFrame(
        metrics=selection_rate,
        y_true=flags,
        y_pred=flags,
        sensitive_features=np.repeat(["a", "b"], [200, 300]),
        n_boot=400,
        ci_quantiles=[0.05, 0.95],
        random_state=0,
    )
    assert peers.bootstrap_rows(first, second, rng) == pytest.approx(
        frame.difference_ci(), abs=0.012
    )
