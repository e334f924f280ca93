"""This module reports metrics of the waiting work.

They come from the database, so they stay correct while every worker is down.
"""

import time
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session

from snowsift.corpus.orm import Corpus, Cursor, ParkedMessage
from snowsift.errors import Unavailable
from snowsift.runtime.jobs.following import FOLLOWERS
from snowsift.runtime.jobs.ledger import time_of
from snowsift.runtime.jobs.orm import Task, TaskState
from snowsift.runtime.settings import QUEUES
from snowsift.runtime.storage.database import Database


class Backlog(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> list[GaugeMetricFamily]:
        gauges: list[GaugeMetricFamily] = []
        with suppress(Unavailable), self._database.read() as session:
            gauges = list(_gauges(session))
        return [*gauges, GaugeMetricFamily("snowsift_database_up", "Whether it answers.", bool(gauges))]


def _gauges(session: Session) -> Iterator[GaugeMetricFamily]:
    queued = _count_tasks(session, TaskState.DUE, TaskState.SENT)
    running = _count_tasks(session, TaskState.RUNNING)
    length = GaugeMetricFamily("snowsift_queue_tasks", "Tasks that wait for a worker.", labels=["queue"])
    age = GaugeMetricFamily("snowsift_queue_oldest_seconds", "The oldest one's age.", labels=["queue"])
    # Scaling on the waiting tasks alone would stop the workers that are busy.
    load = GaugeMetricFamily("snowsift_queue_unfinished_tasks", "Tasks that wait or run.", labels=["queue"])
    for queue in QUEUES:
        count, seconds = queued[queue]
        for gauge, value in ((length, count), (age, seconds), (load, count + running[queue][0])):
            gauge.add_metric([queue], value)
    behind = sa.select(Cursor.follower, sa.func.sum(Corpus.position - Cursor.position)).join(Corpus)
    lags = dict(session.execute(behind.group_by(Cursor.follower)).tuples().all())
    lag = GaugeMetricFamily("snowsift_follower_lag", "Changes not yet taken in.", labels=["follower"])
    for follower in FOLLOWERS:
        lag.add_metric([follower], float(lags.get(follower, 0)))
    parked = session.scalar(sa.select(sa.func.count(ParkedMessage.id)))
    yield from (length, age, load, lag)
    yield GaugeMetricFamily("snowsift_parked_messages", "Intake messages that were refused.", parked)


def _count_tasks(session: Session, *states: TaskState) -> dict[str, tuple[int, float]]:
    """Returns, for each queue, the number of tasks in these states and the oldest one's age in seconds."""
    query = sa.select(Task.queue, sa.func.count(), sa.func.min(Task.id)).where(Task.state.in_(states))
    rows = session.execute(query.group_by(Task.queue))
    by_queue = {queue: (count, time.time() - time_of(oldest)) for queue, count, oldest in rows}
    return {queue: by_queue.get(queue, (0, 0)) for queue in QUEUES}
