"""Benchmark `discover` for a scikit-learn model, against Giskard's scan of the same data."""

import os
import subprocess
import sys

import auditnb
from benchmarks import giskard_scan
from benchmarks.harness import DATA_DIRECTORY, BenchmarkResult, Timing, time_call


def run_benchmarks(directory):
    if not (python := os.environ.get("AUDITNB_BENCH_GISKARD")):
        print("Skipping Giskard: set AUDITNB_BENCH_GISKARD to its Python.", file=sys.stderr)
        return
    paths = [DATA_DIRECTORY / "hatexplain" / name for name in ("train.csv", "val_test.csv")]
    training, test = map(giskard_scan.read_posts, paths)
    model = giskard_scan.fit_model(training)
    # One call, so that the suites and the lexicon are loaded within the timing.
    timing = time_call(lambda: auditnb.discover(model, test, output=directory), repeat_count=1)
    output = subprocess.check_output([python, giskard_scan.__file__, *paths], cwd=directory)
    yield BenchmarkResult(
        f"Python: `discover`, TF-IDF with logistic regression, {len(test):,} posts",
        "Giskard 2.19's scan",
        timing,
        Timing(float(output.split()[-1])),
    )
