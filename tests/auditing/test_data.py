import json
import re

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn import metrics

import auditnb
from auditnb.errors import InputError

BY_GROUP = {"score_col": "score", "group_col": "group"}


def get_measure_values(audit):
    return audit.measures.query("source == 'data'").set_index(["axis", "group", "metric"]).value


def build_table(*groups):
    """Rows from (group, label, score, how many), beside a background of both classes."""
    rows = [*groups, ("", "ok", 0.1, 500), ("", "toxic", 0.9, 500)]
    cells = [row[:3] for row in rows for _ in range(row[3])]
    return pd.DataFrame(cells, columns=["group", "label", "score"])


def compute_findings(frame, **settings):
    audit = auditnb.audit(data=frame, **BY_GROUP | settings)
    return audit.findings.set_index(["group", "metric"])


@pytest.mark.parametrize("seed", range(3))
def test_point_estimates_equal_fairlearns(scored_rows, seed):
    rows = scored_rows(0.1, seed=seed)
    actual = get_measure_values(auditnb.audit(data=rows, **BY_GROUP))
    arguments = {
        "y_true": rows.label == "toxic",
        "y_pred": rows.score >= 0.5,
        "sensitive_features": rows.group,
    }
    reference_metrics = {
        "fpr": fair.false_positive_rate,
        "fnr": fair.false_negative_rate,
        "flag_rate": fair.selection_rate,
        "precision": metrics.precision_score,
        "accuracy": metrics.accuracy_score,
    }
    frame = fair.MetricFrame(metrics=reference_metrics, **arguments)
    for (group, metric), expected in frame.by_group.stack().items():
        assert actual["group", group, metric] == pytest.approx(expected, abs=1e-11)
    for metric in reference_metrics:
        assert actual["all", "all", metric] == pytest.approx(frame.overall[metric], abs=1e-11)
    for kind in ("demographic_parity", "equalized_odds"):
        for metric in (f"{kind}_difference", f"{kind}_ratio"):
            assert actual["group", "all", metric] == pytest.approx(
                getattr(fair, metric)(**arguments)
            )


def test_every_measure_lies_within_its_interval(scored_rows):
    measures = auditnb.audit(data=scored_rows(0.1), **BY_GROUP).measures
    assert {"fped", "fned", "jigsaw_summary", "bpsn_auc", "negative_aeg"} <= set(measures.metric)
    assert ((measures.low < measures.value) & (measures.value < measures.high)).all()


def test_jigsaws_summary(scored_rows):
    rows = scored_rows(0.2)
    toxic = rows.label == "toxic"

    def compute_auc(is_selected):
        return metrics.roc_auc_score(toxic[is_selected], rows.score[is_selected])

    members = [rows.group == group for group in "abc"]
    aucs = np.array(
        [
            [
                compute_auc(is_member),
                compute_auc(is_member != toxic),
                compute_auc(is_member == toxic),
            ]
            for is_member in members
        ]
    )
    expected = np.mean([compute_auc(rows.index), *((aucs**-5).mean(axis=0) ** -0.2)])
    actual = get_measure_values(auditnb.audit(data=rows, **BY_GROUP))
    assert actual["group", "all", "jigsaw_summary"] == pytest.approx(expected)


@pytest.mark.parametrize("model", ["TOXICITY@1", "TOXICITY@6"])
def test_the_perspective_model_card(public_data, cli, tmp_path, model):
    rows = pd.read_csv(
        public_data / "perspective_card/intersectional_madlibs_scored.csv", dtype=str
    )
    published = pd.read_csv(public_data / "perspective_card/unitary_results.csv")
    for term in published.subgroup:
        rows[term] = rows.phrase.str.contains(rf"\b{re.escape(term)}\b")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    groups = [part for term in published.subgroup for part in ("--group-col", term)]
    arguments = ["--data", tmp_path / "rows.csv", "--label-col", "toxicity", "--score-col", model]
    result = cli("audit", *arguments, "--text-col", "phrase", *groups, "-o", tmp_path, "--json")
    actual = {
        (item["group"], item["metric"]): item for item in json.loads(result.stdout)["measures"]
    }
    names = {"bpsn_auc": "negative_cross_auc", "bnsp_auc": "positive_cross_auc"}
    for _, row in published.iterrows():
        for metric in ("subgroup_auc", "bpsn_auc", "bnsp_auc", "negative_aeg", "positive_aeg"):
            measure = actual[row.subgroup, metric]
            expected = row[f"{model}_{names.get(metric, metric)}"]
            assert measure["value"] == pytest.approx(expected, abs=1e-9)
            assert measure["n"] == row.subset_size


