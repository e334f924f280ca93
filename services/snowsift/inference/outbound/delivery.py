"""This module posts each subscription's payloads, one at a time.

A replica claims a subscription under a lease, and moves its cursor only after the receiver has answered 2xx.
A payload is built anew for each attempt, so none is stored, and none holds what has been deleted since.
"""

import logging
import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from importlib.metadata import version

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import SnowsiftError
from snowsift.inference.cases.table import CATCHING_UP
from snowsift.inference.orm import Feed
from snowsift.inference.outbound import posting
from snowsift.inference.outbound.orm import SentItem, Subscription
from snowsift.inference.outbound.payloads import Payload, Payloads
from snowsift.inference.scoring import Scoring
from snowsift.runtime.access.log import AccessLog
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage.database import Database, batched, insert_or_replace

POLL_SECONDS = 0.25
CHECK_SECONDS = 10
"""An answer reaches the feed only when someone reads its end, which an idle subscription does this often."""
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 300
LONGEST_ASKED_SECONDS = 3600
LEASE_SECONDS = 2 * posting.SECONDS
CHANGES_AT_ONCE = 100
MOST_AT_ONCE = 16
_TURN_SECONDS = 30
_HAS_NEWS = sa.exists().where(Feed.corpus == Subscription.corpus, Feed.cursor > Subscription.cursor)
_IS_DUE = sa.and_(
    ~Subscription.paused,
    Subscription.lease_end <= sa.bindparam("now"),
    Subscription.retry_time <= sa.bindparam("now"),
    _HAS_NEWS | (Subscription.check_time < sa.bindparam("unchecked")),
)
_DUE = sa.select(Subscription.id).where(_IS_DUE).order_by(Subscription.lease_end)
_log = logging.getLogger("snowsift")


class _Overtaken(Exception):
    """The subscription was changed or deleted, or another replica has it."""


