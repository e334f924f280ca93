import typer

from snowsift.cli.main import app


def without_help(command, path):
    if not command.help:
        yield path
    yield from (f"{path} {parameter.name}" for parameter in command.params if not parameter.help)
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from without_help(subcommand, f"{path} {name}")


def test_every_command_argument_and_option_has_a_help_text():
    assert list(without_help(typer.main.get_command(app), "snowsift")) == []
