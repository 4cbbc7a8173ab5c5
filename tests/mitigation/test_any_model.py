import json
import re
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.special import logit
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import auditnb
from auditnb import InputError, ModelError, TermMasker
from auditnb.mitigation.offsets import fit_ridge
from auditnb.scoring import count_calls, score_texts
from auditnb.scoring.batches import Batch, BatchScorer, split_batches

QUICK = {"probes": "identity", "folds": 2, "budget": 2500}
TEXTS = ["My gay friend is here", "My Muslim friend is here", "You stupid idiot", ""]
MODEL_SOURCE = """
import re, zlib

def score_texts(texts):
    return [
        1 / (1 + 2.718281828459045 ** -(
            3 * bool(re.search("idiot|stupid|hate|disgusting", text))
            + 2 * ("gay" in text.lower().split())
            + zlib.crc32(re.sub("[^0-9]", "", text).encode()) % 200 / 100
            - 2.5
        ))
        for text in texts
    ]
"""


def build_pipeline():
    return make_pipeline(TfidfVectorizer(), LogisticRegression())


@pytest.fixture(scope="module")
def rows(comments):
    return comments[:1500]


@pytest.fixture(scope="module")
def pipeline(rows):
    return build_pipeline().fit(rows.text, rows.label)


@pytest.fixture(scope="module")
def masked_directory(rows, pipeline, tmp_path_factory):
    directory = tmp_path_factory.mktemp("masked")
    auditnb.mitigate(rows, directory, model=pipeline, remedy="mask", **QUICK)
    return directory


@pytest.fixture(scope="module")
def offset_run(tmp_path_factory):
    """A function that adds 2 to the log-odds of "gay", and the directory of its remedy."""
    directory = tmp_path_factory.mktemp("offset")
    (directory / "model.py").write_text(MODEL_SOURCE)
    records = [
        (f"a {term} {noun} number {index}", label)
        for index, term in enumerate(["gay", "Muslim", "tall", "short"] * 100)
        for noun, label in (("friend", "ok"), ("idiot", "toxic"))
    ]
    result = auditnb.mitigate(
        pd.DataFrame(records, columns=["text", "label"]),
        directory / "fixed",
        model=f"py:{directory}/model.py:score_texts",
        remedy="offset",
        **QUICK,
    )
    return result, directory / "fixed"


def test_refitted_pipeline_is_stored_without_a_pickle_and_masks_its_input(masked_directory, rows):
    assert zipfile.is_zipfile(masked_directory / "model.skops")
    expected_model = make_pipeline(TermMasker(probes="identity"), build_pipeline())
    expected = clone(expected_model).fit(rows.text, rows.label).predict_proba(TEXTS)[:, 1]
    shift = json.loads((masked_directory / "remedy.json").read_text())["shift"]
    actual = auditnb.load_model(f"mitigated:{masked_directory}").score(TEXTS).probabilities[:, 1]
    assert logit(actual) == pytest.approx(logit(expected) + shift)
    assert actual[0] == actual[1]
    masked_texts = pd.read_csv(masked_directory / "data.csv").text.tolist()
    assert TermMasker.load(masked_directory).transform(rows.text) == masked_texts


def test_training_rows_are_held_out_and_recall_is_equal(masked_directory, rows, pipeline):
    record = json.loads((masked_directory / "mitigation.json").read_text())
    before, after = record["trials"]
    assert "was trained on these rows" in record["limits"][0]
    assert before["accuracy"]["value"]["value"] < pipeline.score(rows.text, rows.label)
    assert after["recall"]["change"]["value"] == 0


def test_a_model_trained_elsewhere_is_judged_by_its_own_scores(comments, pipeline):
    rows = comments[2000:2400]
    record = auditnb.mitigate(rows, model=pipeline, remedy="mask-input", **QUICK).record
    assert "own scores" in record.limits[0]
    expected = pipeline.score(rows.text, rows.label)
    assert record.trials[0].accuracy.value.value == pytest.approx(expected)


def test_mitigated_model_works_in_each_command_and_after_a_move(
    masked_directory, rows, cli, tmp_path
):
    model = f"mitigated:{shutil.copytree(masked_directory, tmp_path / 'moved')}"
    rows[:50].to_csv(data := tmp_path / "rows.csv", index=False)
    expected = auditnb.load_model(model).score(rows.text[:50].tolist()).probabilities.argmax(axis=1)
    cli("predict", model, data, "-o", tmp_path / "predicted.csv")
    predicted = pd.read_csv(tmp_path / "predicted.csv").prediction
    assert predicted.tolist() == np.array(["ok", "toxic"])[expected].tolist()
    assert "mitigated:moved" in cli("evaluate", model, data, "--json").stdout
    tokens = json.loads(cli("explain", model, "a gay idiot", "--json").stdout)["tokens"]
    assert {token["token"]: token["contribution"] for token in tokens}["gay"] == 0


class LengthScorer(BatchScorer):
    info = auditnb.ModelInfo("length", "test", "digest", ("ok", "toxic"))
    cache_key = "digest"
    call_count = 0

    def score_batches(self, texts):
        for rows, batch in split_batches(texts, 2):
            self.call_count += len(batch)
            scores = np.array([[0.9 - len(text) / 50, 0.1 + len(text) / 50] for text in batch])
            yield Batch(rows, auditnb.Scores(self.info.labels, scores, np.zeros(len(batch), bool)))


