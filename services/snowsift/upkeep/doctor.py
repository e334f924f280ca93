"""This module tries everything that the settings name, and reads all that the stores hold.

It changes no store, but for a blob, an index and a message of its own, which it removes again.
"""

import os
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import grpc
import sqlalchemy as sa
from google.protobuf import symbol_database
from grpc_health.v1 import health_pb2, health_pb2_grpc

from snowsift.client import Client
from snowsift.dependencies import Dependencies, encoders
from snowsift.errors import FailedPrecondition, PermissionDenied, SnowsiftError, Unauthenticated
from snowsift.inference.outbound.orm import Subscription
from snowsift.inventory import files, opening
from snowsift.ocr.scan import tesseract
from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.jobs.ledger import time_of
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import tls
from snowsift.runtime.rpc.channels import Channel, open_channel
from snowsift.runtime.server.translation import Translation
from snowsift.runtime.settings import Settings
from snowsift.runtime.storage import database, schema
from snowsift.runtime.telemetry import traces
from snowsift.text.plurals import count
from snowsift.upkeep import contents, encryption, rights
from snowsift.v1.embedding_pb2 import EmbedRequest
from snowsift.v1.ocr_pb2 import GetOcrInfoRequest

LEAST_FREE_BYTES = 1 << 30
LEAST_DAYS = 14
LONGEST_WAIT_SECONDS = 60
_SECONDS = 5
_HARMLESS = ("Get", "List", "Search", "SplitTexts", "Embed")
_SELF_EXPLAINED = (database.DAMAGED, opening.LOST, "STORE_TOO_NEW")


@dataclass(frozen=True)
class CheckResult:
    check: str
    ok: bool
    found: str
    mend: str = ""


Check = tuple[str, Callable[[], str | contents.Report], str]
"""A Check has a name, a function that tries it and says what it found, and advice for a failure."""


def examine(settings: Settings) -> Iterator[CheckResult]:
    failed: set[str] = set()
    for name, check, mend in _checks(settings, failed):
        for result in _results(name, check, mend):
            if not result.ok:
                failed.add(name)
            yield result


def _results(name: str, check: Callable[[], str | contents.Report], mend: str) -> list[CheckResult]:
    try:
        report = check()
    except SnowsiftError as error:
        if error.reason in _SELF_EXPLAINED:
            message, _, mend = error.message.partition(". ")
            return [CheckResult(name, False, f"{message}.", mend)]
        return [CheckResult(name, False, error.message, mend)]
    except Exception as error:
        # A library's message may hold a password.
        return [CheckResult(name, False, f"It failed with {type(error).__name__}.", mend)]
    message, faults = (report, []) if isinstance(report, str) else report
    failures = [CheckResult(name, False, fault.found, fault.mend) for fault in faults]
    return failures or [CheckResult(name, True, message)]


