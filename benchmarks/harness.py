"""Timing functions that all benchmarks share."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

DATA_DIRECTORY = Path(
    os.environ.get("AUDITNB_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")
)
CORPUS_MEGABYTES = float(os.environ.get("AUDITNB_BENCH_MB", 120))
AUDITNB_COMMAND = [sys.executable, "-m", "auditnb"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None


@dataclass(frozen=True)
class BenchmarkResult:
    """The timings of auditnb and of a baseline on one workload."""

    workload: str
    baseline: str
    timing: Timing
    baseline_timing: Timing


def time_call(function, repeat_count=3):
    """Return the minimum duration of `repeat_count` calls in this process."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return Timing(min(durations))


def time_alternately(functions, repeat_count=3):
    """Return each function's minimum duration. Taking turns spreads a slow period over all."""
    rounds = [
        {name: time_call(function, 1) for name, function in functions.items()}
        for _ in range(repeat_count)
    ]
    return {
        name: min((timings[name] for timings in rounds), key=lambda timing: timing.seconds)
        for name in functions
    }


def time_process(command, repeat_count=3, exit_codes=(0,)):
    """Return the duration and peak memory of the fastest of `repeat_count` processes."""
    return min(
        (_time_process_once(command, exit_codes) for _ in range(repeat_count)),
        key=lambda timing: timing.seconds,
    )


# A child inherits its parent's peak memory, so a small launcher process starts `command`.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
process = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(process.returncode)
"""


def _time_process_once(command, exit_codes):
    process = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True
    )
    if process.returncode not in exit_codes:
        raise RuntimeError(process.stderr)
    seconds, peak_kb = map(float, process.stdout.split())
    return Timing(seconds, peak_kb / 1024)
