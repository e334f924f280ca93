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
from snowsift.inference.cases.orm import CaseDocument, CaseRow, CaseTableState
from snowsift.inference.cases.table import View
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
from snowsift.v1.filling_pb2 import FilledCell
from snowsift.v1.inference_pb2 import ListCaseRowsRequest

_OBSERVATION, _LACKING = "Observation/", "lacking"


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
            return self._bundle(subscription, size)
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

    def _bundle(self, subscription: Subscription, size: int) -> Payload | None:
        """Returns what differs between the cases that have changed, and what was sent of them."""
        entries = self._feed.entries(subscription.corpus, subscription.cursor, size)
        view = self._view(subscription.corpus)
        lacking = self._lacking(view)
        if entries:
            subjects = self._touched(subscription, entries)
        elif not (subjects := set(self._lacking_otherwise(subscription, lacking)[:size])):
            return None
        payload = Payload(
            entries[-1].cursor if entries else subscription.cursor, content_type="application/fhir+json"
        )
        sent, puts = self._sent(subscription, subjects), list[Json]()
        now = {(subject, _LACKING): lacking[subject] for subject in subjects & lacking.keys()}
        for case in self._cases(view, subjects, subscription.include_passages):
            subject = subject_of(True, case.row.case_id, case.row.document_id)
            sources = {*(each.document_id for each in case.documents), *filter(None, case.patients)}
            now |= {(subject, names.storage_key(id_)): "-" for id_ in sources}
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

    def _view(self, corpus: str) -> View:
        """Returns the table of cases under the promoted models, once it is up to date."""
        promoted = self._scoring.publisher.promoted_models(corpus)
        view = self._scoring.table.view(corpus, [names.split_model(model)[0] for model in promoted])
        view.require_current()
        if any(column.model not in promoted for column in view.scored):
            raise fhir.unsettled()
        return view

    def _touched(self, subscription: Subscription, entries: Sequence[FeedEntry]) -> set[str]:
        """Returns the cases that the entries name, and those that have or had their documents or patients."""
        ids = {entry.document_id for entry in entries} - {""}
        named = {id_ for entry in entries for id_ in (entry.case_id, entry.other_case_id) if id_}
        items = SentItem.item.in_(list(map(names.storage_key, ids | named)))
        were_in = sa.select(SentItem.subject).filter_by(subscription_id=subscription.id).where(items)
        own = CaseDocument.corpus == subscription.corpus, CaseDocument.document_id.in_(ids)
        are_in = sa.select(CaseRow.case_id, CaseRow.document_id).join(CaseDocument).where(*own)
        with self._database.read() as session:
            subjects = {
                *session.scalars(were_in),
                *(subject_of(True, *key) for key in session.execute(are_in)),
            }
        return subjects | named

    def _lacking(self, view: View) -> dict[str, str]:
        """Returns a digest for each case with a refused or waiting file, of which the feed says nothing."""
        state = self._database.get(CaseTableState, view.corpus)
        models = [column.model for column in view.scored] + [filler.table.model for _, filler in view.tables]
        return {
            case_id: names.storage_key(ascii((cause, models)))
            for case_id, cause in (state.refused if state else {}).items()
            if 0 < len(case_id) <= names.MAX_CASE_ID
        }

    def _lacking_otherwise(self, subscription: Subscription, lacking: dict[str, str]) -> list[str]:
        """Returns the cases that lack something else than when they were last sent."""
        own = sa.select(SentItem).filter_by(subscription_id=subscription.id, item=_LACKING)
        sent = {row.subject: row.digest for row in self._database.scalars(own)}
        return sorted({subject for subject, _ in sent.items() ^ lacking.items()})

    def _cases(
        self, view: View, subjects: Collection[str], include_passages: bool
    ) -> Iterator[CaseObservations]:
        keys = {ids_of(True, subject) for subject in subjects}
        for condition in waiting.among((CaseRow.case_id, CaseRow.document_id), keys):
            listing = ListCaseRowsRequest()
            while True:
                cases, listing.page_token = fhir.page(
                    self._runtime, view, listing, include_passages, [condition]
                )
                yield from cases
                if not listing.page_token:
                    break

    def _sent(self, subscription: Subscription, subjects: Collection[str]) -> dict[tuple[str, str], str]:
        own = sa.select(SentItem).filter_by(subscription_id=subscription.id)
        return {
            (row.subject, row.item): row.digest
            for some in batched(sorted(subjects))
            for row in self._database.scalars(own.where(SentItem.subject.in_(some)))
        }


def _remove_passages(message: Message) -> None:
    """Takes out all words of the documents but a table's values, at any depth."""
    if isinstance(message, Occurrence):
        # A sentence's id can confirm a guess.
        message.text = message.section = message.sentence_id = ""
        return
    if isinstance(message, FilledCell):
        # These are any names and numbers that the model met, such as a birth date.
        message.ClearField("alternatives")
    for descriptor, value in message.ListFields():
        if descriptor.message_type and not descriptor.message_type.GetOptions().map_entry:
            for item in value if descriptor.is_repeated else [value]:
                _remove_passages(item)


def _encoded(value: Json) -> bytes:
    # Maps come in no fixed order, and a request's id is a hash of its body.
    return json.dumps(value, separators=(",", ":"), sort_keys="resourceType" not in value).encode()
