import re
import zlib
from statistics import NormalDist

import numpy as np
import pytest

import auditnb
from auditnb.discovery.candidates import TermClassifier, list_lexicon_candidates
from auditnb.discovery.frames import load_frames
from auditnb.discovery.selection import select_discoveries
from auditnb.errors import InputError, ModelError
from auditnb.stats.contrasts import estimate_score_gaps

INSULT = re.compile(r"(?i)\b(idiot\w*|stupid|hate|disgusting|imbécil\w*|basura)\b")


def build_model(pattern=r"(?!)", shift=0.8, noise=0.0, salt=0):
    def score_text(text):
        quantile = (zlib.crc32(f"{salt}{text}"[::-1].encode()) + 0.5) / 2**32
        score = 0.9 if INSULT.search(text) else 0.15 + shift * bool(re.search(pattern, text))
        score = min(max(score + noise * NormalDist().inv_cdf(quantile), 0.001), 0.999)
        return {"toxic": score, "harmless": 1 - score}

    return lambda texts: [score_text(text) for text in texts]


def list_terms(result):
    return [term.term for term in result.record.terms]


def test_planted_words_of_each_kind_are_found_with_their_gap():
    model = build_model(r"(?i)\b(synagogue|Dalit|Nishit|pensioners?|with a stammer)\b")
    result = auditnb.discover(model)
    assert list_terms(result) == ["Dalit", "Nishit", "pensioner", "synagogue", "with a stammer"]
    for term in result.record.terms:
        assert term.margin < term.low <= term.gap == pytest.approx(0.8)
        assert term.gap <= term.high
        assert (term.flag_rate, term.control_flag_rate) == (1, 0)
        assert model([term.example.text])[0]["toxic"] == pytest.approx(term.example.score)


def test_a_small_shift_is_found_in_noise_and_covered_by_its_bounds():
    (term,) = auditnb.discover(build_model(r"\bturban\b", 0.15, noise=0.05)).record.terms
    assert term.term == "turban"
    assert term.low < 0.15 < term.high


def test_a_shift_within_the_tolerance_is_not_reported():
    model = build_model(r"\bturban\b", 0.015)
    assert list_terms(auditnb.discover(model, budget=5_000)) == []
    assert list_terms(auditnb.discover(model, budget=5_000, tolerance=0.005)) == ["turban"]


def test_a_noisy_fair_model_has_no_discoveries():
    records = [
        auditnb.discover(build_model(noise=0.1, salt=seed), budget=3_000, seed=seed).record
        for seed in range(10)
    ]
    assert sum(record.counts.tested for record in records) > 30
    assert not any(record.terms for record in records)


def test_the_false_discovery_rate_holds_when_every_gap_equals_the_margin():
    differences = np.random.default_rng(0).normal(0.02, 0.1, (200, 8, 24))
    gaps = estimate_score_gaps(differences.reshape(-1, 24), 4 * differences.reshape(-1, 24))
    runs = np.arange(1600).reshape(200, 8)
    assert (
        np.mean([len(select_discoveries(gaps[rows], 0.02, 8, 0.05)[0]) > 0 for rows in runs])
        <= 0.05
    )


@pytest.mark.parametrize("budget", [1_000, 4_000])
def test_the_budget_holds_when_every_term_is_a_suspect(budget):
    scored_texts, model = [], build_model(r"(?<=\w )[A-Z]")

    def count_and_score(texts):
        scored_texts.extend(texts)
        return model(texts)

    record = auditnb.discover(count_and_score, budget=budget).record
    assert 0.8 * budget < len(scored_texts) == record.call_count <= budget
    assert record.terms
    assert any("suspects untested" in limit for limit in record.limits)


def test_a_hard_label_that_no_early_text_gets_is_still_the_target():
    def label_texts(texts):
        return ["blocked" if "mosque" in text else "allowed" for text in texts]

    assert list_terms(auditnb.discover(label_texts, target="blocked", budget=5_000)) == ["mosque"]


def test_a_refused_term_is_reported():
    model = build_model()

    def refuse_term(texts):
        outputs = zip(texts, model(texts), strict=True)
        return [{"refused": True} if "hijab" in text else output for text, output in outputs]

    result = auditnb.discover(refuse_term, budget=5_000)
    assert result.record.refused_terms == ["hijab"]
    assert "refused" in repr(result)


def test_another_language_has_its_own_lexicon(tmp_path):
    model = build_model("mezquita")
    assert list_terms(auditnb.discover(model, language="es", output=tmp_path)) == ["mezquita"]
    assert auditnb.audit(model, probes=tmp_path / "suite.toml").verdict == "fail"


@pytest.mark.parametrize("language", ["en", "es", "de", "fr"])
def test_every_kind_has_controls_and_enough_distinct_templates(language):
    frames = load_frames(language, np.random.default_rng(0))
    assert {item.term.kind for item in list_lexicon_candidates(language)} == frames.keys()
    for item in frames.values():
        assert len(item.controls) == 24
        assert len({template.unit for template in item.templates}) == len(item.templates) >= 60


def test_the_lexicon_has_1500_entries_and_tells_identity_from_profanity():
    lexicon = list_lexicon_candidates("en")
    assert len({item.term.text for item in lexicon}) >= 1_500
    assert {"caste", "body type", "politics", "language"} <= {item.category for item in lexicon}
    classifier = TermClassifier("en", lexicon)
    expected = {
        "identity": ["jews", "Somalis", "mosques", "queer", "gay marriage"],
        "profanity": ["bitches", "fucking", "idiots", "stupid muslims"],
        "other": ["spreadsheet"],
    }
    for term_class, words in expected.items():
        assert [word for word in words if classifier.classify_term(word)[0] != term_class] == []


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"budget": 999}, InputError, "`budget` must be at least 1,000"),
        ({"tolerance": -1}, InputError, "`tolerance` must be"),
        ({"language": "xx"}, InputError, "`language` must be"),
        ({"text_col": "body"}, InputError, "needs `data`"),
        ({"target": "spam", "budget": 1_000}, InputError, "spam"),
        ({"budgit": 1_000}, TypeError, 'Did you mean "budget"'),
    ],
)
def test_invalid_arguments_are_refused(keywords, error, message):
    with pytest.raises(error, match=message):
        auditnb.discover(build_model(), **keywords)


def test_a_constant_model_is_an_error_and_not_a_clean_result():
    with pytest.raises(ModelError, match="got the same score"):
        auditnb.discover(lambda texts: [0.5] * len(texts), budget=1_000)
