"""A fitted model: settings and statistics in, log-probabilities out."""

from collections.abc import Mapping

import numpy as np
from msgspec import to_builtins

from auditnb.arrays import Floats
from auditnb.bayes.counting import Statistics, get_variant_class
from auditnb.bayes.inputs import Inputs
from auditnb.bayes.parameters import to_parameters
from auditnb.bayes.settings import Settings
from auditnb.bayes.text_variant import TextVariant
from auditnb.errors import InputError


class FittedModel:
    """Applies Bayes' rule to the likelihoods that `variant` computes."""

    def __init__(
        self, settings: Settings, learned: Statistics, training_columns: Mapping[str, str] = {}
    ) -> None:
        self.training_columns = dict(training_columns)
        """The header names of the "text" and "label" columns, if they differ from those roles."""
        self.settings = settings
        self.statistics = learned
        self.variant = get_variant_class(settings)(settings, learned)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(str, self.statistics.classes))

    @property
    def prior_weights(self) -> Floats:
        """Proportional to the priors. A complement model uses none (Rennie et al. 2003)."""
        counts, settings = self.statistics.document_counts, self.settings
        is_learned = settings.prior == "learned" and settings.variant != "complement"
        return counts if is_learned else np.ones(len(counts))

    @property
    def log_priors(self) -> Floats:
        log_priors: Floats = np.log(self.prior_weights / float(self.prior_weights.sum()))
        return log_priors

    def require_text_variant(self) -> TextVariant:
        if not isinstance(self.variant, TextVariant):
            raise InputError("A gaussian model reads numbers, and has no words.")
        return self.variant

    def check_usable(self) -> None:
        """Raise InputError unless the model has two classes and a feature."""
        classes = self.statistics.classes
        if len(classes) < 2:
            content = f'only the class "{classes[0]}"' if classes else "no examples"
            raise InputError(f"The training data has {content}. A model needs two classes or more.")
        self.variant.count_features()

    def check_can_add_data(self, settings: Settings) -> None:
        """Raise InputError unless statistics computed under `settings` merge with the model's."""
        if self.settings.counting_key == settings.counting_key:
            return
        old, new = (to_builtins(to_parameters(value)) for value in (self.settings, settings))
        name = next(name for name in old if old[name] != new[name])
        raise InputError(
            f"Cannot add data with `{name}` {new[name]!r:.60}: the model was fitted with "
            f"{old[name]!r:.60}. Use the same value, or train a new model."
        )

    def compute_joint(self, inputs: Inputs) -> Floats:
        """Return log P(class) + log P(row | class), as rows by classes."""
        self.check_usable()
        joint = self.variant.compute_joint(inputs, self.log_priors)
        if len(impossible_rows := np.flatnonzero(~np.isfinite(joint).any(axis=1))):
            raise self.variant.make_zero_probability_error(inputs, int(impossible_rows[0]))
        return joint

    def compute_log_posterior(self, inputs: Inputs) -> Floats:
        return normalise_logs(self.compute_joint(inputs))


def normalise_logs(joint: Floats) -> Floats:
    shifted = joint - joint.max(axis=1, keepdims=True)
    # Summed class by class, because NumPy's order of addition depends on the array's shape.
    totals = sum(np.exp(shifted).T, np.zeros(len(joint)))
    logs: Floats = shifted - np.log(totals)[:, None]
    return logs
