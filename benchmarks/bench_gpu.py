"""Benchmark `hf:` on a GPU against the transformers pipeline, both in float32.

The model is a randomly initialised BERT-base, so nothing is downloaded.
"""

import re
import sys

import numpy as np
import torch
import transformers

import auditnb
from auditnb.api.probes import export_probes
from auditnb.scoring import score_texts
from benchmarks.bench_transformers import sample_texts, time_both
from benchmarks.harness import BenchmarkResult

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def save_random_model(directory, texts):
    words = sorted(set(re.findall(r"\w+|\S", " ".join(texts).lower())))
    vocabulary = {token: index for index, token in enumerate([*SPECIAL_TOKENS, *words])}
    transformers.BertTokenizer(vocabulary, model_max_length=512).save_pretrained(directory)
    torch.manual_seed(0)
    # With the default `initializer_range`, every text would get nearly the same score.
    config = transformers.BertConfig(initializer_range=0.04)
    transformers.BertForSequenceClassification(config).save_pretrained(directory)


def generate_comments(sentences, comment_count):
    """Join a log-normal number of `sentences` into each text, as in a set of real comments."""
    rng = np.random.default_rng(0)
    sentence_counts = np.ceil(rng.lognormal(1, 1, comment_count)).astype(int)
    indices = (rng.integers(len(sentences), size=count) for count in sentence_counts)
    return [" ".join(sentences[index] for index in row) for row in indices]


def run_benchmarks(directory):
    if not torch.cuda.is_available():
        print("Skipping the GPU benchmark: there is no CUDA device.", file=sys.stderr)
        return
    probes = sample_texts(export_probes(task="toxicity"), 20_000)
    save_random_model(directory, probes)
    gpu_scorer = auditnb.load_model(f"hf:{directory}", cache=False, device="cuda")
    cpu_scorer = auditnb.load_model(f"hf:{directory}", cache=False, device="cpu")
    pipeline = transformers.pipeline("text-classification", str(directory), device="cuda")
    for name, texts, batch_sizes in [
        ("probe sentences", probes, (64, 256, 1024)),
        ("texts of mixed length", generate_comments(probes, 5000), (4, 8, 16, 64)),
    ]:
        pipeline(texts[:500], batch_size=64, truncation=True)
        cpu_scores = score_texts(cpu_scorer, texts[:500]).probabilities
        difference = np.abs(score_texts(gpu_scorer, texts).probabilities[:500] - cpu_scores)
        np.testing.assert_array_less(difference, 1e-4)
        print(
            f"{name}: the GPU differs from the CPU by at most {difference.max():.1e}, on scores "
            f"that span {np.ptp(cpu_scores[:, 0]):.2f}.",
            file=sys.stderr,
        )
        timing, baselines, best_size = time_both(gpu_scorer, pipeline, texts, batch_sizes)
        yield BenchmarkResult(
            f"`hf:` BERT-base on {len(texts):,} {name}, {torch.cuda.get_device_name()}",
            f"the pipeline at its best batch size, {best_size}",
            timing,
            baselines[best_size],
        )