class Deliveries:
    def __init__(
        self,
        runtime: Runtime,
        scoring: Scoring,
        log: AccessLog,
        allowed: Sequence[str],
        stopping: threading.Event,
    ) -> None:
        self._database, self._payloads = runtime.database, Payloads(runtime, scoring)
        self._log, self._allowed, self._stopping = log, allowed, stopping
        self._busy: set[str] = set()

    def dispatch(self) -> None:
        """Gives each subscription that is due a thread, so that a slow receiver holds up no other."""
        for id_ in self._database.scalars(_DUE.params(_times())):
            if id_ not in self._busy and len(self._busy) < MOST_AT_ONCE:
                self._busy.add(id_)
                threading.Thread(target=self._serve, args=[id_], name="delivery", daemon=True).start()

    def _serve(self, id_: str) -> None:
        end, size = time.monotonic() + _TURN_SECONDS, CHANGES_AT_ONCE
        with statuses.surviving_errors():
            while time.monotonic() < end and not self._stopping.is_set() and (claimed := self._claim(id_)):
                try:
                    with suppress(_Overtaken):
                        size = self._attempt(claimed, size)
                finally:
                    held = sa.update(Subscription).filter_by(id=id_, holder=claimed.holder)
                    self._database.execute(held.values(holder="", lease_end=time.time()))
        self._busy.discard(id_)

    def _claim(self, id_: str) -> Subscription | None:
        claim = sa.update(Subscription).filter_by(id=id_).where(_IS_DUE)
        with self._database.write() as session:
            lease = {"holder": new_id(), "lease_end": time.time() + LEASE_SECONDS}
            return session.scalar(claim.values(lease).returning(Subscription), _times())

    def _attempt(self, claimed: Subscription, size: int) -> int:
        """Delivers up to `size` changes, or records why not. Returns how many to try next."""
        try:
            payload = self._payloads.next(claimed, size)
            if payload and payload.body:
                self._post(claimed, payload)
        except _Overtaken:
            raise
        except Exception as failure:
            error = statuses.expected(failure)
            if _status(error) == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and size > 1:
                return size // 2
            if not self._stopping.is_set():
                self._failed(claimed, error)
            return size
        with self._locked(claimed) as (session, row):
            row.failure_count = 0
            if payload is None:
                row.check_time = time.time()
            else:
                _store(session, row.id, payload.items)
                row.cursor, row.delivery_time = (
                    payload.cursor,
                    time.time() if payload.body else row.delivery_time,
                )
        return size

    def _post(self, claimed: Subscription, payload: Payload) -> None:
        keys = [claimed.secret, *[claimed.old_secret] * (time.time() < claimed.old_secret_end)]
        state = (claimed.id, claimed.version, claimed.cursor, payload.body)
        message_id = f"msg_{names.storage_key(repr(state))}"
        headers = {
            "Content-Type": payload.content_type,
            "User-Agent": f"Snowsift/{version('snowsift')}",
            **({"Authorization": claimed.authorization} if claimed.authorization else {}),
            **posting.signature_headers(keys, message_id, payload.body),
        }

        def on_connect() -> None:
            with self._locked(claimed) as (session, row):
                row.lease_end = time.time() + LEASE_SECONDS
                # The receiver may act on this request, and its answer may be lost.
                _store(session, row.id, dict.fromkeys(payload.items, ""))
            self._log.add(
                payload.document_ids,
                user=f"subscription {names.last(claimed.name)}",
                credential="subscription",
                action="export",
                method="Deliver",
                corpus=claimed.corpus,
                resource=claimed.name,
                detail=str(posting.allowed_origin(claimed.url, self._allowed)),
                outcome="OK",
                request_id=message_id,
            )

        posting.post(claimed.url, self._allowed, headers, payload.body, on_connect)

    def _failed(self, claimed: Subscription, error: SnowsiftError) -> None:
        with self._locked(claimed) as (_, row):
            if error.reason == CATCHING_UP:
                row.retry_time = time.time() + FIRST_RETRY_SECONDS
                return
            if not row.failure_count or row.last_error != error.message:
                _log.warning("The subscription %s cannot deliver: %s", row.name, error.message)
            row.last_error, row.last_error_time = error.message, time.time()
            row.failure_count += 1
            asked = error.seconds if isinstance(error, posting.Refused) else 0
            row.retry_time = time.time() + retry_seconds(row.failure_count, asked)
            if _status(error) == HTTPStatus.GONE:
                row.paused, row.last_error = True, f"{error.message} The subscription is paused."

    @contextmanager
    def _locked(self, claimed: Subscription) -> Iterator[tuple[Session, Subscription]]:
        with self._database.write() as session:
            row = session.get(Subscription, claimed.id, with_for_update=True)
            if row is None or (row.holder, row.version) != (claimed.holder, claimed.version):
                raise _Overtaken
            yield session, row


def retry_seconds(failure_count: int, asked: int = 0) -> float:
    """Returns the wait after a failure. It doubles with each, and a receiver may ask for a longer one."""
    doubled = min(FIRST_RETRY_SECONDS * 2 ** min(failure_count - 1, 30), LONGEST_RETRY_SECONDS)
    return float(max(doubled * random.uniform(0.8, 1), min(asked, LONGEST_ASKED_SECONDS)))


def reclaim(database: Database) -> None:
    """Ends every lease. Only a process that has just started as the sole runner may call this."""
    if database.scalar(sa.select(Subscription.id).where(Subscription.holder != "").limit(1)):
        database.execute(sa.update(Subscription).values(holder="", lease_end=0))


def _times() -> dict[str, float]:
    return {"now": time.time(), "unchecked": time.time() - CHECK_SECONDS}


def _status(error: SnowsiftError) -> int:
    return error.status if isinstance(error, posting.Refused) else 0


def _store(session: Session, id_: str, items: dict[tuple[str, str], str | None]) -> None:
    rows = [
        {"subscription_id": id_, "subject": subject, "item": item, "digest": digest}
        for (subject, item), digest in items.items()
        if digest is not None
    ]
    insert_or_replace(session, SentItem, rows)
    for some in batched([key for key, digest in items.items() if digest is None]):
        gone = sa.tuple_(SentItem.subject, SentItem.item).in_(some)
        session.execute(sa.delete(SentItem).filter_by(subscription_id=id_).where(gone))
