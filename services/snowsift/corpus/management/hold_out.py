"""This module holds documents out of search, review and training, and releases them."""

from snowsift import names
from snowsift.corpus import catalog, changes, sentences
from snowsift.corpus.orm import Revision
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.jobs.orm import Job
from snowsift.v1.corpus_pb2 import HoldOutDocumentsRequest

MAX_DOCUMENTS = 1000
KIND = "hold out"


def start(runtime: Runtime, request: HoldOutDocumentsRequest) -> Job:
    if len(request.document_ids) > MAX_DOCUMENTS:
        raise InvalidArgument(f"A call takes at most {MAX_DOCUMENTS:,} documents.", field="document_ids")
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, names.corpus(request.parent, "parent"), lock=True)
        if job := runtime.jobs.find(session, corpus.name, KIND, request.request_id):
            return job
        for document_id in dict.fromkeys(request.document_ids):
            checked = names.checked_document_id(document_id, "document_ids")
            etag = request.etags.get(checked, "")
            document, revision = catalog.get_unchanged_document(session, corpus, checked, etag)
            if document.held_out == request.release:
                ids = sentences.ids_in(session, Revision.id == revision.id) if revision else set()
                document.held_out = not request.release
                changes.record_document(runtime.database, session, corpus, Change.KIND_UPDATED, document, ids)
        job = runtime.jobs.start(session, KIND, corpus.name, None, request_id=request.request_id)
        awaited = changes.awaited_position(session, corpus, corpus.position)
        runtime.jobs.finish(session, job, None, after=awaited)
        return job
