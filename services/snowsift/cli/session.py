"""This module defines the options that many commands share, and the client that they lead to."""

import inspect
import logging
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from snowsift.cli.output import Bars, Format, say
from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.runtime.settings import Settings
from snowsift.runtime.telemetry import logs

Command = Callable[..., None]
Server = Annotated[
    str, typer.Option("--server", metavar="HOST:PORT", help="Use this server, and not the embedded store.")
]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the rows.")]
CorpusName = Annotated[str, typer.Argument(metavar="CORPUS", help="The corpus's name.")]
NewName = Annotated[
    str, typer.Argument(metavar="NEW_NAME", help="Up to 63 letters, digits, '-', '_' and '.'.")
]
ConceptName = Annotated[str, typer.Argument(metavar="NAME", help="The concept's name, or CORPUS/CONCEPT.")]


class Commands(typer.Typer):
    """Commands are a group in which a command that takes a `client` gets the option --server in its place.

    A command that must check its input before a store is opened takes `server`, and calls `connect` itself.
    """

    def command(self, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
        register = super().command(*arguments, **options)
        return lambda command: register(_connecting(command))


def _connecting(command: Command) -> Command:
    parameters = dict(inspect.signature(command).parameters)
    if not parameters.pop("client", None):
        return command

    @wraps(command)
    def run(server: str, **arguments: Any) -> None:
        with connect(server) as client:
            command(client, **arguments)

    option = inspect.Parameter("server", inspect.Parameter.KEYWORD_ONLY, default="", annotation=Server)
    return with_parameters(run, [*parameters.values(), option])


def with_parameters(command: Command, parameters: Sequence[inspect.Parameter]) -> Command:
    """Makes Typer take a command's arguments and options from `parameters`."""
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return command


@cache
def settings() -> Settings:
    return Settings.load()


def own_command() -> str:
    """Returns the command as the user would type it again."""
    return shlex.quote(sys.argv[0] if Path(sys.argv[0]).name == "snowsift" else "snowsift")


def tell(message: str, level: int = logging.INFO) -> None:
    """Prints a server's message about itself. Where the log is JSON, it is a line there at any level."""
    if logs.is_json():
        logging.getLogger("snowsift").handle(logging.LogRecord("snowsift", level, "", 0, message, (), None))
    else:
        say(message, "red" if level >= logging.ERROR else "")


@contextmanager
def connect(server: str, bars: Bars | None = None, given: Settings | None = None) -> Iterator[Client]:
    """Gives a client whose waits show on `bars`, or else on bars of their own."""
    given = given or settings()
    bars = bars or Bars()
    with ExitStack() as stack:
        address = server or given.server or stack.enter_context(closing(Embedded(given))).locate
        with bars, Client(address, progress=bars.operation) as client:
            yield client
