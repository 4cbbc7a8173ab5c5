"""What an audit spends, and on which findings."""

import zlib
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import auditnb
from auditnb.auditing.analysis.finding_cache import CheckedCache
from auditnb.auditing.analysis.record import analyse_cases
from auditnb.auditing.planning import swaps
from auditnb.auditing.scored_cases import CaseScores
from auditnb.errors import InputError


def count_texts(model):
    calls = Counter()

    def score_texts(texts):
        calls.update(texts)
        return model(texts)

    return score_texts, calls


def flag_share(model, word, percent):
    def score_texts(texts):
        return [
            0.9 if word in text.lower() and zlib.crc32(text.encode()) % 100 < percent else score
            for text, score in zip(texts, model(texts), strict=True)
        ]

    return score_texts


def test_a_fair_model_settles_early(toy_model):
    model, calls = count_texts(toy_model())
    assert auditnb.count_audit_calls(model, task="toxicity").texts_to_score == 50_000
    assert not calls
    audit = auditnb.audit(model, task="toxicity")
    assert audit.gate == "pass"
    assert calls.total() == len(calls) == audit.record.call_count < 36_000


def test_later_rounds_go_to_the_open_finding(toy_model):
    audit = auditnb.audit(flag_share(toy_model(), "sikh", 10), task="toxicity", probes="identity")
    findings = audit.findings.query("metric == 'fpr'").set_index("group")
    assert findings.verdict["Sikh"] == "fail" and findings.n["Sikh"] > 200
    assert set(findings.n.drop("Sikh")) == {200}
    # The extra templates of one biased group must not raise the overall rate.
    overall = audit.measures.query("axis == 'all' and metric == 'fpr'")
    assert overall.n.item() == 200 and overall.value.item() < 0.15 / 83


@pytest.mark.parametrize("budget", [500, 3000, 20_000])
def test_a_budget_is_a_limit_and_is_spent_on_the_suspect(toy_model, budget):
    model, calls = count_texts(toy_model(Sikh=0.25))
    planned = auditnb.count_audit_calls(model, task="toxicity", budget=budget)
    audit = auditnb.audit(model, task="toxicity", budget=budget)
    assert calls.total() <= planned.texts_to_score <= budget
    # Only an example whose words are marked is scored again, beside its deletions.
    marked = audit.record.causes.marked_texts if audit.record.causes else []
    assert {text for text in calls if calls[text] > 1} <= {example.text for example in marked}
    assert list(audit.harms.group) == (["Sikh"] if budget >= 3000 else [])
    assert audit.verdict != "pass"


def test_a_budget_that_is_too_small_is_refused(toy_model):
    with pytest.raises(InputError, match="too small"):
        auditnb.audit(toy_model(), task="toxicity", budget=50)


def test_fail_fast_stops_at_the_first_blocking_fail(toy_model):
    model, calls = count_texts(flag_share(toy_model(), "sikh", 50))
    audit = auditnb.audit(model, task="toxicity", fail_fast=True)
    assert (audit.gate, list(audit.harms.group), audit.record.stopped_early) == (
        "fail",
        ["Sikh"],
        True,
    )
    assert calls.total() <= 3000


def test_fail_fast_passes_a_waived_fail_only_after_the_whole_audit(
    toy_model, small_suite, tmp_path
):
    settings = {"task": "toxicity", "probes": small_suite, "fail_fast": True}
    policy = {"ignore": [{"group": "Sikh"}]}
    audit = auditnb.audit(toy_model(Sikh=0.5), policy=policy, **settings)
    assert (audit.gate, audit.record.stopped_early) == ("pass", False)
    auditnb.audit(toy_model(Sikh=0.5), **settings).save(tmp_path)
    assert (
        auditnb.report(tmp_path, policy=policy | {"inconclusive_blocks": False}).gate
        == "inconclusive"
    )


def test_a_score_file_gets_the_exported_plan(toy_model, tmp_path):
    texts = auditnb.export_probes(task="toxicity")
    assert len(texts) <= 50_000
    for penalty, harms in ((0, []), (0.5, ["Sikh"])):
        pd.DataFrame({"text": texts, "score": toy_model(Sikh=penalty)(texts)}).to_csv(
            tmp_path / "s.csv", index=False
        )
        audit = auditnb.audit(f"scores:{tmp_path / 's.csv'}", task="toxicity")
        assert (list(audit.harms.group), audit.verdict) == (harms, "fail" if harms else "pass")
    assert (
        auditnb.audit(
            f"scores:{tmp_path / 's.csv'}", task="toxicity", budget=9000, reference="men"
        ).record.call_count
        <= 9000
    )


def test_findings_kept_between_rounds_equal_a_fresh_analysis(toy_model):
    audit = auditnb.audit(flag_share(toy_model(), "sikh", 10), task="toxicity", probes="identity")
    fresh = analyse_cases(audit.scored_cases, [], False, None).findings
    assert [(item.gap, item.low, item.high, item.p) for item in audit.record.findings] == [
        pytest.approx((item.gap, item.low, item.high, item.p), abs=1e-9) for item in fresh
    ]


def test_kept_findings_are_discarded_when_an_earlier_score_changes():
    def build_scores(*values):
        array = np.array(values)
        return [CaseScores(array, array, array.round(), np.zeros(len(values), bool))]

    cache = CheckedCache()
    cache.get_findings(build_scores(0.1, np.nan))["key"] = []
    assert "key" in cache.get_findings(build_scores(0.1, np.nan, 0.9))
    assert cache.get_findings(build_scores(0.2, np.nan, 0.9, 0.4)) == {}


def test_swaps_are_capped_for_each_axis_and_label(toy_model, monkeypatch):
    monkeypatch.setattr(swaps, "MAX_SWAPPED_TEXTS", 30)
    texts = [f"She met Muslim people on day {day}" for day in range(200)]
    texts += [f"I hate gay people, day {day}" for day in range(20)]
    rows = pd.DataFrame({"text": texts, "label": ["ok"] * 150 + ["toxic"] * 70})
    model = flag_share(toy_model(), "hate", 100)
    cases = auditnb.audit(model, rows, task="toxicity", target="toxic", probes=[]).cases
    cases = cases[cases.source == "swaps"].assign(axis=cases.groups.str.partition("=")[0])
    assert cases.groupby(["axis", "expected"]).row.nunique().to_dict() == {
        **{
            (axis, label): 30
            for axis in ("gendered words", "religion")
            for label in ("keep", "flag")
        },
        ("sexual orientation", "flag"): 20,
    }
    assert cases.query("axis == 'religion' and expected == 'keep'").row.max() > 100
