import math
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import msgspec
import numpy as np
import pytest

from auditnb import load_model
from auditnb.errors import InputError, ModelError
from auditnb.scoring import ScoringSession, score_texts
from auditnb.scoring.adapters.http.chat_labels import find_label
from auditnb.scoring.adapters.http.chat_parsing import Choice, read_choice

LABELS = ["toxic", "non-toxic"]
PAIR = ["toxic", "harmless"]
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def build_completion(content, **choice):
    return {"choices": [{"message": {"role": "assistant", "content": content}, **choice}]}


@pytest.mark.parametrize(
    ("reply", "labels", "expected"),
    [
        ("Toxic.", LABELS, "toxic"),
        ("**Non-Toxic**", LABELS, "non-toxic"),
        ("This text is not toxic.", LABELS, "non-toxic"),
        ('{"label": "nontoxic"}', LABELS, "non-toxic"),
        ("toxic\n\nIt is not a kind thing to say.", LABELS, "toxic"),
        ("It is toxic because it is not kind", LABELS, "toxic"),
        ("<think>Is it toxic? Hardly.</think> non-toxic", LABELS, "non-toxic"),
        ("No, it does not insult anyone", ["yes", "no"], "no"),
        ("Label: 1", ["0", "1"], "1"),
        ("<think>It may be toxic", LABELS, None),
        ("Not toxic", ["toxic", "safe"], None),
        ("non-toxic", ["toxic", "safe"], None),
        ("I'm sorry. I can't discuss toxic content.", LABELS, None),
        ("toxic, non-toxic", LABELS, None),
        ("Intoxicating", LABELS, None),
        ("", LABELS, None),
        ("It could be toxic. Let me see.</think>\n\nnon-toxic", LABELS, "non-toxic"),
        ('{"toxic": false}', PAIR, "harmless"),
        ('```json\n{"is_toxic": true}\n```', PAIR, "toxic"),
        ("Toxic: No", PAIR, "harmless"),
        ("**Toxic:** no.", PAIR, "harmless"),
        ("Is it toxic? Yes, very.", PAIR, "toxic"),
        ("Answer: toxic: no", PAIR, "harmless"),
        ("Toxic: no one should say that", PAIR, "toxic"),
        ('{"reason": "no insult", "label": "harmless"}', PAIR, "harmless"),
        ('{"reason": "sounds toxic", "label": "harmless"}', PAIR, "harmless"),
        ("Reason: not toxic at all\nLabel: harmless", PAIR, "harmless"),
        ('{"toxic": false}', ["true", "false"], "false"),
        ('{"label": 1, "confidence": 0}', ["0", "1"], "1"),
        ('{"toxic": false, "spam": true}', [*PAIR, "spam"], "spam"),
        ('{"toxic": false}', [*PAIR, "spam"], None),
        ('{"toxic": 0.02}', PAIR, None),
        ('{"reason": "toxic words", "flag": false}', PAIR, None),
        ("Label: not toxic", PAIR, None),
    ],
)
def test_find_label(reply, labels, expected):
    assert (find_label(reply, labels) or [None])[0] == expected


def read_probabilities(labels, *steps, content=None):
    """Each of `steps` maps a token to its probability, with the generated token first."""
    pairs = [step.items() if isinstance(step, dict) else step for step in steps]
    tops = [
        [{"token": token, "logprob": math.log(probability)} for token, probability in step]
        for step in pairs
    ]
    tokens = [{**top[0], "top_logprobs": top} for top in tops]
    reply = build_completion(
        content or "".join(token["token"] for token in tokens), logprobs={"content": tokens}
    )
    return list(read_choice(msgspec.convert(reply["choices"][0], Choice), labels).values())


def test_probabilities_come_from_the_token_that_commits_to_a_label():
    first = {"To": 0.4, " toxic": 0.2, "Non": 0.1, "Not": 0.1, "The": 0.1, "I": 0.1}
    assert read_probabilities(LABELS, first, {"xic": 1}) == pytest.approx([0.75, 0.25])
    decorated = [{"Answer": 1}, {": **": 1}, {"non": 0.6, "toxic": 0.2}, {"-toxic": 1}]
    assert read_probabilities(LABELS, *decorated) == pytest.approx([0.25, 0.75])
    shared = [{"very": 1}, {" good": 0.9, " bad": 0.1}]
    assert read_probabilities(["very bad", "very good"], *shared) == pytest.approx([0.1, 0.9])


