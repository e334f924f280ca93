"""These routes train a concept's models, and move, promote, delete and report on each."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from starlette.responses import HTMLResponse

from snowsift import names
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.presentation import figures
from snowsift.v1.training_pb2 import Model
from snowsift.web.context import Context, RequestContext, download
from snowsift.web.fields import Checkbox, InForm, InPath, Text
from snowsift.web.routes.operations import running
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=f"{CONCEPT}/models")
# The report is one file with its styles inside.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox allow-same-origin"
)


@router.get("")
def listing(context: Context, sharing: str = "") -> Response:
    training = [name for name, state in running(context, "train") if state.target == context.concept]
    models = list(context.client.models(context.concept))
    previous = None
    with suppress(NotFound, FailedPrecondition):
        previous = context.client.model(context.concept, "previous")
    return context.show(
        "models.html",
        models=models,
        training=training,
        previous=previous,
        sharing=_existing(context, sharing),
    )


@router.post("")
def train(context: Context, recipe: Text = "") -> Response:
    return context.go(context.client.start_training(context.concept, recipe=recipe).name)


@router.post("/roll-back")
def roll_back(context: Context, version: InForm = 0, etag: Text = "") -> Response:
    context.client.promote(context.concept, version or "previous", etag=etag)
    return context.go(f"{context.concept}/models")


@router.get("/{version}")
def model(context: Context, version: InPath) -> Response:
    client, concept = context.client, context.concept
    shown, models, tuning = client.model(concept, version), list(client.models(concept)), None
    # The audit is gone if its own model has been deleted.
    with suppress(NotFound):
        tuning = client.audit(shown.tuned_on) if shown.tuned_on else None
    return context.show(
        "model.html",
        model=shown,
        in_use=client.model(concept),
        versions=[other.version for other in models],
        audits=list(client.audits(concept, version)),
        tuning=tuning,
        figures=figures,
    )


@router.post("/{version}/promote")
def promote(context: Context, version: InPath, etag: Text = "") -> Response:
    return context.go(context.client.promote(context.concept, version, etag=etag).name)


@router.post("/{version}/delete")
def delete(context: Context, version: InPath, etag: Text = "", force: Checkbox = False) -> Response:
    deleted = context.client.delete_model(context.concept, version, force, etag=etag)
    sharing = ",".join(model.name.split("/", 3)[3] for model in deleted.sharing)
    return context.go(f"{context.concept}/models", sharing=sharing)


@router.post("/{version}/threshold")
def move_threshold(
    context: Context,
    version: InPath,
    target: Annotated[Literal["threshold", "precision", "recall"], Form()],
    value: Annotated[float, Form(ge=0, le=1)],
) -> Response:
    moved = context.client.move_threshold(context.concept, version, **{str(target): value})
    return context.go(moved.model.name)


@router.get("/{version}/report")
def report(context: Context, version: InPath) -> Response:
    page = context.client.report(context.concept, version)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/{version}/model.zip")
def file(context: Context, version: InPath) -> Response:
    data = context.client.export_model(context.concept, version)
    return download(f"{names.last(context.concept)}-{version}.zip", data, "application/zip")


def _existing(context: RequestContext, listed: str) -> list[Model]:
    """Returns those that still exist of the corpus's models listed as `CONCEPT/models/VERSION,...`."""
    existing = []
    for name in filter(None, listed.split(",")):
        concept, _, version = name.partition("/models/")
        with suppress(NotFound, InvalidArgument, ValueError):
            existing.append(context.client.model(f"{context.corpus}/concepts/{concept}", int(version)))
    return existing
