"""Control of the false discovery rate."""

import numpy as np

from auditnb.arrays import Floats


def compute_q_values(p: Floats, tests: int) -> Floats:
    """Benjamini and Yekutieli's (2001), which hold however the tests depend on each other.

    `tests` may exceed the number of p-values. The others count as 1.
    """
    order = np.argsort(p)
    harmonic = (1 / np.arange(1, tests + 1)).sum()
    scaled = p[order] * tests * harmonic / np.arange(1, len(p) + 1)
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q.clip(max=1)
