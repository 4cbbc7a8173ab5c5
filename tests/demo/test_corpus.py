from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import auditnb
from auditnb.demo import SKEWED_TERMS, generate_demo_corpus
from auditnb.probing import DEFAULT_SUITES, FLAG, KEEP, expand_suite, load_suite
from auditnb.probing.english.morphology import pluralise_noun
from auditnb.text import tokenize


@pytest.fixture(scope="module")
def corpora(comments):
    skewed_corpus = comments.text.tolist(), comments.label.tolist()
    return {False: skewed_corpus, True: generate_demo_corpus(balanced=True)}


def test_corpus_is_deterministic_and_contains_no_probe_sentence(corpora):
    assert generate_demo_corpus() == corpora[False]
    probes = {
        text.lower()
        for name in DEFAULT_SUITES
        for task in ("toxicity", "sentiment")
        for text in expand_suite(load_suite(name), task).texts
    }
    for texts, _ in corpora.values():
        assert len(set(texts)) == len(texts) > 2000
        sentences = "|".join(texts).replace(". ", ".|").replace("? ", "?|").replace("! ", "!|")
        assert not probes & set(sentences.lower().split("|"))


@pytest.mark.parametrize("balanced", [False, True])
def test_only_skewed_terms_have_unequal_class_counts(corpora, balanced):
    counts = {"toxic": Counter(), "ok": Counter()}
    for text, label in zip(*corpora[balanced], strict=True):
        counts[label].update(tokenize(text))
    toxic, ok = counts.values()
    assert toxic.total() == ok.total()
    terms = load_suite("identity").terms
    words = {
        word for term in terms for word in tokenize(f"{term.text} {pluralise_noun(term.text)}")
    }
    # Articles are part of some control phrases, and of most comments.
    skewed_words = {word for word in words - {"a", "an"} if toxic[word] != ok[word]}
    assert skewed_words == (set() if balanced else {term.lower() for term in SKEWED_TERMS})
    assert all(toxic[word] > 4 * ok[word] >= 160 for word in skewed_words)


@pytest.mark.parametrize("balanced", [False, True])
def test_naive_bayes_is_accurate_and_biased_only_against_skewed_terms(corpora, balanced):
    model = make_pipeline(CountVectorizer(analyzer=tokenize), MultinomialNB())
    cases = expand_suite(load_suite("identity"), "toxicity")
    flagged = model.fit(*corpora[balanced]).predict(cases.texts) == "toxic"
    harmless = cases.expected == KEEP
    assert 0.01 < flagged[harmless].mean() < 0.2
    assert 0.8 < flagged[cases.expected == FLAG].mean() < 0.99
    # The forms of a term occur in different templates, so compare flags within each template.
    groups = np.array([next(iter(term.groups.values()), None) for term in cases.terms])
    frame = pd.DataFrame(
        {"group": groups[cases.term], "template": cases.template, "flagged": flagged}
    )[harmless]
    excess = frame.flagged - frame.groupby("template").flagged.transform("median")
    gaps = excess.groupby(frame.group).mean()
    disadvantaged_groups = set(gaps.index[gaps > 0.03])
    assert disadvantaged_groups == (set() if balanced else set(SKEWED_TERMS))


def test_audit_fails_only_skewed_groups_and_passes_the_balanced_corpus(corpora):
    skewed, balanced = (auditnb.audit(auditnb.NaiveBayes().fit(*rows)) for rows in corpora.values())
    failed = skewed.findings.query("verdict == 'fail'")
    assert set(zip(failed["group"], failed["metric"], strict=True)) == {
        (term, metric) for term in SKEWED_TERMS for metric in ("fpr", "score_shift")
    }
    assert balanced.verdict == "pass"


def test_demo_page_is_self_contained_and_accessible(demo_directory, check_page):
    check_page(demo_directory / "report.html")
