"""A transformers sequence classifier, from the hub or a directory."""

import hashlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import torch
import transformers

from auditnb.arrays import Floats, Ints
from auditnb.errors import ModelError, format_names
from auditnb.files.digests import compute_digest
from auditnb.scoring.adapters import ADAPTERS
from auditnb.scoring.adapters.transformer.base import (
    Head,
    Tokens,
    TransformerScorer,
    get_token_limit,
)
from auditnb.scoring.adapters.transformer.cpu_kernels import accelerate_model
from auditnb.scoring.batches import Batches
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo
from auditnb.scoring.vocabulary import select_whole_words

_GPU_BATCH_TOKENS = 16_384


class HuggingFaceScorer(TransformerScorer):
    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        name: str,
        head: Head,
        token_limit: int,
        options: ModelOptions,
    ) -> None:
        self.head, self.token_limit = head, token_limit
        text_config = model.config.get_text_config()
        self.unknown_token_id = tokenizer.unk_token_id
        self.end_token_id = getattr(text_config, "eos_token_id", None)
        self.batch_size = options.batch_size
        # A decoder locates the last token by the padding token, and cannot batch without one.
        if getattr(text_config, "pad_token_id", 0) is None:
            self.require_batch_size(1, options, "the model has no padding token")
        self._tokenizer, self._device = tokenizer, model.device
        self.cache_key = _compute_model_digest(model, tokenizer, (self.head, self.token_limit))
        self.info = ModelInfo(
            name,
            "hf",
            self.cache_key,
            self.head.labels,
            self.head.multi_label,
            libraries=ADAPTERS["hf"].libraries,
            has_single_score=self.head.labels is None,
        )
        on_cpu = model.device.type == "cpu"
        self._model = accelerate_model(model) if on_cpu else model
        self.worker_count = torch.get_num_threads() if on_cpu else 1
        if not on_cpu:
            self.batch_tokens = _GPU_BATCH_TOKENS

    def list_vocabulary(self) -> list[str]:
        token_ids = self._tokenizer.get_vocab()
        return select_whole_words(sorted(token_ids, key=token_ids.get))

    def tokenize(self, texts: list[str], token_limit: int) -> Tokens:
        return dict(self._tokenizer(texts, truncation=True, max_length=token_limit))

    def compute_logits(self, inputs: dict[str, Ints]) -> Floats:
        # One batch on each core is faster than all cores on one batch, which synchronise often.
        torch.set_num_threads(1)
        tensors = {name: torch.from_numpy(ids).to(self._device) for name, ids in inputs.items()}
        with torch.inference_mode():
            logits: Floats = self._model(**tensors).logits.cpu().double().numpy()
        return logits

    def score_batches(self, texts: Sequence[str]) -> Batches:
        thread_count = torch.get_num_threads()
        try:
            yield from super().score_batches(texts)
        finally:
            torch.set_num_threads(thread_count)


def load_scorer(address: str, options: ModelOptions) -> HuggingFaceScorer:
    directory = Path(address).expanduser()
    source = str(directory) if directory.is_dir() else address
    name = f"hf:{get_public_name(source)}"
    try:
        with _suppress_loading_output(), _disable_weight_conversion():
            model, loading_info = transformers.AutoModelForSequenceClassification.from_pretrained(
                source,
                dtype=torch.float32,
                trust_remote_code=False,
                use_safetensors=True,
                output_loading_info=True,
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        model.to(options.device or torch.accelerator.current_accelerator(True) or "cpu")
    except Exception as error:  # the hub, torch and safetensors each have errors of their own
        raise ModelError(
            f"Cannot load {name}: {error}\nIt must be a text classifier with safetensors weights "
            "and no code of its own. Load any other in Python, and audit py:FILE.py:NAME."
        ) from error
    if loading_info["missing_keys"]:
        raise ModelError(
            f"{name} is not a trained classifier, and would give random scores. It has no weights "
            f"for: {format_names(sorted(loading_info['missing_keys']))}."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelError(f"{name} has no tokenizer. Add it with the tokenizer's save_pretrained.")
    head = Head.from_config(model.config.to_dict(), model.config.num_labels, options)
    token_limit = get_token_limit(
        model.config.get_text_config().to_dict(), tokenizer.model_max_length
    )
    return HuggingFaceScorer(model, tokenizer, name, head, token_limit, options)


def get_public_name(source: str) -> str:
    path = Path(source)
    return path.resolve().name if source and (path.is_absolute() or path.is_dir()) else source


@contextmanager
def _disable_weight_conversion() -> Iterator[None]:
    """For `.bin` weights, transformers would load an unmerged conversion, or request one."""
    name = "DISABLE_SAFETENSORS_CONVERSION"
    previous_value, os.environ[name] = os.environ.get(name), "1"
    try:
        yield
    finally:
        if previous_value is None:
            del os.environ[name]
        else:
            os.environ[name] = previous_value


@contextmanager
def _suppress_loading_output() -> Iterator[None]:
    """Suppress transformers' report on the weights, which `load_scorer` checks instead."""
    logs = transformers.logging
    verbosity = logs.get_verbosity()
    hide_bars = logs.is_progress_bar_enabled() and not sys.stderr.isatty()
    logs.set_verbosity_error()
    if hide_bars:
        logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if hide_bars:
            logs.enable_progress_bar()


def _compute_model_digest(model: Any, tokenizer: Any, settings: object) -> str | None:
    """Hash the weights and settings in memory, since the files may have changed after loading."""
    if not tokenizer.is_fast or hasattr(model, "peft_config"):
        return None
    weights = hashlib.sha256()
    for name, tensor in sorted(model.state_dict().items()):
        if not isinstance(tensor, torch.Tensor):  # quantised layers
            return None
        weights.update(f"{name}{tuple(tensor.shape)}".encode())
        weights.update(tensor.cpu().contiguous().numpy().data)
    config = msgspec.json.decode(model.config.to_json_string(use_diff=False))
    tokenizer_config = msgspec.json.decode(tokenizer.backend_tokenizer.to_str())
    return compute_digest(
        weights.hexdigest(),
        {**config, "_name_or_path": None},  # holds the version of transformers too
        {**tokenizer_config, "truncation": tokenizer.truncation_side, "padding": None},
        [tokenizer.model_input_names, tokenizer.split_special_tokens],
        [type(model).__name__, model.device.type, settings],
    )
