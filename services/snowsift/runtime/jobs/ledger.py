"""Starts and ends jobs. Every change to a job or its tasks is made under a lock on the job's row."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa
from google.protobuf import any_pb2
from google.protobuf.message import Message
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import Cancelled, SnowsiftError
from snowsift.runtime.jobs.orm import Job, JobState, Task, TaskState
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.rpc.requests import checked_request_id
from snowsift.runtime.storage.database import Database, after_commit, insert_missing

JOB_ENDED = "job ended"
DELETION = "delete"
"""A job whose kind starts with this ends only once the database has purged what was deleted."""
# Built once, since building takes longer than running them.
_OF_REQUEST = sa.select(Job).filter_by(
    **{name: sa.bindparam(name) for name in ("corpus", "kind", "request_id")}
)
_OF_KEY = sa.select(Job).filter_by(key=sa.bindparam("key"))
JOB_OF_ID = sa.select(Job).filter_by(id=sa.bindparam("job"))
_DROP_TASKS = (
    sa.delete(Task).filter_by(job_id=sa.bindparam("job")).execution_options(synchronize_session=False)
)
_SETTLE = (
    sa.update(Job)
    .filter_by(corpus=sa.bindparam("name"), state=JobState.SETTLING)
    .where(Job.position <= sa.bindparam("passed"))
    .execution_options(synchronize_session=False)
)
_SETTLE_DELETIONS = (
    _SETTLE.where(Job.kind.startswith(DELETION)).values(state=JobState.PURGING).returning(Job.id)
)
_SETTLE_OTHERS = _SETTLE.values(state=JobState.DONE, end_time=sa.bindparam("now"))


@dataclass(frozen=True)
class Step:
    """A Step is a task to be run. `kind` names its function, and `arguments` hold ids and never text."""

    kind: str
    queue: str
    arguments: dict[str, Any] = field(default_factory=dict)
    key: str = ""
    """The key tells apart the steps of one kind within a job."""


def new_id() -> str:
    """Returns a unique id that sorts by time."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def time_of(id_: str) -> float:
    return int(id_[:14], 16) / 1e6


def first_id_at(seconds: float) -> str:
    """Returns what sorts after the ids of all earlier times, and before the others."""
    return f"{int(seconds * 1e6):014x}"


def packed(response: Message) -> bytes:
    """Returns a job's response as its row holds it."""
    envelope = any_pb2.Any()
    envelope.Pack(response)
    return envelope.SerializeToString()


def new_row(kind: str, target: str, request_id: str) -> dict[str, Any]:
    """Returns what a new job's row holds whatever its state."""
    call = calls.current()
    return {
        "id": new_id(),
        "corpus": names.corpus_of(target),
        "kind": kind,
        "target": target,
        "request_id": checked_request_id(request_id),
        "lineage": {calls.REQUEST_HEADER: call.request_id, calls.TRACE_HEADER: call.traceparent},
    }


class Jobs:
    def __init__(self, database: Database, send: Callable[[str, str], None], lease_seconds: float) -> None:
        """`send(queue, task_id)` asks for a run. It may lose the request, since the sweeper asks again."""
        self.database = database
        self.send = send
        self.lease_seconds = lease_seconds
        self.purge_due = threading.Event()
        """This event wakes this process's sweeper."""

    def find(self, session: Session, corpus: str, kind: str, request_id: str, key: str = "") -> Job | None:
        """Returns the job that this request started before, or else the running one with this key."""
        job = None
        if checked_request_id(request_id):
            job = session.scalar(_OF_REQUEST, {"corpus": corpus, "kind": kind, "request_id": request_id})
        return job or (session.scalar(_OF_KEY, {"key": key}) if key else None)

    def start(
        self,
        session: Session,
        kind: str,
        target: str,
        first: Step | None,
        *,
        request_id: str = "",
        key: str = "",
        clean_up: Step | None = None,
        cancellable: bool = True,
    ) -> Job:
        """Records a job in its target's corpus, unless `find` has one.

        `clean_up` runs if the job fails or is cancelled.
        """
        corpus = names.corpus_of(target)
        row = new_row(kind, target, request_id) | {
            "key": key or None,
            "state": JobState.RUNNING if cancellable else JobState.CLEANING,
            "clean_up": clean_up and asdict(clean_up),
        }
        # The job that holds the key can end between the two statements.
        while True:
            insert_missing(session, Job, [row])
            if job := session.scalar(JOB_OF_ID, {"job": row["id"]}):
                if first:
                    self.add(session, job, first)
                return job
            if job := self.find(session, corpus, kind, request_id, key):
                return job

    def submit(self, kind: str, target: str, first: Step, **options: Any) -> Job:
        """Does what `start` does, in a transaction of its own."""
        with self.database.write() as session:
            return self.start(session, kind, target, first, **options)

    def add(
        self, session: Session, job: Job, step: Step, *, parent: str | None = None, wait: bool = False
    ) -> Task:
        task = Task(
            id=new_id(),
            job_id=job.id,
            key=f"{step.kind} {step.key}",
            kind=step.kind,
            queue=step.queue,
            arguments=step.arguments,
            parent_id=parent,
            state=TaskState.WAITING,
            lease_end=0,
        )
        session.add(task)
        if not wait:
            self.release(session, task)
        return task

    def release(self, session: Session, task: Task) -> None:
        """Sends a task to its queue once the transaction commits."""
        task.state, task.holder, task.lease_end = TaskState.SENT, None, time.time() + self.lease_seconds
        after_commit(session, partial(self.send, task.queue, task.id))

    def finish(self, session: Session, job: Job, response: Message | None, after: int | None = None) -> None:
        """Ends a job now, or once the change log's followers have passed the position `after`."""
        if response is not None:
            job.response = packed(response)
        job.key, job.clean_up, job.status_message, job.position = None, None, "", after
        if after is None and job.kind.startswith(DELETION):
            job.state = JobState.PURGING
            self._ask_for_purge(session)
        elif after is None:
            job.state, job.end_time = JobState.DONE, time.time()
            self.database.announce(session, JOB_ENDED)
        else:
            job.state = JobState.SETTLING
        session.execute(_DROP_TASKS, {"job": job.id})

    def settle(self, session: Session, corpus: str, position: int) -> None:
        """Ends the jobs that waited for the followers to pass this position."""
        values = {"name": corpus, "passed": position}
        if session.scalars(_SETTLE_DELETIONS, values).all():
            self._ask_for_purge(session)
        session.execute(_SETTLE_OTHERS, {**values, "now": time.time()})
        self.database.announce(session, JOB_ENDED)

    def fail(self, session: Session, job: Job, error: SnowsiftError) -> None:
        """Drops a job's tasks and runs its clean-up. The first error is the one that is kept."""
        job.error = job.error or statuses.to_status(error).SerializeToString()
        if job.clean_up is None:
            self.finish(session, job, None)
            return
        session.execute(_DROP_TASKS, {"job": job.id})
        self.add(session, job, Step(**job.clean_up))
        job.state, job.clean_up, job.key = JobState.CLEANING, None, None

    def cancel(self, *conditions: sa.ColumnElement[bool]) -> None:
        """Cancels those of the matching jobs whose work is not yet done."""
        with self.database.write() as session:
            running = sa.select(Job).where(Job.state == JobState.RUNNING, *conditions).order_by(Job.id)
            for job in session.scalars(running.with_for_update()).all():
                self.fail(session, job, Cancelled("The operation was cancelled."))

    def _ask_for_purge(self, session: Session) -> None:
        self.database.purge_after(session, wait=False)
        after_commit(session, self.purge_due.set)
