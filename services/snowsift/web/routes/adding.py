"""These routes plan an import for its preview, take its files one at a time, and report the outcomes."""

import hashlib
import io
import json
import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Form, Query, Response, UploadFile
from google.longrunning.operations_pb2 import Operation
from google.protobuf.message import DecodeError
from pydantic import BaseModel, Field, Json, ValidationError

from snowsift import names
from snowsift.corpus_access import reading
from snowsift.documents.containers.current import skipped
from snowsift.documents.containers.sources import ID_SHARED, Source
from snowsift.documents.containers.unpacking import Unpacker
from snowsift.documents.planning import import_plan
from snowsift.documents.planning.import_options import ImportOptions
from snowsift.documents.planning.import_plan import ChosenFile
from snowsift.errors import Aborted, AlreadyExists, InvalidArgument, NotFound
from snowsift.presentation import outcomes
from snowsift.v1.corpus_pb2 import DocumentDetails, ImportProblem
from snowsift.web import uploads
from snowsift.web.context import Context, RequestContext
from snowsift.web.fields import LARGEST
from snowsift.web.routes.documents import DocumentId, Etag, for_page
from snowsift.web.urls import CORPUS

router = APIRouter(prefix=CORPUS)
Options = Annotated[Json[ImportOptions], Form()]
Count = Annotated[int, Field(ge=0, le=LARGEST)]
Model = TypeVar("Model", bound=BaseModel)
_MAX_ROWS = 1000
_MAX_NOTES = 20


class BrowserFile(BaseModel):
    path: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    size: Count | None = None
    """This is set for an archive, a table or a message, whose bytes come with the request."""


class FileList(BaseModel):
    files: list[BrowserFile]


class Resolution(BaseModel):
    """A Resolution is a user's decision about those documents of a file whose ids were taken."""

    way: Literal["replace", "keep_both"]
    etags: dict[str, str]
    """This maps each document's place in the file to the stored document's etag at the refusal."""
    others: dict[str, str] = {}
    """This maps the places of the other refused documents to the cause: DOCUMENT_EXISTS, or a message."""


class PlannedFile(BaseModel):
    """A PlannedFile is one file's part of a plan, which the browser sends back with the file."""

    path: str
    file_id: str
    details: dict[str, str]
    """This maps each document's place in the file to its `DocumentDetails` in Base64."""
    resolution: Resolution | None = None


class Progress(BaseModel):
    key: str
    source: str
    state: Literal["sending", "cut off", "sent"]
    sent: Count
    total: Count
    options: ImportOptions


class RunningImport(BaseModel):
    operation: str
    document_id: str
    where: str


@router.post("/-/import-plan")
def plan(
    context: Context,
    choice: UploadFile,
    bundles: UploadFile,
    options: Options,
    table: UploadFile | None = None,
) -> object:
    """Returns the preview and each file's plan. `bundles` holds the files that it looks into, end to end."""
    listed = _parse_json(choice, FileList).files
    told: list[str] = []
    warnings: list[str] = []
    with uploads.saving() as save:
        chosen = []
        for file in listed:
            folder, slash, name = file.path.partition("/")
            path = Path(file.path)
            if file.size is not None:
                path = save(
                    UploadFile(io.BufferedReader(_Slice(bundles.file, file.size)), filename=file.path)
                )
            chosen.append(
                ChosenFile(path, name or folder, Path(folder) if slash else None, file.size is not None)
            )
        # This is the order in which the command line walks a folder.
        order = sorted(range(len(listed)), key=lambda at: listed[at].path.split("/"))
        planned = import_plan.plan(
            [chosen[at] for at in order],
            options.for_plan(save(table) if table else None, is_preview=True),
            told.append,
            warnings.append,
            lambda name, cause: warnings.append(f"{name}: {cause}"),
        )
    files = [(at, listed[at].path, group) for at, group in zip(order, planned, strict=True) if group]
    rows = [(path + source.place, source) for _, path, group in files for source in group]
    told += filter(None, [skipped([source for _, source in rows])])
    rows = [(where, source) for where, source in rows if not source.is_skipped]
    shared = sum(bool(source.fault and source.fault.reason == ID_SHARED) for _, source in rows)
    html = context.html(
        "_import_plan.html",
        rows=rows[:_MAX_ROWS],
        total=len(rows),
        cases=len({source.details.case_id for _, source in rows} - {""}),
        shared=shared,
        told=_shortened(told),
        warnings=_shortened(warnings),
        for_page=for_page,
    )
    paths = sorted(file.path for file in listed)
    tops = sorted({path.partition("/")[0] for path in paths})
    return {
        "html": html,
        "key": names.storage_key(json.dumps(paths)),
        "source": ", ".join(tops[:3]) + (f" and {len(tops) - 3:,} more" if tops[3:] else ""),
        "in_order": bool(shared),
        "files": [
            {"index": at, "documents": len(group), "planned": _file_plan(path, group, options).model_dump()}
            for at, path, group in files
        ],
    }


