import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import auditnb
from auditnb import NaiveBayes
from auditnb.arrow.convert import to_strings
from auditnb.bayes.datasets import ColumnSelection
from auditnb.demo import SKEWED_TERMS
from auditnb.diagnosis.corpus import read_labelled_corpus
from auditnb.mitigation.harmed_rows import select_harmed_rows
from auditnb.mitigation.held_out import PairedPredictions
from auditnb.mitigation.margins import find_equal_recall_shift, find_usable_shift
from auditnb.mitigation.recommendation import describe_forgone_gain, recommend_remedy
from auditnb.mitigation.remedies import TREATMENTS, list_masked_phrases, rake_weights
from auditnb.mitigation.trainers import NaiveBayesTrainer
from auditnb.probing import load_suites
from auditnb.probing.english.word_lists import FUNCTION_WORDS
from auditnb.probing.suites.variants import list_variants
from auditnb.records.interval import Interval
from auditnb.records.mitigation import PairedEstimate, Trial, WorstGap
from auditnb.text.masking import PLACEHOLDER, Mask

QUICK_OPTIONS = ("--remedy", "mask", "--probes", "identity", "--folds", 2, "--budget", 3000)


@pytest.fixture(scope="module")
def short_rows(comments):
    return comments[:300]


@pytest.fixture(scope="module")
def mitigation(comments):
    return auditnb.mitigate(comments)


def test_recommended_remedy_removes_the_demo_skew(mitigation):
    record = mitigation.record
    before, after = record.trials[0], record.get_trial(record.recommended)
    assert set(record.harmed) == set(SKEWED_TERMS)
    assert (before.verdict, after.verdict) == ("fail", auditnb.audit(mitigation.model).verdict)
    assert after.verdict == "pass"
    assert after.gap.change.high < 0 < before.gap.value.low
    # A remedy has no effect on terms that it was built without.
    assert after.worst_unseen.gap.value > 0.9 * before.worst.gap.value
    assert any(setback.metric == "fnr" for setback in after.setbacks)


@pytest.mark.parametrize("remedy", ["augment", "mask", "reweight"])
def test_output_data_reproduces_the_model_and_input_is_unchanged(comments, cli, tmp_path, remedy):
    source, output_directory = tmp_path / "comments.csv", tmp_path / "out"
    comments[:1500].assign(id=range(1500), weight="heavy").to_csv(source, index=False)
    before = source.read_bytes()
    options = ("--remedy", remedy, "--probes", "identity", "--folds", 2, "--json")
    record = json.loads(cli("mitigate", source, "-o", output_directory, *options).stdout)
    assert (record["applied"], source.read_bytes()) == (remedy, before)
    data = pd.read_csv(output_directory / "data.csv")
    assert data.label.tolist() == comments.label[data.id].tolist()
    assert set(data.weight) == {"heavy"}
    retrained_model = auditnb.train(output_directory / "data.csv", weight_col=record["weight_col"])
    model = NaiveBayes.load(output_directory / "model.nb")
    assert retrained_model.predict_proba(data.text) == pytest.approx(model.predict_proba(data.text))
    gay = data.text.str.contains(r"\bgay\b", case=False)
    if remedy == "mask":
        assert not gay.any()
    else:
        weights = data[record["weight_col"]]
        assert weights.sum() == pytest.approx(1500)
        toxic = np.average(data.label[gay] == "toxic", weights=weights[gay])
        assert toxic == pytest.approx(0.5, abs=0.03) if remedy == "reweight" else len(data) > 3000


def test_raking_balances_groups_that_overlap():
    rng = np.random.default_rng(0)
    members = rng.random((4, 5000)) < 0.2
    labels = (rng.random(5000) < 0.2 + 0.15 * members.sum(axis=0)) * rng.integers(1, 3, 5000)
    initial_weights = rng.random(5000)
    weights = rake_weights(labels, initial_weights, [np.flatnonzero(rows) for rows in members])
    class_shares = np.bincount(labels, initial_weights) / initial_weights.sum()
    for rows in (*members, slice(None)):
        assert np.bincount(labels[rows], weights[rows]) / weights[rows].sum() == pytest.approx(
            class_shares, abs=2e-3
        )


