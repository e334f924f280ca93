"""This module is the one place that wires services to their back ends."""

import gc
import importlib
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import grpc
import sqlalchemy as sa
from prometheus_client import REGISTRY

from snowsift.corpus import tasks as corpus_tasks
from snowsift.corpus.backlog import Backlog
from snowsift.corpus.delays import Delays
from snowsift.corpus.intake import receipts
from snowsift.corpus.intake.handler import IntakeHandler
from snowsift.corpus.intake.servicer import IntakeServicer
from snowsift.corpus.internal_servicer import ChangeLogServicer, CorpusStoreServicer
from snowsift.corpus.servicer import CorpusServicer
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.embedder import Embedder
from snowsift.corpus_access.pool_cache import PoolCache
from snowsift.corpus_access.shards import ShardStore
from snowsift.embedding.encoder import Transformer
from snowsift.embedding.encoders import Encoders
from snowsift.embedding.local import LocalEncoder
from snowsift.embedding.servicer import EmbeddingServicer
from snowsift.errors import InvalidArgument, Unavailable
from snowsift.gwas import tasks as gwas_tasks
from snowsift.gwas import workspaces
from snowsift.gwas.servicer import GwasServicer
from snowsift.gwas.versions import GwasVersions
from snowsift.inference import tasks as inference_tasks
from snowsift.inference.comparing.servicer import ComparisonServicer
from snowsift.inference.extractors import Extractors
from snowsift.inference.filling.servicer import FillingServicer
from snowsift.inference.outbound import delivery
from snowsift.inference.outbound import retention as feed_retention
from snowsift.inference.outbound.fhir import FhirServicer
from snowsift.inference.outbound.metrics import SubscriptionMetrics
from snowsift.inference.outbound.subscriptions import SubscriptionServicer
from snowsift.inference.scoring import Scoring
from snowsift.inference.servicer import InferenceServicer
from snowsift.inference.verification.servicer import VerificationServicer
from snowsift.inventory import opening, orphans
from snowsift.ocr.reader import Reader
from snowsift.ocr.servicer import OcrServicer, StoredFileServicer
from snowsift.runtime import listening
from snowsift.runtime.access import log
from snowsift.runtime.access.directory import Directory
from snowsift.runtime.access.gate import Gate
from snowsift.runtime.access.log import FLUSH_SECONDS, AccessLog
from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.access.servicer import AccessServicer
from snowsift.runtime.home import Home
from snowsift.runtime.jobs import following, sweeper
from snowsift.runtime.jobs.ledger import Jobs
from snowsift.runtime.jobs.local import LocalRunner
from snowsift.runtime.jobs.operations import OperationsServicer
from snowsift.runtime.jobs.running import Executor, Run
from snowsift.runtime.rpc import statuses, tls
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.server import gateway
from snowsift.runtime.server.serving import Server
from snowsift.runtime.settings import QUEUES, SERVICES, Settings
from snowsift.runtime.storage import retention, schema
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database
from snowsift.search.backends import open_index
from snowsift.search.follower import Indexer
from snowsift.search.index import Index
from snowsift.search.servicer import SearchServicer, ShortlistServicer
from snowsift.segmentation.servicer import BatchSegmentationServicer, SegmentationServicer
from snowsift.snowball import tasks as snowball_tasks
from snowsift.snowball.servicer import LabelServicer, SnowballServicer
from snowsift.system import scratch
from snowsift.training import tasks as training_tasks
from snowsift.training.assessment.servicer import MeasurementServicer
from snowsift.training.servicer import TrainingServicer
from snowsift.training.tables.servicer import CuratedRowServicer, TableServicer

if TYPE_CHECKING:
    from snowsift.runtime.jobs.broker import CeleryRunner

Send = Callable[[str, str], None]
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


def encoders(settings: Settings) -> Encoders:
    return Encoders(encoder(settings), settings)


