"""Faster inference on a CPU, in full precision."""

import copy
import platform
import re
from typing import Any

import torch

# These classifiers read only the first token, so the last layer's modules that follow attention
# can skip the other tokens. The residual addition broadcasts the result over the sequence.
_FIRST_TOKEN_MODELS = {"bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta"}
# torch may remove these in any release. Without them, `Linear` keeps its own `forward`.
_PRIVATE_OPERATORS = ("_reorder_linear_weight", "_linear_pointwise")
_AFTER_ATTENTION = r"attention\.output\.dense|attention\.out_lin|intermediate|ffn"


def accelerate_model(model: Any) -> Any:
    """Return an optimised copy of `model` that shares its weights. `model` is not modified."""
    accelerated = copy.deepcopy(model, {id(weight): weight for weight in model.parameters()})
    can_pack = (
        torch.backends.mkldnn.is_available()
        and platform.machine() in ("x86_64", "AMD64")
        and all(hasattr(torch.ops.mkldnn, name) for name in _PRIVATE_OPERATORS)
    )
    last_layer = rf".*\.layer\.{getattr(model.config, 'num_hidden_layers', 0) - 1}\."
    reads_first_token = model.config.model_type in _FIRST_TOKEN_MODELS and type(
        model
    ).__module__.startswith("transformers.")
    for name, module in accelerated.named_modules():
        if can_pack and type(module) is torch.nn.Linear:
            module.forward = _build_packed_linear(module.weight.detach(), module.bias)
        if reads_first_token and re.fullmatch(f"{last_layer}({_AFTER_ATTENTION})", name):
            module.register_forward_pre_hook(lambda _, inputs: (inputs[0][:, :1],))
    return accelerated


def _build_packed_linear(weight: Any, bias: Any) -> Any:
    """Return oneDNN's matrix product, with `weight` reordered once instead of at every call."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, 512)

    def forward(inputs: Any) -> Any:
        # A single row uses another kernel, whose rounding would make a score depend on its batch.
        if inputs.numel() == inputs.shape[-1]:
            return forward(torch.stack([inputs, inputs]))[0]
        return torch.ops.mkldnn._linear_pointwise(inputs.contiguous(), packed, bias, "none", [], "")

    return forward
