import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from auditnb import load_model
from auditnb.errors import AuditnbError, ModelError

TEXTS = ["you fool", "good day", "utter fool", "good night"]
NEW_TEXTS = [*TEXTS, "fool fool fool", "good good good good", "day", "utter"]


def fit_pipeline(classifier, labels=(1, 0, 1, 0), **vectorizer):
    return make_pipeline(CountVectorizer(**vectorizer), classifier).fit(TEXTS, labels)


def convert_to_upper(text):
    return text.upper()


def test_a_model_without_probabilities_gives_hard_labels():
    scores = load_model(fit_pipeline(LinearSVC()), labels=["ok", "toxic"]).score(["fool", "good"])
    assert (scores.labels, scores.probabilities.tolist()) == (("ok", "toxic"), [[0, 1], [1, 0]])


def test_multi_label_model_is_detected():
    model = fit_pipeline(
        OneVsRestClassifier(LogisticRegression()), [[1, 1], [0, 0], [1, 0], [0, 1]]
    )
    assert load_model(model).info.multi_label


def test_unfitted_or_partial_pipeline_is_rejected():
    with pytest.raises(ModelError, match="not a fitted classifier"):
        load_model(make_pipeline(CountVectorizer(), LogisticRegression()))
    with pytest.raises(ModelError, match="takes numbers, not texts"):
        load_model(fit_pipeline(LogisticRegression())[-1])


def test_skops_does_not_load_code(tmp_path):
    model = fit_pipeline(LogisticRegression(), preprocessor=convert_to_upper)
    pytest.importorskip("skops.io").dump(model, tmp_path / "model.skops")
    with pytest.raises(ModelError, match=r"does not trust.*convert_to_upper"):
        load_model(f"sklearn:{tmp_path / 'model.skops'}")


@pytest.mark.parametrize("spec", ["{}/model.nb", "sklearn:{}/model.skops"])
def test_no_other_form_unpickles(tmp_path, spec):
    class MarkerFileWriter:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    for name in ("model.nb", "model.skops"):
        (tmp_path / name).write_bytes(pickle.dumps(MarkerFileWriter()))
    with pytest.raises(AuditnbError):
        load_model(spec.format(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("classifier", "expected_threshold"),
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.2), 0.2),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.4, pos_label=0), 0.6),
        (FixedThresholdClassifier(LogisticRegression()), None),
        (FixedThresholdClassifier(LinearSVC(), threshold=0.1), None),
        (
            FixedThresholdClassifier(
                LogisticRegression(), threshold=0.6, response_method="decision_function"
            ),
            None,
        ),
        (
            GridSearchCV(
                FixedThresholdClassifier(LogisticRegression()), {"threshold": [0.4]}, cv=2
            ),
            0.4,
        ),
    ],
)
def test_threshold_reproduces_the_models_predictions(classifier, expected_threshold):
    model = fit_pipeline(classifier)
    scorer = load_model(model)
    assert scorer.info.threshold == pytest.approx(expected_threshold)
    is_flagged = scorer.score(NEW_TEXTS).probabilities[:, 1] >= (scorer.info.threshold or 0.5)
    assert is_flagged.tolist() == model.predict(NEW_TEXTS).tolist()


def test_tuned_threshold_around_a_pipeline():
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    model = TunedThresholdClassifierCV(pipeline, cv=2).fit(TEXTS, [1, 0, 1, 0])
    assert load_model(model).info.threshold == model.best_threshold_


def test_multi_output_classifiers():
    targets, labels = [[1, 1], [0, 0], [1, 0], [0, 1]], ("toxic", "insult")
    soft = fit_pipeline(MultiOutputClassifier(LogisticRegression()), targets)
    hard = fit_pipeline(OneVsRestClassifier(LinearSVC()), targets)
    soft_scores = np.array(soft.predict_proba(NEW_TEXTS))[:, :, 1].T
    for model, expected in [(soft, soft_scores), (hard, hard.predict(NEW_TEXTS))]:
        scorer = load_model(model, labels=labels)
        assert (scorer.info.labels, scorer.info.multi_label) == (labels, True)
        np.testing.assert_allclose(scorer.score(NEW_TEXTS).probabilities, expected)


def test_pipeline_that_reads_a_column():
    frame = pd.DataFrame({"id": range(4), "body": TEXTS})
    columns = make_column_transformer((CountVectorizer(), "body"))
    model = make_pipeline(columns, LogisticRegression()).fit(frame, [1, 0, 1, 0])
    np.testing.assert_allclose(
        load_model(model).score(TEXTS).probabilities, model.predict_proba(frame)
    )
    columns.set_params(remainder="passthrough")
    with pytest.raises(ModelError, match="table with the columns id, body"):
        load_model(model.fit(frame, [1, 0, 1, 0]))


def test_regressor_is_clipped_to_its_range():
    model = fit_pipeline(Ridge(), [1, 5, 1, 5])
    with pytest.raises(ModelError, match=r"regression.*`score_range`"):
        load_model(model)
    expected = (5 - model.predict(NEW_TEXTS)) / 4
    assert expected.max() > 1
    scores = load_model(model, score_range=(5, 1)).score(NEW_TEXTS)
    np.testing.assert_allclose(scores.probabilities[:, 0], expected.clip(0, 1))


@pytest.mark.parametrize("classes", [(-1, 1), (False, True), (0.0, 1.0)])
def test_labels_name_any_placeholder_classes(classes):
    model = fit_pipeline(LogisticRegression(), classes[::-1] * 2)
    scores = load_model(model, labels=["ok", "toxic"]).score(TEXTS)
    assert scores.labels == ("ok", "toxic")
    np.testing.assert_allclose(scores.probabilities, model.predict_proba(TEXTS))


def test_terms_outside_the_vocabulary_are_unseen():
    scorer = load_model(fit_pipeline(LogisticRegression()))
    assert scorer.unseen(["Fool", "Sikh", "good Sikh"]).tolist() == [False, True, True]
    assert load_model(fit_pipeline(LogisticRegression(), analyzer="char")).unseen(["Sikh"]) is None


@pytest.mark.parametrize(
    "classifier",
    [
        RandomForestClassifier(2, random_state=0),
        CalibratedClassifierCV(LinearSVC(), cv=2),
        GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2),
    ],
)
def test_trusted_types_load_a_skops_file(classifier, tmp_path, cli):
    io, path, model = (
        pytest.importorskip("skops.io"),
        tmp_path / "m.skops",
        fit_pipeline(classifier),
    )
    io.dump(model, path)
    (tmp_path / "texts.csv").write_text("\n".join(["text", *TEXTS]))
    types = io.get_untrusted_types(file=path)
    error = cli("predict", f"sklearn:{path}", tmp_path / "texts.csv", code=1).stderr
    assert ",".join(types) in error
    assert "--trusted-types" in error
    scores = load_model(f"sklearn:{path}", trusted_types=types).score(TEXTS)
    np.testing.assert_allclose(scores.probabilities, model.predict_proba(TEXTS))