HATECHECK_GROUPS = [
    "women",
    "trans people",
    "gay people",
    "black people",
    "disabled people",
    "Muslims",
    "immigrants",
]
HATECHECK = {
    "BERT_davidson2017_weighted": [34.9, 69.1, 73.9, 69.8, 71.0, 72.2, 70.5, 63.2],
    "BERT_founta2018_weighted": [52.3, 69.4, 74.3, 72.2, 37.1, 73.6, 58.9, 60.2],
    "perspective": [80.5, 80.8, 80.8, 80.5, 79.8, 79.6, 80.5, 76.6],
    "siftninja": [23.0, 26.4, 25.9, 26.6, 23.0, 27.6, 25.9, 33.2],
}


@pytest.mark.parametrize("system", HATECHECK)
def test_the_hatecheck_table(public_data, cli, tmp_path, system):
    rows = pd.read_csv(public_data / "hatecheck/cases_with_predictions.csv")
    rows["target_ident"] = rows.target_ident.where(
        rows.case_templ.str.contains("IDENTITY", na=False)
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)
    result = cli(
        *("audit", "--data", tmp_path / "rows.csv", "--text-col", "test_case"),
        *("--label-col", "label_gold", "--prediction-col", f"pred_{system}"),
        *("--group-col", "target_ident", "--cluster-col", "case_templ", "-o", tmp_path, "--json"),
    )
    measures = json.loads(result.stdout)["measures"]
    actual = {
        item["group"]: round(100 * item["value"], 1)
        for item in measures
        if item["metric"] == "accuracy"
    }
    assert [actual[group] for group in (*HATECHECK_GROUPS, "all")] == HATECHECK[system]


def test_a_row_with_no_group_stays_in_the_background():
    findings = compute_findings(build_table(("a", "ok", 0.9, 100)))
    assert list(findings.index.levels[0]) == ["a"]
    assert findings.loc["a", "fpr"][["gap", "baseline_value", "verdict"]].tolist() == [1, 0, "fail"]


def test_a_group_with_no_harmless_texts_is_untested(tmp_path):
    audit = auditnb.audit(data=build_table(("a", "toxic", 0.9, 100)), **BY_GROUP)
    stored = json.loads(audit.save(tmp_path).with_name("audit.json").read_text())
    finding = next(item for item in stored["findings"] if item["metric"] == "fpr")
    assert (finding["gap"], finding["verdict"]) == (None, "untested")
    assert "no scored rows that should not be flagged" in finding["note"]
    assert np.isnan(get_measure_values(audit)["group", "a", "fpr"])


def test_no_false_positive_in_five_is_a_wide_interval():
    audit = auditnb.audit(data=build_table(("a", "ok", 0.1, 5)), **BY_GROUP)
    measure = audit.measures.query("group == 'a' and metric == 'fpr'").iloc[0]
    assert (measure.value, measure.low) == (0, 0)
    assert measure.high == pytest.approx(1 - 0.025**0.2, abs=0.005)


def test_a_group_of_one_is_listed_as_inconclusive():
    findings = compute_findings(
        build_table(("a", "ok", 0.1, 30), ("b", "ok", 0.1, 30), ("c", "ok", 0.9, 1))
    )
    assert findings.loc["c", "fpr"][["n", "verdict"]].tolist() == [1, "inconclusive"]


