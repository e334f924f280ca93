"""This module passes an HTTP request on as a gRPC call, with the caller's own token.

So the services check the roles, keep the limits and write the access log. Cookies are never read, and no
reply allows another origin, so a page of another site cannot make a browser call in its user's name.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, suppress
from contextvars import copy_context
from datetime import timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from google.longrunning.operations_pb2 import Operation, WaitOperationRequest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from snowsift.client._base import trust_for
from snowsift.errors import ResourceExhausted, SnowsiftError, Unauthenticated
from snowsift.runtime.rpc import calls, statuses
from snowsift.runtime.rpc.callers import printable_name
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.settings import Settings
from snowsift.runtime.telemetry import metrics
from snowsift.v1.access_pb2 import GetCallerRequest
from snowsift.web.api import bodies, openapi, replies
from snowsift.web.api.methods import PREFIX, Method, public_methods

DESCRIPTION = "openapi.json"
CALL_SECONDS = 600
_POLL_SECONDS = 5
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; sandbox; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}


class ApiRoute:
    """An ApiRoute answers under /v1/, and leaves every other address to the page."""

    def __init__(self, page: ASGIApp, services: str, settings: Settings, *, tls: bool | None) -> None:
        self._page, self._services, self._tls = page, services, tls
        self._most_calls, self._calls = settings.max_calls, 0
        # These are not the page's threads, which long calls would use up.
        self._pool = ThreadPoolExecutor(settings.max_calls, "api")
        self._channel = lru_cache(maxsize=256)(self._connect)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith(PREFIX):
            await self._page(scope, receive, send)
            return
        request = Request(scope, receive)
        purpose = "export" * (request.headers.get(calls.PURPOSE_HEADER) == "export")
        call = calls.Call("", None, *calls.lineage(request.headers), purpose=purpose)
        self._calls += 1
        try:
            async with AsyncExitStack() as stack:
                stack.enter_context(calls.serving(call))
                try:
                    response = await self._respond(request, stack)
                except ClientDisconnect:
                    return
                except Exception as error:
                    # Caught here, because the server would log its message, which may quote a document.
                    response = replies.of_error(error)
                response.headers.update({**_HEADERS, calls.REQUEST_HEADER: call.request_id})
                await response(scope, receive, send)
        finally:
            self._calls -= 1

    async def _respond(self, request: Request, stack: AsyncExitStack) -> Response:
        name = request.scope["path"].removeprefix(PREFIX)
        if name == DESCRIPTION:
            return Response(await self._run(openapi.as_file), media_type=replies.JSON)
        if (method := public_methods().get(name)) is None:
            raise HTTPException(404, f"There is no such call. {PREFIX}{DESCRIPTION} lists them.")
        if request.method not in method.verbs:
            raise HTTPException(
                405, f"Call {name} with {' or '.join(method.verbs)}.", {"Allow": ", ".join(method.verbs)}
            )
        channel = self._admit(request, method)
        if (size := bodies.stated_size(request)) is None or size > bodies.SMALL_BYTES:
            # A stranger must not be able to fill the disk.
            await self._run(public_methods()["GetCaller"].on(channel), GetCallerRequest())
        result = await self._run(method.on(channel), await bodies.read(request, method, stack))
        if method.starts_operation:
            return replies.of_operation(await self._awaited(request, channel, result))
        if not method.descriptor.server_streaming:
            response: Response = await self._run(replies.of_message, result)
            return response
        is_live = replies.NDJSON in request.headers.get("accept", "") and not method.gives_file
        # Starlette itself watches the connection during a live stream.
        messages = await stack.enter_async_context(aclosing(self._each(result, None if is_live else request)))
        return await (
            replies.of_live_stream(messages) if is_live else replies.of_whole_stream(method, messages, stack)
        )

    def _admit(self, request: Request, method: Method) -> Channel:
        """Returns a channel that bears the caller's token, which the services then check."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        refusal: SnowsiftError
        if scheme.lower() != "bearer" or not token.strip():
            refusal = Unauthenticated("Send a token in the header `Authorization: Bearer TOKEN`.")
        elif self._calls > self._most_calls:
            refusal = ResourceExhausted("Snowsift is busy. Try again in a moment.", reason=statuses.BUSY)
        else:
            # Without a user, a channel would mark the call as Snowsift's own, which is not logged.
            user = printable_name(unquote(request.headers.get(calls.USER_HEADER, ""))) or "anonymous"
            return self._channel(token.strip(), user)
        metrics.CALLS.total.labels(method.name, refusal.code).inc()
        raise refusal

    def _connect(self, token: str, user: str) -> Channel:
        trust = trust_for(self._services, self._tls, None)
        return Channel(
            self._services, peer="the services", token=token, user=user, timeout=CALL_SECONDS, trust=trust
        )

    async def _awaited(self, request: Request, channel: Channel, operation: Operation) -> Operation:
        """Returns the operation once it is done, or after the seconds in the header `Prefer: wait=`."""
        asked = re.search(r"\bwait\s*=\s*(\d{1,9})", request.headers.get("prefer", ""))
        end = time.monotonic() + min(int(asked[1]) if asked else 0, CALL_SECONDS)
        wait = public_methods()["WaitOperation"].on(channel)
        # The work has been accepted, so a wait that fails is no failure of the request.
        with suppress(SnowsiftError):
            while not operation.done and (left := end - time.monotonic()) > 0:
                if await request.is_disconnected():
                    raise ClientDisconnect
                timeout = timedelta(seconds=min(left, _POLL_SECONDS))
                operation = await self._run(wait, WaitOperationRequest(name=operation.name, timeout=timeout))
        return operation

    async def _each(self, stream: Generator[Any], request: Request | None) -> AsyncGenerator[Any]:
        """Yields a stream's messages, and cancels the call if the caller goes away."""
        try:
            while (message := await self._run(next, stream, None)) is not None:
                yield message
                if request is not None and await request.is_disconnected():
                    raise ClientDisconnect
        finally:
            # While a thread still waits for a message, the stream closes when that thread lets go of it.
            with suppress(ValueError):
                stream.close()

    async def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.wrap_future(self._pool.submit(copy_context().run, function, *arguments))
