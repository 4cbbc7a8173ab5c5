from contextvars import ContextVar
from itertools import count, islice
from threading import Barrier

import pytest

from auditnb.parallel import map_in_order, map_parallel

MODES = pytest.mark.parametrize("ordered", [True, False])
THREADS = pytest.mark.parametrize("daemon", [True, False])


@MODES
@THREADS
def test_calls_run_concurrently_in_the_callers_context(ordered, daemon):
    factor, barrier = ContextVar("factor"), Barrier(3, timeout=30)
    factor.set(10)

    def multiply(number):
        barrier.wait()
        return number * factor.get()

    results = list(map_parallel(multiply, range(9), 3, ordered=ordered, daemon=daemon))
    assert (results if ordered else sorted(results)) == list(range(0, 90, 10))


@MODES
@THREADS
@pytest.mark.parametrize("worker_count", [1, 3])
def test_input_is_consumed_lazily(ordered, daemon, worker_count):
    items = count()
    results = map_parallel(str, items, worker_count, ordered=ordered, daemon=daemon)
    assert len(list(islice(results, 5))) == 5
    assert next(items) <= 5 + 2 * worker_count


@MODES
@THREADS
def test_errors_propagate(ordered, daemon):
    with pytest.raises(ValueError, match="'x'"):
        list(map_parallel(int, "12x4", 2, ordered=ordered, daemon=daemon))


def test_nested_maps_keep_their_order():
    sums = map_in_order(lambda stop: sum(map_in_order(abs, range(stop))), range(20))
    assert list(sums) == [sum(range(stop)) for stop in range(20)]
