"""Score on a Dask cluster. Each worker loads the model once."""

import math
import os
import shlex
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from msgspec.structs import replace

from auditnb.arrays import Bools, Floats, Ints
from auditnb.bayes import NaiveBayes
from auditnb.bayes.inputs import Inputs
from auditnb.errors import ModelError
from auditnb.parallel.cluster import Cluster, resolve_worker_path
from auditnb.scoring.adapters import ADAPTERS, split_model_argument
from auditnb.scoring.adapters.command import split_command
from auditnb.scoring.adapters.function import call_scorer
from auditnb.scoring.adapters.naive_bayes import NaiveBayesScorer
from auditnb.scoring.batches import Batch, Batches, BatchScorer, split_batches
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo, Scorer
from auditnb.scoring.redaction import redact_texts, select_row_numbers

_TASK_BYTES = 1_000_000
_MAX_LOADED_SCORERS = 4


@dataclass(frozen=True)
class ScorerSpec:
    key: str
    """New for each run, so that a worker never scores with an earlier run's weights."""
    load: Callable[[object, ModelOptions], Scorer]
    model: object
    options: ModelOptions


class ClusterScorer(BatchScorer):
    def __init__(
        self, load: Callable[[object, ModelOptions], Scorer], model: object, options: ModelOptions
    ) -> None:
        self._cluster = Cluster(str(options.scheduler))
        worker_count = self._cluster.worker_count
        # The workers share a service's rate limit, so no more may call it than were counted.
        self._max_pending = worker_count if options.rate_limit else None
        options = replace(
            options,
            scheduler=None,
            rate_limit=options.rate_limit and options.rate_limit / worker_count,
        )
        self._key = uuid.uuid4().hex
        self._notes: set[str] = set()
        self._spec = self._cluster.share_value(
            ScorerSpec(self._key, load, resolve_model_paths(model), options)
        )
        self.info, self.cache_key, self.task_size = self._run_task(_describe_scorer)

    @property
    def notes(self) -> Sequence[str]:
        return sorted(self._notes)

    def score_batches(self, texts: Sequence[str]) -> Batches:
        worker_count = self._cluster.worker_count
        size = self.task_size or math.ceil(len(texts) / worker_count)
        jobs = (
            (self._spec, self.info, self._build_task(rows, batch))
            for rows, batch in split_batches(texts, size)
        )
        results = self._cluster.map_tasks(_score_task, jobs, self._max_pending or 2 * worker_count)
        with closing(results):
            for batches, notes in results:
                self._notes.update(notes)
                yield from batches

    def close(self) -> None:
        super().close()
        if self.task_size is None:  # only such a scorer has a child process
            self._cluster.run_on_workers(_close_scorer, self._key)

    def _build_task(self, rows: Ints, texts: list[str]) -> _Task:
        return _Task(rows, texts, select_row_numbers(texts), self.keep_alive, self.answered_text)

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        unseen: Bools | None = self._run_task(
            _find_unseen_terms, self._build_task(np.arange(len(terms)), list(terms))
        )
        return unseen

    def list_vocabulary(self) -> list[str]:
        words: list[str] = self._run_task(_list_vocabulary)
        return words

    def _run_task(self, function: Callable[..., Any], *arguments: object) -> Any:
        return next(self._cluster.map_tasks(function, [(self._spec, *arguments)], 1))


class ClusterNaiveBayesScorer(NaiveBayesScorer):
    """Sends the model to the workers, and keeps a local copy for explanations."""

    def __init__(self, local: NaiveBayesScorer, address: str) -> None:
        self.model, self.info, self.batch_size = local.model, local.info, local.batch_size
        self._cluster = Cluster(address)
        self._shared = self._cluster.share_value(local.model)

    def predict_probabilities(self, data: Any) -> Floats:
        inputs = self.model.convert_inputs(data)
        # A slice of an Arrow array would be sent with all of the array's bytes.
        blocks = (inputs[np.arange(len(inputs))[rows]] for rows in inputs.split_blocks(_TASK_BYTES))
        jobs = ((self._shared, block) for block in blocks)
        return np.concatenate(
            list(
                self._cluster.map_tasks(
                    _predict_probabilities, jobs, 2 * self._cluster.worker_count
                )
            )
        )


def resolve_model_paths(model: object) -> object:
    """Make the paths in a MODEL argument absolute."""
    if not isinstance(model, str | os.PathLike):
        return model
    prefix, address = split_model_argument(os.fspath(model))
    match prefix and ADAPTERS[prefix].address_type:
        case "command":
            return f"{prefix}:{shlex.join(map(resolve_worker_path, split_command(address)))}"
        case "python" if (location := address.rpartition(":")[0]).endswith(".py"):
            return f"{prefix}:{resolve_worker_path(location)}{address.removeprefix(location)}"
        case "path":
            return f"{prefix}:{resolve_worker_path(address)}"
    return model


# The rest runs on the workers.


@dataclass(frozen=True)
class _Task:
    rows: Ints
    texts: list[str]
    row_numbers: dict[str, int] | None
    keep_alive: bool
    answered_text: str | None


_scorers: dict[str, Scorer] = {}
_scorer_lock = Lock()


@contextmanager
def _acquire_scorer(spec: ScorerSpec) -> Iterator[Scorer]:
    """Load the scorer once, and lock it: a user's model need not be thread-safe."""
    with _scorer_lock:
        if spec.key not in _scorers:
            for key in list(_scorers)[: 1 - _MAX_LOADED_SCORERS]:
                del _scorers[key]
            _scorers[spec.key] = spec.load(spec.model, spec.options)
        yield _scorers[spec.key]


def _describe_scorer(spec: ScorerSpec) -> tuple[ModelInfo, str | None, int | None]:
    with _acquire_scorer(spec) as scorer:
        if isinstance(scorer, BatchScorer):
            return scorer.info, scorer.cache_key, scorer.task_size
        return scorer.info, None, BatchScorer.task_size


def _list_vocabulary(spec: ScorerSpec) -> list[str]:
    with _acquire_scorer(spec) as scorer:
        return scorer.list_vocabulary() if hasattr(scorer, "list_vocabulary") else []


def _find_unseen_terms(spec: ScorerSpec, terms: _Task) -> Bools | None:
    with _acquire_scorer(spec) as scorer:
        return scorer.unseen(terms.texts)


def _score_task(
    spec: ScorerSpec, expected_info: ModelInfo, task: _Task
) -> tuple[list[Batch], Sequence[str]]:
    """Return the task's batches, and the scorer's notes."""
    with _acquire_scorer(spec) as scorer, redact_texts(task.row_numbers):
        if scorer.info != expected_info:
            raise ModelError(
                f"The workers do not all have the same {expected_info.name}. Give them the same "
                "files, library versions and kind of device."
            )
        if not isinstance(scorer, BatchScorer):
            return [Batch(task.rows, call_scorer(scorer, task.texts))], ()
        scorer.keep_alive = task.keep_alive
        scorer.answered_text = scorer.answered_text or task.answered_text
        batches = [
            Batch(task.rows[rows], scores) for rows, scores in scorer.score_batches(task.texts)
        ]
        return batches, scorer.notes


def _close_scorer(key: str) -> None:
    if isinstance(scorer := _scorers.get(key), BatchScorer):
        scorer.close()


def _predict_probabilities(model: NaiveBayes, inputs: Inputs) -> Floats:
    return model.predict_proba(inputs)
