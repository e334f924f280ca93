"""This module keeps a call going through a restart, a change of server, or the rebuilding of a cache."""

import getpass
import logging
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from google.longrunning import operations_pb2, operations_pb2_grpc

from snowsift.errors import FailedPrecondition, SnowsiftError, Unauthenticated, Unavailable
from snowsift.runtime.home import Endpoint
from snowsift.runtime.rpc import statuses
from snowsift.runtime.rpc.channels import Channel
from snowsift.runtime.rpc.tls import Trust
from snowsift.v1.common_pb2 import OperationMetadata

T = TypeVar("T")
Progress = Callable[[OperationMetadata], None]
Locate = Callable[[], Endpoint]
LASTING_SECONDS = 8
_GONE_SECONDS = 4
_log = logging.getLogger("snowsift")


class LastingCauses:
    """LastingCauses picks out, once each, the causes that have held an operation up for a while."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str], tuple[float, float]] = {}
        """This holds when a target was first and last seen to wait for a cause."""
        self._told: set[str] = set()

    def cause(self, state: OperationMetadata) -> str:
        if not (cause := state.status_message) or cause in self._told:
            return ""
        now = time.monotonic()
        seen = {key: times for key, times in list(self._seen.items()) if now - times[1] < _GONE_SECONDS}
        first, _ = seen.get((state.target, cause), (now, now))
        self._seen = seen | {(state.target, cause): (first, now)}
        if now - first < LASTING_SECONDS:
            return ""
        self._told.add(cause)
        return cause


class Connection:
    def __init__(
        self,
        locate: Locate,
        *,
        user: str,
        timeout: float,
        patience: float,
        progress: Progress | None,
        trust: Trust | None,
    ) -> None:
        self._locate, self._patience, self._progress = locate, patience, progress
        self._lasting = LastingCauses()
        self.endpoint = locate()
        address, token = self.endpoint
        self.channel = Channel(
            address,
            peer=f"Snowsift at {address}",
            token=token,
            user=user or os_user(),
            timeout=timeout,
            trust=trust,
        )
        self.operations = operations_pb2_grpc.OperationsStub(self.channel.grpc)

    def call(self, method: Callable[[Any], T], request: Any) -> T:
        """Makes a call, and repeats it if need be. That is safe, because it gives a write a request id."""
        if hasattr(request, "request_id") and not request.request_id:
            request.request_id = uuid.uuid4().hex
        return self.attempt(lambda: method(request))

    def attempt(self, action: Callable[[], T]) -> T:
        give_up = None
        while True:
            used = self.endpoint
            try:
                return action()
            except Unauthenticated:
                # A server that was started again has a new token in its home.
                if self._relocate() == used:
                    raise
            except SnowsiftError as error:
                if error.operation:
                    self.wait(error.operation)
                    continue
                give_up = give_up or time.monotonic() + self._patience
                passing = isinstance(error, Unavailable) or error.reason == statuses.BUSY
                if not passing or time.monotonic() >= give_up:
                    raise
                time.sleep(0.2)
                if self._relocate() != used:
                    give_up = None

    def _relocate(self) -> Endpoint:
        if (endpoint := self._locate()) != self.endpoint:
            self.channel.connect(*endpoint)
            self.endpoint = endpoint
        return endpoint

    def pages(self, method: Callable[[Any], Any], request: Any, field: str) -> Iterator[Any]:
        while True:
            response = self.call(method, request)
            yield from getattr(response, field)
            if not response.next_page_token:
                return
            request.page_token = response.next_page_token

    def poll(self, name: str, seconds: float) -> operations_pb2.Operation:
        """Returns the operation, as soon as it is done or the time is up."""
        request = operations_pb2.WaitOperationRequest(name=name, timeout=timedelta(seconds=seconds))
        operation: operations_pb2.Operation = self.call(self.operations.WaitOperation, request)
        return operation

    def wait(self, name: str) -> operations_pb2.Operation:
        """Returns the operation once it has succeeded, or raises its error."""
        while True:
            operation = self.poll(name, 0.5)
            state = OperationMetadata.FromString(operation.metadata.value)
            if self._progress:
                self._progress(state)
            elif cause := self._lasting.cause(state):
                _log.warning("Still waiting. %s", cause)
            if operation.HasField("error"):
                raise statuses.from_status(operation.error)
            if operation.done:
                return operation


class EmbeddedProcess:
    """An EmbeddedProcess is a child that finds or serves the embedded store, and ends with this process."""

    def __init__(self, home: Path | None) -> None:
        # gRPC would write its own notes into the program's output.
        self._environment = (
            {"GRPC_VERBOSITY": "NONE"} | os.environ | ({"SNOWSIFT_HOME": str(home)} if home else {})
        )
        self._processes: list[subprocess.Popen[str]] = []

    def locate(self) -> Endpoint:
        command = [sys.executable, "-P", "-m", "snowsift.embedded"]
        pipe = subprocess.PIPE
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=self._environment, process_group=0
        )
        self._processes.append(process)
        assert process.stdout
        first, _, rest = process.stdout.readline().rstrip("\n").partition(" ")
        if first in ("", "error"):
            raise FailedPrecondition(rest or "The embedded services did not start.")
        return Endpoint(first, rest)

    def close(self) -> None:
        while self._processes:
            self._processes.pop().communicate()


def os_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container often runs as a number that has no name.
        return f"uid {os.getuid()}"
