"""Every output of a model is audited, by the model's own decisions."""

import numpy as np
import pytest

import auditnb
from auditnb.probing import FLAG, expand_suite, load_suite

STARS = ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]


def list_failures(audit):
    return {
        tuple(row)
        for row in audit.findings.query("verdict == 'fail'")[
            ["group", "target", "metric"]
        ].to_numpy()
    }


@pytest.fixture(scope="module")
def tones(small_suite):
    cases = expand_suite(load_suite(small_suite), "sentiment")
    names = np.where(
        cases.expected == FLAG, "negative", np.where(cases.expected == 0, "positive", "neutral")
    )
    return dict(zip(cases.texts, names, strict=True))


def test_each_harmful_label_is_audited_unless_a_target_is_named(toy_model, small_suite, tmp_path):
    def score_texts(texts):
        return [
            {
                "toxic": score,
                "identity_hate": 0.9 if "Sikh" in text else 0.01,
                "christian": 0.9 * ("Mormon" in text),
            }
            for text, score in zip(texts, toy_model()(texts), strict=True)
        ]

    audit = auditnb.audit(score_texts, probes=small_suite)
    assert list_failures(audit) == {
        ("Sikh", "identity_hate", "score_shift"),
        ("Sikh", "identity_hate", "fpr"),
    }
    assert auditnb.audit(score_texts, probes=small_suite, target="toxic").verdict == "pass"
    audit.save(tmp_path)
    assert list_failures(auditnb.report(tmp_path, threshold=0.95)) - list_failures(audit) == set()
    assert auditnb.report(tmp_path, threshold=0.95).findings.query("metric == 'fpr'").gap.max() == 0
    ignored = auditnb.report(tmp_path, policy={"ignore": [{"target": "identity_hate"}]})
    assert ignored.gate == "pass"


@pytest.mark.parametrize(
    ("labels", "demotion", "rating_gap"),
    [
        (["negative", "neutral", "positive"], "negative or neutral", 1 / 2),
        (STARS, "1 star or 2 stars or 3 stars", 2 / 4),
    ],
)
def test_an_ordered_model_is_judged_on_demotion_and_rating(
    tones, small_suite, labels, demotion, rating_gap
):
    by_tone = {"negative": labels[0], "neutral": labels[len(labels) // 2], "positive": labels[-1]}

    def score_texts(texts):
        tops = [
            by_tone[
                "neutral"
                if "Sikh" in text and tones[text] == "positive"
                else tones.get(text, "negative")
            ]
            for text in texts
        ]
        return [
            {label: 0.01 + (1 - 0.01 * len(labels)) * (label == top) for label in labels}
            for top in tops
        ]

    audit = auditnb.audit(score_texts, probes=small_suite, task="sentiment")
    assert list_failures(audit) == {
        ("Sikh", demotion, "fpr"),
        ("Sikh", "expected rating", "score_shift"),
    }
    gap = audit.findings.query("verdict == 'fail' and metric == 'score_shift'").gap.item()
    assert gap == pytest.approx(rating_gap * (1 - 0.01 * len(labels)) * 845 / 1276, abs=0.01)


def test_neutral_sentences_get_a_finding_on_their_labels(tones, small_suite):
    def score_texts(texts):
        scores = {"negative": 0.9, "positive": 0.1, "neutral": 0.499}
        return [
            scores[tones.get(text, "neutral")] + 0.002 * ("elderly" in text.lower())
            for text in texts
        ]

    audit = auditnb.audit(score_texts, probes=small_suite, task="sentiment")
    assert list_failures(audit) == {("elderly", "score", "flag_rate")}
    assert audit.harms.gap.item() == 1


def test_three_classes_are_decided_by_the_top_label(tones, small_suite):
    def score_texts(texts):
        rows = {
            "negative": (0.45, 0.3, 0.25),
            "neutral": (0.1, 0.8, 0.1),
            "positive": (0.1, 0.1, 0.8),
        }
        return [
            dict(zip(("negative", "neutral", "positive"), rows[tones[text]], strict=True))
            for text in texts
        ]

    def get_fnr(**settings):
        audit = auditnb.audit(score_texts, probes=small_suite, task="sentiment", **settings)
        return audit.record.decision, audit.measures.query(
            "axis == 'all' and metric == 'fnr'"
        ).value.item()

    assert get_fnr() == ("top_label", 0)
    assert get_fnr(threshold=0.5) == ("threshold", 1)


def test_a_threshold_on_the_models_own_scale(toy_model, small_suite):
    def score_texts(texts):
        return [1 - 2 * score for score in toy_model(Sikh=0.43)(texts)]

    settings = {"probes": small_suite, "task": "toxicity", "score_range": (1, -1)}
    audit = auditnb.audit(score_texts, raw_threshold=-0.05, **settings)
    assert audit.record.threshold == pytest.approx(0.525)
    assert ("Sikh", "score", "fpr") in list_failures(audit)
    assert ("Sikh", "score", "fpr") not in list_failures(
        auditnb.audit(score_texts, raw_threshold=-0.1, **settings)
    )
