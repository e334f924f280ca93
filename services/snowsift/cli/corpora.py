"""This module defines `snowsift corpus`."""

from snowsift import names
from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.output import Format, print_rows, say
from snowsift.cli.session import Commands, CorpusName, NewName, OutputFormat
from snowsift.client import Client

app = Commands(no_args_is_help=True, help="List, rename, reindex and delete corpora.")


@app.command("list")
def list_corpora(client: Client, form: OutputFormat = Format.TABLE) -> None:
    """List the corpora."""
    rows = [
        {
            "corpus": names.last(corpus.name),
            "documents": corpus.document_count,
            "sentences": corpus.occurrence_count,
        }
        for corpus in client.corpora()
    ]
    if not print_rows(rows, form, ("corpus", "documents", "sentences")):
        say("There is no corpus yet. Make one with: snowsift ingest CORPUS PATH")


@app.command()
def reindex(client: Client, corpus: CorpusName) -> None:
    """Rebuild a corpus's search index from the database, and any damaged or missing shard."""
    client.rebuild_index(corpus)
    say(f"The index of {corpus} is rebuilt.")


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
