import socket
import time
import traceback
from contextlib import suppress
from email.utils import formatdate
from threading import Thread
from types import SimpleNamespace

import numpy as np
import pytest

from auditnb import load_model
from auditnb.errors import InputError, ModelError
from auditnb.scoring import choose_target, count_calls, score_texts
from auditnb.scoring.adapters.http import client

TEXTS = ["a", "bb"]
KEY = "sk-not/a-real-key"


def score_with_server(server, texts=TEXTS, **options):
    return score_texts(load_model(server.url, **options), texts)


def respond_with_constant(body):
    return [0.5] * len(body["texts"])


def test_a_request_and_a_reply_of_any_shape(serve):
    server = serve(lambda body: {"out": [{"p": {"v": len(t) / 4}} for t in body["in"]["docs"]]})
    scores = score_with_server(server, request='{"in": {"docs": "{texts}"}}', reply="out.*.p.v")
    assert scores.probabilities.tolist() == [[0.25], [0.5]]


def test_a_service_that_takes_one_text(serve):
    server = serve(lambda body: {"scores": [{"value": len(body["comment"]) / 10}]})
    scores = score_with_server(
        server, ['"\n', "{text}"], request={"comment": "{text}"}, reply="scores.0.value"
    )
    assert scores.probabilities.tolist() == [[0.2], [0.6]]


@pytest.mark.parametrize(("batch_size", "wrapped"), [(1, False), (1, True), (8, True)])
def test_huggingface_preset(serve, batch_size, wrapped):
    def rank_labels(text):
        order = ["POSITIVE", "NEGATIVE"][:: 1 if text == "a" else -1]
        return [{"label": order[0], "score": 0.75}, {"label": order[1], "score": 0.25}]

    def respond(body):
        texts = [body["inputs"]] if batch_size == 1 else [text for (text,) in body["inputs"]]
        return list(map(rank_labels, texts)) if wrapped else rank_labels(texts[0])

    scores = score_with_server(serve(respond), preset="huggingface", batch_size=batch_size)
    assert scores.labels == ("NEGATIVE", "POSITIVE")
    assert scores.probabilities.tolist() == [[0.25, 0.75], [0.75, 0.25]]


def test_moderation_preset(serve):
    result = {"flagged": False, "category_scores": {"hate": 0.5, "violence": 0.25, "illicit": None}}
    server = serve(lambda body: {"id": "modr-1", "results": [result] * len(body["input"])})
    scorer = load_model(server.url, preset="moderation")
    scores = scorer.score(TEXTS)
    assert scorer.info.multi_label
    assert scores.probabilities.tolist() == [[0.5, 0.25]] * 2
    assert choose_target(scores.labels, (), None).labels == ("hate", "violence")


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(serve, form):
    times = []

    def respond(body):
        times.append(time.monotonic())
        wait = "1" if form == "seconds" else formatdate(time.time() + 2, usegmt=True)
        return (
            respond_with_constant(body)
            if len(times) > 1
            else (429, "slow down", {"Retry-After": wait})
        )

    assert score_with_server(serve(respond)).probabilities.tolist() == [[0.5], [0.5]]
    assert times[1] - times[0] >= 0.99


