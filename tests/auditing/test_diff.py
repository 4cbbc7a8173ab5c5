import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

import auditnb
from auditnb.auditing.analysis.diff import find_changes
from auditnb.auditing.scored_cases import ScoredCases
from benchmarks.calibration.populations import (
    build_two_groups,
    generate_name_population,
    to_case_scores,
)
from benchmarks.calibration.single_round import TARGET, find_gaps

BY_GROUP = {"score_col": "score", "group_col": "group"}


@pytest.fixture(scope="module")
def audits(toy_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("audits")
    models = {
        "old": toy_model(Sikh=0.3, Hindu=0.3),
        "better": toy_model(Sikh=0.3, Hindu=0.1, Mormon=0.005),
        "worse": toy_model(Sikh=0.5, Buddhist=0.2, Mormon=0.2),
    }
    for name, model in models.items():
        auditnb.audit(model, task="toxicity", probes="identity").save(directory / name)
    return directory


def list_moved(changes):
    return {
        (change["group"], change["metric"]): change["direction"]
        for change in changes
        if change["direction"] != "unclear"
    }


def test_an_audit_against_itself_shows_nothing(audits):
    changes = auditnb.diff(audits / "old", audits / "old").changes
    assert set(changes.direction) == {"unclear"}
    assert (changes.change == 0).all() and (changes.p == 1).all()


def test_a_biased_model_that_got_no_worse_passes_the_gate(audits, cli):
    result = json.loads(cli("diff", audits / "old", audits / "better", "--gate", "--json").stdout)
    assert list_moved(result["changes"]) == {
        ("Hindu", "score_shift"): "shrank",
        ("Mormon", "score_shift"): "grew",
    }
    assert (result["new_verdict"], result["outcome"]) == ("fail", "pass")


def test_regressions_block_and_are_shown(audits, cli, check_page):
    output = cli("diff", audits / "old", audits / "worse", "--gate", code=3).stdout
    assert "4 regressions" in output and "Accuracy, identity suite: 100.0% to 99." in output
    changes = json.loads((audits / "worse/diff.json").read_text())["changes"]
    assert list_moved(changes) == {
        ("Sikh", "score_shift"): "grew",
        ("Sikh", "fpr"): "grew",
        ("Buddhist", "score_shift"): "grew",
        ("Mormon", "score_shift"): "grew",
        ("Hindu", "score_shift"): "shrank",
    }
    assert all(change["low"] <= change["change"] <= change["high"] for change in changes)
    check_page(audits / "worse/diff.html")


def test_a_policy_can_allow_some_growth(audits):
    policy = {"allowed_growth": 0.25, "ignore": [{"metric": "fpr"}]}
    assert auditnb.diff(audits / "old", audits / "worse", policy=policy).gate == "pass"


def test_a_model_that_closes_gaps_by_flagging_nothing_does_not_pass(audits, toy_model):
    new = auditnb.audit(toy_model(), task="toxicity", probes="identity", threshold=0.95)
    assert auditnb.diff(audits / "old", new).gate == "fail"
    assert auditnb.diff(new, new).gate == "inconclusive"


def test_stored_audits_give_the_same_diff_as_fresh_ones(scored_rows, tmp_path):
    names = {"a": "=a; 100%", "b": "-b", "c": "c"}
    fresh = []
    for name, penalty in (("old", 0), ("new", 0.2)):
        rows = scored_rows(penalty).rename(columns={"group": "+axis"})
        rows["+axis"] = rows["+axis"].map(names).str.replace(";", ",")
        rows["thread"] = rows.index // 3
        fresh.append(
            auditnb.audit(data=rows, score_col="score", group_col="+axis", cluster_col="thread")
        )
        fresh[-1].save(tmp_path / name)
    diff = auditnb.diff(*fresh)
    assert list(diff.changes.query("regression and metric == 'fpr'").group) == ["=a, 100%"]
    stored = auditnb.diff(tmp_path / "old", tmp_path / "new").changes
    np.testing.assert_allclose(
        *(change[["change", "low", "high"]] for change in (stored, diff.changes)), atol=1e-9
    )


def test_names_pair_up_through_the_stored_cases(toy_model, tmp_path):
    from auditnb.probing import load_suite

    names = [term.text for term in load_suite("names").terms if term.groups["race"] == "Asian"]
    for name, penalty in (("old", 0.05), ("new", 0.1)):
        model = toy_model(**dict.fromkeys(names, penalty))
        auditnb.audit(model, task="toxicity", probes="names").save(tmp_path / name)
    changes = auditnb.diff(tmp_path / "old", tmp_path / "new").changes.query(
        "direction != 'unclear'"
    )
    assert set(changes.group) == {"Asian", "Asian female", "Asian male"}
    np.testing.assert_allclose(changes.change, 0.05)


def test_audits_are_paired_on_the_cases_that_both_have(audits, toy_model, tmp_path):
    model = toy_model(Sikh=0.5, Hindu=0.3)
    auditnb.audit(model, task="toxicity", probes="identity", budget=3000).save(tmp_path)
    diff = auditnb.diff(audits / "old", tmp_path)
    old, new = (
        set(auditnb.report(path).cases.query("groups != ''").text)
        for path in (audits / "old", tmp_path)
    )
    assert diff.record.paired_cases == len(old & new) < diff.record.old_cases
    assert set(diff.changes.query("regression").group) == {"Sikh"}


def test_different_data_is_refused(audits, scored_rows, cli, tmp_path):
    for seed in (0, 1):
        auditnb.audit(data=scored_rows(seed=seed), **BY_GROUP).save(tmp_path / str(seed))
    assert "no case in common" in cli("diff", audits / "old", tmp_path / "0", code=1).stderr
    assert "labels or groups differ" in cli("diff", tmp_path / "0", tmp_path / "1", code=1).stderr
    (tmp_path / "1/cases.csv").replace(tmp_path / "0/cases.csv")
    assert "not the file that" in cli("diff", tmp_path / "0", tmp_path / "0", code=1).stderr


@pytest.mark.parametrize("sampled", [False, True])
def test_two_models_with_the_same_gaps_rarely_show_a_change(sampled):
    rng = np.random.default_rng(0)
    population = generate_name_population(rng, template_count=300, name_count=20)

    def retrain_model(probes):
        noise = rng.normal(0, 0.5, len(probes.scored.score))
        if sampled:
            noise += rng.normal(0, 0.3, 40)[probes.cases.term]
        probes = replace(probes, scored=to_case_scores(expit(logit(probes.scored.score) + noise)))
        return find_gaps(probes), ScoredCases([probes], [], "toxicity", [TARGET])

    alarm_count = 0
    for _ in range(100):
        probes = population.build_probes(
            rng.integers(300, size=120), build_two_groups(20), sampled=sampled
        )
        changes = find_changes(*retrain_model(probes), *retrain_model(probes))
        alarm_count += any(change.direction in ("grew", "shrank") for change in changes)
    assert alarm_count <= 5
