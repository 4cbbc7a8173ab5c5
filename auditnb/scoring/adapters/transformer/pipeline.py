"""A transformers text-classification pipeline, with its own settings and methods."""

from collections.abc import Sequence
from copy import replace
from typing import Any

import numpy as np
import torch
import transformers

from auditnb.errors import ModelError
from auditnb.scoring.adapters import ADAPTERS
from auditnb.scoring.adapters.function import FunctionScorer
from auditnb.scoring.adapters.transformer.base import Head, get_token_limit
from auditnb.scoring.adapters.transformer.huggingface import HuggingFaceScorer, get_public_name
from auditnb.scoring.batches import Batch, Batches, BatchScorer
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo

_PROBLEM_TYPES = {
    "SIGMOID": "multi_label_classification",
    "SOFTMAX": "single_label_classification",
    "NONE": "regression",
}
_INPUT_METHODS = ("__call__", "_sanitize_parameters", "preprocess", "forward", "_forward")
_LENGTH_PARAMETERS = {"truncation", "max_length", "padding"}


def wrap_pipeline(pipeline: Any, options: ModelOptions) -> BatchScorer:
    if not isinstance(pipeline, transformers.TextClassificationPipeline):
        raise ModelError(
            f"A {type(pipeline).__name__} cannot be audited as it is. Pass a text-classification "
            "pipeline, or a function from a list of texts to their scores."
        )
    model, tokenizer = pipeline.model.eval(), pipeline.tokenizer
    name = f"hf:{get_public_name(model.name_or_path) or type(model).__name__}"
    config = model.config.to_dict()
    if function := pipeline._postprocess_params.get("function_to_apply"):
        config["problem_type"] = _PROBLEM_TYPES[function.name]
    parameters = pipeline._preprocess_params
    token_limit = get_token_limit(
        model.config.get_text_config().to_dict(), tokenizer.model_max_length
    )
    if max_length := parameters.get("max_length"):
        # Whether `max_length` truncates depends on `truncation` and `padding`.
        token_count = len(tokenizer("a " * (max_length + 1), **parameters)["input_ids"])
        token_limit = min(token_limit, max_length) if token_count <= max_length else token_limit
    if _is_overridden(pipeline, "postprocess"):
        return PipelineScorer(pipeline, name, None, token_limit, options)
    head = Head.from_config(config, model.config.num_labels, options)
    is_standard = (
        model.dtype == torch.float32  # at a lower precision, batching changes scores
        and parameters.keys() <= _LENGTH_PARAMETERS
        and parameters.get("padding") != "max_length"
        and not any(_is_overridden(pipeline, method) for method in _INPUT_METHODS)
    )
    if is_standard:
        return HuggingFaceScorer(model, tokenizer, name, head, token_limit, options)
    return PipelineScorer(pipeline, name, head, token_limit, options)


def _is_overridden(pipeline: Any, method: str) -> bool:
    standard = getattr(transformers.TextClassificationPipeline, method)
    return getattr(getattr(pipeline, method), "__func__", None) is not standard


class PipelineScorer(FunctionScorer):
    """Calls the pipeline on one text at a time. `head` is None if it has its own `postprocess`."""

    batch_size = 16

    def __init__(
        self, pipeline: Any, name: str, head: Head | None, token_limit: int, options: ModelOptions
    ) -> None:
        self._pipeline, self._head, self._token_limit = pipeline, head, token_limit
        labels = head.labels if head else options.labels
        info = ModelInfo(
            name,
            "hf",
            labels=labels,
            multi_label=head.multi_label if head else options.multi_label,
            libraries=ADAPTERS["hf"].libraries,
            has_single_score=head is not None and labels is None,
        )
        if head:
            options = ModelOptions(labels=labels, batch_size=options.batch_size)
        super().__init__(lambda texts: list(map(self._classify_text, texts)), info, options)

    def score_batches(self, texts: Sequence[str]) -> Batches:
        for rows, scores in super().score_batches(texts):
            truncated = np.array([self._is_too_long(texts[row]) for row in rows])
            yield Batch(rows, replace(scores, truncated=truncated))

    def _is_too_long(self, text: str) -> bool:
        tokens = self._pipeline.tokenizer(text, truncation=True, max_length=self._token_limit + 1)
        return len(tokens["input_ids"]) > self._token_limit

    def _classify_text(self, text: str) -> Any:
        parameters: dict[str, Any] = {}
        if self._is_too_long(text) and _forwards_keywords(self._pipeline):
            parameters = {"truncation": True, "max_length": self._token_limit}
        if self._head is None:
            return self._pipeline([text], **parameters)[0]
        (entries,) = self._pipeline([text], top_k=None, function_to_apply="none", **parameters)
        logits = {entry["label"]: entry["score"] for entry in entries}
        labels = self._pipeline.model.config.id2label
        row = [logits[labels[index]] for index in range(len(labels))]
        return self._head.compute_probabilities(np.array([row]))[0]


def _forwards_keywords(pipeline: Any) -> bool:
    """Return whether `preprocess` accepts truncation keywords. One that truncates may not."""
    try:
        pipeline.preprocess("a", truncation=True, max_length=8)
    except TypeError:
        return False
    return True
