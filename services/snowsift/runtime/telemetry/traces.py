"""This module records OpenTelemetry spans, and passes them on as a W3C `traceparent` in headers and jobs."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

_tracer: Any = None


@dataclass
class Span:
    traceparent: str
    outcome: str = "OK"


def export(url: str, process: str) -> Callable[[], None]:
    """Sends this process's spans to an OTLP/HTTP collector. Returns what sends the last of them."""
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    global _tracer
    provider = TracerProvider(resource=Resource.create({"service.name": f"snowsift {process}"}))
    provider.add_span_processor(BatchSpanProcessor(_exporter(url)))
    _tracer = provider.get_tracer("snowsift")
    return provider.shutdown


def is_taken(url: str) -> bool:
    """Sends the collector one span, and returns whether it took it."""
    from opentelemetry.sdk.trace import TracerProvider, sampling

    probe = TracerProvider(sampling.ALWAYS_ON).get_tracer("snowsift").start_span("doctor")
    probe.end()
    return bool(_exporter(url).export([probe]).name == "SUCCESS")


def _exporter(url: str) -> Any:
    import requests
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    # The collector is reached directly, whatever web proxy the environment names.
    session = requests.Session()
    session.trust_env = False
    trusted = os.environ.get("OTEL_EXPORTER_OTLP_CERTIFICATE") or os.environ.get("REQUESTS_CA_BUNDLE")
    return OTLPSpanExporter(url, certificate_file=trusted, timeout=3, session=session)


@contextmanager
def span(name: str, parent: str, request_id: str, *, is_task: bool = False) -> Iterator[Span]:
    """Records a span. It leaves exceptions out, since a message may quote a document."""
    if _tracer is None:
        yield Span(parent)
        return
    from opentelemetry import context, trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    within = TraceContextTextMapPropagator().extract({"traceparent": parent}, context.Context())
    kind = trace.SpanKind.CONSUMER if is_task else trace.SpanKind.SERVER
    started = _tracer.start_span(name, within, kind, {"snowsift.request_id": request_id})
    ids = started.get_span_context()
    ours = Span(f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}")
    try:
        yield ours
    finally:
        started.set_attribute("snowsift.outcome", ours.outcome)
        if ours.outcome != "OK":
            started.set_status(trace.StatusCode.ERROR)
        started.end()
