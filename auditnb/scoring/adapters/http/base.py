"""The base class of scorers that call a service."""

import logging
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing
from threading import Lock
from typing import Any

from auditnb.arrays import Ints
from auditnb.errors import ModelError
from auditnb.parallel import map_parallel
from auditnb.scoring.adapters.http.client import (
    Post,
    RejectedRequestError,
    ServiceClient,
    TransientHTTPError,
)
from auditnb.scoring.batches import Batch, Batches, BatchScorer, split_batches
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.output_parsing import REFUSED, parse_outputs
from auditnb.scoring.redaction import quote_text

# The statuses that one text can cause, such as by its length or its language.
_TEXT_ERROR_STATUS_CODES = {400, 413, 422}
MAX_CONSECUTIVE_REJECTIONS = 16


class ServiceScorer(BatchScorer):
    """A text that the service rejects is unanswered, provided that it accepts other texts."""

    batch_size = 1

    def __init__(self, client: ServiceClient, options: ModelOptions) -> None:
        self._client, self._options = client, options
        self._lock = Lock()
        self._rejections: list[tuple[str, RejectedRequestError]] = []
        """The texts rejected since the last accepted request."""
        self._has_logged_rejection = False

    @abstractmethod
    def fetch_outputs(self, post: Post, texts: list[str]) -> Any:
        """Request one output for each of `texts`, in a shape that `parse_outputs` takes."""

    def score_batches(self, texts: Sequence[str]) -> Batches:
        rejected_rows: list[Ints] = []
        self._rejections = []
        try:
            with self._client.open_session() as post:
                results = map_parallel(
                    lambda job: self._score_or_bisect(post, *job, rejected_rows),
                    split_batches(texts, self.batch_size),
                    self._options.concurrency,
                    ordered=False,
                    daemon=True,
                )
                with closing(results):
                    for batches in results:
                        yield from batches
                self._check_service_accepts(post, min_rejections=1)
        except ModelError as error:
            # Not chained, since a cause may hold a secret.
            raise ModelError(self._client.mask_secrets(str(error))) from None
        # Last, so that an outage is never cached as refusals.
        for rows in rejected_rows:
            yield Batch(rows, parse_outputs([REFUSED], [texts[rows[0]]], self._options))

    def _score_or_bisect(
        self, post: Post, rows: Ints, texts: list[str], rejected_rows: list[Ints]
    ) -> list[Batch]:
        try:
            outputs = self.fetch_outputs(post, texts)
        except TransientHTTPError as error:
            raise _make_request_error(error, texts[0]) from None
        except RejectedRequestError as error:
            if error.status not in _TEXT_ERROR_STATUS_CODES:
                raise _make_request_error(error, texts[0]) from None
            if len(texts) == 1:
                rejected_rows.append(rows)
                self._record_rejection(post, texts[0], error)
                return []
        else:
            with self._lock:
                self.answered_text, self._rejections = texts[0], []
            return [Batch(rows, parse_outputs(outputs, texts, self._options))]
        middle = len(texts) // 2
        return [
            *self._score_or_bisect(post, rows[:middle], texts[:middle], rejected_rows),
            *self._score_or_bisect(post, rows[middle:], texts[middle:], rejected_rows),
        ]

    def _record_rejection(self, post: Post, text: str, error: RejectedRequestError) -> None:
        with self._lock:
            self._rejections.append((text, error))
            was_logged, self._has_logged_rejection = self._has_logged_rejection, True
        if not was_logged:
            logging.getLogger("auditnb").warning(
                "Rejected texts count as unanswered. The first is %s. %s", quote_text(text), error
            )
        self._check_service_accepts(post, MAX_CONSECUTIVE_REJECTIONS)

    def _check_service_accepts(self, post: Post, min_rejections: int) -> None:
        """After a run of rejections, raise unless a text that was answered is still accepted."""
        with self._lock:
            if len(self._rejections) < min_rejections:
                return
            (text, error), self._rejections = self._rejections[0], []
        if self.answered_text is None:
            raise _make_request_error(error, text)
        try:
            self.fetch_outputs(post, [self.answered_text])
        except RejectedRequestError:
            raise _make_request_error(error, text) from None


def _make_request_error(error: ModelError, first_text: str) -> ModelError:
    return ModelError(f"{error}\nThe request's first text was {quote_text(first_text)}.")
