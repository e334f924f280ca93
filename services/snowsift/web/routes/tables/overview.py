"""These routes show a table's figures and contradictions, export and manage it, and start a concept."""

from itertools import islice
from typing import Literal

from fastapi import APIRouter, Response

from snowsift import names
from snowsift.presentation import workbooks
from snowsift.runtime.rpc import calls
from snowsift.web.context import PAGE_SIZE, Context, download
from snowsift.web.fields import InQuery, Text
from snowsift.web.routes.corpora import check_typed
from snowsift.web.routes.operations import trainings
from snowsift.web.urls import TABLE

router = APIRouter(prefix=TABLE)


@router.get("")
def overview(context: Context) -> Response:
    client, table = context.client, context.table
    has_model = any(client.models(table))
    return context.show(
        "tables/overview.html",
        training=trainings(context),
        model=client.model(table) if has_model else None,
        latest=client.model(table, "latest") if has_model else None,
        cells=client.filled_cells_page(table, size=1) if has_model else None,
        is_contradicted=has_model and any(client.contradictions(table)),
    )


@router.get("/contradictions")
def contradictions(context: Context, token: InQuery = 0) -> Response:
    has_model = any(context.client.models(context.table))
    found = context.client.contradictions(context.table) if has_model else ()
    listed = list(islice(found, token, token + PAGE_SIZE + 1))
    return context.show(
        "tables/contradictions.html",
        has_model=has_model,
        listed=listed[:PAGE_SIZE],
        token=token,
        next_token=token + PAGE_SIZE if listed[PAGE_SIZE:] else 0,
    )


@router.get("/export")
def export(context: Context, kind: Literal["csv", "xlsx"] = "csv", only_sure: bool = False) -> Response:
    with calls.exporting():
        data = context.client.export_table(context.table, kind, only_sure=only_sure)
    media_type = workbooks.MEDIA_TYPE if kind == "xlsx" else "text/csv"
    return download(f"{names.last(context.table)}.{kind}", data, media_type)


@router.get("/new-concept")
def blank_concept(context: Context, column: str) -> Response:
    return context.show("tables/concept.html", column=column)


@router.post("/new-concept")
def start_concept(context: Context, column: str, name: Text = "", definition: Text = "") -> Response:
    id_, definition = "-".join(name.split()), "\n".join(definition.splitlines())
    return context.go(context.client.start_concept_from_column(context.table, column, id_, definition).name)


@router.get("/manage")
def manage(context: Context) -> Response:
    table, effects = context.client.table(context.table), context.client.table_deletion_effects(context.table)
    return context.show("manage.html", kind="table", curated=table, resource=table, effects=effects)


@router.post("/rename")
def rename(context: Context, etag: Text, name: Text = "") -> Response:
    return context.go(context.client.rename_table(context.table, "-".join(name.split()), etag=etag).name)


@router.post("/delete")
def delete(context: Context, etag: Text, effects: Text, name: Text = "") -> Response:
    check_typed(name, context.table)
    context.client.delete_table(context.table, force=True, etag=etag, effects=effects)
    return context.go(context.corpus)
