"""Benchmark the start-up time."""

import sys

from benchmarks.harness import AUDITNB_COMMAND, BenchmarkResult, time_process


def run_benchmarks(directory):
    yield BenchmarkResult(
        "`--help`",
        '`python -c "import click"`',
        time_process([*AUDITNB_COMMAND, "--help"], 20),
        time_process([sys.executable, "-c", "import click"], 20),
    )
