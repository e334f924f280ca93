"""This module builds the body of a subscription's next request."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from google.protobuf import json_format
from google.protobuf.message import Message

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.records import ids_of, subject_of
from snowsift.inference.cases import waiting
from snowsift.inference.cases.orm import CaseDocument, CaseRow
from snowsift.inference.orm import FeedEntry
from snowsift.inference.outbound import fhir
from snowsift.inference.outbound.observations import CaseObservations, Json
from snowsift.inference.outbound.orm import SentItem, Subscription
from snowsift.inference.outbound.reading import FeedReader
from snowsift.inference.scoring import Scoring
from snowsift.runtime.access.log import documents_in
from snowsift.runtime.server.translation import Translation
from snowsift.runtime.storage.database import batched
from snowsift.v1 import subscription_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.inference_pb2 import ListCaseRowsRequest

_OBSERVATION = "Observation/"


@dataclass
class Payload:
    cursor: int
    """The body covers the feed up to here."""
    body: bytes = b""
    """The body is empty if these changes mean nothing to the receiver."""
    content_type: str = "application/json"
    document_ids: set[str] = field(default_factory=set)
    items: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """These are the new digests of `SentItem`s, by subject and item. None removes one."""


class Payloads:
    def __init__(self, runtime: Runtime, scoring: Scoring) -> None:
        self._runtime, self._database, self._scoring = runtime, runtime.database, scoring
        self._feed = FeedReader(runtime, scoring)

    def next(self, subscription: Subscription, size: int) -> Payload | None:
        """Returns the payload for up to `size` changes after the subscription's cursor, if there are any."""
        if subscription.payload == pb.Subscription.PAYLOAD_FHIR:
            entries = self._feed.entries(subscription.corpus, subscription.cursor, size)
            return self._bundle(subscription, entries) if entries else None
        if not (changes := self._feed.changes(subscription.corpus, subscription.cursor, size)):
            return None
        delivery = pb.Delivery(
            type="findings.changed",
            timestamp=changes[-1].create_time,
            name=subscription.name,
            reset=not subscription.cursor,
            changes=changes,
        )
        if not subscription.include_passages:
            _remove_passages(delivery)
        named = json_format.MessageToDict(
            Translation(self._database).response(delivery),
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
        )
        return Payload(changes[-1].cursor, _encoded(named), document_ids=set(documents_in(delivery)))

    def _bundle(self, subscription: Subscription, entries: Sequence[FeedEntry]) -> Payload:
        """Returns what differs between the cases that the entries touch, and what was sent of them."""
        payload = Payload(entries[-1].cursor, content_type="application/fhir+json")
        subjects, cases = self._touched(subscription, entries)
        sent, puts = self._sent(subscription, subjects), list[Json]()
        now: dict[tuple[str, str], str] = {}
        for case in cases:
            subject = subject_of(True, case.row.case_id, case.row.document_id)
            now |= {(subject, names.storage_key(each.document_id)): "-" for each in case.documents}
            for each in case:
                now[subject, each.url] = digest = names.storage_key(each.line)
                if sent.get((subject, each.url)) != digest:
                    request = {"method": "PUT", "url": each.url}
                    full_url = f"urn:uuid:{each.resource['id']}"
                    puts.append({"fullUrl": full_url, "resource": each.resource, "request": request})
                    payload.document_ids.update(each.document_ids)
        payload.items = {key: now.get(key) for key in sent | now if sent.get(key) != now.get(key)}
        gone = sorted(item for _, item in sent.keys() - now.keys() if item.startswith(_OBSERVATION))
        if entry := [*({"request": {"method": "DELETE", "url": url}} for url in gone), *puts]:
            payload.body = _encoded({"resourceType": "Bundle", "type": "transaction", "entry": entry})
        return payload

    def _touched(
        self, subscription: Subscription, entries: Sequence[FeedEntry]
    ) -> tuple[set[str], list[CaseObservations]]:
        """Returns the cases that the entries' documents are or were in, and those that still exist."""
        corpus, promoted = subscription.corpus, self._scoring.publisher.promoted_models(subscription.corpus)
        view = self._scoring.table.view(corpus, [names.split_model(model)[0] for model in promoted])
        view.require_current()
        if any(column.model not in promoted for column in view.scored):
            raise fhir.unsettled()
        ids = {entry.document_id for entry in entries} - {""}
        were_in = sa.select(SentItem.subject).filter_by(subscription_id=subscription.id)
        are_in = sa.select(CaseRow.case_id, CaseRow.document_id).join(CaseDocument)
        with self._database.read() as session:
            subjects = set(
                session.scalars(were_in.where(SentItem.item.in_(list(map(names.storage_key, ids)))))
            )
            keys = session.execute(
                are_in.where(CaseDocument.corpus == corpus, CaseDocument.document_id.in_(ids))
            )
            subjects.update(subject_of(True, *key) for key in keys)
        subjects.update(id_ for entry in entries for id_ in (entry.case_id, entry.other_case_id) if id_)
        cases = []
        for condition in waiting.among(
            (CaseRow.case_id, CaseRow.document_id), {ids_of(True, each) for each in subjects}
        ):
            listing = ListCaseRowsRequest()
            while True:
                some, listing.page_token = fhir.page(
                    self._runtime, view, listing, subscription.include_passages, [condition]
                )
                cases += some
                if not listing.page_token:
                    break
        return subjects, cases

    def _sent(self, subscription: Subscription, subjects: Collection[str]) -> dict[tuple[str, str], str]:
        own = sa.select(SentItem).filter_by(subscription_id=subscription.id)
        return {
            (row.subject, row.item): row.digest
            for some in batched(sorted(subjects))
            for row in self._database.scalars(own.where(SentItem.subject.in_(some)))
        }


def _remove_passages(message: Message) -> None:
    """Takes out the words of every occurrence. A sentence's id goes too, since it can confirm a guess."""
    for each in _occurrences(message):
        each.text = each.section = each.sentence_id = ""


def _occurrences(message: Message) -> Iterator[Occurrence]:
    if isinstance(message, Occurrence):
        yield message
        return
    for descriptor, value in message.ListFields():
        if descriptor.message_type and not descriptor.message_type.GetOptions().map_entry:
            for item in value if descriptor.is_repeated else [value]:
                yield from _occurrences(item)


def _encoded(value: Json) -> bytes:
    # Maps come in no fixed order, and a request's id is a hash of its body.
    return json.dumps(value, separators=(",", ":"), sort_keys="resourceType" not in value).encode()
