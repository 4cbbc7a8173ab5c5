"""A remedy as versioned data, and its effect on a model's inputs and scores."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import Meta, Struct

from auditnb.arrays import Floats
from auditnb.errors import ModelError, check_format_version
from auditnb.files.atomic import FilePath
from auditnb.scoring.protocol import Scores
from auditnb.scoring.targets import Target, choose_target, is_multi_label
from auditnb.text.masking import PLACEHOLDER, Mask
from auditnb.text.phrase_search import PhraseFinder, normalise_phrase

FILE_NAME = "remedy.json"
VERSION = 1
MAX_LOG_ODDS = 1000

type _LogOdds = Annotated[float, Meta(ge=-MAX_LOG_ODDS, le=MAX_LOG_ODDS)]
type _Phrase = Annotated[str, Meta(min_length=1)]


class GroupOffset(Struct, frozen=True, forbid_unknown_fields=True):
    axis: str
    group: str
    offset: _LogOdds
    """Subtracted once from the target's log-odds if a text contains any of `phrases`."""
    phrases: list[_Phrase]


class ModelReference(Struct, frozen=True, forbid_unknown_fields=True):
    argument: str
    """A MODEL argument, or the name of a file beside remedy.json if `is_bundled`."""
    is_bundled: bool = False
    options: dict[str, Any] = {}
    digest: str | None = None


class StoredRemedy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, dict=True):
    """The contents of remedy.json."""

    format: Literal["auditnb-remedy"] = "auditnb-remedy"
    version: Annotated[int, Meta(ge=1)] = VERSION
    remedy: str
    model: ModelReference | None = None
    """Null if the model is a Python object that has no MODEL argument."""
    target: list[str]
    task: Literal["toxicity", "sentiment", "other"]
    shift: _LogOdds = 0.0
    """Added to the target's log-odds of every text, to keep the original model's recall."""
    max_offset: Annotated[float, Meta(ge=0, le=MAX_LOG_ODDS)] = MAX_LOG_ODDS
    """The limit on the magnitude of one text's summed offsets."""
    offsets: list[GroupOffset] = []
    placeholder: str = PLACEHOLDER
    masked_phrases: list[_Phrase] = []

    @cached_property
    def _mask(self) -> Mask:
        return Mask(self.masked_phrases, self.placeholder)

    @cached_property
    def _offset_indices(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, entry in enumerate(self.offsets):
            for phrase in entry.phrases:
                indices.setdefault(normalise_phrase(phrase), []).append(index)
        return indices

    def mask_texts(self, texts: pa.Array) -> pa.Array:
        return self._mask.mask_texts(texts)

    def compute_adjustments(self, texts: pa.Array) -> Floats:
        """Return what is added to the target's log-odds for each of the unmasked `texts`."""
        totals = np.zeros(len(texts))
        for row, _, matches in PhraseFinder(self._offset_indices).find_matches(texts):
            indices = {index for match in matches for index in self._offset_indices[match.phrase]}
            totals[row] = sum(self.offsets[index].offset for index in sorted(indices))
        return self.shift - totals.clip(-self.max_offset, self.max_offset)

    def adjust_scores(self, scores: Scores, adjustments: Floats, multi_label: bool) -> Scores:
        """Add `adjustments` to the target's log-odds. A row whose adjustment is 0 is unchanged."""
        if not adjustments.any() or np.isnan(scores.probabilities).all():
            return scores
        is_target = find_target_columns(scores.labels, Target(tuple(self.target), self.task))
        from scipy import special  # every audit loads this module, and SciPy is slow to import

        shifts = adjustments[:, None] * is_target
        with np.errstate(divide="ignore", invalid="ignore"):
            if multi_label or is_multi_label(scores):
                adjusted = special.expit(special.logit(scores.probabilities) + shifts)
            else:
                adjusted = special.softmax(np.log(scores.probabilities) + shifts, axis=1)
        probabilities = np.where(adjustments[:, None] == 0, scores.probabilities, adjusted)
        return Scores(scores.labels, probabilities, scores.truncated)


def find_target_columns(labels: Sequence[str] | None, target: Target) -> np.ndarray[Any, Any]:
    """Return whether each column of a model's scores belongs to `target`."""
    if labels is None:
        return np.ones(1, bool)
    return np.isin(labels, choose_target(labels, target.labels, target.task).labels)


def read_remedy(directory: FilePath) -> StoredRemedy:
    path = Path(directory).expanduser() / FILE_NAME
    if not path.is_file():
        raise ModelError(f"There is no file {path}. Give the `output` directory of mitigate.")
    try:
        document = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
        check_format_version(document.get("version"), VERSION, str(path))
        return msgspec.convert(document, StoredRemedy)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ModelError(f"{path} is not a valid remedy: {error}.") from error
