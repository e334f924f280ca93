"""Trains a concept's models, and moves, promotes and reports on each."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from starlette.responses import HTMLResponse

from snowsift.client import Client
from snowsift.common import names
from snowsift.common.errors import FailedPrecondition, NotFound
from snowsift.v1.training_pb2 import Model
from snowsift.web.fields import InPath, Text
from snowsift.web.routes.operations import running
from snowsift.web.urls import CONCEPT
from snowsift.web.visit import Visiting, download

router = APIRouter(prefix=f"{CONCEPT}/models")
# The report is one file with its styles inside.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox allow-same-origin"
)


@router.get("")
def listing(visit: Visiting) -> Response:
    training = [name for name, state in running(visit, "train") if state.target == visit.concept]
    models = list(visit.client.models(visit.concept))
    previous = _previous(visit.client, visit.concept)
    return visit.show("models.html", models=models, training=training, previous=previous)


@router.post("")
def train(visit: Visiting, recipe: Text = "") -> Response:
    return visit.go(visit.client.start_training(visit.concept, recipe=recipe).name)


@router.post("/roll-back")
def roll_back(visit: Visiting) -> Response:
    visit.client.promote(visit.concept, "previous")
    return visit.go(f"{visit.concept}/models")


@router.get("/{version}")
def model(visit: Visiting, version: InPath) -> Response:
    client, concept = visit.client, visit.concept
    return visit.show(
        "model.html",
        model=client.model(concept, version),
        in_use=client.model(concept),
        audits=list(client.audits(concept, version)),
    )


@router.post("/{version}/promote")
def promote(visit: Visiting, version: InPath) -> Response:
    return visit.go(visit.client.promote(visit.concept, version).name)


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


def _previous(client: Client, concept: str) -> Model | None:
    try:
        return client.model(concept, "previous")
    except (NotFound, FailedPrecondition):
        return None
