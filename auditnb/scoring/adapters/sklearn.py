"""A fitted scikit-learn pipeline that takes raw texts."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auditnb.arrays import Bools, Floats
from auditnb.errors import ModelError, format_names, require_extra
from auditnb.files.digests import compute_file_digest
from auditnb.scoring.adapters import ADAPTERS
from auditnb.scoring.adapters.function import FunctionScorer, run_user_code
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.protocol import ModelInfo
from auditnb.scoring.vocabulary import sort_words_by_weight

_SAMPLE_TEXT = "a sample text"


class SklearnScorer(FunctionScorer):
    batch_size = 8192

    def __init__(
        self, model: Any, name: str, options: ModelOptions, digest: str | None = None
    ) -> None:
        if not _is_fitted(model):
            raise ModelError(
                f"{name} is not a fitted classifier. It must be a whole pipeline, from raw texts "
                "to classes, such as make_pipeline(TfidfVectorizer(), LogisticRegression())."
            )
        self.model, self._column = model, _find_text_column(model, name)
        self._classes: Any = getattr(model, "classes_", None)
        with run_user_code(f"{name} failed on a sample text"):
            sample_shape = np.shape(model.predict(self.build_input([_SAMPLE_TEXT])))
        output_count = sample_shape[1] if len(sample_shape) > 1 else 1
        self._is_multi_output = output_count > 1
        self._score_range, labels, threshold = None, None, None
        self._has_probabilities = hasattr(model, "predict_proba")
        if self._classes is None:
            self._score_range = options.get_regression_range(output_count)
        else:
            options.reject_if_set("score_range", f"{name} is a classifier, not a regressor")
            labels = options.name_outputs(self._list_classes(name, output_count))
            threshold = self._find_threshold()
        info = ModelInfo(
            name,
            "sklearn",
            digest,
            labels,
            options.multi_label or self._is_multi_output,
            threshold,
            ADAPTERS["sklearn"].libraries,
            has_single_score=labels is None,
        )
        output_options = ModelOptions(labels=labels, batch_size=options.batch_size)
        super().__init__(self._predict_scores, info, output_options)

    def list_vocabulary(self) -> list[str]:
        """Return the vectorizer's words. For a linear model, the largest weights come first."""
        if (vectorizer := self._find_word_vectorizer()) is None:
            return []
        words = sorted(vectorizer.vocabulary_, key=vectorizer.vocabulary_.get)
        *_, classifier = unwrap_estimators(self.model, step_index=-1)
        weights = getattr(classifier, "coef_", getattr(classifier, "feature_log_prob_", None))
        if not isinstance(weights, np.ndarray) or weights.shape[-1] != len(words):
            return sort_words_by_weight(words, np.zeros(len(words)))
        table = np.atleast_2d(weights)
        return sort_words_by_weight(
            words, np.ptp(table, axis=0) if len(table) > 1 else abs(table[0])
        )

    def _find_word_vectorizer(self) -> Any:
        *_, vectorizer = unwrap_estimators(self.model, step_index=0)
        is_word_vectorizer = getattr(vectorizer, "analyzer", None) == "word"
        return vectorizer if is_word_vectorizer and hasattr(vectorizer, "vocabulary_") else None

    def unseen(self, terms: Sequence[str]) -> Bools | None:
        if (vectorizer := self._find_word_vectorizer()) is None:
            return None
        preprocess, tokenize = vectorizer.build_preprocessor(), vectorizer.build_tokenizer()
        words = {word for ngram in vectorizer.vocabulary_ for word in ngram.split()}
        term_words = (tokenize(preprocess(term)) or [term] for term in terms)
        return np.array([not words.issuperset(tokens) for tokens in term_words], bool)

    def _list_classes(self, name: str, output_count: int) -> tuple[str, ...]:
        if not self._is_multi_output:
            return tuple(map(str, np.ravel(self._classes)))
        if isinstance(self._classes, list) and any(
            list(classes) != [0, 1] for classes in self._classes
        ):
            raise ModelError(
                f"{name} has several outputs, whose classes are not all 0 and 1. Write a function "
                "that returns the output to audit, and audit py:FILE.py:NAME."
            )
        return tuple(map(str, range(output_count)))

    def _find_threshold(self) -> float | None:
        """Return the threshold on the last class. Without an equivalent one, use hard labels."""
        for estimator in unwrap_estimators(self.model, step_index=-1):
            if hasattr(estimator, "best_threshold_"):  # TunedThresholdClassifierCV
                threshold = estimator.best_threshold_
                positive_class = estimator._curve_scorer._get_pos_label()
            elif hasattr(estimator, "threshold") and hasattr(estimator, "pos_label"):
                threshold, positive_class = estimator.threshold, estimator.pos_label
            else:
                continue
            if estimator.response_method == "decision_function":
                self._has_probabilities = False
            if threshold == "auto" or not self._has_probabilities:
                return None
            threshold = 1 - threshold if positive_class == self._classes[0] else threshold
            self._has_probabilities = bool(0 < threshold <= 1)
            return float(threshold) if self._has_probabilities else None
        return None

    def build_input(self, texts: list[str]) -> Any:
        if self._column is None:
            return texts
        if isinstance(self._column, int):
            return np.array(texts, object)[:, None]
        import pandas as pd

        return pd.DataFrame({self._column: texts})

    def _predict_scores(self, texts: list[str]) -> Floats:
        inputs = self.build_input(texts)
        if self._score_range:
            low, high = self._score_range
            values: Floats = np.ravel(self.model.predict(inputs)).astype(float)
            return np.clip((values - low) / (high - low), 0, 1)
        if self._has_probabilities:
            probabilities = self.model.predict_proba(inputs)
            if self._is_multi_output and isinstance(probabilities, list):
                return np.column_stack([output[:, 1] for output in probabilities])
            return np.reshape(probabilities, (len(texts), -1))
        # A margin is not a probability, so such a model gives hard labels.
        predictions = self.model.predict(inputs)
        if self._is_multi_output:
            is_sparse = hasattr(predictions, "toarray")
            return np.asarray(predictions.toarray() if is_sparse else predictions, float)
        return np.asarray(np.reshape(predictions, (-1, 1)) == np.ravel(self._classes), float)


