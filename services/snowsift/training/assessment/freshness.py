"""Tells whether the corpus and the definition are still those that a figure was measured on."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.storage.database import insert_missing
from snowsift.training.orm import Audit, CorpusChange, Evaluation
from snowsift.v1 import assessment_pb2 as pb
from snowsift.v1.snowball_pb2 import Concept

_OF_DOCUMENTS = (Change.KIND_ADDED, Change.KIND_REPLACED, Change.KIND_UPDATED, Change.KIND_DELETED)


class Basis(NamedTuple):
    """A Basis is the corpus and the definition at a measurement's start.

    Both are zero where they are not known.
    """

    position: int
    """The corpus's change log was at this position."""
    definition_version: int


def basis(runtime: Runtime, concept: str) -> Basis:
    """Returns the present basis. Take it before reading any document, so that no change goes unnoticed."""
    given = runtime.labels(concept)
    position = corpus_client.log_position(runtime.peers, names.corpus_of(concept))
    return Basis(position, given.concept.definition_version)


def note_changes(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Records the last change to a document. A promotion or an answer leaves the corpus as it was."""
    if position := max((change.position for change in changes if change.kind in _OF_DOCUMENTS), default=0):
        with runtime.database.write() as session:
            insert_missing(session, CorpusChange, [{"corpus": corpus, "position": position}])
            earlier = sa.update(CorpusChange).filter_by(corpus=corpus).where(CorpusChange.position < position)
            session.execute(earlier.values(position=position))


def mark(runtime: Runtime, message: pb.Audit | pb.Evaluation, row: Audit | Evaluation, now: Concept) -> None:
    """Sets the fields of the message that say whether the row's figures are out of date."""
    last = runtime.database.get(CorpusChange, names.corpus_of(now.name))
    corpus_changed = last is not None and last.position > row.position
    definition_changed = row.definition_version != now.definition_version
    if not row.definition_version:
        message.out_of_date_cause = "It is not known what the corpus held at the time."
    elif corpus_changed and definition_changed:
        message.out_of_date_cause = "The corpus and the definition have changed since."
    elif corpus_changed or definition_changed:
        message.out_of_date_cause = f"The {'corpus' if corpus_changed else 'definition'} has changed since."
    message.definition_version = row.definition_version
    message.out_of_date = bool(message.out_of_date_cause)
