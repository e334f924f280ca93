"""Records a reviewer's answer at the place that they saw, and takes one back."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import Aborted, FailedPrecondition, InvalidArgument, NotFound
from snowsift.internal.v1.places_pb2 import FoundPlace
from snowsift.runtime.rpc import etags, requests
from snowsift.snowball import concepts, places
from snowsift.snowball.answer_log import AnswerEvent, AnswerLog, caller
from snowsift.snowball.answers import answer_rows
from snowsift.snowball.orm import Answer, Batch, Concept, Question
from snowsift.snowball.places import Query
from snowsift.text import words
from snowsift.v1 import snowball_pb2 as pb

_GONE = "That document does not hold the sentence there. It may have been deleted."


def record(runtime: Runtime, request: pb.CreateAnswerRequest) -> Answer:
    if request.origin not in pb.Origin.values():
        raise InvalidArgument("There is no such origin.", field="origin")
    origin = pb.Origin.Name(request.origin).removeprefix("ORIGIN_").lower() if request.origin else ""
    if not request.term:
        answer_rows.checked_sentence_id(request.sentence_id)
    answer = answer_rows.new_row(request, origin or "batch")
    with runtime.database.read() as session:
        concept = concepts.get(session, request.parent)
        if earlier := _repeated(session, concept, request.request_id):
            return earlier
        log = AnswerLog.read(session, concept, [request.sentence_id])
        questions = sa.select(Question, Batch.origin).join(Batch).where(Batch.concept_id == concept.id)
        asked = session.execute(questions.where(Question.sentence_id == request.sentence_id)).first()
    if not 0 <= request.definition_version <= concept.definition_version:
        raise InvalidArgument("The definition has no such version.", field="definition_version")
    answer.definition_version = request.definition_version
    if not request.term:
        answer.origin = origin or (asked[1] if asked else "search")
        _place(runtime, concept, request, answer, log, asked[0] if asked else None)
    with runtime.database.write() as session:
        concept = concepts.get(session, request.parent, lock=True)
        if earlier := _repeated(session, concept, request.request_id):
            return earlier
        log = AnswerLog.read(session, concept, None if request.term else [request.sentence_id])
        if request.term:
            answer.subject = log.term_forms().get(tuple(words.terms(answer.subject)), answer.subject)
        elif not answer.place_only:
            answer.place_only = _is_for_one_place(concept, request, answer, log)
        _follow_earlier(session, concept, request, answer, log)
        answer_rows.append(session, concept, answer, request.request_id)
    # The document may have been deleted, and its answers forgotten, since its place was found.
    answer_rows.forget_places(runtime, concept.corpus, [] if request.term else [request.sentence_id])
    return answer


def undo(runtime: Runtime, request: pb.UndoAnswerRequest) -> Answer:
    if request.term and request.sentence_id:
        raise InvalidArgument("Name a sentence or a term, and not both.", field="term")
    term = requests.checked_text(request.term, "term", answer_rows.MAX_TERM)
    subject = request.sentence_id and answer_rows.checked_sentence_id(request.sentence_id)
    holds = places.holding_at(runtime.peers, names.corpus_of(request.parent), subject, request.shown)
    with runtime.database.write() as session:
        concept = concepts.get(session, request.parent, lock=True)
        if earlier := _repeated(session, concept, request.request_id):
            return earlier
        log = AnswerLog.read(session, concept)
        subject = subject or log.term_forms().get(tuple(words.terms(term)), term)
        own = [
            event
            for event in log.live
            if event.reviewer == caller() and subject in ("", event.sentence) and holds(event)
        ]
        if not own:
            raise FailedPrecondition("You have no answer to undo.", reason="NOTHING_TO_UNDO")
        last = session.get_one(Answer, (concept.id, own[-1].number))
        kept = (
            "subject_kind",
            "subject",
            "kind",
            "place_only",
            "headed",
            "origin",
            *answer_rows.PLACE_COLUMNS,
        )
        answer = Answer(
            **{column: getattr(last, column) for column in kept},
            negated=False,
            settles=False,
            undoes=last.number,
            note="",
        )
        return answer_rows.append(session, concept, answer, request.request_id)


def _place(
    runtime: Runtime,
    concept: Concept,
    request: pb.CreateAnswerRequest,
    answer: Answer,
    log: AnswerLog,
    question: Question | None,
) -> None:
    """Gives the answer its place, and refuses one for a single place that is missing or not named."""
    peers, corpus, id_ = runtime.peers, concept.corpus, request.sentence_id
    seen = True
    if request.shown.document_id:
        place = places.find_shown(peers, corpus, id_, request.shown)
    elif len(earlier := _earlier_places(request, answer, log)) == 1:
        (event,) = earlier
        (place,) = places.find(peers, corpus, [places.query_at(id_, places.place_of(event))])
        if event.place_only and not place.revision_key:
            raise NotFound(_GONE, field="sentence_id")
        seen = event.place is not None
    elif question and not earlier and answer.origin not in ("finding", "audit"):
        (asked,) = places.of_questions(peers, corpus, [question], log)
        (place,) = places.find(peers, corpus, [places.query_at(id_, asked.place)])
    else:
        place = None
    if not (place and place.revision_key):
        seen = place is None
        place = _first_place(runtime, corpus, id_)
    is_for_one_place = place.kind != "statement" or answer.origin == "finding"
    if request.shown.document_id and not seen and (request.shown.revision or is_for_one_place):
        raise NotFound(_GONE, field="sentence_id")
    if place.ambiguous and is_for_one_place:
        raise InvalidArgument(
            "This answer holds for one place alone, and the sentence stands in several. Say which: give the "
            "occurrence that was shown, or its document and index.",
            field="shown",
            reason="PLACE_NEEDED",
        )
    answer_rows.put_at(answer, place, seen=seen or is_for_one_place)


def _first_place(runtime: Runtime, corpus: str, sentence_id: str) -> FoundPlace:
    """Returns the place at which Search shows the sentence."""
    located = corpus_client.locate(runtime.peers, corpus, [sentence_id]).get(sentence_id)
    queries = [places.query_at(sentence_id, located.place), Query(sentence_id=sentence_id)] if located else []
    matches = places.find(runtime.peers, corpus, queries)
    if not matches or not matches[0].revision_key:
        raise NotFound("The corpus holds no such sentence. It may have been deleted.", field="sentence_id")
    matches[0].ambiguous = matches[1].ambiguous
    return matches[0]


def _earlier_places(request: pb.CreateAnswerRequest, answer: Answer, log: AnswerLog) -> list[AnswerEvent]:
    """Returns an event for each thing that an answer by the sentence's id alone could change."""
    if request.settles:
        events = [event for event in reversed(log.live) if event.subject in log.settleable]
    elif answer.origin == "finding":
        events = []
    else:
        own = (event for event in log.standing if event.reviewer == caller())
        # An audit asks about a place of its own choosing.
        events = [
            event
            for event in own
            if not event.place_only or (event.kind != "statement" and answer.origin != "audit")
        ]
    return list({event.subject: event for event in events}.values())


