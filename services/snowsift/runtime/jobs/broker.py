"""This module runs a cluster's tasks with Celery on Redis.

The broker carries only task ids and keeps no result, so it may lose anything.
"""

import logging
import threading
from collections.abc import Callable, Sequence
from typing import Any

import celery
import kombu
import redis
from celery import bootsteps, signals
from celery.worker import state

from snowsift.runtime.jobs import redis_urls
from snowsift.runtime.jobs.running import Executor
from snowsift.runtime.rpc import statuses

TASK = "snowsift.run"
_TIMEOUTS = {"socket_connect_timeout": 1, "socket_timeout": 5}
_log = logging.getLogger("snowsift")


def queue_name(queue: str) -> str:
    return f"snowsift.{queue}"


def connection(url: str, **options: Any) -> kombu.Connection:
    broker = redis_urls.broker(url, **options, max_retries=0)
    return kombu.Connection(broker.url, transport_options=broker.transport_options)


def problem(url: str) -> str:
    """Returns why the broker takes no task just now, or nothing if it does."""
    try:
        with connection(url, **_TIMEOUTS) as opened:
            opened.default_channel.client.set(queue_name("probe"), "", px=1)
    except Exception as error:
        return f"The broker {redis_urls.cause(error)}."
    return ""


class CeleryRunner:
    def __init__(self, url: str) -> None:
        broker = redis_urls.broker(url, **_TIMEOUTS, max_retries=0)
        self._app = celery.Celery("snowsift", broker=broker.url, set_as_current=False)
        self._app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,
            task_acks_late=True,
            task_reject_on_worker_lost=True,
            worker_prefetch_multiplier=1,
            # A caller must not wait for a broker that is down. The sweeper sends the task later.
            task_publish_retry=False,
            broker_transport_options=broker.transport_options,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_channel_error_retry=True,
            worker_cancel_long_running_tasks_on_connection_loss=False,
            worker_enable_prefetch_count_reduction=False,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_redirect_stdouts=False,
        )
        self._down = False

    def send(self, queue: str, task_id: str) -> None:
        try:
            with self._app.producer_or_acquire() as producer:
                try:
                    self._app.send_task(TASK, [task_id], queue=queue_name(queue), producer=producer)
                except Exception:
                    # A master that was demoted keeps its connections, and refuses every write on them.
                    producer.connection.collect()
                    raise
        except Exception as error:
            if not self._down:
                _log.warning("The broker %s. Tasks wait in the database.", redis_urls.cause(error))
            self._down = True
        else:
            self._down = False

    def work(
        self, executor: Executor, queues: Sequence[str], concurrency: int, ready: Callable[[], None]
    ) -> None:
        """Runs a Celery worker in this thread, which must be the main one, until SIGTERM or SIGINT."""

        def run(task_id: str) -> None:
            # Celery would log an error's message, which may quote a document.
            with statuses.surviving_errors():
                executor.run(task_id)

        self._app.task(name=TASK, shared=False)(run)
        self._app.steps["consumer"].add(_Watchdog)
        self._app.set_current()
        signals.worker_ready.connect(lambda **_: ready(), weak=False)
        signals.worker_shutting_down.connect(
            lambda **_: threading.Thread(target=executor.stop).start(), weak=False
        )
        # Threads, because gRPC hangs after a fork. Tasks wait on services, or on the process that trains.
        self._app.Worker(
            pool_cls="threads",
            concurrency=concurrency,
            queues=[queue_name(queue) for queue in queues],
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
            quiet=True,
        ).start()


class _Watchdog(bootsteps.StartStopStep):  # type: ignore[misc]
    """A _Watchdog reconnects a worker that stands idle before a queue with tasks in it.

    An acknowledgement that fails while Redis restarts keeps its prefetch slot for good. With none free, the
    worker stops asking for tasks, and so never learns that its connection is gone.
    """

    requires = ("celery.worker.consumer.tasks:Tasks",)
    SECONDS = 3.0
    _timer: Any = None

    def start(self, parent: Any) -> None:
        self._taken: int | None = None
        self._timer = parent.timer.call_repeatedly(self.SECONDS, self._check, (parent.task_consumer,))

    def stop(self, parent: Any) -> None:
        if self._timer:
            self._timer.cancel()

    def _check(self, consumer: Any) -> None:
        waiting = (consumer.channel.queue_declare(queue.name).message_count for queue in consumer.queues)
        stalled = not state.reserved_requests and any(waiting)
        taken = state.all_total_count[0] if stalled else None
        if stalled and taken == self._taken:
            raise redis.ConnectionError("The worker has stopped taking tasks.")
        self._taken = taken
