"""These routes show the table of cases with its counts, on the screen and as a file."""

import json
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.presentation import case_table, case_workbook, filled, workbooks
from snowsift.runtime.rpc import calls
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import Document, DocumentCriteria
from snowsift.web.context import PAGE_SIZE, Context, RequestContext, download
from snowsift.web.disputes import Disputes
from snowsift.web.fields import filtered
from snowsift.web.spreadsheets import spreadsheet
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=CORPUS)
STATUS, VALUE = "status.", "value."
"""A filter's name is one of these, followed by a concept's id or by a learned column's title."""
_FIELDS_SHOWN, _LONGEST_SPAN = 4, 40
_ESTIMATED_CELLS = 20_000
"""A larger table leaves its estimates to the screen of counts, since they would hold this one up."""
_Shown = tuple[pb.CaseRowCriteria, pb.CaseRowOrder, pb.ListCaseRowsResponse, pb.SummarizeCasesResponse]


class CasesQuery(BaseModel):
    text: str = ""
    first_date: str = ""
    last_date: str = ""
    field: str = ""
    value: str = ""
    sort: str = ""
    order: Literal["", "descending"] = ""
    token: str = ""


@dataclass(frozen=True)
class Bar:
    label: str
    confirmed: int = 0
    flagged: int = 0


@router.get("/cases")
def cases(context: Context, query: Annotated[CasesQuery, Query()]) -> Response:
    client, corpus = context.client, context.corpus

    def with_rows() -> _Shown:
        criteria, order = _asked(context, query)
        listed = client.case_rows_page(corpus, criteria, order=order, size=PAGE_SIZE, token=query.token)
        return criteria, order, listed, client.summarize_cases(corpus, criteria, wait=False)

    def only_columns() -> _Shown:
        listed = pb.ListCaseRowsResponse(table=client.case_rows_page(corpus, passages=0, size=1).table)
        return pb.CaseRowCriteria(), pb.CaseRowOrder(), listed, pb.SummarizeCasesResponse()

    (criteria, order, listed, summary), refusal = filtered(with_rows, only_columns)
    is_busy = bool(listed.table.operation or summary.table.operation)
    is_small = summary.total.case_count * len(summary.total.tallies) <= _ESTIMATED_CELLS
    has_estimates = (
        is_small and not (is_busy or refusal) and case_workbook.has_own_estimates(criteria, summary)
    )
    estimates = client.estimate_cases(corpus, summary.table, criteria) if has_estimates else []
    fields = sorted({name for row in listed.rows for name in row.fields} | {order.field} - {""})
    chosen = [
        name for name in fields if name == order.field or name.casefold() == query.field.strip().casefold()
    ]
    return context.show(
        "case_table.html",
        query=query,
        statuses=_filters(context, STATUS),
        values=_filters(context, VALUE),
        filled=filled,
        chosen=case_table.described(criteria),
        unknown_field=None if is_busy else unknown_field(context, criteria),
        failed_count=partial(_failed_count, context),
        listed=listed,
        summary=summary,
        is_busy=is_busy,
        estimates={id_: each for each in estimates for id_ in each.concept_ids},
        bases=case_workbook.BASES,
        bars=[_bars(summary, at) for at in range(len(summary.total.tallies))],
        shared=case_table.shared_counts(summary),
        fields=fields,
        fields_shown=sorted(list(dict.fromkeys([*chosen, *fields]))[:_FIELDS_SHOWN]),
        layout=case_table,
        refusal=refusal,
        disputes=Disputes(context),
    )


@router.get("/cases.{kind}")
def export(
    context: Context, kind: Literal["csv", "xlsx", "ndjson"], query: Annotated[CasesQuery, Query()]
) -> Response:
    client, corpus, name = context.client, context.corpus, f"{names.last(context.corpus)}-cases"
    criteria, order = _asked(context, query)
    with calls.exporting():
        if kind == "ndjson":
            lines = (
                json.dumps(each, separators=(",", ":")) + "\n"
                for each in client.observations(corpus, criteria)
            )
            return download(f"{name}.ndjson", "".join(lines).encode(), "application/fhir+ndjson")
        if kind == "xlsx":
            url = context.request.app.state.url or str(context.request.base_url)
            data = client.case_workbook(corpus, criteria, order=order, page_url=url)
            return download(f"{name}.xlsx", data, workbooks.MEDIA_TYPE)
        summary, rows = client.case_table(corpus, criteria, order=order, passages=0)
    return spreadsheet(name, kind, list(case_table.flat_table(rows, summary.table)))


def unknown_field(context: RequestContext, criteria: pb.CaseRowCriteria) -> str | None:
    """Returns a field that the criteria name and that no case has, which is most likely misspelt."""

    def total(fields: dict[str, str]) -> int:
        wanted = pb.CaseRowCriteria(fields=fields)
        return context.client.case_rows_page(context.corpus, wanted, passages=0, size=1).total_size

    return next((name for name in criteria.fields if total({name: ""}) == total({})), None)


def _failed_count(context: RequestContext, row: pb.CaseRow) -> int:
    """Returns how many of a case's documents could not be read."""
    if not (row.case_id and row.unread):
        return 0
    criteria, states = DocumentCriteria(case_id=row.case_id), [Document.STATE_UNREADABLE]
    return context.client.documents_page(context.corpus, criteria=criteria, states=states, size=1).total_size


def _filters(context: RequestContext, prefix: str) -> dict[str, str]:
    given = context.request.query_params.items()
    return {
        name.removeprefix(prefix): value for name, value in given if name.startswith(prefix) and value.strip()
    }


def _asked(context: RequestContext, query: CasesQuery) -> tuple[pb.CaseRowCriteria, pb.CaseRowOrder]:
    if query.value.strip() and not query.field.strip():
        raise InvalidArgument("Name the field that must have this value.")
    criteria = pb.CaseRowCriteria(
        cells=[
            case_table.cell_condition(context.corpus, *pair) for pair in _filters(context, STATUS).items()
        ],
        first_date=query.first_date.strip(),
        last_date=query.last_date.strip(),
        fields={query.field.strip(): query.value.strip()} if query.field.strip() else {},
        text=query.text.strip(),
    )
    if values := _filters(context, VALUE):
        table = context.client.case_rows_page(context.corpus, passages=0, size=1).table
        criteria.values.extend(case_table.value_condition(table, *pair) for pair in values.items())
    return criteria, case_table.order(context.corpus, query.sort, bool(query.order))


def _bars(summary: pb.SummarizeCasesResponse, at: int) -> list[Bar]:
    """Returns a concept's bars by year. A year without a case keeps its place, unless the span is long."""
    bars = {
        group.year: Bar(
            group.year or case_table.NO_DATE,
            group.tallies[at].confirmed_count,
            group.tallies[at].flagged_count,
        )
        for group in summary.years
    }
    years = [int(year) for year in bars if year]
    if years and years[-1] - years[0] <= _LONGEST_SPAN:
        bars = {f"{year:04}": Bar(f"{year:04}") for year in range(years[0], years[-1] + 1)} | bars
    return list(bars.values())
