"""This module implements SubscriptionService."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import grpc
import sqlalchemy as sa
from google.protobuf.empty_pb2 import Empty
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from snowsift.inference import cursors, feed
from snowsift.inference.orm import Feed, FeedEntry
from snowsift.inference.outbound import posting
from snowsift.inference.outbound.orm import SentItem, Subscription
from snowsift.runtime import origins
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import Reader
from snowsift.v1 import subscription_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange
from snowsift.v1.subscription_pb2_grpc import SubscriptionServiceServicer

Context = grpc.ServicerContext
MOST_IN_CORPUS = 20
OLD_SECRET_SECONDS = 24 * 3600
EDITABLE = ("url", "authorization", "paused")
_CHANGED = "Someone has changed this subscription since you read it."
_RESTORED = "The store was restored from a backup. Once resumed, this subscription sends everything again."


class SubscriptionServicer(SubscriptionServiceServicer):
    def __init__(self, runtime: Runtime, allowed: Sequence[str]) -> None:
        self._peers, self._database, self._allowed = runtime.peers, runtime.database, allowed

    def CreateSubscription(self, request: pb.CreateSubscriptionRequest, context: Context) -> pb.Subscription:
        corpus, given = names.corpus(request.parent, "parent"), request.subscription
        name = f"{corpus}/subscriptions/{names.checked_id(request.subscription_id, 'subscription_id')}"
        if given.payload not in pb.Subscription.Payload.values():
            raise InvalidArgument("The payload must be changes or FHIR.", field="subscription.payload")
        if request.from_now and given.payload == pb.Subscription.PAYLOAD_FHIR:
            raise InvalidArgument(
                "A FHIR subscription cannot start from now, since it can correct or delete only the "
                "Observations that it has sent. Sending one again does no harm.",
                field="from_now",
            )
        posting.allowed_origin(given.url, self._allowed)
        _check_authorization(given.authorization)
        # This fails with NOT_FOUND where there is no such corpus.
        corpus_client.log_position(self._peers, corpus)
        with self._database.write() as session:
            _lock_feed(session, corpus)
            if not requests.is_repeat(session, name, request.request_id):
                others = session.scalars(sa.select(Subscription.name).filter_by(corpus=corpus)).all()
                if name in others:
                    raise AlreadyExists(f"A subscription named {names.last(name)} already exists.")
                if len(others) >= MOST_IN_CORPUS:
                    raise FailedPrecondition(f"A corpus can have {MOST_IN_CORPUS} subscriptions.")
                row = Subscription(id=new_id(), name=name, corpus=corpus, secret=posting.new_secret())
                for field in (*EDITABLE, "include_passages"):
                    setattr(row, field, getattr(given, field))
                row.payload = given.payload or pb.Subscription.PAYLOAD_CHANGES
                row.cursor = session.get_one(Feed, corpus).cursor if request.from_now else 0
                session.add(row)
            row = _get(session, name)
        return _message(self._database, row, row.secret)

    def GetSubscription(self, request: pb.GetSubscriptionRequest, context: Context) -> pb.Subscription:
        with self._database.read() as session:
            return _message(session, _get(session, request.name))

    def ListSubscriptions(
        self, request: pb.ListSubscriptionsRequest, context: Context
    ) -> pb.ListSubscriptionsResponse:
        corpus = names.corpus(request.parent, "parent")
        corpus_client.log_position(self._peers, corpus)
        own = sa.select(Subscription).filter_by(corpus=corpus)
        rows, token = requests.page_of_rows(self._database, own, Subscription.name, request)
        listed = [_message(self._database, row) for row in rows]
        return pb.ListSubscriptionsResponse(subscriptions=listed, next_page_token=token)

    def UpdateSubscription(self, request: pb.UpdateSubscriptionRequest, context: Context) -> pb.Subscription:
        given = request.subscription
        paths = request.update_mask.paths or [field for field in EDITABLE if getattr(given, field)]
        if unknown := set(paths) - set(EDITABLE):
            message = f"{min(unknown)[:80]} cannot be changed. These can: {', '.join(EDITABLE)}."
            raise InvalidArgument(message, field="update_mask")
        _check_authorization(given.authorization)
        with self._changing(given.name, request.request_id, given.etag) as (_, row):
            if row:
                # One receiver's credential must not reach another.
                if "url" in paths and posting.allowed_origin(given.url, self._allowed) != origins.of(row.url):
                    row.authorization = ""
                for field in paths:
                    setattr(row, field, getattr(given, field))
        return self.GetSubscription(pb.GetSubscriptionRequest(name=given.name), context)

    def RestartSubscription(
        self, request: pb.RestartSubscriptionRequest, context: Context
    ) -> pb.Subscription:
        with self._changing(request.name, request.request_id) as (session, row):
            if row:
                row.cursor, row.paused = 0, False
                session.execute(sa.update(SentItem).filter_by(subscription_id=row.id).values(digest=""))
        return self.GetSubscription(pb.GetSubscriptionRequest(name=request.name), context)

    def RotateSubscriptionSecret(
        self, request: pb.RotateSubscriptionSecretRequest, context: Context
    ) -> pb.Subscription:
        with self._changing(request.name, request.request_id) as (session, row):
            if row:
                row.old_secret, row.old_secret_end = row.secret, time.time() + OLD_SECRET_SECONDS
                row.secret = posting.new_secret()
            row = _get(session, request.name)
        return _message(self._database, row, row.secret)

    def DeleteSubscription(self, request: pb.DeleteSubscriptionRequest, context: Context) -> Empty:
        with self._changing(request.name, request.request_id, request.etag) as (session, row):
            if row:
                session.delete(row)
        return Empty()

    @contextmanager
    def _changing(
        self, name: str, request_id: str, etag: str = ""
    ) -> Iterator[tuple[Session, Subscription | None]]:
        """Gives the locked subscription, or None if this request has been served before."""
        corpus = names.corpus_of(names.subscription(name))
        corpus_client.log_position(self._peers, corpus)
        with self._database.write() as session:
            _lock_feed(session, corpus)
            row = None
            if not requests.is_repeat(session, name, request_id):
                row = _get(session, name, lock=True)
                etags.check(etag, _etag(row), _CHANGED)
                row.version, row.retry_time, row.check_time = row.version + 1, 0, 0
            yield session, row


def pause_restored(connection: sa.Connection) -> None:
    """Pauses a restored store's subscriptions, and has them start again.

    Their receivers may hold what the restore has undone, and the store that was backed up may still post.
    """
    noted = {"last_error": _RESTORED, "last_error_time": time.time(), "failure_count": 0}
    connection.execute(sa.update(Subscription).values(paused=True, cursor=0, holder="", lease_end=0, **noted))
    connection.execute(sa.update(SentItem).values(digest=""))


def oldest_pending_time(reader: Reader, row: Subscription) -> float | None:
    entries = cursors.entries_after(reader, row.corpus, row.cursor, 1)
    return FindingChange.FromString(entries[0].change).create_time.ToMicroseconds() / 1e6 if entries else None


def _lock_feed(session: Session, corpus: str) -> None:
    """Keeps the feed from being trimmed or purged while a subscription changes."""
    feed.Writer(session, corpus)
    naming.check_live(session, corpus)


def _get(session: Session, name: str, *, lock: bool = False) -> Subscription:
    query = sa.select(Subscription).filter_by(name=names.subscription(name))
    if row := session.scalar(query.with_for_update() if lock else query):
        return row
    raise NotFound(f"There is no subscription {names.last(name)}.")


def _check_authorization(value: str) -> None:
    if not re.fullmatch("[ -~]{0,8000}", value):
        message = "The authorization must be one line of up to 8,000 ASCII characters."
        raise InvalidArgument(message, field="subscription.authorization")


def _etag(row: Subscription) -> str:
    return etags.of(row.id, row.version)


def _message(reader: Reader, row: Subscription, secret: str = "") -> pb.Subscription:
    pending = sa.select(sa.func.count()).where(FeedEntry.corpus == row.corpus, FeedEntry.cursor > row.cursor)
    going = pb.Subscription.STATE_FAILING if row.failure_count else pb.Subscription.STATE_ACTIVE
    is_retried = row.failure_count and not row.paused
    return requests.message_of(
        pb.Subscription,
        row,
        secret=secret,
        authorization="",
        state=pb.Subscription.STATE_PAUSED if row.paused else going,
        pending_count=reader.scalar(pending),
        oldest_pending_time=requests.timestamp(oldest_pending_time(reader, row)),
        retry_time=requests.timestamp(max(row.retry_time, time.time()) if is_retried else None),
        etag=_etag(row),
    )
