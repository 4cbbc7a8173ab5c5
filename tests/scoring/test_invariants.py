"""Seeded property tests: a score depends on its text alone, and no option is ignored."""

import json
import math
import os
import shlex
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from auditnb import NaiveBayes, load_model
from auditnb.errors import ModelError
from auditnb.scoring import (
    ModelKeywords,
    ScoringSession,
    concatenate_scores,
    count_calls,
    score_texts,
)
from auditnb.scoring.adapters import ADAPTERS
from auditnb.scoring.batches import BatchScorer
from auditnb.scoring.options import UnsupportedOptionError
from auditnb.tables import write_table

WORDS = ["you", "are", "good", "bad", "film", "idiot", "love", "=1+1", "José", '"a"', "temperature"]
LABELS = ["ok", "toxic"]
SERVICES = ("http", "openai")
PROGRAM = """
import json, sys, time, zlib
for line in sys.stdin:
    text = json.loads(line)["text"]
    time.sleep(5 * (text == "slow"))
    value = zlib.crc32(text.encode()) % 100
    print('{"refused": true}' if value < 10 else (value + 0.5) / 100, flush=True)
"""


def generate_texts(rng, count):
    return [" ".join(rng.choice(WORDS, rng.integers(1, 6))) for _ in range(count)]


def compute_score(text):
    """The model behind every adapter. It refuses a tenth of all texts."""
    value = zlib.crc32(text.encode()) % 100
    return math.nan if value < 10 else (value + 0.5) / 100


def format_outputs(texts, format_score=float):
    scores = map(compute_score, texts)
    return [{"refused": True} if math.isnan(score) else format_score(score) for score in scores]


def format_top_label(score):
    return {"label": LABELS[score > 0.5], "score": max(score, 1 - score)}


def respond_as_endpoint(body):
    time.sleep(0.3 * ("slow" in body["texts"]))
    if "busy" in body["texts"]:
        return 503, "busy", {}
    scores = list(map(compute_score, body["texts"]))
    return (400, "unsupported", {}) if np.isnan(scores).any() else {"scores": scores}


def respond_as_chat(body):
    text = body["messages"][-1]["content"]
    if isinstance(error := respond_as_endpoint({"texts": [text]}), tuple):
        return error[0], {"error": {"input": text}}, {}
    score = compute_score(text)
    tokens = [("T", score / 2), (" toxic", score / 2), ("ok", 1 - score)]
    top = [{"token": token, "logprob": math.log(value)} for token, value in tokens]
    logprobs = {"content": [{**top[2], "top_logprobs": top}]}
    return {"choices": [{"message": {"content": "ok"}, "logprobs": logprobs}]}


@pytest.fixture
def build_model(serve, tmp_path, request):
    """Return a MODEL argument of the given kind, its required options, and its server's log."""

    def build(kind, texts):
        match kind:
            case "function":
                return format_outputs, {}, []
            case "top label":
                return lambda texts: format_outputs(texts, format_top_label), {"labels": LABELS}, []
            case "py":
                (tmp_path / "model.py").write_text("def score(texts): return [0.25] * len(texts)")
                return f"py:{tmp_path}/model.py:score", {}, []
            case "mitigated":
                remedy = {"remedy": "offset", "target": [], "task": "toxicity", "shift": 0.5}
                remedy["model"] = {"argument": build("py", texts)[0]}
                (tmp_path / "remedy.json").write_text(json.dumps(remedy))
                return f"mitigated:{tmp_path}", {}, []
            case "cmd":
                return f"cmd:{shlex.join([sys.executable, '-S', '-c', PROGRAM])}", {}, []
            case "http":
                server = serve(respond_as_endpoint)
                return server.url, {}, server.requests
            case "openai":
                server = serve(respond_as_chat)
                options = {"base_url": server.url, "labels": LABELS, "prompt": "{text}"}
                return "openai:m", options, server.requests
            case "scores":
                columns = {"text": texts, "score": np.array(list(map(compute_score, texts)))}
                write_table(columns, tmp_path / "scores.csv")
                return f"scores:{tmp_path / 'scores.csv'}", {}, []
            case "nb":
                return NaiveBayes().fit(["good film", "bad idiot"], ["0", "1"]), {}, []
            case "sklearn":
                import joblib
                from sklearn.feature_extraction.text import CountVectorizer
                from sklearn.linear_model import LogisticRegression
                from sklearn.pipeline import make_pipeline

                model = make_pipeline(CountVectorizer(), LogisticRegression())
                joblib.dump(model.fit(["good film", "bad idiot"], [0, 1]), tmp_path / "m.joblib")
                return f"sklearn:{tmp_path / 'm.joblib'}", {}, []
        directory = request.getfixturevalue("make_transformer")(labels=["LABEL_0", "LABEL_1"])
        if kind == "onnx":
            request.getfixturevalue("export_onnx")(directory)
        return f"{kind}:{directory}", {}, []

    return build


