"""This module asks before a deletion that cannot be undone."""

import sys
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from snowsift.cli.output import warn
from snowsift.errors import FailedPrecondition

T = TypeVar("T")
Force = Annotated[bool, typer.Option("--force", help="Delete it without asking.")]


def confirm(effects: str, force: bool) -> None:
    """Says what will be lost and what will stop, and returns only if the user agrees or gave `--force`."""
    warn(effects)
    if force:
        return
    if not sys.stdin.isatty():
        raise FailedPrecondition("Nothing was deleted. To go ahead, add --force.")
    if not typer.confirm("Delete it for good?", err=True):
        raise FailedPrecondition("Nothing was deleted.")


def confirm_if_in_use(delete: Callable[..., T], force: bool) -> T:
    """Calls `delete`. If the server wants it forced, this confirms the effects that it names, and insists."""
    try:
        return delete()
    except FailedPrecondition as error:
        if error.reason != "NEEDS_FORCE":
            raise
        confirm(error.message, force)
        return delete(force=True)