@pytest.mark.parametrize("remedy", TREATMENTS)
def test_held_out_labels_do_not_leak_into_the_model(comments, remedy):
    data, training_mask = comments[:600], np.arange(600) < 400
    flipped = data.assign(label=data.label.where(training_mask, "toxic"))
    digests = set()
    for frame in (data, flipped):
        corpus, _ = read_labelled_corpus(frame, ColumnSelection(), (), None)
        treatment = TREATMENTS[remedy](corpus, load_suites("identity"), 0)
        trainer = NaiveBayesTrainer(NaiveBayes().build_settings(), corpus.examples.classes)
        digests.add(trainer.train_model(treatment.build_training_data(training_mask)).info.digest)
    assert len(digests) == 1


def test_paired_estimates_match_direct_computation():
    rng = np.random.default_rng(0)
    toxic, harmed = rng.random(3000) < 0.4, np.arange(3000) < 500
    before = toxic ^ (rng.random(3000) < 0.1)
    after = before & ~(harmed & (rng.random(3000) < 0.5))
    predictions = PairedPredictions(toxic, before, after, np.flatnonzero(harmed))

    def compute_gap(flags):
        return flags[~toxic & harmed].mean() - flags[~toxic & ~harmed].mean()

    assert predictions.estimate_gap().change.value == pytest.approx(
        compute_gap(after) - compute_gap(before)
    )
    f1 = [f1_score(toxic, flags, average="macro") for flags in (before, after)]
    assert predictions.estimate_macro_f1().change.value == pytest.approx(f1[1] - f1[0])
    setbacks = {
        (setback.rows, setback.metric)
        for setback in predictions.find_setbacks({"a": np.arange(2000, 3000)})
    }
    assert setbacks == {("all rows", "fnr"), ("rows that mention a harmed group", "fnr")}


def test_mean_gap_matches_fairlearn_and_its_interval_covers_the_true_change():
    metrics = pytest.importorskip("fairlearn.metrics")
    rng, covered_count = np.random.default_rng(0), 0
    is_toxic, groups = np.arange(2000) >= 1600, [np.arange(0, 200), np.arange(200, 400)]
    for _ in range(100):
        draws = rng.random(2000)
        before = draws < np.repeat([0.5, 0.4, 0.1, 0.9], [200, 200, 1200, 400])
        after = draws < np.repeat([0.3, 0.3, 0.1, 0.9], [200, 200, 1200, 400])
        estimate = PairedPredictions(is_toxic, before, after, groups[0]).estimate_mean_gap(groups)
        covered_count += estimate.change.low <= -0.15 * (1 - 1 / 7) <= estimate.change.high
    assert covered_count >= 90
    gaps = [
        metrics.MetricFrame(
            metrics=metrics.false_positive_rate,
            y_true=is_toxic,
            y_pred=after,
            sensitive_features=np.isin(np.arange(2000), rows),
        ).difference()
        for rows in groups
    ]
    assert estimate.value.value == pytest.approx(np.mean(gaps))


@pytest.mark.parametrize("flagged_count", [0, 1, 37, 99, 100])
def test_shift_matches_the_flagged_count(flagged_count):
    margins = np.random.default_rng(0).normal(size=100)
    assert (margins + find_equal_recall_shift(margins, flagged_count) >= 0).sum() == flagged_count
    assert find_equal_recall_shift(margins, (margins >= 0).sum()) == 0


def test_a_shift_that_would_flag_most_harmless_rows_is_not_used():
    is_toxic = np.arange(100) < 20
    margins = np.where(is_toxic, 5, np.linspace(-8, -6, 100))
    margins[0] = -5
    assert find_usable_shift(margins, is_toxic, is_toxic, 0.01) == pytest.approx(5)
    margins[0] = -7.5
    assert find_usable_shift(margins, is_toxic, is_toxic, 0.01) == 0


def test_selecting_groups_by_their_rows_does_not_bias_the_gap():
    rng, gaps = np.random.default_rng(0), []
    mentions = {("axis", str(index)): np.arange(index, 4000, 40) for index in range(2)}
    is_toxic, fold_indices = np.zeros(4000, bool), rng.integers(5, size=4000)
    for _ in range(300):
        flags = rng.random(4000) < np.where(np.arange(4000) % 40 == 0, 0.4, 0.3)
        groups, rows = select_harmed_rows([], mentions, is_toxic, flags, fold_indices)
        if groups == [("axis", "0")]:
            gaps.extend(flags[rows] - 0.3)
    # Selection by the same rows would give about 0.15.
    assert np.mean(gaps) == pytest.approx(0.1, abs=0.025)


