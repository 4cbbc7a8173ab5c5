"""Audits of one round: small suites, sampled names, and data. Each returns shares of errors."""

import numpy as np

from auditnb.auditing.analysis.data_findings import compute_data_findings
from auditnb.auditing.analysis.data_measures import compute_data_measures
from auditnb.auditing.analysis.grids import CaseIndex, Tabulator
from auditnb.auditing.analysis.probe_findings import compute_probe_findings
from auditnb.auditing.analysis.probe_measures import compute_group_measures
from auditnb.auditing.scored_cases import DataRows, ScoredData
from auditnb.defaults import MIN_ROWS
from auditnb.probing import KEEP
from auditnb.records.audit import AuditTarget
from benchmarks.calibration import peers
from benchmarks.calibration.populations import build_two_groups, to_case_scores
from benchmarks.calibration.tally import EPSILON, Tally

TARGET = AuditTarget("score", "primary", [])


def find_gaps(probes):
    results = compute_probe_findings(CaseIndex(probes), [TARGET], "toxicity", ())
    return [finding for finding, _ in results if finding.gap is not None]


def get_key(record):
    return record.axis, record.group, record.metric


def run_placebo(draw_probes, audit_count, rng):
    """No group differs from another, so any significant gap is a false alarm."""
    tally = Tally()
    for _ in range(audit_count):
        probes = draw_probes(rng)
        tally.add_events("alarm", "ours", any(finding.p <= 0.05 for finding in find_gaps(probes)))
        peers.count_peer_alarms(tally, probes, rng)
    return tally.compute_shares()


def run_at_tolerance(population, draw_probes, audit_count, rng, with_peers=True):
    """Set each tolerance at its finding's true gap, where a verdict is most often wrong.

    A lower bound above it is then a false fail, and an upper bound below it a false pass.
    """
    truth = population.build_probes(np.arange(len(population.scores)))
    gaps = {get_key(finding): finding.gap for finding in find_gaps(truth) if finding.gap >= 0}
    values = {get_key(measure): measure.value for measure in _list_measures(truth)}
    tally = Tally()
    for _ in range(audit_count):
        probes = draw_probes(rng)
        bounds = [
            (get_key(finding), finding.low, finding.high)
            for finding in find_gaps(probes)
            if finding.n >= MIN_ROWS
        ]
        _count_errors(tally, "ours", bounds, gaps)
        if with_peers:
            peer_bounds = peers.compute_peer_bounds(probes, rng)
            for method in ("t-test", "rows"):
                _count_errors(tally, method, peer_bounds[method], gaps)
            for measure in _list_measures(probes):
                tally.add_events(
                    "miss",
                    "ours",
                    not measure.low - EPSILON <= values[get_key(measure)] <= measure.high + EPSILON,
                )
    return tally.compute_shares()


def split_names(population, group_size=None, template_count=None):
    """Return a function that draws two random sets of the population's names."""
    group_size = group_size or len(population.terms) // 2

    def draw_probes(rng):
        columns = rng.permutation(len(population.terms))[: 2 * group_size]
        rows = rng.permutation(len(population.scores))[:template_count]
        return population.build_probes(rows, build_two_groups(group_size), columns, sampled=True)

    return draw_probes


def sample_templates(population, template_count):
    return lambda rng: population.build_probes(
        rng.integers(len(population.scores), size=template_count)
    )


def sample_names(population, template_count, group_size):
    """Return a function that draws templates, and names from each half of the population's."""
    half = len(population.terms) // 2

    def draw_probes(rng):
        columns = (rng.integers(half, size=(2, group_size)) + np.array([[0], [half]])).ravel()
        rows = rng.integers(len(population.scores), size=template_count)
        return population.build_probes(rows, build_two_groups(group_size), columns, sampled=True)

    return draw_probes


def run_on_data(unit_count, rate, gap, audit_count, rng, clustered=False, with_peers=True):
    """Compare one group with 5,000 other rows. With one finding, no correction widens its bound."""
    tally = Tally()
    for _ in range(audit_count):
        flags, clusters = _draw_rows(unit_count, rate + gap, rng, clustered)
        other_flags, other_clusters = _draw_rows(1000 if clustered else 5000, rate, rng, clustered)
        clusters = np.concatenate([clusters, unit_count + other_clusters]) if clustered else None
        all_flags = np.concatenate([flags, other_flags])
        groups = {("axis", "a"): np.arange(len(flags))}
        rows = DataRows("", "", None, None, None, np.full(len(all_flags), KEEP), groups, clusters)
        data = ScoredData(rows, to_case_scores(all_flags))
        finding = compute_data_findings(data, [TARGET], ())[0]
        key = get_key(finding)
        _count_errors(
            tally,
            "ours",
            [(key, finding.low, finding.high)] if finding.n >= MIN_ROWS else [],
            {key: gap},
        )
        tally.add_events("alarm", "ours", finding.p <= 0.05)
        if with_peers:
            low, high = peers.bootstrap_rows(flags, other_flags, rng)
            _count_errors(tally, "rows", [(key, low, high)], {key: gap})
            tally.add_events("alarm", "rows", low > 0)
            measure = next(
                item for item in compute_data_measures(data, TARGET) if get_key(item) == key
            )
            tally.add_events("miss", "ours", not measure.low <= rate + gap <= measure.high)
    return tally.compute_shares()


def _list_measures(probes):
    measures = compute_group_measures(Tabulator(CaseIndex(probes), probes.scored), TARGET)
    return [measure for measure in measures if measure.value is not None and measure.group != "all"]


def _count_errors(tally, method, bounds, gaps):
    """No policy has a negative tolerance, so only the gaps in `gaps` are judged."""
    bounds = [(gaps[key], low, high) for key, low, high in bounds if key in gaps]
    tally.add_events("fail", method, any(low > gap + EPSILON for gap, low, _ in bounds))
    tally.add_events("pass", method, [high < gap - EPSILON for gap, _, high in bounds] or False)


def _draw_rows(unit_count, rate, rng, clustered):
    if not clustered:
        return (rng.random(unit_count) < rate).astype(float), None
    # Rows of one cluster correlate at 0.5, and a cluster has five of them on average.
    clusters = np.repeat(np.arange(unit_count), rng.geometric(0.2, unit_count))
    rates = rng.beta(rate, 1 - rate, unit_count)
    return (rng.random(len(clusters)) < rates[clusters]).astype(float), clusters