def _checks(settings: Settings, failed: set[str]) -> Iterator[Check]:
    """Yields the checks in order. `failed` holds the names of those that have failed so far."""
    yield "settings", _spelling, "Correct or unset it. docs/reference/settings.md lists the names."
    if settings.server and not settings.database_url:
        mend = "Check SNOWSIFT_SERVER, SNOWSIFT_TLS_CA and SNOWSIFT_TOKEN, or run this on the server."
        yield "server", partial(_server, settings), mend
        return
    # Made without certificates first, so that a bad one fails only the checks that need it.
    stores = Dependencies.for_maintenance(settings.model_copy(update={"mtls_folder": None}))
    if not (settings.database_url and settings.blob_url and settings.search_url):
        mend = "Free some space, or set SNOWSIFT_HOME to another folder."
        yield "home", partial(_room, settings.home), mend
    yield "temporary folder", lambda: _room(Path(tempfile.gettempdir())), "Free some space, or set TMPDIR."
    mend = "Check that it runs, and the host, user, password, database and sslmode in SNOWSIFT_DATABASE_URL."
    yield "database", partial(_database, stores), mend if settings.database_url else "Check SNOWSIFT_HOME."
    mend = "Check that the bucket exists, and the endpoint, region, keys and their rights in"
    yield "blobs", lambda: rights.try_blobs(stores.blobs), f"{mend} SNOWSIFT_BLOB_URL."
    yield "search", partial(_search, stores), "Check that it runs, and SNOWSIFT_SEARCH_URL."
    if "database" not in failed and _has_tables(stores):
        again = "Check the database and the blob store, and run this again."
        if "blobs" not in failed:
            for kind in (files.ORIGINAL, files.MODEL, files.FILTER):
                yield kind, partial(contents.check_files, stores, kind), again
            yield "shards", partial(contents.check_shards, stores), again
        if "search" not in failed:
            yield "index", partial(contents.check_indexes, stores), "Run `snowsift corpus reindex CORPUS`."
        if schema.revision(stores.unmigrated) == schema.revisions()[-1]:
            if settings.broker_url:
                yield "jobs", partial(_jobs, stores), again
            if stores.unmigrated.scalar(sa.select(Subscription.id).limit(1)):
                yield "subscriptions", partial(_subscriptions, stores), again
    for name, url in (("broker", settings.broker_url), ("intake", settings.intake_url)):
        if url:
            fix = (
                f"Check that it runs, and the host, password and certificate in SNOWSIFT_{name.upper()}_URL."
            )
            yield name, partial(rights.try_broker, url), fix
    for name, inbox in settings.inboxes.items():
        yield f"inbox {name}", partial(rights.try_inbox, inbox.url, inbox.outbox), f"{mend} SNOWSIFT_INBOXES."
    for name, folder in (("tls", settings.tls_folder), ("mtls", settings.mtls_folder)):
        if folder:
            fix = (
                f"Put a new certificate in SNOWSIFT_{name.upper()}_FOLDER, or run `snowsift rotate-secrets`."
            )
            yield name, partial(_certificate, folder), fix
    if settings.backup_recipients:
        yield "backup keys", partial(_recipients, settings), "Correct SNOWSIFT_BACKUP_RECIPIENTS."
    if provider := Provider.of(settings):
        fix = "Check SNOWSIFT_OIDC_ISSUER. For a site's own authority, name its file in SSL_CERT_FILE."
        yield "oidc", partial(_provider, provider, settings), fix
    if settings.traces_url:
        yield "traces", partial(_traces, settings.traces_url), "Check SNOWSIFT_TRACES_URL."
    for service in settings.addresses:
        fix = f"Start `snowsift serve {service}`, or check SNOWSIFT_ADDRESSES and SNOWSIFT_MTLS_FOLDER."
        yield f"service {service}", partial(_service, service, settings), fix
    fix = "Install Tesseract (`make install`) and the language of SNOWSIFT_OCR_LANGUAGE where ocr runs."
    yield "tesseract", partial(_tesseract, settings), fix
    fix = "Check SNOWSIFT_ENCODER, or SNOWSIFT_TRITON_URL. Without internet, name a model's folder."
    yield "encoder", partial(_encoder, settings), fix


def _spelling() -> str:
    known = {f"SNOWSIFT_{name.upper()}" for name in Settings.model_fields}
    ours = (
        name for name in os.environ if name.startswith("SNOWSIFT_") and not name.startswith("SNOWSIFT_TEST_")
    )
    if unknown := sorted(set(ours) - known):
        raise FailedPrecondition(f"There is no setting {', '.join(unknown)}.")
    return "All are known."


def _server(settings: Settings) -> str:
    with Client(settings.server, timeout=_SECONDS, patience=0) as client:
        caller = client.caller()
    return f"{settings.server} takes you for {caller.user}."


def _room(folder: Path) -> str:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not os.access(nearest, os.W_OK) or not nearest.is_dir():
        raise FailedPrecondition(f"{folder} cannot be written.")
    free = shutil.disk_usage(nearest).free
    message = f"{folder} has {free / 1e9:,.1f} GB free."
    if free < LEAST_FREE_BYTES:
        raise FailedPrecondition(message)
    return message


def _database(stores: Dependencies) -> str:
    opening.refuse_lost_database(stores.unmigrated, stores.settings)
    revision, latest = schema.revision(stores.unmigrated), schema.revisions()[-1]
    schema.check(revision)
    stores.unmigrated.verify()
    remark = (
        ""
        if stores.unmigrated.file
        else rights.try_postgres(stores.unmigrated, is_current=revision == latest)
    )
    if revision == latest:
        return f"It has format {latest}. {remark}".strip()
    state = f"has format {revision}" if revision else "is empty"
    return f"It {state}. `snowsift migrate` or the next start sets it up."


def _has_tables(stores: Dependencies) -> bool:
    with suppress(SnowsiftError):
        return schema.revision(stores.unmigrated) is not None
    return False


def _search(stores: Dependencies) -> str:
    if contents.has_search_server(stores):
        return rights.try_search_server(stores.index)
    with closing(stores.index):
        stores.index.is_current("0")
    return "It answers."


