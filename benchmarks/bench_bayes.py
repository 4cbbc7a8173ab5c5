"""Benchmark training, prediction and each feature type, as processes and as Python calls."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from auditnb import NaiveBayes
from benchmarks.corpus import read_tsv, write_corpus
from benchmarks.harness import (
    AUDITNB_COMMAND,
    CORPUS_MEGABYTES,
    BenchmarkResult,
    time_call,
    time_process,
)
from benchmarks.scikit_pipeline import build_pipeline

BASELINE_COMMAND = [sys.executable, Path(__file__).with_name("scikit_pipeline.py")]
BASELINE = "pandas, CountVectorizer, MultinomialNB"
FEATURES = {
    "bigrams": ("word bigrams", ["--words", "2"]),
    "chars": ("character 1-3-grams", ["--chars", "3"]),
    "negation": ("negation", ["--negation"]),
}


def benchmark_commands(data, size):
    model, pickle_path, output_path = (
        data.with_suffix(suffix) for suffix in (".nb", ".pickle", ".out")
    )
    command_arguments = {
        "train": ([data, "-o", model], [data, pickle_path]),
        "predict": ([model, data, "-o", output_path], [data, pickle_path, output_path]),
        "evaluate": ([model, data], [data, pickle_path]),
    }
    for name, (arguments, baseline_arguments) in command_arguments.items():
        timings = (
            time_process([*AUDITNB_COMMAND, name, *arguments]),
            time_process([*BASELINE_COMMAND, name, *baseline_arguments], 2),
        )
        yield BenchmarkResult(f"`{name}`, {size}", BASELINE, *timings)


def benchmark_calls(data, size):
    frame = pd.read_csv(data, keep_default_na=False)
    texts, labels = frame["text"].tolist(), frame["label"].tolist()
    models = NaiveBayes(), build_pipeline()
    for name, arguments in (("fit", (texts, labels)), ("predict_proba", (texts,))):
        timings = (time_call(partial(getattr(model, name), *arguments)) for model in models)
        yield BenchmarkResult(
            f"Python: `{name}`, {size}", "CountVectorizer, MultinomialNB", *timings
        )


def write_reviews(path, sentences, row_count=500_000):
    """Write rows of two film-review sentences and a rare word each."""
    rng = np.random.default_rng(0)
    first, second = (sentences.sample(row_count, replace=True, random_state=rng) for _ in range(2))
    letters = rng.integers(ord("a"), ord("z") + 1, (row_count, 8), np.uint8)
    parts = zip(first.text, second.text, letters.view("S8").ravel().astype(str), strict=True)
    first.assign(text=list(map(" ".join, parts))).to_csv(path, index=False)
    return path


def benchmark_training(workload, data, options=(), feature_name=None):
    baseline_arguments = [data, data.with_suffix(".pickle"), *filter(None, [feature_name])]
    return BenchmarkResult(
        f"`train`, {workload}",
        "the same, with equal features" if options else BASELINE,
        time_process([*AUDITNB_COMMAND, "train", data, "-o", data.with_suffix(".nb"), *options], 2),
        time_process([*BASELINE_COMMAND, "train", *baseline_arguments], 1),
    )


def run_benchmarks(directory):
    small_path = directory / "small.csv"
    sentences = pd.DataFrame(read_tsv("sst2/train.tsv"), columns=["text", "label"])
    sentences.to_csv(small_path, index=False)
    large_path, size = (
        write_corpus(directory / "big.csv", CORPUS_MEGABYTES),
        f"{CORPUS_MEGABYTES:g} MB",
    )
    yield from benchmark_commands(small_path, f"{len(sentences):,} sentences")
    yield from benchmark_commands(large_path, size)
    reviews = write_reviews(directory / "reviews.csv", sentences)
    yield benchmark_training("500,000 reviews with a rare word each", reviews)
    for name, (workload, options) in FEATURES.items():
        yield benchmark_training(f"{workload}, {size}", large_path, options, name)
    yield from benchmark_calls(small_path, f"{len(sentences):,} sentences")
    yield from benchmark_calls(large_path, size)
