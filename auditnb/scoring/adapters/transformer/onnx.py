"""A transformer classifier exported to ONNX, in a directory with its tokenizer."""

import json
import mmap
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from auditnb.arrays import Floats, Ints
from auditnb.errors import ModelError, format_names
from auditnb.files.digests import compute_digest, compute_file_digest
from auditnb.scoring.adapters import ADAPTERS
from auditnb.scoring.adapters.function import wrap_model_errors
from auditnb.scoring.adapters.transformer.base import (
    Head,
    Tokens,
    TransformerScorer,
    get_token_limit,
)
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo
from auditnb.scoring.vocabulary import select_whole_words

_FIELDS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}
_OTHER_WEIGHTS = (".onnx", ".safetensors", ".h5", ".msgpack")


class OnnxScorer(TransformerScorer):
    def __init__(self, directory: Path, graph: Path, options: ModelOptions) -> None:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # one batch on each core
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, settings, ["CPUExecutionProvider"])
        self._inputs = {node.name: node for node in self._session.get_inputs()}
        if "input_ids" not in self._inputs or self._inputs.keys() - _FIELDS.keys():
            raise ModelError(
                f"{graph.name} takes {format_names(self._inputs)}, but a text classifier takes "
                f"input_ids, and at most: {format_names(_FIELDS)}."
            )
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "logits" if "logits" in outputs else outputs[0]

        config = _read_settings(directory / "config.json")
        tokenizer_config = _read_settings(directory / "tokenizer_config.json")
        self._height, self._width = (
            size if isinstance(size, int) else None for size in self._inputs["input_ids"].shape
        )
        self._pad_token_id = config.get("pad_token_id") or 0
        self.end_token_id = config.get("eos_token_id")
        self.token_limit = self._width or get_token_limit(
            config, tokenizer_config.get("model_max_length")
        )
        self.worker_count = os.process_cpu_count() or 1
        self.batch_size = options.batch_size
        if is_quantised := _is_dynamically_quantised(graph):
            self.require_batch_size(1, options, "a quantised graph's scores depend on the batch")
        elif self._height:
            self.require_batch_size(self._height, options, "the graph has a fixed batch size")

        definition = _read_settings(directory / "tokenizer.json")
        self._vocabulary = definition["model"].get("vocab", {})
        side = tokenizer_config.get("truncation_side", "right")
        self._tokenizers = {
            limit: _build_tokenizer(definition, limit, side)
            for limit in (self.token_limit, self.token_limit + 1)
        }
        if unknown_token := definition["model"].get("unk_token"):
            self.unknown_token_id = self._tokenizers[self.token_limit].token_to_id(unknown_token)

        sample_tokens = self.tokenize(["a"], self.token_limit)
        logits = self.compute_logits({name: np.array(ids) for name, ids in sample_tokens.items()})
        if logits.ndim != 2:
            raise ModelError(f"{graph.name} is not a classifier: it gives a value for each token.")
        self.head = Head.from_config(config, logits.shape[1], options)
        digests = _compute_file_digests(directory, graph)
        if is_quantised:  # release 0.1.0 cached batch-dependent scores under the plain digest
            digests.append("unbatched")
        self.cache_key = compute_digest(digests, self.head, self.token_limit)
        name = f"onnx:{directory.resolve().name}"
        self.info = ModelInfo(
            name,
            "onnx",
            self.cache_key,
            self.head.labels,
            self.head.multi_label,
            libraries=ADAPTERS["onnx"].libraries,
            has_single_score=self.head.labels is None,
        )

    def list_vocabulary(self) -> list[str]:
        entries = self._vocabulary
        if isinstance(entries, dict):
            return select_whole_words(sorted(entries, key=entries.__getitem__))
        return select_whole_words([token for token, _ in entries])  # a Unigram model's layout

    def tokenize(self, texts: list[str], token_limit: int) -> Tokens:
        encodings = self._tokenizers[token_limit].encode_batch(texts)
        return {
            name: [getattr(encoding, _FIELDS[name]) for encoding in encodings]
            for name in self._inputs
        }

    def compute_logits(self, inputs: dict[str, Ints]) -> Floats:
        feed, row_count = {}, len(inputs["input_ids"])
        for name, ids in inputs.items():
            if self._width:  # exported for one length only
                pad_value = self._pad_token_id if name == "input_ids" else 0
                padding = [(0, 0), (0, self._width - ids.shape[1])]
                ids = np.pad(ids, padding, constant_values=pad_value)
            if self._height:  # exported for one batch size only, so repeat the rows
                ids = np.resize(ids, (self._height, ids.shape[1]))
            feed[name] = ids.astype(np.int32 if "int32" in self._inputs[name].type else np.int64)
        return np.asarray(self._session.run([self._output], feed)[0], float)[:row_count]


def _build_tokenizer(definition: dict[str, Any], token_limit: int, side: str) -> Any:
    """Set the truncation in the definition, since tokenizers 0.x and 1.x share no method for it."""
    truncation = {
        "max_length": token_limit,
        "direction": side.title(),
        "strategy": "LongestFirst",
        "stride": 0,
    }
    tokenizer = Tokenizer.from_str(
        json.dumps(definition | {"truncation": truncation, "padding": None})
    )
    # transformers pins 0.x, and an install without it gets 1.x, which encodes only once compiled.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _is_dynamically_quantised(graph: Path) -> bool:
    """Such operators derive their scale from the whole batch. Protobuf stores their names as is."""
    with graph.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"DynamicQuantize") >= 0


def load_scorer(address: str, options: ModelOptions) -> OnnxScorer:
    if options.device != "cpu":
        options.reject_if_set("device", "an ONNX graph runs on the CPU")
    path = Path(address).expanduser()
    if path.is_file():
        graphs, directory = [path], path.parent
        if not (directory / "tokenizer.json").is_file():
            directory = directory.absolute().parent
    else:
        graphs, directory = (
            [*sorted(path.glob("*.onnx")), *sorted(path.glob("onnx/*.onnx"))],
            path,
        )
    graphs = [graph for graph in graphs if graph.name == "model.onnx"][:1] or graphs
    if len(graphs) > 1:
        names = format_names(graph.name for graph in graphs)
        raise ModelError(f"{address} holds several models: {names}. Name one: onnx:DIR/FILE.")
    if not graphs or not (directory / "tokenizer.json").is_file():
        raise ModelError(f"{address} must be a directory with a .onnx file and its tokenizer.json.")
    with wrap_model_errors(f"Cannot load {graphs[0].name}"):
        return OnnxScorer(directory, graphs[0], options)


def _read_settings(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


def _compute_file_digests(directory: Path, graph: Path) -> list[str]:
    """Hash the graph, the settings, and each sibling file that could hold external weights."""
    sibling_paths = [
        path
        for path in sorted(graph.parent.rglob("*"))
        if path.is_file()
        and path.suffix not in _OTHER_WEIGHTS
        and not any(part.startswith(".") for part in path.relative_to(graph.parent).parts)
    ]
    return [
        compute_file_digest(path)
        for path in (graph, *sorted(directory.glob("*.json")), *sibling_paths)
    ]
