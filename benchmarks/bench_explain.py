"""Benchmark `explain` for scikit-learn models, against SHAP's text explainer."""

import pandas as pd
import shap
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import auditnb
from benchmarks.harness import DATA_DIRECTORY, BenchmarkResult, time_call

TEXT_COUNT = 20
CLASSIFIERS = {
    "logistic regression (exact)": LogisticRegression(max_iter=1000),
    "a random forest (by deletion)": RandomForestClassifier(30, min_samples_leaf=3, random_state=0),
}


def benchmark_explain(name, model, texts):
    explainer = shap.Explainer(
        lambda batch: model.predict_proba(batch)[:, 1], shap.maskers.Text(r"\W+")
    )
    explainer(texts[:2], silent=True)  # compiles SHAP's Numba functions
    return BenchmarkResult(
        f"`explain`, {len(texts)} posts, TF-IDF with {name}",
        "SHAP's text explainer",
        time_call(lambda: [auditnb.explain(model, text) for text in texts]),
        time_call(lambda: explainer(texts, silent=True), 1),
    )


def run_benchmarks(directory):
    training = pd.read_csv(DATA_DIRECTORY / "hatexplain/train.csv")
    labels = training.label.where(training.label == "normal", "toxic")
    texts = pd.read_csv(DATA_DIRECTORY / "hatexplain/val_test.csv").text[:TEXT_COUNT].tolist()
    for name, classifier in CLASSIFIERS.items():
        model = make_pipeline(TfidfVectorizer(min_df=2), classifier).fit(training.text, labels)
        yield benchmark_explain(name, model, texts)
