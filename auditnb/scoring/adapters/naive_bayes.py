"""auditnb's own Naive Bayes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auditnb.arrays import Bools, Floats
from auditnb.bayes import NaiveBayes
from auditnb.files.digests import compute_file_digest
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo, Scores
from auditnb.scoring.vocabulary import sort_words_by_weight


class NaiveBayesScorer:
    def __init__(
        self, model: NaiveBayes, path: Path | None = None, options: ModelOptions | None = None
    ) -> None:
        options = options or ModelOptions()
        options.check_supported(("batch_size",), "Naive Bayes")
        self.model, self.batch_size = model, options.batch_size
        self.info = ModelInfo(
            name=path.name if path else "Naive Bayes",
            kind="nb",
            digest=compute_file_digest(path) if path else model.digest,
            labels=model.labels,
        )

    def score(self, texts: Sequence[str]) -> Scores:
        size = self.batch_size or len(texts)
        if len(texts) <= size:
            probabilities = self.predict_probabilities(texts)
        else:
            batches = (texts[start : start + size] for start in range(0, len(texts), size))
            probabilities = np.concatenate(list(map(self.predict_probabilities, batches)))
        return Scores(self.info.labels, probabilities, np.zeros(len(texts), bool))

    def predict_probabilities(self, data: Any) -> Floats:
        """Return the class probabilities of texts, or of the other inputs that the model reads."""
        return self.model.predict_proba(data)

    def list_vocabulary(self) -> list[str]:
        """Return the words that the model counted, those that separate its classes best first."""
        variant = self.model.fitted_model.require_text_variant()
        counts = variant.statistics.select_features(np.flatnonzero(variant.selection.is_used))
        smoothed = counts.matrix + 1.0
        weights = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))
        return sort_words_by_weight(counts.vocabulary.names.to_pylist(), np.ptp(weights, axis=0))

    def unseen(self, terms: Sequence[str]) -> Bools:
        return ~self.model.find_known_terms(terms)