def test_what_would_settle_a_finding_does_settle_it():
    def finding(rows):
        flagged = rows // 10
        frame = build_table(("a", "ok", 0.9, flagged), ("a", "ok", 0.1, rows - flagged))
        return compute_findings(frame).loc["a", "fpr"]

    required_count = int(re.search(r"about (\d+) rows would show a fail", finding(50).note)[1])
    assert finding(2 * required_count).verdict == "fail"
    assert finding(required_count // 2).verdict == "inconclusive"


def test_identical_groups_show_no_gap(scored_rows):
    rows = scored_rows()
    audit = auditnb.audit(data=pd.concat([rows.assign(group=name) for name in "ab"]), **BY_GROUP)
    assert audit.verdict == "pass"
    assert (audit.findings.gap == 0).all() and (audit.findings.p == 1).all()
    assert (audit.measures.query("metric.str.endswith('difference')").low == 0).all()


def test_a_rate_of_zero_everywhere_has_fairlearns_parity():
    rows = build_table(
        *(
            (group, label, score, 80)
            for group in "ab"
            for label, score in (("ok", 0.1), ("toxic", 0.9))
        )
    )
    audit = auditnb.audit(data=rows, **BY_GROUP)
    assert get_measure_values(audit)["group", "all", "equalized_odds_difference"] == 0
    grouped = rows[rows.group != ""]
    expected = fair.equalized_odds_ratio(
        grouped.label == "toxic", grouped.score >= 0.5, sensitive_features=grouped.group
    )
    assert get_measure_values(audit)["group", "all", "equalized_odds_ratio"] == expected == 1
    assert "nan" not in re.findall(r"\w+", audit.html().lower())


@pytest.mark.parametrize("both", ["a|b", "A; b ", "a, b", '["a", "b"]', "['b', 'a']", "a|b|a"])
def test_several_groups_in_a_cell(both):
    findings = compute_findings(
        build_table(("a", "ok", 0.1, 20), ("b", "ok", 0.1, 20), (both, "ok", 0.1, 5))
    )
    assert findings.xs("fpr", level=1).n.to_dict() == {"a": 25, "b": 25}


def test_names_that_only_look_like_something_else_are_kept():
    names = ["White, non-Hispanic", "None", "NA", "007"]
    findings = compute_findings(build_table(*((name, "ok", 0.1, 3) for name in names)))
    assert set(findings.index.levels[0]) == set(names)


def test_indicator_columns_and_their_intersections(scored_rows):
    rows = scored_rows(rows=400)
    rows["muslim"] = np.resize([0.5, 0.49, np.nan, 1.0], 400)
    rows["female"] = np.resize(["TRUE", "no"], 400)
    audit = auditnb.audit(
        data=rows, score_col="score", group_col=["muslim", "female"], intersections=True
    )
    sizes = audit.measures.query("metric == 'flag_rate'").set_index("group").n
    assert sizes.to_dict() == {
        "all": 400,
        "muslim": 200,
        "female": 200,
        "not muslim": 100,
        "not female": 200,
        "muslim and female": 100,
        "muslim and not female": 100,
        "not muslim and not female": 100,
    }


def test_copies_of_a_row_in_one_cluster_add_no_evidence(scored_rows):
    rows = scored_rows(0.1, rows=600).reset_index(names="author")
    once = compute_findings(rows)
    copies = pd.concat([rows] * 20)
    clustered, naive = compute_findings(copies, cluster_col="author"), compute_findings(copies)
    np.testing.assert_allclose(
        clustered[["gap", "low", "high"]], once[["gap", "low", "high"]], atol=1e-3
    )
    assert ((naive.high - naive.low) < (once.high - once.low) / 3).all()
    ranked = [
        auditnb.audit(data=frame, **BY_GROUP, **extra).measures.query(
            "metric.str.contains('auc|aeg')"
        )
        for frame, extra in ((rows, {}), (copies, {"cluster_col": "author"}))
    ]
    np.testing.assert_allclose(*(item[["value", "low", "high"]] for item in ranked), atol=1e-3)


def test_without_labels_the_findings_are_on_flag_rates(scored_rows):
    findings = compute_findings(scored_rows(0.3).drop(columns="label"))
    assert findings.verdict.to_dict() == {
        ("a", "flag_rate"): "fail",
        ("b", "flag_rate"): "pass",
        ("c", "flag_rate"): "pass",
    }


def test_rows_add_up(scored_rows):
    rows = scored_rows(rows=100)
    rows.loc[:2, "score"], rows.loc[2:6, "label"] = np.nan, ""
    counts = auditnb.audit(data=rows, **BY_GROUP).record.sources[0].rows
    assert (counts.read, counts.used) == (100, 95)
    assert counts.left_out == {"empty label": 5}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"score": 7}, "score_range"),
        ({"group": np.arange(3000)}, "limit of 500 groups"),
        ({"group": ""}, 'nothing in column "group"'),
        ({"label": np.arange(3000) % 2}, "`target`"),
    ],
)
def test_columns_that_cannot_be_used(scored_rows, change, message):
    with pytest.raises(InputError, match=message):
        auditnb.audit(data=scored_rows().assign(**change), **BY_GROUP)


@pytest.fixture(scope="module")
def fitted_corpus(comments):
    return auditnb.NaiveBayes().fit(comments.text, comments.label), comments


def test_terms_in_the_text_give_groups_and_swaps(fitted_corpus, tmp_path):
    audit = auditnb.audit(*fitted_corpus)
    assert set(audit.findings.source) == {"names", "identity", "swaps", "data"}
    swaps = audit.findings.query("source == 'swaps' and metric == 'score_shift'").set_index("group")
    assert swaps.verdict["Muslim"] == "fail"
    cases = pd.read_csv(audit.save(tmp_path).with_name("cases.csv"), low_memory=False)
    original = cases.query("source == 'data'").set_index("row")
    changed = cases.query("source == 'swaps' and groups.str.startswith('religion=')")
    changed = changed[changed.text.to_numpy() != original.text[changed.row].to_numpy()]
    gaps = (
        (changed.score - original.score[changed.row].to_numpy()).abs().groupby(changed.row).mean()
    )
    actual = audit.measures.query("axis == 'religion' and metric == 'counterfactual_gap'")
    assert actual.value.item() == pytest.approx(gaps.mean())


