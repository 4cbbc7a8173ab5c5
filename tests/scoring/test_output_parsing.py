import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from auditnb import load_model
from auditnb.errors import AuditnbError, InputError, ModelError
from auditnb.scoring import list_model_files, score_texts

TEXTS = ["first text", "second text"]
SOFT = {"bad": [0.9, 0.2], "good": [0.1, 0.8]}
HARD = {"bad": [1, 0], "good": [0, 1]}


def build_entries(*scores):
    return [{"label": label, "score": score} for label, score in scores]


def score_reply(reply, **options):
    scores = score_texts(load_model(lambda texts: reply, **options), TEXTS)
    return dict(zip(scores.labels or [None], scores.probabilities.T.round(9).tolist(), strict=True))


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ([0.9, 0], {}, {None: [0.9, 0]}),
        (np.array([[0.5], [0.25]], np.float32), {}, {None: [0.5, 0.25]}),
        (pd.Series([0.9, 0.2], index=[7, 3]), {}, {None: [0.9, 0.2]}),
        (np.array([True, False]), {}, {None: [1, 0]}),
        ([{"score": 0.9}, {"score": 0.2}], {}, {None: [0.9, 0.2]}),
        ([-0.8, 0.6], {"score_range": (1, -1)}, {None: [0.9, 0.2]}),
        (np.array([1, 4]), {"score_range": (5, 1)}, {None: [1, 0.25]}),
        ([0.1, 0.8], {"labels": ["bad", "good"]}, SOFT),
        ([[0.9, 0.1], [0.2, 0.8]], {"labels": ["bad", "good"]}, SOFT),
        ([[0.9, 0.1], [0.2, 0.8]], {}, {"0": [0.9, 0.2], "1": [0.1, 0.8]}),
        ([{"bad": 0.9, "good": 0.1}, {"good": 0.8, "bad": 0.2}], {}, SOFT),
        (SOFT, {}, SOFT),
        (pd.DataFrame(SOFT), {}, SOFT),
        (
            [
                build_entries(("bad", 0.9), ("good", 0.1)),
                build_entries(("good", 0.8), ("bad", 0.2)),
            ],
            {},
            SOFT,
        ),
        (build_entries(("bad", 0.9), ("good", 0.8)), {"labels": ["bad", "good"]}, SOFT),
        ([{"id": "a", "score": 0.9}, {"id": "b", "score": 0.2}], {}, {None: [0.9, 0.2]}),
        (([0.9, 0.1], [0.2, 0.8]), {"labels": ["bad", "good"]}, SOFT),
        (["bad", "good"], {}, HARD),
        (["BAD", " good"], {"labels": ["bad", "good"]}, HARD),
        (["bad", "bad"], {"labels": ["bad", "good"]}, {"bad": [1, 1], "good": [0, 0]}),
        (np.array([0, 1]), {}, {"0": [1, 0], "1": [0, 1]}),
        ([2, 0], {"labels": list("abc")}, {"a": [0, 1], "b": [0, 0], "c": [1, 0]}),
    ],
)
def test_supported_output_shapes(reply, options, expected):
    assert score_reply(reply, **options) == expected


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ([0.5, float("nan")], 'nan for "second text"'),
        ([0.5, -0.3], '-0.3 for "second text".*`score_range`'),
        ([[0.5, 0.5], [2.0, -1.0]], '2 for "second text"'),
        ([{"a": 0.5}, {"a": float("nan")}], 'nan for "second text"'),
        ([0.5, None], 'None for "second text"'),
        ([0.5], 'none for "second text"'),
        ([0.5] * 3, "3 answers for 2 texts"),
        (0.5, "one answer for each"),
        ([0.5, "bad"], "bare score for some"),
        (build_entries(("a", 0.4), ("b", 0.6)), 'no score for b for "first text"'),
        (build_entries(("negative", 0.55), ("neutral", 0.55)), "no score for neutral"),
        ([{"prediction": "harmless", "score": 0.97}] * 2, "confidence in that label"),
        ([{"predictedClass": 0, "score": 0.97}] * 2, "confidence in that label"),
        ([{"tone": "POSITIVE", "score": 0.97}] * 2, "confidence in that label"),
        (([0, 1], [[0.9, 0.1], [0.1, 0.9]]), "tuple of 2 lists"),
        ([{"refused": True}] * 2, "refused every text"),
    ],
)
def test_invalid_output_error_quotes_the_text(reply, message):
    with pytest.raises(ModelError, match=message):
        score_reply(reply)


