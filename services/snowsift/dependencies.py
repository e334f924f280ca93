"""This module is the one place that wires services to their back ends."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import sqlalchemy as sa

from snowsift.corpus import tasks as corpus_tasks
from snowsift.corpus.cases import merging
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
from snowsift.errors import InvalidArgument
from snowsift.gwas import tasks as gwas_tasks
from snowsift.gwas.servicer import GwasServicer
from snowsift.inference import tasks as inference_tasks
from snowsift.inference.comparing.servicer import ComparisonServicer
from snowsift.inference.extractors import Extractors
from snowsift.inference.filling.servicer import FillingServicer
from snowsift.inference.outbound import retention as feed_retention
from snowsift.inference.outbound.fhir import FhirServicer
from snowsift.inference.outbound.subscriptions import SubscriptionServicer
from snowsift.inference.scoring import Scoring
from snowsift.inference.servicer import InferenceServicer
from snowsift.inference.verification.servicer import VerificationServicer
from snowsift.inventory import opening
from snowsift.ocr.reader import Reader
from snowsift.ocr.servicer import OcrServicer, StoredFileServicer
from snowsift.runtime.access import log
from snowsift.runtime.access.directory import Directory
from snowsift.runtime.access.log import AccessLog
from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.access.servicer import AccessServicer
from snowsift.runtime.home import Home
from snowsift.runtime.jobs import following, sweeper
from snowsift.runtime.jobs.ledger import Jobs
from snowsift.runtime.jobs.operations import OperationsServicer
from snowsift.runtime.jobs.running import Executor, Run
from snowsift.runtime.rpc import tls
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.settings import SERVICES, Settings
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
from snowsift.training import tasks as training_tasks
from snowsift.training.assessment.servicer import MeasurementServicer
from snowsift.training.servicer import TrainingServicer
from snowsift.training.tables.servicer import CuratedRowServicer, TableServicer

Send = Callable[[str, str], None]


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
        return cls(settings, service_addresses(settings, {}), settings.token, lambda queue, task: None)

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
        needed = [receipts.NEEDS_JOB, merging.NEEDS_JOB, gwas_tasks.NEEDS_JOB]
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


def service_addresses(settings: Settings, hosted: Mapping[str, str]) -> dict[str, str]:
    check_names(settings.addresses, SERVICES, "service")
    return {**dict.fromkeys(SERVICES, settings.server or settings.listen), **settings.addresses, **hosted}


def check_names(given: Iterable[str], known: Sequence[str], what: str) -> None:
    if unknown := [name for name in given if name not in known]:
        raise InvalidArgument(f"There is no {what} {unknown[0]!r}. Choose from: {', '.join(known)}.")
