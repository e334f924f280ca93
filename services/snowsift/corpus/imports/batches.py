"""This module imports many small texts together, with a few calls and transactions and with no task.

It takes only a file whose id is new to a corpus with static vectors, and leaves the same rows and blobs as an
import of that file alone. Every other file, and every file during an outage, is left to such an import.
"""

import hashlib
import io
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress, pairwise
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus import aliases, catalog, changes, details, problems, sentences, uploads
from snowsift.corpus.imports import admission
from snowsift.corpus.imports.revisions import ParsedRevision, new_document, new_revision
from snowsift.corpus.orm import Change, Corpus, Document, Occurrence, Revision, RevisionText, Sentence
from snowsift.corpus.sentences import Rows
from snowsift.corpus.vectors import encoders
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import is_static
from snowsift.corpus_access.reading import SegmentedFile
from snowsift.corpus_access.shards import shard_key
from snowsift.documents.containers.importing import is_small_text
from snowsift.errors import InvalidArgument, NotFound, SnowsiftError
from snowsift.internal.v1 import corpus_pb2 as store
from snowsift.internal.v1.ocr_pb2 import InspectSmallFilesRequest
from snowsift.internal.v1.segmentation_pb2 import SegmentDocumentsRequest
from snowsift.learning.features import shard_file
from snowsift.runtime.jobs import ledger
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.database import Table, batched_by_size, insert_missing
from snowsift.system.priority import giving_way, step_size
from snowsift.v1.corpus_pb2 import ImportDocumentRequest, ImportDocumentResponse
from snowsift.v1.segmentation_pb2 import SegmentResponse

KIND = "batch"
READING_SECONDS = 60
SENTENCES_AT_ONCE, DOCUMENTS_AT_ONCE = 400, 50
"""A transaction stores no more than this, since every other writer waits for it."""


@dataclass
class _File:
    request: ImportDocumentRequest
    upload: uploads.Upload
    parsed: ParsedRevision = field(init=False)
    revision: Revision = field(init=False)
    sentences: Rows = field(init=False)
    occurrences: Rows = field(init=False)
    blobs: dict[str, bytes] = field(default_factory=dict)
    job: Job | None = None


def import_new(runtime: Runtime, requests: Sequence[ImportDocumentRequest]) -> list[Job | None]:
    """Returns the job of each file that it has stored. The requests hold whole files, for one corpus."""
    files, ids, request_ids = list[_File | None](), set[str](), set[str]()
    for request in requests:
        is_first = request.document_id not in ids and request.request_id not in request_ids
        files.append(_small_text(request) if is_first else None)
        ids.add(request.document_id)
        request_ids.update(filter(None, [request.request_id]))
    if small := list(filter(None, files)):
        call, ready = calls.current(), []
        deadline = time.monotonic() + min(READING_SECONDS, (call.seconds_left() or READING_SECONDS * 2) / 2)
        with suppress(SnowsiftError), calls.serving(replace(call, via=calls.VIA_JOB, deadline=deadline)):
            corpus = encoders.settled(runtime, requests[0].parent)
            ready = _prepared(runtime, corpus, small)
        if ready:
            _store(runtime, corpus, ready)
    return [file.job if file else None for file in files]


def _small_text(request: ImportDocumentRequest) -> _File | None:
    content = request.chunk
    if request.etag or request.unreadable_cause or request.HasField("unpack"):
        return None
    with suppress(InvalidArgument):
        uploads.check(request)
        if request.size_bytes == len(content) and is_small_text(
            content, request.file_name or request.document_id
        ):
            digest = hashlib.sha256(content).hexdigest()
            return _File(request, uploads.received(request, io.BytesIO(content), digest))
    return None


def _new(session: Session, corpus: Corpus, files: Sequence[_File]) -> list[_File]:
    """Returns the files whose ids and request ids are both unused."""
    earlier = sa.select(Job.request_id).filter_by(corpus=corpus.name, kind=changes.IMPORT)
    repeats = set(
        session.scalars(earlier.where(Job.request_id.in_([each.request.request_id for each in files])))
    )
    unused = compress(files, admission.unused(session, corpus, [each.upload for each in files]))
    return [each for each in unused if each.request.request_id not in repeats]


def _prepared(runtime: Runtime, corpus: Corpus, files: Sequence[_File]) -> list[_File]:
    """Reads, segments and encodes the new files, and returns those that need nothing more."""
    encoder, *others = catalog.encoders_of(corpus)
    if others or not is_static(encoder):
        return []
    with runtime.database.read() as session:
        files = _new(session, corpus, files)
    if not (read := _read(runtime, corpus, files) if files else []):
        return []
    # Shards that a crash leaves behind are known by this job's id, as those of any import are.
    with runtime.database.write() as session:
        runtime.jobs.finish(session, job := runtime.jobs.start(session, KIND, corpus.name, None), None)
    texts = [item.text for _, _, segmented in read for item in segmented.sentences]
    features = runtime.embedder.featurize(texts, encoder)
    spans = pairwise(accumulate((len(segmented.sentences) for _, _, segmented in read), initial=0))
    for number, ((file, media_type, segmented), span) in enumerate(giving_way(zip(read, spans, strict=True))):
        file.parsed = ParsedRevision(key := f"{job.id}_{number}", media_type, segmented)
        file.revision = new_revision(file.upload, file.parsed)
        file.sentences, file.occurrences = sentences.rows_of(corpus, key, list(segmented.sentences))
        shard = shard_key(corpus.name, file.upload.document_id, key, encoder)
        file.blobs = {
            file.upload.original: file.request.chunk,
            shard: shard_file.to_bytes(features.cut(*span)),
        }
    return [file for file, _, _ in read]