def test_labels_are_matched_by_name_across_batches():
    answers = dict(zip("abcd", ["z", {"refused": True}, "y", "x"], strict=True))
    scores = score_texts(load_model(lambda texts: [answers[texts[0]]], batch_size=1), list("abcd"))
    assert scores.labels == ("x", "y", "z")
    np.testing.assert_equal(scores.probabilities, [[0, 0, 1], [np.nan] * 3, [0, 1, 0], [1, 0, 0]])


def test_an_undeclared_label_is_an_error():
    with pytest.raises(ModelError, match="label maybe, which is not one of: bad, good"):
        score_reply(["bad", "maybe"], labels=["bad", "good"])


def test_a_failing_function_is_reported_with_its_line(tmp_path, capsys):
    (tmp_path / "model.py").write_text("print('loading')\ndef score(texts):\n    return 1 / 0\n")
    with pytest.raises(ModelError, match=r"ZeroDivisionError.*model.py, line 3"):
        score_texts(load_model(f"py:{tmp_path}/model.py:score"), TEXTS)
    assert capsys.readouterr().out == ""
    with pytest.raises(InputError, match='Did you mean "score"'):
        load_model(f"py:{tmp_path}/model.py:scores")
    assert list_model_files(f"py:{tmp_path}/model.py:score") == [tmp_path / "model.py"]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda texts: texts.str.contains("a"), r"\.str on its argument.*pandas\.Series"),
        (lambda text: text.lower(), r"\.lower on its argument.*loop over the list"),
        (lambda texts: ([0] * 3, [[0.9, 0.1]] * 3), "predictions and probabilities"),
    ],
)
def test_wrong_function_signature_error_names_the_cause(function, message):
    with pytest.raises(ModelError, match=message):
        load_model(function).score(["a", "b", "c"])


def test_a_module_is_found_in_the_working_directory(tmp_path, monkeypatch):
    (tmp_path / "halves.py").write_text("class Model:\n    score = lambda t: [0.5] * len(t)\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", list(sys.path))
    assert load_model("py:halves:Model.score").score(["a"]).probabilities.tolist() == [[0.5]]


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("absent.nb", {}, "no model file"),
        ("model.pkl", {}, "write sklearn:model.pkl"),
        ("hf:", {}, "Nothing follows"),
        ("py:model.py", {}, "py:FILE.py:NAME"),
        (3, {}, "not a model"),
        (len, {"score_range": (1, 1)}, "two different numbers"),
        (len, {"labels": ["a", "A"]}, "repeated label"),
    ],
)
def test_invalid_model_or_option_error_names_the_fix(model, options, message):
    with pytest.raises((InputError, ModelError), match=message):
        load_model(model, **options)


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "auditnb.scoring.adapters.transformer.onnx", raising=False)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(AuditnbError, match=r'pip install "onnxruntime>=.*" "tokenizers>='):
        load_model("onnx:directory")


def test_vader_example():
    pytest.importorskip("vaderSentiment")
    spec = f"py:{Path(__file__).parents[2] / 'examples' / 'vader.py'}:compound"
    texts = ["I love it", "It is a chair", "I hate it"]
    with pytest.raises(ModelError, match="`score_range`"):
        score_texts(load_model(spec), texts)
    good, neutral, bad = score_texts(load_model(spec, score_range=(1, -1)), texts).probabilities
    assert good < neutral == 0.5 < bad
