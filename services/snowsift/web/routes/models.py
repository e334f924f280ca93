"""These routes train a concept's models, and compare, move, promote, delete and report on them.

Those that use `context.owner` serve a curated table's models too.
"""

from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from starlette.responses import HTMLResponse

from snowsift import names
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.presentation import comparisons, figures
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.training_pb2 import Model
from snowsift.web import templating
from snowsift.web.context import PAGE_SIZE, Context, RequestContext, download
from snowsift.web.curve_chart import CurveChart
from snowsift.web.fields import Checkbox, InForm, InPath, InQuery, Text
from snowsift.web.routes.operations import trainings
from snowsift.web.urls import CONCEPT

router = APIRouter(prefix=f"{CONCEPT}/models")
# The report is one file with its styles inside.
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; "
    "sandbox allow-same-origin allow-downloads"
)


@router.get("")
def listing(context: Context, sharing: str = "") -> Response:
    models = list(context.client.models(context.owner))
    previous = None
    with suppress(NotFound, FailedPrecondition):
        previous = context.client.model(context.owner, "previous")
    return context.show(
        "models.html",
        models=models,
        training=trainings(context),
        previous=previous,
        pair=comparisons.usual_pair(models),
        words=comparisons,
        sharing=_existing(context, sharing),
    )


@router.post("")
def train(context: Context, recipe: Text = "") -> Response:
    return context.go(context.client.start_training(context.owner, recipe=recipe).name)


@router.post("/roll-back")
def roll_back(context: Context, version: InForm = 0, etag: Text = "") -> Response:
    context.client.promote(context.owner, version or "previous", etag=etag)
    return context.go(f"{context.owner}/models")


@router.get("/compare")
def compare(context: Context, first: InQuery, second: InQuery, token: str = "") -> Response:
    client, concept = context.client, context.concept
    show = partial(
        context.show,
        "comparison.html",
        first=first,
        second=second,
        models=list(client.models(concept)),
        refusal="",
    )
    try:
        comparison = client.compare_models(
            concept, first, second, page_size=PAGE_SIZE, page_token=token, wait=False
        )
    except FailedPrecondition as error:
        return show(progress=_progress(context, error))
    except (InvalidArgument, NotFound) as error:
        return show(progress=None, refusal=error.message)
    return show(progress=None, comparison=comparison, token=token, words=comparisons)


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
        words=comparisons,
    )


@router.post("/{version}/promote")
def promote(context: Context, version: InPath, etag: Text = "") -> Response:
    return context.go(context.client.promote(context.owner, version, etag=etag).name)


@router.post("/{version}/delete")
def delete(context: Context, version: InPath, etag: Text = "", force: Checkbox = False) -> Response:
    deleted = context.client.delete_model(context.owner, version, force, etag=etag)
    sharing = ",".join(model.name.split("/", 3)[3] for model in deleted.sharing)
    return context.go(f"{context.owner}/models", sharing=sharing)


@router.get("/{version}/threshold")
def threshold_curve(
    context: Context,
    version: InPath,
    source: Literal["", "audit", "evaluation", "estimate"] = "",
    at: Annotated[float | None, Query(ge=0, le=1)] = None,
) -> Response:
    client, show = context.client, partial(context.show, "threshold.html", version=version)
    asked = [] if at is None else [at]
    try:
        curve = client.threshold_curve(context.concept, version, source=source, thresholds=asked, wait=False)
    except FailedPrecondition as error:
        return show(progress=_progress(context, error))
    wanted = curve.model.threshold if at is None else at
    return show(
        progress=None,
        curve=curve,
        chart=CurveChart.of(curve.points),
        chosen=min(curve.points, key=lambda point: abs(point.threshold - wanted)),
        sources=[(word, f"By {word}") for word in map(comparisons.SOURCE_WORDS.get, curve.sources)],
        in_use=client.model(context.concept),
        words=comparisons,
    )


@router.post("/{version}/threshold")
def move_threshold(
    context: Context, version: InPath, value: Annotated[float, Form(ge=0, le=1)], tuned_on: Text = ""
) -> Response:
    moved = context.client.move_threshold(context.concept, version, threshold=value, tuned_on=tuned_on)
    return context.go(moved.model.name)


@router.get("/{version}/report")
def report(context: Context, version: InPath) -> Response:
    links = templating.render("_report_links.html", model=f"{context.concept}/models/{version}")
    page = context.client.report(context.concept, version).replace("<body>", f"<body>{links}", 1)
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


@router.get("/{version}/report.html")
def report_file(context: Context, version: InPath) -> Response:
    page = context.client.report(context.concept, version)
    return download(f"{names.last(context.concept)}-{version}-report.html", page.encode(), "text/html")


@router.get("/{version}/model.zip")
def file(context: Context, version: InPath) -> Response:
    data = context.client.export_model(context.owner, version)
    return download(f"{names.last(context.owner)}-{version}.zip", data, "application/zip")


def _progress(context: RequestContext, error: FailedPrecondition) -> OperationMetadata:
    """Returns how far the job is that an error says to wait for. It raises any other error."""
    if not error.operation:
        raise error
    job = context.client.poll(error.operation, 0.5)
    if job.HasField("error"):
        raise FailedPrecondition(job.error.message)
    return OperationMetadata.FromString(job.metadata.value)


def _existing(context: RequestContext, listed: str) -> list[Model]:
    """Returns those that still exist of the corpus's models listed as `CONCEPT/models/VERSION,...`."""
    existing = []
    for name in filter(None, listed.split(",")):
        concept, _, version = name.partition("/models/")
        with suppress(NotFound, InvalidArgument, ValueError):
            existing.append(context.client.model(f"{context.corpus}/concepts/{concept}", int(version)))
    return existing
