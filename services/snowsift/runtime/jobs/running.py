"""Runs one task under a lease, and decides what a failure means."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

import sqlalchemy as sa
from google.protobuf.message import Message
from sqlalchemy.orm import Session

from snowsift import errors
from snowsift.errors import SnowsiftError
from snowsift.runtime.jobs.ledger import JOB_OF_ID, Jobs, Step, new_id
from snowsift.runtime.jobs.orm import Job, JobState, Task, TaskState
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.storage.database import batched
from snowsift.runtime.telemetry import metrics

T = TypeVar("T")
MAX_ATTEMPTS = 5
PROGRESS_SECONDS = 1
RESULTS_AT_ONCE = 16
_OWNER = sa.select(Job).where(
    Job.id == sa.select(Task.job_id).filter_by(id=sa.bindparam("task")).scalar_subquery()
)
_LOCKED_OWNER = _OWNER.with_for_update()
_LOCKED_JOB = JOB_OF_ID.with_for_update()
_LOCKED_TASK = sa.select(Task).filter_by(id=sa.bindparam("task")).with_for_update()
_log = logging.getLogger("snowsift")


class LeaseLost(Exception):
    """The job was cancelled, or another run has the task."""


@dataclass
class TaskCommit:
    """A TaskCommit is a task's last transaction. Writes to `session` commit together with its end."""

    jobs: Jobs
    session: Session
    job: Job
    task: Task

    def finish_job(self, response: Message | None = None, after: int | None = None) -> None:
        self.job.done_count = self.job.done_count if self.job.error else self.job.total_count
        self.jobs.finish(self.session, self.job, response, after)

    def then(self, step: Step, after: Sequence[Step] = ()) -> None:
        """Goes on with `step`, once the steps in `after` have run side by side."""
        self.task.state = TaskState.DONE
        following = self.jobs.add(self.session, self.job, step, wait=bool(after))
        for child in after:
            self.jobs.add(self.session, self.job, child, parent=following.id)

    def then_await(self, job_id: str, step: Step) -> None:
        """Goes on with `step` once another job has ended, in whatever way."""
        self.task.state = TaskState.DONE
        self.jobs.add(self.session, self.job, step, wait=True).awaited_job_id = job_id

    def report(self, result: bytes = b"") -> None:
        """Ends one of several steps that run side by side. The last one releases the step that waits."""
        self.task.state, self.task.result = TaskState.DONE, result
        others = sa.select(Task.id).where(Task.parent_id == self.task.parent_id, Task.state != TaskState.DONE)
        if self.session.scalar(others.limit(1)) is None:
            self.jobs.release(self.session, self.session.get_one(Task, self.task.parent_id))

    def mark_uncancellable(self) -> None:
        self.job.state = JobState.CLEANING

    def progress(self, done: int, total: int | None = None, unit: str = "") -> None:
        """Adds to the work done, and sets the total when it is given."""
        self.job.done_count += done
        if total is not None:
            self.job.total_count, self.job.unit = total, unit


class Run:
    """A Run is one attempt at a task. The task may be run again until its function ends it in `commit()`."""

    def __init__(self, jobs: Jobs, job: Job, task: Task) -> None:
        self._jobs, self._task = jobs, task
        self.job = job
        self.arguments = task.arguments
        self.abandoned = threading.Event()
        """This event is set once this run's work can no longer count."""
        self._shown = 0.0

    @property
    def job_error(self) -> SnowsiftError:
        """Returns why the job ended, for its clean-up task."""
        return statuses.from_stored(self.job.error or b"")

    def results(self) -> Iterator[bytes]:
        """Yields what the steps that this one waited for reported, in the order of their keys."""
        database = self._jobs.database
        ids = database.scalars(sa.select(Task.id).filter_by(parent_id=self._task.id).order_by(Task.key))
        # A few at a time, since together they can be over a gigabyte. No transaction stays open in between.
        for some in batched(ids, RESULTS_AT_ONCE):
            results = database.scalars(sa.select(Task.result).where(Task.id.in_(some)).order_by(Task.key))
            if len(results) < len(some):
                raise LeaseLost
            yield from (result or b"" for result in results)

    def check(self) -> None:
        if self.abandoned.is_set():
            raise LeaseLost

    def each(self, items: Sequence[T], unit: str) -> Iterator[T]:
        """Yields the items of one long task, shows its progress, and stops once it is abandoned."""
        for done, item in enumerate(items):
            self.show(done, len(items), unit)
            yield item

    def show(self, done: int, total: int, unit: str) -> None:
        """Sets the job's progress, at most once a second, and stops the run once it is abandoned."""
        self.check()
        if time.monotonic() - self._shown > PROGRESS_SECONDS:
            with self.commit() as commit:
                commit.job.done_count, commit.job.total_count, commit.job.unit = done, total, unit
            self._shown = time.monotonic()

    @contextmanager
    def commit(self) -> Iterator[TaskCommit]:
        with self._jobs.database.write() as session:
            job = session.scalars(_LOCKED_JOB, {"job": self.job.id}).one()
            task = session.scalar(_LOCKED_TASK, {"task": self._task.id})
            if task is None or task.holder != self._task.holder or task.state != TaskState.RUNNING:
                raise LeaseLost
            job.status_message = ""
            yield TaskCommit(self._jobs, session, job, task)

    def finish_job(self, response: Message | None = None) -> None:
        """Ends the job, where its last task has nothing else to write."""
        with self.commit() as commit:
            commit.finish_job(response)

    def renew(self) -> None:
        """Extends the lease, or finds that it is lost."""
        mine = sa.update(Task).filter_by(id=self._task.id, holder=self._task.holder, state=TaskState.RUNNING)
        with suppress(errors.Unavailable), self._jobs.database.write() as session:
            renewal = mine.values(lease_end=time.time() + self._jobs.lease_seconds)
            if session.scalar(renewal.returning(Task.id)) is None:
                self.abandoned.set()


