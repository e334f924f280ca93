"""These routes hand a curator one cell at a time, and save or take back what they say of it."""

import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field

from snowsift import names
from snowsift.client import Aborted, FailedPrecondition
from snowsift.corpus_access import records
from snowsift.presentation import filled
from snowsift.v1.corpus_pb2 import DocumentCriteria
from snowsift.v1.filling_pb2 import FilledCell, FilledRow, ListFilledCellsResponse
from snowsift.v1.table_pb2 import Contradiction, Table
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


class Wanted(BaseModel):
    """Wanted says which cells to ask about. A `subject`, which is a document or a case, names the first."""

    cells: Literal["doubtful", "sure", "contradicted"] = "doubtful"
    column: str = ""
    subject: str = ""
    subject_column: str = ""


class Request(Wanted):
    passed: list[str] = []
    """These are the ids of the cells not to ask about, such as skipped ones."""
    offset: Annotated[int, Field(ge=0, lt=CANDIDATES)] = 0
    """A browser asks for cells further down once it has met another curator, as at another replica."""


class GivenCell(BaseModel):
    subject: str
    column: str
    values: list[str]
    replaces: str


class Question(NamedTuple):
    subject: str
    row: FilledRow

    @property
    def id(self) -> str:
        return names.storage_key(f"{self.subject}\0{self.row.cells[0].column}")[:12]


class Holds:
    """Holds remembers which cell each visitor has in hand. Without it, no correction would be lost either."""

    def __init__(self) -> None:
        self._lock, self._held = threading.Lock(), dict[tuple[str, Visitor], tuple[str, float]]()

    def take(self, table: str, visitor: Visitor, questions: Sequence[Question]) -> tuple[Question, bool]:
        """Returns the first that nobody else has, or else the first, and whether someone else has it."""
        with self._lock:
            now = time.monotonic()
            self._held = {key: hold for key, hold in self._held.items() if hold[1] > now}
            taken = {id_ for (own, who), (id_, _) in self._held.items() if own == table and who != visitor}
            chosen = min(questions, key=lambda question: question.id in taken)
            self._held[table, visitor] = chosen.id, now + HOLD_SECONDS
            return chosen, chosen.id in taken


_holds = Holds()


@router.get("")
def check(context: Context, wanted: Annotated[Wanted, Query()]) -> Response:
    model = context.client.model(context.table) if any(context.client.models(context.table)) else None
    return context.show("tables/check.html", wanted=wanted, model=model)


@router.post("/-/cell")
def next_cell(context: Context, wanted: Request) -> Response:
    table, passed = context.client.table(context.table), set(wanted.passed)
    listed, question, is_shared = _page(context, wanted), None, False
    rows = (
        _contradicted(context, wanted) if wanted.cells == "contradicted" else _rows(context, wanted, listed)
    )
    # A document that should have a case, and has none, can get no correction.
    left = (each for row in rows if (each := Question(_subject(table, row), row)).subject)
    questions = _named(context, table, wanted) or list(
        islice((each for each in left if each.id not in passed), CANDIDATES)
    )
    if questions:
        ordered = questions[wanted.offset :] + questions[: wanted.offset]
        question, is_shared = _holds.take(table.permanent_name, context.visitor, ordered)
    return context.show(
        "tables/_cell.html",
        curated=table,
        question=question,
        is_shared=is_shared,
        listed=listed,
        wanted=wanted,
        filled=filled,
    )


@router.post("/-/correction")
def correct(context: Context, given: GivenCell) -> object:
    client = context.client
    ids = _ids(client.table(context.table), given.subject)
    values = [" ".join(value.split()) for value in given.values if value.strip()]
    try:
        saved = client.correct(context.table, given.column, values, replaces=given.replaces, **ids)
    except Aborted:
        standing = (each for each in client.corrections(context.table) if each.stands)
        own = (each for each in standing if given.subject in (each.document_id, each.case_id))
        if not (other := next((each for each in own if each.column == given.column), None)):
            raise
        # The same again, after a reply was lost, is the same correction.
        if (other.creator, list(other.values)) != (context.reviewer, values):
            raise Aborted(
                f"{other.creator} has meanwhile given {'; '.join(other.values) or 'none'}."
            ) from None
        saved = other
    return {"id": names.last(saved.name), "values": list(saved.values)}


@router.post("/-/undo")
def undo(context: Context, correction: Annotated[str, Body(embed=True)]) -> None:
    context.client.undo_correction(f"{context.table}/corrections/{correction}")


@router.get("/-/text")
def text(context: Context, subject: str) -> Response:
    """Renders the text of a document, or of a case's documents, for a cell that has no passage."""
    client, corpus = context.client, context.corpus
    if client.table(context.table).key_kind == Table.KEY_KIND_CASE:
        documents = list(client.documents(corpus, criteria=DocumentCriteria(case_id=subject)))
    else:
        documents = [client.document(corpus, subject)]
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


def _contradicted(context: RequestContext, wanted: Request) -> Iterator[FilledRow]:
    found = context.client.contradictions(context.table)
    return (_as_row(each) for each in found if wanted.column in ("", each.column))


def _as_row(found: Contradiction) -> FilledRow:
    """Returns the table's own cell, with all of the model's values as its one alternative."""
    cell = FilledCell(column=found.column, state=FilledCell.STATE_CURATED, confidence=found.confidence)
    cell.values.extend(FilledCell.Value(text=text) for text in found.curated_values)
    cell.alternatives.extend(
        FilledCell.Value(text=text, passage=found.passage) for text in found.model_values
    )
    return FilledRow(key=found.key, document_id=found.document_id, case_id=found.case_id, cells=[cell])


def _named(context: RequestContext, table: Table, wanted: Request) -> list[Question]:
    """Returns the cell that was asked for by name, if it is still there."""
    if not wanted.subject:
        return []
    if wanted.cells == "contradicted":
        found = _contradicted(context, Request(column=wanted.subject_column))
        rows: Sequence[FilledRow] = [row for row in found if _subject(table, row) == wanted.subject]
    else:
        ids = _ids(table, wanted.subject)
        rows = context.client.filled_cells_page(
            table.name,
            columns=[wanted.subject_column],
            document_id=ids["document_id"],
            case=ids["case_id"],
            wait=True,
        ).rows
    return [Question(wanted.subject, row) for row in rows[:1]]


def _subject(table: Table, row: FilledRow) -> str:
    return row.case_id if table.key_kind == Table.KEY_KIND_CASE else row.document_id


def _ids(table: Table, subject: str) -> dict[str, str]:
    by_case = table.key_kind == Table.KEY_KIND_CASE
    return {"case_id": subject if by_case else "", "document_id": "" if by_case else subject}
