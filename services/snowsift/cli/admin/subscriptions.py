"""This module defines `snowsift subscription`."""

import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, CorpusName, OutputFormat
from snowsift.client import Client
from snowsift.errors import InvalidArgument, PermissionDenied, os_errors_as
from snowsift.presentation.rows import Row, moment, word
from snowsift.text.plurals import count
from snowsift.v1.subscription_pb2 import Subscription

app = Commands(no_args_is_help=True, help="Post a corpus's findings to another system as they change.")
Name = Annotated[str, typer.Argument(metavar="NAME", help="The subscription's name.")]
AuthorizationFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A file with the Authorization header's value, such as `Bearer TOKEN`."
    ),
]
_BRIEF = (
    "corpus",
    "name",
    "url",
    "state",
    "pending",
    "lag_seconds",
    "delivered",
    "retry",
    "last_error",
    "last_error_time",
)
_MORE = ("failures", "payload", "passages", "cursor", "creator", "created")


class Payload(StrEnum):
    CHANGES = "changes"
    FHIR = "fhir"


@app.command()
def create(
    client: Client,
    corpus: CorpusName,
    name: Name,
    url: Annotated[
        str,
        typer.Argument(help="Where to post. The server's SNOWSIFT_SUBSCRIPTION_HOSTS must list its host."),
    ],
    payload: Annotated[
        Payload, typer.Option(help="Post the feed's changes, or FHIR Observations of the cases.")
    ] = Payload.CHANGES,
    passages: Annotated[bool, typer.Option("--passages", help="Send the text of passages too.")] = False,
    from_now: Annotated[bool, typer.Option("--from-now", help="Send only what changes from now on.")] = False,
    paused: Annotated[bool, typer.Option("--paused", help="Send nothing until it is resumed.")] = False,
    authorization_file: AuthorizationFile = None,
) -> None:
    """Make a subscription, and print the secret that signs its requests. That is shown only this once."""
    made = client.create_subscription(
        corpus,
        name,
        url,
        payload="fhir" if payload == Payload.FHIR else "changes",
        include_passages=passages,
        authorization=_authorization(authorization_file) or "",
        from_now=from_now,
        paused=paused,
    )
    print(made.secret)
    say(f"Give the receiver this secret. {_waiting(made)}")


@app.command("list")
def list_subscriptions(
    client: Client,
    corpus: Annotated[str, typer.Argument(help="The corpus. By default, all of which you are admin.")] = "",
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the subscriptions, with their lag and their last error."""
    listed = list(client.subscriptions(corpus)) if corpus else _of_every_corpus(client)
    if not print_rows(map(_row, listed), form, (*_BRIEF, *_MORE), _BRIEF[bool(corpus) :]):
        say("There is no subscription.")


@app.command()
def edit(
    client: Client,
    corpus: CorpusName,
    name: Name,
    url: Annotated[
        str | None,
        typer.Option(help="Where to post. With another host or port, the authorization is dropped."),
    ] = None,
    authorization_file: AuthorizationFile = None,
) -> None:
    """Change a subscription's URL or its authorization. It goes on from where it was."""
    if url is None and authorization_file is None:
        raise InvalidArgument("Give --url or --authorization-file.")
    authorization = _authorization(authorization_file)
    changed = client.update_subscription(corpus, name, url=url, authorization=authorization)
    say(f"{name} is changed. {_waiting(changed)}")


@app.command()
def pause(client: Client, corpus: CorpusName, name: Name) -> None:
    """Send nothing for now. The changes wait for it, however long that takes."""
    client.update_subscription(corpus, name, paused=True)
    say(f"{name} is paused.")


@app.command()
def resume(client: Client, corpus: CorpusName, name: Name) -> None:
    """Go on after a pause, or try again at once after a failure."""
    say(f"{name} goes on. {_waiting(client.update_subscription(corpus, name, paused=False))}")


@app.command()
def restart(client: Client, corpus: CorpusName, name: Name) -> None:
    """Send everything again, as to a receiver that has lost its copy."""
    say(f"{name} starts again. {_waiting(client.restart_subscription(corpus, name))}")


@app.command()
def rotate(client: Client, corpus: CorpusName, name: Name) -> None:
    """Print a new secret. For a day, the old one signs each request too."""
    print(client.rotate_subscription_secret(corpus, name).secret)
    say("Give the receiver this secret within a day.")


@app.command()
def delete(client: Client, corpus: CorpusName, name: Name) -> None:
    """Delete a subscription. Its receiver is not told, and keeps what it has."""
    client.delete_subscription(corpus, name)
    say(f"{name} is deleted.")


def _of_every_corpus(client: Client) -> list[Subscription]:
    listed: list[Subscription] = []
    for corpus in client.corpora():
        with suppress(PermissionDenied):
            listed += client.subscriptions(corpus.name)
    return listed


def _authorization(path: Path | None) -> str | None:
    if path is None:
        return None
    with os_errors_as(InvalidArgument, str(path)):
        return path.read_text(errors="replace").strip()


def _waiting(subscription: Subscription) -> str:
    return f"Still to send: {count(subscription.pending_count, 'change')}."


def _row(each: Subscription) -> Row:
    return {
        "corpus": names.last(names.corpus_of(each.name)),
        "name": names.last(each.name),
        "url": each.url,
        "state": word(Subscription.State, each.state),
        "pending": each.pending_count,
        "lag_seconds": max(0, int(time.time()) - each.oldest_pending_time.seconds)
        if each.pending_count
        else 0,
        "delivered": moment(each.delivery_time),
        "retry": moment(each.retry_time),
        "last_error": each.last_error,
        "last_error_time": moment(each.last_error_time),
        "failures": each.failure_count,
        "payload": word(Subscription.Payload, each.payload),
        "passages": each.include_passages,
        "cursor": each.cursor,
        "creator": each.creator,
        "created": moment(each.create_time),
    }
