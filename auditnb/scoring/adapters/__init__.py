"""The table of adapters: one for each prefix of a MODEL argument."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class AdapterSpec:
    module: str
    """Has `load_scorer(address, options)`. It is imported only when the prefix is used."""
    usage: str
    address_type: Literal["path", "python", "command", "url", "name"]
    options: tuple[str, ...]
    """The model options that it applies. Any other is an error."""
    extra: str | None = None
    """The extra that installs `libraries`."""
    libraries: tuple[str, ...] = ()


_OUTPUT_OPTIONS = ("labels", "score_range", "multi_label")
_LOCAL_OPTIONS = (*_OUTPUT_OPTIONS, "batch_size")
_SERVICE_OPTIONS = (
    *("batch_size", "request", "key_env", "key_header"),
    *("timeout", "concurrency", "rate_limit", "retries"),
)
_ENDPOINT = AdapterSpec(
    "http.endpoint",
    "an http(s):// URL",
    "url",
    (*_OUTPUT_OPTIONS, *_SERVICE_OPTIONS, "preset", "reply"),
)
ADAPTERS = {
    "py": AdapterSpec("python_object", "py:FILE.py:NAME", "python", _LOCAL_OPTIONS),
    "hf": AdapterSpec(
        "transformer.huggingface",
        "hf:NAME_OR_DIR",
        "path",
        (*_LOCAL_OPTIONS, "device"),
        "hf",
        ("torch", "transformers"),
    ),
    "sklearn": AdapterSpec(
        "sklearn",
        "sklearn:FILE",
        "path",
        (*_LOCAL_OPTIONS, "trusted_types"),
        "sklearn",
        ("scikit-learn",),
    ),
    "onnx": AdapterSpec(
        "transformer.onnx",
        "onnx:DIR",
        "path",
        (*_LOCAL_OPTIONS, "device"),
        "onnx",
        ("onnxruntime", "tokenizers"),
    ),
    "cmd": AdapterSpec("command", "cmd:COMMAND", "command", (*_OUTPUT_OPTIONS, "timeout")),
    "http": _ENDPOINT,
    "https": _ENDPOINT,
    "openai": AdapterSpec(
        "http.chat", "openai:MODEL", "name", (*_SERVICE_OPTIONS, "labels", "base_url", "prompt")
    ),
    "scores": AdapterSpec("score_file", "scores:FILE", "path", _OUTPUT_OPTIONS),
    # The wrapped model rejects those that it cannot apply.
    "mitigated": AdapterSpec(
        "mitigated",
        "mitigated:DIR",
        "path",
        (*_SERVICE_OPTIONS, "device", "trusted_types", "base_url"),
    ),
}
MODEL_FORMS = ", ".join(dict.fromkeys(["FILE.nb", *(spec.usage for spec in ADAPTERS.values())]))


def split_model_argument(argument: str) -> tuple[str | None, str]:
    """Return a key of `ADAPTERS` and the address, or None and the path of a `.nb` file."""
    prefix, colon, address = argument.partition(":")
    prefix = prefix.lower()
    if not colon or prefix not in ADAPTERS:
        return None, argument
    return prefix, argument if ADAPTERS[prefix].address_type == "url" else address