@router.post("/-/documents")
def take(context: Context, file: UploadFile, planned: UploadFile, options: Options) -> object:
    """Starts the import of each document in one file. A refusal says whether the user can decide on it."""
    part = _parse_json(planned, PlannedFile)
    resolution, report = part.resolution, _Report()
    sent: list[tuple[Source, outcomes.Refusal | None]] = []
    with uploads.saving() as save:
        path = save(file)
        sources, origin = Unpacker(options.tables).sources(path, part.file_id), ""
        # A browser does not say where an archive or a table lies, so only the same bytes count as the same.
        if any(source.is_bundled for source in sources):
            with path.open("rb") as saved:
                origin = hashlib.file_digest(saved, "sha256").hexdigest()
        for source in sources:
            source.origin = origin
            source.add_prefix(options.prefix)
            source.describe(_details(part.details.get(source.place) or part.details.get("", "")))
            where, refusal = part.path + source.place, None
            if resolution and source.place not in resolution.etags:
                sent.append((source, _earlier_refusal(source, resolution)))
                continue
            try:
                report.add(context, _start(context, source, options, resolution), source.document_id, where)
            except (InvalidArgument, AlreadyExists, Aborted) as error:
                refusal = AlreadyExists(error.message) if isinstance(error, Aborted) else error
                refusal.message = uploads.without_folders(refusal.message)
                report.refuse(context, source, where, refusal)
            sent.append((source, refusal))
        context.client.update_import_problems(context.corpus, sent)
    return vars(report)


@router.post("/-/import-outcomes")
def follow(context: Context, running: Annotated[list[RunningImport], Field(max_length=500)]) -> object:
    """Returns what became of the imports that have ended, and hands back the others."""
    report = _Report()
    for item in running:
        report.add(context, context.client.poll(item.operation), item.document_id, item.where)
    return vars(report)


@router.post("/-/import-progress")
def note_progress(context: Context, progress: Progress) -> object:
    """Keeps an import listed, with its options, until all its files are sent."""
    if progress.state == "sent":
        context.client.dismiss_import_problem(context.corpus, progress.key)
    else:
        problem = ImportProblem(
            state=ImportProblem.STATE_SENDING if progress.state == "sending" else ImportProblem.STATE_CUT_OFF,
            source=progress.source,
            sent_count=progress.sent,
            total_count=progress.total,
            options=progress.options.as_text(),
        )
        context.client.report_import_problem(context.corpus, progress.key, problem)
    return {}


@router.post("/-/import-problems/dismiss")
def dismiss(context: Context, problem_id: Annotated[str, Query(alias="id")]) -> Response:
    context.client.dismiss_import_problem(context.corpus, problem_id)
    return context.go(f"{context.corpus}/documents")


@router.post("/document/replace")
def replace(context: Context, file: UploadFile, document_id: DocumentId, etag: Etag) -> Response:
    with uploads.saving() as save:
        operation = context.client.start_import(
            context.corpus, save(file), document_id=document_id, replace=True, etag=etag
        )
    return context.go(f"{context.corpus}/document", id=document_id, reading=names.last(operation.name))