def _is_for_one_place(
    concept: Concept, request: pb.CreateAnswerRequest, answer: Answer, log: AnswerLog
) -> bool:
    """Returns whether an answer on a statement is a mark on one place, or changes such a mark."""
    place = AnswerEvent.of(answer).place
    here = [event for event in log.standing if place and event.place == place]
    own = [event for event in here if event.reviewer == caller() and not event.settles]
    if request.settles or answer.origin == "recheck":
        open_ = log.settleable if request.settles else log.outdated(concept.definition_version).keys()
        deciding = log.deciding()
        marks = {
            event.subject for event in here if all(other.place_only for other in deciding[event.subject])
        }
        return any(subject in open_ or answer.subject not in open_ for subject in marks)
    if answer.origin == "finding":
        return not any(event.verdict == answer.verdict and not event.place_only for event in own)
    return bool(request.shown.document_id) and any(event.place_only for event in own)


def _follow_earlier(
    session: Session,
    concept: Concept,
    request: pb.CreateAnswerRequest,
    answer: Answer,
    log: AnswerLog,
) -> None:
    """Refuses an answer that was given without sight of the earlier ones, and keeps the caller's note."""
    *_, new = AnswerLog.of([*log.events, AnswerEvent.of(answer, concept.last_answer + 1)]).events
    same = log.where(lambda event: event.subject == new.subject)
    etags.check(
        request.etag,
        same.etag(concept.name),
        "Someone has answered or settled this sentence since you read it.",
    )
    if request.settles:
        if not same.settleable:
            raise FailedPrecondition(
                "The reviewers do not disagree on this sentence, so there is nothing to settle.",
                reason="NOT_DISPUTED",
            )
        answer.origin = same.live[0].origin
    own = [event for event in same.live if event.supersession_key == new.supersession_key]
    if not own or own[-1].reviewer != new.reviewer:
        return
    if request.expect_unanswered and own[-1].verdict != answer.verdict:
        message = (
            f"You have already answered {own[-1].verdict} on this sentence. Search again to change that."
        )
        raise Aborted(message, reason=etags.STALE, field="expect_unanswered")
    # A note is about the document that it was written on.
    if own[-1].place == new.place and not (answer.note or request.clear_note):
        earlier = session.get_one(Answer, (concept.id, own[-1].number))
        if new.place or earlier.revision_key == answer.revision_key:
            answer.note = earlier.note


def _repeated(session: Session, concept: Concept, request_id: str) -> Answer | None:
    if not requests.checked_request_id(request_id):
        return None
    return session.scalar(sa.select(Answer).filter_by(concept_id=concept.id, request_id=request_id))
