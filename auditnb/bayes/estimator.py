"""The public estimator."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from auditnb.arrays import Bools, Floats
from auditnb.bayes import counting, model_file
from auditnb.bayes.decision import choose_classes
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import Inputs, build_examples
from auditnb.bayes.parameters import normalise_phrases, to_parameters, to_settings
from auditnb.bayes.settings import Settings
from auditnb.bayes.term_effects import find_known_terms, remove_terms
from auditnb.errors import ModelError, format_names, make_unknown_name_error
from auditnb.files.atomic import FilePath, atomic_write
from auditnb.records.bayes import Training
from auditnb.text.rules import Rule
from auditnb.text.tokenizer import TOKENIZER_VERSION


class NaiveBayesKeywords(TypedDict, total=False):
    """The parameters of `NaiveBayes`, for functions that accept them as keywords."""

    alpha: float
    variant: str
    prior: str
    words: int | tuple[int, int] | None
    chars: int | tuple[int, int] | None
    negation: bool
    stop_words: Iterable[str] | FilePath | None
    masked: Iterable[str]
    rules: Sequence[Rule | Mapping[str, Any]] | FilePath
    drop_commonest: int
    min_count: int
    max_vocabulary: int | None
    unknown: str
    variance_smoothing: float


class NaiveBayes:
    """Naive Bayes for text, or for numeric columns.

    It follows scikit-learn's conventions, so `cross_val_score` and `GridSearchCV` accept it.

    Args:
        alpha: The smoothing constant that is added to every count.
        variant: "multinomial", "binary", "bernoulli", "complement" or "gaussian".
        prior: "learned" for the class frequencies, or "uniform".
        words: The longest word n-gram, or a range (shortest, longest). 0 disables words.
            The default is 1, or 0 if `chars` is set.
        chars: The longest character n-gram, or a range (shortest, longest).
        negation: Prefix NOT_ to each word from a negation to the next punctuation mark.
        stop_words: Words to remove: a list, a file with one on each line, or "english".
        masked: Words and phrases to remove from every text before tokenisation.
        rules: Custom features: a TOML file, or a list of its entries.
        drop_commonest: The number of most frequent words to ignore.
        min_count: The minimum total count of a feature.
        max_vocabulary: The maximum number of features. The most frequent are kept.
        unknown: "ignore" unknown words, or "smooth" them as one word with a count of 0.
        variance_smoothing: For "gaussian", the fraction of the largest variance that is added
            to each variance.

    >>> model = NaiveBayes().fit(["a fine film", "a dull film"], ["pos", "neg"])
    >>> model.predict(["so dull"]).tolist()
    ['neg']
    """

    training_: Training
    """The summary of `auditnb.train`: its row counts, classes and vocabulary size."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        variant: str = "multinomial",
        prior: str = "learned",
        words: int | tuple[int, int] | None = None,
        chars: int | tuple[int, int] | None = None,
        negation: bool = False,
        stop_words: Iterable[str] | FilePath | None = (),
        masked: Iterable[str] = (),
        rules: Sequence[Rule | Mapping[str, Any]] | FilePath = (),
        drop_commonest: int = 0,
        min_count: int = 1,
        max_vocabulary: int | None = None,
        unknown: str = "ignore",
        variance_smoothing: float = 1e-9,
    ) -> None:
        self.alpha = alpha
        self.variant = variant
        self.prior = prior
        self.words = words
        self.chars = chars
        self.negation = negation
        self.stop_words = stop_words
        self.masked = masked
        self.rules = rules
        self.drop_commonest = drop_commonest
        self.min_count = min_count
        self.max_vocabulary = max_vocabulary
        self.unknown = unknown
        self.variance_smoothing = variance_smoothing
        self._fitted_model: FittedModel | None = None
        self._digest: str | None = None

    def fit(self, texts: Any, labels: Any, sample_weight: Any = None) -> Self:
        """Fit the model, discarding any earlier data.

        Args:
            texts: A list, Series or Arrow array of strings. A DataFrame or dict, if `rules`
                read other columns or the variant is "gaussian".
            labels: One string or number for each text.
            sample_weight: One non-negative weight for each text.

        Returns:
            This model.

        Raises:
            InputError: A setting, text, label or weight is invalid.
        """
        settings = self.build_settings()
        examples = build_examples(read_inputs(settings, texts), labels, sample_weight)
        model = FittedModel(
            settings, counting.merge_statistics([counting.compute_statistics(settings, [examples])])
        )
        model.check_usable()
        return self._set_fitted_model(model)

    def partial_fit(self, texts: Any, labels: Any, sample_weight: Any = None) -> Self:
        """Add data. The result equals one call of `fit` on all the data.

        Args:
            texts: A list, Series or Arrow array of strings. A DataFrame or dict, if `rules`
                read other columns or the variant is "gaussian".
            labels: One string or number for each text.
            sample_weight: One non-negative weight for each text.

        Returns:
            This model.

        Raises:
            InputError: A setting, text, label or weight is invalid.
        """
        settings, previous = self.build_incremental_settings(), self._fitted_model
        inputs = self.convert_inputs(texts) if previous else read_inputs(settings, texts)

        parts = [previous.statistics] if previous else []
        parts.append(
            counting.compute_statistics(settings, [build_examples(inputs, labels, sample_weight)])
        )
        columns = previous.training_columns if previous else {}
        return self._set_fitted_model(
            FittedModel(settings, counting.merge_statistics(parts), columns)
        )

    def predict_log_proba(self, texts: Any) -> Floats:
        """Return the natural logarithm of `predict_proba`."""
        return self.fitted_model.compute_log_posterior(self.convert_inputs(texts))

    def predict_proba(self, texts: Any) -> Floats:
        """Return probabilities, with one row for each of `texts` and one column for each class."""
        return np.exp(self.predict_log_proba(texts))

    def predict(self, texts: Any) -> NDArray[Any]:
        """Return the most probable class of each of `texts`. A tie goes to the positive class."""
        indices = choose_classes(self.predict_proba(texts), self.labels)
        labels: NDArray[Any] = self.classes_[indices]
        return labels

    def score(self, texts: Any, labels: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on `texts` and `labels`, weighted by `sample_weight`."""
        return float(np.average(self.predict(texts) == np.asarray(labels), weights=sample_weight))

    def find_known_terms(self, terms: Sequence[str]) -> Bools:
        """Return whether the model has a feature for any distinctive word of each of `terms`."""
        return find_known_terms(self.fitted_model, terms)

    def without(self, phrases: Iterable[str]) -> NaiveBayes:
        """Return a copy that masks `phrases` in every text, and drops the features that hold
        one.
        """
        return NaiveBayes.from_fitted_model(
            remove_terms(self.fitted_model, normalise_phrases(phrases))
        )

    def save(self, path: FilePath) -> None:
        """Write the model to `path`, atomically."""
        encoded = self.to_bytes()
        with atomic_write(Path(path)) as file:
            file.write(encoded)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Read the model file at `path`. Raise ModelError if it is damaged or too new."""
        fitted_model, checksum = model_file.read_model(Path(path))
        model = cls.from_fitted_model(fitted_model)
        model._digest = checksum
        return model

    @classmethod
    def from_fitted_model(cls, model: FittedModel) -> Self:
        return cls(**to_parameters(model.settings))._set_fitted_model(model)

    def build_settings(self, tokenizer_version: int = TOKENIZER_VERSION) -> Settings:
        """Validate the current parameters, and read the files that they name."""
        return to_settings(self.get_params(), tokenizer_version)

    def build_incremental_settings(self) -> Settings:
        """Return the settings for adding data. A fitted model keeps its tokenizer version."""
        if self._fitted_model is None:
            return self.build_settings()
        settings = self.build_settings(self._fitted_model.settings.features.tokenizer_version)
        self._fitted_model.check_can_add_data(settings)
        return settings

    def convert_inputs(self, data: Any) -> Inputs:
        variant = self.fitted_model.variant
        return variant.read_inputs(data, variant.columns)

    @property
    def fitted_model(self) -> FittedModel:
        if self._fitted_model is None:
            raise ModelError("This model is not trained. Call fit first.")
        return self._fitted_model

    @property
    def labels(self) -> tuple[str, ...]:
        """`classes_`, as strings."""
        return self.fitted_model.labels

    @property
    def digest(self) -> str:
        """The SHA-256 checksum in the model's file."""
        if self._digest is None:
            self._digest = model_file.get_checksum(self.to_bytes())
        return self._digest

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's parameters. `deep` is for scikit-learn, and has no effect."""
        return {name: getattr(self, name) for name in PARAMETERS}

    def set_params(self, **parameters: Any) -> Self:
        """Set the constructor's `parameters`, and return this model."""
        for name, value in parameters.items():
            if name not in PARAMETERS:
                raise make_unknown_name_error("setting", name, PARAMETERS, "NaiveBayes")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(string=True),
        )

    def __repr__(self) -> str:
        parameters = self.get_params()
        changed = (
            f"{name}={parameters[name]!r:.60}" for name in list_changed_parameters(parameters)
        )
        return f"NaiveBayes({', '.join(changed)})"

    def _repr_html_(self) -> str:
        model, state = self._fitted_model, "not fitted"
        if model is not None:
            state = f"fitted to the classes {format_names(model.labels)}"
        return f"<p><code>{escape(repr(self))}</code>, {escape(state)}</p>"

    def to_bytes(self) -> bytes:
        self.fitted_model.check_usable()
        return model_file.encode_model(self.fitted_model)

    def _set_fitted_model(self, model: FittedModel) -> Self:
        self._fitted_model, self._digest = model, None
        self.classes_ = np.array(model.statistics.classes)
        return self


PARAMETERS = inspect.signature(NaiveBayes).parameters


def list_changed_parameters(parameters: Mapping[str, Any]) -> list[str]:
    """Return the names in `parameters` whose values differ from the defaults."""
    return [
        name for name, value in parameters.items() if repr(value) != repr(PARAMETERS[name].default)
    ]


def read_inputs(settings: Settings, data: Any) -> Inputs:
    """Convert `data` for a model that is not fitted yet."""
    return counting.get_variant_class(settings).read_inputs(data, settings.features.columns)


def resolve_naive_bayes(model: NaiveBayes | FilePath) -> NaiveBayes:
    return model if isinstance(model, NaiveBayes) else NaiveBayes.load(model)


def check_setting_names(names: Iterable[str]) -> None:
    """Raise TypeError, as a call would, if one of `names` is not a parameter of `NaiveBayes`."""
    for name in names:
        if name not in PARAMETERS:
            raise TypeError(str(make_unknown_name_error("keyword", name, PARAMETERS)))
