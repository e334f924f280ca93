"""This module corrects documents' details, without their files being sent again."""

from dataclasses import asdict
from functools import partial

from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import aliases, catalog, changes, details, uploads
from snowsift.corpus.management import batches
from snowsift.corpus.orm import Corpus
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.storage.database import Database
from snowsift.v1 import corpus_pb2 as pb

KIND = "update documents"


def start(runtime: Runtime, request: pb.BatchUpdateDocumentsRequest) -> Job:
    def updates(session: Session, corpus: Corpus) -> batches.Updates:
        return enumerate(
            partial(_correct, runtime.database, session, corpus, each) for each in request.updates
        )

    return batches.start(runtime, KIND, "document", request, updates)


def _correct(database: Database, session: Session, corpus: Corpus, update: pb.DocumentUpdate) -> bool:
    document_id = names.checked_document_id(update.document_id, "updates.document_id")
    document, _ = catalog.get_unchanged_document(session, corpus, document_id, update.etag)
    if not all(key.strip() for key in update.metadata):
        raise InvalidArgument("A key of the metadata needs a name.", field="updates.metadata")
    values = {name: getattr(update, name) for name in ("case_id", "type", "date") if update.HasField(name)}
    sent, current, before = details.sent(document), details.current(document), document.corrections or {}
    for key, value in update.metadata.items():
        # A key that the document has with spaces can still be changed and removed.
        is_held = key in current.metadata or key in sent.metadata
        values[details.METADATA + (key if is_held else key.strip())] = value
    corrections = {} if update.revert else dict(before)
    for name, value in values.items():
        # A table can repeat what a document has, and that must not shut its sender out.
        if not update.revert and value.strip() == current.value(name).strip():
            continue
        corrections[name] = value.strip()
        if corrections[name] == sent.value(name):
            del corrections[name]
    if corrections == before:
        return False
    corrected = sent.corrected(corrections)
    uploads.check_details(pb.DocumentDetails(**asdict(corrected)), "updates", ["date"])
    document.corrections = corrections or None
    details.store(session, document, sent)
    if document.case_id != current.case_id:
        aliases.reopen(session, corpus.id, document.case_id)
    changes.record_document(database, session, corpus, Change.KIND_UPDATED, document)
    return True
