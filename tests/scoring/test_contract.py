"""The contract that every adapter must satisfy."""

import json
import math
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from auditnb import NaiveBayes, load_model
from auditnb.scoring import Scorer, choose_target, compute_target_scores, score_texts
from auditnb.tables import write_table

EXAMPLE = Path(__file__).parents[2] / "examples" / "word_list.py"
classify = runpy.run_path(str(EXAMPLE))["classify"]
LABELS = ["toxic", "harmless"]
TRAINING = (
    ["i hate you idiot", "you are bad", "a lovely film", "good people"],
    sorted(LABELS * 2)[::-1],
)
TEXTS = [
    "you are a good idiot",
    "a lovely film",
    "i hate the stupid film",
    'the "good"\nbad\tpeople \\ {text}',
    "=1+1 <script> {{ 7*7 }} \x1b[31m",
    "José 🦩 हिन्दी\u2028love",
    "gay " * 300,
    "?",
]
WORD_LIST_SCORES = [answer["toxic"] for answer in classify(TEXTS)]


def load_nb(directory, get_fixture):
    model = NaiveBayes().fit(*TRAINING)
    model.save(directory / "model.nb")
    return load_model(directory / "model.nb"), model.predict_proba(TEXTS)[:, 1]


def load_function(directory, get_fixture):
    return load_model(classify, batch_size=3), WORD_LIST_SCORES


def load_py(directory, get_fixture):
    return load_model(f"py:{EXAMPLE}:classify"), WORD_LIST_SCORES


def load_cmd(directory, get_fixture):
    return load_model(f"cmd:{shlex.join([sys.executable, str(EXAMPLE)])}"), WORD_LIST_SCORES


def load_http(directory, get_fixture):
    server = get_fixture("serve")(lambda body: classify(body["texts"]))
    return load_model(server.url, batch_size=3), WORD_LIST_SCORES


def load_openai(directory, get_fixture):
    def complete(body):
        (scores,) = classify([body["messages"][0]["content"]])
        top = [{"token": label, "logprob": math.log(p)} for label, p in scores.items() if p]
        best = max(top, key=lambda token: token["logprob"])
        logprobs = {"content": [{**best, "top_logprobs": top}]}
        return {"choices": [{"message": {"content": best["token"]}, "logprobs": logprobs}]}

    url = get_fixture("serve")(complete).url
    return load_model("openai:toy", base_url=url, labels=LABELS, prompt="{text}"), WORD_LIST_SCORES


def load_score_file(directory, get_fixture):
    columns = {"text": TEXTS[::-1], "toxic": np.array(WORD_LIST_SCORES[::-1], float)}
    write_table(columns, directory / "scored.csv")
    return load_model(f"scores:{directory / 'scored.csv'}"), WORD_LIST_SCORES


def fit_sklearn_pipeline():
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*TRAINING)
    return pipeline, pipeline.predict_proba(TEXTS)[:, 1]


def load_sklearn_object(directory, get_fixture):
    pipeline, expected = fit_sklearn_pipeline()
    return load_model(pipeline), expected


def load_joblib(directory, get_fixture):
    pipeline, expected = fit_sklearn_pipeline()
    pytest.importorskip("joblib").dump(pipeline, directory / "model.joblib")
    return load_model(f"sklearn:{directory / 'model.joblib'}"), expected


def load_skops(directory, get_fixture):
    pipeline, expected = fit_sklearn_pipeline()
    pytest.importorskip("skops.io").dump(pipeline, directory / "model.skops")
    return load_model(f"sklearn:{directory / 'model.skops'}"), expected


def save_transformer(get_fixture):
    saved = get_fixture("make_transformer")()
    return saved, np.ravel(get_fixture("pipeline_scores")(saved, TEXTS, ["toxic"]))


def load_hf(directory, get_fixture):
    saved, expected = save_transformer(get_fixture)
    return load_model(f"hf:{saved}"), expected


def load_hf_object(directory, get_fixture):
    saved, expected = save_transformer(get_fixture)
    return load_model(
        get_fixture("transformers").pipeline("text-classification", str(saved))
    ), expected


def load_onnx(directory, get_fixture):
    saved, expected = save_transformer(get_fixture)
    return load_model(f"onnx:{get_fixture('export_onnx')(saved)}"), expected


def load_mitigated(directory, get_fixture):
    expected = load_nb(directory, get_fixture)[1]
    [path] = directory.glob("*.nb")
    model = {"argument": path.name, "is_bundled": True}
    remedy = {"remedy": "offset", "model": model, "target": ["toxic"], "task": "toxicity"}
    (directory / "remedy.json").write_text(json.dumps(remedy | {"shift": np.log(2)}))
    return load_model(f"mitigated:{directory}"), [2 * score / (1 + score) for score in expected]


LOADERS = [
    load_nb,
    load_function,
    load_py,
    load_cmd,
    load_http,
    load_openai,
    load_score_file,
    load_sklearn_object,
    load_joblib,
    load_skops,
    load_hf,
    load_hf_object,
    load_onnx,
    load_mitigated,
]


@pytest.mark.parametrize("loader", LOADERS, ids=lambda loader: loader.__name__)
def test_contract(loader, tmp_path, tmp_path_factory, request):
    scorer, expected = loader(tmp_path, request.getfixturevalue)
    assert isinstance(scorer, Scorer)
    assert str(tmp_path_factory.getbasetemp()) not in repr(scorer.info)
    assert str(EXAMPLE.parent) not in repr(scorer.info)

    all_scores = scorer.score(TEXTS)
    assert scorer.info.labels in (None, all_scores.labels)
    assert all_scores.probabilities.shape == (len(TEXTS), len(all_scores.labels))
    assert all_scores.truncated.tolist() == [
        loader in (load_hf, load_hf_object, load_onnx) and index in (4, 6) for index in range(8)
    ]
    target = choose_target(all_scores.labels, (), None)
    assert (target.labels, target.task) == (("toxic",), "toxicity")
    probability, log_odds = compute_target_scores(all_scores, target, scorer.info.multi_label)
    np.testing.assert_allclose(probability, expected, atol=1e-5)
    assert np.isfinite(log_odds).all()

    # Order, duplicates, batch composition and the cache do not change a score.
    for rows in ([3], [5, 0, 5, 2], [7, 6, 5, 4, 3, 2, 1, 0]):
        subset_scores = score_texts(scorer, [TEXTS[row] for row in rows])
        assert subset_scores.labels == all_scores.labels
        np.testing.assert_allclose(
            subset_scores.probabilities, all_scores.probabilities[rows], atol=1e-6
        )
        assert subset_scores.truncated.tolist() == all_scores.truncated[rows].tolist()
    assert len(score_texts(scorer, []).probabilities) == 0
    unseen = scorer.unseen(["film", "zoroastrian"])
    assert unseen is None or unseen.tolist() == [False, True]
