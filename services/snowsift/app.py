"""This module runs the services and the workers of one process."""

import gc
import importlib
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import grpc
from prometheus_client import REGISTRY

from snowsift.corpus.backlog import Backlog
from snowsift.dependencies import Dependencies, check_names, service_addresses
from snowsift.errors import InvalidArgument, Unavailable
from snowsift.gwas import workspaces
from snowsift.gwas.versions import GwasVersions
from snowsift.inference.outbound import delivery
from snowsift.inference.outbound.metrics import SubscriptionMetrics
from snowsift.inventory import orphans
from snowsift.runtime import listening
from snowsift.runtime.access.gate import Gate
from snowsift.runtime.access.log import FLUSH_SECONDS
from snowsift.runtime.home import Home
from snowsift.runtime.jobs import following, sweeper
from snowsift.runtime.jobs.local import LocalRunner
from snowsift.runtime.rpc import statuses, tls
from snowsift.runtime.server import gateway
from snowsift.runtime.server.serving import Server
from snowsift.runtime.settings import QUEUES, SERVICES, Settings
from snowsift.runtime.storage import retention, schema
from snowsift.system import scratch

if TYPE_CHECKING:
    from snowsift.runtime.jobs.broker import CeleryRunner

STATELESS = ("ocr", "segmentation", "embedding")
SWITCH_SECONDS = 0.0003
"""A call gives up the GIL hundreds of times, and beside an import it waits this long to get it back."""
NEW_OBJECTS = 20_000
"""The garbage collector runs after this many, and not after 700, since each full run stops every call."""
INTAKE = "intake"
GATEWAY = "gateway"
PUBLIC = {
    **{f"snowsift.v1.{service.title()}Service": service for service in SERVICES},
    "snowsift.v1.IntakeService": "corpus",
    "snowsift.v1.AccessService": "corpus",
    "snowsift.v1.TableService": "training",
    "snowsift.v1.VerificationService": "inference",
    "snowsift.v1.ComparisonService": "inference",
    "snowsift.v1.FillingService": "inference",
    "snowsift.v1.FhirService": "inference",
    "snowsift.v1.SubscriptionService": "inference",
    "google.longrunning.Operations": "corpus",
}


class Node:
    """A Node runs some or all of the services in this process, on one port."""

    def __init__(self, settings: Settings, services: Sequence[str], listen: str, token: str) -> None:
        check_names(services, (*SERVICES, GATEWAY), "service")
        is_gateway, services = GATEWAY in services, [service for service in SERVICES if service in services]
        self._stopping = threading.Event()
        self._gate = Gate(token)
        self._server = Server(self._gate, settings.max_calls)
        credentials = _credentials(settings, is_gateway)
        listening.check(listen, settings, has_tls=bool(credentials))
        self.address = self._server.listen(listen, credentials)
        plain = credentials is None and listening.is_loopback(listening.split(listen)[0])
        self.own_address = self.address if plain else self._server.listen("127.0.0.1:0")
        """This address is on loopback and without TLS, for the calls that the process makes to itself."""
        self._local = None if settings.broker_url or set(services) <= set(STATELESS) else LocalRunner()
        send = self._local.send if self._local else lambda queue, task: self._broker.send(queue, task)
        addresses = service_addresses(settings, dict.fromkeys(services, self.own_address))
        self._parts = Dependencies(settings, addresses, token, send, self.own_address)
        if is_gateway or not set(services) <= set(STATELESS):
            self._gate.directory, self._gate.log = self._parts.directory, self._parts.access_log
        elif settings.database_url and not settings.token:
            # An earlier release's processes may lack the home's token, and their jobs would fail here.
            with suppress(Unavailable):
                schema.check_upgrade(self._parts.unmigrated)
        for service in services:
            for servicer in self._parts.servicers(service):
                self._server.add(*registration(servicer), servicer)
            self._parts.peers.channels[service].in_process = self._server.in_process.call
        for name, service in PUBLIC.items() if is_gateway else ():
            if service not in services:
                self._server.add(name, partial(gateway.forward, name), self._parts.peers.channels[service])
        self._services = services

    def start(self, *, sole_runner: bool = False) -> None:
        """Starts the server and its background work.

        `sole_runner` says that no other process runs this store's tasks, so that any under way were cut off.
        """
        parts = self._parts
        if sole_runner:
            scratch.sweep()
            orphans.sweep_at_start(parts.database, parts.blobs, Home(parts.settings.home).sweep_stamp)
        self._server.start()
        if self._gate.log:
            self._repeat(self._gate.log.flush, FLUSH_SECONDS)
        if self._local:
            if sole_runner:
                sweeper.reclaim(parts.runtime.jobs)
            self._local.start(parts.executor.run, parts.settings.threads)
        if self._local or "corpus" in self._services:
            _in_background(sweeper.keep_sweeping, parts.runtime.jobs, self._stopping)
        if "corpus" in self._services:
            sweep = partial(orphans.sweep_old, parts.database, parts.blobs)
            self._repeat(sweep, orphans.SWEEP_SECONDS, at_once=not sole_runner)
        if "inference" in self._services:
            if sole_runner:
                delivery.reclaim(parts.database)
            allowed = parts.settings.subscription_hosts
            deliveries = delivery.Deliveries(
                parts.runtime, parts.scoring, parts.access_log, allowed, self._stopping
            )
            self._repeat(deliveries.dispatch, delivery.POLL_SECONDS)
        if "gwas" in self._services:
            self._repeat(GwasVersions(parts.runtime).sweep, workspaces.SWEEP_SECONDS)
            self._repeat(partial(workspaces.sweep, parts.runtime), workspaces.SWEEP_SECONDS)
        for service in set(self._services) & set(following.FOLLOWERS):
            _in_background(following.follow, service, parts.follower(service), parts.peers, self._stopping)

    def stop(self, grace: float = 0) -> None:
        self._stopping.set()
        if self._local:
            self._parts.executor.stop()
            self._local.stop()
        self._server.stop(grace)
        self._parts.peers.close()
        if self._gate.log:
            self._gate.log.flush()

    def prepare_for_callers(self) -> None:
        """Publishes the backlog, and loads what is slow to load, so that the first callers do not wait."""
        settings = self._parts.settings
        sys.setswitchinterval(SWITCH_SECONDS)
        gc.set_threshold(NEW_OBJECTS)
        if settings.metrics_listen and "corpus" in self._services:
            REGISTRY.register(Backlog(self._parts.database))
        if settings.metrics_listen and "inference" in self._services:
            REGISTRY.register(SubscriptionMetrics(self._parts.database))
        if settings.health_listen and "embedding" in self._services and not settings.triton_url:
            self._parts.encoders.get("default").encode(["Ready?"])
        if "snowball" in self._services:
            _in_background(importlib.import_module, "sklearn.svm")

    def apply_retention(self) -> None:
        """Removes old records from now on. Only a server does, since a command may lack its settings."""
        parts = self._parts
        # Not at once: a shard that a crash has left is known by its job, and so must be swept first.
        for policies in filter(None, map(parts.retentions, self._services)):
            self._repeat(partial(retention.apply, parts.database, policies), retention.SECONDS, at_once=False)

    def _repeat(self, action: Callable[[], None], seconds: float, *, at_once: bool = True) -> None:
        """Calls `action` in the background at this interval, until the node stops."""

        def repeat(pause: float) -> None:
            while not self._stopping.wait(pause):
                with statuses.surviving_errors():
                    action()
                pause = seconds

        _in_background(repeat, 0 if at_once else seconds)

    @cached_property
    def _broker(self) -> "CeleryRunner":
        return _celery(self._parts.settings)


