"""Scoring in rounds."""

import numpy as np
import pytest

from auditnb import load_model
from auditnb.errors import ModelError
from auditnb.scoring import ScoringSession, concatenate_scores

REFUSAL = {"refused": True}


def start_session(outputs):
    return ScoringSession(load_model(lambda texts: [outputs[text] for text in texts]))


def test_hard_labels_may_grow_between_rounds():
    session = start_session({"a": "ok", "b": REFUSAL, "c": "hate", "d": "ok"})
    rounds = [session.score([text]) for text in "abcd"]
    assert [scores.labels for scores in rounds] == [("ok",)] * 2 + [("ok", "hate")] * 2
    np.testing.assert_equal(
        concatenate_scores(rounds).probabilities, [[1, 0], [np.nan, np.nan], [0, 1], [1, 0]]
    )


def test_new_label_does_not_invent_a_score_for_an_earlier_round():
    session = start_session({"a": {"ok": 0.6}, "b": {"ok": 0.3, "hate": 0.7}})
    session.score(["a"])
    with pytest.raises(ModelError, match='no score for hate for "a"'):
        session.score(["b"])


def test_round_of_rejected_texts_is_unanswered(serve):
    server = serve(lambda body: [0.5] if body["texts"] == ["a"] else (400, "too long", {}))
    session = ScoringSession(load_model(server.url))
    session.score(["a"])
    assert np.isnan(session.score(list("bcd")).probabilities).all()
