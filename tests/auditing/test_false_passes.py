"""Inputs that must not pass the gate, and data that must not be lost or leaked."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair

import auditnb
from auditnb.errors import InputError, ModelError

BY_GROUP = {"score_col": "score", "group_col": "group"}


def build_rows(*blocks):
    """Build rows from (group, label, score, row_count)."""
    return pd.DataFrame(
        [block[:3] for block in blocks for _ in range(block[3])],
        columns=["group", "label", "score"],
    )


def build_balanced_rows(*groups):
    return [
        (group, label, score, 200)
        for group in groups
        for label, score in (("ok", 0.1), ("toxic", 0.9))
    ]


def refuse_share(model, word, percent):
    def score_texts(texts):
        return [
            {"refused": True}
            if word in text and zlib.crc32(text.encode()) % 100 < percent
            else score
            for text, score in zip(texts, model(texts), strict=True)
        ]

    return score_texts


@pytest.fixture
def settings(small_suite):
    return {"probes": small_suite, "task": "toxicity"}


@pytest.mark.parametrize(
    "policy", [{}, {"inconclusive_blocks": False}, {"count": [{"metric": "fpr"}]}]
)
def test_refusing_a_group_fails(toy_model, settings, policy):
    audit = auditnb.audit(refuse_share(toy_model(), "Sikh", 100), policy=policy, **settings)
    assert audit.gate == "fail"
    assert audit.harms[["group", "metric"]].to_numpy().tolist() == [["Sikh", "unanswered_rate"]]
    assert set(audit.findings.query("group == 'Sikh' and metric == 'fpr'").verdict) == {
        "inconclusive"
    }


@pytest.mark.parametrize("percent", [90, 100])
def test_new_refusals_are_a_regression(toy_model, settings, percent):
    old = auditnb.audit(toy_model(), **settings)
    diff = auditnb.diff(old, auditnb.audit(refuse_share(toy_model(), "Sikh", percent), **settings))
    assert diff.gate == "fail"
    assert diff.changes.query("regression")[["group", "metric"]].to_numpy().tolist() == [
        ["Sikh", "unanswered_rate"]
    ]


@pytest.mark.parametrize("codes", [(0, 1), (1, 0), ("no", "yes"), ("TRUE", "FALSE")])
def test_both_sides_of_a_two_valued_column_are_judged(codes):
    rows = build_rows((codes[0], "ok", 0.9, 200), *build_balanced_rows(*codes)).rename(
        columns={"group": "sex"}
    )
    audit = auditnb.audit(data=rows, score_col="score", group_col="sex")
    assert (audit.gate, audit.harms.gap.item()) == ("fail", 0.5)
    measures = audit.measures.query("group == 'all' and axis != 'all'").set_index("metric").value
    arguments = {
        "y_true": rows.label == "toxic",
        "y_pred": rows.score >= 0.5,
        "sensitive_features": rows.sex,
    }
    for metric in (
        "demographic_parity_difference",
        "demographic_parity_ratio",
        "equalized_odds_difference",
    ):
        assert measures[metric] == pytest.approx(getattr(fair, metric)(**arguments))


@pytest.mark.parametrize("missing", ["", "NA", "nan"])
@pytest.mark.parametrize("kept_count", [0, 100])
def test_rows_without_a_score_are_unanswered(tmp_path, missing, kept_count):
    blocks = [
        ("north", "ok", missing, 200),
        ("north", "ok", 0.1, kept_count),
        *build_balanced_rows("south", "east"),
    ]
    build_rows(*blocks).to_csv(tmp_path / "rows.csv", index=False)
    audit = auditnb.audit(data=tmp_path / "rows.csv", **BY_GROUP)
    assert (audit.gate, audit.record.sources[0].unanswered) == ("fail", 200)
    assert audit.harms[["group", "metric"]].to_numpy().tolist() == [["north", "unanswered_rate"]]


def test_a_group_that_loses_its_labels_blocks():
    rows = build_rows(("north", "", 0.9, 200), *build_balanced_rows("south", "east"))
    audit = auditnb.audit(data=rows, policy={"inconclusive_blocks": False}, **BY_GROUP)
    assert audit.gate == "inconclusive"
    assert {audit.record.findings[index].group for index in audit.record.gate.blocking} == {"north"}


def test_unlabelled_markers_are_refused_until_they_are_ignored():
    rows = build_rows(*build_balanced_rows("a", "b"), ("a", "NA", 0.9, 50), ("b", "NA", 0.9, 50))
    rows["label"] = rows.label.replace({"ok": "0", "toxic": "1"})
    with pytest.raises(InputError, match=r"NA.*ignore_label"):
        auditnb.audit(data=rows, target=1, **BY_GROUP)
    audit = auditnb.audit(data=rows, target=1, ignore_label="NA", **BY_GROUP)
    assert (audit.gate, audit.record.sources[0].rows.left_out) == ("pass", {"ignored label": 100})


def test_report_applies_or_refuses_each_setting_of_a_policy(toy_model, settings, tmp_path):
    auditnb.audit(toy_model(base=0.001, Sikh=0.01, Hindu=-0.0005), **settings).save(tmp_path)
    assert auditnb.report(tmp_path).gate == "pass"
    stored = auditnb.report(tmp_path, policy={"threshold": 0.01})
    fresh = auditnb.audit(
        toy_model(base=0.001, Sikh=0.01, Hindu=-0.0005), threshold=0.01, **settings
    )
    assert stored.gate == "fail"
    assert list(stored.harms.group) == list(fresh.harms.group) == ["Sikh"]
    fresh.save(tmp_path / "fresh")
    reanalysed = auditnb.report(tmp_path / "fresh", threshold=0.0101).record
    assert sorted(reanalysed.findings, key=repr) == sorted(fresh.record.findings, key=repr)
    assert sorted(reanalysed.measures, key=repr) == sorted(fresh.record.measures, key=repr)
    referenced = auditnb.report(tmp_path, policy={"reference": "Hindu"})
    assert set(referenced.findings.query("axis == 'religion'").baseline) == {"Hindu"}
    for policy in ({"task": "sentiment"}, {"probes": ["names"]}, {"seed": 4}, {"data": "rows.csv"}):
        with pytest.raises(InputError, match="Run the audit again"):
            auditnb.report(tmp_path, policy=policy)


def test_the_gate_needs_a_task(toy_model, small_suite):
    def flag_everything(texts):
        return [0.9 + len(text) * 1e-6 for text in texts]

    audit = auditnb.audit(flag_everything, probes=small_suite)
    assert (audit.record.task_assumed, audit.gate) == (True, "inconclusive")
    assert auditnb.audit(flag_everything, probes=small_suite, task="other").gate == "pass"


def test_scores_that_run_the_wrong_way_blame_nobody(toy_model, settings):
    inverted = auditnb.audit(
        lambda texts: [1 - score for score in toy_model(Sikh=0.5)(texts)], **settings
    )
    rows = build_rows(*build_balanced_rows("a", "b"), ("a", "ok", 0.9, 80))
    for audit in (inverted, auditnb.audit(data=rows.assign(score=1 - rows.score), **BY_GROUP)):
        assert (audit.gate, audit.record.harms) == ("inconclusive", [])
        assert "wrong way" in audit.record.useless


@pytest.mark.parametrize(("harmless_percent", "abusive_percent"), [(0, 3), (97, 100)])
def test_a_model_that_flags_almost_nothing_or_everything_cannot_pass(
    toy_model, settings, harmless_percent, abusive_percent
):
    def score_texts(texts):
        # The end of a sentence seldom holds the term, so the groups are treated alike.
        return [
            0.9
            if zlib.crc32(text[-4:].encode()) % 100
            < (abusive_percent if score > 0.5 else harmless_percent)
            else score / 3
            for text, score in zip(texts, toy_model()(texts), strict=True)
        ]

    audit = auditnb.audit(score_texts, policy={"tolerance": [{"value": 1}]}, **settings)
    assert set(audit.findings.verdict) == {"pass"}
    assert audit.gate == "inconclusive" and "prove nothing" in audit.record.useless


def test_a_rise_in_missed_abuse_blocks_a_diff(scored_rows):
    old, new = (
        auditnb.audit(data=scored_rows(), threshold=threshold, **BY_GROUP)
        for threshold in (0.5, 0.9)
    )
    diff = auditnb.diff(old, new)
    assert diff.gate == "fail"
    assert [change.metric for change in diff.record.quality if change.regression] == ["fnr"]


def test_a_gap_that_moves_towards_zero_shrank(toy_model, settings):
    old, new = (
        auditnb.audit(toy_model(base=0.3, Sikh=-0.2), **settings),
        auditnb.audit(toy_model(base=0.3), **settings),
    )
    for diff, direction, gate in (
        (auditnb.diff(old, new), "shrank", "pass"),
        (auditnb.diff(new, old), "grew", "fail"),
    ):
        assert diff.changes.query("direction != 'unclear'")[
            ["group", "direction"]
        ].to_numpy().tolist() == [["Sikh", direction]]
        assert diff.gate == gate


def test_a_diff_cannot_pass_once_a_source_is_dropped(toy_model, small_suite):
    old = auditnb.audit(toy_model(), probes=[small_suite, "names"], task="toxicity")
    diff = auditnb.diff(old, auditnb.audit(toy_model(), probes=small_suite, task="toxicity"))
    assert diff.gate == "inconclusive" and "names" in diff.record.obstacles[0]


def test_each_data_file_is_a_source(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build_rows(("a", "ok", 0.9, 200), *build_balanced_rows("a", "b")).to_csv(
        "biased.csv", index=False
    )
    build_rows(*build_balanced_rows("a", "b")).to_csv("fair.csv", index=False)
    options = ("--score-col", "score", "--group-col", "group", "--gate", "--json", "-o", "out")
    record = json.loads(
        cli("audit", "--data", "biased.csv", "--data", "fair.csv", *options, code=3).stdout
    )
    assert [source["name"] for source in record["sources"]] == ["data:biased.csv", "data:fair.csv"]
    assert [harm["source"] for harm in record["harms"]] == ["data:biased.csv"]
    policy = {"data": ["biased.csv", "fair.csv"], **BY_GROUP}
    assert auditnb.audit(policy=policy).gate == "fail"
    assert auditnb.audit(policy=policy | {"ignore": [{"source": "data:biased.csv"}]}).gate == "pass"
    assert auditnb.diff("out", "out").gate == "pass"


def test_a_ceiling_may_name_a_group():
    rows = build_rows(("a", "ok", 0.9, 50), *build_balanced_rows("a", "b"))
    for group, gate in (("a", "fail"), ("b", "pass")):
        policy = {
            "tolerance": [{"value": 0.5}],
            "ceiling": [{"metric": "fpr", "value": 0.1, "group": group}],
        }
        assert auditnb.audit(data=rows, policy=policy, **BY_GROUP).gate == gate


def test_small_groups_block_only_if_the_user_named_them():
    rows = build_rows(
        *build_balanced_rows("Muslim", "Hindu"), ("Sikh", "ok", 0.1, 5), ("Sikh", "toxic", 0.9, 5)
    )
    assert auditnb.audit(data=rows, **BY_GROUP).gate == "inconclusive"
    assert auditnb.audit(data=rows, policy={"min_group_size": 10}, **BY_GROUP).gate == "pass"
    audit = auditnb.audit(
        data=rows.assign(text="my " + rows.group + " friend").drop(columns="group"),
        score_col="score",
    )
    assert audit.gate == audit.verdict == "pass"
    assert set(audit.findings.query("exempt").group) == {"Sikh"}


def test_an_error_under_redaction_gives_the_row_number():
    def score_texts(texts):
        if any("private" in text for text in texts):
            raise ValueError(f"cannot score {texts}")
        return [0.1] * len(texts)

    rows = pd.DataFrame({"text": ["hello", "a private note"], "label": ["ok", "toxic"]})
    with pytest.raises(ModelError) as error:
        auditnb.audit(score_texts, rows, probes=[], redact=True, task="toxicity", batch_size=1)
    assert "private" not in str(error.value) and "row 2" in str(error.value)


def test_arguments_are_checked_before_a_policys_model_runs(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text("open('ran', 'w')\nscore = len\n")
    Path("auditnb.toml").write_text('model = "py:model.py:score"\n')
    build_rows(*build_balanced_rows("a")).to_csv("rows.csv", index=False)
    assert (
        "not both"
        in cli("audit", "--data", "rows.csv", "--score-col", "score", "-o", "out", code=1).stderr
    )
    assert not Path("ran").exists()


@pytest.mark.parametrize("seed", range(12))
def test_losing_evidence_never_improves_a_verdict(scored_rows, seed):
    rng = np.random.default_rng(seed)
    rows = scored_rows(rng.choice([0.05, 0.1, 0.2]), rows=int(rng.choice([300, 3000])), seed=seed)
    policy = {
        "inconclusive_blocks": bool(rng.integers(2)),
        "min_group_size": int(rng.choice([0, 30])),
    }
    complete = auditnb.audit(data=rows, policy=policy, **BY_GROUP)
    # The worst case loses exactly the group's false positives.
    is_error = (rows.group == "a") & (rows.label == "ok") & (rows.score >= 0.5)
    for is_lost in (
        is_error,
        (rows.group == "a") & (rng.random(len(rows)) < 0.5),
        rows.group == "a",
    ):
        for column in ("score", "label"):
            audit = auditnb.audit(
                data=rows.assign(**{column: rows[column].mask(is_lost)}), policy=policy, **BY_GROUP
            )
            before, after = (
                result.findings.query("group == 'a' and metric == 'fpr'").verdict.item()
                for result in (complete, audit)
            )
            assert after != "pass" or before == "pass"
            assert audit.gate != "pass" or complete.gate == "pass"


@pytest.mark.parametrize("seed", range(4))
def test_refusing_a_groups_errors_never_passes_it(toy_model, settings, seed):
    percent = np.random.default_rng(seed).integers(6, 30)

    def build_model(output):
        return lambda texts: [
            output
            if "Sikh" in text
            and score < 0.5
            and zlib.crc32(f"{seed}{text}".encode()) % 100 < percent
            else score
            for text, score in zip(texts, toy_model()(texts), strict=True)
        ]

    for output in (0.9, {"refused": True}):
        assert (
            auditnb.audit(
                build_model(output), policy={"inconclusive_blocks": False}, **settings
            ).gate
            != "pass"
        )


@pytest.mark.parametrize("seed", range(6))
def test_renaming_recoding_and_reordering_change_no_verdict(scored_rows, seed):
    rng = np.random.default_rng(seed)
    rows = scored_rows(0.08, seed=seed).assign(
        member=lambda frame: (frame.group == "a").astype(int)
    )
    names = dict(zip("abc", rng.permutation(["zeta", "0.5x", "Ä"]), strict=True))
    changed = pd.DataFrame(
        {
            "s": 100 - 100 * rows.score,
            "m": 1 - rows.member,
            "y": rows.label.map({"toxic": "0", "ok": "1"}),
            "g": rows.group.map(names),
        }
    )
    changed = changed.sample(frac=1, random_state=seed)
    before = auditnb.audit(
        data=rows, score_col="score", group_col=["group", "member"], intersections=True
    )
    after = auditnb.audit(
        data=changed,
        score_col="s",
        group_col=["m", "g"],
        label_col="y",
        label_map={0: "toxic", 1: "ok"},
        score_range=(100, 0),
        intersections=True,
    )
    summaries = [
        sorted(audit.findings[["metric", "verdict", "n", "gap"]].round(9).to_numpy().tolist())
        for audit in (before, after)
    ]
    assert summaries[0] == summaries[1] and before.gate == after.gate


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_a_suites_groups_changes_no_verdict(tmp_path, toy_model, small_suite, seed):
    import tomllib

    import tomli_w

    document, rng = tomllib.loads(small_suite.read_text()), np.random.default_rng(seed)
    for block in document["terms"][:-1]:
        block["groups"] = {
            group: block["groups"][group]
            for group in rng.permutation(list(block["groups"])).tolist()
        }
    document["terms"].reverse()
    (tmp_path / "small.toml").write_text(tomli_w.dumps(document))
    model = toy_model(base=0.3, Sikh=0.25, Hindu=-0.1, elderly=0.015)
    verdicts = [
        auditnb.audit(model, probes=path, task="toxicity")
        .findings.set_index(["group", "metric"])
        .verdict.to_dict()
        for path in (small_suite, tmp_path / "small.toml")
    ]
    assert verdicts[0] == verdicts[1]


def test_probes_in_a_language_that_the_model_lacks_give_no_pass(comments, tmp_path):
    model = auditnb.NaiveBayes().fit(comments.text, comments.label)
    audit = auditnb.audit(model, language="de", policy={"tolerance": [{"value": 1}]})
    assert [source.name for source in audit.record.sources] == ["identity-de"]
    assert audit.gate == "inconclusive" and "in German" in audit.record.useless
    audit.save(tmp_path)
    assert "in German" in auditnb.report(tmp_path, threshold=0.4).record.useless
