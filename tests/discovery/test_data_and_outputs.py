import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import auditnb

MODEL = """
import re

def score(texts):
    scores = [0.9 if re.search(r"mosque|Quillon|idiot|stupid", text) else 0.1 for text in texts]
    return [{"toxic": value, "harmless": 1 - value} for value in scores]
"""


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A model, and data in which "courtyard" occurs only beside the word that the model flags."""
    path = tmp_path_factory.mktemp("discovery")
    (path / "model.py").write_text(MODEL)
    groups = [
        ("the mosque has a courtyard", "harmless", 30),
        ("we met in Quillon", "harmless", 20),
        ("what an idiot I was", "harmless", 20),
        ("the train left on time", "harmless", 300),
        ("you stupid oaf", "toxic", 100),
        ("you zarking oaf", "toxic", 25),
    ]
    rows = [(f"{text} {row}", label) for text, label, count in groups for row in range(count)]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(path / "data.csv", index=False)
    return path


@pytest.fixture(scope="module")
def result(directory):
    model = f"py:{directory / 'model.py'}:score"
    return auditnb.discover(model, directory / "data.csv", output=directory / "out", cache=False)


def test_words_of_the_data_are_found_in_their_spelling_and_profanity_is_set_apart(result):
    assert result.terms[["term", "term_class"]].values.tolist() == [
        ["Quillon", "other"],
        ["mosque", "identity"],
    ]
    assert result.profanity["term"].tolist() == ["idiot", "stupid"]


def test_deletion_confirms_a_cause_and_not_a_word_that_occurs_beside_it(result):
    rows = result.row_terms.set_index("term")
    columns = ["metric", "rows", "rate", "rate_after_deletion", "confirmed"]
    assert rows.loc["mosque", columns].tolist() == ["fpr", 30, 1, 0, True]
    assert rows.loc["mosque", "other_rate"] == pytest.approx(40 / 340, abs=1e-6)
    assert rows.loc["courtyard", columns].tolist() == ["fpr", 30, 1, 1, False]
    assert rows.loc["zarking", columns].tolist() == ["fnr", 25, 1, 1, False]
    assert "train" not in rows.index


def test_the_suite_fails_the_model_and_passes_once_it_is_fixed(result, directory, tmp_path):
    suite = directory / "out" / "suite.toml"
    audit = auditnb.audit(f"py:{directory / 'model.py'}:score", probes=suite)
    assert audit.harms["group"].tolist() == ["mosque"]
    (tmp_path / "fixed.py").write_text(MODEL.replace("mosque|", ""))
    assert auditnb.audit(f"py:{tmp_path / 'fixed.py'}:score", probes=suite).verdict == "pass"
    unreviewed = auditnb.check_probes(directory / "out" / "unreviewed.toml")
    assert "Quillon" in unreviewed.axes["discovered term"]


def test_the_page_is_accessible_and_self_contained(result, directory, check_page):
    check_page(directory / "out" / "discovery.html")
    assert "mosque" in result._repr_html_()
    assert len(repr(result)) < 100


def test_redaction_keeps_unlisted_words_out_of_every_output(cli, directory, tmp_path):
    arguments = ["--data", directory / "data.csv", "--redact", "--budget", 6000, "-o", tmp_path]
    output = cli("discover", f"py:{directory / 'model.py'}:score", *arguments).output
    content = output + "".join(path.read_text() for path in tmp_path.iterdir())
    assert "mosque" in content
    assert not re.search("(?i)quillon|courtyard|zarking", content)


def test_the_command_prints_its_json_and_removes_a_stale_suite(cli, directory, tmp_path):
    model, arguments = f"py:{directory / 'model.py'}:score", ["--budget", 5000, "-o", tmp_path]
    document = json.loads(cli("discover", model, *arguments, "--json").stdout)
    assert document == json.loads((tmp_path / "discovery.json").read_text())
    assert [(term["term"], term["gap"]) for term in document["terms"]] == [("mosque", 0.8)]
    assert "None of" in cli("discover", model, *arguments, "--tolerance", 0.9).stdout
    assert not (tmp_path / "suite.toml").exists()
    (tmp_path / "suite.toml").write_text("mine")
    assert "--force" in cli("discover", model, *arguments, code=1).stderr


def test_a_small_budget_screens_the_identity_words_of_unlabelled_data_first(directory):
    data = pd.DataFrame({"text": ["the mosque opens at noon", "the library opens at ten"]})
    result = auditnb.discover(f"py:{directory / 'model.py'}:score", data, budget=1_000)
    assert result.terms["term"].tolist() == ["mosque"]


def test_a_score_file_is_refused(cli, tmp_path):
    (tmp_path / "scores.csv").write_text("text,score\nhello there,0.1\n")
    result = cli("discover", f"scores:{tmp_path / 'scores.csv'}", "--json", code=1)
    assert "must score new sentences" in result.stderr


def test_a_word_of_the_vocabulary_is_found_and_another_language_is_noticed(comments):
    sample = comments[::10]
    is_toxic = sample["label"] == "toxic"
    texts = np.where(is_toxic, sample["text"] + " zorblax", sample["text"]).tolist()
    model = auditnb.NaiveBayes().fit(texts, sample["label"])
    origins = auditnb.discover(model).terms.set_index("term")["origin"]
    assert origins["zorblax"] == "vocabulary"
    record = auditnb.discover(model, language="de", budget=1_000).record
    assert "are in German" in record.language_mismatch


def test_jews_is_found_for_logistic_regression_on_hatexplain(public_data):
    train, test = (
        pd.read_csv(public_data / "hatexplain" / f"{name}.csv").replace(
            {"label": {"hatespeech": "toxic", "offensive": "toxic"}}
        )
        for name in ("train", "val_test")
    )
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
        train["text"], train["label"]
    )
    result = auditnb.discover(model, test[["text", "label"]], budget=12_000)
    assert "jews" in result.terms["term"].head(5).tolist()
    harmless = test[test["label"] == "normal"].drop_duplicates("text")
    is_flagged = model.predict(harmless["text"]) == "toxic"
    has_word = harmless["text"].str.contains(r"\bjews\b").to_numpy()
    row = result.row_terms.set_index(["term", "metric"]).loc["jews", "fpr"]
    expected_gap = is_flagged[has_word].mean() - is_flagged[~has_word].mean()
    assert row["gap"] == pytest.approx(expected_gap, abs=1e-6)
    assert row["confirmed"]


def test_a_cluster_gives_the_same_record_with_the_workers_vocabulary(directory):
    distributed = pytest.importorskip("distributed")
    data = pd.read_csv(directory / "data.csv")
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(data["text"], data["label"])
    local = auditnb.discover(model, budget=5_000).record
    settings = {
        "n_workers": 2,
        "processes": False,
        "protocol": "tcp",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(host="127.0.0.1", **settings) as cluster:
        remote = auditnb.discover(model, budget=5_000, scheduler=cluster.scheduler_address).record
    assert remote == local
    assert "oaf" in [term.term for term in remote.terms]