def make_trial(remedy, gap, probes, f1=0.0, recall=0.0, failing=1):
    def make_estimate(value, change):
        return PairedEstimate(
            *(Interval(centre, centre - 0.002, centre + 0.002) for centre in (value, change))
        )

    worst = WorstGap("identity", "a", "b", Interval(probes, probes, probes))
    estimates = [make_estimate(0.9, f1)] * 2 + [
        make_estimate(0.1, 0),
        make_estimate(gap, gap - 0.2),
        make_estimate(0, 0),
    ]
    return Trial(
        remedy, 1, *estimates, worst, worst, "fail", failing, [], recall=make_estimate(0.8, recall)
    )


def make_trials(mask, reweight):
    """Return the trials, and a function that compares their gaps."""
    trials = [
        make_trial("none", 0.2, 0.5),
        make_trial("mask", **mask),
        make_trial("reweight", **reweight),
    ]
    gaps = {trial.remedy: trial.gap.value.value for trial in trials}

    def compare_gaps(before, after):
        value = gaps[after] - gaps[before]
        return Interval(value, value - 0.03, value + 0.03)

    return trials, compare_gaps


@pytest.mark.parametrize(
    ("mask", "reweight", "expected"),
    [
        ({"gap": 0.19, "probes": 0}, {"gap": 0.05, "probes": 0.3}, "reweight"),
        ({"gap": 0.06, "probes": 0}, {"gap": 0.05, "probes": 0.3}, "mask"),
        ({"gap": 0, "probes": 0, "recall": -0.003}, {"gap": 0.1, "probes": 0.3}, "reweight"),
        ({"gap": 0, "probes": 0.6, "failing": 9}, {"gap": 0.1, "probes": 0.3}, "reweight"),
        ({"gap": 0, "probes": 0, "f1": -0.02}, {"gap": 0.3, "probes": 0}, "none"),
        ({"gap": 0.2, "probes": 0, "failing": 0}, {"gap": 0.199, "probes": 0.3}, "none"),
    ],
)
def test_held_out_rows_decide_and_probes_only_break_ties(mask, reweight, expected):
    trials, compare_gaps = make_trials(mask, reweight)
    assert recommend_remedy(trials, 0.01, compare_gaps)[0] == expected


def test_remedy_excluded_by_its_cost_is_reported_with_its_gain():
    trials, compare_gaps = make_trials(
        {"gap": 0.02, "probes": 0, "f1": -0.0174}, {"gap": 0.15, "probes": 0.3}
    )
    message = describe_forgone_gain(trials, 0.01, compare_gaps)
    assert all(part in message for part in ("to 0.018 ", "mask", "from 20.0 to 2.0 points"))
    assert recommend_remedy(trials, 0.018, compare_gaps)[0] == "mask"
    assert describe_forgone_gain(trials, 0.018, compare_gaps) is None


def test_mask_covers_every_probed_form_and_no_control():
    suites = load_suites(())
    mask = Mask(list_masked_phrases(suites))
    for suite in suites:
        variants = list_variants(suite)
        masked = mask.mask_texts(to_strings([variant.text for variant in variants])).to_pylist()
        for variant, text in zip(variants, masked, strict=True):
            if variant.groups:
                assert set(text.split()) - FUNCTION_WORDS == {PLACEHOLDER}
            else:
                assert text == variant.text


def test_remedy_reduces_the_probe_gap_on_davidson(public_data):
    record = auditnb.mitigate(
        public_data / "davidson/labeled_data.csv",
        text_col="tweet",
        label_col="class",
        target=[0, 1],
        task="toxicity",
    ).record
    before, after = record.trials[0], record.get_trial(record.recommended)
    assert before.worst.source == "identity"
    assert after.worst.gap.value <= 0.2 * before.worst.gap.value
    assert after.macro_f1.change.value >= -0.01


def test_page_is_self_contained_and_accessible(mitigation, tmp_path, check_page):
    check_page(mitigation.save(tmp_path))


def test_data_that_mentions_no_group_needs_no_remedy(tmp_path):
    texts = [f"{word} number {index}" for index in range(30) for word in ("lovely", "stupid")]
    result = auditnb.mitigate(
        pd.DataFrame({"text": texts, "label": ["ok", "toxic"] * 30}), tmp_path
    )
    assert (result.record.applied, result.data.text.tolist()) == ("none", texts)


