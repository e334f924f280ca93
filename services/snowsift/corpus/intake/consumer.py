"""This module takes Celery messages off the intake broker.

It reads them with Kombu, Celery's transport, and is not a Celery worker. A worker would obey a message's
callbacks and remote commands. It would also log and drop what it cannot decode, which must be parked.
"""

import json
import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import kombu

from snowsift.corpus.intake.handler import IntakeHandler
from snowsift.errors import Unavailable
from snowsift.runtime.jobs import broker, redis_urls
from snowsift.runtime.rpc import statuses

TASK = "snowsift.intake"
# This is Celery's default queue, so that a producer needs no routing.
QUEUE = "celery"
MAX_MESSAGE_BYTES = 256_000
BATCH = 100
_GATHER_SECONDS = 0.02
_log = logging.getLogger("snowsift")


def consume(url: str, intake: IntakeHandler, stopping: threading.Event) -> None:
    """Runs until `stopping` is set. A message is acknowledged only once its job or its refusal is stored."""

    def take(messages: Sequence[Any]) -> None:
        headers = [message.headers or {} for message in messages]
        taken = [
            (str(own.get("id", "")), *_decoded(own.get("task"), message.body or b""))
            for own, message in zip(headers, messages, strict=True)
        ]
        told = ""
        while messages and not stopping.is_set():
            try:
                intake.take_all(taken)
                for message in messages:
                    message.ack()
                return
            except Unavailable as error:
                if error.message != told:
                    _log.warning("Intake waits. %s", told := error.message)
            stopping.wait(1)

    options = {"visibility_timeout": 60, "socket_timeout": 10, "socket_connect_timeout": 3}
    while not stopping.is_set():
        connection = broker.connection(url, **options)
        outages = (
            *connection.connection_errors,
            *connection.channel_errors,
            kombu.exceptions.OperationalError,
        )
        try:
            queue = kombu.Queue(QUEUE, kombu.Exchange(QUEUE), QUEUE)
            waiting: list[Any] = []
            with (
                connection,
                kombu.Consumer(connection, [queue], on_message=waiting.append, prefetch_count=BATCH),
            ):
                while not stopping.is_set():
                    try:
                        with suppress(TimeoutError):
                            while len(waiting) < BATCH:
                                connection.drain_events(timeout=_GATHER_SECONDS if waiting else 1)
                    finally:
                        take(waiting)
                        waiting.clear()
        except outages as error:
            _log.warning("The intake broker %s. Trying again.", redis_urls.cause(error))
            stopping.wait(1)
        except Exception as error:
            # Kombu has already taken the entry off the queue.
            statuses.expected(error)
            with suppress(Unavailable):
                intake.take("", None, "An entry in the queue was not a Celery message.")
            stopping.wait(0.2)


def _decoded(task: object, raw: bytes) -> tuple[Any, str]:
    """Returns a message's one argument, and what is wrong with its form, if anything is."""
    if len(raw) > MAX_MESSAGE_BYTES:
        return None, f"The message is larger than {MAX_MESSAGE_BYTES:,} bytes. Name a file; do not send it."
    try:
        arguments, keywords, _ = json.loads(raw)
        (body,) = list(arguments) + ([keywords] if keywords else [])
    except (ValueError, TypeError, RecursionError):
        return None, "The body must be JSON in Celery's protocol 2, with one object as the argument."
    return body, "" if task == TASK else f"The only task on this broker is {TASK}."