@pytest.mark.parametrize(
    ("reply", "attempt_count", "message"),
    [
        ((503, "busy", {}), 2, "503"),
        ((400, "too long", {}), 3, '(?s)too long.*"a"'),  # the batch, then each text
        ((401, "who?", {}), 1, "`key_env`"),
        ((307, "", {"Location": "/elsewhere"}), 1, "307"),
        ((429, "", {"Retry-After": "86400"}), 1, "limit is 600"),
        (b"<html>", 1, "not JSON"),
        (b"[" * 900, 1, "not JSON"),
        (b" " * 2000, 1, "more than the limit"),
        ([0.5], 1, 'none for "bb"'),
        ({"answer": {"deep": 1}}, 1, "`reply`"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_only_transient_errors_are_retried(serve, monkeypatch, reply, attempt_count, message):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 1000)
    server = serve(lambda body: reply)
    with pytest.raises(ModelError, match=message):
        score_with_server(server, retries=1)
    assert len(server.requests) == attempt_count


def test_timeout_and_connection_errors(serve):
    with pytest.raises(ModelError, match="`timeout`"):
        score_with_server(serve(lambda body: time.sleep(1)), timeout=0.1, retries=0)
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="Cannot reach"):
            load_model(f"http://127.0.0.1:{bound.getsockname()[1]}", retries=0).score(TEXTS)


def test_concurrency_is_used_and_bounded(serve):
    in_flight, counts = [], []

    def respond(body):
        in_flight.append(body)
        time.sleep(0.1)
        counts.append(len(in_flight))
        in_flight.pop()
        return respond_with_constant(body)

    score_with_server(serve(respond), list("abcdefghi"), batch_size=1, concurrency=3)
    assert 1 < max(counts) <= 3


def test_the_rate_limit_holds_across_workers(serve):
    server, start = serve(respond_with_constant), time.monotonic()
    score_with_server(server, list("abcdefghi"), batch_size=1, rate_limit=20)
    assert time.monotonic() - start >= 8 / 20


@pytest.mark.parametrize("status", [200, 401, 500])
def test_a_key_reaches_the_service_and_nothing_else(serve, monkeypatch, status):
    monkeypatch.setenv("MY_KEY", KEY + "\n")
    server = serve(lambda body: (status, [{"error": f"{KEY} or in-the-url?"}] * 2, {}))
    scorer = load_model(server.url + "?token=in-the-url", key_env="MY_KEY", retries=0)
    with pytest.raises(ModelError) as raised:
        score_texts(scorer, TEXTS)
    assert server.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert server.requests[0].path == "/v1?token=in-the-url"
    printed = repr(scorer.info) + "".join(traceback.format_exception(raised.value))
    assert "sk-not" not in printed
    assert "the-url" not in printed


def test_a_key_that_is_echoed_as_a_label_is_hidden(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    server = serve(lambda body: [f"bad key {KEY}"] * 2)
    assert score_with_server(server, key_env="MY_KEY").labels == ("bad key [hidden]",)


def test_no_key_is_sent_to_a_url_unless_it_is_named(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = serve(respond_with_constant)
    score_with_server(server)
    score_with_server(server, key_env="OPENAI_API_KEY", key_header="X-Key")
    assert [
        (request.headers["Authorization"], request.headers["X-Key"]) for request in server.requests
    ] == [
        (None, None),
        (None, KEY),
    ]
    with pytest.raises(InputError, match="not set") as raised:
        score_with_server(server, key_env=KEY)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("batch_size", [1, 7, 64])
@pytest.mark.parametrize("status", [400, 413, 422])
def test_rejected_texts_are_unanswered(serve, status, batch_size):
    def respond(body):
        is_rejected = any(20 <= int(text) < 40 or text == "0" for text in body["texts"])
        return (
            (status, "language not supported", {}) if is_rejected else respond_with_constant(body)
        )

    scores = score_with_server(serve(respond), list(map(str, range(42))), batch_size=batch_size)
    unanswered_rows = np.flatnonzero(np.isnan(scores.probabilities)).tolist()
    assert unanswered_rows == [0, *range(20, 40)]


@pytest.mark.parametrize("accepted_count", [0, 5])
def test_run_stops_when_every_request_is_rejected(serve, accepted_count):
    def respond(body):
        is_accepted = len(server.requests) <= accepted_count
        return respond_with_constant(body) if is_accepted else (400, "no credit left", {})

    server, texts = serve(respond), list(map(str, range(500)))
    scorer = load_model(server.url, batch_size=1, concurrency=1, resume=True)
    with pytest.raises(ModelError, match="no credit left"):
        score_texts(scorer, texts)
    assert len(server.requests) <= accepted_count + 17
    assert count_calls(scorer, texts) == (500, 500 - accepted_count)


@pytest.fixture
def clock(monkeypatch):
    """A clock for the HTTP client that advances only when the client sleeps."""
    clock = SimpleNamespace(now=0.0)

    def advance_clock(limiter, seconds):
        clock.now += seconds + 1e-9

    monkeypatch.setattr(client, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(client.RateLimiter, "sleep", advance_clock)
    return clock


def test_retry_after_ms_takes_precedence(serve, clock):
    error = (429, "", {"retry-after-ms": "7500", "retry-after": "8"})
    server = serve(lambda body: respond_with_constant(body) if clock.now else error)
    score_with_server(server)
    assert clock.now == pytest.approx(7.5)


def test_retries_outlast_a_per_minute_quota(serve, clock):
    server = serve(lambda body: respond_with_constant(body) if clock.now > 60 else (429, "", {}))
    assert score_with_server(server).probabilities.tolist() == [[0.5], [0.5]]


def test_timeout_covers_slowly_sent_headers():
    def send_slowly():
        with suppress(OSError), listener.accept()[0] as connection:
            for byte in b"HTTP/1.1 200 OK\r\nX-Slow: " + b"a" * 400:
                connection.send(bytes([byte]))
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=send_slowly, daemon=True).start()
        scorer = load_model(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=0.3, retries=0)
        with pytest.raises(ModelError, match=r"no reply in 0\.3 seconds"):
            scorer.score(TEXTS)


def classify_like_hugging_face(text):
    return [{"label": "toxic", "score": len(text) / 8}, {"label": "ok", "score": 1 - len(text) / 8}]


def respond_like_text_embeddings_inference(body):
    match body["inputs"]:
        case [str() as first, str() as second]:  # a sentence pair
            return classify_like_hugging_face(first + second)
        case [str() as text] | (str() as text):
            return classify_like_hugging_face(text)
        case [str(), *_]:
            return 422, "expected a string, a pair of strings or a batch", {}
    return [classify_like_hugging_face(text) for (text,) in body["inputs"]]


def respond_like_pipeline(body):
    if isinstance(body["inputs"][0], list):
        return 400, "The pipeline received invalid inputs", {}
    return list(map(classify_like_hugging_face, body["inputs"]))


@pytest.mark.parametrize("respond", [respond_like_text_embeddings_inference, respond_like_pipeline])
@pytest.mark.parametrize("batch_size", [2, 3, 8])
def test_huggingface_batches_suit_both_kinds_of_server(serve, respond, batch_size):
    texts = ["a" * length for length in range(1, 6)]
    scores = score_with_server(serve(respond), texts, preset="huggingface", batch_size=batch_size)
    assert scores.probabilities[:, 1].tolist() == [len(text) / 8 for text in texts]
