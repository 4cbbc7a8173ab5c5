"""A Python object, passed directly or named by `py:MODULE_OR_FILE:NAME`."""

import importlib
import sys
from copy import copy
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from auditnb.bayes import NaiveBayes
from auditnb.errors import ModelError, make_unknown_name_error
from auditnb.files.digests import compute_digest, compute_file_digest
from auditnb.scoring.adapters import ADAPTERS, MODEL_FORMS
from auditnb.scoring.adapters.function import FunctionScorer, run_user_code
from auditnb.scoring.adapters.naive_bayes import NaiveBayesScorer
from auditnb.scoring.batches import BatchScorer
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo, Scorer


def load_scorer(address: str, options: ModelOptions) -> Scorer:
    model, name, source_digest = _import_model(address)
    scorer = wrap_object(model, name, options)
    if type(scorer) is FunctionScorer:
        scorer.cache_key = compute_digest(source_digest, options.output_settings)
    return scorer


def wrap_object(model: Any, name: str, options: ModelOptions) -> Scorer:
    """Return the scorer for a function, a pipeline or a Naive Bayes model."""
    if isinstance(model, NaiveBayes):
        return NaiveBayesScorer(model, options=options)
    if isinstance(model, Scorer):
        options.check_supported((), "already loaded")
        # A copy, since `cache` and `resume` are set on the result.
        return (
            copy(model)
            if isinstance(model, BatchScorer) and (options.resume or not options.cache)
            else model
        )
    options.check_supported(ADAPTERS["py"].options, "a Python object")
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    if "transformers" in packages:
        from auditnb.scoring.adapters.transformer.pipeline import wrap_pipeline

        return wrap_pipeline(model, options)
    if "sklearn" in packages or hasattr(model, "predict_proba"):
        from auditnb.scoring.adapters.sklearn import SklearnScorer

        return SklearnScorer(model, name, options)
    if not callable(model):
        raise ModelError(
            f"{name} is not a model. Pass a function from a list of texts to their scores, a "
            f"fitted pipeline, or one of: {MODEL_FORMS}."
        )
    info = ModelInfo(name, "py", labels=options.labels, multi_label=options.multi_label)
    return FunctionScorer(model, info, options)


def _import_model(address: str) -> tuple[object, str, str]:
    """Return the object at `address`, its public name, and a digest of its source file."""
    location, _, name = address.rpartition(":")
    if not location or not name:
        raise ModelError(f'"py:{address}" should be py:FILE.py:NAME or py:MODULE:NAME.')
    is_file = location.endswith(".py")
    with run_user_code(f"Cannot import {location}"):
        module = _import_file(Path(location).expanduser()) if is_file else _import_module(location)
    try:
        model = reduce(getattr, name.split("."), module)
    except AttributeError as error:
        public_names = [attribute for attribute in vars(module) if not attribute.startswith("_")]
        raise make_unknown_name_error("name", name, public_names, location) from error
    source = Path(getattr(module, "__file__", None) or location)
    digest = compute_digest(
        str(source.resolve()), name, source.is_file() and compute_file_digest(source)
    )
    return model, f"py:{source.name if is_file else location}:{name}", digest


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise ModelError(f"There is no file {path}.")
    _add_import_path(path.resolve().parent)
    # A unique module name: two models may both be model.py, or shadow an installed module.
    module = ModuleType(f"auditnb_model_{compute_digest(str(path.resolve()))[:12]}")
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    # Cached bytecode can miss an edit that was made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _import_module(name: str) -> ModuleType:
    _add_import_path(Path.cwd())
    return importlib.import_module(name)


def _add_import_path(directory: Path) -> None:
    if str(directory) not in sys.path:
        sys.path.insert(0, str(directory))
