import click
import pytest

from auditnb.cli import main


def list_single_valued_options(group=main, path=()):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        if isinstance(command, click.Group):
            yield from list_single_valued_options(command, (*path, name))
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                yield (*path, name), option


def test_no_command_drops_a_repeated_option(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = list(list_single_valued_options())
    assert len(options) > 100
    for command, option in options:
        values = ["1"] * option.nargs
        result = cli(*command, option.opts[0], *values, option.opts[-1], *values, code=2)
        assert "takes one value, but was given 2 times" in result.stderr


@pytest.mark.parametrize("second", ["1=neutral", "1"])
def test_a_conflicting_or_incomplete_pair_is_a_usage_error(cli, second):
    arguments = ["--label-map", "1=abusive", "--label-map", second]
    assert "--label-map" in cli("probes", "import", "a", "-o", "b", *arguments, code=2).stderr


def test_help_separates_a_commands_own_options_from_those_of_its_model(cli):
    sections = cli("audit", "--help").stdout.split("\n\n")[-3:]
    assert [section.partition("\n")[0] for section in sections] == [
        "Options:",
        "Model options:",
        "Options for a URL or a chat model:",
    ]
    for flag, section in zip(("--gate", "--device", "--retries"), sections, strict=True):
        assert flag in section


@pytest.mark.parametrize("group", [[], ["probes"]])
def test_no_summary_of_a_command_is_cut_off(cli, group):
    assert "..." not in cli(*group, "--help").stdout.partition("Commands:")[2]
