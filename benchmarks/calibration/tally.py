"""Count each method's errors."""

from collections import defaultdict

import numpy as np

# Where a bound equals the true value, rounding must not count as an error.
EPSILON = 1e-9


class Tally:
    def __init__(self):
        self._events = defaultdict(list)

    def add_events(self, error, method, occurred):
        self._events[error, method].extend(np.atleast_1d(occurred))

    def compute_shares(self):
        return {key: float(np.mean(events)) for key, events in self._events.items() if events}
