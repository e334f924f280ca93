"""Renames and deletes a concept."""

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage import naming
from snowsift.snowball import blinding, concepts
from snowsift.snowball.answer_log import AnswerLog
from snowsift.snowball.orm import Concept, Exclusion
from snowsift.text.plurals import count
from snowsift.v1 import snowball_pb2 as pb

KIND = "delete concept"
_CHANGED = "The concept's settings have changed since you looked at it."


def rename(runtime: Runtime, request: pb.RenameConceptRequest) -> pb.Concept:
    name = names.checked_id(request.new_id, "new_id")
    with runtime.database.write() as session:
        concept = concepts.get(session, request.name, lock=True)
        if not requests.is_repeat(session, concept.name, request.request_id):
            etags.check(request.etag, concepts.etag(concept), _CHANGED)
            naming.rename(session, concept.name, name)
    return blinding.described(runtime, concept)


def delete(runtime: Runtime, request: pb.DeleteConceptRequest) -> Job:
    """Removes the concept and its answers at once. The job removes its models and withdraws its findings."""
    key = names.concept(request.name)
    with runtime.database.write() as session:
        if job := runtime.jobs.find(session, names.corpus_of(key), KIND, request.request_id):
            return job
        concept = concepts.get(session, key, lock=True)
        etags.check(request.etag, concepts.etag(concept), _CHANGED)
        if not request.force:
            answers = count(len(AnswerLog.read(session, concept).standing), "answer")
            raise FailedPrecondition(
                f"The concept {names.last(key)} has {answers}. Deleting it removes them for good, with all "
                "its models and audits. Predictions stop, and the feed withdraws its findings.",
                reason="NEEDS_FORCE",
            )
        session.execute(sa.delete(Concept).filter_by(id=concept.id))
        naming.release(session, key)
        requests.forget_requests(session, key)
        step = Step("training.delete_concept", "ingest")
        return runtime.jobs.start(session, KIND, key, step, request_id=request.request_id, cancellable=False)


def purge(run: Run) -> None:
    """Removes the concepts of a deleted corpus, with their answers, and its exclusions."""
    with run.commit() as commit:
        for table in (Concept, Exclusion):
            commit.session.execute(sa.delete(table).filter_by(corpus=run.job.corpus))
        commit.report()