def work(settings: Settings, queues: Sequence[str], concurrency: int, ready: Callable[[], None]) -> None:
    """Runs tasks from the queues until SIGTERM or SIGINT."""
    check_names(queues, (*QUEUES, INTAKE), "queue")
    if not settings.broker_url:
        raise InvalidArgument(
            "A worker needs SNOWSIFT_BROKER_URL. Without a broker, `serve` runs jobs itself."
        )
    if INTAKE in queues and settings.intake_url in ("", settings.broker_url):
        raise InvalidArgument(
            "Intake needs SNOWSIFT_INTAKE_URL: a broker of its own, since senders write to it."
        )
    runner, stopping = _celery(settings), threading.Event()
    parts = Dependencies(settings, service_addresses(settings, {}), settings.token, runner.send)
    if INTAKE in queues:
        from snowsift.corpus.intake.consumer import consume

        _in_background(consume, settings.intake_url, parts.intake, stopping)
    if internal := [queue for queue in queues if queue != INTAKE]:
        runner.work(parts.executor, internal, concurrency, ready)
    else:
        wait_for_signal(ready)
    stopping.set()


def wait_for_signal(ready: Callable[[], None]) -> None:
    """Calls `ready` once SIGTERM and SIGINT are caught, and returns on either."""
    signalled = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: signalled.set())
    ready()
    # With a timeout, because another thread may be the one that the signal wakes.
    while not signalled.wait(0.2):
        pass


def registration(servicer: object) -> tuple[str, Callable[[Any, grpc.Server], None]]:
    """Returns a servicer's full gRPC name and the function that adds it to a server.

    Both follow from the generated class that it extends.
    """
    generated = type(servicer).__bases__[0]
    package, service = generated.__module__.rpartition(".")[0], generated.__name__.removesuffix("Servicer")
    return f"{package}.{service}", getattr(
        sys.modules[generated.__module__], f"add_{service}Servicer_to_server"
    )


def _credentials(settings: Settings, is_gateway: bool) -> grpc.ServerCredentials | None:
    if settings.mtls_folder and not is_gateway:
        return tls.mutual_server(settings.mtls_folder)
    return tls.public_server(settings.tls_folder) if settings.tls_folder else None


def _celery(settings: Settings) -> "CeleryRunner":
    from snowsift.runtime.jobs.broker import CeleryRunner

    return CeleryRunner(settings.broker_url)


def _in_background(function: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, name=function.__name__, daemon=True).start()
