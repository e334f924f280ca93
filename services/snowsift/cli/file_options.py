"""This module defines the options of every command that reads files."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from snowsift.cli.session import Command, with_parameters
from snowsift.client import TableOptions

_column = partial(typer.Option, metavar="NAME", rich_help_panel="Tables of notes")


@dataclass(frozen=True)
class FileOptions:
    """A FileOptions says how to read the files that a command is given. Each field is one option."""

    manifest: Annotated[
        Path | None,
        typer.Option(
            help="A table with a column `file` or `note id`, and any of case, type, date and others."
        ),
    ] = None
    pattern: Annotated[
        str, typer.Option(help="Take details from each path, as in '{case}/{type}_{date}.*'.")
    ] = ""
    date_format: Annotated[str, typer.Option(help="How the dates are written, such as '%d/%m/%Y'.")] = ""
    text_column: Annotated[str, _column(help="The column that holds the notes, if it is not `text`.")] = ""
    id_column: Annotated[str, _column(help="The column of unique ids, or '-' to number the rows.")] = ""
    case_column: Annotated[
        str, _column(help="The column that groups notes into cases, such as a patient's id.")
    ] = ""
    type_column: Annotated[str, _column(help="The column of the notes' types, or '-' for none.")] = ""
    date_column: Annotated[str, _column(help="The column of the notes' dates, or '-' for none.")] = ""
    line_column: Annotated[
        str, _column(help="The column that numbers the rows of a note that has several, or '-' for none.")
    ] = ""
    encoding: Annotated[
        str,
        typer.Option(help="The encoding of text that is not UTF-8 or Windows-1252, such as windows-1251."),
    ] = ""
    keep_all: Annotated[
        bool, typer.Option("--keep-all", help="Keep headers, footers, page numbers and scraps.")
    ] = False

    @property
    def tables(self) -> TableOptions:
        return TableOptions(**{field.name: getattr(self, field.name) for field in fields(TableOptions)})


def with_file_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Gives a command the file options, and passes their values as its keyword argument `file_options`.

    Typer has no groups of options, so this puts the fields of FileOptions into the command's signature.
    """
    options = [
        option.replace(kind=option.KEYWORD_ONLY)
        for option in inspect.signature(FileOptions).parameters.values()
        if option.name not in without
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            file_options = FileOptions(**{option.name: arguments.pop(option.name) for option in options})
            command(**arguments, file_options=file_options)

        parameters = [
            parameter
            for own in inspect.signature(command).parameters.values()
            for parameter in (options if own.name == "file_options" else [own])
        ]
        return with_parameters(run, parameters)

    return decorate
