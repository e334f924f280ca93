"""This module carries out a batch of updates, to documents or to cases, in one transaction."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, changes
from snowsift.corpus.orm import Corpus
from snowsift.corpus_access.context import Runtime
from snowsift.errors import Aborted, InvalidArgument, NotFound
from snowsift.runtime.jobs.orm import Job
from snowsift.v1 import corpus_pb2 as pb

MAX_UPDATES = 1000
Request = TypeVar("Request", pb.BatchUpdateCasesRequest, pb.BatchUpdateDocumentsRequest)
Updates = Iterable[tuple[int, Callable[[], bool]]]
"""Each update has its index. It returns whether it changed anything, and raises only before it does."""


def start(
    runtime: Runtime,
    kind: str,
    noun: str,
    request: Request,
    updates: Callable[[Session, Corpus], Updates],
) -> Job:
    """Makes the updates. The job ends once the followers of the change log have heard of them."""
    if len(request.updates) > MAX_UPDATES:
        raise InvalidArgument(f"A call takes at most {MAX_UPDATES:,} updates.", field="updates")
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, names.corpus(request.parent, "parent"), lock=True)
        if job := runtime.jobs.find(session, corpus.name, kind, request.request_id):
            return job
        response = pb.BatchUpdateResponse()
        for index, update in updates(session, corpus):
            try:
                is_changed = update()
            except (InvalidArgument, NotFound, Aborted) as error:
                if not request.keep_going:
                    raise
                # The response is stored, and an unknown id may be that of a deleted patient.
                cause = f"There is no such {noun}." if isinstance(error, NotFound) else error.message
                response.failures.add(index=index, cause=cause)
            else:
                response.updated_count += is_changed
                response.unchanged_count += not is_changed
        response.failures.sort(key=lambda failure: failure.index)
        job = runtime.jobs.start(session, kind, corpus.name, None, request_id=request.request_id)
        runtime.jobs.finish(
            session, job, response, changes.awaited_position(session, corpus, corpus.position)
        )
        return job
