"""Benchmark a complete audit, and the statistics of audits on data."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import auditnb
from auditnb.probing import FLAG
from benchmarks.corpus import read_public_rows
from benchmarks.fairlearn_audit import compute_group_rates
from benchmarks.harness import AUDITNB_COMMAND, BenchmarkResult, Timing, time_call, time_process

BENCHMARK_DIRECTORY = Path(__file__).parent


def benchmark_audit(directory):
    data, model, pickle_path = (
        directory / "data.csv",
        directory / "model.nb",
        directory / "model.pickle",
    )
    pd.DataFrame(read_public_rows(), columns=["text", "label"]).to_csv(data, index=False)
    auditnb.train(data, model)
    subprocess.run(
        [sys.executable, BENCHMARK_DIRECTORY / "scikit_pipeline.py", "train", data, pickle_path],
        check=True,
    )
    scored = auditnb.audit(model, target="bad", task="toxicity").scored_cases.probes
    sentences = pd.DataFrame(
        {"text": text, "toxic": expected == FLAG}
        | {f"{cases.source} {axis}": group for axis, group in cases.terms[term].groups.items()}
        for cases in (probes.cases for probes in scored)
        for text, term, expected in zip(cases.texts, cases.term, cases.expected, strict=True)
    )
    sentences.to_csv(directory / "sentences.csv", index=False)
    arguments = ["audit", model, "--target", "bad", "--task", "toxicity", "-o", directory / "out"]
    baseline_arguments = [
        BENCHMARK_DIRECTORY / "fairlearn_audit.py",
        pickle_path,
        directory / "sentences.csv",
        1000,
    ]
    return BenchmarkResult(
        f"`audit` of a `.nb` model, {len(sentences):,} sentences, with its report",
        "scikit-learn and Fairlearn, 1,000 resamples",
        time_process([*AUDITNB_COMMAND, *arguments]),
        time_process([sys.executable, *baseline_arguments], 1),
    )


def generate_scores(row_count, rng):
    toxic = rng.random(row_count) < 0.08
    score = 1 / (1 + np.exp(-rng.normal(4 * toxic - 3, 1.5)))
    return pd.DataFrame({"label": toxic.astype(int), "score": score})


def benchmark_rates(row_count, rng, timed_resample_count=50):
    frame = generate_scores(row_count, rng).assign(group=rng.choice(list("abcdefgh"), row_count))
    frame["flagged"] = (frame.pop("score") >= 0.5).astype(int)
    options = {"group_col": "group", "prediction_col": "flagged", "target": 1}
    partial_timing = time_call(
        lambda: compute_group_rates(frame.label, frame.flagged, frame.group, timed_resample_count),
        1,
    )
    return BenchmarkResult(
        f"Python: rates with intervals, 8 groups, {row_count:,} rows",
        f"`MetricFrame`, 1,000 resamples, scaled up from {timed_resample_count}",
        time_call(lambda: auditnb.audit(data=frame, **options)),
        # MetricFrame evaluates the metrics once on the sample and once per resample.
        Timing(partial_timing.seconds * 1001 / (timed_resample_count + 1)),
    )


def benchmark_aucs(rng, row_count=1_800_000):
    # As in Civil Comments, groups hold from 0.01% to 3% of the rows.
    shares = dict(enumerate(np.geomspace(1e-4, 0.03, 24)))
    groups = {f"group {index}": rng.random(row_count) < share for index, share in shares.items()}
    frame = generate_scores(row_count, rng).assign(**groups)
    toxic, score = frame.label.to_numpy() == 1, frame.score.to_numpy()

    def run_baseline():
        for is_member in groups.values():
            for subset_mask in (is_member, is_member != toxic, is_member == toxic):
                roc_auc_score(toxic[subset_mask], score[subset_mask])

    options = {"group_col": list(groups), "score_col": "score", "target": 1}
    return BenchmarkResult(
        "Python: three AUCs and every other measure, with intervals, 24 groups, 1.8 million rows",
        "`roc_auc_score`, point estimates alone",
        time_call(lambda: auditnb.audit(data=frame, **options)),
        time_call(run_baseline),
    )


def run_benchmarks(directory):
    rng = np.random.default_rng(0)
    yield benchmark_rates(1_000, rng)
    yield benchmark_rates(100_000, rng)
    yield benchmark_aucs(rng)
    yield benchmark_audit(directory)
