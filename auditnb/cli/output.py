"""Results go to standard output, and messages to standard error."""

import click

from auditnb.reporting.output.escaping import escape_control_characters


def print_json(record: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(record)))


def print_message(message: str) -> None:
    click.echo(escape_control_characters(message), err=True)
