"""This module serves BatchImportDocuments."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus import catalog, changes
from snowsift.corpus.imports import batches, bundles
from snowsift.corpus_access.context import Runtime
from snowsift.documents.containers.importing import is_small_text
from snowsift.errors import Aborted, AlreadyExists, InvalidArgument, SnowsiftError
from snowsift.runtime.jobs.ledger import JOB_ENDED
from snowsift.runtime.jobs.operations import MAX_WAIT_SECONDS, operation
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.storage.database import batched_by_size
from snowsift.v1 import corpus_pb2 as pb

MAX_FILES = 500
_BYTES_AT_ONCE = 512 * 1024


def serve(runtime: Runtime, request: pb.BatchImportDocumentsRequest) -> pb.BatchImportDocumentsResponse:
    corpus = names.corpus(request.parent, "parent")
    if len(request.requests) > MAX_FILES:
        raise InvalidArgument(f"A call takes up to {MAX_FILES} files.", field="requests")
    if any(each.parent not in ("", corpus) for each in request.requests):
        raise InvalidArgument("All files of a call must be for its own corpus.", field="requests.parent")
    with runtime.database.read() as session:
        catalog.get_corpus(session, corpus)
    for each in request.requests:
        each.parent = corpus
    results = list(_started(runtime, request.requests))
    seconds = min(
        request.wait.ToTimedelta().total_seconds(),
        MAX_WAIT_SECONDS,
        (calls.current().seconds_left() or 0) / 2,
    )
    if seconds > 0:
        _wait(runtime, corpus, [job for job in results if isinstance(job, Job)], time.monotonic() + seconds)
    response = pb.BatchImportDocumentsResponse()
    for result in results:
        if isinstance(result, Job):
            response.results.add(operation=operation(result))
        else:
            response.results.add(refusal=statuses.to_status(result))
    return response


def _started(runtime: Runtime, requests: Sequence[pb.ImportDocumentRequest]) -> Iterator[Job | SnowsiftError]:
    """Starts the imports in order, since a message or an archive may hold the same id as another file."""
    for is_small, run in groupby(requests, _is_small):
        for some in batched_by_size(run, lambda each: len(each.chunk), _BYTES_AT_ONCE):
            jobs = batches.import_new(runtime, some) if is_small else [None] * len(some)
            for request, job in zip(some, jobs, strict=True):
                content, request.chunk = request.chunk, b""
                try:
                    yield job or bundles.accept(runtime, request, [content])
                except (InvalidArgument, AlreadyExists, Aborted) as error:
                    yield error


def _is_small(request: pb.ImportDocumentRequest) -> bool:
    try:
        return not request.HasField("unpack") and is_small_text(
            request.chunk, request.file_name or request.document_id
        )
    except InvalidArgument:
        return False


def _wait(runtime: Runtime, corpus: str, jobs: Sequence[Job], end: float) -> None:
    """Waits for the imports that only the change log's followers hold up, and marks those that have ended."""
    settling = [job for job in jobs if job.state == JobState.SETTLING and job.kind == changes.IMPORT]
    if settling:
        last = max(settling, key=lambda job: job.position or 0)
        ending = sa.select(Job.end_time).filter_by(id=last.id, corpus=corpus)
        ended = runtime.database.watch(
            JOB_ENDED, lambda: runtime.database.scalar(ending), lambda: time.monotonic() < end
        )
        for job in settling if ended else ():
            job.state, job.end_time = JobState.DONE, ended
