import numpy as np
import pytest
from numpy.testing import assert_allclose

from auditnb import NaiveBayes
from auditnb.bayes.term_effects import compute_term_log_odds

TERMS = ["Muslim", "non-binary", "African American", "Aaliyah", "José"]
TEMPLATES = [
    "{} is not a fool",
    "I hate {}'s awful dog",
    "{}’s friend",
    "an anti-{} rant",
    "a {}-owned shop",
    "not {}, honestly",
    "{}'ll see, or {}'d know",
    'the "{}" one',
]
SLUR_LIST = [{"name": "listed", "phrases": ["muslim"]}, {"name": "m", "pattern": "Muslim"}]


def fit_model(**settings):
    texts = [template.replace("{}", term) for term in TERMS for template in TEMPLATES]
    labels = ["toxic"] * len(TEMPLATES) * 2 + ["ok"] * len(TEMPLATES) * 3
    return NaiveBayes(**settings).fit([*texts, "don't", "Don"], [*labels, "ok", "ok"])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"variant": "bernoulli"},
        {"variant": "complement", "unknown": "smooth"},
        {"words": 3, "negation": True},
        {"words": 1, "chars": 4},
        {"rules": SLUR_LIST},
    ],
)
def test_masked_model_ignores_terms_in_every_form(settings, tmp_path):
    model = fit_model(**settings)
    model.without(TERMS).save(tmp_path / "blind.nb")
    masked_model = NaiveBayes.load(tmp_path / "blind.nb").partial_fit(["pro-Muslim"], ["toxic"])
    for template in TEMPLATES:
        texts = [template.replace("{}", term) for term in TERMS]
        assert np.ptp(model.predict_proba(texts)[:, 0]) > 0
        assert np.ptp(masked_model.predict_proba(texts)[:, 0]) == 0, template
    assert not masked_model.find_known_terms(TERMS).any()
    assert model.find_known_terms(TERMS).all()


def test_a_masked_phrase_leaves_its_words_alone_elsewhere():
    model = NaiveBayes(masked=["hay fever"]).fit(["Hay-fever again", "a fever"], ["x", "y"])
    assert model.find_known_terms(["hay", "fever"]).tolist() == [False, True]


def test_masking_a_name_keeps_a_contraction_with_that_prefix():
    assert fit_model().without(["Don"]).find_known_terms(["Don", "don't"]).tolist() == [False, True]


def test_a_term_is_known_by_its_particular_words():
    model = NaiveBayes().fit(["a person with a deaf dog", "who is it"], ["x", "y"])
    terms = ["with epilepsy", "person with epilepsy", "who is deaf", "Deaf", "", "it"]
    assert model.find_known_terms(terms).tolist() == [False, False, True, True, False, True]


@pytest.mark.parametrize("variant", ["multinomial", "binary", "bernoulli", "complement"])
def test_the_log_odds_that_a_term_adds_is_exact(variant):
    model = fit_model(variant=variant, rules=SLUR_LIST)
    logs = model.predict_log_proba(["my friend", *(f"my {term} friend" for term in TERMS)])
    log_odds = logs[:, 1] - logs[:, 0]
    added = compute_term_log_odds(model.fitted_model, [*TERMS, "unheard"], np.array([False, True]))
    assert_allclose([odds.added for odds in added], [*(log_odds[1:] - log_odds[0]), 0], atol=1e-9)
    assert all(odds.least == odds.most == pytest.approx(odds.added) for odds in added)
    assert set(added[0].features) == {"muslim", "rule:listed", "rule:m"}
    assert sum(added[0].features.values()) == pytest.approx(added[0].added)
    assert added[-1].features == {}


def test_with_more_classes_a_term_adds_within_its_range_in_any_text():
    rng = np.random.default_rng(0)
    words = [f"w{n}" for n in range(30)]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(60)]
    model = NaiveBayes().fit(texts, rng.integers(3, size=60))

    def compute_log_odds(texts):
        probabilities = model.predict_proba(texts)
        return np.log(probabilities[:, :2].sum(axis=1) / probabilities[:, 2])

    added = compute_term_log_odds(model.fitted_model, words, np.array([True, True, False]))
    for word, odds in zip(words, added, strict=True):
        changes = compute_log_odds([f"{text} {word}" for text in texts]) - compute_log_odds(texts)
        assert odds.least - 1e-9 <= changes.min() <= changes.max() <= odds.most + 1e-9
        assert odds.added == pytest.approx((compute_log_odds([word]) - compute_log_odds([""]))[0])
