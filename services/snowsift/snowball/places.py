"""Looks up the places that questions and answers point at."""

from collections.abc import Callable, Sequence

from snowsift import names
from snowsift.corpus_access import shards
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.internal.v1.places_pb2 import FindPlacesRequest, FoundPlace
from snowsift.runtime.rpc import requests
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.snowball import labels, orm
from snowsift.snowball.labels import AnswerEvent
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import Question

Query = FindPlacesRequest.Query


def find(peers: Peers, corpus: str, queries: Sequence[Query]) -> list[FoundPlace]:
    """Returns a place for each query, which is empty where nothing matches."""
    calls = (FindPlacesRequest(parent=corpus, queries=some) for some in batched(queries))
    return [place for request in calls for place in peers.store.FindPlaces(request).places]


def query_at(sentence_id: str, place: Place) -> Query:
    return Query(sentence_id=sentence_id, revision_key=place.revision_key or "none", index=place.index)


def find_shown(peers: Peers, corpus: str, sentence_id: str, shown: Occurrence) -> FoundPlace:
    """Returns the place that a caller names. Without a revision, its index can be left out."""
    document = requests.checked_text(shown.document_id, "shown.document_id", names.MAX_DOCUMENT_ID)
    exact = Query(sentence_id=sentence_id, document_id=document, revision=shown.revision, index=shown.index)
    (found,) = find(peers, corpus, [exact])
    if not (found.revision_key or shown.revision or shown.index > 0):
        (found,) = find(peers, corpus, [Query(sentence_id=sentence_id, document_id=document)])
    return found


def holding_at(
    peers: Peers, corpus: str, sentence_id: str, shown: Occurrence
) -> Callable[[AnswerEvent], bool]:
    """Returns a test of whether an answer on the sentence holds at this place. Without a place, each does."""
    if not (sentence_id and shown.document_id):
        return lambda _: True
    found = find_shown(peers, corpus, sentence_id, shown)
    return lambda entry: not entry.place_only or entry.place == (found.document_id, found.anchor)


def place_of(row: AnswerEvent | orm.Answer | orm.Question) -> Place:
    return Place(revision_key=row.revision_key or "", index=row.index or 0)


def asked_at(
    peers: Peers, corpus: str, questions: Sequence[orm.Question], log: Sequence[AnswerEvent]
) -> list[Place]:
    """Returns where to show each question: where it was picked, unless that document is no longer in use.

    A second reviewer is shown the place of a first answer that holds there alone.
    """
    first = {entry.sentence: entry for entry in reversed(labels.not_undone(log)) if entry.place_only}
    places = [place_of(first.get(each.sentence_id, each)) for each in questions]
    documents = sorted({each.document_id for each in shards.occurrences_at(peers, corpus, places)})
    listed = shards.stored_documents(peers, corpus, documents, brief=True) if documents else ()
    in_use = {stored.revision_key for stored in listed if not stored.document.held_out}
    pairs = [(each.sentence_id, place) for each, place in zip(questions, places, strict=True)]
    moved = shards.locate(peers, corpus, [id_ for id_, place in pairs if place.revision_key not in in_use])
    return [moved[id_].place if id_ in moved else place for id_, place in pairs]


def show(peers: Peers, corpus: str, rows: Sequence[orm.Answer]) -> list[tuple[Occurrence, bool]]:
    """Returns each answer's sentence, and whether that is at the answer's own place."""
    own = shards.occurrences_at(peers, corpus, [place_of(row) for row in rows])
    lost = [row.subject for row, each in zip(rows, own, strict=True) if not each.text and not row.place_only]
    others = [sentence.place for sentence in shards.locate(peers, corpus, lost).values()]
    elsewhere = {each.sentence_id: each for each in shards.occurrences_at(peers, corpus, others)}
    return [
        (each, True)
        if each.text
        else (
            (not row.place_only and elsewhere.get(row.subject)) or Occurrence(sentence_id=row.subject),
            False,
        )
        for row, each in zip(rows, own, strict=True)
    ]


def ask(peers: Peers, corpus: str, entries: Sequence[AnswerEvent]) -> list[Question]:
    """Returns each answer's sentence between its neighbours.

    Where its document is gone, an answer for every copy is shown at another place, and any other by its id.
    """
    own = shards.questions_at(peers, corpus, [place_of(entry) for entry in entries])
    pairs = list(zip(entries, own, strict=True))
    lost = [entry.sentence for entry, each in pairs if not each.occurrence.text and not entry.place_only]
    others = [sentence.place for sentence in shards.locate(peers, corpus, lost).values()]
    elsewhere = {each.occurrence.sentence_id: each for each in shards.questions_at(peers, corpus, others)}
    return [
        each
        if each.occurrence.text
        else (not entry.place_only and elsewhere.get(entry.sentence))
        or Question(occurrence=Occurrence(sentence_id=entry.sentence))
        for entry, each in pairs
    ]
