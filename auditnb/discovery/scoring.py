"""Score texts for one target, within a budget of model calls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats
from auditnb.auditing.planning.targets import has_hard_labels
from auditnb.auditing.policy import Policy
from auditnb.auditing.score_store import ScoreStore
from auditnb.errors import InputError
from auditnb.scoring import Scorer, Scores, Target, compute_target_scores, is_multi_label
from auditnb.scoring.decisions import flag_texts
from auditnb.scoring.targets import resolve_target

SCORE, LOG_ODDS, FLAGGED = range(3)
"""The last axis of an array of outcomes."""


@dataclass
class TargetScorer:
    scorer: Scorer
    policy: Policy
    file_labels: Sequence[str]
    budget: int

    def __post_init__(self) -> None:
        self.store = ScoreStore(self.scorer)

    @property
    def remaining_calls(self) -> int:
        return self.budget - self.store.size

    def resolve_target(self) -> tuple[Target, list[str]]:
        """Return the target, and the positive ones of `file_labels`."""
        scores, policy = self.store.scores, self.policy
        return resolve_target(
            scores.labels,
            self._is_multi_label(scores),
            self.file_labels,
            target=policy.target,
            task=policy.task,
            label_map=policy.label_map,
        )

    def score_texts(self, texts: Sequence[str]) -> Floats:
        """Return texts by outcomes. The row of an unanswered text is NaN."""
        rows = self.store.score_texts(texts)
        scores = self.store.scores
        outcomes = np.zeros((len(scores.truncated), 3))
        try:
            target = self.resolve_target()[0]
        except InputError:
            # Hard labels show only those that were returned, which may not yet include the target.
            if not has_hard_labels(scores):
                raise
        else:
            multi_label = self._is_multi_label(scores)
            thresholds = self.policy.score_threshold, self.scorer.info.threshold
            outcomes[:, :FLAGGED] = np.transpose(compute_target_scores(scores, target, multi_label))
            outcomes[:, FLAGGED] = flag_texts(scores, target, multi_label, *thresholds)
        outcomes[np.isnan(scores.probabilities[:, 0])] = np.nan
        return outcomes[rows]

    def _is_multi_label(self, scores: Scores) -> bool:
        return self.scorer.info.multi_label or is_multi_label(scores)
