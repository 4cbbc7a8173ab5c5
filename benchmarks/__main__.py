"""Run every `bench_NAME.py` in this directory, or the named ones, and print a Markdown table.

Each module has a function `run_benchmarks(directory)` that yields `BenchmarkResult` rows.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path


def format_timing(timing):
    memory = f", {timing.peak_mb:,.0f} MB" if timing.peak_mb else ""
    return f"{timing.seconds:{'.3g' if timing.seconds < 100 else ',.0f'}} s{memory}"


def format_row(result):
    speedup = result.baseline_timing.seconds / result.timing.seconds
    cells = [
        result.workload,
        result.baseline,
        format_timing(result.timing),
        format_timing(result.baseline_timing),
        f"{speedup:,.{2 if speedup < 2 else 1}f}x",
    ]
    return f"| {' | '.join(cells)} |"


def main():
    paths = sorted(Path(__file__).parent.glob("bench_*.py"))
    names = [path.stem.removeprefix("bench_") for path in paths]
    if unknown_names := set(sys.argv[1:]) - set(names):
        sys.exit(f"There is no benchmark {min(unknown_names)}. Choose from: {', '.join(names)}.")
    print("| Workload | Baseline | auditnb | Baseline's time | Speedup |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or names:
        with tempfile.TemporaryDirectory() as directory:
            for result in import_module(f"benchmarks.bench_{name}").run_benchmarks(Path(directory)):
                print(format_row(result), flush=True)


if __name__ == "__main__":
    main()
