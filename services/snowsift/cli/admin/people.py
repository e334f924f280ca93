"""This module defines `snowsift sign-in`, `invite` and `people`."""

from datetime import timedelta
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.admin.access import Role, Roles, where
from snowsift.cli.output import Format, print_rows, say, warn
from snowsift.cli.session import Commands, OutputFormat, Server, connect, settings
from snowsift.client import Client
from snowsift.errors import FailedPrecondition, PermissionDenied
from snowsift.presentation.rows import Row, moment, word
from snowsift.v1 import access_pb2 as pb

app = Commands(no_args_is_help=True, help="List who has access, change their roles, and remove them.")
User = Annotated[str, typer.Argument(metavar="NAME", help="The person's name.")]
InCorpus = Annotated[
    str, typer.Option("--corpus", help="The corpus in which the role holds, or - for every corpus.")
]
_COLUMNS = ("user", "roles", "sessions", "tokens", "invited_until")


def sign_in(server: Server = "") -> None:
    """Print a link that signs you, the server's owner, in to the web page once."""
    with connect(server) as client:
        if not (client.page_url() or server or settings().server):
            raise FailedPrecondition(
                "No page is served from this home. Run `snowsift serve`: it prints a link."
            )
        try:
            link = client.create_owner_link()
        except PermissionDenied:
            raise PermissionDenied(
                "Only the server's owner gets this link. Give your token on the page's sign-in screen."
            ) from None
        _print_link(client, link)


def invite(
    client: Client,
    user: User,
    role: Annotated[
        Role | None,
        typer.Option(help="The role to give. Without one, someone who has access gets a new link."),
    ] = None,
    corpus: InCorpus = "-",
    days: Annotated[int, typer.Option(min=1, max=30, help="How many days the link holds.")] = 7,
) -> None:
    """Give a colleague a role, and print a link that signs them in to the web page once."""
    invitation = client.invite(" ".join(user.split()), role, corpus, timedelta(days))
    if role:
        say(f"{invitation.user} is {role} in {where(corpus)}.")
    _print_link(client, invitation)


@app.command("list")
def list_people(client: Client, form: OutputFormat = Format.TABLE) -> None:
    """List everyone who has a role or a way to sign in."""
    rows = list(map(_row, client.people()))
    if not print_rows(rows, form, _COLUMNS):
        say("Nobody has access but you. Add someone with `snowsift invite`.")


@app.command("set-role")
def set_role(client: Client, user: User, roles: Roles, corpus: InCorpus = "-") -> None:
    """Give someone these roles in place of those that they have there."""
    person = client.set_roles(user, roles, corpus)
    say(f"{person.user} is {_roles(person)}.")


@app.command()
def remove(client: Client, user: User) -> None:
    """End all of someone's roles, tokens, sessions and links. Their answers stay."""
    client.remove_person(user)
    say(f"The access of {user} is removed.")


def _print_link(client: Client, link: pb.Token) -> None:
    print(client.link(link), flush=True)
    say(f"The link signs {link.user} in once, until {moment(link.expire_time)}.")
    if not client.page_url():
        warn("Put the web page's address before it, or set SNOWSIFT_WEB_URL to get whole links.")


def _roles(person: pb.Person) -> str:
    held = [f"{word(pb.Role, grant.role)} in {where(names.last(grant.corpus))}" for grant in person.grants]
    return ", ".join(["owner", *held] if person.is_owner else held)


def _row(person: pb.Person) -> Row:
    invited = moment(person.invitation_expire_time)
    values = person.user, _roles(person), person.session_count, person.token_count, invited
    return dict(zip(_COLUMNS, values, strict=True))
