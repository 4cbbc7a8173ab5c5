"""The weights of a scikit-learn pipeline whose decision is linear in its text features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from auditnb.arrays import Bools, Floats
from auditnb.records.causes import FeatureWeight
from auditnb.records.explanation import TokenContribution
from auditnb.scoring import Scorer
from auditnb.scoring.adapters.function import run_user_code
from auditnb.scoring.adapters.sklearn import SklearnScorer, unwrap_estimators

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class LinearModel:
    scorer: SklearnScorer
    transformer: Any
    feature_names: Any
    coefficients: Floats
    """One row for each class."""
    intercepts: Floats

    @classmethod
    def from_scorer(cls, scorer: Scorer) -> LinearModel | None:
        """Return None unless `scorer` is a pipeline of named features and a linear classifier."""
        if not isinstance(scorer, SklearnScorer) or scorer.info.multi_label:
            return None
        *outer, classifier = unwrap_estimators(scorer.model, step_index=-1)
        pipelines = [estimator for estimator in outer if hasattr(estimator, "steps")]
        if len(pipelines) != 1 or not (parameters := _get_parameters(classifier)):
            return None
        transformer = pipelines[0][:-1]
        names = _list_feature_names(transformer)
        if names is None or len(names) != parameters[0].shape[1]:
            return None
        return cls(scorer, transformer, names, *parameters)

    def attribute_text(self, text: str, is_target: Bools) -> tuple[float, list[TokenContribution]]:
        """Decompose the margin of the best target class over the best other class."""
        features = self._transform_texts([text])
        class_scores = self.coefficients[:, features.indices] @ features.data + self.intercepts
        first, second = select_rival_classes(class_scores, is_target)
        weights = (
            self.coefficients[first, features.indices] - self.coefficients[second, features.indices]
        )
        names, values = self.feature_names[features.indices], (weights * features.data).tolist()
        intercept = float(self.intercepts[first] - self.intercepts[second])
        return intercept, list(map(TokenContribution, map(str, names), values, strict=True))

    def find_weights(self, terms: Sequence[str], is_target: Bools) -> list[list[FeatureWeight]]:
        """Return the features of each term, largest weight first.

        A weight is the mean over the target classes, minus the mean over the other classes.
        """
        weights = self.coefficients[is_target].mean(0) - self.coefficients[~is_target].mean(0)
        descending = np.sort(-weights)
        features = self._transform_texts(list(terms))
        return [
            [
                FeatureWeight(
                    str(self.feature_names[index]),
                    round(float(weights[index]), 9),
                    int(np.searchsorted(descending, -weights[index])) + 1,
                )
                for index in sorted(indices.tolist(), key=lambda index: -abs(weights[index]))
            ]
            for indices in np.split(features.indices, features.indptr[1:-1])
        ]

    @cached_property
    def has_word_features(self) -> bool:
        steps = (step for _, step in self.transformer.steps)
        return any(getattr(step, "analyzer", None) == "word" for step in steps)

    def _transform_texts(self, texts: list[str]) -> csr_array:
        from scipy.sparse import csr_array  # slow to import, and most audits never get here

        with run_user_code(f"{self.scorer.info.name} failed"):
            return csr_array(self.transformer.transform(self.scorer.build_input(texts)))


def select_rival_classes(class_scores: Floats, is_target: Bools) -> tuple[int, int]:
    """Return the indices of the best target class and the best other class."""
    first, second = (
        int(indices[class_scores[indices].argmax()])
        for indices in (np.flatnonzero(is_target), np.flatnonzero(~is_target))
    )
    return first, second


def _get_parameters(classifier: Any) -> tuple[Floats, Floats] | None:
    """Return the coefficients and intercepts by class, if they determine the class scores."""
    kind = type(classifier).__name__
    if not hasattr(classifier, "classes_"):
        return None
    if kind == "MultinomialNB":
        return classifier.feature_log_prob_, classifier.class_log_prior_
    class_count = len(classifier.classes_)
    # With several classes, a kernel machine's rows belong to pairs of classes.
    if not hasattr(classifier, "coef_") or (kind in ("SVC", "NuSVC") and class_count > 2):
        return None
    weights = classifier.coef_
    coefficients = np.atleast_2d(weights.toarray() if hasattr(weights, "toarray") else weights)
    intercepts = np.broadcast_to(classifier.intercept_, len(coefficients))
    if class_count == 2:
        return np.vstack([0 * coefficients, coefficients]), np.append(0.0, intercepts)
    return coefficients, intercepts


def _list_feature_names(transformer: Any) -> Any:
    """Return the output features' names, or None if a step hashes or mixes the features."""
    names = None
    for _, step in transformer.steps:
        if hasattr(step, "components_") or getattr(step, "with_mean", False):
            return None
        if step in (None, "passthrough") or (names is None and not _is_vectorizer(step)):
            continue
        try:
            names = step.get_feature_names_out(names)
        except AttributeError:
            return None
    return names


def _is_vectorizer(step: Any) -> bool:
    return any(hasattr(step, name) for name in ("vocabulary_", "transformer_list", "transformers_"))
