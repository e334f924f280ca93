"""This module says why jobs stand still, where no task of theirs has run to find out."""

import time
from collections.abc import Sequence
from functools import lru_cache

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus.orm import Corpus, Cursor
from snowsift.runtime.jobs.ledger import time_of
from snowsift.runtime.jobs.orm import Job, JobState, Task, TaskState
from snowsift.runtime.storage.database import Database

QUIET_SECONDS = 5
"""A job that is younger than this is not looked into."""
_RUNNING_QUEUES = sa.select(Task.queue).filter_by(state=TaskState.RUNNING).distinct()
_UNSERVED = (
    sa.select(Task.job_id, Task.queue)
    .filter_by(state=TaskState.SENT)
    .where(
        Task.job_id.in_(sa.bindparam("jobs", expanding=True)),
        Task.queue.not_in(_RUNNING_QUEUES.correlate(None)),
    )
    .distinct()
)


class Delays:
    def __init__(self, database: Database, broker_url: str) -> None:
        self._database, self._broker_url = database, broker_url
        self._broker_problem = lru_cache(1)(self._try_broker)

    def causes(self, jobs: Sequence[Job]) -> dict[str, str]:
        """Returns, by a job's id, what holds it up."""
        began = time.time() - QUIET_SECONDS
        late = [job for job in jobs if job.state != JobState.DONE and time_of(job.id) < began]
        if not late:
            return {}
        with self._database.read() as session:
            causes = _behind_followers(session, [job for job in late if job.state == JobState.SETTLING])
            unserved = session.execute(_UNSERVED, {"jobs": [job.id for job in late]}).all()
        if not (unserved and self._broker_url):
            return causes
        problem = self._broker_problem(time.monotonic() // QUIET_SECONDS)
        # A task that waits out an outage is sent again and again, and has given the cause itself.
        explained = {job.id for job in late if job.status_message and not problem}
        return causes | {
            job: problem or f"No worker is at work on the queue {queue}. Check that one runs, and has room."
            for job, queue in unserved
            if job not in explained
        }

    def _try_broker(self, _moment: float) -> str:
        from snowsift.runtime.jobs import broker

        return broker.problem(self._broker_url)


def _behind_followers(session: Session, jobs: Sequence[Job]) -> dict[str, str]:
    of_corpora = sa.select(Corpus.name, Cursor).join(Cursor).order_by(Cursor.follower)
    cursors = session.execute(of_corpora.where(Corpus.name.in_({job.corpus for job in jobs}))).all()
    causes = {}
    for job in jobs:
        behind = [
            each for name, each in cursors if name == job.corpus and each.position < (job.position or 0)
        ]
        if behind:
            waited_for = " and ".join(cursor.follower for cursor in behind)
            problems = dict.fromkeys(cursor.problem for cursor in behind if cursor.problem)
            causes[job.id] = " ".join([f"Waiting for {waited_for} to take in the change.", *problems])
    return causes
