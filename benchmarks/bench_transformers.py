"""Benchmark `hf:` against the transformers pipeline and ONNX Runtime, in float32 on all cores."""

from functools import partial

import numpy as np
import torch
import transformers

import auditnb
from auditnb.api.probes import export_probes
from auditnb.scoring import score_texts
from auditnb.tables import read_documents
from benchmarks.harness import DATA_DIRECTORY, BenchmarkResult, Timing, time_alternately, time_call

MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def sample_texts(texts, text_count):
    distinct = list(dict.fromkeys(texts))
    return [
        distinct[index]
        for index in np.random.default_rng(0).permutation(len(distinct))[:text_count]
    ]


def time_both(scorer, pipeline, texts, batch_sizes):
    """Time `scorer`, and `pipeline` at each batch size. Raise if their scores differ."""
    results = []
    timing = time_call(lambda: results.append(score_texts(scorer, texts)), repeat_count=1)
    scores, baseline_timings = results[0], {}
    for batch_size in batch_sizes:
        options = {"batch_size": batch_size, "top_k": None, "truncation": True}
        baseline_timings[batch_size] = time_call(
            lambda options=options: results.append(pipeline(texts, **options)), repeat_count=1
        )
        by_label = [
            {entry["label"]: entry["score"] for entry in prediction} for prediction in results[-1]
        ]
        expected = [[prediction[label] for label in scores.labels] for prediction in by_label]
        np.testing.assert_allclose(scores.probabilities, expected, rtol=0, atol=1e-4)
    return (
        timing,
        baseline_timings,
        min(baseline_timings, key=lambda batch_size: baseline_timings[batch_size].seconds),
    )


def build_onnx_scorer(pipeline, path):
    """Export the model, and return a function that scores length-sorted batches in ONNX Runtime."""
    import onnxruntime

    sample = dict(
        pipeline.tokenizer(["a text", "a longer text"], padding=True, return_tensors="pt")
    )
    torch.onnx.export(
        pipeline.model,
        (),
        path,
        kwargs=sample,
        input_names=["input_ids", "attention_mask"],
        dynamic_axes={name: {0: "n", 1: "length"} for name in ("input_ids", "attention_mask")},
        dynamo=False,
    )
    session = onnxruntime.InferenceSession(path)

    def score_sorted(texts, batch_size):
        order = np.argsort(list(map(len, pipeline.tokenizer(texts)["input_ids"])))
        logits = np.empty((len(texts), pipeline.model.config.num_labels))
        for rows in np.array_split(order, len(texts) // batch_size):
            tokens = pipeline.tokenizer([texts[row] for row in rows], padding=True)
            feed = {node.name: np.array(tokens[node.name]) for node in session.get_inputs()}
            logits[rows] = session.run(None, feed)[0]
        return np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))

    return score_sorted


def benchmark_onnx_runtime(workload, scorer, pipeline, texts, directory):
    score_sorted = build_onnx_scorer(pipeline, directory / "model.onnx")
    expected = score_texts(scorer, texts[:64]).probabilities
    np.testing.assert_allclose(score_sorted(texts[:64], 16), expected, rtol=0, atol=1e-4)
    functions = {"auditnb": partial(score_texts, scorer, texts)}
    functions |= {size: partial(score_sorted, texts, size) for size in (16, 64)}
    timings = time_alternately(functions)
    timing = timings.pop("auditnb")
    best_size = min(timings, key=lambda size: timings[size].seconds)
    baseline = f"ONNX Runtime, length-sorted, at its best batch size, {best_size}"
    return BenchmarkResult(workload, baseline, timing, timings[best_size])


def benchmark_matrix_products(workload, scorer, pipeline, texts):
    """Compare with one large product, scaled to the operations in the model's linear layers."""
    config = pipeline.model.config
    token_count = sum(map(len, pipeline.tokenizer(texts)["input_ids"]))
    # After attention, the last layer is computed for the first token alone.
    after_attention = config.dim**2 + 2 * config.dim * config.hidden_dim
    product_count = config.n_layers * token_count * (3 * config.dim**2 + after_attention)
    product_count -= (token_count - len(texts)) * after_attention
    matrix = np.ones((4096, 4096), np.float32)
    timings = time_alternately(
        {"auditnb": partial(score_texts, scorer, texts), "peak": lambda: matrix @ matrix}
    )
    rate = len(matrix) ** 3 / timings["peak"].seconds
    baseline = f"its matrix products alone, at OpenBLAS's peak of {2 * rate / 1e9:.0f} GFLOPS"
    return BenchmarkResult(workload, baseline, timings["auditnb"], Timing(product_count / rate))


def run_benchmarks(directory):
    scorer = auditnb.load_model(f"hf:{MODEL}", cache=False, device="cpu")
    pipeline = transformers.pipeline("text-classification", MODEL, device="cpu")
    probes = sample_texts(export_probes(task="sentiment"), 1000)
    score_texts(scorer, probes[:50])
    pipeline(probes[:50])

    workload = "`hf:` DistilBERT on 1,000 probe sentences"
    timing, baseline_timings, best_batch_size = time_both(
        scorer, pipeline, probes, (1, 16, 64, 256)
    )
    yield BenchmarkResult(workload, "`pipeline(texts)`", timing, baseline_timings[1])
    yield BenchmarkResult(
        workload,
        f"the pipeline at its best batch size, {best_batch_size}",
        timing,
        baseline_timings[best_batch_size],
    )

    yield benchmark_onnx_runtime(workload, scorer, pipeline, probes, directory)
    yield benchmark_matrix_products(workload, scorer, pipeline, probes)

    comments = read_documents(
        DATA_DIRECTORY / "wikipedia_talk" / "toxicity_nonfuzzed_testset.csv"
    ).texts
    timing, baseline_timings, best_batch_size = time_both(
        scorer, pipeline, sample_texts(comments.to_pylist(), 150), (1, 4, 16)
    )
    yield BenchmarkResult(
        "`hf:` DistilBERT on 150 comments of mixed length",
        f"the pipeline at its best batch size, {best_batch_size}",
        timing,
        baseline_timings[best_batch_size],
    )
