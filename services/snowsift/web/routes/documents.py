"""Lists what became of the files, and retries, holds out and deletes them."""

from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from snowsift.common import names
from snowsift.v1.corpus_pb2 import Document
from snowsift.web.fields import Ticked
from snowsift.web.routes.operations import running
from snowsift.web.urls import CORPUS
from snowsift.web.visit import PAGE_SIZE, Visiting

router = APIRouter(prefix=CORPUS)
DocumentId = Annotated[str, Query(alias="id")]
_TROUBLED = (Document.STATE_UNREADABLE, Document.STATE_PARTLY_READ)
_COUNTED = 500


@router.get("/documents")
def listing(visit: Visiting, show: Literal["all", "problems"] = "all", token: str = "") -> Response:
    client, corpus = visit.client, visit.corpus
    # Asked first, so that no import can end unseen between this and the lists.
    reading = [state for _, state in islice(running(visit, "import"), _COUNTED)]
    states = _TROUBLED if show == "problems" else ()
    return visit.show(
        "documents.html",
        held=client.corpus(corpus),
        reading=reading,
        more=len(reading) == _COUNTED,
        troubled=client.documents_page(corpus, states=_TROUBLED, size=5),
        listed=client.documents_page(corpus, states=states, size=PAGE_SIZE, token=token),
        show=show,
        token=token,
    )


@router.post("/document/retry")
def retry(visit: Visiting, document_id: DocumentId) -> Response:
    visit.client.retry_document(visit.corpus, document_id)
    return visit.go(f"{visit.corpus}/document", id=document_id)


@router.post("/document/hold-out")
def hold_out(visit: Visiting, document_id: DocumentId, release: Ticked = False) -> Response:
    visit.client.hold_out(visit.corpus, [names.checked_document_id(document_id)], release=release)
    return visit.go(f"{visit.corpus}/document", id=document_id)


@router.post("/document/delete")
def delete(visit: Visiting, document_id: DocumentId) -> Response:
    if visit.client.delete_document(visit.corpus, document_id):
        return visit.go(f"{visit.corpus}/document/deleted", id=document_id)
    return visit.go(f"{visit.corpus}/documents")


@router.get("/document/deleted")
def deleted(visit: Visiting, document_id: DocumentId) -> Response:
    models = list(visit.client.affected_models(visit.corpus, document_id))
    return visit.show("deleted.html", document_id=document_id, models=models)
