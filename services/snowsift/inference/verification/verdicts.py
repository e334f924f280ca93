"""Records, takes back and lists verdicts on cases, with the answers on passages that follow from them.

The verdict is written first. Its answers have request ids of their own, so a repeat makes up for any that
were cut off.
"""

import time
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import Aborted, FailedPrecondition, InvalidArgument, NotFound
from snowsift.inference import feed
from snowsift.inference.cases.orm import CaseDocument, CaseRow
from snowsift.inference.verification import choosing
from snowsift.inference.verification.orm import CaseClaim, CaseVerdict, VerdictDocument
from snowsift.inference.verification.validity import stands
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.runtime.access import users
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc import calls, etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import insert_missing
from snowsift.v1 import snowball_pb2
from snowsift.v1 import verification_pb2 as pb
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_UNSURE, VERDICT_YES
from snowsift.v1.snowball_pb2_grpc import SnowballServiceStub

MOST_PASSAGES = 20
_COLLECTION = "/caseVerdicts/"
_CHANGED = "This case's documents, its verdict or the definition have changed since it was shown."


def row_of(session: Session, corpus: str, case_id: str, document_id: str) -> CaseRow:
    """Returns a case's row. A document that has a case stands for that case."""
    for field, value in (("case_id", case_id), ("document_id", document_id)):
        requests.checked_text(value, field, 1000)
    if bool(case_id) == bool(document_id):
        raise InvalidArgument("Name either a case or a document.", field="case_id")
    query = sa.select(CaseRow).filter_by(corpus=corpus)
    of_document = query.join(CaseDocument).where(
        CaseDocument.corpus == corpus, CaseDocument.document_id == document_id
    )
    row = session.scalar(query.filter_by(case_id=case_id) if case_id else of_document)
    if row and row.document_count:
        return row
    raise NotFound("There is no such case, or none of its documents is in force.", field="case_id")


def revision_keys(session: Session, row: CaseRow) -> dict[str, str]:
    """Returns the key of each of a case's documents, by the document's id."""
    query = sa.select(CaseDocument.document_id, CaseDocument.revision_key).filter_by(row_id=row.id)
    return dict(session.execute(query).all())


def standing(session: Session, concept: str, row: CaseRow) -> CaseVerdict | None:
    query = sa.select(CaseVerdict).join(CaseRow, stands(session, concept))
    return session.scalar(query.where(CaseRow.id == row.id))


def etag(concept: snowball_pb2.Concept, row: CaseRow, verdict: CaseVerdict | None) -> str:
    return etags.of(concept.name, concept.definition_version, row.contents, verdict and verdict.id)


