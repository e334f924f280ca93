"""This module implements VerificationService."""

from collections.abc import Iterable, Sequence

import grpc

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument, NotFound
from snowsift.inference import feed
from snowsift.inference.cases import queries
from snowsift.inference.cases.orm import CaseRow
from snowsift.inference.cases.rows import resolve_alias
from snowsift.inference.cases.table import CaseTable
from snowsift.inference.verification import choosing, counts, expressions, frames, verdicts
from snowsift.inference.verification.choosing import Choice
from snowsift.inference.verification.questions import Questions
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage import naming
from snowsift.v1 import verification_pb2 as pb
from snowsift.v1.snowball_pb2 import Concept
from snowsift.v1.verification_pb2_grpc import VerificationServiceServicer

Context = grpc.ServicerContext
MOST_EXPRESSIONS = 50


class VerificationServicer(VerificationServiceServicer):
    def __init__(self, runtime: Runtime, table: CaseTable) -> None:
        self._runtime, self._database, self._table = runtime, runtime.database, table
        self._verdicts = verdicts.Verdicts(runtime)
        self._questions = Questions(runtime, table, self._verdicts)

    def NextCase(self, request: pb.NextCaseRequest, context: Context) -> pb.NextCaseResponse:
        corpus = names.corpus(request.parent, "parent")
        if not 0 < len(request.concept_ids) <= expressions.MOST_CONCEPTS:
            raise InvalidArgument(f"Name 1 to {expressions.MOST_CONCEPTS} concepts.", field="concept_ids")
        if request.order not in pb.NextCaseRequest.Order.values():
            raise InvalidArgument("There is no such order.", field="order")
        is_named = bool(request.case_id or request.document_id)
        if request.new_sample and (is_named or request.order):
            raise InvalidArgument("A new sample goes with no other order, and no case.", field="new_sample")
        concepts = {concept.name: concept for concept in self._concepts(corpus, request.concept_ids).values()}
        columns = {name: self._table.current(name) for name in concepts}
        choice: Choice | None
        if is_named:
            choice, held_count = self._named(next(iter(concepts)), request), 0
        else:
            choice, held_count = self._next(list(concepts), request)
        question = choice and self._questions.about(concepts[choice.concept], columns[choice.concept], choice)
        return pb.NextCaseResponse(question=question, held_count=held_count)

    def CreateCaseVerdict(self, request: pb.CreateCaseVerdictRequest, context: Context) -> pb.CaseVerdict:
        concept = self._verdicts.concept(names.concept(request.parent, "parent"))
        self._table.current(concept.name)
        return self._verdicts.create(concept, request)

    def UndoCaseVerdict(self, request: pb.UndoCaseVerdictRequest, context: Context) -> pb.CaseVerdict:
        return self._verdicts.undo(request)

    def ListCaseVerdicts(
        self, request: pb.ListCaseVerdictsRequest, context: Context
    ) -> pb.ListCaseVerdictsResponse:
        return self._verdicts.page(request)

    def CountCases(self, request: pb.CountCasesRequest, context: Context) -> pb.CountCasesResponse:
        corpus, by = (
            names.corpus(request.parent, "parent"),
            requests.checked_text(request.by, "by", 500).strip(),
        )
        if not 0 < len(request.expressions) <= MOST_EXPRESSIONS:
            raise InvalidArgument(f"Name 1 to {MOST_EXPRESSIONS} things to count.", field="expressions")
        if request.criteria.cells:
            message = 'A count takes no filter by status. Count a combination, such as "a and not b".'
            raise InvalidArgument(message, field="criteria.cells")
        parsed = [expressions.parse(text) for text in request.expressions]
        parsed += list(expressions.overlaps(parsed)) if request.overlaps else []
        concepts = self._concepts(corpus, (id_ for each in parsed for id_ in each.concept_ids))
        if len({concept.name for concept in concepts.values()}) < len(concepts):
            raise InvalidArgument("Name each concept in one way only.", field="expressions")
        for concept in concepts.values():
            self._table.current(concept.name)
        criteria = request.criteria
        criteria.case_id = resolve_alias(self._runtime.peers, corpus, criteria.case_id)
        if view := self._table.view(corpus) if criteria.ByteSize() else None:
            view.require_current()
        with frames.reading(self._database) as session:
            listed = frames.CaseList.read(session, corpus)
            chosen = [
                CaseRow.corpus == corpus,
                *(queries.conditions(session, view, criteria) if view else ()),
            ]
            counts.check_fields(session, corpus, criteria.fields)
            domain = counts.domain_of(session, corpus, listed, chosen, by)
            read = {id_: frames.read(session, listed, concept.name) for id_, concept in concepts.items()}
        response = pb.CountCasesResponse()
        for each in parsed:
            versions = [concepts[id_].definition_version for id_ in each.concept_ids]
            response.counts.append(
                counts.counted(each, [read[id_] for id_ in each.concept_ids], domain, versions)
            )
        return response

    def _concepts(self, corpus: str, ids: Iterable[str]) -> dict[str, Concept]:
        """Returns concepts by the ids that the caller knows them by, which no one has made into keys."""
        with self._database.read() as session:
            table = naming.NameTable(session)
        concepts = {}
        for id_ in dict.fromkeys(ids):
            if "/" in id_:
                raise InvalidArgument("Name concepts of one corpus, by their ids alone.")
            key = table.key(f"{corpus}/concepts", names.last(names.concept(f"{corpus}/concepts/{id_}")))
            if table.table_key(corpus, id_):
                # This refuses a curated table, and says what to use for one.
                names.concept(f"{corpus}/tables/{id_}")
            try:
                concepts[id_] = self._verdicts.concept(key)
            except NotFound:
                raise NotFound(f"The corpus has no concept {id_}.") from None
        return concepts

    def _named(self, concept: str, request: pb.NextCaseRequest) -> Choice:
        case_id = resolve_alias(self._runtime.peers, request.parent, request.case_id)
        with self._database.write() as session:
            feed.Writer(session, request.parent)
            row = verdicts.row_of(session, request.parent, case_id, request.document_id)
            drawn = choosing.claim(session, concept, row.id, drawn=False)
        return Choice(
            concept, row.id, pb.CaseQuestion.REASON_DRAWN if drawn else pb.CaseQuestion.REASON_CHOSEN
        )

    def _next(self, concepts: Sequence[str], request: pb.NextCaseRequest) -> tuple[Choice | None, int]:
        with frames.reading(self._database) as session:
            served = session.get(requests.ServedRequest, (request.parent, request.request_id))
            new_sample = request.new_sample and not served
            listed = frames.CaseList.read(session, request.parent)
            read = [frames.read(session, listed, concept, new_sample=new_sample) for concept in concepts]
        queue = choosing.queue(read, request.order)
        with self._database.write() as session:
            feed.Writer(session, request.parent)
            if new_sample:
                requests.is_repeat(session, request.parent, request.request_id)
            for frame in read:
                naming.check_live(session, frame.concept)
                if not request.order:
                    frames.store(session, frame)
            return choosing.take(session, queue)