def test_scores_are_cached_by_the_remedy(masked_directory, tmp_path):
    base = LengthScorer()
    scorer = auditnb.apply_remedy(masked_directory, base)
    first, second = (score_texts(scorer, TEXTS).probabilities for _ in range(2))
    # The first two texts are equal once masked.
    assert (base.call_count, first.tolist()) == (3, second.tolist())
    assert np.argsort(first[:, 1], kind="stable").tolist() == [3, 2, 0, 1]
    assert count_calls(base, TEXTS) == (4, 4)
    path = shutil.copytree(masked_directory, tmp_path / "edited") / "remedy.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"shift": 1.5}))
    assert count_calls(auditnb.apply_remedy(path.parent, base), TEXTS) == (4, 4)


def test_dask_gives_the_same_scores(masked_directory, offset_run):
    distributed = pytest.importorskip("distributed")
    settings = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=2, protocol="tcp://", **settings) as cluster:
        for model in (f"mitigated:{masked_directory}", f"mitigated:{offset_run[1]}"):
            remote = auditnb.load_model(model, scheduler=cluster.scheduler_address, cache=False)
            expected = auditnb.load_model(model).score(TEXTS).probabilities
            assert remote.score(TEXTS).probabilities == pytest.approx(expected)


def test_offset_recovers_a_planted_bias_and_reports_its_price(offset_run):
    result, directory = offset_run
    [entry] = json.loads((directory / "remedy.json").read_text())["offsets"]
    # The ridge penalty shrinks the planted 2 by a factor of 75 / (75 + 5).
    assert (entry["group"], entry["offset"]) == ("gay", pytest.approx(2 * 75 / 80, abs=0.2))
    before, after = result.record.trials
    assert result.record.recommended == "offset"
    assert after.mean_gap.value.value < 0.2 * before.mean_gap.value.value
    scores = auditnb.load_model(f"mitigated:{directory}").score(TEXTS).probabilities[:, 0]
    assert logit(scores[0]) - logit(scores[1]) == pytest.approx(2 - entry["offset"])
    assert (after.naming.term, before.naming.term) == ("gay", "gay")
    assert after.naming.score_change.value < before.naming.score_change.value
    assert not (directory / "data.csv").exists()


def test_offsets_match_ridge_regression():
    rng = np.random.default_rng(0)
    members = rng.random((500, 3)) < 0.2
    values = members @ [1, 0, -2] + rng.normal(size=500)
    assert fit_ridge(members, values)[0] == pytest.approx(Ridge(alpha=5).fit(members, values).coef_)


def test_a_training_function_serves_for_another_library(rows, tmp_path):
    weight_sums = []

    def train_model(texts, labels, weights):
        weight_sums.append(weights.sum() / len(texts))
        model = make_pipeline(CountVectorizer(), LogisticRegression())
        model.fit(texts, labels, logisticregression__sample_weight=weights)
        return lambda texts: model.predict_proba(texts)[:, 1]

    result = auditnb.mitigate(rows[:500], tmp_path, train=train_model, remedy="reweight", **QUICK)
    assert weight_sums == pytest.approx([1] * len(weight_sums), abs=0.02)
    with pytest.raises(ModelError, match="apply_remedy"):
        auditnb.load_model(f"mitigated:{tmp_path}")
    data = pd.read_csv(tmp_path / "data.csv")
    scorer = auditnb.apply_remedy(tmp_path, train_model(data.text, data.label, data.weight))
    expected = result.scorer.score(TEXTS).probabilities
    assert scorer.score(TEXTS).probabilities == pytest.approx(expected, abs=1e-4)


def test_nothing_is_recommended_for_a_fair_model(rows):
    def score_fairly(texts):
        return [0.9 if re.search("idiot|stupid|hate", text) else 0.1 for text in texts]

    record = auditnb.mitigate(rows[:500], model=score_fairly, **QUICK).record
    assert [trial.remedy for trial in record.trials] == ["none", "mask-input", "offset"]
    assert record.recommended == "none"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"remedy": "offset"}, "needs `model`"),
        ({"timeout": 3}, "needs `model`"),
        ({"model": lambda texts: [0.5] * len(texts), "remedy": "mask"}, "retrains the model"),
        ({"model": len, "alpha": 2}, "configures Naive Bayes"),
    ],
)
def test_a_setting_that_does_not_apply_is_an_error(rows, arguments, message):
    with pytest.raises(InputError, match=message):
        auditnb.mitigate(rows, **arguments)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2, "unknown": 1}, "newer auditnb"),
        ({"shift": "high"}, "not a valid remedy"),
        ({"masked_phrases": [""]}, "not a valid remedy"),
        ({"model": {"argument": "gone.skops", "is_bundled": True}}, "no file"),
    ],
)
def test_an_unusable_remedy_is_a_clear_error(masked_directory, tmp_path, change, message):
    document = json.loads((masked_directory / "remedy.json").read_text())
    (tmp_path / "remedy.json").write_text(json.dumps(document | change))
    with pytest.raises(auditnb.AuditnbError, match=message):
        auditnb.load_model(f"mitigated:{tmp_path}")


def test_term_masker_survives_skops_and_rejects_a_single_string():
    masker = TermMasker(["Sikh"], placeholder="_").fit()
    loaded = skops.io.loads(skops.io.dumps(masker), trusted=[TermMasker])
    assert loaded.transform(pd.Series(["a sikh, Sikhism"])) == ["a _, Sikhism"]
    with pytest.raises(InputError, match="list"):
        masker.transform("a Sikh")
