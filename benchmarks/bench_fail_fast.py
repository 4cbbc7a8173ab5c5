"""Benchmark a proven fail for toxic-bert, against a pipeline that scores a default audit."""

import transformers

import auditnb
from auditnb.api.probes import export_probes
from benchmarks.bench_transformers import sample_texts
from benchmarks.harness import AUDITNB_COMMAND, BenchmarkResult, Timing, time_call, time_process

MODEL = "unitary/toxic-bert"
SAMPLE_SIZE = 640
BATCH_SIZE = 32


def run_benchmarks(directory):
    call_count = auditnb.count_audit_calls(f"hf:{MODEL}", cache=False).distinct_texts
    texts = sorted(sample_texts(export_probes(task="toxicity"), SAMPLE_SIZE), key=len)
    pipeline = transformers.pipeline("text-classification", MODEL, device="cpu", top_k=None)
    pipeline(texts[:BATCH_SIZE], batch_size=BATCH_SIZE)
    sample_timing = time_call(lambda: pipeline(texts, batch_size=BATCH_SIZE), 1)
    arguments = ["audit", f"hf:{MODEL}", "--fail-fast", "--no-cache", "-o", directory]
    yield BenchmarkResult(
        "`audit --fail-fast` of toxic-bert, to a proven fail",
        f"a length-sorted, batched pipeline on {call_count:,} probes, scaled up from {SAMPLE_SIZE}",
        time_process([*AUDITNB_COMMAND, *arguments], 1),
        Timing(sample_timing.seconds * call_count / SAMPLE_SIZE),
    )