def _jobs(stores: Dependencies) -> contents.Report:
    """Names what holds up the jobs that have not ended."""
    unfinished = stores.unmigrated.scalars(sa.select(Job).where(Job.state != JobState.DONE).limit(1000))
    late = [job for job in unfinished if time_of(job.id) < time.time() - LONGEST_WAIT_SECONDS]
    causes = {job.id: job.status_message for job in late} | stores.delays.causes(late)
    return f"{count(len(unfinished), 'job')} under way.", [
        contents.StoreFault(f"This holds up {count(number, 'job')}: {cause}", "They go on once it is mended.")
        for cause, number in Counter(filter(None, causes.values())).items()
    ]


def _subscriptions(stores: Dependencies) -> contents.Report:
    """Names those whose last request failed. Doctor sends none, since a receiver may admit only inference."""
    listed = stores.unmigrated.scalars(sa.select(Subscription).order_by(Subscription.name))
    name_of = Translation(stores.unmigrated).name
    mend = "It loses nothing meanwhile. Mend its receiver, or run `snowsift subscription edit` or `pause`."
    return "None is failing.", [
        contents.StoreFault(f"{name_of(each.name)} fails: {each.last_error}", mend)
        for each in listed
        if each.failure_count and not each.paused
    ]


def _recipients(settings: Settings) -> str:
    return (
        f"Backups are encrypted to {count(len(encryption.recipients([settings.backup_recipients])), 'key')}."
    )


def _provider(provider: Provider, settings: Settings) -> str:
    provider.check_client(f"{settings.web_url.rstrip('/') or 'http://localhost'}/sign-in/return")
    return f"{provider.description['issuer']} answers, shows its keys, and does not refuse the client."


def _traces(url: str) -> str:
    if not traces.is_taken(url):
        raise FailedPrecondition("The collector does not take a trace.")
    return "The collector took a trace."


def _certificate(folder: Path) -> str:
    from cryptography import x509

    chain = x509.load_pem_x509_certificates(tls.pair(folder)[1])
    end = min(certificate.not_valid_after_utc for certificate in chain)
    message = f"Its certificate holds until {end:%Y-%m-%d}."
    if (end - datetime.now(UTC)).days < LEAST_DAYS:
        raise FailedPrecondition(message)
    return message


def _service(service: str, settings: Settings) -> str:
    addresses = settings.addresses[service]
    for address in addresses.split(","):
        with open_channel(address, tls.mutual_trust(settings.mtls_folder)) as channel:
            try:
                reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), _SECONDS)
            except grpc.RpcError as error:
                raise FailedPrecondition(f"{address} does not answer ({error.code().name}).") from None
        if reply.status != health_pb2.HealthCheckResponse.SERVING:
            raise FailedPrecondition(f"{address} is shutting down.")
        if settings.token and not _takes_token(service, address, settings):
            raise FailedPrecondition(f"{address} refuses this SNOWSIFT_TOKEN.")
    return f"{addresses} is serving."


def _takes_token(service: str, address: str, settings: Settings) -> bool:
    """Sends an empty request to a method that changes nothing. Only the token is checked before it is."""
    name = f"snowsift.v1.{service.title()}Service"
    methods = symbol_database.Default().pool.FindServiceByName(name).methods
    method = next(each.name for each in methods if each.name.startswith(_HARMLESS))
    trust = tls.mutual_trust(settings.mtls_folder)
    channel = Channel(address, peer=address, token=settings.token, timeout=_SECONDS, trust=trust)
    with closing(channel):
        try:
            channel.unary_unary(f"/{name}/{method}")(b"")
        except SnowsiftError as error:
            return not isinstance(error, Unauthenticated | PermissionDenied)
    return True


def _tesseract(settings: Settings) -> str:
    if "ocr" not in settings.addresses:
        tesseract.Tesseract(settings.ocr_language)
        return f"Version {tesseract.version()} reads {settings.ocr_language}."
    with closing(Dependencies.for_maintenance(settings).peers) as peers:
        version = peers.ocr.GetOcrInfo(GetOcrInfoRequest(), timeout=60).tesseract_version
    if not version:
        raise FailedPrecondition("The ocr service has no Tesseract.")
    return f"The ocr service has version {version}."


def _encoder(settings: Settings) -> str:
    texts = ["No fracture."]
    if "embedding" in settings.addresses:
        with closing(Dependencies.for_maintenance(settings).peers) as peers:
            for kind in ("default", "transformer"):
                reply = peers.embedding.Embed(EmbedRequest(texts=texts, encoder=kind), timeout=120)
            return f"{reply.encoder.model} encodes."
    for encoder in map(encoders(settings).get, ("default", "transformer")):
        encoder.encode(texts)
    return f"{encoder.info.model} encodes on {encoder.backend}."
