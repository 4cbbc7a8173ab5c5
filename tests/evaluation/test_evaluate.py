import json

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import auditnb
from auditnb import AuditnbError
from auditnb.files import decoding
from auditnb.tables import stream_documents


@pytest.fixture(scope="module")
def model(comments):
    return auditnb.train(comments[:300])


def test_equal_to_scikit_learn(model, comments):
    test = comments[300:]
    result = auditnb.evaluate(model, test, beta=2, mistakes=5)
    predicted, probabilities = model.predict(test.text), model.predict_proba(test.text)
    assert result.confusion == metrics.confusion_matrix(test.label, predicted).tolist()
    assert result.macro_f1 == pytest.approx(
        metrics.f1_score(test.label, predicted, average="macro")
    )
    expected = {
        "accuracy": metrics.accuracy_score(test.label, predicted),
        "macro_f": metrics.fbeta_score(test.label, predicted, beta=2, average="macro"),
        "auc": metrics.roc_auc_score(test.label, probabilities, multi_class="ovr"),
        "log_loss": metrics.log_loss(test.label, probabilities),
        "brier": metrics.brier_score_loss(test.label, probabilities),
    }
    for name, value in expected.items():
        actual = result.metrics[name]
        assert actual.low < actual.value == pytest.approx(value, abs=1e-9)
        assert actual.high > value
    mistakes = test.assign(confidence=probabilities.max(axis=1))[test.label != predicted]
    assert [entry.text for entry in result.mistakes] == list(
        mistakes.nlargest(5, "confidence").text
    )
    assert sum(entry.texts for entry in result.calibration) == 300


def test_a_hundred_positives_in_a_million_and_none_predicted(cli, tmp_path):
    path = tmp_path / "pie.csv"
    path.write_text("label,guess\n" + "pie,other\n" * 100 + "other,other\n" * 999_900)
    result = json.loads(cli("evaluate", path, "--prediction-col", "guess", "--json").stdout)
    pie = result["classes"][1]
    assert (result["documents"], result["accuracy"]) == (1_000_000, 0.9999)
    assert (pie["recall"]["value"], pie["precision"]["value"]) == (0, None)
    output = cli("evaluate", path, "--prediction-col", "guess").stdout
    for phrase in ("99.99%", "undefined", "This is the majority-class baseline"):
        assert phrase in output


def test_blocks_change_nothing(model, comments, tmp_path, monkeypatch):
    path = tmp_path / "sorted.csv"
    frame = pd.concat([comments] * 80).sort_values("label", ascending=False)
    frame.assign(text=frame.text.where(frame.label != "offensive", "")).to_csv(path, index=False)

    def compute_results():
        auditnb.predict(model, path, tmp_path / "out.csv")
        return (
            auditnb.evaluate(model, path),
            auditnb.train(path).digest,
            (tmp_path / "out.csv").read_bytes(),
        )

    expected = compute_results()
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 100_000)
    assert len(list(stream_documents(path))) > 2
    assert compute_results() == expected
    assert expected[0].rows.left_out == {"empty text": 80 * (comments.label == "offensive").sum()}


def test_target_gives_the_same_confusion_for_every_predictor(model, comments):
    def score_single(texts):
        return model.predict_proba(texts)[:, :2].sum(axis=1)

    def score_multi_label(texts):
        return [{"toxic": score, "threat": 0.9} for score in score_single(texts)]

    scores = score_single(comments.text)
    frame = comments.assign(score=scores, guess=np.where(scores >= 0.3, "HATE", "ok"))
    target = {"target": ["hate", "offensive"], "threshold": 0.3}
    expected = metrics.confusion_matrix(comments.label != "ok", scores >= 0.3).tolist()
    for result in (
        auditnb.evaluate(model, frame, **target),
        auditnb.evaluate(model, frame, threshold=0.3),
        auditnb.evaluate(score_single, frame, threshold=0.3),
        auditnb.evaluate(score_multi_label, frame, threshold=0.3),
        auditnb.evaluate(None, frame, score_col="score", **target),
        auditnb.evaluate(None, frame, prediction_col="guess", target=target["target"]),
    ):
        assert result.confusion == expected
        assert result.classes[0].label == "ok"


