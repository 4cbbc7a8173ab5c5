"""The arithmetic that classifies one row, factor by factor."""

import numpy as np

from auditnb.bayes.decision import choose_classes
from auditnb.bayes.fitted_model import FittedModel, normalise_logs
from auditnb.bayes.inputs import Inputs
from auditnb.records.bayes import Explanation, Step


def explain_row(model: FittedModel, row: Inputs) -> Explanation:
    joint = model.compute_joint(row)
    steps, ignored = model.variant.explain_row(row)
    posterior = np.exp(normalise_logs(joint))
    weights = model.prior_weights
    prior_expressions = [f"{weight:.10g}/{weights.sum():.10g}" for weight in weights]
    return Explanation(
        variant=model.settings.variant,
        classes=list(model.labels),
        prior=Step("prior", 1, prior_expressions, model.log_priors.tolist()),
        steps=steps,
        ignored=ignored,
        log_sums=joint[0].tolist(),
        posterior=posterior[0].tolist(),
        prediction=model.labels[int(choose_classes(posterior, model.labels)[0])],
    )