def _is_fitted(model: Any) -> bool:
    if not hasattr(model, "predict"):
        return False
    if hasattr(model, "classes_"):
        return True
    *_, estimator = unwrap_estimators(model, step_index=-1)
    return hasattr(estimator, "n_features_in_") and hasattr(estimator, "score")  # a regressor


def unwrap_estimators(model: Any, step_index: int) -> Iterator[Any]:
    """Yield `model` and each estimator nested in it, following `step_index` in a pipeline."""
    while model is not None:
        yield model
        if hasattr(model, "steps"):
            model = model.steps[step_index][1]
        elif hasattr(model, "best_estimator_"):
            model = model.best_estimator_
        elif hasattr(model, "response_method"):  # a threshold classifier
            model = getattr(model, "estimator_", model.estimator)
        else:
            model = None


def _find_text_column(model: Any, name: str) -> str | int | None:
    """Return the column that a model of tables reads, or None for a model of a list of texts."""
    if not type(model).__module__.startswith("sklearn.") or not hasattr(model, "n_features_in_"):
        return None
    *_, first_step = unwrap_estimators(model, step_index=0)
    if not hasattr(first_step, "transformers_"):
        raise ModelError(
            f"{name} takes numbers, not texts. Put it in a pipeline after its vectorizer."
        )
    names = list(getattr(first_step, "feature_names_in_", range(first_step.n_features_in_)))
    columns = {
        column if isinstance(column, str) else names[column]
        for _, transformer, selection in first_step.transformers_
        if transformer != "drop"
        for column in np.ravel(selection).tolist()
    }
    if len(columns) > 1 or (len(names) > 1 and isinstance(names[0], int)):
        raise ModelError(
            f"{name} takes a table with the columns {format_names(names)}, but an audit has only "
            "texts. Write a function that builds the table, and audit py:FILE.py:NAME."
        )
    column: str | int = columns.pop()
    return column


def load_scorer(address: str, options: ModelOptions) -> SklearnScorer:
    path = Path(address).expanduser()
    if not path.is_file():
        raise ModelError(f"There is no file {address}.")
    with require_extra("sklearn"):
        import joblib
        import sklearn  # noqa: F401
    with run_user_code(f"Cannot load {path.name}"):
        # A file that claims to be in the safe format is never unpickled.
        if path.suffix.lower() == ".skops" or zipfile.is_zipfile(path):
            model = _load_skops(path, options.trusted_types or ())
        else:
            options.reject_if_set("trusted_types", f"{path.name} is not a skops file")
            model = joblib.load(path)
    return SklearnScorer(model, f"sklearn:{path.name}", options, compute_file_digest(path))


def _load_skops(path: Path, trusted_types: Sequence[str]) -> Any:
    with require_extra("sklearn"):
        from skops import io

    if untrusted_types := sorted(set(io.get_untrusted_types(file=path)) - set(trusted_types)):
        raise ModelError(
            f"{path.name} holds types that skops does not trust: {','.join(untrusted_types)}. "
            "Loading them can run code. If you trust the file, list them in `trusted_types`."
        )
    return io.load(path, trusted=list(trusted_types))
