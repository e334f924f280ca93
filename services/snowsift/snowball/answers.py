"""Writes and describes the log of answers."""

import re
import time
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.common.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.common.runtime import calls, requests, shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import batched
from snowsift.common.text import words
from snowsift.common.text.identity import normalize
from snowsift.internal.v1.corpus_pb2 import Change, Place
from snowsift.snowball import concepts, places
from snowsift.snowball.labels import (
    SENTENCE,
    TERM,
    all_standing,
    labels,
    not_undone,
    read_log,
    settlements,
    term_forms,
)
from snowsift.snowball.tables import Answer, Batch, Claim, Concept, Question
from snowsift.v1 import snowball_pb2 as pb

VERDICTS = {pb.VERDICT_YES: "yes", pb.VERDICT_NO: "no", pb.VERDICT_UNSURE: "unsure"}
MAX_TERM = 500


def record(runtime: Runtime, request: pb.CreateAnswerRequest) -> Answer:
    _check(request)
    origin = pb.Origin.Name(request.origin).removeprefix("ORIGIN_").lower() if request.origin else ""
    answer = new_row(request, origin or "batch")
    shown = request.shown if request.shown.document_id else None
    wanted = [] if request.term else [request.sentence_id]
    located = shards.locate(runtime.peers, names.corpus_of(request.parent), wanted, shown)
    with runtime.database.write() as session:
        concept = concepts.get(session, request.parent, lock=True)
        if earlier := _repeated(session, concept, request.request_id):
            return earlier
        if request.term:
            forms = term_forms(read_log(session, concept))
            answer.subject = forms.get(tuple(words.terms(answer.subject)), answer.subject)
            return append(session, concept, answer, request.request_id)
        if not located:
            raise NotFound(
                "The corpus holds no such sentence. It may have been deleted.", field="sentence_id"
            )
        if request.settles:
            origin = _settled_origin(session, concept, request.sentence_id)
        asked = sa.select(Question, Batch.origin).join(Batch).where(Batch.concept_id == concept.id)
        found = session.execute(asked.where(Question.sentence_id == request.sentence_id)).first()
        place = found[0] if found and not shown else located[request.sentence_id].place
        answer.revision_key, answer.index = place.revision_key, place.index
        answer.origin = origin or (found[1] if found else "search")
        return append(session, concept, answer, request.request_id)


def new_row(given: pb.CreateAnswerRequest | pb.ImportedAnswer, origin: str, path: str = "") -> Answer:
    """A checked answer, as yet without a place. `path` leads to `given` within the request."""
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
        note=requests.checked_text(given.note, f"{path}note", 4000),
        origin=origin,
    )


def undo(runtime: Runtime, request: pb.UndoAnswerRequest) -> Answer:
    if request.term and request.sentence_id:
        raise InvalidArgument("Name a sentence or a term, and not both.", field="term")
    term = requests.checked_text(request.term, "term", MAX_TERM)
    subject = request.sentence_id and checked_sentence_id(request.sentence_id)
    with runtime.database.write() as session:
        concept = concepts.get(session, request.parent, lock=True)
        if earlier := _repeated(session, concept, request.request_id):
            return earlier
        log = read_log(session, concept)
        subject = subject or term_forms(log).get(tuple(words.terms(term)), term)
        own = [
            entry
            for entry in not_undone(log)
            if entry.reviewer == calls.current().user and subject in ("", entry.subject)
        ]
        if not own:
            raise FailedPrecondition("You have no answer to undo.", reason="NOTHING_TO_UNDO")
        last = session.get_one(Answer, (concept.id, own[-1].number))
        answer = Answer(
            subject_kind=last.subject_kind,
            subject=last.subject,
            negated=False,
            settles=False,
            revision_key=last.revision_key,
            index=last.index,
            undoes=last.number,
            note="",
            origin=last.origin,
        )
        return append(session, concept, answer, request.request_id)


def numbered(session: Session, concept: Concept, numbers: Sequence[int]) -> list[Answer]:
    query = sa.select(Answer).filter_by(concept_id=concept.id)
    rows = {
        row.number: row
        for some in batched(numbers)
        for row in session.scalars(query.where(Answer.number.in_(some)))
    }
    return [rows[number] for number in numbers if number in rows]


