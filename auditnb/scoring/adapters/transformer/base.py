"""The base class of transformer classifiers, for any inference library."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.errors import ModelError
from auditnb.parallel import map_parallel
from auditnb.scoring.adapters.function import wrap_model_errors
from auditnb.scoring.batches import Batch, Batches, BatchScorer, split_batches
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import Scores
from auditnb.scoring.redaction import quote_text

Tokens = dict[str, list[list[int]]]

_TOKENIZE_BATCH_SIZE = 20_000
_NO_LIMIT = 1_000_000
# These count positions from after the padding token's index.
_OFFSET_POSITIONS = ("roberta", "camembert", "mpnet", "longformer")


@dataclass(frozen=True)
class Head:
    """The conversion of logits to probabilities that a model's config specifies."""

    labels: tuple[str, ...] | None
    multi_label: bool
    score_range: tuple[float, float] | None = None

    @classmethod
    def from_config(
        cls, config: Mapping[str, Any], output_count: int, options: ModelOptions
    ) -> Head:
        if config.get("problem_type") == "regression":
            return cls(None, False, options.get_regression_range(output_count))
        options.reject_if_set(
            "score_range",
            'the model is a classifier, as its config lacks "problem_type": "regression"',
        )
        names = {int(index): str(name) for index, name in (config.get("id2label") or {}).items()}
        labels = options.name_outputs(
            [names.get(index, f"LABEL_{index}") for index in range(output_count)]
        )
        is_multi = config.get("problem_type") == "multi_label_classification"
        return cls(labels, is_multi or options.multi_label or output_count == 1)

    def compute_probabilities(self, logits: Floats) -> Floats:
        if self.score_range:
            low, high = self.score_range
            return np.clip((logits - low) / (high - low), 0, 1)
        total = (
            np.logaddexp(0, logits)
            if self.multi_label
            else np.logaddexp.reduce(logits, axis=1, keepdims=True)
        )
        probabilities: Floats = np.exp(logits - total)
        return probabilities


def get_token_limit(config: Mapping[str, Any], tokenizer_limit: float | None) -> int:
    positions = config.get("max_position_embeddings") or config.get("n_positions") or -1
    if any(family in str(config.get("model_type")) for family in _OFFSET_POSITIONS):
        positions -= 2
    limits = (positions, tokenizer_limit or -1, _NO_LIMIT)
    return int(min(token_limit for token_limit in limits if token_limit > 0))


class _Job(NamedTuple):
    rows: Ints
    inputs: dict[str, Ints]
    truncated: Bools


class TransformerScorer(BatchScorer):
    """Batches texts of equal token length, so that no padding costs time or alters a score."""

    head: Head
    token_limit: int
    worker_count: int
    batch_size: int | None
    batch_tokens = 512  # small enough for a layer's activations to stay in a core's cache
    unknown_token_id: int | None = None
    end_token_id: Any = None

    @abstractmethod
    def tokenize(self, texts: list[str], token_limit: int) -> Tokens: ...

    @abstractmethod
    def compute_logits(self, inputs: dict[str, Ints]) -> Floats: ...

    def require_batch_size(self, size: int, options: ModelOptions, reason: str) -> None:
        if options.batch_size != size:
            options.reject_if_set("batch_size", f"{reason}, so it takes batches of {size}")
        self.batch_size = size

    def score_batches(self, texts: Sequence[str]) -> Batches:
        def score_job(job: _Job) -> Batch:
            with wrap_model_errors(f"{self.info.name} failed on {quote_text(texts[job.rows[0]])}"):
                logits = self.compute_logits(job.inputs)
            if not (is_finite := np.isfinite(logits).all(axis=1)).all():
                text = quote_text(texts[job.rows[is_finite.argmin()]])
                raise ModelError(f"The model returned NaN or infinity for {text}.")
            probabilities = self.head.compute_probabilities(logits)
            return Batch(job.rows, Scores(self.head.labels, probabilities, job.truncated))

        yield from map_parallel(
            score_job, self._build_jobs(texts), self.worker_count, ordered=False
        )

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        if self.unknown_token_id is None or not terms:
            return None
        tokens = self.tokenize(list(terms), self.token_limit)["input_ids"]
        return np.array([self.unknown_token_id in ids for ids in tokens], bool)

    def _build_jobs(self, texts: Sequence[str]) -> Iterator[_Job]:
        for rows, chunk in split_batches(texts, _TOKENIZE_BATCH_SIZE):
            tokens, truncated = self._tokenize_within_limit(chunk)
            # BART and T5 require the same number of end tokens in each text of a batch.
            groups = defaultdict(list)
            for index, ids in enumerate(tokens["input_ids"]):
                groups[len(ids), ids.count(self.end_token_id)].append(index)
            # Longest first, so that the workers finish together.
            for (length, _), group in sorted(groups.items(), reverse=True):
                size = self.batch_size or max(1, self.batch_tokens // max(length, 1))
                for indices in np.array_split(group, math.ceil(len(group) / size)):
                    inputs = {
                        name: np.array([values[index] for index in indices], np.int64)
                        for name, values in tokens.items()
                    }
                    yield _Job(rows[indices], inputs, truncated[indices])

    def _tokenize_within_limit(self, texts: list[str]) -> tuple[Tokens, Bools]:
        tokens = self.tokenize(texts, self.token_limit + 1)
        truncated = np.array([len(ids) > self.token_limit for ids in tokens["input_ids"]])
        if len(too_long := np.flatnonzero(truncated)):
            for name, values in self.tokenize(
                [texts[index] for index in too_long], self.token_limit
            ).items():
                for index, truncated_ids in zip(too_long, values, strict=True):
                    tokens[name][index] = truncated_ids
        return tokens, truncated
