"""Run tasks on a Dask cluster. Dask reruns a lost worker's tasks on the others."""

import atexit
import logging
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from auditnb import __version__
from auditnb.errors import AuditnbError, ClusterError, require_extra
from auditnb.parallel.mapping import map_parallel

CONNECT_TIMEOUT = 5
NO_WORKER_TIMEOUT = 60

_clients: dict[str, Any] = {}


class Cluster:
    def __init__(self, address: str) -> None:
        self._address, self._client = address, _get_client(address)
        with self._wrap_errors():
            versions = self._client.get_versions(packages=["auditnb"])
        # Dask reads distribution metadata, which is None on both sides for a source checkout.
        accepted_versions = (__version__, versions["client"]["packages"]["auditnb"])
        for worker, environment in versions["workers"].items():
            if environment["packages"]["auditnb"] not in accepted_versions:
                raise ClusterError(f"The worker at {worker} needs auditnb {__version__} installed.")

    @property
    def worker_count(self) -> int:
        with self._wrap_errors():
            return max(len(self._client.nthreads()), 1)

    def share_value(self, value: object) -> Any:
        """Return a future for `value`. Each worker fetches it once, and it survives a lost
        worker.
        """
        return self._client.submit(_unwrap_value, _OpaqueValue(value), pure=False)

    def map_tasks[Result](
        self, function: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], max_pending: int
    ) -> Generator[Result]:
        """Yield `function(*job)` for each of `jobs`, in order."""
        stopped = Event()

        def run_task(job: tuple[Any, ...]) -> Any:
            with self._wrap_errors():
                future = self._client.submit(_call_returning_errors, function, *job, pure=False)
                try:
                    return self._wait_for_result(future, stopped)
                finally:
                    future.release()

        try:
            yield from map_parallel(run_task, jobs, max_pending, daemon=True)
        finally:
            stopped.set()

    def run_on_workers(self, function: Callable[..., object], *arguments: object) -> None:
        """Call `function` once on every worker."""
        with self._wrap_errors():
            results = self._client.run(_call_returning_errors, function, *arguments)
        for result in results.values():
            if isinstance(result, AuditnbError):
                raise result

    def _wait_for_result(self, future: Any, stopped: Event) -> Any:
        last_worker_time = time.monotonic()
        while not _poll_future(future):
            if stopped.is_set():
                raise CancelledError
            if self._client.nthreads():
                last_worker_time = time.monotonic()
            elif time.monotonic() - last_worker_time > NO_WORKER_TIMEOUT:
                raise ClusterError(
                    f"The scheduler at {self._address} has had no worker for {NO_WORKER_TIMEOUT} "
                    f"seconds. Start one with: dask worker {self._address}"
                )
        result = future.result()
        if isinstance(result, AuditnbError):
            raise result
        return result

    @contextmanager
    def _wrap_errors(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise ClusterError(
                "One task killed every worker that tried it. They may need more memory."
            ) from error
        except (CancelledError, OSError) as error:
            raise ClusterError(
                f"Lost the scheduler at {self._address}. Start it, and run again."
            ) from error


def _get_client(address: str) -> Any:
    """One connection serves the whole process: closing one during garbage collection can hang."""
    with require_extra("dask", "`scheduler`"):
        from distributed import Client
    if address not in _clients or _clients[address].status != "running":
        try:
            _clients[address] = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Give the address that "
                "`dask scheduler` printed, such as tcp://10.0.0.5:8786."
            ) from error
        atexit.register(_close_client, _clients[address])
    return _clients[address]


def _close_client(client: Any) -> None:
    # A client that is reconnecting to a lost scheduler would log a traceback at exit.
    logging.getLogger("distributed").handlers = [logging.NullHandler()]
    client.close()


def resolve_worker_path(path: Any) -> Any:
    """Make an existing path absolute, since a worker has its own working directory."""
    is_path = isinstance(path, str | os.PathLike) and os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111
    return str(Path(path).expanduser().absolute()) if is_path else path


@dataclass(frozen=True)
class _OpaqueValue:
    """Hides `value` from Dask, which searches lists and tuples for tasks."""

    value: object


def _unwrap_value(wrapped: _OpaqueValue) -> object:
    return wrapped.value


def _call_returning_errors[Result](
    function: Callable[..., Result], *arguments: Any
) -> Result | AuditnbError:
    """Dask would log a raised error with its arguments, which are users' texts."""
    try:
        return function(*arguments)
    except AuditnbError as error:
        return error


def _poll_future(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(timeout=1)
    return bool(future.done())
