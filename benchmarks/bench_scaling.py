"""Benchmark scaling: compare each command with 10 times its duration on 10% of the input."""

import sys
from dataclasses import replace

from auditnb.tables import read_documents
from benchmarks.corpus import TARGET_OPTIONS, write_corpus
from benchmarks.harness import AUDITNB_COMMAND, CORPUS_MEGABYTES, BenchmarkResult, time_process

SEARCH_SCRIPT = """
import sys, numpy
from auditnb import probing, tables
texts, suites = tables.read_documents(sys.argv[1]).texts, probing.load_suites(())
probing.{}
"""


def benchmark_scaling(workload, build_command, small, large):
    small_timing = time_process(build_command(small), 2)
    extrapolated_timing = replace(small_timing, seconds=10 * small_timing.seconds)
    baseline = "10 × its time on 10% of the input"
    return BenchmarkResult(
        workload, baseline, time_process(build_command(large), 1), extrapolated_timing
    )


def run_benchmarks(directory):
    small, medium, large = (
        write_corpus(directory / f"{scale}.csv", CORPUS_MEGABYTES * scale) for scale in (0.1, 1, 10)
    )
    output_path = directory / "out"
    streaming_commands = {
        "`train`": lambda data: [*AUDITNB_COMMAND, "train", data, "-o", data.with_suffix(".nb")],
        "`predict`": lambda data: [
            *AUDITNB_COMMAND,
            "predict",
            medium.with_suffix(".nb"),
            data,
            "-o",
            output_path,
        ],
    }
    for workload, build_command in streaming_commands.items():
        yield benchmark_scaling(
            f"{workload}, {10 * CORPUS_MEGABYTES:,g} MB", build_command, medium, large
        )
    output_path.unlink()

    def make_search_command(call):
        return lambda data: [sys.executable, "-c", SEARCH_SCRIPT.format(call), data]

    model = medium.with_suffix(".nb")
    in_memory_commands = {
        "Term search": make_search_command("mentions(texts, suites)"),
        "Swaps": make_search_command("swap_cases(texts, numpy.zeros(len(texts)), suites)"),
        "`audit --data`": lambda data: [
            *AUDITNB_COMMAND,
            "audit",
            model,
            "--data",
            data,
            *TARGET_OPTIONS,
            "-o",
            output_path,
        ],
        "`discover --data`": lambda data: [
            *AUDITNB_COMMAND,
            "discover",
            model,
            "--data",
            data,
            *TARGET_OPTIONS,
            "-o",
            output_path / "found",
        ],
        "`diagnose`": lambda data: [
            *AUDITNB_COMMAND,
            "diagnose",
            data,
            *TARGET_OPTIONS,
            "-o",
            output_path / "data.html",
        ],
        "`mitigate`": lambda data: [
            *AUDITNB_COMMAND,
            "mitigate",
            data,
            *TARGET_OPTIONS,
            "-o",
            output_path / "fixed",
        ],
    }
    text_count = read_documents(medium).counts.used
    for workload, build_command in in_memory_commands.items():
        yield benchmark_scaling(f"{workload}, {text_count:,} texts", build_command, small, medium)
    max_page_bytes = max(page.stat().st_size for page in output_path.rglob("*.html"))
    print(f"The largest page has {max_page_bytes / 1e6:.2f} MB.", file=sys.stderr)