def shown_at(row: Answer) -> tuple[str, Place]:
    return row.subject, Place(revision_key=row.revision_key or "", index=row.index or 0)


def origin_of(stored: str) -> pb.Origin.ValueType:
    return pb.Origin.Value(f"ORIGIN_{stored.upper()}")


def messages(runtime: Runtime, concept: str, rows: Sequence[Answer]) -> list[pb.Answer]:
    with runtime.database.read() as session:
        log = read_log(session, concepts.get(session, concept), {row.subject for row in rows})
    standing = {entry.number for entry in all_standing(log)}
    on_sentences = [row for row in rows if row.subject_kind == SENTENCE]
    wanted = list(map(shown_at, on_sentences))
    shown = dict(zip(on_sentences, places.show(runtime.peers, names.corpus_of(concept), wanted), strict=True))
    return [
        pb.Answer(
            name=f"{concept}/answers/{row.number}",
            occurrence=shown.get(row),
            term=row.subject if row.subject_kind == TERM else "",
            negated=row.negated,
            settles=row.settles,
            standing=row.number in standing,
            importer=row.importer or "",
            verdict=pb.Verdict.Value(f"VERDICT_{(row.verdict or 'unspecified').upper()}"),
            note=row.note,
            origin=origin_of(row.origin),
            undoes=f"{concept}/answers/{row.undoes}" if row.undoes else "",
            reviewer=row.reviewer,
            definition_version=row.definition_version,
            create_time=requests.timestamp(row.time),
        )
        for row in rows
    ]


def forget_deleted(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Removes the answers and questions on sentences whose last document was deleted."""
    erased = shards.erased_sentences(runtime.peers, corpus, changes)
    if not erased:
        return
    ours = sa.select(Concept.id).filter_by(corpus=corpus)
    our_batches = sa.select(Batch.id).where(Batch.concept_id.in_(ours))
    with runtime.database.write() as session:
        session.execute(sa.update(Concept).filter_by(corpus=corpus).values(version=Concept.version + 1))
        for some in batched(erased):
            session.execute(sa.delete(Answer).where(Answer.concept_id.in_(ours), Answer.subject.in_(some)))
            asked = Question.batch_id.in_(our_batches), Question.sentence_id.in_(some)
            session.execute(sa.delete(Question).where(*asked))
            session.execute(sa.delete(Claim).where(Claim.concept_id.in_(ours), Claim.sentence_id.in_(some)))


def checked_sentence_id(value: str, field: str = "sentence_id") -> str:
    if not re.fullmatch("[0-9a-f]{32}", value):
        raise InvalidArgument("A sentence's id is 32 hexadecimal digits.", field=field)
    return value


def _settled_origin(session: Session, concept: Concept, sentence_id: str) -> str:
    """A settlement came up as its sentence first did."""
    log = read_log(session, concept, [sentence_id])
    if not labels(log).disputed and not settlements(log):
        raise FailedPrecondition(
            "The reviewers do not disagree on this sentence, so there is nothing to settle.",
            reason="NOT_DISPUTED",
        )
    return not_undone(log)[0].origin


def _check(request: pb.CreateAnswerRequest) -> None:
    if not request.term:
        checked_sentence_id(request.sentence_id)
    if request.origin not in pb.Origin.values():
        raise InvalidArgument("There is no such origin.", field="origin")
    requests.checked_text(request.shown.document_id, "shown.document_id", names.MAX_DOCUMENT_ID)


def _repeated(session: Session, concept: Concept, request_id: str) -> Answer | None:
    if not requests.checked_request_id(request_id):
        return None
    return session.scalar(sa.select(Answer).filter_by(concept_id=concept.id, request_id=request_id))


def append(session: Session, concept: Concept, answer: Answer, request_id: str) -> Answer:
    concept.last_answer += 1
    concept.version += 1
    answer.concept_id, answer.number = concept.id, concept.last_answer
    answer.reviewer, answer.time = answer.reviewer or calls.current().user, time.time()
    answer.definition_version, answer.request_id = concept.definition_version, request_id or None
    session.add(answer)
    return answer
