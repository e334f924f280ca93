"""Looks up the places that questions and answers point at."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.internal.v1.corpus_pb2 import LocateSentencesRequest, Place
from snowsift.internal.v1.places_pb2 import FindPlacesRequest, FoundPlace
from snowsift.runtime.rpc import requests
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.snowball import orm
from snowsift.snowball.answer_log import (
    AnswerEvent,
    AnswerLog,
)
from snowsift.text.places import is_qualified, without_heading
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import Question

Query = FindPlacesRequest.Query


class Shown(NamedTuple):
    """Shown tells where a sentence is shown. The occurrence has only an id if the sentence is nowhere."""

    place: Place
    occurrence: Occurrence
    is_own: bool
    """This is true at the place that was looked for, and false at any other."""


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
    (place,) = find(peers, corpus, [exact])
    if not (place.revision_key or shown.revision or shown.index > 0):
        (place,) = find(peers, corpus, [Query(sentence_id=sentence_id, document_id=document)])
    return place


def holding_at(
    peers: Peers, corpus: str, sentence_id: str, shown: Occurrence
) -> Callable[[AnswerEvent], bool]:
    """Returns a test of whether an answer on the sentence holds at this place. Without a place, each does."""
    if not (sentence_id and shown.document_id):
        return lambda _: True
    place = find_shown(peers, corpus, sentence_id, shown)

    def holds(event: AnswerEvent) -> bool:
        anchors = (place.anchor,) if event.headed else (place.anchor, without_heading(place.anchor))
        is_here = event.document_id == place.document_id and event.anchor in anchors
        return is_here or not (event.place_only or place.qualified)

    return holds


def place_of(row: AnswerEvent | orm.Question) -> Place:
    return Place(revision_key=row.revision_key or "", index=row.index or 0)


def of_questions(peers: Peers, corpus: str, questions: Sequence[orm.Question], log: AnswerLog) -> list[Shown]:
    """Returns where to show each question: where it was picked, unless that document is no longer in use.

    One that was picked under a heading such as "Family history" moves to a copy under a plain heading, if it
    has one. A second reviewer is shown the place of a first answer that holds there alone.
    """
    first = {event.sentence: event for event in reversed(log.live) if event.place_only}
    wanted = [(row.sentence_id, place_of(first.get(row.sentence_id, row)), True) for row in questions]
    shown = _here_or_elsewhere(peers, corpus, wanted, only_in_use=True)
    qualified = {each.occurrence.sentence_id for each in shown if is_qualified(each.occurrence.section)}
    plain = _plain_copies(peers, corpus, sorted(qualified - first.keys()))
    return [plain.get(each.occurrence.sentence_id, each) for each in shown]


def _plain_copies(peers: Peers, corpus: str, ids: Sequence[str]) -> dict[str, Shown]:
    """Returns each sentence's first place whose heading does not change what it says."""
    asked = (
        LocateSentencesRequest(parent=corpus, sentence_ids=some, by_section=True) for some in batched(ids)
    )
    located = [each for request in asked for each in peers.store.LocateSentences(request).sentences]
    places = {each.sentence_id: each.place for each in reversed(located) if not is_qualified(each.section)}
    there = corpus_client.occurrences_at(peers, corpus, list(places.values()))
    return {at.sentence_id: Shown(place, at, False) for place, at in zip(places.values(), there, strict=True)}


def of_answers(peers: Peers, corpus: str, events: Sequence[AnswerEvent]) -> list[Shown]:
    """Returns where to show each answer. If its document is gone, only one for every copy moves elsewhere."""
    wanted = [(event.sentence, place_of(event), not event.place_only) for event in events]
    return _here_or_elsewhere(peers, corpus, wanted, only_in_use=False)


def with_neighbours(peers: Peers, corpus: str, shown: Sequence[Shown]) -> list[Question]:
    """Returns each sentence between its neighbours, or its id alone where it is gone."""
    questions = corpus_client.questions_at(peers, corpus, [where.place for where in shown])
    return [
        question
        if question.occurrence.text
        else Question(occurrence=Occurrence(sentence_id=where.occurrence.sentence_id))
        for question, where in zip(questions, shown, strict=True)
    ]


def _here_or_elsewhere(
    peers: Peers, corpus: str, wanted: Sequence[tuple[str, Place, bool]], *, only_in_use: bool
) -> list[Shown]:
    """Finds each sentence at its place, or else at another.

    Args:
        wanted: Each item holds a sentence's id, its place, and whether it may be shown elsewhere.
        only_in_use: With this, a place in a replaced or held-out document counts as gone too.
    """
    own = corpus_client.occurrences_at(peers, corpus, [place for _, place, _ in wanted])
    usable = [bool(occurrence.text) for occurrence in own]
    if only_in_use and any(usable):
        documents = sorted({occurrence.document_id for occurrence in own})
        listed = corpus_client.stored_documents(peers, corpus, documents, brief=True)
        in_use = {stored.revision_key for stored in listed if not stored.document.held_out}
        usable = [place.revision_key in in_use for _, place, _ in wanted]
    lost = [id_ for (id_, _, may_move), is_own in zip(wanted, usable, strict=True) if may_move and not is_own]
    others = {id_: sentence.place for id_, sentence in corpus_client.locate(peers, corpus, lost).items()}
    there = dict(zip(others, corpus_client.occurrences_at(peers, corpus, list(others.values())), strict=True))
    shown = []
    for (id_, place, may_move), occurrence, is_own in zip(wanted, own, usable, strict=True):
        if may_move and not is_own and id_ in others:
            place, occurrence = others[id_], there[id_]
        shown.append(Shown(place, occurrence if occurrence.text else Occurrence(sentence_id=id_), is_own))
    return shown
