"""Applies the search and the filters of a list of answers."""

from collections.abc import Sequence

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest
from snowsift.runtime.access import users
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import batched
from snowsift.snowball.answer_log import HIDDEN, SENTENCE, AnswerEvent
from snowsift.snowball.answers import messages
from snowsift.snowball.answers.answer_rows import VERDICTS
from snowsift.snowball.orm import Answer, Concept
from snowsift.text.identity import normalize
from snowsift.v1 import snowball_pb2 as pb
from snowsift.v1.corpus_pb2 import DocumentCriteria

MAX_TEXT = 500


def matching(
    runtime: Runtime, concept: Concept, request: pb.ListAnswersRequest, events: Sequence[AnswerEvent]
) -> Sequence[AnswerEvent]:
    """Returns the events that pass. A hidden verdict or note matches nothing, so no filter gives it away."""
    if request.verdict not in pb.Verdict.values():
        raise InvalidArgument("The verdict must be yes, no or unsure.", field="verdict")
    if not set(request.origins) <= set(pb.Origin.values()):
        raise InvalidArgument("There is no such origin.", field="origins")
    if reviewer := users.key(request.reviewer):
        events = [event for event in events if event.reviewer == reviewer]
    if request.verdict:
        events = [event for event in events if event.verdict == VERDICTS[request.verdict]]
    if request.origins:
        events = [event for event in events if messages.origin_of(event.origin) in request.origins]
    if request.document_id:
        documents = _named(runtime, concept.corpus, request.document_id, events)
        events = [event for event in events if event.document_id in documents]
    if request.case_id:
        documents = _in_case(runtime, concept.corpus, names.checked_case_id(request.case_id), events)
        events = [event for event in events if event.document_id in documents]
    if text := _folded(requests.checked_text(request.text, "text", MAX_TEXT)):
        events = _holding(runtime, concept, text, events)
    return events


def _named(runtime: Runtime, corpus: str, document_id: str, events: Sequence[AnswerEvent]) -> set[str]:
    """Returns the document that has this id. For lack of one, it returns the events' that look like it."""
    answered, wanted = {event.document_id or "" for event in events}, _folded(document_id)
    alike = {id_ for id_ in answered if id_ and _folded(id_) == wanted} - {document_id}
    request = ListStoredDocumentsRequest(parent=corpus, document_ids=[document_id], page_size=1, brief=True)
    return (
        alike if alike and not runtime.peers.store.ListStoredDocuments(request).documents else {document_id}
    )


def _in_case(runtime: Runtime, corpus: str, case_id: str, events: Sequence[AnswerEvent]) -> set[str]:
    """Returns those of the events' documents that belong to the case."""
    criteria, documents = DocumentCriteria(case_id=case_id), set[str]()
    for some in batched(sorted({event.document_id for event in events if event.document_id})):
        request = ListStoredDocumentsRequest(
            parent=corpus, document_ids=some, criteria=criteria, page_size=len(some), brief=True
        )
        listed = runtime.peers.store.ListStoredDocuments(request).documents
        documents.update(stored.document.document_id for stored in listed)
    return documents


def _holding(
    runtime: Runtime, concept: Concept, text: str, events: Sequence[AnswerEvent]
) -> list[AnswerEvent]:
    ids = sorted({event.sentence for event in events if event.subject_kind == SENTENCE})
    texts = {id_: each.text for id_, each in corpus_client.locate(runtime.peers, concept.corpus, ids).items()}
    with runtime.database.read() as session:
        noted = (
            sa.select(Answer.number, Answer.note).filter_by(concept_id=concept.id).where(Answer.note != "")
        )
        notes = dict(session.execute(noted).all())

    def holds(event: AnswerEvent) -> bool:
        subject = texts.get(event.sentence, "") if event.subject_kind == SENTENCE else event.sentence
        note = "" if event.verdict == HIDDEN else notes.get(event.number, "")
        return text in _folded(subject) or text in _folded(note)

    return list(filter(holds, events))


def _folded(text: str) -> str:
    return normalize(text).casefold()