def _read(runtime: Runtime, corpus: Corpus, files: Sequence[_File]) -> list[tuple[_File, str, SegmentedFile]]:
    """Returns the files that need no OCR, each with its media type and its sentences."""
    inspection, segmentation = InspectSmallFilesRequest(), SegmentDocumentsRequest(parent=corpus.name)
    for file in files:
        inspection.files.add(
            name=file.upload.file_name, content=file.request.chunk, encoding=file.upload.encoding
        )
    inspected = zip(files, runtime.peers.stored_files.InspectSmallFiles(inspection).files, strict=True)
    plain = [(file, info) for file, info in inspected if info.pages]
    for file, info in plain:
        segmentation.documents.add(pages=info.pages, keep_all=file.upload.keep_all)
    pieces = runtime.peers.batch_segmentation.SegmentDocuments(segmentation)
    return [
        (file, info.media_type, SegmentedFile(list(info.pages), _in_pieces(whole)))
        for (file, info), whole in zip(
            plain, [each for piece in pieces for each in piece.documents], strict=True
        )
    ]


def _in_pieces(whole: SegmentResponse) -> Iterable[SegmentResponse]:
    return (SegmentResponse(**{part.name: value}) for part, value in whole.ListFields())


def _store(runtime: Runtime, before: Corpus, files: Sequence[_File]) -> None:
    runtime.blobs.put_new({key: data for file in files for key, data in file.blobs.items()})
    # After any other failure a commit may have gone through, so the sweep of orphans must decide.
    with suppress(NotFound):
        groups = batched_by_size(
            files,
            lambda file: len(file.occurrences),
            step_size(SENTENCES_AT_ONCE),
            step_size(DOCUMENTS_AT_ONCE),
        )
        for some in giving_way(groups):
            with runtime.database.write() as session:
                corpus = catalog.get_corpus(session, before.name, lock=True)
                if corpus.encoders == before.encoders and (new := _new(session, corpus, some)):
                    _insert(session, corpus, new)
                    runtime.database.announce(session, changes.CHANGED)
    runtime.blobs.delete(key for file in files if not file.job for key in file.blobs)


def _insert(session: Session, corpus: Corpus, files: Sequence[_File]) -> None:
    cases = aliases.resolve_all(session, corpus.id, [file.upload.case_id for file in files])
    documents, logged, jobs, now = [], [], [], time.time()
    for file in files:
        upload, document = file.upload, new_document(corpus, file.upload)
        details.derive(
            document,
            details.Details(upload.case_id, upload.type, upload.date, upload.metadata),
            cases.__getitem__,
        )
        logged.append(
            changes.next_row(
                corpus, store.Change.KIND_ADDED, upload.document_id, (row["id"] for row in file.sentences)
            )
        )
        document.position, document.withdrawal = corpus.position, ""
        documents.append(_values(document))
        message = catalog.document_message(corpus, document, file.revision)
        response = ImportDocumentResponse(document=message, outcome=ImportDocumentResponse.OUTCOME_ADDED)
        job = ledger.new_row(changes.IMPORT, message.name, file.request.request_id)
        job |= {"state": JobState.SETTLING, "position": corpus.position, "response": ledger.packed(response)}
        job |= {"done_count": message.page_count, "total_count": message.page_count, "unit": "pages"}
        jobs.append(job | {"creator": document.updater, "create_time": now, "status_message": ""})
    document_ids = _added(session, Document, documents, Document.sender_id, Document.corpus_id == corpus.id)
    revisions = [
        _values(file.revision) | {"document_id": id_} for file, id_ in zip(files, document_ids, strict=True)
    ]
    by_revision = list(zip(_added(session, Revision, revisions, Revision.key), files, strict=True))
    texts = [
        {
            "revision_id": id_,
            "text": file.parsed.file.text,
            "paragraphs": file.parsed.file.serialized_paragraphs(),
        }
        for id_, file in by_revision
    ]
    insert_missing(session, RevisionText, texts)
    insert_missing(session, Sentence, [row for file in files for row in file.sentences])
    insert_missing(
        session,
        Occurrence,
        [row | {"revision_id": id_} for id_, file in by_revision for row in file.occurrences],
    )
    insert_missing(session, Change, logged)
    insert_missing(session, Job, jobs)
    problems.delete_each_refused(
        session, corpus, (file.upload for file in files if file.upload.case_id and not file.request.bundled)
    )
    for file, job in zip(files, jobs, strict=True):
        file.job = Job(**job)


def _values(row: Table) -> dict[str, Any]:
    return {name: value for name, value in vars(row).items() if not name.startswith("_")}


def _added(
    session: Session,
    table: type[Document | Revision],
    rows: Rows,
    key: Any,
    *where: sa.ColumnElement[bool],
) -> list[int]:
    """Inserts rows, and returns their ids. The ORM would need a statement for each on SQLite."""
    insert_missing(session, table, rows)
    keys = [row[key.name] for row in rows]
    ids: dict[str, int] = dict(session.execute(sa.select(key, table.id).where(key.in_(keys), *where)).all())
    return [ids[each] for each in keys]
