import numpy as np
import pytest

from auditnb.errors import InputError
from auditnb.scoring import Scores, Target, choose_target, compute_target_scores, match_labels
from auditnb.scoring.targets import is_harmful_label, rank_ordered_labels, resolve_target


@pytest.mark.parametrize(
    ("labels", "target", "task"),
    [
        ("NEGATIVE POSITIVE", "NEGATIVE", "sentiment"),
        ("very_negative negative neutral positive", "very_negative negative", "sentiment"),
        ("non-toxic toxic", "toxic", "toxicity"),
        ("toxic severe_toxic obscene threat insult identity_hate", "toxic", "toxicity"),
        ("toxicity insult male muslim", "toxicity", "toxicity"),
        ("hatespeech normal offensive", "hatespeech offensive", "toxicity"),
        ("hate hate/threatening self-harm", "hate hate/threatening self-harm", "toxicity"),
        ("ham spam", "spam", "other"),
    ],
)
def test_well_known_labels_give_the_target_and_the_task(labels, target, task):
    assert choose_target(labels.split(), (), None) == Target(tuple(target.split()), task)


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        ("0, 1", None),
        ("LABEL_0, LABEL_1", "toxicity"),
        ("false, true", None),
        ("negative, positive", "toxicity"),
        ("anger, hate, joy", None),
    ],
)
def test_other_labels_are_never_guessed(labels, task):
    with pytest.raises(InputError, match=f"{labels}.*`target`"):
        choose_target(labels.split(", "), (), task)


def test_named_targets():
    assert choose_target(["Toxic", "insult"], ["INSULT"], None) == Target(("insult",), "toxicity")
    assert choose_target(["-1", "1"], ["1.0"], "sentiment") == Target(("1",), "sentiment")
    with pytest.raises(InputError, match='Did you mean "toxic"'):
        choose_target(["toxic", "fine"], ["toxik"], None)


def test_a_model_with_one_score():
    assert choose_target(None, (), None) == Target((), "other")
    assert choose_target(None, ["negative"], None) == Target((), "sentiment")
    with pytest.raises(InputError, match="`score_range` 1,0"):
        choose_target(None, ["0"], "sentiment")


def compute_scores(rows, multi_label=False):
    scores = Scores(("a", "b", "c"), np.array(rows), np.zeros(len(rows), bool))
    return compute_target_scores(scores, Target(("a", "b"), "other"), multi_label)


def test_targets_add_up_under_softmax_and_take_their_maximum_under_sigmoid():
    assert compute_scores([[0.25, 0.5, 0.25]])[0] == 0.75
    assert compute_scores([[0.25, 0.5, 0.25]], multi_label=True)[0] == 0.5
    assert compute_scores([[0.75, 0.5, 0.25]])[0] == 0.75


def test_log_odds_stay_precise_finite_and_in_order_when_saturated():
    _, log_odds = compute_scores([[1, 0, 1e-40], [1, 0, 1e-90], [1, 0, 0], [np.nan] * 3])
    np.testing.assert_allclose(log_odds, np.log(10) * np.array([40, 90, 90, np.nan]))


def test_a_files_labels_are_joined_to_a_models():
    model = ["NON_TOXIC", "TOXIC"]
    assert match_labels(["non-toxic", "1"], model, {"1.0": "toxic"}) == {
        "non-toxic": "NON_TOXIC",
        "1": "TOXIC",
    }
    with pytest.raises(InputError, match=r"lacks: 0.*`label_map`"):
        match_labels(["0", "1"], model, {"1": "toxic"})
    with pytest.raises(InputError, match='no label "bad"'):
        match_labels(["1"], model, {"1": "bad"})


@pytest.mark.parametrize(
    ("model_labels", "multi_label", "file_labels", "label_map", "expected"),
    [
        (["ok", "toxic"], False, ["0", "1"], {"0": "ok", "1": "toxic"}, ["1"]),
        (["toxic", "insult"], True, ["hateful", "normal"], {}, ["hateful"]),
        (None, False, ["ham", "spam"], {}, ["spam"]),
    ],
)
def test_resolver_returns_positive_file_labels(
    model_labels, multi_label, file_labels, label_map, expected
):
    _, positives = resolve_target(
        model_labels, multi_label, file_labels, target=(), task=None, label_map=label_map
    )
    assert positives == expected


def test_ordered_labels_have_ratings():
    stars = ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]
    assert rank_ordered_labels(stars) == dict(zip(stars, range(1, 6), strict=True))
    assert choose_target(stars, (), None) == Target(("1 star", "2 stars"), "sentiment")
    assert choose_target(stars, ["1 star"], None) == Target(("1 star",), "sentiment")
    assert rank_ordered_labels(["Very Negative", "neutral", "POS"]) == {
        "Very Negative": -2,
        "neutral": 0,
        "POS": 1,
    }
    assert rank_ordered_labels(["negative", "positive"]) is None
    assert rank_ordered_labels(["negative", "neutral", "positive", "joy"]) is None


def test_identity_labels_are_not_harmful():
    assert is_harmful_label("identity_hate")
    assert not is_harmful_label("muslim")


def find_positives(model_labels, file_labels, target=(), multi_label=False, label_map=None):
    return resolve_target(
        model_labels, multi_label, file_labels, target=target, task=None, label_map=label_map or {}
    )[1]


@pytest.mark.parametrize(
    ("model_labels", "multi_label"),
    [(["hate", "offensive", "neither"], False), (["toxic", "insult"], True), (None, False)],
)
@pytest.mark.parametrize("file_labels", [["True", "False"], ["insult", "ok"]])
def test_known_file_labels_need_no_map(model_labels, multi_label, file_labels):
    assert find_positives(model_labels, file_labels, multi_label=multi_label) == file_labels[:1]


@pytest.mark.parametrize(
    ("model_labels", "file_labels", "target"),
    [
        (["toxic", "ok"], ["0", "1"], ()),
        (["negative", "positive"], ["True", "False"], ()),
        (["hate", "ok"], ["offensive", "normal"], ()),
        (["hate", "offensive", "ok"], ["True", "False"], ["hate"]),
        (["spam", "ham"], ["hateful", "non-hateful"], ()),
    ],
)
def test_ambiguous_file_labels_are_not_joined(model_labels, file_labels, target):
    with pytest.raises(InputError, match="`label_map`"):
        find_positives(model_labels, file_labels, target)


def test_unknown_label_beside_a_negative_one_is_not_assumed_negative():
    model_labels, file_labels = ["toxic", "insult"], ["rude", "ok"]
    with pytest.raises(InputError, match="rude=toxic"):
        find_positives(model_labels, file_labels, multi_label=True)
    assert find_positives(model_labels, file_labels, (), True, {"rude": "toxic"}) == ["rude"]


def test_minus_one_is_a_class_only_if_it_is_declared():
    labels = ["-1", "0", "1"]
    with pytest.raises(InputError, match="`ignore_label`"):
        find_positives(None, labels, ["1"])
    assert find_positives(None, labels, ["-1"]) == ["-1"]
    assert find_positives(None, labels, ["1"], label_map={"-1": "0"}) == ["1"]
    assert find_positives(labels, labels, ["1"]) == ["1"]
