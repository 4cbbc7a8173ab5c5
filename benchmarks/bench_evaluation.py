"""Benchmark cross-validation and the paired bootstrap on data in memory."""

import numpy as np
import pandas as pd
from scipy.stats import bootstrap
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import auditnb
from benchmarks.corpus import write_corpus
from benchmarks.harness import DATA_DIRECTORY, BenchmarkResult, time_call
from benchmarks.scikit_pipeline import build_pipeline


def benchmark_crossval(name, frame):
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return BenchmarkResult(
        f"`crossval`, 10 folds, {name}",
        "`cross_val_predict` on a scikit-learn pipeline",
        time_call(lambda: auditnb.crossval(frame)),
        time_call(
            lambda: cross_val_predict(build_pipeline(), frame["text"], frame["label"], cv=folds), 1
        ),
    )


def benchmark_compare():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=10_000)
    predictions_a, predictions_b = (
        np.where(rng.random(len(labels)) < accuracy, labels, 1 - labels)
        for accuracy in (0.81, 0.80)
    )
    frame = pd.DataFrame({"label": labels, "a": predictions_a, "b": predictions_b})

    def compute_f1_difference(labels, predictions_a, predictions_b):
        return f1_score(labels, predictions_a, average="macro") - f1_score(
            labels, predictions_b, average="macro"
        )

    def run_baseline():
        options = {"paired": True, "vectorized": False, "method": "percentile", "batch": 500}
        return bootstrap(
            (labels, predictions_a, predictions_b),
            compute_f1_difference,
            n_resamples=10_000,
            **options,
        )

    return BenchmarkResult(
        "`compare`, 10,000 resamples of 10,000 texts",
        "`scipy.stats.bootstrap` over scikit-learn's F1",
        time_call(lambda: auditnb.compare(None, None, frame, prediction_cols=["a", "b"])),
        time_call(run_baseline, 1),
    )


def run_benchmarks(directory):
    tweets = pd.read_csv(DATA_DIRECTORY / "davidson/labeled_data.csv", usecols=["tweet", "class"])
    yield benchmark_crossval(
        "24,783 tweets", tweets.rename(columns={"tweet": "text", "class": "label"})
    )
    corpus = pd.read_csv(write_corpus(directory / "corpus.csv", 12), keep_default_na=False)
    yield benchmark_crossval("12 MB", corpus)
    yield benchmark_compare()
