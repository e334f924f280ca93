"""These routes list what became of the files, and retry, hold out and delete them."""

import re
from functools import partial
from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from snowsift import names
from snowsift.documents import formats, sniffing
from snowsift.presentation import outcomes
from snowsift.v1.corpus_pb2 import Document, DocumentCriteria, ListDocumentsResponse
from snowsift.web import uploads
from snowsift.web.context import PAGE_SIZE, Context
from snowsift.web.fields import Checkbox, filtered
from snowsift.web.routes.operations import running
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=CORPUS)
DocumentId = Annotated[str, Query(alias="id")]
Etag = Annotated[str, Query(min_length=1, max_length=64)]
_OPTION = re.compile(r" \(--[a-z-]+(?: [\w-]+)?\)")
_CHOICE = re.compile(r" \(--(?:replace|keep-both)\)")
_TROUBLED = (Document.STATE_UNREADABLE, Document.STATE_PARTLY_READ)
_COUNTED = 500
_STATES = {
    "all": (),
    "problems": _TROUBLED,
    "read": (Document.STATE_READ,),
    "partly-read": (Document.STATE_PARTLY_READ,),
    "failed": (Document.STATE_UNREADABLE,),
    "waiting": (Document.STATE_PENDING,),
    "withdrawn": (Document.STATE_WITHDRAWN,),
}


class DocumentsQuery(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)

    q: str = ""
    case: str = ""
    type: str = ""
    first_date: str = ""
    last_date: str = ""
    show: Literal["all", "problems", "read", "partly-read", "failed", "waiting", "withdrawn"] = "all"
    order: Annotated[str, Field(min_length=1)] = "id"
    token: str = ""

    @property
    def criteria(self) -> DocumentCriteria:
        return DocumentCriteria(
            case_id=self.case, type=self.type, first_date=self.first_date, last_date=self.last_date
        )

    @property
    def has_criteria(self) -> bool:
        return bool(self.criteria.ByteSize()) or self.show != "all"

    @property
    def is_filtered(self) -> bool:
        return bool(self.q) or self.has_criteria


@router.get("/documents")
def listing(context: Context, query: Annotated[DocumentsQuery, Query()]) -> Response:
    client, corpus = context.client, context.corpus
    # Asked first, so that no import can end unseen between this and the lists.
    reading = [state for _, state in islice(running(context, "import"), _COUNTED)]
    problems = sorted(
        client.import_problems(corpus), key=lambda problem: -problem.update_time.ToMicroseconds()
    )
    unfinished = [problem for problem in problems if problem.state != problem.STATE_REFUSED]
    page = partial(client.documents_page, corpus, query=query.q, criteria=query.criteria, token=query.token)
    listed, refusal = filtered(
        partial(page, states=_STATES[query.show], order_by=query.order, size=PAGE_SIZE), ListDocumentsResponse
    )
    return context.show(
        "documents.html",
        problems=[
            (problem, for_page(outcomes.describe(problem)), dict(problem.options)) for problem in problems
        ],
        is_unfinished=bool(unfinished),
        resumed=next(
            (dict(problem.options) for problem in unfinished if problem.updater == context.reviewer), None
        ),
        bundles=formats.CONTAINER_NAME,
        messages=sniffing.MAY_BE_MESSAGE,
        held=client.corpus(corpus),
        reading=reading,
        more=len(reading) == _COUNTED,
        troubled=client.documents_page(corpus, states=_TROUBLED, size=5),
        listed=listed,
        refusal=refusal,
        query=query,
    )


@router.post("/document/retry")
def retry(context: Context, document_id: DocumentId, etag: Etag) -> Response:
    context.client.retry_document(context.corpus, document_id, etag=etag)
    return context.go(f"{context.corpus}/document", id=document_id)


@router.post("/document/hold-out")
def hold_out(context: Context, document_id: DocumentId, etag: Etag, release: Checkbox = False) -> Response:
    context.client.hold_out(
        context.corpus, [names.checked_document_id(document_id)], release=release, etags={document_id: etag}
    )
    return context.go(f"{context.corpus}/document", id=document_id)


@router.post("/document/delete")
def delete(context: Context, document_id: DocumentId, etag: Etag) -> Response:
    if context.client.delete_document(context.corpus, document_id, etag=etag):
        return context.go(f"{context.corpus}/document/deleted", id=document_id)
    return context.go(f"{context.corpus}/documents")


@router.get("/document/deleted")
def deleted(context: Context, document_id: DocumentId) -> Response:
    models = list(context.client.affected_models(context.corpus, document_id))
    return context.show("deleted.html", document_id=document_id, models=models)


def for_page(message: str) -> str:
    """Rewords a message for the page, which has a field or a button where the command line has an option."""
    return _OPTION.sub(" above", _CHOICE.sub("", uploads.without_folders(message)))
