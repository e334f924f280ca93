"""This module adds to the access log what no request names: imports by queue, and what a file became."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from snowsift import names
from snowsift.runtime.access.log import AccessLog, document_of, entry
from snowsift.runtime.access.orm import AccessRecord
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.database import Database, insert_missing
from snowsift.v1.corpus_pb2 import ImportDocumentRequest

QUEUE = "queue"
"""A sender on the intake queue has this in place of a credential."""


def add_queued(
    session: Session, corpus: str, inbox: str, document_id: str, message_id: str, outcome: str = "OK"
) -> None:
    """Writes an intake message's entry in the transaction that stores its receipt, or parks it."""
    row = entry(
        [document_id],
        user=f"inbox {inbox}",
        credential=QUEUE,
        action="import",
        method="Intake",
        corpus=corpus,
        resource=names.document(corpus, document_id) if corpus and document_id else corpus,
        detail=f"message {message_id}",
        outcome=outcome,
        request_id=calls.current().request_id,
    )
    insert_missing(session, AccessRecord, [row])


def add(database: Database, header: ImportDocumentRequest, documents: Iterable[str]) -> None:
    """Writes a second entry under the call's request id, with the ids that are not the file's own."""
    call = calls.current()
    ids = set(map(document_of, documents)) - {header.document_id}
    if ids:
        log = AccessLog(database)
        log.add(
            ids,
            user=call.user,
            credential=call.caller.credential if call.via == calls.VIA_CALL else QUEUE,
            action="import",
            method="ImportDocument",
            corpus=header.parent,
            resource=header.parent,
            detail="stored under these ids",
            outcome="OK",
            request_id=call.request_id,
        )
        log.flush()
