"""Train a model of the user's kind on treated data."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from inspect import signature
from typing import Any, Protocol

import numpy as np

from auditnb.bayes import NaiveBayes
from auditnb.bayes.counting import compute_statistics, merge_statistics
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import Examples, Inputs
from auditnb.bayes.parameters import normalise_phrases
from auditnb.bayes.settings import Settings
from auditnb.diagnosis.corpus import LabelledCorpus
from auditnb.mitigation.remedies import TreatedData
from auditnb.scoring import ModelKeywords, NaiveBayesScorer, Scorer, Target, load_model
from auditnb.scoring.adapters.function import run_user_code
from auditnb.scoring.adapters.sklearn import SklearnScorer
from auditnb.scoring.remedy import find_target_columns
from auditnb.scoring.targets import find_label_matches

type TrainFunction = Callable[..., object]


class Trainer(Protocol):
    @property
    def accepts_weights(self) -> bool: ...

    def train_model(self, data: TreatedData) -> Scorer: ...


@dataclass(frozen=True)
class NaiveBayesTrainer:
    settings: Settings
    labels: Sequence[Any]
    """The model's label for each class of the corpus."""
    accepts_weights = True

    def train_model(self, data: TreatedData) -> NaiveBayesScorer:
        classes = tuple(sorted(set(self.labels)))
        labels = np.array([classes.index(label) for label in self.labels])[data.labels]
        examples = Examples(Inputs(data.texts), classes, labels, data.weights)
        statistics = merge_statistics([compute_statistics(self.settings, [examples])])
        # The training texts are already masked; this makes the model mask its inputs too.
        features = self.settings.features
        masked = normalise_phrases([*features.masked, *data.masked_phrases])
        settings = replace(self.settings, features=replace(features, masked=masked))
        return NaiveBayesScorer(NaiveBayes.from_fitted_model(FittedModel(settings, statistics)))


class SklearnTrainer:
    """Fits clones of a pipeline. A parameter search is not repeated."""

    def __init__(self, scorer: SklearnScorer, labels: Sequence[str], seed: int) -> None:
        from sklearn.base import clone

        self._scorer = scorer
        model = getattr(scorer.model, "best_estimator_", scorer.model)
        with run_user_code(f"Cannot clone {scorer.info.name}"):
            self._template = clone(model)
        parameters = self._template.get_params()
        unseeded = [
            name
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        self._template.set_params(**dict.fromkeys(unseeded, seed))
        self._classes = np.asarray(model.classes_)[
            list(map(list(scorer.info.labels or ()).index, labels))
        ]
        self._weight_parameter = _find_weight_parameter(self._template)
        self.accepts_weights = self._weight_parameter is not None

    def train_model(self, data: TreatedData) -> Scorer:
        from sklearn.base import clone

        weights = {} if data.weights is None else {str(self._weight_parameter): data.weights}
        inputs = self._scorer.build_input(data.texts.to_pylist())
        with run_user_code(f"Cannot refit {self._scorer.info.name}"):
            model = clone(self._template).fit(inputs, self._classes[data.labels], **weights)
        labels = self._scorer.info.labels
        is_renamed = labels != tuple(map(str, model.classes_))
        return load_model(model, labels=labels if is_renamed else None)


def _find_weight_parameter(model: Any) -> str | None:
    """Return the keyword of `model.fit` that reaches the classifier's `sample_weight`."""
    prefix = ""
    while hasattr(model, "steps"):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    return f"{prefix}sample_weight" if "sample_weight" in signature(model.fit).parameters else None


@dataclass(frozen=True)
class FunctionTrainer:
    """Calls the user's `function(texts, labels)`, with `weights` if it has that parameter."""

    function: TrainFunction
    labels: Sequence[Any]
    options: ModelKeywords

    @property
    def accepts_weights(self) -> bool:
        return "weights" in signature(self.function).parameters

    def train_model(self, data: TreatedData) -> Scorer:
        labels = [self.labels[index] for index in data.labels.tolist()]
        weights = np.ones(len(labels)) if data.weights is None else data.weights
        keywords = {"weights": weights} if self.accepts_weights else {}
        with run_user_code("`train` failed"):
            model = self.function(data.texts.to_pylist(), labels, **keywords)
        return load_model(model, **self.options)


def find_trainer(
    scorer: Scorer, corpus: LabelledCorpus, target: Target, label_map: Mapping[str, str], seed: int
) -> Trainer | None:
    """Return a trainer of models like `scorer`, or None if `corpus` cannot refit it."""
    if not isinstance(scorer, NaiveBayesScorer | SklearnScorer) or scorer.info.multi_label:
        return None
    labels = _map_labels(scorer.info.labels or (), corpus, target, label_map)
    if labels is None:
        return None
    if isinstance(scorer, NaiveBayesScorer):
        model = scorer.model.fitted_model
        classes = dict(zip(scorer.info.labels or (), model.statistics.classes, strict=True))
        return NaiveBayesTrainer(model.settings, [classes[label] for label in labels])
    return SklearnTrainer(scorer, labels, seed) if hasattr(scorer.model, "get_params") else None


def _map_labels(
    model_labels: Sequence[str],
    corpus: LabelledCorpus,
    target: Target,
    label_map: Mapping[str, str],
) -> list[str] | None:
    """Return the model's label for each class of `corpus`, if that covers all of its labels."""
    names = [str(label) for label in corpus.examples.classes]
    if len(model_labels) == 2:
        target_index = int(find_target_columns(model_labels, target).argmax())
        return [model_labels[target_index - (name not in corpus.targets)] for name in names]
    matches = find_label_matches(names, model_labels, label_map, target.labels)
    if set(matches.values()) != set(model_labels):
        return None
    return [str(matches[name]) for name in names]
