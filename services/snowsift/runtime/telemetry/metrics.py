"""This module keeps Prometheus metrics.

No label names a corpus, a document or a user, so they need no token.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from prometheus_client import Counter, Gauge, Histogram

from snowsift.runtime.rpc import calls
from snowsift.runtime.telemetry import traces

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_log = logging.getLogger("snowsift")


class WorkMetrics:
    """WorkMetrics count and time one kind of work: calls, tasks, messages or requests of the page."""

    def __init__(self, noun: str, label: str, about: str) -> None:
        self.label = label
        self.total = Counter(f"snowsift_{noun}s", f"{about}, by how they ended.", [label, "outcome"])
        timed = f"{about}, by how long they took."
        self.seconds = Histogram(f"snowsift_{noun}_seconds", timed, [label], buckets=_SECONDS)

    @contextmanager
    def observed(
        self, name: str, call: calls.Call, level: int, *, quiet: bool = False
    ) -> Iterator[traces.Span]:
        """Serves `call` in a span, then counts, times and logs it. The block sets the span's outcome."""
        start = time.perf_counter()
        traced = traces.span(name, call.traceparent, call.request_id, is_task=self is TASKS)
        with (
            nullcontext(traces.Span("")) if quiet else traced as span,
            calls.serving(replace(call, traceparent=span.traceparent)),
        ):
            try:
                yield span
            finally:
                seconds = time.perf_counter() - start
                self.total.labels(name, span.outcome).inc()
                self.seconds.labels(name).observe(seconds)
                fields = {self.label: name, "outcome": span.outcome, "seconds": round(seconds, 4)}
                if not quiet:
                    _log.log(level, "%s ended with %s", name, span.outcome, extra={"fields": fields})


CALLS = WorkMetrics("call", "method", "gRPC calls")
TASKS = WorkMetrics("task", "kind", "Runs of a job's tasks")
PAGES = WorkMetrics("page_request", "method", "Requests of the web page")
MESSAGES = WorkMetrics("mllp_message", "sender", "HL7 messages that came by MLLP")
LOAD = Gauge("snowsift_calls_in_progress", "Calls that run or wait for a thread.", ["api", "via"])