def encoder(settings: Settings) -> Transformer:
    """Returns a transformer that loads on first use. With Triton, the server's model counts."""
    if not settings.triton_url:
        return LocalEncoder(settings.encoder, settings.cache, settings.threads, exact=settings.encoder_exact)
    from snowsift.embedding.triton import TritonEncoder

    trust = tls.mutual_trust(settings.mtls_folder) if settings.triton_mtls else None
    return TritonEncoder(settings.triton_url, trust)


def build_triton_repository(settings: Settings, folder: Path) -> None:
    from snowsift.embedding.repository import build_repository

    build_repository(settings.encoder, settings.cache, folder, exact=settings.encoder_exact)


class Dependencies:
    """Dependencies holds a process's back ends and service objects, and makes each on first use."""

    def __init__(
        self, settings: Settings, addresses: Mapping[str, str], token: str, send: Send, own: str = ""
    ) -> None:
        self.settings, self._send = settings, send
        self.peers = Peers(addresses, token, tls.mutual_trust(settings.mtls_folder), own)

    @classmethod
    def for_maintenance(cls, settings: Settings) -> "Dependencies":
        """Returns the dependencies of a command that works on the stores themselves, and starts no job."""
        return cls(settings, _addresses(settings, {}), settings.token, lambda queue, task: None)

    @cached_property
    def blobs(self) -> Blobs:
        return Blobs(self.settings.blob_url or (self._home / "blobs").as_uri())

    @cached_property
    def index(self) -> Index:
        return open_index(self.settings.search_url or f"sqlite:///{self._home / 'index'}")

    @cached_property
    def encoders(self) -> Encoders:
        return encoders(self.settings)

    @cached_property
    def unmigrated(self) -> Database:
        url = self.settings.database_url or sa.URL.create("sqlite", database=str(self._home / "snowsift.db"))
        return Database(url)

    @cached_property
    def database(self) -> Database:
        opening.refuse_lost_database(self.unmigrated, self.settings)
        schema.migrate(self.unmigrated)
        return self.unmigrated

    @cached_property
    def runtime(self) -> Runtime:
        jobs = Jobs(self.database, self._send, self.settings.lease_seconds)
        embedder = Embedder(self.peers)
        shards = ShardStore(self.blobs, self.peers, embedder)
        pools = PoolCache(self.peers, embedder, shards, self.settings.threads, self.settings.pool_sentences)
        return Runtime(self.database, self.blobs, jobs, self.peers, embedder, shards, pools)

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.database, Provider.of(self.settings))

    @cached_property
    def access_log(self) -> AccessLog:
        return AccessLog(self.database)

    @cached_property
    def delays(self) -> Delays:
        return Delays(self.unmigrated, self.settings.broker_url)

    @cached_property
    def indexer(self) -> Indexer:
        return Indexer(self.runtime, self.index)

    @cached_property
    def extractors(self) -> Extractors:
        return Extractors(self.runtime)

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring(self.runtime, self.extractors)

    @cached_property
    def intake(self) -> IntakeHandler:
        return IntakeHandler(self.runtime, self.settings.inboxes)

    @cached_property
    def executor(self) -> Executor:
        functions: dict[str, Callable[[Run], None]] = {
            **corpus_tasks.functions(self.runtime, self.intake),
            "search.rebuild": self.indexer.rebuild,
            "search.purge": self.indexer.purge,
            **snowball_tasks.functions(self.runtime),
            **training_tasks.functions(self.runtime, self.settings.deep_encoder or self.settings.encoder),
            **inference_tasks.functions(self.scoring),
            **gwas_tasks.functions(self.runtime),
        }
        return Executor(self.runtime.jobs, functions)

    def servicers(self, service: str) -> list[object]:
        match service:
            case "ocr":
                settings = self.settings
                reader = Reader(settings.ocr_language, settings.threads, settings.ocr_page_seconds)
                return [OcrServicer(reader), StoredFileServicer(reader, self.blobs)]
            case "segmentation":
                return [SegmentationServicer(self.blobs), BatchSegmentationServicer(self.blobs)]
            case "embedding":
                return [EmbeddingServicer(self.encoders)]
            case "corpus":
                return [
                    AccessServicer(self.directory, self.access_log),
                    CorpusServicer(self.runtime),
                    IntakeServicer(self.runtime.database),
                    CorpusStoreServicer(self.runtime),
                    ChangeLogServicer(self.runtime),
                    OperationsServicer(self.runtime.jobs, self.delays.causes),
                ]
            case "search":
                return [
                    kind(self.runtime, self.index, self.indexer)
                    for kind in (SearchServicer, ShortlistServicer)
                ]
            case "snowball":
                return [SnowballServicer(self.runtime), LabelServicer(self.runtime)]
            case "training":
                kinds = (TrainingServicer, MeasurementServicer, TableServicer, CuratedRowServicer)
                return [kind(self.runtime) for kind in kinds]
            case "gwas":
                return [GwasServicer(self.runtime)]
        return [
            InferenceServicer(self.runtime, self.extractors, self.scoring),
            ComparisonServicer(self.runtime, self.extractors, self.scoring),
            FillingServicer(self.runtime, self.scoring.table),
            VerificationServicer(self.runtime, self.scoring.table),
            FhirServicer(self.runtime, self.scoring.table),
            SubscriptionServicer(self.runtime, self.settings.subscription_hosts),
        ]

    def retentions(self, service: str) -> list[retention.Policy]:
        """Returns what a service removes once it is old."""
        settings = self.settings
        if service == "inference":
            return [retention.Policy(settings.keep_feed_days, feed_retention.trim)]
        if service != "corpus":
            return []
        needed = [receipts.NEEDS_JOB, gwas_tasks.NEEDS_JOB]
        return [
            retention.Policy(settings.keep_receipts_days, receipts.remove_old),
            retention.Policy(settings.keep_jobs_days, partial(sweeper.remove_ended, needed=needed)),
            retention.Policy(settings.keep_access_log_days, log.remove_old),
        ]

    def follower(self, service: str) -> following.Handler:
        match service:
            case "search":
                return self.indexer.follow
            case "snowball":
                return partial(snowball_tasks.follow, self.runtime)
            case "training":
                return partial(training_tasks.follow, self.runtime)
        return self.scoring.follow

    @property
    def _home(self) -> Path:
        return Home(self.settings.home).folder


