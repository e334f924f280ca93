"""This module defines `snowsift corpus rename` and `delete`, and the same for `concept`."""

from typing import Annotated

import typer

from snowsift import names
from snowsift.cli.confirmation import Force, confirm
from snowsift.cli.output import say
from snowsift.cli.session import ConceptName, CorpusName, Server, connect

NewName = Annotated[
    str, typer.Argument(metavar="NEW_NAME", help="Up to 63 letters, digits, '-', '_' and '.'.")
]


def rename_corpus(corpus: CorpusName, new_name: NewName, server: Server = "") -> None:
    """Rename a corpus. Its roles, finding ids and feed stay as they are."""
    with connect(server) as client:
        renamed = client.rename_corpus(corpus, new_name)
    say(f"Renamed {corpus} to {new_name}. Callers and inboxes must now say {new_name}, or {renamed.uid}.")


def delete_corpus(corpus: CorpusName, force: Force = False, server: Server = "") -> None:
    """Delete a corpus with its documents, concepts, answers and models. It says what will stop, and asks."""
    with connect(server) as client:
        etag = client.corpus(corpus).etag
        confirm(" ".join(client.corpus_deletion_effects(corpus)), force)
        client.delete_corpus(corpus, force=True, etag=etag)
    say(f"Deleted {corpus}.")


def rename_concept(name: ConceptName, new_name: NewName, server: Server = "") -> None:
    """Rename a concept. Its answers, models and finding ids stay as they are."""
    with connect(server) as client:
        renamed = client.rename_concept(name, new_name)
    say(f"Renamed {name} to {new_name}. Callers must now say {new_name}, or {renamed.uid}.")


def delete_concept(name: ConceptName, force: Force = False, server: Server = "") -> None:
    """Delete a concept with its answers and models. It says what will stop, and asks."""
    with connect(server) as client:
        concept = client.concept(name)
        confirm(" ".join(client.concept_deletion_effects(concept.name)), force)
        client.delete_concept(concept.name, force=True, etag=concept.etag)
    say(f"Deleted {names.last(concept.name)}.")
