"""Benchmark whole commands against version 0.1.0, on the same Python and libraries."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from auditnb.tables import read_documents
from benchmarks.bench_audit import generate_scores
from benchmarks.corpus import TARGET_OPTIONS, read_public_rows, write_corpus
from benchmarks.harness import AUDITNB_COMMAND, CORPUS_MEGABYTES, BenchmarkResult, time_process

RELEASE_COMMIT = "56d0f1a"
# Exit codes of `diff` that report a result.
DIFF_EXIT_CODES = (0, 3, 4)


def install_release(directory):
    """Return the command that runs the released version."""
    archive, target = directory / "release.tar", directory / "release"
    subprocess.run(
        ["git", "archive", "--prefix=auditnb/", "-o", archive, RELEASE_COMMIT],
        cwd=Path(__file__).parents[1],
        check=True,
    )
    pip_options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *pip_options, archive], check=True)
    return ["env", "-C", target, *AUDITNB_COMMAND]


def write_inputs(directory):
    rows = pd.DataFrame(read_public_rows(), columns=["text", "label"])
    rows.to_csv(directory / "training.csv", index=False)
    sample = rows.sample(30_000, random_state=0)
    sample.to_csv(directory / "sample.csv", index=False)
    long_text = " ".join(sample.text)[:1_000_000]
    pd.concat([sample[:200], sample[:1].assign(text=long_text)]).to_csv(
        directory / "long.csv", index=False
    )
    rng, row_count = np.random.default_rng(0), 300_000
    generate_scores(row_count, rng).assign(
        group=np.char.add("group ", rng.integers(500, size=row_count).astype(str)),
        author=rng.integers(100_000, size=row_count),
    ).to_csv(directory / "scores.csv", index=False)
    write_corpus(directory / "large.csv", CORPUS_MEGABYTES)


def run_benchmarks(directory):
    commands = {"new": AUDITNB_COMMAND, "old": install_release(directory)}
    write_inputs(directory)
    model, large = directory / "model.nb", directory / "large.csv"
    # The released version trains, since it cannot read a newer model.
    time_process([*commands["old"], "train", directory / "training.csv", "-o", model], 1)
    audit = ["audit", model, *TARGET_OPTIONS]

    def compare_versions(workload, arguments, output_name, repeat_count=3, exit_codes=(0,)):
        def time_version(version):
            filled = (str(argument).replace("{version}", version) for argument in arguments)
            output = directory / version / output_name
            return time_process([*commands[version], *filled, "-o", output], 1, exit_codes)

        # Taking turns spreads a slow period of the machine over both versions.
        rounds = [list(map(time_version, commands)) for _ in range(repeat_count)]
        timings = (min(runs, key=lambda run: run.seconds) for runs in zip(*rounds, strict=True))
        return BenchmarkResult(workload, "auditnb 0.1.0", *timings)

    yield compare_versions("`audit` of a `.nb` model, with its report", audit, "default", 9)
    yield compare_versions(
        "`audit --data`, 201 texts, one of 1 MB", [*audit, "--data", directory / "long.csv"], "long"
    )
    sample_audit = [*audit, "--data", directory / "sample.csv"]
    yield compare_versions("`audit --data`, 30,000 texts", sample_audit, "first")
    compare_versions("", [*sample_audit, "--threshold", 0.6], "second", 1)
    yield compare_versions(
        "`diff` of two such audits",
        ["diff", directory / "{version}/first", directory / "{version}/second"],
        "diff",
        exit_codes=DIFF_EXIT_CODES,
    )
    columns = ["--score-col", "score", "--group-col", "group", "--cluster-col", "author"]
    yield compare_versions(
        "`audit --score-col`, 300,000 rows, 500 groups, with clusters",
        ["audit", "--data", directory / "scores.csv", *columns, "--target", 1],
        "clusters",
        1,
    )
    size = f"{read_documents(large).counts.used:,} texts"
    yield compare_versions(f"`audit --data`, {size}", [*audit, "--data", large], "large", 2)
    yield compare_versions(f"`mitigate`, {size}", ["mitigate", large, *TARGET_OPTIONS], "fixed", 1)
