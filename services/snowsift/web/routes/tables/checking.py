"""These routes hand a curator one cell at a time, and save or take back what they say of it."""

import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field

from snowsift import names
from snowsift.client import Aborted, FailedPrecondition
from snowsift.corpus_access import records
from snowsift.presentation import filled
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.filling_pb2 import FilledCell, FilledRow, ListFilledCellsResponse
from snowsift.v1.table_pb2 import Contradiction, Correction
from snowsift.web.context import Context, RequestContext
from snowsift.web.identity import Visitor
from snowsift.web.urls import TABLE

router = APIRouter(prefix=f"{TABLE}/check")
CANDIDATES, HOLD_SECONDS = 12, 600
SHOWN_DOCUMENTS, SHOWN_CHARACTERS = 20, 50_000
_STATES = {
    "doubtful": (FilledCell.STATE_ABSTAINED, FilledCell.STATE_TO_CHECK),
    "sure": (FilledCell.STATE_SURE,),
}


class Subject(BaseModel):
    """A Subject is the document or else the case that a row describes."""

    document: str = ""
    case: str = ""

    def is_of(self, row: FilledRow | Correction) -> bool:
        return row.document_id == self.document and bool(self.document or row.case_id == self.case)


class Wanted(Subject):
    """Wanted says which cells to ask about. If it names a subject, its cell in `first_column` comes first."""

    cells: Literal["doubtful", "sure", "contradicted"] = "doubtful"
    column: str = ""
    first_column: str = ""


class Request(Wanted):
    passed: list[str] = []
    """These are the ids of the cells not to ask about, such as skipped ones."""
    offset: Annotated[int, Field(ge=0, lt=CANDIDATES)] = 0
    """A browser asks for cells further down once it has met another curator, as at another replica."""


class GivenCell(Subject):
    column: str
    values: list[str]
    replaces: str


class Holds:
    """Holds remembers which cell each visitor has in hand. Without it, no correction would be lost either."""

    def __init__(self) -> None:
        self._lock, self._held = threading.Lock(), dict[tuple[str, Visitor], tuple[str, float]]()

    def take(self, table: str, visitor: Visitor, rows: Sequence[FilledRow]) -> tuple[FilledRow, bool]:
        """Returns the first that nobody else has, or else the first, and whether someone else has it."""
        with self._lock:
            now = time.monotonic()
            self._held = {key: hold for key, hold in self._held.items() if hold[1] > now}
            taken = {id_ for (own, who), (id_, _) in self._held.items() if own == table and who != visitor}
            chosen = min(rows, key=lambda row: _cell_id(row) in taken)
            self._held[table, visitor] = _cell_id(chosen), now + HOLD_SECONDS
            return chosen, _cell_id(chosen) in taken


_holds = Holds()


@router.get("")
def check(context: Context, wanted: Annotated[Wanted, Query()]) -> Response:
    model = context.client.model(context.table) if any(context.client.models(context.table)) else None
    return context.show("tables/check.html", wanted=wanted, model=model)


@router.post("/-/cell")
def next_cell(context: Context, wanted: Request) -> Response:
    table, passed = context.client.table(context.table), set(wanted.passed)
    listed, row, is_shared = _page(context, wanted), None, False
    is_disputed = wanted.cells == "contradicted"
    rows = _contradicted(context, wanted.column) if is_disputed else _rows(context, wanted, listed)
    left = islice((each for each in rows if _cell_id(each) not in passed), CANDIDATES)
    if offered := _named(context, wanted) or list(left):
        ordered = offered[wanted.offset :] + offered[: wanted.offset]
        row, is_shared = _holds.take(table.permanent_name, context.visitor, ordered)
    return context.show(
        "tables/_cell.html",
        curated=table,
        row=row,
        cell_id=_cell_id,
        is_shared=is_shared,
        is_disputed=is_disputed,
        listed=listed,
        filled=filled,
    )


