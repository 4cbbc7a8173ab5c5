"""A child process that reads and writes lines, without blocking on either pipe."""

import os
import select
import subprocess
import time
import weakref
from collections.abc import Iterable
from contextlib import suppress
from queue import Empty, Queue, ShutDown
from threading import Thread
from typing import IO

MAX_LINE_BYTES = 1 << 20
IDLE_TIMEOUT = 2.0
_MAX_QUEUED_LINES = 4096

type _InputQueue = Queue[Iterable[bytes] | None]


class LineProcess:
    """Standard input stays open between writes, unless the process waits for end of file."""

    def __init__(self, arguments: list[str], *, discard_stderr: bool) -> None:
        read_descriptor, write_descriptor = os.pipe()
        # The parent's copy of the read end shows whether the child has consumed its input.
        self._input_reader = os.fdopen(read_descriptor, "rb")
        input_writer = os.fdopen(write_descriptor, "wb")
        self._process = subprocess.Popen(
            arguments,
            stdin=self._input_reader,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if discard_stderr else None,
        )
        self.is_input_open = True
        self._input: _InputQueue = Queue()
        self._output: Queue[bytes] = Queue(_MAX_QUEUED_LINES)
        Thread(target=_write_pipe, args=(input_writer, self._input), daemon=True).start()
        Thread(target=_read_pipe, args=(self._process.stdout, self._output), daemon=True).start()
        self.kill = weakref.finalize(
            self, _kill_process, self._process, self._input_reader, self._input, self._output
        )

    @property
    def has_output(self) -> bool:
        return not self._output.empty()

    def write_lines(self, lines: Iterable[bytes]) -> None:
        self._input.put(lines)

    def close_input(self) -> None:
        self.is_input_open = False
        self._input.put(None)

    def read_line(self, timeout: float | None) -> bytes:
        """Return the next non-blank line, or b"" at end of file. Raise `Empty` after `timeout`.

        A process that has consumed its input and stays idle is sent end of file, since it may be
        reading all input first, or buffering its output.
        """
        start_time, was_consumed = time.monotonic(), False
        while self.is_input_open:
            with suppress(Empty):
                return self._output.get(timeout=min(IDLE_TIMEOUT, timeout or IDLE_TIMEOUT) / 2)
            is_consumed = not select.select([self._input_reader], [], [], 0)[0]
            if (was_consumed and is_consumed) or (
                timeout and time.monotonic() - start_time > timeout
            ):
                self.close_input()
            was_consumed = is_consumed
        return self._output.get(timeout=timeout)

    def wait_for_exit(self, timeout: float | None) -> int:
        return self._process.wait(timeout)


def _write_pipe(pipe: IO[bytes], queue: _InputQueue) -> None:
    with suppress(OSError), pipe:  # the reader reports a process that has exited
        while (lines := queue.get()) is not None:
            pipe.writelines(lines)
            pipe.flush()


def _read_pipe(pipe: IO[bytes], queue: Queue[bytes]) -> None:
    with suppress(ShutDown), pipe:
        while line := pipe.readline(MAX_LINE_BYTES + 1):
            if line.strip():
                queue.put(line)
            if len(line) > MAX_LINE_BYTES:
                break
        queue.put(b"")


def _kill_process(
    process: subprocess.Popen[bytes],
    input_reader: IO[bytes],
    input_queue: _InputQueue,
    output_queue: Queue[bytes],
) -> None:
    process.kill()
    process.wait()
    input_reader.close()
    input_queue.put(None)
    output_queue.shutdown(immediate=True)
