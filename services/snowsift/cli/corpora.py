"""This module defines `snowsift corpus`."""

from typing import Annotated, Literal

import typer

from snowsift import names
from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, CorpusName, NewName, OutputFormat
from snowsift.client import Client

app = Commands(no_args_is_help=True, help="List, rename, reindex, encode and delete corpora.")


@app.command("list")
def list_corpora(client: Client, form: OutputFormat = Format.TABLE) -> None:
    """List the corpora."""
    rows = [
        {
            "corpus": names.last(corpus.name),
            "documents": corpus.document_count,
            "unreadable": corpus.unreadable_count,
            "sentences": corpus.occurrence_count,
            "encoders": ", ".join(each.model for each in corpus.encoders),
        }
        for corpus in client.corpora()
    ]
    columns = ("corpus", "documents", "sentences", "encoders", "unreadable")
    if not print_rows(rows, form, columns, ("corpus", "documents", "unreadable", "sentences", "encoders")):
        say("There is no corpus yet. Make one with: snowsift ingest CORPUS PATH")


@app.command()
def reindex(client: Client, corpus: CorpusName) -> None:
    """Rebuild a corpus's search index from the database, and any damaged or missing shard."""
    client.rebuild_index(corpus)
    say(f"The index of {corpus} is rebuilt.")


@app.command()
def encode(
    client: Client,
    corpus: CorpusName,
    encoder: Annotated[
        Literal["static", "transformer"], typer.Argument(help="The form of the server's encoder.")
    ],
    drop_others: Annotated[
        bool, typer.Option("--drop-others", help="Delete the other encoders' vectors, and make no more.")
    ] = False,
) -> None:
    """Move a corpus to another encoder. It stays in use, and its models go on scoring as before."""
    own, *others = (
        each.model for each in client.encode_corpus(corpus, encoder, drop_others=drop_others).encoders
    )
    say(f"Reviews and trainings in {corpus} now use {own}.")
    if others:
        say(f"Imports still run {' and '.join(others)} too. To stop that, add --drop-others.")


@app.command()
def rename(client: Client, corpus: CorpusName, new_name: NewName) -> None:
    """Rename a corpus. Its roles, finding ids and feed stay as they are."""
    renamed = client.rename_corpus(corpus, new_name)
    say(f"Renamed {corpus} to {new_name}. Callers and inboxes must now say {new_name}, or {renamed.uid}.")


@app.command()
def delete(client: Client, corpus: CorpusName, force: Force = False) -> None:
    """Delete a corpus with its documents, concepts, answers and models. It says what will stop, and asks."""
    etag = client.corpus(corpus).etag
    confirm(effects := " ".join(client.corpus_deletion_effects(corpus)), force)
    client.delete_corpus(corpus, force=True, etag=etag, effects="" if force else effects)
    say(f"Deleted {corpus}.")
