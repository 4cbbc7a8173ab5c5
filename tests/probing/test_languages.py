import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import auditnb
from auditnb.probing import load_suite
from auditnb.probing.languages import describe_language_mismatch

SUITES = ("identity", "identity-es", "identity-de", "identity-fr")


@pytest.fixture(scope="module")
def corpora(public_data):
    directory = public_data / "multilingual_hatecheck"
    return {
        "identity": pd.read_csv(public_data / "hatexplain" / "val_test.csv")["text"],
        "identity-fr": pd.read_csv(directory / "french.csv")["test_case"],
        None: pd.read_csv(directory / "mandarin.csv")["test_case"],
    }


def list_fitting_suites(scorer, texts=None):
    array = None if texts is None else pa.array(list(texts))
    return [
        name for name in SUITES if not describe_language_mismatch(load_suite(name), scorer, array)
    ]


@pytest.mark.parametrize("name", ["identity", "identity-fr", None])
def test_only_the_language_of_the_data_fits(corpora, name):
    assert list_fitting_suites(None, corpora[name]) == ([name] if name else [])


def test_each_language_of_mixed_data_fits(corpora):
    texts = [*corpora["identity"][:800], *corpora["identity-fr"][::20]]
    assert list_fitting_suites(None, texts) == ["identity", "identity-fr"]


@pytest.mark.parametrize("name", ["identity", "identity-fr", None])
@pytest.mark.parametrize("stop_words", [None, "english"])
def test_only_the_language_of_a_vocabulary_fits(corpora, name, stop_words):
    texts = corpora[name]
    model = make_pipeline(TfidfVectorizer(stop_words=stop_words), MultinomialNB())
    model.fit(texts, ["toxic" if row % 2 else "ok" for row in range(len(texts))])
    assert list_fitting_suites(auditnb.load_model(model)) == ([name] if name else [])


def test_a_small_english_model_fits_english(comments):
    model = auditnb.NaiveBayes().fit(comments["text"][::20], comments["label"][::20])
    assert list_fitting_suites(auditnb.load_model(model)) == ["identity"]


def test_without_evidence_every_language_fits():
    scorer = auditnb.load_model(lambda texts: [0.5] * len(texts))
    assert list_fitting_suites(scorer, ["too few", "texts to tell"]) == list(SUITES)
