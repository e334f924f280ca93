"""Takes files in, and lists what became of them."""

import hashlib
import unicodedata
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response, UploadFile
from google.protobuf import json_format
from pydantic import Json

from snowsift.common import manifest, names
from snowsift.common.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.v1.corpus_pb2 import Document, DocumentDetails
from snowsift.web import uploads
from snowsift.web.fields import Text, Ticked
from snowsift.web.routes.operations import running
from snowsift.web.urls import CORPUS
from snowsift.web.visit import PAGE_SIZE, Visit, Visiting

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


@router.post("/-/documents", status_code=204)
def take(
    visit: Visiting,
    file: UploadFile,
    path: Text,
    details: Text = "{}",
    held_out: Ticked = False,
    ask: Ticked = False,
) -> None:
    """With `ask`, another file of that path is not replaced."""
    client, corpus, document_id = visit.client, visit.corpus, _composed(path)
    try:
        given = json_format.Parse(details, DocumentDetails())
    except json_format.ParseError:
        raise InvalidArgument("The file's case, type and date cannot be read. Add it again.") from None
    with uploads.saving() as save:
        saved, earlier = save(file), _stored(visit, document_id) if ask or held_out else None
        if ask and earlier and earlier.sha256 != _digest(saved):
            raise AlreadyExists("Another file has this name. Rename this one, or add it with its folder.")
        client.start_import(corpus, saved, document_id=document_id, details=given, held_out=held_out)
    if held_out and earlier and not earlier.held_out:
        client.hold_out(corpus, [document_id])


@router.post("/document/replace")
def replace(visit: Visiting, file: UploadFile, document_id: DocumentId) -> Response:
    with uploads.saving() as save:
        visit.client.start_import(visit.corpus, save(file), document_id=document_id)
    return visit.go(f"{visit.corpus}/documents")


@router.post("/-/manifest")
def describe(visit: Visiting, table: UploadFile, paths: Annotated[Json[list[str]], Form()]) -> object:
    """The details of each path. A row names a file by its path, or by any end of it that is unique."""
    by_ending = defaultdict(list)
    for path in paths:
        parts = _composed(path).casefold().split("/")
        for start in range(len(parts)):
            by_ending["/".join(parts[start:])].append(path)
    described: dict[str, manifest.Entry] = {}
    with uploads.saving() as save:
        for entry in manifest.read(save(table)):
            named = by_ending.get(entry.file.casefold(), [])
            if len(named) > 1:
                raise InvalidArgument(
                    f"{entry.where}: several files are called {entry.file}. Give its folder."
                )
            if named and (earlier := described.setdefault(named[0], entry)).details != entry.details:
                raise InvalidArgument(f"{earlier.where} and {entry.where} say different things of one file.")
    return {path: json_format.MessageToDict(entry.details) for path, entry in described.items()}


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
    visit.client.delete_document(visit.corpus, document_id)
    return visit.go(f"{visit.corpus}/documents")


def _stored(visit: Visit, document_id: str) -> Document | None:
    try:
        return visit.client.document(visit.corpus, document_id)
    except NotFound:
        return None


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _composed(path: str) -> str:
    """macOS spells accents apart from their letters."""
    return unicodedata.normalize("NFC", path)