Functions = Mapping[str, Callable[[Run], None]]


class Executor:
    def __init__(self, jobs: Jobs, functions: Functions) -> None:
        self._jobs, self._functions = jobs, functions
        self._runs: set[Run] = set()
        self._stopping = False

    def run(self, task_id: str) -> None:
        """Runs a task unless it is done, gone or held. While the database is down, the sweeper resends it."""
        with suppress(errors.Unavailable, LeaseLost):
            claimed = None if self._stopping else self._claim(task_id)
            if claimed is None:
                return
            job, task = claimed
            run = Run(self._jobs, job, task)
            call = calls.Call(job.creator, None, *calls.lineage(job.lineage or {}))
            with self._renewing(run), metrics.TASKS.observed(task.kind, call, logging.INFO) as span:
                try:
                    self._functions[task.kind](run)
                except LeaseLost:
                    span.outcome = errors.Cancelled.code
                except Exception as error:
                    span.outcome = errors.Cancelled.code
                    if not run.abandoned.is_set():
                        failure = statuses.expected(error)
                        span.outcome = failure.code
                        self._failed(run, failure)

    def stop(self) -> None:
        """Hands back the tasks under way, without counting their attempts, so that others can take them."""
        self._stopping = True
        for run in list(self._runs):
            run.abandoned.set()
            with suppress(errors.Unavailable, LeaseLost), run.commit() as commit:
                _postpone(commit.task, 0, counted=False)

    def _claim(self, task_id: str) -> tuple[Job, Task] | None:
        with self._jobs.database.write() as session:
            job = session.scalar(_LOCKED_OWNER, {"task": task_id})
            task = job and session.scalar(_LOCKED_TASK, {"task": task_id})
            if not job or not task or task.state != TaskState.SENT:
                return None
            if task.attempts >= MAX_ATTEMPTS:
                # On cgroup v2 a child that runs out of memory takes its worker along, so none reports it.
                message = (
                    f"The process that worked on this died {task.attempts} times, so it was set aside. "
                    f"That most often means that it ran out of memory. Give the {task.queue} worker, or its "
                    "machine, more memory, or have it run fewer tasks at once."
                )
                self._jobs.fail(session, job, errors.Internal(message, reason="KEPT_FAILING"))
                return None
            task.state, task.holder, task.attempts = TaskState.RUNNING, new_id(), task.attempts + 1
            task.lease_end = time.time() + self._jobs.lease_seconds
            return job, task

    @contextmanager
    def _renewing(self, run: Run) -> Iterator[None]:
        ended = threading.Event()

        def renew() -> None:
            while not ended.wait(min(self._jobs.lease_seconds / 4, 2)):
                run.renew()

        threading.Thread(target=renew, name="lease", daemon=True).start()
        self._runs.add(run)
        try:
            yield
        finally:
            self._runs.discard(run)
            ended.set()

    def _failed(self, run: Run, error: SnowsiftError) -> None:
        with run.commit() as commit:
            _log.info("Task %s of %s failed: %s", commit.task.kind, commit.job.name, error.reason)
            if _is_outage(error):
                commit.job.status_message = error.message
                _postpone(commit.task, random.uniform(1, 3), counted=False)
            elif not isinstance(error, errors.Unavailable | errors.DeadlineExceeded | errors.Internal):
                self._jobs.fail(commit.session, commit.job, error)
            elif commit.task.attempts < MAX_ATTEMPTS:
                commit.job.status_message = error.message
                # Spread out, so that a task which crashes a service stops taking its neighbours with it.
                _postpone(commit.task, random.uniform(0, 2 ** (commit.task.attempts - 1)), counted=True)
            else:
                message = f"Set aside after {MAX_ATTEMPTS} attempts. {error.message}"
                if error.reason == statuses.CONNECTION_LOST:
                    message += " That most often means that the service ran out of memory."
                self._jobs.fail(commit.session, commit.job, errors.Internal(message, reason="KEPT_FAILING"))


def _is_outage(error: SnowsiftError) -> bool:
    """Returns whether the task is blameless. If a connection was lost, it may have crashed the peer."""
    down = isinstance(error, errors.Unavailable) and error.reason != statuses.CONNECTION_LOST
    return down or error.reason == statuses.BUSY or bool(error.operation)


def _postpone(task: Task, seconds: float, *, counted: bool) -> None:
    task.state, task.holder, task.lease_end = TaskState.DUE, None, time.time() + seconds
    task.attempts -= not counted
