"""The command line: arguments in, one library call, result out."""

import atexit
import gc
import io
import re
import sys
from importlib import import_module
from typing import Any

import click

from auditnb import __version__
from auditnb.cli.options.common import StrictGroup
from auditnb.errors import AuditnbError
from auditnb.reporting.output.escaping import escape_control_characters

# Each lives in the module of its name, which imports the library only when the command runs.
COMMANDS: tuple[str, ...] = (
    "demo",
    "audit",
    "report",
    "diff",
    "discover",
    "diagnose",
    "mitigate",
    "probes",
    "train",
    "explain",
    "inspect",
    "predict",
    "evaluate",
    "split",
    "crossval",
    "compare",
)
_GC_THRESHOLD = 1_000_000


class _Commands(StrictGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"auditnb.cli.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left
        except (AuditnbError, OSError) as error:
            message = _replace_parameter_names(str(error), self._collect_option_flags(ctx))
            raise click.ClickException(escape_control_characters(message, keep="\n")) from error

    def _collect_option_flags(self, ctx: click.Context) -> dict[str, str]:
        """Map each Python parameter name to its flag. The invoked command takes precedence."""
        flags: dict[str, str] = {}
        for name in (*COMMANDS, ctx.invoked_subcommand or ""):
            command = self.get_command(ctx, name)
            for subcommand in (command, *getattr(command, "commands", {}).values()):
                for parameter in getattr(subcommand, "params", ()):
                    if isinstance(parameter, click.Option):
                        keyword = str(parameter.name).rpartition("__")[2]
                        flags[keyword] = max(parameter.opts, key=len)
        return flags


def _replace_parameter_names(message: str, flags: dict[str, str]) -> str:
    return re.sub(r"`(\w+)`", lambda match: flags.get(match[1], match[0]), message)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="auditnb")
def main() -> None:
    """Audit text classifiers for bias. Start with: auditnb demo"""
    # Commands create many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)
    # A terminal or pipe that lacks a character must not cost the result.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