class Node:
    """A Node runs some or all of the services in this process, on one port."""

    def __init__(self, settings: Settings, services: Sequence[str], listen: str, token: str) -> None:
        _check_names(services, (*SERVICES, GATEWAY), "service")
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
        addresses = _addresses(settings, dict.fromkeys(services, self.own_address))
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
    _check_names(queues, (*QUEUES, INTAKE), "queue")
    if not settings.broker_url:
        raise InvalidArgument(
            "A worker needs SNOWSIFT_BROKER_URL. Without a broker, `serve` runs jobs itself."
        )
    if INTAKE in queues and settings.intake_url in ("", settings.broker_url):
        raise InvalidArgument(
            "Intake needs SNOWSIFT_INTAKE_URL: a broker of its own, since senders write to it."
        )
    runner, stopping = _celery(settings), threading.Event()
    parts = Dependencies(settings, _addresses(settings, {}), settings.token, runner.send)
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


def _addresses(settings: Settings, hosted: Mapping[str, str]) -> dict[str, str]:
    _check_names(settings.addresses, SERVICES, "service")
    return {**dict.fromkeys(SERVICES, settings.server or settings.listen), **settings.addresses, **hosted}


def _check_names(given: Iterable[str], known: Sequence[str], what: str) -> None:
    if unknown := [name for name in given if name not in known]:
        raise InvalidArgument(f"There is no {what} {unknown[0]!r}. Choose from: {', '.join(known)}.")


def _in_background(function: Callable[..., object], *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, name=function.__name__, daemon=True).start()