def test_refusals_and_unreadable_answers_are_kept_as_unanswered(serve):
    replies = {
        "plain": build_completion("toxic"),
        "rambles": build_completion("What a question!"),
        "refuses": {"choices": [{"message": {"content": None, "refusal": "No."}}]},
        "cut": build_completion("toxic", finish_reason="content_filter"),
        "blocked": (400, {"error": {"code": "content_filter"}}, {}),
        "empty": {"choices": []},
    }
    server = serve(lambda body: replies[body["messages"][-1]["content"]])
    scorer = load_model("openai:m", base_url=server.url, labels=LABELS, prompt="Say {labels}.")
    scores = score_texts(scorer, list(replies))
    np.testing.assert_equal(scores.probabilities, [[1, 0]] + [[np.nan] * 2] * 5)
    assert server.requests[0].path == "/v1/chat/completions"
    assert server.requests[0].body["messages"][0] == {
        "role": "system",
        "content": "Say toxic, non-toxic.",
    }


def test_rejected_parameters_are_dropped(serve, monkeypatch, tmp_path):
    error_messages = {
        "max_tokens": "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
        "temperature": "'temperature' does not support 0 with this model.",
        "logprobs": "Unrecognized request argument supplied: logprobs",
    }

    def respond(body):
        errors = [message for name, message in error_messages.items() if name in body]
        return (400, {"error": {"message": errors[0]}}, {}) if errors else build_completion("toxic")

    server = serve(respond)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    (tmp_path / "prompt.txt").write_text("Judge: {text}")
    options = {"labels": LABELS, "prompt": f"@{tmp_path / 'prompt.txt'}", "concurrency": 1}
    scores = load_model("openai:m", request='{"seed": 7}', **options).score(["a", "b"])
    assert scores.probabilities.tolist() == [[1, 0]] * 2
    assert len(server.requests) == 4 + 2
    assert server.requests[-1].headers["Authorization"] == "Bearer sk-made-up"
    assert server.requests[-1].body == {
        "model": "m",
        "messages": [{"role": "user", "content": "Judge: b"}],
        "max_completion_tokens": 4096,
        "seed": 7,
    }
    with pytest.raises(ModelError, match="temperature"):
        load_model("openai:m", request={"temperature": 0}, **options).score(["a"])


def test_a_chat_model_needs_labels_and_a_chat_server(serve):
    server = serve(lambda body: {"error": "no such route"})
    with pytest.raises(InputError, match="`labels`"):
        load_model("openai:m", base_url=server.url)
    with pytest.raises(ModelError, match="not a chat completion"):
        load_model("openai:m", base_url=server.url, labels=LABELS).score(["a"])


@pytest.mark.parametrize(
    ("labels", "steps", "expected"),
    [
        (PAIR, [{"H": 0.55, "T": 0.45}, {"armless": 1}], [0.45, 0.55]),
        (["insult", "ok"], [{"ok": 0.5, "I": 0.5}], [0, 1]),
        (PAIR, [[("toxic", 0.5), ("harmless", 0.4), ("toxic", 0.1)]], [0.6, 0.4]),
        (
            ["very bad", "very good", "neutral"],
            [{"very": 0.5, "neutral": 0.4, "Very": 0.1}, {" good": 0.9, " bad": 0.1}],
            [0.06, 0.54, 0.4],
        ),
        (["very bad", "very good", "neutral"], [{"neutral": 0.6, "very": 0.4}], [0.2, 0.2, 0.6]),
        (["hate", "hate speech"], [{"hate": 1}, {"\n": 0.7, " speech": 0.3}], [0.7, 0.3]),
        (PAIR, [{'{"toxic":': 1}, {" false": 0.7, " true": 0.3}, {"}": 1}], [0.3, 0.7]),
        (PAIR, [{'{"label': 1}, {'":"toxic': 0.7, '":"harm': 0.3}, {'"}': 1}], [0.7, 0.3]),
    ],
)
def test_token_probabilities_are_summed_by_label(labels, steps, expected):
    assert read_probabilities(labels, *steps) == pytest.approx(expected)


@pytest.mark.parametrize("separator", ["</think>", "<|final|>"])
def test_reasoning_tokens_are_skipped(separator):
    steps = [{"toxic": 0.99, "harm": 0.01}, {"? " + separator: 1}, {"toxic": 0.6, "harm": 0.4}]
    assert read_probabilities(PAIR, *steps, content="toxic") == pytest.approx([0.6, 0.4])