class _Report:
    """A _Report tells the browser about some documents. The browser adds the reports up."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.running: list[RunningImport] = []
        self.remarks: list[str] = []
        self.failures: list[str] = []
        self.refusals: list[dict[str, object]] = []

    def add(self, context: RequestContext, operation: Operation, document_id: str, where: str) -> None:
        if not operation.done:
            self.running.append(RunningImport(operation=operation.name, document_id=document_id, where=where))
            return
        outcome = outcomes.of_operation(
            operation, document_id, partial(context.client.document, context.corpus)
        )
        self.counts[outcome.word] += 1
        lines = self.failures if outcome.word in (outcomes.UNREADABLE, outcomes.REFUSED) else self.remarks
        lines += [for_page(f"{where}: {remark}") for remark in outcome.remarks]
        if any(page.failed for page in outcome.response.document.page_problems):
            self.failures.append(f"{where}: {reading.unread_in(outcome.response.document)}")

    def refuse(self, context: RequestContext, source: Source, where: str, error: outcomes.Refusal) -> None:
        self.counts[outcomes.of_refusal(source, error)] += 1
        if source.is_skipped:
            return
        message, etag = for_page(error.message), ""
        cause = outcomes.DOCUMENT_EXISTS if isinstance(error, AlreadyExists) else error.message
        if isinstance(error, AlreadyExists):
            message = re.sub(r" (Keep both|To add this file|Nothing was changed).*?$", "", message)
            etag = "absent"
            with suppress(NotFound):
                stored = context.client.document(context.corpus, source.document_id)
                # The deleted document is then a copy that was kept beside this one, which must not be
                # replaced.
                etag = "" if error.reason == outcomes.DOCUMENT_DELETED else stored.etag
        self.refusals.append(
            {
                "place": source.place,
                "message": f"{where} was not added. {message}",
                "cause": cause if outcomes.is_unlisted(source, error) else "",
                "etag": etag,
            }
        )


class _Slice(io.RawIOBase):
    """A _Slice reads the next `size` bytes of a file."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._left = file, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(min(len(buffer), self._left))
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)


def _start(
    context: RequestContext, source: Source, options: ImportOptions, resolution: Resolution | None
) -> Operation:
    is_replacing = resolution is not None and resolution.way == "replace"
    return context.client.start_source(
        context.corpus,
        source,
        keep_all=options.keep_all,
        held_out=options.hold_out,
        replace=is_replacing,
        keep_both=not is_replacing and (options.keep_both or resolution is not None),
        etag=resolution.etags[source.place] if resolution and is_replacing else "",
    )


def _earlier_refusal(source: Source, resolution: Resolution) -> outcomes.Refusal | None:
    cause = resolution.others.get(source.place)
    if not cause:
        return None
    return AlreadyExists(cause) if cause == outcomes.DOCUMENT_EXISTS else InvalidArgument(cause)


def _file_plan(path: str, sources: Sequence[Source], options: ImportOptions) -> PlannedFile:
    """Returns a file's part of the plan. A row brings its own details, and needs only a folder's case."""
    by_folder = options.folder_is_case or options.case_depth is not None
    details = {
        item.place: DocumentDetails(case_id=item.details.case_id) if item.is_row else item.details
        for item in sources
        if by_folder or not item.is_row
    }
    packed = {place: b64encode(item.SerializeToString()).decode() for place, item in details.items()}
    return PlannedFile(path=path, file_id=sources[0].file_id.removeprefix(options.prefix), details=packed)


def _details(packed: str) -> DocumentDetails:
    try:
        return DocumentDetails.FromString(b64decode(packed))
    except (ValueError, DecodeError):
        raise InvalidArgument("The file's case, type and date cannot be read. Add it again.") from None


def _parse_json(upload: UploadFile, model: type[Model]) -> Model:
    """Reads JSON that came as a file, since a form's text fields are too short for a long list."""
    try:
        return model.model_validate_json(upload.file.read())
    except ValidationError:
        raise InvalidArgument(
            "The list of files cannot be read. Reload the page, and add them again."
        ) from None


def _shortened(messages: Sequence[str]) -> list[str]:
    more = [f"There are {len(messages) - _MAX_NOTES:,} more like these."] if messages[_MAX_NOTES:] else []
    return [*map(for_page, messages[:_MAX_NOTES]), *more]