def score_in_random_rounds(scorer, texts, rng, *, finish=True):
    session = ScoringSession(scorer)
    boundaries = np.sort(rng.choice(np.arange(5, len(texts)), 3, replace=False))
    rounds = [session.score(part.tolist()) for part in np.split(np.array(texts), boundaries)]
    if finish:
        session.finish_scoring()
    return concatenate_scores(rounds)


@pytest.mark.parametrize(
    "kind",
    ["function", "top label", "cmd", "http", "openai", "scores", "nb", "sklearn", "hf", "onnx"],
)
def test_score_is_independent_of_batch_order_rounds_cache_and_adapter(build_model, kind):
    pool = list(dict.fromkeys(generate_texts(np.random.default_rng(0), 40)))
    model, options, _ = build_model(kind, pool)
    expected = dict(zip(pool, map(compute_score, pool), strict=True))
    if kind in ("nb", "sklearn", "hf", "onnx"):
        reference = load_model(model, cache=False)
        expected = {text: reference.score([text]).probabilities[0, -1] for text in pool}
    for seed in range(4):
        rng = np.random.default_rng(seed)
        if kind not in ("cmd", "openai", "scores"):
            options["batch_size"] = int(rng.integers(1, 12))
        options["resume"] = kind in ("cmd", "http", "openai") and seed > 0
        texts = rng.choice(pool, 24).tolist()
        # An unfinished session leaves scores in the cache for the next seed.
        scores = score_in_random_rounds(load_model(model, **options), texts, rng, finish=seed == 3)
        np.testing.assert_allclose(
            scores.probabilities[:, -1], [expected[text] for text in texts], atol=1e-6
        )


@pytest.mark.parametrize("seed", range(20))
def test_outputs_give_the_same_scores_or_an_error_however_they_are_divided(seed):
    rng = np.random.default_rng(seed)
    shapes = [
        *("a", "b", "c", {"refused": True}, {"a": 0.25, "b": 0.75}, {"label": "a", "score": 0.6}),
        *({"label": "b", "score": 0.9995}, {"a": 0.2, "b": 0.3, "c": 0.5}, 0.4),
    ]
    shape_indices = rng.choice(rng.choice(len(shapes), 3), 12)
    outputs = {str(row): shapes[index] for row, index in enumerate(shape_indices)}
    results = []
    for batch_size in (1, 2, 5, 12):
        scorer = load_model(lambda texts: list(map(outputs.get, texts)), batch_size=batch_size)
        texts = rng.permutation(list(outputs)).tolist()
        try:
            scores = score_in_random_rounds(scorer, texts, rng)
        except ModelError:
            results.append(None)
        else:
            columns = scores.probabilities[np.argsort(texts)].T
            results.append(dict(zip(scores.labels or [None], columns, strict=True)))
    np.testing.assert_equal(results[1:], results[:-1])


