"""Sends again the tasks whose lease has ended, ends the deletions that await a purge, and removes old jobs.

A lease ends when the task's runner died, when the broker lost the task, or when a wait is over.
"""

import threading
import time
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import aliased

from snowsift.errors import Unavailable
from snowsift.runtime.jobs.ledger import DELETION, JOB_ENDED, Jobs, first_id_at, time_of
from snowsift.runtime.jobs.orm import Job, JobState, Task, TaskState
from snowsift.runtime.rpc import statuses
from snowsift.runtime.settings import QUEUES
from snowsift.runtime.storage import retention
from snowsift.runtime.storage.database import Database

SWEEP_SECONDS = 0.5
# A sent task may only be standing in a long queue. Looking at the head alone keeps copies from piling up.
QUEUE_HEAD = 50
# A purge rewrites the whole database, so it waits for the deletions that began this lately, up to a limit.
GATHER_SECONDS, LONGEST_GATHER_SECONDS = 15, 120

_AWAITED = sa.exists().where(Job.id == Task.awaited_job_id, Job.state == JobState.DONE)
_FREED = (Task.state == TaskState.WAITING) & _AWAITED
_LEASED = Task.state.in_([TaskState.DUE, TaskState.SENT, TaskState.RUNNING])
# Most sweeps find nothing, and this lets them end on one cheap query.
_ANY_TO_SEND = sa.select(Task.id).where(_FREED | (_LEASED & (Task.lease_end <= sa.bindparam("now")))).limit(1)
_PURGING = sa.select(Job.id).filter_by(state=JobState.PURGING).order_by(Job.id).limit(10_000)
_COMING = sa.select(
    sa.exists().where(
        Job.state.in_([JobState.RUNNING, JobState.CLEANING, JobState.SETTLING]),
        Job.kind.startswith(DELETION),
        Job.create_time > sa.bindparam("since"),
    )
)


def sweep(jobs: Jobs) -> None:
    """Sends the tasks that are due. Several processes can do this at once."""
    if jobs.database.scalar(_ANY_TO_SEND, {"now": time.time()}) is None:
        return
    ended = Task.lease_end <= time.time()
    due = Task.state.in_([TaskState.DUE, TaskState.RUNNING]) & ended
    overdue = (Task.state == TaskState.SENT) & ended
    oldest = sa.select(Task.id).order_by(Task.id)
    heads = (oldest.filter_by(state=TaskState.SENT, queue=queue).limit(QUEUE_HEAD) for queue in QUEUES)
    conditions = [due, _FREED, *(overdue & Task.id.in_(head.correlate(None)) for head in heads)]
    ids = [id_ for which in conditions for id_ in jobs.database.scalars(oldest.where(which).limit(1000))]
    if ids:
        with jobs.database.write() as session:
            still = sa.select(Task).where(Task.id.in_(ids), due | _FREED | overdue).order_by(Task.id)
            for task in session.scalars(still.with_for_update(skip_locked=True)).all():
                jobs.release(session, task)


def end_deletions(jobs: Jobs) -> None:
    """Purges the database if any deletion has asked for that, and ends the jobs that waited for it."""
    with jobs.database.read() as session:
        ids = session.scalars(_PURGING).all()
        # Ids sort by time, so the first is that of the deletion which has waited longest.
        is_young = bool(ids) and time.time() - time_of(ids[0]) < LONGEST_GATHER_SECONDS
        if is_young and session.scalar(_COMING, {"since": time.time() - GATHER_SECONDS}):
            return
    try:
        jobs.database.purge()
        values = {"state": JobState.DONE, "end_time": time.time(), "status_message": ""}
    except Unavailable as error:
        values = {"status_message": error.message}
    if ids:
        with jobs.database.write() as session:
            session.execute(
                sa.update(Job).where(Job.id.in_(ids)).filter_by(state=JobState.PURGING).values(values)
            )
            jobs.database.announce(session, JOB_ENDED)


def remove_ended(database: Database, before: float, needed: Sequence[sa.ColumnElement[bool]]) -> None:
    """Removes the jobs that ended before a time. A deletion stays as its proof, and so do the `needed`."""
    # A job may read the results of those that began just before it, even after months with no runner.
    unfinished = aliased(Job)
    stalled = sa.select(unfinished.corpus).where(
        unfinished.state.in_(sorted(set(JobState) - {JobState.DONE})),
        unfinished.create_time < before + retention.DAY_SECONDS,
    )
    retention.remove_rows(
        database,
        Job.id,
        Job.id < first_id_at(before),
        Job.end_time < before,
        ~Job.kind.startswith(DELETION),
        Job.corpus.not_in(stalled),
        ~sa.exists().where(Task.awaited_job_id == Job.id),
        *(~condition for condition in needed),
    )


def reclaim(jobs: Jobs) -> None:
    """Ends every lease. Only a process that has just started as the sole runner may call this."""
    held = sa.update(Task).where(Task.state.in_([TaskState.SENT, TaskState.RUNNING]))
    jobs.database.execute(held.values(state=TaskState.DUE, holder=None, lease_end=0))


def keep_sweeping(jobs: Jobs, stopping: threading.Event) -> None:
    while not stopping.is_set():
        jobs.purge_due.clear()
        for step in (sweep, end_deletions):
            with statuses.surviving_errors():
                step(jobs)
        jobs.purge_due.wait(SWEEP_SECONDS)
