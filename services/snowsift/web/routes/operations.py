"""These routes show a training's progress, and lead on to its result."""

from collections.abc import Iterator

from fastapi import APIRouter, Response

from snowsift import names
from snowsift.v1.common_pb2 import OperationMetadata
from snowsift.v1.gwas_pb2 import GwasArticle
from snowsift.v1.training_pb2 import Model
from snowsift.web import uploads
from snowsift.web.context import Context, RequestContext
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=f"{CORPUS}/operations")
_LEFT_OUT = {
    GwasArticle.STATE_NO_ID: "It has no PubMed id.",
    GwasArticle.STATE_NO_ROWS: "The table of studies has no row for it.",
}


def running(context: RequestContext, kind: str) -> Iterator[tuple[str, OperationMetadata]]:
    for operation in context.client.operations(context.corpus, running=True):
        if (state := OperationMetadata.FromString(operation.metadata.value)).kind == kind:
            yield operation.name, state


def trainings(context: RequestContext) -> list[str]:
    """Returns the operations that are training the address's concept or table."""
    return [name for name, state in running(context, "train") if state.target == context.owner]


@router.get("/{operation}")
def watch(context: Context, operation: str) -> Response:
    job = context.client.poll(f"{context.corpus}/operations/{operation}")
    state = OperationMetadata.FromString(job.metadata.value)
    concept, table, back, left_out = None, None, context.corpus, []
    may_read = context.may(f"{context.corpus}/cases")
    if job.response.Is(Model.DESCRIPTOR) and may_read:
        model = Model.FromString(job.response.value).name
        return context.go(names.split_model(model)[0] if state.kind == "train from column" else model)
    if state.kind in ("train", "train from column", "import table") and names.is_table(state.target):
        table, back = context.client.table(state.target), f"{state.target}/columns"
        if job.HasField("response") and may_read:
            return context.go(back, imported=operation)
    elif state.kind == "train":
        concept, back = context.client.concept(state.target), f"{state.target}/models"
    elif state.kind == "gwas-train":
        back = f"{context.corpus}/gwas/models"
        left_out = [
            uploads.without_folders(f"{article.file}: {_LEFT_OUT.get(article.state, article.cause)}")
            for article in (context.client.gwas_articles(job) if job.done and may_read else ())
            if article.state != GwasArticle.STATE_READY
        ]
    error = uploads.for_table_form(uploads.without_folders(job.error.message))
    return context.show(
        "operation.html",
        concept=concept,
        curated=table,
        job=job,
        state=state,
        error=error,
        back=back,
        left_out=left_out,
    )


@router.post("/{operation}/cancel")
def cancel(context: Context, operation: str) -> Response:
    name = f"{context.corpus}/operations/{operation}"
    context.client.cancel(name)
    return context.go(name)
