"""A Python function from a list of texts to one output for each."""

import io
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from auditnb.errors import AuditnbError, ModelError
from auditnb.scoring.batches import Batch, Batches, BatchScorer, split_batches
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.output_parsing import parse_outputs, validate_scores
from auditnb.scoring.protocol import ModelInfo, Scorer, Scores
from auditnb.scoring.redaction import is_redacting, quote_text, redact_output


class FunctionScorer(BatchScorer):
    batch_size = 128

    def __init__(
        self, function: Callable[[list[str]], Any], info: ModelInfo, options: ModelOptions
    ) -> None:
        self.info, self._function, self._options = info, function, options

    def score_batches(self, texts: Sequence[str]) -> Batches:
        for rows, batch in split_batches(texts, self._options.batch_size or self.batch_size):
            prefix = f"{self.info.name} failed on the batch that starts with {quote_text(batch[0])}"
            with run_user_code(prefix):
                outputs = self._call_function(list(batch))
            yield Batch(rows, parse_outputs(outputs, batch, self._options))

    def _call_function(self, texts: list[str]) -> Any:
        try:
            outputs = self._function(texts)
            return list(outputs) if isinstance(outputs, Iterator) else outputs
        except AttributeError as error:
            if error.obj is not texts:
                raise
            raise ModelError(
                f"{self.info.name} used .{error.name} on its argument, which is a list of strings. "
                "If it expects a pandas Series, convert with pandas.Series(texts). If it expects "
                "one string, loop over the list."
            ) from error


def call_scorer(scorer: Scorer, texts: list[str]) -> Scores:
    """Call a user's implementation of `Scorer`, and validate its result."""
    with run_user_code(f"{scorer.info.name} failed"):
        scores = scorer.score(texts)
    return validate_scores(scores, texts)


@contextmanager
def run_user_code(error_prefix: str) -> Iterator[None]:
    """Wrap the code's exceptions. Its output goes to standard error or, if redacting, nowhere."""
    stream = io.TextIOWrapper(io.BytesIO(), "utf-8") if is_redacting() else sys.stderr
    with redirect_stdout(stream), redirect_stderr(stream), wrap_model_errors(error_prefix):
        yield


@contextmanager
def wrap_model_errors(error_prefix: str) -> Iterator[None]:
    try:
        yield
    except AuditnbError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        raise ModelError(
            f"{error_prefix}: {type(error).__name__}: {redact_output(str(error))} "
            f"({Path(frame.filename).name}, line {frame.lineno})"
        ) from (None if is_redacting() else error)
