"""Build a scorer from a MODEL argument or a Python object."""

import os
from collections import defaultdict
from collections.abc import Sequence
from copy import replace
from importlib import import_module
from pathlib import Path
from typing import Unpack

from auditnb.bayes import NaiveBayes
from auditnb.errors import ModelError, require_extra
from auditnb.scoring.adapters import ADAPTERS, MODEL_FORMS, split_model_argument
from auditnb.scoring.adapters.naive_bayes import NaiveBayesScorer
from auditnb.scoring.adapters.python_object import wrap_object
from auditnb.scoring.batches import BatchScorer
from auditnb.scoring.options import (
    ModelKeywords,
    ModelOptions,
    UnsupportedOptionError,
    parse_keywords,
)
from auditnb.scoring.protocol import Scorer


def load_model(model: object, **model_options: Unpack[ModelKeywords]) -> Scorer:
    """Load a model of any kind as a `Scorer`.

    Args:
        model: A MODEL argument such as "hf:NAME" or the path of a `.nb` file; or a function from
            a list of texts to their scores, a scikit-learn or transformers pipeline, a
            `NaiveBayes` or a `Scorer`.
        **model_options: Any of the following. One that `model` cannot apply is an error.

            - `labels`: names for unnamed outputs, in order, or a chat model's labels.
            - `score_range`: the scores that are least and most like the target.
            - `multi_label`: whether the labels' scores are independent.
            - `batch_size`: the number of texts in one call to the model.
            - `cache`: False to neither reuse nor store scores.
            - `resume`: reuse an interrupted run's scores, where no digest identifies the model.
            - `scheduler`: the address of a Dask scheduler whose workers do the scoring.
            - `device`: "cpu", "cuda" or "mps", for `hf:`.
            - `trusted_types`: the types that a skops file may hold beyond skops' defaults.
            - `timeout`: seconds to wait for one response or output line.
            - `concurrency`: the maximum number of concurrent requests.
            - `rate_limit`: the maximum number of requests a second.
            - `retries`: the number of retries of a request after a transient error.
            - `key_env`: the environment variable that holds the API key.
            - `key_header`: the header for the key, if it is not a bearer token.
            - `preset`: a service's format, "huggingface" or "moderation".
            - `request`: the request body for a URL, or extra fields for `openai:`.
            - `reply`: the path to the outputs in a response, such as "results.*.score".
            - `base_url`: the server for `openai:`.
            - `prompt`: the prompt for `openai:`, or "@FILE".

    Returns:
        A scorer. Its `score(texts)` returns each label's probability for each text.

    Raises:
        TypeError: A keyword is not a model option.
        InputError: An option is invalid, or does not apply to `model`.
        ModelError: The model cannot be loaded.
        ClusterError: The scheduler cannot be reached.
    """
    return _load_scorer(model, parse_keywords(model_options))


def load_models(models: Sequence[object], **model_options: Unpack[ModelKeywords]) -> list[Scorer]:
    """Load `models` with shared options. An option is an error only if no model can apply it."""
    shared_options, defaults = parse_keywords(model_options), ModelOptions()
    errors: dict[str, list[UnsupportedOptionError]] = defaultdict(list)
    scorers = []
    for model in models:
        options = shared_options
        while True:
            try:
                scorers.append(_load_scorer(model, options))
                break
            except UnsupportedOptionError as error:
                errors[error.option].append(error)
                if len(errors[error.option]) == len(models):
                    raise
                options = replace(options, **{error.option: getattr(defaults, error.option)})
    return scorers


def _load_scorer(model: object, options: ModelOptions) -> Scorer:
    scorer = _load_on_cluster(model, options) if options.scheduler else _load_local(model, options)
    if isinstance(scorer, BatchScorer):
        scorer.resume |= options.resume
        scorer.cache_key = scorer.cache_key if options.cache else None
    if not isinstance(scorer, BatchScorer) or scorer.cache_key is None:
        options.reject_if_set("resume", f"the scores of {scorer.info.name} are not cached")
    return scorer


def list_model_files(model: object) -> list[Path]:
    """Return the files that a MODEL argument names, which no output may overwrite."""
    if not isinstance(model, str | os.PathLike):
        return []
    argument = os.fspath(model)
    address = argument.partition(":")[2]
    names = [argument, address, address.rpartition(":")[0], *address.split()]
    paths = [Path(name).expanduser() for name in names if name and os.path.exists(name)]  # noqa: PTH110
    return [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]


def _load_local(model: object, options: ModelOptions) -> Scorer:
    if not isinstance(model, str | os.PathLike):
        return wrap_object(model, getattr(model, "__name__", type(model).__name__), options)
    prefix, address = split_model_argument(os.fspath(model))
    if prefix is None:
        return _load_naive_bayes(address, options)
    if not address.strip():
        raise ModelError(f'Nothing follows "{model}". A model is one of: {MODEL_FORMS}.')
    adapter = ADAPTERS[prefix]
    options.check_supported(adapter.options, adapter.usage)
    with require_extra(adapter.extra or prefix):
        module = import_module(f"auditnb.scoring.adapters.{adapter.module}")
    scorer: Scorer = module.load_scorer(address, options)
    return scorer


def _load_on_cluster(model: object, options: ModelOptions) -> Scorer:
    from auditnb.scoring.distributed import ClusterNaiveBayesScorer, ClusterScorer

    if isinstance(model, str | os.PathLike):
        loads_locally = split_model_argument(os.fspath(model))[0] in (None, "scores")
    else:
        loads_locally = isinstance(model, NaiveBayes)
    if not loads_locally:
        return ClusterScorer(_load_local, model, options)
    scorer = _load_local(model, options)
    if isinstance(scorer, NaiveBayesScorer):
        return ClusterNaiveBayesScorer(scorer, str(options.scheduler))
    options.reject_if_set("scheduler", "a score file has no model to call")
    return scorer


def _load_naive_bayes(argument: str, options: ModelOptions) -> NaiveBayesScorer:
    path = Path(argument).expanduser()
    if path.suffix.lower() in (".joblib", ".pkl", ".pickle", ".skops"):
        raise ModelError(f"For a scikit-learn model, write sklearn:{argument}")
    if not path.is_file():
        name = argument.split("://")[0]  # the rest of a URL may hold a secret
        raise ModelError(f'There is no model file "{name}". A model is one of: {MODEL_FORMS}.')
    return NaiveBayesScorer(NaiveBayes.load(path), path, options)
