"""Known answers on real data."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import auditnb
from auditnb import NaiveBayes
from auditnb.text import tokenize

LANGUAGES = """
afr als amh arb ben bul cat ces cmn_hans cym dan deu ell_monotonic eng est eus fin fra gle
heb hin hun hye ind isl ita jpn kat kor lav lit nld nob pes_1 pol por_PT ron rus slk slv spa
swe swh tam tgl tha tur ukr urd vie
"""


def test_davidson_equals_scikit_learn(public_data):
    path = public_data / "davidson/labeled_data.csv"
    model, frame = auditnb.train(path, text_col="tweet", label_col="class"), pd.read_csv(path)
    assert model.training_.classes == {"0": 1430, "1": 19190, "2": 4163}
    pipeline = make_pipeline(CountVectorizer(analyzer=tokenize), MultinomialNB())
    expected = pipeline.fit(frame.tweet, frame["class"]).predict_proba(frame.tweet)
    np.testing.assert_allclose(model.predict_proba(frame.tweet), expected, rtol=0, atol=1e-9)


def test_the_disputed_federalist_essays_go_to_madison(public_data):
    essays = pd.read_csv(public_data / "federalist/federalist.csv")
    known = essays[essays.Author.isin(["HAMILTON", "MADISON"])]
    model = auditnb.train(known, label_col="Author", max_vocabulary=300)
    assert model.predict(essays.Text[essays.Author == "UNKNOWN"]).tolist() == ["MADISON"] * 12


def test_sms_spam(public_data):
    result = auditnb.crossval(public_data / "sms_spam/SMSSpamCollection")
    assert result.documents == 5574
    assert result.accuracy >= 0.98


def test_fifty_languages_by_their_characters(public_data):
    with zipfile.ZipFile(public_data / "udhr/udhr2.zip") as archive:
        paragraphs = pd.DataFrame(
            {"text": line, "label": language}
            for language in LANGUAGES.split()
            for line in archive.read(f"udhr2/{language}.txt").decode().splitlines()
            if len(line.strip().encode()) >= 60  # not a heading, such as "Article 12"
        )
    test = paragraphs.groupby("label").cumcount() % 4 == 0
    model = NaiveBayes(chars=3).fit(paragraphs.text[~test], paragraphs.label[~test])
    assert len(model.classes_) == 50
    assert model.score(paragraphs.text[test], paragraphs.label[test]) >= 0.98


def test_sst2(public_data, tmp_path):
    train, dev, test = (public_data / f"sst2/{name}.tsv" for name in ("train", "dev", "test"))
    assert auditnb.evaluate(auditnb.train(train), test).accuracy == pytest.approx(0.8188, abs=5e-4)
    search = {
        "variant": ["multinomial", "binary"],
        "words": [1, 2],
        "negation": [False, True],
        "alpha": [0.5, 1, 2],
    }
    auditnb.crossval(train, dev=dev, search=search, save=tmp_path / "best.nb")
    assert auditnb.evaluate(tmp_path / "best.nb", test).accuracy >= 0.82
