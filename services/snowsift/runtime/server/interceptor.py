"""The interceptor limits the load, checks access, records telemetry, and turns errors into statuses."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import grpc
from grpc_status import rpc_status

from snowsift.errors import Cancelled, InvalidArgument, ResourceExhausted, SnowsiftError, Unavailable
from snowsift.runtime.access.directory import Directory
from snowsift.runtime.access.gate import AdmittedCall, Gate
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.rpc.channels import shape_of
from snowsift.runtime.server.translation import Translation
from snowsift.runtime.telemetry import metrics
from snowsift.system import priority

THREADS_PER_SERVICE = 32
# They would fill the log and the traces while nothing happens.
_POLLS = ("FollowChanges",)
_URGENT = ("Predict", "CreateAnswer", "UndoAnswer", "NextBatch", "NextCase", "CreateCaseVerdict", "Search")
_CHANGE_NAMES = (
    "RenameCorpus",
    "RenameConcept",
    "RenameTable",
    "DeleteCorpus",
    "DeleteConcept",
    "DeleteTable",
)


class _CallPool(ThreadPoolExecutor):
    """A _CallPool is a thread pool that counts the calls that it holds, running or waiting."""

    def __init__(self, service: str, via: str) -> None:
        name = service.rpartition(".")[2]
        super().__init__(THREADS_PER_SERVICE, name)
        self.calls: set[Future[Any]] = set()
        self._gauge = metrics.LOAD.labels(name, via)

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future = super().submit(function, *arguments, **options)
        self.calls.add(future)
        self._gauge.inc()
        future.add_done_callback(self.calls.discard)
        future.add_done_callback(lambda _: self._gauge.dec())
        return future


class _Exchange:
    """An _Exchange passes a call's messages through the access check, and at the edge translates names."""

    def __init__(self, admission: AdmittedCall, directory: Directory | None) -> None:
        self._admission = admission
        # A call that Snowsift makes to itself has no access log, and holds keys already.
        self._translation = Translation(directory.database) if directory and admission.log else None

    def request(self, request: Any, streaming: bool) -> Any:
        """Checks the request. The first of a stream alone names what the call is about."""
        if self._translation:
            request = (
                map(self._translation.request, request) if streaming else self._translation.request(request)
            )
        first = next(request, None) if streaming else request
        if first is None:
            raise InvalidArgument("The request stream is empty.")
        self._admission.check(first)
        return chain([first], request) if streaming else request

    def response(self, response: Any) -> Any:
        self._admission.release(response)
        if not self._translation:
            return response
        if self._admission.method in _CHANGE_NAMES:
            self._translation.refresh()
        return self._translation.response(response)

    def error(self, error: SnowsiftError) -> SnowsiftError:
        with suppress(Unavailable):
            return self._translation.error(error) if self._translation else error
        return error


class Interceptor(grpc.ServerInterceptor):
    def __init__(self, gate: Gate, max_calls: int) -> None:
        self._gate, self._max_calls = gate, max_calls
        self._pools: dict[tuple[str, str], _CallPool] = {}

    def add(self, service: str) -> None:
        """Gives a service its own threads, so that no call waits on its caller's, nor a person on a job."""
        for via in (calls.VIA_CALL, calls.VIA_JOB):
            self._pools[service, via] = _CallPool(service, via)

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        handler = continuation(handler_call_details)
        service, _, name = handler_call_details.method.strip("/").partition("/")
        headers = dict(handler_call_details.invocation_metadata)
        via = calls.VIA_JOB if self._gate.is_from_a_job(headers) else calls.VIA_CALL
        pool = self._pools.get((service, via))
        if handler is None or pool is None:
            return handler
        if len(pool.calls) >= self._max_calls:
            metrics.CALLS.total.labels(name, ResourceExhausted.code).inc()
            # As a stream, so that its request is never read.
            return grpc.stream_unary_rpc_method_handler(_refuse)
        shape = shape_of(handler.request_streaming, handler.response_streaming)
        method = getattr(handler, shape)

        def unary(request: Any, context: grpc.ServicerContext) -> Any:
            with self._serving(service, name, headers, via, context) as exchange:
                return exchange.response(
                    method(exchange.request(request, handler.request_streaming), context)
                )

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            with self._serving(service, name, headers, via, context) as exchange:
                for response in method(exchange.request(request, handler.request_streaming), context):
                    yield exchange.response(response)

        behavior: Any = stream if handler.response_streaming else unary
        behavior.experimental_thread_pool = pool
        return handler._replace(**{shape: behavior})

    @contextmanager
    def _serving(
        self, service: str, name: str, headers: Mapping[str, str], via: str, context: grpc.ServicerContext
    ) -> Iterator[_Exchange]:
        request_id, parent = calls.lineage(headers)
        call = calls.Call("", time.monotonic() + context.time_remaining(), request_id, parent, via)
        level = logging.DEBUG if via == calls.VIA_JOB else logging.INFO
        trailers = [(calls.REQUEST_HEADER, request_id)]
        admission = exchange = failure = None
        with metrics.CALLS.observed(name, call, level, quiet=name in _POLLS) as span:
            # What stands if a stream's caller goes away between two replies.
            span.outcome = Cancelled.code
            try:
                admission = self._gate.admit(service, name, headers, request_id)
                caller, exchange = admission.caller, _Exchange(admission, self._gate.directory)
                with (
                    calls.serving(
                        replace(calls.current(), user=caller.user, caller=caller, secret=admission.secret)
                    ),
                    priority.urgent() if name in _URGENT else nullcontext(),
                ):
                    yield exchange
                span.outcome = "OK"
            except Exception as error:
                gone = isinstance(error, grpc.RpcError) and not context.is_active()
                failure = Cancelled("The caller went away.") if gone else statuses.expected(error)
                span.outcome = failure.code
            finally:
                if admission:
                    admission.end(span.outcome)
        if failure:
            _abort(context, exchange.error(failure) if exchange else failure, trailers)
        context.set_trailing_metadata(tuple(trailers))


def _refuse(_requests: Any, context: grpc.ServicerContext) -> None:
    _abort(context, ResourceExhausted("Snowsift is busy. Try again in a moment.", reason=statuses.BUSY), [])


def _abort(context: grpc.ServicerContext, error: SnowsiftError, trailers: list[tuple[str, str]]) -> None:
    status = rpc_status.to_status(statuses.to_status(error))
    context.set_trailing_metadata((*status.trailing_metadata, *trailers))
    context.abort(status.code, status.details)