@router.post("/-/correction")
def correct(context: Context, given: GivenCell) -> object:
    client, table = context.client, context.table
    values = [" ".join(value.split()) for value in given.values if value.strip()]
    try:
        saved = client.correct(
            table,
            given.column,
            values,
            document_id=given.document,
            case_id=given.case,
            replaces=given.replaces,
        )
    except Aborted:
        own = (
            each for each in client.corrections(table) if given.is_of(each) and each.column == given.column
        )
        if not (other := next((each for each in own if each.stands), None)):
            raise
        # The same again, after a reply was lost, is the same correction.
        stands = "; ".join(other.values)
        if (other.creator, stands.casefold()) != (context.reviewer, "; ".join(values).casefold()):
            raise Aborted(f"{other.creator} has meanwhile given {stands or 'none'}.") from None
        saved = other
    return {"id": names.last(saved.name), "values": list(saved.values), "unknown": list(saved.new_values)}


@router.post("/-/undo")
def undo(context: Context, correction: Annotated[str, Body(embed=True)]) -> None:
    context.client.undo_correction(f"{context.table}/corrections/{correction}")


@router.get("/-/text")
def text(context: Context, subject: Annotated[Subject, Query()]) -> Response:
    """Renders the text of a document, or of a case's documents, for a cell that has no passage."""
    client, corpus = context.client, context.corpus
    if subject.document:
        documents = [client.document(corpus, subject.document)]
    else:
        criteria = DocumentCriteria(case_id=names.checked_case_id(subject.case))
        documents = list(client.documents(corpus, criteria=criteria))
    documents.sort(key=lambda each: records.order(each.details.date, each.document_id))
    read = documents[:SHOWN_DOCUMENTS]
    texts = {
        one.document_id: client.read_document(corpus, one.document_id).text for one in read if one.revision
    }
    return context.show("tables/_text.html", documents=documents, texts=texts, most=SHOWN_CHARACTERS)


def _page(context: RequestContext, wanted: Request, token: str = "") -> ListFilledCellsResponse:
    page = partial(
        context.client.filled_cells_page,
        context.table,
        columns=[wanted.column] if wanted.column else [],
        states=_STATES.get(wanted.cells, ()),
        size=min(CANDIDATES + len(wanted.passed), 500),
        token=token,
    )
    # Following one correction takes a moment. Filling a corpus takes longer, and is not waited for.
    if (listed := page()).operation and context.client.poll(listed.operation, 1).done:
        listed = page()
    if listed.table.problem:
        raise FailedPrecondition(listed.table.problem)
    return listed


def _rows(context: RequestContext, wanted: Request, listed: ListFilledCellsResponse) -> Iterator[FilledRow]:
    yield from listed.rows
    while listed.next_page_token:
        yield from (listed := _page(context, wanted, listed.next_page_token)).rows


def _contradicted(context: RequestContext, column: str) -> Iterator[FilledRow]:
    found = context.client.contradictions(context.table)
    return (_as_row(each) for each in found if column in ("", each.column))


def _as_row(found: Contradiction) -> FilledRow:
    """Returns the table's own cell, with all of the model's values as its one alternative."""
    cell = FilledCell(column=found.column, state=FilledCell.STATE_CURATED, confidence=found.confidence)
    cell.values.extend(FilledCell.Value(text=text) for text in found.curated_values)
    cell.alternatives.extend(
        FilledCell.Value(text=text, passage=found.passage) for text in found.model_values
    )
    return FilledRow(key=found.key, document_id=found.document_id, case_id=found.case_id, cells=[cell])


def _named(context: RequestContext, wanted: Request) -> list[FilledRow]:
    """Returns the cell that was asked for by name, if it is still there."""
    if not (column := wanted.first_column):
        return []
    if wanted.cells == "contradicted":
        return list(filter(wanted.is_of, _contradicted(context, column)))
    listed = context.client.filled_cells_page(
        context.table, columns=[column], document_id=wanted.document, case=wanted.case, size=1, wait=True
    )
    return list(listed.rows)


def _cell_id(row: FilledRow) -> str:
    return names.storage_key(f"{row.document_id}\0{row.case_id}\0{row.cells[0].column}")[:12]
