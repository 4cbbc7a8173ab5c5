"""The effect of a single term on a model's output."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc
from msgspec.structs import replace

from auditnb.arrays import Bools, Floats
from auditnb.arrow import convert
from auditnb.bayes.fitted_model import FittedModel
from auditnb.bayes.inputs import Inputs
from auditnb.records.causes import LogOdds
from auditnb.text.features import are_words
from auditnb.text.masking import PLACEHOLDER, Mask
from auditnb.text.negation import NEGATED
from auditnb.text.stop_words import FUNCTION_WORDS
from auditnb.text.tokenizer import tokenize

# Words that occur in identity terms but distinguish no group.
_GENERIC_WORDS = FUNCTION_WORDS | {"people", "person", "no", "not", "without"}


def find_known_terms(model: FittedModel, terms: Sequence[str]) -> Bools:
    """Return whether the model uses a feature of any distinctive word of each term."""
    variant = model.require_text_variant()
    version = model.settings.features.tokenizer_version
    distinctive_parts = [
        " ".join([word for word in tokenize(term, version) if word not in _GENERIC_WORDS]) or term
        for term in terms
    ]
    tokens = variant.reader.extract_features(_build_inputs(model, distinctive_parts))
    is_used = np.append(variant.selection.is_used, False)[
        variant.vocabulary.find_indices(tokens.names)
    ]
    # Exclude features that a masked word also has, such as a column's empty value.
    placeholder = variant.reader.extract_features(_build_inputs(model, [PLACEHOLDER]))
    is_used &= ~tokens.mask_names(convert.take_rows(placeholder.names, placeholder.ids).to_pylist())
    return np.bincount(tokens.text[is_used[tokens.ids]], minlength=len(terms)) > 0


def remove_terms(model: FittedModel, phrases: Sequence[str]) -> FittedModel:
    variant = model.require_text_variant()
    settings, names = model.settings, variant.vocabulary.names
    masked = tuple(sorted({*settings.features.masked, *phrases}))
    base_names = pc.replace_substring(names, NEGATED, "")
    is_kept = convert.to_bools(
        pc.equal(Mask(masked).mask_texts(base_names), base_names)
    ) | ~are_words(names)
    return FittedModel(
        replace(settings, features=replace(settings.features, masked=masked)),
        variant.statistics.select_features(np.flatnonzero(is_kept)),
        model.training_columns,
    )


def compute_term_log_odds(
    model: FittedModel, terms: Sequence[str], is_target: Bools
) -> list[LogOdds]:
    """Return the change that each term makes to the log-odds of the target classes."""
    variant = model.require_text_variant()
    joint_logs = model.compute_joint(_build_inputs(model, ["", *terms]))
    baseline, term_logs = joint_logs[0], joint_logs[1:] - joint_logs[0]

    def compute_log_odds_change(added: Floats) -> Floats:
        logs = np.vstack([baseline, baseline + added])
        odds = [np.logaddexp.reduce(logs[:, side], axis=1) for side in (is_target, ~is_target)]
        changes: Floats = (odds[0] - odds[1])[1:] - (odds[0] - odds[1])[0]
        return changes

    # The other words of a text only change the relative weights of each side's classes.
    lower_bounds = term_logs[:, is_target].min(axis=1) - term_logs[:, ~is_target].max(axis=1)
    upper_bounds = term_logs[:, is_target].max(axis=1) - term_logs[:, ~is_target].min(axis=1)
    tokens = variant.reader.extract_features(_build_inputs(model, terms))
    weights = variant.weights.matrix[:, variant.vocabulary.find_indices(tokens.names)]
    names, feature_effects = tokens.names.to_pylist(), compute_log_odds_change(weights.T)
    contributions: list[dict[str, float]] = [{} for _ in terms]
    for term, feature in zip(tokens.text, tokens.ids, strict=True):
        if weights[:, feature].any():
            contributions[term][names[feature]] = (
                contributions[term].get(names[feature], 0) + feature_effects[feature]
            )
    return [
        LogOdds(
            _round_float_error(added),
            _round_float_error(low),
            _round_float_error(high),
            {name: _round_float_error(value) for name, value in contribution.items()},
        )
        for added, low, high, contribution in zip(
            compute_log_odds_change(term_logs),
            lower_bounds,
            upper_bounds,
            contributions,
            strict=True,
        )
    ]


def is_context_free(model: FittedModel) -> bool:
    """Return whether a term's features are independent of the adjacent words."""
    features = model.settings.features
    uses_context = features.chars or features.negation or (features.words or (1, 1))[1] > 1
    return not uses_context and not any(
        rule.column is None and (rule.pattern or any(" " in phrase for phrase in rule.phrases))
        for rule in features.rules
    )


def _round_float_error(value: float) -> float:
    return round(float(value), 12) + 0.0


def _build_inputs(model: FittedModel, texts: Sequence[str]) -> Inputs:
    empty_cells = convert.to_strings([""] * len(texts))
    return Inputs(
        convert.to_strings(texts), dict.fromkeys(model.settings.features.columns, empty_cells)
    )
