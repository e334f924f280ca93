"""Asks before a deletion that cannot be undone."""

import sys
from typing import Annotated

import typer

from snowsift.cli.output import say
from snowsift.errors import FailedPrecondition

Force = Annotated[bool, typer.Option("--force", help="Delete it without asking.")]


def confirm(effects: str, force: bool) -> None:
    """Says what will be lost and what will stop, and returns only if the user agrees or gave `--force`."""
    say(effects, "yellow")
    if force:
        return
    if not sys.stdin.isatty():
        raise FailedPrecondition("Nothing was deleted. To go ahead, add --force.")
    if not typer.confirm("Delete it for good?", err=True):
        raise FailedPrecondition("Nothing was deleted.")
