"""A parallel map that consumes its input lazily, so that memory use is bounded."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import chain, islice
from threading import Thread, current_thread
from typing import Any

import pyarrow as pa

_MAX_CPU_THREADS = 8
_THREAD_PREFIX = "auditnb-worker"


def map_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    worker_count: int,
    *,
    ordered: bool = True,
    daemon: bool = False,
) -> Generator[Result]:
    """Apply `function` to `items` on `worker_count` threads, in the caller's context.

    Args:
        ordered: Yield in input order. Otherwise yield in completion order, and start an item
            only after an earlier result is consumed.
        daemon: Do not wait for running calls after an error or Ctrl-C. For blocking I/O.
    """
    context = copy_context()

    def call_in_context(item: Item) -> Result:
        return context.copy().run(function, item)

    executor = DaemonExecutor() if daemon else ThreadPoolExecutor(worker_count, _THREAD_PREFIX)
    with executor:
        if ordered:
            # `Executor.map` runs one item beyond `buffersize`, and daemon threads have no queue.
            buffer_size = worker_count - 1 if daemon else 2 * worker_count
            if buffer_size:
                yield from executor.map(call_in_context, items, buffersize=buffer_size)
                return
        futures = (executor.submit(call_in_context, item) for item in items)
        pending = set(islice(futures, worker_count))
        while pending:
            done, pending = wait(pending, return_when=FIRST_COMPLETED)
            # Results come before errors, so that the caller can save them.
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield future.result()
            pending.update(islice(futures, len(done)))


def map_in_order[Block, Result](
    function: Callable[[Block], Result], blocks: Iterable[Block]
) -> Iterator[Result]:
    """Map an Arrow or NumPy `function`, which releases the GIL, over `blocks` on all cores.

    A nested call runs serially, since the cores are already in use.
    """
    remaining = iter(blocks)
    first_blocks = list(islice(remaining, 2))
    blocks = chain(first_blocks, remaining)
    if len(first_blocks) < 2 or current_thread().name.startswith(_THREAD_PREFIX):
        yield from map(function, blocks)
    else:
        yield from map_parallel(function, blocks, min(pa.cpu_count(), _MAX_CPU_THREADS))


class DaemonExecutor(Executor):
    """One daemon thread for each call. The interpreter joins `ThreadPoolExecutor`'s at exit."""

    def submit[Result](
        self, function: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()

        def run_call() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        Thread(target=run_call, daemon=True).start()
        return future
