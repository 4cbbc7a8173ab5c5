import json

import numpy as np
import pytest
from scipy.special import expit
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import auditnb
from auditnb.reporting.causes import mark_words

TEXT = "My gay friend is an idiot, a real Idiot"
QUICK = {"probes": "identity", "budget": 20_000}


def score_additively(texts):
    weights = {"gay": 3, "idiot": 1.5, "friend": -0.5}
    words = (text.lower().replace(",", "").split() for text in texts)
    return [expit(sum(weights.get(word, 0) for word in row) - 2) for row in words]


def get_contributions(result):
    return {token.token: token.contribution for token in result.tokens}


@pytest.mark.parametrize(
    "steps",
    [
        (TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()),
        (CountVectorizer(), TfidfTransformer(), SelectKBest(chi2, k=200), LinearSVC()),
        (auditnb.TermMasker(["friend"]), CountVectorizer(), MultinomialNB()),
    ],
)
def test_linear_contributions_sum_to_the_models_margin(comments, steps):
    model = make_pipeline(*steps).fit(comments.text[:500], comments.label[:500])
    result = auditnb.explain(model, TEXT)
    if hasattr(model, "decision_function"):
        expected = model.decision_function([TEXT])[0]
    else:
        expected = (model.predict_log_proba([TEXT]) @ [-1, 1])[0]
    contributions = get_contributions(result)
    assert (result.method, contributions["gay"] > 0) == ("exact", True)
    assert result.intercept + sum(contributions.values()) == pytest.approx(expected)
    opposite = get_contributions(auditnb.explain(model, TEXT, target="ok"))
    assert opposite["gay"] == pytest.approx(-contributions["gay"])


@pytest.mark.parametrize(
    "steps",
    [
        (HashingVectorizer(n_features=2**10), LogisticRegression()),
        (TfidfVectorizer(), TruncatedSVD(5, random_state=0), LogisticRegression()),
        (CountVectorizer(), KNeighborsClassifier(200)),
    ],
)
def test_a_pipeline_without_word_weights_is_explained_by_deletion(comments, steps):
    model = make_pipeline(*steps).fit(comments.text[:500], comments.label[:500])
    result = auditnb.explain(model, "gay neighbour")
    log_odds = np.log(model.predict_proba(["gay neighbour", "neighbour"])) @ [-1, 1]
    assert result.method == "deletion"
    assert get_contributions(result)["gay"] == pytest.approx(log_odds[0] - log_odds[1])


def test_deletion_recovers_the_weights_of_an_additive_function():
    result = auditnb.explain(score_additively, TEXT)
    expected = dict.fromkeys(["My", "is", "an", "a", "real"], 0)
    assert get_contributions(result) == pytest.approx(
        expected | {"gay": 3, "idiot": 3, "friend": -0.5}
    )
    assert result.tables["tokens"].loc["friend", "contribution"] == pytest.approx(-0.5)
    assert auditnb.explain(score_additively, "").tokens == []


def test_naive_bayes_json_has_tokens_beside_its_arithmetic(comments, cli, tmp_path):
    model = auditnb.NaiveBayes().fit(comments.text, comments.label)
    model.save(tmp_path / "model.nb")
    record = json.loads(cli("explain", tmp_path / "model.nb", TEXT, "--json").stdout)
    total = sum(token["contribution"] for token in record["tokens"])
    assert total + np.diff(record["prior"]["logs"]) == pytest.approx(
        model.predict_log_proba([TEXT]) @ [-1, 1]
    )


def test_audit_gives_a_linear_models_weights_and_marks_its_words(comments):
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(
        comments.text, comments.label
    )
    audit = auditnb.audit(model, **QUICK)
    causes, coefficients = audit.record.causes, model[-1].coef_[0]
    [feature] = next(cause for cause in causes.groups if cause.group == "gay").terms[0].weights
    expected = coefficients[model[0].vocabulary_["gay"]]
    assert (feature.weight, feature.rank) == (
        pytest.approx(expected),
        (coefficients >= expected).sum(),
    )
    assert f"ranks {feature.rank} of its {len(coefficients):,} features" in audit.html()
    text = next(marked.text for marked in causes.marked_texts if " gay " in marked.text)
    segments = mark_words(text, causes)
    assert ("gay", pytest.approx(expected, abs=1e-5)) in segments
    assert "".join(segment for segment, _ in segments) == text


def test_marking_by_deletion_is_counted_and_stays_within_the_budget():
    scored_texts = []

    def score_and_count(texts):
        scored_texts.extend(texts)
        return score_additively(texts)

    record = auditnb.audit(score_and_count, task="toxicity", **QUICK).record
    assert len(scored_texts) <= record.call_count <= QUICK["budget"]
    assert record.causes.marked_texts[0].tokens[0].token.lower() == "gay"
