"""These routes import a table's file, show how its rows match, and change how its columns are read."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated, Any, get_args
from urllib.parse import quote, unquote

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from starlette.datastructures import FormData

from snowsift import limits, names
from snowsift.client import AlreadyExists, Blank, ColumnKind, InvalidArgument, Match, SnowsiftError
from snowsift.documents.tabular import curated
from snowsift.presentation.rows import word
from snowsift.runtime.rpc import calls
from snowsift.v1.table_pb2 import ImportTableResponse, RowProblem, TableColumn
from snowsift.web import uploads
from snowsift.web.context import PAGE_SIZE, Context, RequestContext
from snowsift.web.fields import Checkbox, Text
from snowsift.web.spreadsheets import spreadsheet
from snowsift.web.urls import CORPUS, TABLE

router = APIRouter()
MatchField = Annotated[Match, Form()]


async def _form(request: Request) -> FormData:
    return await request.form(max_fields=4 * limits.MAX_CURATED_COLUMNS)


@router.get(f"{CORPUS}/new-table")
def blank(context: Context) -> Response:
    return context.show("tables/new.html", stored=context.client.corpus(context.corpus))


@router.post(f"{CORPUS}/-/headings")
def headings(file: UploadFile) -> list[str]:
    limits.check_file_size(file.size or 0, limits.MAX_CURATED_BYTES)
    with uploads.saving() as save:
        grids = curated.read(path := save(file), path.name)
    return list(dict.fromkeys(heading for grid in grids for heading in grid.headings))


@router.post(f"{CORPUS}/new-table")
def create(
    context: Context, file: UploadFile, name: Text = "", key: Text = "", match: MatchField = "auto"
) -> Response:
    id_ = names.checked_id("-".join(name.split()), "name")
    if any(names.last(each.name) == id_ for each in context.client.tables(context.corpus)):
        raise AlreadyExists(
            f"There is a table {id_} already. Choose another name, or import on its own page."
        )
    return _import(context, f"{context.corpus}/tables/{id_}", file, key=key, match=match)


@router.post(f"{TABLE}/rows")
def update(
    context: Context,
    file: UploadFile,
    etag: Text,
    key: Text = "",
    match: MatchField = "auto",
    replace: Checkbox = False,
) -> Response:
    table = context.client.table(context.table).name
    return _import(context, table, file, key=key, match=match, replace=replace, etag=etag)


@router.get(f"{TABLE}/columns")
def columns(context: Context, imported: str = "") -> Response:
    """Shows the rows and the columns. `imported` is the id of the import whose outcome is shown too."""
    client, outcome = context.client, None
    if imported:
        job = client.poll(f"{context.corpus}/operations/{imported}")
        if job.response.Is(ImportTableResponse.DESCRIPTOR):
            outcome = ImportTableResponse.FromString(job.response.value)
    return context.show(
        "tables/columns.html",
        outcome=outcome,
        notes=[uploads.for_table_form(note) for note in outcome.notes] if outcome else [],
        problems=list(islice(client.row_problems(context.table), PAGE_SIZE + 1)),
        documents=list(islice(client.unmatched_documents(context.table), PAGE_SIZE + 1)),
        most=PAGE_SIZE,
        settings=_settings,
    )


@router.post(f"{TABLE}/columns")
def change(
    context: Context, form: Annotated[FormData, Depends(_form)], etag: Text, train: Checkbox = False
) -> Response:
    """Saves the settings that differ from the stored ones. The form has the columns in the table's order."""
    client = context.client
    for at, column in enumerate(client.table(context.table).columns):
        given = {name: (form.get(f"{name}.{at}", now), now) for name, now in _settings(column).items()}
        changes: dict[str, Any] = {
            name: unquote(str(new)) for name, (new, now) in given.items() if new != now
        }
        for name, choices in (("kind", ColumnKind), ("blank", Blank)):
            if changes.get(name, "auto") not in get_args(choices):
                raise InvalidArgument(f"Check the {name} of column {at + 1}.")
        if changes:
            etag = client.update_column(context.table, column.name, **changes, etag=etag).etag
    return context.go(client.start_training(context.table).name if train else f"{context.table}/columns")


@router.get(f"{TABLE}/unmatched.csv")
def unmatched(context: Context) -> Response:
    header = ["problem", "row", "key", "documents", "cases", "conflicts"]
    with calls.exporting():
        return spreadsheet("unmatched", "csv", list(chain([header], _unmatched(context))))


def _unmatched(context: RequestContext) -> Iterator[list[object]]:
    for row in context.client.row_problems(context.table):
        listed = map(list, (row.document_ids, row.case_ids, row.conflicts))
        yield [word(RowProblem.Cause, row.cause), row.row, row.key, *listed]
    for each in context.client.unmatched_documents(context.table):
        yield ["no row", "", "", each.document_id, each.case_id, ""]


def _settings(column: TableColumn) -> dict[str, str]:
    """Returns a column's settings as the form has them. A browser would change an unquoted line break."""
    return {
        "kind": word(TableColumn.Kind, column.kind).replace(" ", "_") or "auto",
        "separator": quote(column.separator, safe=""),
        "blank": word(TableColumn.Blank, column.blank).replace(" ", "_") or "auto",
    }


def _import(context: RequestContext, table: str, file: UploadFile, **options: Any) -> Response:
    try:
        with uploads.saving() as save:
            return context.go(context.client.start_table_import(table, save(file), **options).name)
    except SnowsiftError as error:
        error.message = uploads.for_table_form(error.message)
        raise
