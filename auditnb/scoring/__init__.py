"""Any model behind one protocol."""

from auditnb.scoring.adapters.naive_bayes import NaiveBayesScorer
from auditnb.scoring.batches import concatenate_scores
from auditnb.scoring.loading import list_model_files, load_model, load_models
from auditnb.scoring.options import ModelKeywords, parse_keywords, parse_options
from auditnb.scoring.protocol import ModelInfo, Scorer, Scores
from auditnb.scoring.redaction import redact_texts
from auditnb.scoring.session import ScoringSession, count_calls, score_texts
from auditnb.scoring.targets import (
    Target,
    choose_target,
    compute_target_scores,
    is_multi_label,
    match_labels,
)

__all__ = [
    "ModelInfo",
    "ModelKeywords",
    "NaiveBayesScorer",
    "Scorer",
    "Scores",
    "ScoringSession",
    "Target",
    "choose_target",
    "compute_target_scores",
    "concatenate_scores",
    "count_calls",
    "is_multi_label",
    "list_model_files",
    "load_model",
    "load_models",
    "match_labels",
    "parse_keywords",
    "parse_options",
    "redact_texts",
    "score_texts",
]
