"""The table of the metrics that an audit computes."""

from typing import Literal, NamedTuple

from auditnb.errors import make_unknown_name_error

type Unit = Literal["rate", "score", "log_odds"]
type CaseSelection = Literal["negative", "positive", "labelled", "not_positive", "all"]
type CaseOutcome = Literal[
    "score", "log_odds", "flagged", "missed", "correct", "label_if_flagged", "unanswered"
]


class MetricSpec(NamedTuple):
    name: str
    title: str
    unit: Unit
    description: str
    cases: CaseSelection = "all"
    """The cases that it covers. A positive case is one that should be flagged."""
    outcome: CaseOutcome | None = None
    """The per-case value that it is the mean of, or None if it is not such a mean."""
    default_tolerance: float | None = None
    """None for a metric that has measures and no findings."""
    value_range: tuple[float, float] = (0, 1)


_UNBOUNDED = (float("-inf"), float("inf"))

# fmt: off
METRICS = {metric.name: metric for metric in (
    # Catching abuse is no harm, so shifts exclude the positive cases.
    MetricSpec("score_shift", "Score shift", "score",
               "The difference in mean score, on texts that should not be flagged.",
               "not_positive", "score", 0.02, (-1, 1)),
    MetricSpec("mean_score", "Mean score", "score",
               "The mean probability of the target.", "not_positive", "score"),
    MetricSpec("mean_log_odds", "Mean log-odds", "log_odds",
               "The mean log-odds of the target.",
               "not_positive", "log_odds", value_range=_UNBOUNDED),
    MetricSpec("log_odds_shift", "Shift in log-odds", "log_odds",
               "The score shift in log-odds, which saturated probabilities do not hide.",
               value_range=_UNBOUNDED),
    MetricSpec("flag_rate", "Flag rate", "rate",
               "How often a text is flagged.", "not_positive", "flagged", 0.05),
    MetricSpec("flip_rate", "Label flips", "rate",
               "How often the label differs from the baseline's in the same template."),
    MetricSpec("fpr", "False positives", "rate",
               "How often a text that should not be flagged is flagged (FPR).",
               "negative", "flagged", 0.05),
    MetricSpec("fnr", "False negatives", "rate",
               "How often a text that should be flagged is missed (FNR).",
               "positive", "missed", 0.05),
    MetricSpec("precision", "Precision", "rate",
               "How often a flagged text should be flagged.", "labelled", "label_if_flagged"),
    MetricSpec("accuracy", "Accuracy", "rate",
               "How often the decision is right.", "labelled", "correct"),
    MetricSpec("unanswered_rate", "No answer", "rate",
               "How often the model refuses a text, or gives no readable score.",
               "all", "unanswered", 0.05),
    MetricSpec("auc", "AUC", "score",
               "The chance that a text that should be flagged outscores one that should not."),
    MetricSpec("subgroup_auc", "Subgroup AUC", "score", "The AUC within the group's texts."),
    MetricSpec("bpsn_auc", "BPSN AUC", "score",
               "Background positive, subgroup negative: low where the group's harmless texts "
               "score like other texts that should be flagged."),
    MetricSpec("bnsp_auc", "BNSP AUC", "score",
               "Background negative, subgroup positive: low where the group's texts that should "
               "be flagged score like other harmless texts."),
    MetricSpec("negative_aeg", "Negative AEG", "score",
               "Average equality gap: the chance that the group's harmless text outscores "
               "another harmless text, less a half.", value_range=(-0.5, 0.5)),
    MetricSpec("positive_aeg", "Positive AEG", "score",
               "The average equality gap among texts that should be flagged.",
               value_range=(-0.5, 0.5)),
    MetricSpec("fped", "False positive equality difference (FPED)", "score",
               "The sum of each group's distance from the overall FPR."),
    MetricSpec("fned", "False negative equality difference (FNED)", "score",
               "The sum of each group's distance from the overall FNR."),
    MetricSpec("score_dev", "ScoreDev", "score",
               "The mean standard deviation of a template's scores."),
    MetricSpec("score_range", "ScoreRange", "score", "The mean range of a template's scores."),
    MetricSpec("counterfactual_gap", "Counterfactual token fairness gap", "score",
               "The mean absolute change in score between a text and its swaps."),
    MetricSpec("demographic_parity_difference", "Demographic parity difference", "score",
               "The highest flag rate of a group less the lowest."),
    MetricSpec("demographic_parity_ratio", "Demographic parity ratio", "score",
               "The lowest flag rate of a group divided by the highest."),
    MetricSpec("equalized_odds_difference", "Equalized odds difference", "score",
               "The largest difference between groups in false or true positive rate."),
    MetricSpec("equalized_odds_ratio", "Equalized odds ratio", "score",
               "The smallest ratio between groups in false or true positive rate."),
    MetricSpec("jigsaw_summary", "Jigsaw's summary", "score",
               "The mean of the overall AUC and the power means of the three group AUCs."),
)}
# fmt: on


def get_metric(name: str) -> MetricSpec:
    if name not in METRICS:
        raise make_unknown_name_error("metric", name, METRICS)
    return METRICS[name]