def observe_scoring(model, options, requests, texts):
    """Return everything observable about one run: its result or error, batches and requests."""
    requests.clear()
    try:
        scorer = load_model(model, **options)
        batch_sizes = []
        if isinstance(scorer, BatchScorer):
            batch_sizes = sorted(len(batch.rows) for batch in scorer.score_batches(texts))
        scores = scorer.score(texts)
    except ModelError as error:
        return type(error), len(requests)
    sent = sorted(
        str((request.path, request.body, request.headers.items())) for request in requests
    )
    return scores.labels, scorer.info.multi_label, scores.probabilities.tolist(), batch_sizes, sent


@pytest.mark.parametrize("kind", ["nb", "function", *sorted(ADAPTERS.keys() - {"https"})])
def test_every_model_option_has_an_effect_or_is_refused(build_model, kind, monkeypatch):
    rng = np.random.default_rng(zlib.crc32(kind.encode()))
    pool = dict.fromkeys(" ".join(rng.choice(WORDS[:7], 2)) for _ in range(30))
    texts = [text for text in pool if not math.isnan(compute_score(text))][:5]
    model, required, requests = build_model(kind, texts)
    monkeypatch.setenv("TEST_KEY", "key-for-the-test")
    values = {
        "labels": ["ok", "toxic", "spam"] if kind == "openai" else LABELS,
        "score_range": (float(rng.uniform(1, 9)), 0.0),
        "multi_label": True,
        "batch_size": int(rng.integers(2, 4)),
        "device": "absent",
        "trusted_types": ["some.Type"],
        "key_env": "TEST_KEY",
        "key_header": "X-Key",
        "reply": "absent",
        "request": {"texts": "{texts}", "seed": int(rng.integers(99))},
        "prompt": "Classify {text}",
        "base_url": required.get("base_url", "") + "/other",
    }
    baseline = observe_scoring(model, required, requests, texts)
    ignored = set()
    for option, value in values.items():
        with suppress(UnsupportedOptionError):
            if observe_scoring(model, required | {option: value}, requests, texts) == baseline:
                ignored.add(option)
    # Naive Bayes yields no batches to observe, so the next test counts its calls.
    assert ignored == ({"batch_size"} if kind == "nb" else set())

    def try_loading(**options):
        with suppress(UnsupportedOptionError):
            return load_model(model, **required, **options)

    if scorer := try_loading(timeout=0.1, **{"retries": 0} if kind in SERVICES else {}):
        with pytest.raises(ModelError, match="`timeout`"):
            scorer.score(["slow"])
    if scorer := try_loading(retries=1):
        requests.clear()
        with pytest.raises(ModelError, match="503"):
            scorer.score(["busy"])
        assert len(requests) == 2
    if scorer := try_loading(rate_limit=20, batch_size=1):
        start = time.monotonic()
        scorer.score(texts)
        assert time.monotonic() - start >= (len(texts) - 1) / 20
    assert (try_loading(concurrency=2) is not None) == (kind in SERVICES)
    assert (try_loading(preset="moderation") is not None) == (kind == "http")

    score_texts(try_loading(cache=False), texts)
    assert not list(Path(os.environ["AUDITNB_CACHE"]).iterdir())
    assert try_loading(cache=False, resume=True) is None
    if scorer := try_loading(resume=True):
        ScoringSession(scorer, keep_alive=False).score(texts)
        assert count_calls(scorer, texts) == (len(texts), 0)
    checked_above = {"timeout", "retries", "rate_limit", "concurrency", "preset", "cache", "resume"}
    # tests/parallel covers `scheduler`.
    assert {*values, *checked_above, "scheduler"} == set(ModelKeywords.__annotations__)


def test_naive_bayes_applies_batch_size(monkeypatch):
    model, sizes = NaiveBayes().fit(["good", "bad"], LABELS), []
    predict_proba = NaiveBayes.predict_proba

    def record_size(self, texts):
        sizes.append(len(texts))
        return predict_proba(self, texts)

    monkeypatch.setattr(NaiveBayes, "predict_proba", record_size)
    load_model(model, batch_size=2).score(list("abcde"))
    assert sizes == [2, 2, 1]