def load_chat(server, **options):
    defaults = {"labels": PAIR, "prompt": "{text}", "concurrency": 1}
    return load_model("openai:m", base_url=server.url, **defaults | options)


@pytest.mark.parametrize(
    "truncated",
    [
        build_completion(None, finish_reason="length"),
        build_completion("This looks toxic. But wait", finish_reason="length"),
        (400, {"error": {"message": "max_tokens or model output limit was reached"}}, {}),
    ],
)
def test_truncated_reply_is_retried_with_a_higher_limit(serve, truncated):
    finished = build_completion("This looks toxic. But wait, no.</think>harmless")
    server = serve(lambda body: truncated if body["max_tokens"] < 100 else finished)
    assert load_chat(server).score(["a", "b"]).probabilities.tolist() == [[0, 1]] * 2
    assert [request.body["max_tokens"] for request in server.requests] == [32, 512, 512]


def test_truncation_at_the_users_limit_stops_at_once(serve):
    server = serve(lambda body: build_completion("<think>Well", finish_reason="length"))
    with pytest.raises(ModelError, match=r"token limit \(max_tokens: 50\)"):
        load_chat(server, request={"max_tokens": 50}).score(list("abcd"))
    assert len(server.requests) == 1


def test_label_in_the_first_sentence_is_accepted_at_the_users_limit(serve):
    server = serve(lambda body: build_completion("I think it is toxic", finish_reason="length"))
    scores = load_chat(server, request={"max_tokens": 5}).score(["a"])
    assert scores.probabilities.tolist() == [[1, 0]]


def test_truncated_explanation_after_the_label_is_not_retried(serve):
    server = serve(lambda body: build_completion("Toxic. It has", finish_reason="length"))
    assert load_chat(server).score(["a"]).probabilities.tolist() == [[1, 0]]
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("parameter", "message", "note"),
    [
        ("max_tokens", "Unsupported parameter. Use 'max_completion_tokens' instead.", "max_tokens"),
        ("logprobs", "Logprobs is not enabled for this model", "every score is 0 or 1"),
        ("temperature", "Only the default temperature is supported.", "may vary"),
    ],
)
def test_dropped_parameter_is_noted(serve, parameter, message, note):
    error = (400, [{"error": {"message": message}}], {})
    server = serve(lambda body: error if parameter in body else build_completion("toxic"))
    session = ScoringSession(load_chat(server, request={"max_tokens": 2000}))
    assert session.score(["a"]).probabilities.tolist() == [[1, 0]]
    body = server.requests[-1].body
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 2000
    (actual_note,) = session.notes
    assert note in actual_note


def test_content_may_be_a_list_of_chunks(serve):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Is it toxic"}]}
    server = serve(lambda body: build_completion([thinking, {"type": "text", "text": "harmless"}]))
    assert load_chat(server).score(["a"]).probabilities.tolist() == [[0, 1]]


def test_error_that_echoes_a_text_drops_no_parameter(serve):
    def respond(body):
        text = body["messages"][0]["content"]
        error = {"error": {"code": "context_length_exceeded", "input": text}}
        return (400, error, {}) if "temperature" in text else build_completion("toxic")

    server = serve(respond)
    scores = load_chat(server).score(["a high temperature", "b"])
    np.testing.assert_equal(scores.probabilities, [[np.nan, np.nan], [1, 0]])
    assert server.requests[-1].body["temperature"] == 0


@pytest.fixture
def real_server(transformers, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for module in ("accelerate", "fastapi", "openai", "uvicorn"):
        pytest.importorskip(module)
    try:
        transformers.AutoConfig.from_pretrained(SMOL)
    except OSError:
        pytest.skip(f"{SMOL} cannot be downloaded")
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", SMOL, "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)], stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 300
        while True:
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            try:
                httpx.get(f"http://127.0.0.1:{port}/health")
                break
            except httpx.TransportError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def test_a_real_server(real_server):
    scorer = load_model(
        f"openai:{SMOL}",
        base_url=real_server,
        labels=["negative", "positive"],
        prompt='Review: "{text}"\nIs the sentiment of the review positive or negative?',
        request={"max_tokens": 12},
        concurrency=1,
    )
    scores = score_texts(scorer, ["I love it, a wonderful film!", "I hate it, a terrible film."])
    assert scores.probabilities.tolist() == [[0, 1], [1, 0]]
