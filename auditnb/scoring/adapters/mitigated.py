"""A model with the remedy that `mitigate` stored in a directory."""

from collections.abc import Sequence
from contextlib import closing
from copy import replace
from pathlib import Path

import msgspec
import numpy as np

from auditnb.arrays import Bools
from auditnb.arrow.convert import factorize, to_strings
from auditnb.errors import ModelError
from auditnb.files.digests import compute_digest
from auditnb.scoring.adapters.function import call_scorer
from auditnb.scoring.batches import Batch, Batches, BatchScorer, assemble_batches
from auditnb.scoring.loading import load_model
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import Scorer, Scores
from auditnb.scoring.remedy import FILE_NAME, ModelReference, StoredRemedy, read_remedy


class MitigatedScorer(BatchScorer):
    """Masks the inputs of `base`, and adjusts its scores."""

    def __init__(self, base: Scorer, remedy: StoredRemedy, name: str) -> None:
        self.base, self.remedy = base, remedy
        effect = replace(remedy, model=None)
        digest = base.info.digest and compute_digest(base.info.digest, effect)
        self.info = replace(base.info, name=name, kind="mitigated", digest=digest)
        if isinstance(base, BatchScorer):
            self.task_size = base.task_size
            self.cache_key = base.cache_key and compute_digest(base.cache_key, effect)

    @property
    def notes(self) -> Sequence[str]:
        return self.base.notes if isinstance(self.base, BatchScorer) else ()

    def score_batches(self, texts: Sequence[str]) -> Batches:
        array = to_strings(texts)
        adjustments = self.remedy.compute_adjustments(array)
        # Texts that differ only in a masked term cost one call.
        distinct, codes = factorize(self.remedy.mask_texts(array))
        rows_by_code = np.argsort(codes, kind="stable")
        counts = np.bincount(codes, minlength=len(distinct))
        starts = counts.cumsum() - counts
        with closing(self._score_base(distinct.to_pylist())) as batches:
            for batch_codes, scores in batches:
                indices = np.repeat(np.arange(len(batch_codes)), counts[batch_codes])
                ranks = np.arange(len(indices)) - np.searchsorted(indices, indices)
                rows = rows_by_code[starts[batch_codes][indices] + ranks]
                repeated = Scores(
                    scores.labels, scores.probabilities[indices], scores.truncated[indices]
                )
                yield Batch(
                    rows,
                    self.remedy.adjust_scores(repeated, adjustments[rows], self.info.multi_label),
                )

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        unseen = self.base.unseen(terms)
        if unseen is None and not self.remedy.masked_phrases:
            return None
        array = to_strings(terms)
        is_masked = np.array(self.remedy.mask_texts(array).to_pylist(), str) != np.array(terms, str)
        has_offset = self.remedy.compute_adjustments(array) != self.remedy.shift
        result: Bools = (is_masked if unseen is None else is_masked | unseen) & ~has_offset
        return result

    def close(self) -> None:
        super().close()
        if isinstance(self.base, BatchScorer):
            self.base.close()

    def _score_base(self, texts: list[str]) -> Batches:
        base = self.base
        if not isinstance(base, BatchScorer):
            yield Batch(np.arange(len(texts)), call_scorer(base, texts))
            return
        base.keep_alive, base.answered_text = self.keep_alive, self.answered_text
        is_adjusted = bool(self.remedy.shift or self.remedy.offsets)
        with closing(base.score_batches(texts)) as batches:
            for rows, scores in batches:
                if not is_adjusted:
                    yield Batch(rows, scores)
                    continue
                # An adjustment needs every label's score, which an output may leave implied.
                batch = Batch(np.arange(len(rows)), scores)
                yield Batch(
                    rows, assemble_batches([batch], [texts[row] for row in rows], base.info)
                )


def load_scorer(address: str, options: ModelOptions) -> MitigatedScorer:
    directory = Path(address).expanduser()
    remedy = read_remedy(directory)
    if remedy.model is None:
        raise ModelError(
            f"{directory / FILE_NAME} was fitted to a Python object, which it cannot load. In a "
            "Python file, set NAME = auditnb.apply_remedy(DIR, model), and use py:FILE.py:NAME."
        )
    base = _load_base(remedy.model, directory, options)
    return MitigatedScorer(base, remedy, f"mitigated:{directory.resolve().name}")


def _load_base(reference: ModelReference, directory: Path, options: ModelOptions) -> Scorer:
    argument = reference.argument
    if reference.is_bundled:
        path = (directory / Path(argument).name).absolute()
        argument = f"sklearn:{path}" if path.suffix == ".skops" else str(path)
    defaults = ModelOptions()
    overrides = {
        name: value
        for name, value in msgspec.structs.asdict(options).items()
        if value != getattr(defaults, name) and name != "resume"
    }
    # Only the caller may trust a type, since the directory holds the file that contains it.
    stored = {name: value for name, value in reference.options.items() if name != "trusted_types"}
    try:
        base = load_model(argument, **(stored | overrides))
    except (TypeError, RecursionError) as error:
        raise ModelError(f"{directory / FILE_NAME} has an invalid model: {error}") from error
    if reference.digest and base.info.digest != reference.digest:
        raise ModelError(
            f"{base.info.name} has changed since the remedy in {directory} was fitted to it. "
            f'Run mitigate again, or set "digest" to null in {FILE_NAME} to accept the change.'
        )
    return base