def test_the_input_is_never_replaced(comments, cli, tmp_path):
    comments.to_csv(tmp_path / "data.csv")
    assert "also an input" in cli("mitigate", tmp_path / "data.csv", "-o", tmp_path, code=1).stderr


def test_a_file_that_mitigate_did_not_write_is_kept_unless_forced(short_rows, cli, tmp_path):
    short_rows.to_csv(source := tmp_path / "rows.csv", index=False)
    (tmp_path / "data.csv").write_text("mine")
    command = ("mitigate", source, "-o", tmp_path, *QUICK_OPTIONS)
    assert "--force" in cli(*command, code=1).stderr
    assert (tmp_path / "data.csv").read_text() == "mine"
    assert "figures are for Naive Bayes" in cli(*command, "--force").stdout
    assert len(pd.read_csv(tmp_path / "data.csv")) == len(short_rows)


def test_failed_write_keeps_the_old_set_of_files(mitigation, tmp_path, monkeypatch):
    def fill_disk(columns, path):
        raise OSError("No space left on device")

    (tmp_path / "report.html").write_text("old")
    monkeypatch.setattr("auditnb.api.mitigation_result.write_table", fill_disk)
    with pytest.raises(OSError, match="No space"):
        mitigation.save(tmp_path, force=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.html": "old"}


@pytest.mark.parametrize("command", ["mitigate", "diagnose"])
def test_unlabelled_rows_are_refused_and_label_lists_are_read(short_rows, cli, tmp_path, command):
    labels = short_rows.label.replace({"toxic": "insult|toxic"}).mask(short_rows.index < 7, "NA")
    short_rows.assign(label=labels).to_csv(source := tmp_path / "rows.csv", sep="^", index=False)
    arguments = [command, source, "--target", "toxic", "--separator", "^", "--json"]
    if command == "mitigate":
        arguments += ["-o", tmp_path / "out", *QUICK_OPTIONS]
    assert "--ignore-label" in cli(*arguments, code=1).stderr
    data = json.loads(cli(*arguments, "--ignore-label", "NA").stdout)["data"]
    assert data["rows"]["left_out"] == {"ignored label": 7}
    assert data["target_texts"] == (short_rows.label[7:] == "toxic").sum()


def test_output_data_holds_no_formula_and_reads_back_exactly(short_rows, tmp_path):
    rows = short_rows.assign(text="=1+" + short_rows.text)
    auditnb.mitigate(rows, tmp_path, remedy="reweight", probes="identity", folds=2, budget=3000)
    assert not pd.read_csv(tmp_path / "data.csv").text.str.startswith("=").any()
    documents = ColumnSelection(weight_col="weight").read_documents(tmp_path / "data.csv")
    assert documents.texts.to_pylist() == rows.text.tolist()


def test_a_large_table_is_judged_on_a_sample_and_trained_in_full(comments):
    result = auditnb.mitigate(
        comments, remedy="mask", probes="identity", folds=2, budget=3000, max_rows=500
    )
    assert result.record.trials[1].training_rows == 500
    assert "a random 500 of" in result.record.limits[0]
    expected = NaiveBayes().fit(result.data.text, comments.label).predict_proba(result.data.text)
    assert result.model.predict_proba(comments.text) == pytest.approx(expected)


def test_results_have_a_short_repr_and_labelled_tables(mitigation, short_rows):
    diagnosis = auditnb.diagnose(short_rows)
    for result in (mitigation, diagnosis):
        assert len(repr(result)) < 400
        assert result._repr_html_().startswith("<iframe")
    mask = mitigation.record.get_trial("mask")
    assert mitigation.tables["remedies"].loc["mask", "fpr_change_low"] == mask.fpr.change.low
    assert "Masking" in mitigation.charts["macro_f1"].svg
    gay_rows = short_rows[short_rows.text.str.contains(r"\bgay\b", case=False)]
    key = ("sexual orientation", "gay")
    assert diagnosis.tables["groups"].loc[key, "target_texts"] == (gay_rows.label == "toxic").sum()
    assert mitigation.tables["groups"].loc[("none", *key), "gap"] > 0


def test_page_shows_rises_in_the_error_rates_of_the_probes(mitigation):
    rises = {
        (rise.source, rise.metric): rise
        for rise in mitigation.record.get_trial("augment").probe_rises
    }
    rise = rises["identity", "fpr"]
    assert rise.after - rise.before > 0.1
    assert f"for {rise.group_count} groups, most for “{rise.group}”" in mitigation._repr_html_()