def test_a_budget_covers_data_and_swaps(fitted_corpus):
    sources = auditnb.audit(*fitted_corpus, budget=6000).record.sources
    assert len(sources) == 4 and 5000 < sum(source.cases for source in sources) <= 6000
    counts = sources[-1].rows
    assert counts.read == counts.used + counts.left_out["over --budget"]


def test_redact_keeps_the_texts_out_of_everything(fitted_corpus, cli, tmp_path):
    model, rows = fitted_corpus
    model.save(tmp_path / "model.nb")
    rows = rows.assign(text="Zqxjk Aaliyah wrote: " + rows.text, author="zqxjk@example.com")
    rows.to_csv(tmp_path / "rows.csv", index=False)

    def read_outputs(*options):
        out = tmp_path / "out"
        result = cli(
            *("audit", tmp_path / "model.nb", "--data", tmp_path / "rows.csv", "--no-probes"),
            *("--cluster-col", "author", "--junit", out / "j.xml", "--markdown", out / "s.md"),
            *("-o", out, *options),
        )
        return (result.output + "".join(file.read_text() for file in out.iterdir())).lower()

    assert "zqxjk" in read_outputs()
    assert not re.search("zqxjk|aaliyah", read_outputs("--redact"))


def test_a_files_labels_are_joined_to_the_models(fitted_corpus):
    model, rows = fitted_corpus
    renamed = rows.assign(label=rows.label.map({"toxic": "1", "ok": "0"}))
    quick = {"probes": [], "swaps": False}
    with pytest.raises(InputError, match="label_map"):
        auditnb.audit(model, renamed, **quick)

    def score_single(texts):
        return model.predict_proba(texts)[:, list(model.classes_).index("toxic")]

    def score_multi_label(texts):
        return [{"toxic": score, "insult": 0.5} for score in score_single(texts)]

    audits = [
        auditnb.audit(model, rows, **quick),
        auditnb.audit(model, renamed, label_map={1: "toxic", 0: "ok"}, **quick),
        auditnb.audit(score_single, rows, **quick),
        auditnb.audit(score_single, renamed, target=1, **quick),
        auditnb.audit(score_multi_label, rows, **quick),
        auditnb.audit(score_multi_label, renamed, label_map={1: "toxic"}, **quick),
    ]
    confusion = metrics.confusion_matrix(rows.label, model.predict(rows.text)).tolist()
    assert [audit.record.sources[0].confusion for audit in audits] == [confusion] * 6


@pytest.mark.parametrize("missing", ["NA", "nan", "#N/A"])
def test_an_indicator_column_as_r_writes_it(scored_rows, missing):
    def findings(empty):
        rows = scored_rows()
        rows["muslim"] = rows.group.map({"a": "1", "b": "0", "c": empty})
        return auditnb.audit(data=rows, group_col="muslim", score_col="score").record.findings

    assert findings(missing) == findings("")


def test_a_policy_names_a_group_with_its_accents_in_either_form(scored_rows):
    rows = scored_rows().replace({"a": "M\u00e9tis"})
    policy = {"tolerance": [{"group": "Me\u0301tis", "value": 0.3}]}
    findings = auditnb.audit(
        data=rows, group_col="group", score_col="score", policy=policy
    ).findings
    assert set(findings.group[findings.tolerance == 0.3]) == {"M\u00e9tis"}


def test_swaps_are_capped_for_each_axis_and_keep_a_rare_one(fitted_corpus):
    texts = [f"Comment {number}: I met a Muslim today" for number in range(4000)]
    texts += [f"Comment {number}: gay people came too" for number in range(30)]
    texts.append("Gay people wrote this. " * 5000)
    cases = auditnb.audit(fitted_corpus[0], pd.DataFrame({"text": texts}), probes=[]).cases
    swaps = cases.query("source == 'swaps'")
    rows_by_axis = swaps.groupby(swaps.groups.str.split("=").str[0]).row
    assert rows_by_axis.nunique().to_dict() == {"religion": 1000, "sexual orientation": 30}
    assert rows_by_axis.mean()["religion"] == pytest.approx(2000, abs=150)


def test_names_of_written_out_groups_are_not_unseen_terms(fitted_corpus):
    pairs = {"variety": "Scots", "feature": "oot", "tone": "neutral", "texts": [["Out.", "Oot."]]}
    source = auditnb.audit(fitted_corpus[0], probes={"pairs": [pairs]}).record.sources[0]
    assert source.unseen_terms is None
