"""Keep a suite's findings between rounds."""

from collections.abc import Sequence

import numpy as np

from auditnb.arrays import Floats
from auditnb.auditing.analysis.probe_findings import FindingCache
from auditnb.auditing.scored_cases import CaseScores


class CheckedCache:
    """A `FindingCache` that is emptied if later outputs change how the earlier ones are read."""

    def __init__(self) -> None:
        self._findings: FindingCache = {}
        self._values: Floats = np.zeros((0, 0, 0))

    def get_findings(self, scores: Sequence[CaseScores]) -> FindingCache:
        """`scores` has each target's scores for all cases so far, in the order of their rounds."""
        values = np.array([(part.score, part.log_odds, part.flagged) for part in scores])
        earlier_values = values[..., : self._values.shape[-1]]
        # Whether a truncated template is informative depends on all its cases.
        if scores[0].truncated.any() or not np.array_equal(
            earlier_values, self._values, equal_nan=True
        ):
            self._findings = {}
        self._values = values
        return self._findings
