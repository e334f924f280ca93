"""Checks and adds the rows of the log of answers, and removes from them what a deletion takes away."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.internal.v1.corpus_pb2 import Change, Place
from snowsift.internal.v1.places_pb2 import FoundPlace
from snowsift.runtime.rpc import calls, requests
from snowsift.runtime.storage.database import batched
from snowsift.snowball.answer_log import NO, SENTENCE, TERM, UNSURE, YES, AnswerLog
from snowsift.snowball.orm import Answer, Batch, Claim, Concept, Question
from snowsift.text import words
from snowsift.text.identity import normalize
from snowsift.v1 import snowball_pb2 as pb

VERDICTS = {pb.VERDICT_YES: YES, pb.VERDICT_NO: NO, pb.VERDICT_UNSURE: UNSURE}
MAX_TERM = 500
PLACE_COLUMNS = ("revision_key", "index", "document_id", "anchor", "repeat")


def new_row(given: pb.CreateAnswerRequest | pb.ImportedAnswer, origin: str, path: str = "") -> Answer:
    """Returns a checked answer, as yet without a place. `path` leads to `given` within the request."""
    if given.verdict not in VERDICTS:
        raise InvalidArgument("The verdict must be yes, no or unsure.", field=f"{path}verdict")
    term = normalize(requests.checked_text(given.term, f"{path}term", MAX_TERM))
    if given.term and (given.sentence_id or not words.terms(term)):
        raise InvalidArgument("A term needs a word or a number, and no sentence's id.", field=f"{path}term")
    if given.settles and (term or given.verdict == pb.VERDICT_UNSURE):
        raise InvalidArgument("A settlement is a yes or a no on a sentence.", field=f"{path}settles")
    return Answer(
        subject_kind=TERM if term else SENTENCE,
        subject=term or given.sentence_id,
        verdict=VERDICTS[given.verdict],
        negated=bool(term) and given.negated and given.verdict == pb.VERDICT_YES,
        settles=given.settles,
        place_only=False,
        note=requests.checked_text(given.note, f"{path}note", 4000),
        origin=origin,
    )


def put_at(row: Answer, place: FoundPlace, *, seen: bool = True) -> None:
    """Gives the row its place. One that nobody saw is only where the sentence is shown."""
    row.revision_key, row.index, row.kind = place.revision_key, place.index, place.kind
    row.place_only, row.headed = place.kind != "statement", place.headed
    if seen:
        row.document_id, row.anchor, row.repeat = place.document_id, place.anchor, place.repeat


def append(session: Session, concept: Concept, answer: Answer, request_id: str) -> Answer:
    concept.last_answer += 1
    concept.version += 1
    answer.concept_id, answer.number = concept.id, concept.last_answer
    answer.reviewer, answer.time = answer.reviewer or calls.current().user, time.time()
    answer.definition_version = answer.definition_version or concept.definition_version
    answer.request_id = request_id or None
    session.add(answer)
    return answer


def numbered(session: Session, concept: Concept, numbers: Sequence[int]) -> list[Answer]:
    query = sa.select(Answer).filter_by(concept_id=concept.id)
    rows = {
        row.number: row
        for some in batched(numbers)
        for row in session.scalars(query.where(Answer.number.in_(some)))
    }
    return [rows[number] for number in numbers if number in rows]


def checked_sentence_id(value: str, field: str = "sentence_id") -> str:
    if not re.fullmatch("[0-9a-f]{32}", value):
        raise InvalidArgument("A sentence's id is 32 hexadecimal digits.", field=field)
    return value


def forget_deleted(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Removes what was said at a deleted document's places, and of sentences that no document holds now."""
    if erased := corpus_client.erased_sentences(runtime.peers, corpus, changes):
        _forget_sentences(runtime, corpus, erased)
    forget_places(runtime, corpus, corpus_client.changed_sentences(changes, Change.KIND_DELETED))


def forget_places(runtime: Runtime, corpus: str, sentence_ids: Sequence[str]) -> None:
    """Removes these sentences' notes and answers for one place, where their document is deleted.

    An answer that holds for every copy of its sentence stays, without its place.
    """
    placed = sa.select(Answer.concept_id, Answer.subject, Answer.revision_key, Answer.index).join(Concept)
    placed = placed.where(Concept.corpus == corpus, Answer.revision_key.is_not(None)).distinct()
    with runtime.database.read() as session:
        rows = [
            row
            for some in batched(sentence_ids)
            for row in session.execute(placed.where(Answer.subject.in_(some)))
        ]
    places = [Place(revision_key=key or "", index=index or 0) for _, _, key, index in rows]
    gone: dict[int, set[str]] = defaultdict(set)
    for row, occurrence in zip(
        rows, corpus_client.occurrences_at(runtime.peers, corpus, places), strict=True
    ):
        if not occurrence.text:
            gone[row.concept_id].add(row.revision_key)
    for concept_id, revisions in gone.items():
        with runtime.database.write() as session:
            if concept := session.get(Concept, concept_id, with_for_update={"key_share": True}):
                _forget_revisions(session, concept, revisions)


def _forget_revisions(session: Session, concept: Concept, revision_keys: set[str]) -> None:
    there = AnswerLog.read(session, concept).where(lambda event: event.revision_key in revision_keys)
    # Without the mark that corrected or disputed it, an answer at the same place would stand again.
    marked = {event.subject for event in there.live if event.place_only}
    lost = {event.number for event in there.events if event.place_only or event.subject in marked}
    for row in numbered(session, concept, [event.number for event in there.events]):
        if row.number in lost:
            session.delete(row)
        else:
            row.note = ""
            for column in PLACE_COLUMNS:
                setattr(row, column, None)
    concept.version += 1


def _forget_sentences(runtime: Runtime, corpus: str, erased: Sequence[str]) -> None:
    ours = sa.select(Concept.id).filter_by(corpus=corpus)
    our_batches = sa.select(Batch.id).where(Batch.concept_id.in_(ours))
    with runtime.database.write() as session:
        session.execute(sa.update(Concept).filter_by(corpus=corpus).values(version=Concept.version + 1))
        for some in batched(erased):
            session.execute(sa.delete(Answer).where(Answer.concept_id.in_(ours), Answer.subject.in_(some)))
            asked = Question.batch_id.in_(our_batches), Question.sentence_id.in_(some)
            session.execute(sa.delete(Question).where(*asked))
            session.execute(sa.delete(Claim).where(Claim.concept_id.in_(ours), Claim.sentence_id.in_(some)))
