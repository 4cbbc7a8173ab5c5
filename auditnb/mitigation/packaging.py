"""Convert an applied remedy to the files that `mitigated:DIR` loads. None is a pickle."""

import os
from copy import replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from auditnb.errors import require_extra
from auditnb.mitigation.candidates import Candidate
from auditnb.scoring import ModelKeywords, NaiveBayesScorer
from auditnb.scoring.adapters import ADAPTERS, split_model_argument
from auditnb.scoring.adapters.function import run_user_code
from auditnb.scoring.adapters.sklearn import SklearnScorer
from auditnb.scoring.distributed import resolve_model_paths
from auditnb.scoring.remedy import FILE_NAME, ModelReference

NAIVE_BAYES_FILE_NAME, SKOPS_FILE_NAME = "model.nb", "model.skops"
# The options that define a model's outputs. The others belong to one run, on one machine.
_STORED_OPTIONS = (
    *("labels", "score_range", "multi_label"),
    *("key_env", "key_header", "preset", "request", "reply", "base_url", "prompt"),
)


def build_model_files(
    candidate: Candidate, original: object, options: ModelKeywords
) -> tuple[dict[str, bytes], bool, list[str]]:
    """Return the files by name, whether they suffice to load the model, and notes for the user.

    `original` is the MODEL argument of `candidate.base`, or any other value if it has none.
    """
    base, files, notes = candidate.base, {}, []
    stored_options = {name: value for name, value in options.items() if name in _STORED_OPTIONS}
    reference = _build_reference(original, stored_options, base.info.digest)
    if isinstance(base, NaiveBayesScorer):
        files[NAIVE_BAYES_FILE_NAME] = base.model.to_bytes()
        reference = ModelReference(NAIVE_BAYES_FILE_NAME, is_bundled=True)
    elif isinstance(base, SklearnScorer):
        content, untrusted_types = _serialise_pipeline(base)
        is_importable = not any("<" in name for name in untrusted_types)
        if not untrusted_types or (reference is None and is_importable):
            files[SKOPS_FILE_NAME] = content
            reference = ModelReference(SKOPS_FILE_NAME, True, stored_options)
            if untrusted_types:
                notes.append(
                    f"{SKOPS_FILE_NAME} holds types that skops does not trust by default. To load "
                    f"it, list them as trusted types: {','.join(untrusted_types)}."
                )
    remedy = replace(candidate.remedy, model=reference)
    files[FILE_NAME] = msgspec.json.format(msgspec.json.encode(remedy), indent=1) + b"\n"
    return files, reference is not None, notes


def _serialise_pipeline(scorer: SklearnScorer) -> tuple[bytes, list[str]]:
    with require_extra("sklearn"):
        from skops import io

    with run_user_code(f"Cannot store {scorer.info.name} with skops"):
        content = io.dumps(scorer.model)
        return content, io.get_untrusted_types(data=content)


def _build_reference(
    model: object, options: dict[str, Any], digest: str | None
) -> ModelReference | None:
    if not isinstance(model, str | os.PathLike):
        return None
    prefix, address = split_model_argument(os.fspath(model))
    is_url = prefix is not None and ADAPTERS[prefix].address_type == "url"
    url = urlsplit(address if is_url else options.get("base_url") or "")
    if url.query or url.username or url.password:  # these parts of a URL may hold a secret
        return None
    if (options.get("prompt") or "").startswith("@"):
        options = options | {"prompt": f"@{Path(options['prompt'][1:]).expanduser().absolute()}"}
    return ModelReference(str(resolve_model_paths(model)), False, options, digest)
