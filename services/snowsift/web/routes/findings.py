"""These routes list a model's findings by sentence, document or case, on the screen and as a file."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, model_validator

from snowsift import names
from snowsift.client import Client, FindingFilters
from snowsift.errors import InvalidArgument
from snowsift.presentation import case_table, counts, rows
from snowsift.runtime.rpc import calls
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import Document, DocumentCriteria
from snowsift.web.context import PAGE_SIZE, Context, RequestContext
from snowsift.web.disputes import Disputes
from snowsift.web.fields import LARGEST, filtered
from snowsift.web.hits import offered_sections
from snowsift.web.spreadsheets import spreadsheet
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=CONCEPT)
_UNREAD = (Document.STATE_UNREADABLE, Document.STATE_PARTLY_READ, Document.STATE_PENDING)


class FindingsQuery(BaseModel):
    by: rows.By = rows.By.SENTENCE
    model: Annotated[int | None, Field(ge=1, le=LARGEST)] = None
    min_score: str = ""
    max_score: str = ""
    status: Literal["", "confirmed", "flagged", "nothing found", "not fully read"] = ""
    case: str = ""
    type: str = ""
    section: str = ""
    first_date: str = ""
    last_date: str = ""
    field: str = ""
    value: str = ""
    token: str = ""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value.strip() for name, value in given.items() if str(value).strip() and value is not None
        }

    @property
    def is_filtered(self) -> bool:
        return any(self.model_dump(exclude={"by", "model", "field", "token"}).values())

    def criteria(self) -> pb.FindingCriteria:
        if self.value and not self.field:
            raise InvalidArgument("Choose the field that must have this value.")
        documents = DocumentCriteria(
            case_id=self.case,
            type=self.type,
            first_date=self.first_date,
            last_date=self.last_date,
            metadata={self.field: self.value} if self.value else {},
        )
        status = f"STATUS_{self.status.upper().replace(' ', '_')}"
        return pb.FindingCriteria(
            min_score=_score(self.min_score),
            max_score=_score(self.max_score),
            statuses=[pb.Status.Value(status)] if self.status else [],
            sections=[self.section] if self.section.strip() else [],
            documents=documents if documents.ByteSize() else None,
        )


@router.get("/findings")
def findings(context: Context, query: Annotated[FindingsQuery, Query()]) -> Response:
    client, concept = context.client, context.concept
    if not (models := list(client.models(concept))):
        return context.show("no_findings.html")
    asked = client.model(concept, query.model)
    nothing = pb.ListFindingsResponse if query.by == "sentence" else pb.ListSummariesResponse
    listed, refusal = filtered(partial(_page, context, query), nothing)
    # A later page keeps the model of the first, whatever has been promoted since.
    shown = listed.findings if isinstance(listed, pb.ListFindingsResponse) else listed.summaries
    version = int(names.last(shown[0].model)) if shown else asked.version
    # Only to offer values for the filters, which also take any other.
    sample = [document.details for document in client.documents_page(context.corpus, size=500).documents]
    verdicts = client.case_verdicts(concept, standing_only=True) if query.by == "sentence" else ()
    return context.show(
        "findings.html",
        query=query,
        filtered=query.is_filtered,
        refusal=refusal,
        disputes=Disputes(context),
        models=models,
        model=client.model(concept, version),
        in_use=client.model(concept),
        found_among=rows.found_among,
        percentage=case_table.percentage,
        listed=listed,
        is_left_over=partial(counts.is_left_over, rejected=counts.rejected_cases(verdicts)),
        sample=sample,
        headings=offered_sections(context),
        fields=sorted({key for details in sample for key in details.metadata} | {query.field} - {""}),
        any_unread=bool(client.documents_page(context.corpus, states=_UNREAD, size=1).documents),
    )


@router.get("/findings.{kind}")
def export(
    context: Context, kind: Literal["csv", "xlsx"], query: Annotated[FindingsQuery, Query()]
) -> Response:
    with calls.exporting():
        listed = list(_rows(context, query))
    keys = sorted({key for row in listed for key in row["metadata"]})
    columns = (*(rows.FINDING if query.by == "sentence" else rows.SUMMARY), "type", "date")
    last = ("section", *(() if query.by == "sentence" else rows.CALL))
    table = [
        [*columns, *(f"metadata.{key}" for key in keys), *last],
        *([*map(row.get, columns), *map(row["metadata"].get, keys), *map(row.get, last)] for row in listed),
    ]
    return spreadsheet(f"{names.last(context.concept)}-by-{query.by}", kind, table)


def _page(
    context: RequestContext, query: FindingsQuery
) -> pb.ListFindingsResponse | pb.ListSummariesResponse:
    client, concept, filters = context.client, context.concept, _filters(context, query)
    if query.by == "sentence":
        return client.findings_page(concept, size=PAGE_SIZE, token=query.token, **filters)
    return client.summaries_page(
        concept, by_case=query.by == "case", size=PAGE_SIZE, token=query.token, **filters
    )


def _score(typed: str) -> float | None:
    try:
        return float(typed) if typed else None
    except ValueError:
        raise InvalidArgument("A score is a number from 0 to 1, such as 0.5.") from None


def _rows(context: RequestContext, query: FindingsQuery) -> Iterator[rows.Row]:
    client, filters = context.client, _filters(context, query)
    if query.by == "sentence":
        return map(rows.finding_row, client.findings(context.concept, **filters))
    return map(rows.summary_row, client.summaries(context.concept, by_case=query.by == "case", **filters))


def _filters(context: RequestContext, query: FindingsQuery) -> FindingFilters:
    model = context.client.model(context.concept, query.model)
    if not model.promoted:
        _store_scores(context.client, context.concept, model.version)
    return FindingFilters(version=model.version, criteria=query.criteria(), best_first=True)


@lru_cache(maxsize=256)
def _store_scores(client: Client, concept: str, version: int) -> None:
    """Scores the corpus once. That only makes the lists quick, and they score later documents themselves."""
    client.score_corpus(concept, version=version)
