"""Any program that reads one line of JSON for each text, and writes one for each output."""

import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty
from typing import Any

import msgspec
import numpy as np

from auditnb.errors import ModelError
from auditnb.files.digests import compute_digest, compute_file_digest
from auditnb.scoring.adapters.process import MAX_LINE_BYTES, LineProcess
from auditnb.scoring.batches import Batch, Batches, BatchScorer, MisalignedError
from auditnb.scoring.options import ModelOptions
from auditnb.scoring.output_parsing import parse_outputs
from auditnb.scoring.protocol import ModelInfo
from auditnb.scoring.redaction import format_short_repr, is_redacting, quote_text

_MAX_BATCH_LINES = 1024


def split_command(command: str) -> list[str]:
    try:
        # A backslash is part of a path on Windows.
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise ModelError(f"Cannot split the command into arguments: {error}.") from error


class CommandScorer(BatchScorer):
    task_size = None  # a task may have to start the program

    def __init__(self, command: str, options: ModelOptions) -> None:
        program_name, *arguments = split_command(command)
        if not (program := shutil.which(program_name)):
            raise ModelError(f'There is no program "{program_name}", or it is not executable.')
        # Windows cannot start `npx`, but can start the `npx.cmd` that `which` resolves.
        self._arguments, self._options = [program, *arguments], options
        files = list(map(Path, filter(os.path.isfile, self._arguments)))
        # Other arguments may be secrets.
        name = "cmd:" + " ".join(file.name for file in files)
        self.info = ModelInfo(name, "cmd", None, options.labels, options.multi_label)
        digests = [compute_file_digest(file) for file in files if os.access(file, os.R_OK)]
        self.cache_key = compute_digest(
            self._arguments, str(Path.cwd()), digests, options.output_settings
        )
        self._idle_process: LineProcess | None = None
        self._needs_end_of_file = os.name == "nt"  # Windows cannot poll a pipe

    def score_batches(self, texts: Sequence[str]) -> Batches:
        if self._idle_process and self._idle_process.has_output:  # surplus lines, or it has exited
            self._close_idle_process()
        process = self._idle_process or LineProcess(self._arguments, discard_stderr=is_redacting())
        self._idle_process = None
        process.write_lines(json.dumps({"text": text}).encode() + b"\n" for text in texts)
        if self._needs_end_of_file or not self.keep_alive:
            process.close_input()
        with self._kill_on_error(process):
            yield from self._read_batches(process, texts)
            if process.is_input_open:
                self._idle_process = process
            else:
                self._needs_end_of_file |= self.keep_alive
                self._check_exit(process)

    def close(self) -> None:
        self.keep_alive = False
        self._close_idle_process()

    def _close_idle_process(self) -> None:
        process, self._idle_process = self._idle_process, None
        if process:
            process.close_input()
            with self._kill_on_error(process):
                self._check_exit(process)

    def _read_batches(self, process: LineProcess, texts: Sequence[str]) -> Batches:
        start, outputs = 0, []
        for index, text in enumerate(texts):
            if line := process.read_line(self._options.timeout):
                outputs.append(self._decode_line(line, text))
            is_last = not line or index == len(texts) - 1
            if outputs and (is_last or not process.has_output or len(outputs) == _MAX_BATCH_LINES):
                stop = start + len(outputs)
                scores = parse_outputs(outputs, texts[start:stop], self._options)
                yield Batch(np.arange(start, stop), scores)
                start, outputs = stop, []
            if not line:
                process.close_input()
                detail = f" with no answer for {quote_text(text)}"
                self._check_exit_code(process, detail)
                raise MisalignedError(
                    f"{self.info.name} ended{detail}, and {len(texts) - index:,} missing in all. "
                    "It must write one line for each text, in order."
                )

    def _decode_line(self, line: bytes, text: str) -> Any:
        if len(line) > MAX_LINE_BYTES:
            raise ModelError(f"{self.info.name} wrote a line of more than the limit of 1 MB.")
        try:
            return msgspec.json.decode(line)
        except ValueError, RecursionError:
            output = format_short_repr(line.decode(errors="replace").strip())
            raise ModelError(
                f"{self.info.name} wrote {output} for {quote_text(text)}, which is not JSON. A "
                "label needs double quotes, and messages belong on standard error."
            ) from None

    def _check_exit(self, process: LineProcess) -> None:
        """Check that `process`, which has answered every text, exits with no further output."""
        if process.read_line(self._options.timeout):
            raise MisalignedError(
                f"{self.info.name} wrote more lines than there were texts. It must write one line "
                "for each text, and any message to standard error."
            )
        self._check_exit_code(process)
        process.kill()

    def _check_exit_code(self, process: LineProcess, detail: str = "") -> None:
        if exit_code := process.wait_for_exit(self._options.timeout):
            raise ModelError(f"{self.info.name} ended with exit code {exit_code}{detail}.")

    @contextmanager
    def _kill_on_error(self, process: LineProcess) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            process.kill()
            if isinstance(error, Empty | subprocess.TimeoutExpired):
                raise ModelError(
                    f"{self.info.name} wrote nothing for {self._options.timeout:g} seconds. Have "
                    "it flush each line, or raise `timeout`."
                ) from error
            raise


def load_scorer(address: str, options: ModelOptions) -> CommandScorer:
    return CommandScorer(address, options)
