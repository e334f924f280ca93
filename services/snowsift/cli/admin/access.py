"""This module defines `snowsift token`, `role`, `whoami` and `access-log`."""

from datetime import datetime, timedelta
from enum import StrEnum
from itertools import islice
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, OutputFormat, Server, connect
from snowsift.client import Client
from snowsift.errors import InvalidArgument, NotFound
from snowsift.presentation.rows import Row, moment, word
from snowsift.runtime.access import users
from snowsift.v1 import access_pb2 as pb

token_app = Commands(no_args_is_help=True, help="Make, list and revoke API tokens.")
role_app = Commands(no_args_is_help=True, help="Grant and remove roles in a corpus.")
AnyCorpus = Annotated[str, typer.Argument(metavar="CORPUS", help="The corpus, or - for every corpus.")]
Member = Annotated[str, typer.Argument(metavar="MEMBER", help="The member, as user:NAME or group:NAME.")]
_ENTRY = ("time", "user", "action", "method", "resource", "documents", "detail", "outcome")


class Role(StrEnum):
    READER = "reader"
    REVIEWER = "reviewer"
    INGESTER = "ingester"
    ADMIN = "admin"


Roles = Annotated[list[Role], typer.Argument(help="Any of reader, reviewer, ingester and admin.")]


@token_app.command()
def create(
    client: Client,
    user: Annotated[str, typer.Argument(help="The name of a person or a system.")],
    days: Annotated[
        int | None, typer.Option(min=1, max=36500, help="How many days it holds. By default it never lapses.")
    ] = None,
) -> None:
    """Print a new token for a user or a system. It is shown only this once."""
    token = client.create_token(user, timedelta(days) if days else None)
    print(token.secret)
    say(f"Token {token.token_id} has the roles of user:{user}. Give them with `snowsift role grant`.")


@token_app.command("list")
def list_tokens(client: Client, form: OutputFormat = Format.TABLE) -> None:
    """List the API tokens, without their secrets."""
    rows = [
        {"token": token.token_id, "user": token.user, "creator": token.creator}
        | {"created": moment(token.create_time), "lapses": moment(token.expire_time)}
        | {"revoked": moment(token.revoke_time)}
        for token in client.tokens()
    ]
    if not print_rows(rows, form, ("token", "user", "creator", "created", "lapses", "revoked")):
        say("There is no token.")


@token_app.command()
def revoke(
    token: Annotated[str, typer.Argument(help="The token's id, from `snowsift token list`.")] = "",
    user: Annotated[str, typer.Option(help="Revoke all of this user's tokens and sessions.")] = "",
    server: Server = "",
) -> None:
    """Revoke a token, with the web sessions that it opened."""
    if bool(token) == bool(user):
        raise InvalidArgument("Give either a token's id or --user.")
    with connect(server) as client:
        number = client.revoke_user(user) if user else client.revoke_token(token)
    say(f"Tokens and sessions revoked: {number}.")


@role_app.command()
def grant(client: Client, corpus: AnyCorpus, member: Member, roles: Roles) -> None:
    """Give a member one or more roles."""
    for role in roles:
        client.grant(corpus, member, role)
    say(f"{member} is {' and '.join(roles)} in {where(corpus)}.")


@role_app.command()
def remove(
    client: Client,
    corpus: AnyCorpus,
    member: Member,
    role: Annotated[Role, typer.Argument(help="The role to take away.")],
) -> None:
    """Take a role away."""
    wanted = names.last(corpus), _member_key(member), role
    held = map(_grant_row, client.grants(corpus))
    if wanted not in [(row["corpus"], _member_key(row["member"]), row["role"]) for row in held]:
        raise NotFound(f"{member} was not granted {role} in {where(corpus)}. See `snowsift role list`.")
    client.remove_grant(corpus, member, role)
    say(f"The grant of {role} to {member} in {where(corpus)} is removed.")


@role_app.command("list")
def list_roles(client: Client, corpus: AnyCorpus = "-", form: OutputFormat = Format.TABLE) -> None:
    """List the roles that hold in a corpus."""
    rows = list(map(_grant_row, client.grants(corpus)))
    if not print_rows(rows, form, ("corpus", "member", "role", "creator", "created")):
        say("No role is granted.")


def whoami(client: Client, form: OutputFormat = Format.TABLE) -> None:
    """Print who the server takes you for, and your roles."""
    caller = client.caller()
    rows = [{**_grant_row(grant), "user": caller.user} for grant in caller.grants]
    if not print_rows(rows, form, ("user", "corpus", "role")):
        say(f"{caller.user} has no role yet.")


def access_log(
    client: Client,
    corpus: AnyCorpus = "-",
    user: Annotated[str, typer.Option(help="List only this user's calls.")] = "",
    action: Annotated[str, typer.Option(help="List only this action, such as read, export or delete.")] = "",
    document: Annotated[
        str, typer.Option(help="List only the calls that named or showed this document.")
    ] = "",
    since: Annotated[
        datetime | None, typer.Option(help="List only the calls from this time on, in UTC.")
    ] = None,
    limit: Annotated[int, typer.Option(min=0, help="The most entries to print, or 0 for all.")] = 100,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List who read, answered, exported, promoted or deleted what, newest first."""
    entries = client.access_log(corpus, user=user, action=action, document_id=document, since=since)
    rows = map(_entry_row, islice(entries, limit or None))
    rows = map(_shortened, rows) if form == Format.TABLE else rows
    shown = print_rows(rows, form, (*_ENTRY, "credential", "request_id"), _ENTRY)
    if limit and shown == limit:
        say(f"These are the newest {limit:,}. For all, give --limit 0.")
    elif not shown:
        say("No entry matches.")


def _member_key(member: str) -> tuple[str, str]:
    kind, _, name = member.partition(":")
    return kind, users.key(name) if kind == "user" else name


def where(corpus: str) -> str:
    return "every corpus" if corpus == "-" else corpus


def _grant_row(grant: pb.Grant) -> Row:
    return {
        "corpus": names.last(grant.corpus),
        "member": grant.member,
        "role": word(pb.Role, grant.role),
        "creator": grant.creator,
        "created": moment(grant.create_time),
    }


def _entry_row(entry: pb.AccessLogEntry) -> Row:
    same = ("user", "credential", "action", "method", "resource", "detail", "outcome", "request_id")
    own = {"time": moment(entry.time), "documents": list(entry.document_ids) or None}
    return own | {name: getattr(entry, name) for name in same}


def _shortened(row: Row) -> Row:
    """Counts an entry's documents in place of listing them, since a table has no room for hundreds."""
    documents = row["documents"] or []
    return {**row, "documents": f"{len(documents):,} documents"} if len(documents) > 2 else row
