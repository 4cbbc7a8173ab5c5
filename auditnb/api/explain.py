"""`auditnb explain`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import replace
from typing import TYPE_CHECKING, Unpack

from msgspec.structs import asdict

from auditnb.api.bayes_results import ExplanationResult
from auditnb.api.notebook import TabularResult
from auditnb.api.outputs import build_frame
from auditnb.bayes.estimator import NaiveBayes
from auditnb.bayes.explanation import explain_row
from auditnb.diagnosis.attribution import attribute_naive_bayes, attribute_text
from auditnb.errors import InputError, format_names
from auditnb.records.explanation import Attribution, TokenContribution
from auditnb.reporting.explanation import describe_attribution
from auditnb.scoring import (
    ModelKeywords,
    NaiveBayesScorer,
    Target,
    choose_target,
    load_model,
    score_texts,
)
from auditnb.scoring.remedy import find_target_columns
from auditnb.tables.known_labels import to_label_names

if TYPE_CHECKING:
    from pandas import DataFrame


class AttributionResult(TabularResult, Attribution, frozen=True):
    """The result of `explain` for any model but Naive Bayes."""

    @property
    def tables(self) -> dict[str, DataFrame]:
        """The table "tokens", largest contribution first."""
        return {"tokens": build_frame(self.tokens, TokenContribution).set_index("token")}

    def _format_headline(self) -> str:
        return describe_attribution(self)


def explain(
    model: object,
    text: str = "",
    *,
    target: Sequence[str | int] | str | int = (),
    columns: Mapping[str, object] | None = None,
    **model_options: Unpack[ModelKeywords],
) -> ExplanationResult | AttributionResult:
    """Give each token's contribution to a model's score for one text.

    The contributions are exact for Naive Bayes and for a linear scikit-learn pipeline. Any other
    model is called once for each distinct word, with that word deleted.

    Args:
        model: A model in any form that `load_model` takes.
        text: The text to classify.
        target: The label or labels that a positive contribution favours. Default: inferred from
            the labels, or else the predicted label.
        columns: For Naive Bayes, the values of the columns that its rules read, or a gaussian
            model's numbers.
        **model_options: The options of `load_model`.

    Returns:
        A result with `tokens`, largest contribution first. For Naive Bayes it also has the prior,
        each feature's factor, and the posterior.

    Raises:
        InputError: `target` is not a label, or a value in `columns` is missing, unknown or invalid.
        ModelError: The model cannot be loaded, is not fitted, or gives no score for `text`.
        TypeError: A keyword is unknown.
    """
    scorer, names = load_model(model, **model_options), to_label_names(target)
    if isinstance(scorer, NaiveBayesScorer):
        return _explain_naive_bayes(scorer.model, text, names, columns or {})
    if columns:
        raise InputError("`columns` applies only to Naive Bayes. This model reads only the text.")
    if scorer.info.has_fixed_scores:
        raise InputError("A score file cannot score new texts, so it cannot be explained.")
    scores = score_texts(scorer, [text])
    prediction = scores.labels[int(scores.probabilities.argmax())] if scores.labels else ""
    resolved_target = _resolve_target(scores.labels, names, prediction)
    return AttributionResult(**asdict(attribute_text(scorer, text, scores, resolved_target)))


def _resolve_target(labels: Sequence[str] | None, names: Sequence[str], prediction: str) -> Target:
    if names:
        return choose_target(labels, names, None)
    with suppress(InputError):
        target = choose_target(labels, (), None)
        if labels is None or len(labels) == 1 or len(target.labels) < len(labels):
            return target
    return Target((prediction,), "other")


def _explain_naive_bayes(
    estimator: NaiveBayes, text: str, names: Sequence[str], values: Mapping[str, object]
) -> ExplanationResult:
    variant = estimator.fitted_model.variant
    for name in variant.columns:
        if name not in values:
            raise InputError(f'The model reads the column "{name}". Give its value in `columns`.')
    if unused := [name for name in values if name not in variant.columns]:
        raise InputError(
            f"`columns` has names that the model does not read: {format_names(unused)}."
        )
    if text and variant.reads_numbers:
        raise InputError("A gaussian model reads no text. Give only its `columns`.")
    row = {"text": [text]} | {name: [values[name]] for name in variant.columns}
    explanation = explain_row(estimator.fitted_model, estimator.convert_inputs(row))
    target = _resolve_target(explanation.classes, names, explanation.prediction)
    tokens = attribute_naive_bayes(explanation, find_target_columns(explanation.classes, target))
    return ExplanationResult(
        **asdict(replace(explanation, target=list(target.labels), tokens=tokens))
    )
