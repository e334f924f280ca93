"""These routes manage GWAS models, and show what one extracts from an article."""

from contextlib import suppress
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response, UploadFile
from starlette import datastructures

from snowsift import names
from snowsift.client import GWAS_CORPUS, CuratedFiles, accepted
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound
from snowsift.limits import MAX_GWAS_FILES, MAX_MODEL_BYTES, check_file_size
from snowsift.v1.gwas_pb2 import GwasModel
from snowsift.web import uploads
from snowsift.web.context import Context, RequestContext, download
from snowsift.web.fields import Checkbox, InForm, InPath, Text
from snowsift.web.routes.operations import running
from snowsift.web.urls import CORPUS

router = APIRouter()
GWAS = f"{CORPUS}/gwas"
_ROLES = ("articles", "studies", "ancestry", "trait_mappings", "synonyms")


async def _many_files(request: Request) -> datastructures.FormData:
    """Reads the form, since FastAPI's own reading stops at a thousand files."""
    return await request.form(max_files=MAX_GWAS_FILES)


@router.get("/gwas")
def start(context: Context) -> Response:
    return context.go(f"corpora/{GWAS_CORPUS}/gwas")


@router.get(GWAS)
def extracting(context: Context, model: str = "") -> Response:
    listed = list(context.client.gwas_models(corpus=context.corpus))
    return context.show("gwas.html", models=listed, chosen=model)


@router.post(f"{GWAS}/-/extraction")
def extract(context: Context, article: UploadFile, model: Text) -> Response:
    if names.corpus_of(model) != context.corpus:
        raise InvalidArgument("Choose one of this corpus's models.")
    with uploads.saving() as save:
        responses = list(islice(context.client.extract_gwas(model, save(article)), 2))
        if len(responses) != 1:
            raise InvalidArgument("Choose a file that holds one article.")
        if not responses[0].HasField("extraction"):
            raise InvalidArgument(f"{responses[0].article.cause} Choose another file.")
    extraction, earlier = responses[0].extraction, None
    with suppress(NotFound):
        if extraction.pmid:
            earlier = context.client.gwas_entry(extraction.pmid, corpus=context.corpus)
    return context.show(
        "_gwas_extraction.html",
        extraction=extraction,
        model=model,
        entry=accepted(extraction),
        from_file_name=responses[0].article.pmid_from_file_name,
        earlier=earlier,
        same_title=bool(
            earlier and extraction.title and earlier.title.casefold() == extraction.title.casefold()
        ),
        info=context.client.gwas_info(),
    )


@router.get(f"{GWAS}/models")
def models(context: Context) -> Response:
    by_name: dict[str, list[GwasModel]] = {}
    for model in reversed(list(context.client.gwas_models(corpus=context.corpus))):
        by_name.setdefault(names.last(names.split_gwas_model(model.name)[0]), []).append(model)
    return context.show(
        "gwas_models.html",
        training=[name for name, _ in running(context, "gwas-train")],
        by_name=by_name,
        entries=sum(1 for _ in context.client.gwas_entries(corpus=context.corpus)),
        info=context.client.gwas_info(),
    )


@router.post(f"{GWAS}/models")
def train(context: Context, form: Annotated[datastructures.FormData, Depends(_many_files)]) -> Response:
    def given(role: str) -> list[datastructures.UploadFile]:
        return [upload for upload in form.getlist(role) if not isinstance(upload, str) and upload.filename]

    name = _model_name(context, str(form.get("name", "")))
    with uploads.saving() as save:
        files = CuratedFiles(*([save(upload) for upload in given(role)] for role in _ROLES))
        operation = context.client.start_gwas_training(name, files, use_entries="use_entries" in form)
    return context.go(operation.name)


@router.post(f"{GWAS}/models/import")
def import_model(context: Context, file: UploadFile, name: Text = "") -> Response:
    check_file_size(file.size or 0, MAX_MODEL_BYTES)
    context.client.import_gwas_model(_model_name(context, name), file.file.read())
    return context.go(f"{context.corpus}/gwas")


@router.get(f"{GWAS}/models/{{model}}/{{version}}.zip")
def export_model(context: Context, model: str, version: InPath) -> Response:
    data = context.client.export_gwas_model(_model_name(context, model), version)
    return download(f"{model}-{version}.zip", data, "application/zip")


@router.post(f"{GWAS}/models/{{model}}/delete")
def delete_model(
    context: Context, model: str, version: InForm = 0, etag: Text = "", force: Checkbox = False
) -> Response:
    """Deletes a version, or with none the model. For the one in use it first replies with the question."""
    try:
        context.client.delete_gwas_model(_model_name(context, model), version or None, force=force, etag=etag)
    except FailedPrecondition as error:
        if error.reason != "NEEDS_FORCE":
            raise
        return context.show(
            "_gwas_deletion.html", effects=error.message, name=model, version=version, etag=etag
        )
    return context.go(f"{context.corpus}/gwas/models")


def _model_name(context: RequestContext, name: str) -> str:
    return f"{context.corpus}/gwasModels/{names.checked_id('-'.join(name.split()), 'name')}"
