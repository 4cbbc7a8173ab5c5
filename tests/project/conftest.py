import click
import pytest

from auditnb.cli import main


def walk_commands(group, parent_names=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield " ".join((*parent_names, name)), command
        if isinstance(command, click.Group):
            yield from walk_commands(command, (*parent_names, name))


@pytest.fixture(scope="session")
def cli_commands():
    """Every command by its full name, such as "probes list"."""
    return dict(walk_commands(main))


@pytest.fixture(scope="session")
def cli_options(cli_commands):
    """The option flags of each command."""
    return {
        name: {flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"}
        for name, command in cli_commands.items()
    }
