"""Trains a concept's models, and moves, promotes, deletes and reports on each."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from starlette.responses import HTMLResponse

from snowsift import names
from snowsift.client import Client
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.presentation import figures
from snowsift.v1.training_pb2 import Model
from snowsift.web.context import Visit, Visiting, download
from snowsift.web.fields import InForm, InPath, Text, Ticked
from snowsift.web.routes.operations import running
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=f"{CONCEPT}/models")
# The report is one file with its styles inside.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox allow-same-origin"
)


@router.get("")
def listing(visit: Visiting, sharing: str = "") -> Response:
    training = [name for name, state in running(visit, "train") if state.target == visit.concept]
    models = list(visit.client.models(visit.concept))
    previous = _previous(visit.client, visit.concept)
    return visit.show(
        "models.html", models=models, training=training, previous=previous, sharing=_existing(visit, sharing)
    )


@router.post("")
def train(visit: Visiting, recipe: Text = "") -> Response:
    return visit.go(visit.client.start_training(visit.concept, recipe=recipe).name)


@router.post("/roll-back")
def roll_back(visit: Visiting, version: InForm = 0, etag: Text = "") -> Response:
    visit.client.promote(visit.concept, version or "previous", etag=etag)
    return visit.go(f"{visit.concept}/models")


@router.get("/{version}")
def model(visit: Visiting, version: InPath) -> Response:
    client, concept = visit.client, visit.concept
    shown, models, tuning = client.model(concept, version), list(client.models(concept)), None
    # The audit is gone if its own model has been deleted.
    with suppress(NotFound):
        tuning = client.audit(shown.tuned_on) if shown.tuned_on else None
    return visit.show(
        "model.html",
        model=shown,
        in_use=client.model(concept),
        versions=[each.version for each in models],
        audits=list(client.audits(concept, version)),
        tuning=tuning,
        figures=figures,
    )


@router.post("/{version}/promote")
def promote(visit: Visiting, version: InPath, etag: Text = "") -> Response:
    return visit.go(visit.client.promote(visit.concept, version, etag=etag).name)


@router.post("/{version}/delete")
def delete(visit: Visiting, version: InPath, etag: Text = "", force: Ticked = False) -> Response:
    deleted = visit.client.delete_model(visit.concept, version, force, etag=etag)
    sharing = ",".join(each.name.split("/", 3)[3] for each in deleted.sharing)
    return visit.go(f"{visit.concept}/models", sharing=sharing)


@router.post("/{version}/threshold")
def move_threshold(
    visit: Visiting,
    version: InPath,
    target: Annotated[Literal["threshold", "precision", "recall"], Form()],
    value: Annotated[float, Form(ge=0, le=1)],
) -> Response:
    return visit.go(visit.client.move_threshold(visit.concept, version, **{str(target): value}).model.name)


@router.get("/{version}/report")
def report(visit: Visiting, version: InPath) -> Response:
    page = visit.client.report(visit.concept, version)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/{version}/model.zip")
def file(visit: Visiting, version: InPath) -> Response:
    data = visit.client.export_model(visit.concept, version)
    return download(f"{names.last(visit.concept)}-{version}.zip", data, "application/zip")


def _existing(visit: Visit, listed: str) -> list[Model]:
    """Returns those that still exist of the corpus's models listed as `CONCEPT/models/VERSION,...`."""
    found = []
    for each in filter(None, listed.split(",")):
        concept, _, version = each.partition("/models/")
        with suppress(NotFound, InvalidArgument, ValueError):
            found.append(visit.client.model(f"{visit.corpus}/concepts/{concept}", int(version)))
    return found


def _previous(client: Client, concept: str) -> Model | None:
    try:
        return client.model(concept, "previous")
    except (NotFound, FailedPrecondition):
        return None
