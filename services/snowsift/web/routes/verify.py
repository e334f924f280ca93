"""These routes ask for verdicts on whole cases, and show counts of cases."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from snowsift import names
from snowsift.client import FailedPrecondition, InvalidArgument, NotFound, Verdict
from snowsift.presentation import case_table, counts
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.inference_pb2 import CaseRowCriteria
from snowsift.v1.verification_pb2 import CaseQuestion, ExpressionCount
from snowsift.web.context import Context, RequestContext
from snowsift.web.disputes import Disputes
from snowsift.web.fields import LARGEST, InQuery
from snowsift.web.routes.case_table import unknown_field
from snowsift.web.spreadsheets import spreadsheet
from snowsift.web.urls import CONCEPT, CORPUS

router = APIRouter()
SENTENCES_AT_ONCE = 1000
COUNTED_AT_ONCE = 50
Order = Literal["sample", "flagged", "misses", "unsure"]
Many = Annotated[list[str] | None, Query()]


class Wanted(BaseModel):
    """Wanted says which case to ask about. `also` names further concepts, to ask for in turn."""

    order: Order = "sample"
    also: list[str] = []
    case: str = ""
    document: str = ""


class Passage(BaseModel):
    document_id: str
    revision: Annotated[int, Field(ge=0, le=LARGEST)]
    index: Annotated[int, Field(ge=0, le=LARGEST)]


class GivenVerdict(BaseModel):
    case: str
    document: str
    verdict: Verdict
    passages: list[Passage]
    opened: bool
    etag: str
    request_id: str


class Undo(BaseModel):
    verdict_id: str = ""
    request_id: str


class CountsQuery(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    count: list[str] = []
    by: str = ""
    overlaps: bool = False
    first_date: str = ""
    last_date: str = ""
    field: str = ""
    value: str = ""
    text: str = ""

    @property
    def criteria(self) -> CaseRowCriteria:
        fields = {self.field: self.value} if self.field else {}
        return CaseRowCriteria(
            first_date=self.first_date, last_date=self.last_date, fields=fields, text=self.text
        )

    def expressions(self, concepts: list[str]) -> list[str]:
        return list(filter(None, self.count)) or concepts[:COUNTED_AT_ONCE]


@router.get(f"{CONCEPT}/verify")
def verify(context: Context, wanted: Annotated[Wanted, Query()]) -> Response:
    has_model = any(context.client.models(context.concept))
    return context.show("verify.html", wanted=wanted, has_model=has_model)


@router.post(f"{CONCEPT}/verify/new-sample")
def new_sample(context: Context) -> Response:
    context.client.next_case(context.concept, new_sample=True)
    return context.go(f"{context.concept}/verify")


@router.post(f"{CONCEPT}/verify/-/question")
def question(context: Context, wanted: Wanted) -> Response:
    concepts = [context.concept, *(f"{context.corpus}/concepts/{id_}" for id_ in wanted.also)]
    asked = context.client.next_case(
        concepts, order=wanted.order, case=wanted.case, document_id=wanted.document
    )
    concept = context.client.concept(asked.question.concept or context.concept)
    return context.show(
        "_case_question.html",
        concept=concept,
        asked=asked,
        wanted=wanted,
        counts=counts,
        disputes=Disputes(context),
    )


@router.post(f"{CONCEPT}/verify/-/verdict")
def verdict(context: Context, given: GivenVerdict) -> object:
    asked = CaseQuestion(
        concept=context.concept, case_id=given.case, document_id=given.document, etag=given.etag
    )
    passages = [Occurrence(**passage.model_dump()) for passage in given.passages]
    saved = context.client.verify_case(
        asked, given.verdict, passages=passages, opened=given.opened, request_id=given.request_id
    )
    return {"id": names.last(saved.name), "replaced": counts.replacement(saved)}


@router.post(f"{CONCEPT}/verify/-/undo")
def undo(context: Context, given: Undo) -> object:
    name = context.concept + (given.verdict_id and f"/caseVerdicts/{given.verdict_id}")
    undone = context.client.undo_case_verdict(name, request_id=given.request_id)
    return {"case": undone.case_id, "document": undone.document_id}


@router.get(f"{CONCEPT}/verify/-/count")
def progress(context: Context, also: Many = None) -> Response:
    ids = [names.last(context.client.concept(context.concept).name), *(also or ())]
    together = [" and ".join(f'"{id_}"' for id_ in ids)] if also else []
    counted = context.client.count_cases(context.corpus, [*ids, *together])
    return context.show("_case_progress.html", counted=counted, counts=counts)


@router.get(f"{CONCEPT}/verify/-/case")
def whole_case(context: Context, case: str = "", shown: str = "", start: InQuery = 0) -> Response:
    """Renders some sentences of one of a case's documents, any of which can be marked."""
    client, corpus = context.client, context.corpus
    if case:
        documents = list(client.documents(corpus, criteria=DocumentCriteria(case_id=case)))
    else:
        documents = [client.document(corpus, shown)]
    documents.sort(key=lambda each: (not each.details.date, each.details.date))
    readable = [each.document_id for each in documents if each.revision]
    shown = shown if shown in readable else "".join(readable[:1])
    sentences = client.read_document(corpus, shown).sentences if shown else []
    return context.show(
        "_case_text.html",
        documents=documents,
        shown=shown,
        following=readable[readable.index(shown) + 1 :][:1] if shown else [],
        sentences=sentences[start : start + SENTENCES_AT_ONCE],
        start=start,
        step=SENTENCES_AT_ONCE,
        total=len(sentences),
    )


@router.get(f"{CORPUS}/counts")
def count(context: Context, query: Annotated[CountsQuery, Query()]) -> Response:
    concepts, counted, problem = _with_models(context), [], ""
    try:
        counted = _counted(context, query, concepts)
    except (FailedPrecondition, InvalidArgument, NotFound) as error:
        problem = error.message
    return context.show(
        "counts.html",
        concepts=concepts,
        query=query,
        chosen=case_table.described(query.criteria),
        unknown_field=unknown_field(context, query.criteria) if counted else None,
        counted=counted,
        problem=problem,
        counts=counts,
        parameters=context.request.url.query,
    )


@router.get(f"{CORPUS}/counts.csv")
def export(context: Context, query: Annotated[CountsQuery, Query()]) -> Response:
    counted = _counted(context, query, _with_models(context))
    rows = [
        [*map(row.get, counts.COLUMNS), row["group"] is None]
        for each in counted
        for row in counts.count_rows(each)
    ]
    return spreadsheet("counts", "csv", [[*counts.COLUMNS, "total"], *rows])


def _counted(context: RequestContext, query: CountsQuery, concepts: list[str]) -> list[ExpressionCount]:
    if query.value and not query.field:
        raise InvalidArgument("Name the field that must have this value.")
    if not (asked := query.expressions(concepts)):
        return []
    return context.client.count_cases(
        context.corpus, asked, criteria=query.criteria, by=query.by, overlaps=query.overlaps
    )


def _with_models(context: RequestContext) -> list[str]:
    concepts = context.client.concepts(context.corpus)
    return [names.last(each.name) for each in concepts if any(context.client.models(each.name))]
