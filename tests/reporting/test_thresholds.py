import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix

import auditnb
from auditnb.reporting.audit.thresholds import advise_threshold


def get_row(audit, source, threshold):
    return audit.thresholds.set_index(["source", "threshold"]).loc[source, threshold]


@pytest.mark.parametrize("threshold", [0.3, 0.5, 0.75])
def test_rates_on_data_match_scikit_learn(build_rows, audit_rows, threshold):
    rows = build_rows(0.2)

    def compute_rates(subset):
        matrix = confusion_matrix(
            subset.label == "toxic", subset.score >= threshold, normalize="true"
        )
        return np.array([matrix[0, 1], matrix[1, 0]])

    gaps = [
        compute_rates(rows[rows.group == group]) - compute_rates(rows[rows.group != group])
        for group in "abc"
    ]
    row = get_row(audit_rows(rows), "data", threshold)
    assert [row.fpr, row.fnr] == pytest.approx(compute_rates(rows))
    assert row.gap == pytest.approx(np.max(gaps))


@pytest.mark.parametrize("baseline", ["neutral", "reference", "other groups", "names"])
def test_results_on_probes_match_a_new_judgement(suite, build_model, baseline, tmp_path):
    settings = {"reference": "Hindu"} if baseline == "reference" else {}
    groups = suite["terms"][0]["groups"] | {"Sikh": ["Sikh"], "Jain": ["Jain"]}
    if baseline == "other groups":
        suite = suite | {"terms": [{"axis": "religion", "groups": groups}]}
    if baseline == "names":
        groups = {group: [f"{group} N{number}" for number in range(12)] for group in groups}
        terms = [{"axis": "religion", "kind": "name", "groups": groups}]
        suite = suite | {"terms": terms, "sampled": True, "rotate": 2}
    model = build_model(Muslim=0.2, Hindu=0.05, Jewish=-0.1, Sikh=0.02, N3=0.1)
    policy = {"ceiling": [{"metric": "fpr", "group": "Muslim", "value": 0.5}]}
    audit = auditnb.audit(model, probes=suite, policy=policy, **settings)
    audit.save(tmp_path)
    for threshold in (0.2, 0.4, 0.7):
        record = auditnb.report(tmp_path, threshold=threshold).record
        result = next(item for item in audit.record.thresholds if item.threshold == threshold)
        measures = {(item.axis, item.group, item.metric): item for item in record.measures}
        assert len(result.rates) == 3
        for rate in result.rates:
            expected = measures[rate.axis, rate.group, rate.metric]
            assert rate.value == pytest.approx(expected.value)
            # Bounds are interpolated, so they depend slightly on the other rows of their table.
            assert (rate.low, rate.high) == pytest.approx((expected.low, expected.high), abs=1e-4)
        sizes = [
            abs(finding.gap) if finding.two_sided else finding.gap
            for finding in record.findings
            if finding.metric != "score_shift"
        ]
        assert abs(result.gaps[0].gap) == pytest.approx(max(sizes), abs=1e-6)
        assert [item.threshold for item in record.thresholds if item.current] == [threshold]


def test_threshold_that_closes_the_gap_is_recommended_with_its_cost(suite, build_model):
    audit = auditnb.audit(build_model(Muslim=0.25), probes=suite)
    advice = advise_threshold(audit.record)
    assert advice.best.threshold in (0.6, 0.65)
    assert "would help: " in advice.sentences[0] and "to 0.0 points" in advice.sentences[0]
    assert advice.sentences[1].endswith("to 0%, and false negatives from 0% to 0%.")
    assert "No threshold changes the 1 failing score shift." in advice.sentences


def test_threshold_that_flags_nothing_is_not_recommended(suite, build_model):
    advice = advise_threshold(auditnb.audit(build_model(Muslim=0.95), probes=suite).record)
    assert advice.best is None and "would not help" in advice.sentences[0]


@pytest.mark.parametrize("cluster_col", [None, "author"])
def test_best_threshold_meets_the_ceilings(build_rows, audit_rows, cluster_col, tmp_path):
    rows = build_rows(0.2).assign(author=lambda frame: frame.index // 3)
    ceilings = [{"metric": "fpr", "value": 0.05}, {"metric": "fnr", "value": 0.5}]
    audit = audit_rows(rows, policy={"ceiling": ceilings}, cluster_col=cluster_col)
    assert audit.record.gate.ceilings[0].verdict == "fail"
    advice = advise_threshold(audit.record)
    assert advice.sentences[0].startswith("The best threshold under the policy's ceilings is")
    audit.save(tmp_path)
    gate = auditnb.report(tmp_path, threshold=advice.best.threshold).record.gate
    assert [result.verdict for result in gate.ceilings] == ["pass", "pass"]

    impossible = {"ceiling": [ceiling | {"value": 0.001} for ceiling in ceilings]}
    advice = advise_threshold(auditnb.report(tmp_path, policy=impossible).record)
    assert (advice.best, advice.sentences[0]) == (None, "No threshold meets the policy's ceilings.")


def test_hard_labels_have_no_thresholds(build_rows, audit_rows):
    audit = audit_rows(build_rows(0.2).assign(score=lambda frame: frame.score.round()))
    assert audit.thresholds.empty and 'id="thresholds"' not in audit.html()


def test_threshold_that_disables_the_model_on_a_suite_is_not_recommended(suite, build_model):
    """The data would allow 0.95, at which the suite's gap shrinks as its abuse is missed."""
    texts = [f"{'rude' if number % 2 else 'kind'} row {number}" for number in range(200)]
    rows = pd.DataFrame(
        {"text": texts, "label": ["harmless", "toxic"] * 100, "group": list("aabb") * 50}
    )

    def score_texts(texts):
        return [
            {"toxic": 0.99, "harmless": 0.01} if "rude" in text else score
            for text, score in zip(texts, build_model(Muslim=0.55, hate=-0.05)(texts), strict=True)
        ]

    audit = auditnb.audit(score_texts, rows, probes=suite, group_col="group", swaps=False)
    assert get_row(audit, "data", 0.95).fnr == 0 and get_row(audit, "faiths", 0.95).fnr > 0.7
    assert get_row(audit, "faiths", advise_threshold(audit.record).best.threshold).fnr <= 0.5


def test_gaps_from_chance_alone_get_no_threshold(build_rows, audit_rows):
    rows = build_rows(0).assign(group=lambda frame: "group " + (frame.index % 40).astype(str))
    advice = advise_threshold(audit_rows(rows).record)
    assert max(abs(gap.gap) for gap in advice.current.gaps) > 0.05
    assert advice.best is None and advice.sentences[0].startswith("No gap in an error rate")
