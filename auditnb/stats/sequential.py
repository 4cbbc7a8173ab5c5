"""Share the error rates between rounds whose sizes are fixed in advance.

A bound is reported for whichever round a group stopped at. By the union bound it holds under any
stopping rule, since the shares of all rounds sum to 1.
"""

from collections.abc import Sequence

import numpy as np

from auditnb.arrays import Floats, Ints

# Small gaps fail only in the last round, and most findings pass in the third.
FAIL_SHARES = (0.05, 0.15, 0.2, 0.2, 0.4)
PASS_SHARES = (0.02, 0.08, 0.4, 0.25, 0.25)
PASS_ROUND = 2


def get_round_shares(round_sizes: Sequence[int], counts: Ints, shares: Sequence[float]) -> Floats:
    """Return the share of the error rate for each of `counts`, a number of scored templates."""
    if len(round_sizes) < 2:
        return np.ones(len(counts))
    matched: Floats = np.equal(counts[:, None], round_sizes) @ np.array(shares)
    return matched.clip(min=min(shares))


def select_middle_half(order: Ints) -> Ints:
    """Return the middle half of `order`, along its last axis. Of three, that is the median."""
    size = order.shape[-1]
    trim = min((size + 2) // 4, (size - 1) // 2)
    return order[..., trim : size - trim]
