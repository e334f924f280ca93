"""This module adds to the access log the documents that a file became, which its request cannot name."""

from collections.abc import Iterable

from snowsift.runtime.access.log import AccessLog, document_of
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.database import Database
from snowsift.v1.corpus_pb2 import ImportDocumentRequest


def add(database: Database, header: ImportDocumentRequest, documents: Iterable[str]) -> None:
    """Writes a second entry under the call's request id, with the ids that are not the file's own."""
    call = calls.current()
    ids = set(map(document_of, documents)) - {header.document_id}
    # An import by queue leaves a receipt, and no entry.
    if ids and call.via == calls.VIA_CALL:
        log = AccessLog(database)
        log.add(
            ids,
            user=call.user,
            credential=call.caller.credential,
            action="import",
            method="ImportDocument",
            corpus=header.parent,
            resource=header.parent,
            detail="stored under these ids",
            outcome="OK",
            request_id=call.request_id,
        )
        log.flush()
