"""Takes files in: a document each, or an archive or a table of many."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from google.protobuf import json_format
from pydantic import Json

from snowsift.common import manifest
from snowsift.common.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.common.notes import TableOptions
from snowsift.common.rows import count
from snowsift.common.sources import Source, Unpacker
from snowsift.v1.corpus_pb2 import DocumentDetails
from snowsift.web import uploads
from snowsift.web.fields import Text, Ticked
from snowsift.web.routes.documents import DocumentId
from snowsift.web.urls import CORPUS
from snowsift.web.visit import Visit, Visiting

router = APIRouter(prefix=CORPUS)
Options = Annotated[Json[TableOptions], Form()]
_MOST_NAMED = 100
_OPTION = re.compile(r" \(--[a-z-]+(?: [\w-]+)?\)")


@router.post("/-/documents")
def take(
    visit: Visiting,
    file: UploadFile,
    path: Text,
    options: Options,
    details: Text = "{}",
    table: UploadFile | None = None,
    by_folder: Ticked = False,
    held_out: Ticked = False,
    ask: Ticked = False,
) -> object:
    """With `ask`, no other document of the same id is replaced. `table` describes an archive's members."""
    try:
        given = json_format.Parse(details, DocumentDetails())
    except json_format.ParseError:
        raise InvalidArgument("The file's case, type and date cannot be read. Add it again.") from None
    told: list[str] = []
    refused: list[str] = []
    path = _composed(path)
    with uploads.saving() as save:
        sources = Unpacker(options, told.append).sources(save(file), path)
        members = [each.document_id for each in sources if each.place and not each.is_row]
        rows = _described(save(table), members, options) if table and members else {}
        if table and (unlisted := [each for each in members if each not in rows]):
            told.append(f"The table has no row for {count(len(unlisted), 'file')}, such as {unlisted[0]}.")
        if ask and (other := next((each for each in sources if _would_replace(visit, each)), None)):
            raise AlreadyExists(f"Another {other.document_id} was added earlier.")
        for source in sources:
            folder = (path if source.is_row else source.document_id).split("/")[-2:-1]
            own = rows.get(source.document_id, source.details)
            for more in (DocumentDetails(case_id="".join(folder) if by_folder else ""), given, own):
                source.describe(more)
            try:
                visit.client.start_source(
                    visit.corpus, source, held_out=held_out, replace=not ask and "/" not in path
                )
            except InvalidArgument as error:
                if not source.place:
                    raise InvalidArgument(_for_page(error.message)) from None
                refused.append(f"{path}{source.place} was not added. {error.message}")
    if len(refused) > _MOST_NAMED:
        refused[_MOST_NAMED:] = [f"Nor were {len(refused) - _MOST_NAMED:,} more in {path}."]
    return {"told": list(map(_for_page, told)), "refused": list(map(_for_page, refused))}


@router.post("/document/replace")
def replace(visit: Visiting, file: UploadFile, document_id: DocumentId) -> Response:
    with uploads.saving() as save:
        visit.client.start_import(visit.corpus, save(file), document_id=document_id, replace=True)
    return visit.go(f"{visit.corpus}/documents")


@router.post("/-/manifest")
def describe(table: UploadFile, paths: Annotated[Json[list[str]], Form()], options: Options) -> object:
    with uploads.saving() as save:
        rows = _described(save(table), paths, options)
    return {path: json_format.MessageToDict(details) for path, details in rows.items()}


def _described(table: Path, paths: Sequence[str], options: TableOptions) -> dict[str, DocumentDetails]:
    """The details of each path. A row names a file by its path, or by any end of it that is unique."""
    by_ending = defaultdict(list)
    for path in paths:
        parts = _composed(path).casefold().split("/")
        for start in range(len(parts)):
            by_ending["/".join(parts[start:])].append(path)
    try:
        entries = list(manifest.read(table, options.date_format))
    except InvalidArgument as error:
        raise InvalidArgument(_for_page(error.message)) from None
    described: dict[str, manifest.Entry] = {}
    for entry in entries:
        named = by_ending.get(entry.file.casefold(), [])
        if len(named) > 1:
            raise InvalidArgument(f"{entry.where}: several files are called {entry.file}. Give its folder.")
        if named and (earlier := described.setdefault(named[0], entry)).details != entry.details:
            raise InvalidArgument(f"{earlier.where} and {entry.where} say different things of one file.")
    return {path: entry.details for path, entry in described.items()}


def _would_replace(visit: Visit, source: Source) -> bool:
    with suppress(NotFound, InvalidArgument):
        earlier = visit.client.document(visit.corpus, source.document_id)
        with source.file() as path, path.open("rb") as file:
            return earlier.sha256 != hashlib.file_digest(file, "sha256").hexdigest()
    return False


def _for_page(message: str) -> str:
    """The page has a field where the command line has an option."""
    return _OPTION.sub(" above", uploads.without_folders(message))


def _composed(path: str) -> str:
    """macOS spells accents apart from their letters."""
    return unicodedata.normalize("NFC", path)