class Verdicts:
    def __init__(self, runtime: Runtime) -> None:
        self._peers, self._database = runtime.peers, runtime.database
        self._snowball = SnowballServiceStub(runtime.peers.channels["snowball"].grpc)

    def concept(self, name: str) -> snowball_pb2.Concept:
        return self._snowball.GetConcept(snowball_pb2.GetConceptRequest(name=name))

    def create(self, concept: snowball_pb2.Concept, request: pb.CreateCaseVerdictRequest) -> pb.CaseVerdict:
        given, corpus = request.case_verdict, names.corpus_of(concept.name)
        if given.verdict not in (VERDICT_YES, VERDICT_NO, VERDICT_UNSURE):
            raise InvalidArgument("The verdict must be yes, no or unsure.", field="case_verdict.verdict")
        request_id = requests.checked_request_id(request.request_id)
        repeated = sa.select(CaseVerdict).filter_by(concept=concept.name, request_id=request_id or "")
        with self._database.read() as session:
            if verdict := session.scalar(repeated):
                return self._carried_out(verdict)
            row = row_of(session, corpus, given.case_id, given.document_id)
            seen = etag(concept, row, standing(session, concept.name, row))
            etags.check(request.etag, seen, _CHANGED)
            keys = revision_keys(session, row)
        places, earlier = self._places(corpus, given, keys), None
        with self._database.write() as session:
            writer = feed.Writer(session, corpus)
            naming.check_live(session, concept.name)
            if not (verdict := session.scalar(repeated)):
                row = row_of(session, corpus, given.case_id, given.document_id)
                earlier = standing(session, concept.name, row)
                etags.check(seen, etag(concept, row, earlier), _CHANGED)
                verdict = _added(session, concept, row, given, earlier, places)
                verdict.request_id = request_id
                writer.tell_of_verdict(concept.name, row.case_id, row.document_id)
                session.flush()
                insert_missing(
                    session, VerdictDocument, [{"verdict_id": verdict.id, "document_id": id_} for id_ in keys]
                )
        message = self._carried_out(verdict)
        if earlier:
            message.replaced_reviewer = earlier.reviewer
            message.replaced_verdict = snowball_pb2.Verdict.ValueType(earlier.verdict)
        return message

    def undo(self, request: pb.UndoCaseVerdictRequest) -> pb.CaseVerdict:
        concept, _, id_ = requests.checked_text(request.name, "name", 300).partition(_COLLECTION)
        concept, corpus = self.concept(concept).name, names.corpus_of(concept)
        request_id = requests.checked_request_id(request.request_id) or new_id()
        query = sa.select(CaseVerdict).filter_by(concept=concept).order_by(CaseVerdict.id.desc())
        with self._database.write() as session:
            writer = feed.Writer(session, corpus)
            if not (verdict := session.scalar(query.filter_by(undo_id=request_id))):
                live = query.filter_by(undo_id=None)
                caller, named = choosing.caller(), live.filter_by(id=id_) if id_ else live
                verdict = next((v for v in session.scalars(named) if users.key(v.reviewer) == caller), None)
                if verdict is None:
                    raise FailedPrecondition("You have no verdict to undo.", reason="NOTHING_TO_UNDO")
                verdict.undo_id, verdict.is_last = request_id, False
                writer.tell_of_verdict(concept, verdict.case_id, verdict.document_id)
                if before := session.scalar(live.filter_by(contents=verdict.contents)):
                    before.is_last = True
                if row := session.scalar(
                    sa.select(CaseRow).filter_by(corpus=corpus, contents=verdict.contents)
                ):
                    choosing.claim(session, concept, row.id, drawn=verdict.drawn)
        message = self._carried_out(verdict)
        # An earlier verdict that was undone first could not take back the answers that this one hid.
        undone = query.filter_by(reviewer=verdict.reviewer)
        undone = undone.where(CaseVerdict.id < verdict.id, CaseVerdict.undo_id.is_not(None))
        for earlier in self._database.scalars(undone):
            if any(place in verdict.passages for place in earlier.passages):
                self._carried_out(earlier)
        return message

    def page(self, request: pb.ListCaseVerdictsRequest) -> pb.ListCaseVerdictsResponse:
        concept = self.concept(request.parent).name
        query = sa.select(CaseVerdict).filter_by(concept=concept)
        if request.standing_only:
            query = query.where(CaseVerdict.id.in_(self._standing_ids(concept)))
        rows, token = requests.page_of_rows(self._database, query, CaseVerdict.id, request)
        listed, token = requests.shortened(self.messages(concept, rows), [row.id for row in rows], token)
        return pb.ListCaseVerdictsResponse(case_verdicts=listed, next_page_token=token)

    def messages(self, concept: str, rows: Sequence[CaseVerdict]) -> list[pb.CaseVerdict]:
        places = [Place(revision_key=key, index=index) for row in rows for key, index in row.passages]
        occurrences = iter(corpus_client.occurrences_at(self._peers, names.corpus_of(concept), places))
        standing_ids = self._standing_ids(concept).where(CaseVerdict.id.in_(row.id for row in rows))
        stand = set(self._database.scalars(standing_ids))
        return [
            requests.message_of(
                pb.CaseVerdict,
                row,
                name=f"{concept}{_COLLECTION}{row.id}",
                passages=[each for _ in row.passages if (each := next(occurrences)).text],
                standing=row.id in stand,
                undone=bool(row.undo_id),
            )
            for row in rows
        ]

    def _standing_ids(self, concept: str) -> sa.Select[str]:
        with self._database.read() as session:
            return sa.select(CaseVerdict.id).join(CaseRow, stands(session, concept)).correlate(None)

    def _places(self, corpus: str, given: pb.CaseVerdict, keys: dict[str, str]) -> list[tuple[str, int]]:
        field = "case_verdict.passages"
        if len(given.passages) > (0 if given.verdict == VERDICT_UNSURE else MOST_PASSAGES):
            raise InvalidArgument(
                f"A yes or a no can name {MOST_PASSAGES} passages, and an unsure none.", field=field
            )
        places = [
            Place(revision_key=keys.get(each.document_id, ""), index=each.index) for each in given.passages
        ]
        found = corpus_client.occurrences_at(self._peers, corpus, places)
        for shown, stored in zip(given.passages, found, strict=True):
            if not stored.text:
                raise InvalidArgument("The case has no such passage.", field=field)
            if shown.revision not in (0, stored.revision):
                raise Aborted(_CHANGED, reason=etags.STALE, field=field)
        return [(place.revision_key, place.index) for place in places]

    def _carried_out(self, verdict: CaseVerdict) -> pb.CaseVerdict:
        """Gives the verdict's answers or takes them back, and returns its message."""
        (message,) = self.messages(verdict.concept, [verdict])
        for shown in message.passages:
            # Its document may just have been deleted, and its answers with it.
            with suppress(NotFound):
                self._answer(verdict, shown)
        return message

    def _answer(self, verdict: CaseVerdict, shown: Occurrence) -> None:
        request_id = f"{verdict.id}/{names.storage_key(shown.document_id)}/{shown.index}"
        request = snowball_pb2.CreateAnswerRequest(
            parent=verdict.concept,
            sentence_id=shown.sentence_id,
            shown=shown,
            verdict=snowball_pb2.Verdict.ValueType(verdict.verdict),
            origin=snowball_pb2.ORIGIN_FINDING,
            definition_version=verdict.definition_version,
            request_id=request_id,
        )
        # An answer that the reviewer has given there since is not this verdict's to take back.
        if self._snowball.CreateAnswer(request).standing and verdict.undo_id:
            undo = snowball_pb2.UndoAnswerRequest(
                parent=verdict.concept,
                sentence_id=shown.sentence_id,
                shown=shown,
                request_id=f"{request_id}/undo",
            )
            self._snowball.UndoAnswer(undo)


def _added(
    session: Session,
    concept: snowball_pb2.Concept,
    row: CaseRow,
    given: pb.CaseVerdict,
    earlier: CaseVerdict | None,
    places: list[tuple[str, int]],
) -> CaseVerdict:
    claim = session.get(CaseClaim, (concept.name, row.id))
    if claim:
        session.delete(claim)
    same = sa.update(CaseVerdict).filter_by(concept=concept.name, contents=row.contents)
    session.execute(same.values(is_last=False))
    # The earlier yes on a passage would go on confirming the case.
    if earlier and earlier.verdict == VERDICT_YES != given.verdict:
        places = [*places, *map(tuple, earlier.passages)]
    was_drawn = bool(earlier and earlier.drawn and earlier.contents == row.contents)
    verdict = CaseVerdict(
        id=new_id(),
        concept=concept.name,
        case_id=row.case_id,
        document_id=row.document_id,
        contents=row.contents,
        verdict=given.verdict,
        is_last=True,
        drawn=was_drawn or bool(claim and claim.drawn),
        opened=given.opened,
        passages=list(dict.fromkeys(places)),
        reviewer=calls.current().user,
        definition_version=concept.definition_version,
        create_time=time.time(),
    )
    session.add(verdict)
    return verdict
