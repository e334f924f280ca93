"""This module runs the embedded store's tasks on threads, from queues in memory."""

import queue
import threading
from collections.abc import Callable

from snowsift.runtime.rpc import statuses
from snowsift.runtime.settings import QUEUES


class LocalRunner:
    def __init__(self) -> None:
        # Task ids sort by time, so a task that is sent again goes back to its place.
        self._queues = {name: queue.PriorityQueue[str]() for name in QUEUES}

    def send(self, queue_name: str, task_id: str) -> None:
        self._queues[queue_name].put(task_id)

    def start(self, run: Callable[[str], None], threads: int) -> None:
        # Import tasks mostly wait for Tesseract and the encoder, which have limits of their own.
        for name, count in {"ingest": threads + 1, "train": 1, "score": threads}.items():
            for _ in range(count):
                threading.Thread(target=self._work, args=(name, run), name=name, daemon=True).start()

    def stop(self) -> None:
        for waiting in self._queues.values():
            waiting.put("")

    def _work(self, name: str, run: Callable[[str], None]) -> None:
        while task_id := self._queues[name].get():
            with statuses.surviving_errors():
                run(task_id)
        self._queues[name].put("")