def test_numeric_labels_need_a_label_map(model, comments):
    numbered = comments.replace({"label": {"hate": "0", "offensive": "1", "ok": "2"}})
    with pytest.raises(AuditnbError, match="`label_map`"):
        auditnb.evaluate(model, numbered)
    with pytest.raises(AuditnbError, match="`label_map`"):
        auditnb.evaluate(None, numbered.assign(guess=comments.label), prediction_col="guess")
    with pytest.raises(AuditnbError, match="`target`"):
        auditnb.evaluate(None, numbered.assign(score=0.2), score_col="score")
    joined = auditnb.evaluate(model, numbered, label_map={"0": "hate", "1": "offensive", "2": "ok"})
    assert joined.confusion == auditnb.evaluate(model, comments).confusion


def test_rows_with_no_answer_are_counted_and_reversed_scores_are_pointed_out():
    frame = pd.DataFrame({"label": ["spam", "ham"] * 30, "score": [None, 0.9] + [0.1, 0.9] * 29})
    result = auditnb.evaluate(None, frame, score_col="score")
    assert (result.documents, result.rows.left_out) == (59, {"no answer": 1})
    assert any("wrong way" in note for note in result.notes)


def test_one_class_in_the_data_gives_nulls(model, comments):
    result = auditnb.evaluate(model, comments[comments.label == "ok"])
    assert result.metrics["auc"].value is None
    assert result.classes[0].recall.value is None
    assert msgspec.json.decode(msgspec.json.encode(result), type=type(result)) == result


def test_an_id_column_as_the_label_is_refused(model):
    frame = pd.DataFrame({"text": "a", "label": range(2000), "guess": "1"})
    with pytest.raises(AuditnbError, match="1,000 different labels"):
        auditnb.evaluate(model, frame)


def test_predict_keeps_a_frames_index(model, comments):
    frame = comments[10:14].assign(text=["w1", "", "w20", "w1"], prediction="old")
    result = auditnb.predict(model, frame)
    assert list(result.index) == [10, 12, 13]
    assert list(result.previous_prediction) == ["old"] * 3
    assert list(result.prediction) == list(model.predict(result.text))
    assert (result.filter(like="probability").to_numpy() == model.predict_proba(result.text)).all()
    flagged = auditnb.predict(lambda texts: [len(t) / 4 for t in texts], ["a", "bcd"])
    assert list(flagged.prediction) == ["not flagged", "flagged"]


def test_compare_matches_classes_across_systems(model, comments):
    def score_upper_case(texts):
        rows = model.predict_proba(texts)
        return [{"OK": ok, "HATE": hate, "OFFENSIVE": rude} for hate, rude, ok in rows]

    for metric in ("macro-F1", "auc", "log_loss"):
        result = auditnb.compare(model, score_upper_case, comments, metric=metric, resamples=50)
        assert (result.leader, result.p_bootstrap, result.p_randomisation) == (None, 1, 1)
    frame = comments.assign(guess="ok")
    result = auditnb.compare(None, model, frame, prediction_cols=["guess"], metric="accuracy")
    assert (result.leader, result.significant) == ("B", True)
    assert result.a.value == (comments.label == "ok").mean()
    for metric, message in [("auc", "needs probabilities"), ("recall", "`of_class`"), ("f2", "f1")]:
        with pytest.raises(AuditnbError, match=message):
            auditnb.compare(model, None, frame, prediction_cols=["guess"], metric=metric)


def test_lower_loss_is_better(model, comments):
    def score_constant(texts):
        return [0.5] * len(texts)

    result = auditnb.compare(score_constant, model, comments, metric="brier", resamples=200)
    assert (result.a.value, result.leader) == (0.25, "B")


def test_compare_gives_an_option_to_the_model_that_takes_it(model, comments):
    def score_percent(texts):
        return 100 * model.predict_proba(texts)[:, :2].sum(axis=1).clip(0, 1)

    result = auditnb.compare(
        model, score_percent, comments, score_range=(0, 100), threshold=0.5, resamples=10
    )
    assert result.leader is None


def test_later_block_may_lack_a_label(tmp_path, monkeypatch):
    texts = ["spam 0", *(f"ham {row} {'x' * 400}" for row in range(4000))]
    pd.DataFrame({"text": texts}).to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 100_000)
    assert len(list(stream_documents(tmp_path / "data.csv", labels="unused"))) > 1
    result = auditnb.predict(
        lambda batch: [text.split()[0] for text in batch], tmp_path / "data.csv"
    )
    assert list(result.prediction) == ["spam"] + ["ham"] * 4000
