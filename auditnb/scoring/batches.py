"""Scorers that yield batches, so that progress can be shown and cached."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from itertools import batched, compress
from typing import NamedTuple

import numpy as np

from auditnb.arrays import Bools, Floats, Ints
from auditnb.errors import ModelError, format_names
from auditnb.scoring.output_parsing import check_labels
from auditnb.scoring.protocol import ModelInfo, Scores
from auditnb.scoring.redaction import quote_text, redact_output

_MAX_REMAINDER = 1e-6


class MisalignedError(ModelError):
    """Outputs are missing or surplus, so earlier ones may belong to other texts."""


class Batch(NamedTuple):
    rows: Ints
    scores: Scores


Batches = Generator[Batch]


class BatchScorer(ABC):
    info: ModelInfo
    cache_key: str | None = None
    """Scores are cached under this key, if there is one."""
    resume = False
    """Whether to reuse cached scores although `is_identified` is false."""
    task_size: int | None = 512
    """The number of texts in a Dask task. None gives each worker a single task."""
    keep_alive = False
    """Whether a child process may stay alive between calls, until `close`."""
    answered_text: str | None = None
    """A text that the model has answered, with which to test a service that rejects others."""

    @property
    def is_identified(self) -> bool:
        """Whether `cache_key` is a digest of the model itself, and not only of its address."""
        return self.cache_key is not None and self.cache_key == self.info.digest

    @property
    def notes(self) -> Sequence[str]:
        """Sentences for the report, such as a request parameter that the server rejected."""
        return ()

    @abstractmethod
    def score_batches(self, texts: Sequence[str]) -> Batches:
        """Yield each batch of scores when it is ready, in any order."""

    def score(self, texts: Sequence[str]) -> Scores:
        return assemble_batches(
            list(self.score_batches(texts)) if len(texts) else [], texts, self.info
        )

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        return None

    def close(self) -> None:
        """End `keep_alive`, and stop any child process. The scorer remains usable."""
        self.keep_alive = False


def split_batches(texts: Sequence[str], size: int) -> Iterator[tuple[Ints, list[str]]]:
    for index, batch in enumerate(batched(texts, size, strict=False)):
        yield np.arange(len(batch)) + index * size, list(batch)


def concatenate_scores(parts: Sequence[Scores]) -> Scores:
    """Join the results of one session's calls. A label that a part lacks has the score 0."""
    if len({part.labels for part in parts}) == 1:
        return Scores(
            parts[0].labels,
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.truncated for part in parts]),
        )
    answered = [part for part in parts if not np.isnan(part.probabilities).all()] or parts[:1]
    labels = list(dict.fromkeys(label for part in answered for label in _get_column_labels(part)))
    check_labels(labels)
    blocks = []
    for part in parts:
        is_answered = ~np.isnan(part.probabilities).all(axis=1)
        block = np.zeros((len(is_answered), len(labels)))
        if is_answered.any():
            block[:, list(map(labels.index, _get_column_labels(part)))] = part.probabilities
        block[~is_answered] = np.nan
        blocks.append(block)
    names = None if labels == [None] else tuple(map(str, labels))
    return Scores(names, np.vstack(blocks), np.concatenate([part.truncated for part in parts]))


def assemble_batches(batches: Sequence[Batch], texts: Sequence[str], info: ModelInfo) -> Scores:
    return BatchAssembler(info).assemble_scores(batches, texts)


class BatchAssembler:
    """Joins batches by label name. How the texts are divided into calls changes no score."""

    def __init__(self, info: ModelInfo) -> None:
        self._info = info
        self._labels: list[str | None] = list(info.labels or ())
        self._partial_text: str | None = None
        """An earlier text whose scores would not determine that of a new label."""

    def assemble_scores(self, batches: Sequence[Batch], texts: Sequence[str]) -> Scores:
        self._add_labels({label for batch in batches for label in _get_column_labels(batch.scores)})
        labels = self._labels or [None]
        label_indices = {label: index for index, label in enumerate(labels)}
        values = np.full((len(texts), len(labels)), np.nan)
        truncated = np.zeros(len(texts), bool)
        for rows, scores in batches:
            columns = [label_indices[label] for label in _get_column_labels(scores)]
            values[np.ix_(rows, np.array(columns, np.int64))] = scores.probabilities
            truncated[rows] = scores.truncated
        if labels == [None]:
            return Scores(None, values, truncated)
        return Scores(tuple(map(str, labels)), self._fill_missing_scores(values, texts), truncated)

    def _add_labels(self, labels: set[str | None]) -> None:
        new_labels = sorted(labels.difference(self._labels), key=str)
        check_labels([*self._labels, *new_labels])
        if new_labels and self._info.labels:
            raise ModelError(
                f"The model returned the label {redact_output(format_names(new_labels))}, which is "
                f"not one of: {format_names(self._info.labels)}."
            )
        if new_labels and self._partial_text is not None:
            raise _make_missing_score_error(new_labels, self._partial_text)
        self._labels += new_labels

    def _fill_missing_scores(self, values: Floats, texts: Sequence[str]) -> Floats:
        """Fill in the scores that an output omits, where its other scores determine them."""
        is_missing = np.isnan(values)
        is_answered = ~is_missing.all(axis=1)
        is_missing &= is_answered[:, None]
        remainder = 1 - np.nansum(values, axis=1)
        is_exhaustive = np.abs(remainder) <= _MAX_REMAINDER
        if self._info.multi_label:  # independent scores may sum to 1 by chance; a hard label cannot
            is_exhaustive &= (values == 1).any(axis=1)
        is_partial = is_answered & ~is_exhaustive
        if is_partial.any():
            self._partial_text = texts[int(is_partial.argmax())]
        # Two labels in the outputs do not show that the model has no third: they must be declared.
        is_binary = len(self._info.labels or ()) == 2 and not self._info.multi_label
        is_top_of_two = is_binary & (remainder <= 0.5)
        is_partial &= ~is_top_of_two
        if (is_undetermined := is_partial & is_missing.any(axis=1)).any():
            row = int(is_undetermined.argmax())
            labels = list(compress(self._labels, is_missing[row]))
            raise _make_missing_score_error(labels, texts[row])
        return np.where(is_missing, np.maximum(remainder, 0)[:, None] if is_binary else 0, values)


def _get_column_labels(scores: Scores) -> Sequence[str | None]:
    return [None] if scores.labels is None else scores.labels


def _make_missing_score_error(labels: Sequence[str | None], text: str) -> ModelError:
    return ModelError(
        f"The model gave no score for {redact_output(format_names(labels))} for "
        f"{quote_text(text)}. Have it return every label's score (top_k=None, in transformers) "
        "or, if it has only two labels, name both in `labels`."
    )
