"""This module imports each document of an archive, a table or a message that was sent as one file."""

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, changes, problems, uploads
from snowsift.corpus.imports import access_entries, batches, sender_status
from snowsift.corpus.imports.receiver import Receiver
from snowsift.corpus.orm import REPLACED
from snowsift.corpus.uploads import Upload
from snowsift.corpus_access.context import Runtime
from snowsift.documents import formats
from snowsift.documents.containers import versions
from snowsift.documents.containers.importing import import_source, in_batches
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import Unpacker
from snowsift.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound, UnreadableFile
from snowsift.presentation import outcomes
from snowsift.presentation.import_problems import bundle_problem
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched
from snowsift.system.scratch import scratch_folder
from snowsift.v1 import corpus_pb2 as pb

KIND = "unpack"
_MOST_NAMED = 10
_LONGEST_NAME = 200
_OUTCOMES = {
    "replaced": pb.ImportDocumentResponse.OUTCOME_REPLACED,
    "added": pb.ImportDocumentResponse.OUTCOME_ADDED,
    "withdrawn": pb.ImportDocumentResponse.OUTCOME_WITHDRAWN,
    "updated": pb.ImportDocumentResponse.OUTCOME_UPDATED,
    "unchanged": pb.ImportDocumentResponse.OUTCOME_UNCHANGED,
    "skipped": pb.ImportDocumentResponse.OUTCOME_SKIPPED,
}


def accept(runtime: Runtime, header: pb.ImportDocumentRequest, chunks: Iterable[bytes]) -> Job:
    """Starts the import of a file. For one that holds many documents, the job waits for each one's."""
    uploads.check(header)
    unpacks = header.HasField("unpack")
    if unpacks and header.etag:
        raise InvalidArgument("An etag belongs to one document, and cannot go with unpack.", field="etag")
    with runtime.database.read() as session:
        catalog.get_corpus(session, header.parent)
    try:
        with uploads.receive(header, chunks) as (upload, file):
            # A table's row has its id and details from the table, whatever its cell holds.
            if unpacks or (not header.match_details and _is_message(file, upload.file_name)):
                job = _unpack(runtime, header, upload, file)
            else:
                job = Receiver(runtime).accept(header, upload, file)
    except UnreadableFile as error:
        if not unpacks:
            return Receiver(runtime).record_unreadable(header, error)
        _report(runtime, header, pb.ImportProblem(state=pb.ImportProblem.STATE_REFUSED, cause=error.message))
        raise
    access_entries.add(runtime.database, header, [job.target])
    return job


def retry(runtime: Runtime, request: pb.RetryDocumentRequest) -> Job:
    """Reads a document's file again. One that was taken for a single document gives way to those in it."""
    corpus_name, document_id = names.split_document(request.name)
    with runtime.database.read() as session:
        corpus = catalog.get_corpus(session, corpus_name)
        if job := runtime.jobs.find(session, corpus_name, KIND, request.request_id):
            return job
        document, revision = catalog.find_document(session, corpus, document_id)
        stored = catalog.document_message(corpus, document, revision) if document else pb.Document()
    upload = Upload(**document.upload) if document and not stored.sender_status else None
    if upload and upload.sha256 and request.etag in ("", stored.etag):
        with (
            suppress(NotFound, FailedPrecondition),
            runtime.blobs.local_path(upload.original, upload.sha256) as path,
        ):
            if job := _reimport(runtime, request, upload, stored, path):
                return job
    return Receiver(runtime).retry(request.name, request.request_id, request.etag)


def _reimport(
    runtime: Runtime, request: pb.RetryDocumentRequest, upload: Upload, stored: pb.Document, path: Path
) -> Job | None:
    """Imports the documents of a stored message, or returns None if the file is to be read as it stands."""
    with path.open("rb") as file:
        if not _is_message(file, upload.file_name):
            return None
    unpacker = Unpacker(TableOptions(encoding=upload.encoding))
    sources = unpacker.sources(path, upload.document_id, upload.file_name)
    if len(sources) == 1 and not sources[0].version and not sources[0].is_skipped:
        return None
    header = pb.ImportDocumentRequest(
        parent=upload.corpus,
        document_id=upload.document_id,
        keep_all=upload.keep_all,
        held_out=stored.held_out,
    )
    for source in sources:
        source.describe(stored.details)
    job = _start_all(runtime, header, sources, request.request_id)
    with runtime.database.write() as session:
        corpus = catalog.get_corpus(session, upload.corpus, lock=True)
        document, _ = catalog.find_document(session, corpus, upload.document_id)
        if document and not document.versions and document.upload["sha256"] == upload.sha256:
            sender_status.set_withdrawal(runtime.database, session, corpus, document, REPLACED)
    return job


def _is_message(file: IO[bytes], file_name: str) -> bool:
    content = formats.of_file(file, file_name)
    file.seek(0)
    return content is not None and content.is_message


def _unpack(runtime: Runtime, header: pb.ImportDocumentRequest, upload: Upload, file: IO[bytes]) -> Job:
    with runtime.database.read() as session:
        if job := find(runtime, session, header, upload.sha256):
            return job
    with scratch_folder() as folder:
        with (folder / "upload").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        columns = {field.name: value for field, value in header.unpack.ListFields()}
        unpacker = Unpacker(TableOptions(**columns, encoding=header.encoding))
        sources = unpacker.sources(folder / "upload", header.document_id, upload.file_name)
        if not sources:
            raise UnreadableFile("The table lists files, and holds no notes.", reason="COLUMN_MISSING")
        if not header.HasField("unpack"):
            for source in sources:
                source.describe(header.details)
            if len(sources) == 1:
                return _start_alone(runtime, header, sources[0])
            if header.etag not in ("", catalog.ABSENT):
                raise InvalidArgument(
                    "The file holds several documents, and an etag belongs to one.", field="etag"
                )
        return _start_all(runtime, header, sources, _request_id(header, upload.sha256))


def _start_alone(runtime: Runtime, header: pb.ImportDocumentRequest, source: Source) -> Job:
    """Starts the import of a message that holds one document or none."""
    if source.is_skipped:
        with runtime.database.write() as session:
            target = names.document(header.parent, header.document_id)
            job = runtime.jobs.start(session, changes.IMPORT, target, None, request_id=header.request_id)
            if job.state == JobState.RUNNING:
                runtime.jobs.finish(session, job, pb.ImportDocumentResponse(outcome=_OUTCOMES["skipped"]))
            return job
    if source.document_id != header.document_id and header.etag not in ("", catalog.ABSENT):
        raise InvalidArgument(
            f"The message is the document {source.document_id}, so it cannot take the place of "
            f"{header.document_id}. Import it by itself.",
            field="etag",
        )
    own = pb.ImportDocumentRequest.FromString(header.SerializeToString())
    own.details.CopyFrom(source.details)
    own.document_id = source.document_id
    own.sender_revision = header.sender_revision if own.document_id == header.document_id else 0
    with source.file() as path:
        return _accept_file(runtime, source, own, path)


def find(runtime: Runtime, session: Session, header: pb.ImportDocumentRequest, sha256: str) -> Job | None:
    """Returns the job that this request started before, with the same file and the same case."""
    return runtime.jobs.find(session, header.parent, KIND, _request_id(header, sha256))


def wait(run: Run) -> None:
    """Waits for the import of every document, and then counts what they did."""
    counts = Counter[str](run.arguments["refusals"])
    with run.commit() as commit:
        commit.mark_uncancellable()
        for ids in batched(run.arguments["jobs"][::-1]):
            for job in commit.session.scalars(sa.select(Job).where(Job.id.in_(ids)).order_by(Job.id.desc())):
                if job.state != JobState.DONE:
                    commit.then_await(job.id, _wait_step(run.arguments, job.id))
                    return
                counts[outcomes.of_operation(operation(job), "").word] += 1
        if counts[outcomes.REFUSED] or counts[outcomes.UNREADABLE]:
            message = (
                f"Not all of the file's documents were imported: {outcomes.summary(counts)}. "
                "See the corpus's documents and its import problems."
            )
            if refused := run.arguments["refused"]:
                message += f" These are among those not taken: {', '.join(refused)}."
            commit.jobs.fail(commit.session, commit.job, InvalidArgument(message, reason="PARTLY_IMPORTED"))
        else:
            outcome = next(value for word, value in _OUTCOMES.items() if counts[word])
            commit.finish_job(pb.ImportDocumentResponse(outcome=outcome, counts=counts))


def _start_all(
    runtime: Runtime, header: pb.ImportDocumentRequest, sources: Sequence[Source], request_id: str
) -> Job:
    """Starts each document's import. Meanwhile the file is listed, so that a crash shows as a cut-off."""
    jobs, targets, sent, report_time = [], [], list[tuple[Source, outcomes.Refusal | None]](), 0.0
    started = _start_each(runtime, sources, partial(_choices, header, request_id))
    for source in sources:
        if time.monotonic() >= report_time:
            sending = pb.ImportProblem.STATE_SENDING
            _report(
                runtime,
                header,
                pb.ImportProblem(state=sending, sent_count=len(sent), total_count=len(sources)),
            )
            report_time = time.monotonic() + problems.SILENT_SECONDS / 3
        if isinstance(job := next(started), Job):
            jobs.append(job.id)
            targets.append(job.target)
        sent.append((source, None if isinstance(job, Job) else job))
    access_entries.add(runtime.database, header, targets)
    _report(runtime, header, bundle_problem(header.document_id, sent))
    arguments = {
        "jobs": jobs,
        "refusals": [outcomes.of_refusal(source, error) for source, error in sent if error],
        "refused": [source.document_id for source, error in sent if error and not source.is_skipped][
            :_MOST_NAMED
        ],
    }
    with runtime.database.write() as session:
        target, step = names.document(header.parent, header.document_id), _wait_step(arguments, "")
        return runtime.jobs.start(session, KIND, target, step, request_id=request_id)


def _report(runtime: Runtime, header: pb.ImportDocumentRequest, problem: pb.ImportProblem | None) -> None:
    """Lists the file's problem, or takes it off the list. One id may be sent for several cases."""
    case = header.details.case_id.strip()
    name = f"{header.parent}/importProblems/{names.storage_key(ascii((header.document_id, case)))}"
    with runtime.database.write() as session:
        if problem is None:
            problems.delete(session, name)
            return
        problem.source = header.document_id
        problem.case_ids.extend([case] if case and not problem.case_ids else [])
        problems.report(session, pb.ReportImportProblemRequest(name=name, problem=problem))


def _start_each(
    runtime: Runtime, sources: Sequence[Source], choices: Callable[[Source], pb.ImportDocumentRequest]
) -> Iterator[Job | outcomes.Refusal]:
    for group in in_batches(sources, choices):
        started: Iterable[tuple[Source, Job | None]] = (
            [(group, None)]
            if isinstance(group, Source)
            else zip(
                (source for source, _ in group),
                batches.import_new(runtime, [request for _, request in group]),
                strict=True,
            )
        )
        for source, job in started:
            try:
                yield job or import_source(source, choices(source), partial(_accept_file, runtime, source))
            except (InvalidArgument, AlreadyExists) as error:
                yield error


def _choices(header: pb.ImportDocumentRequest, request_id: str, source: Source) -> pb.ImportDocumentRequest:
    """Returns one document's choices. A new revision of the file is no request to replace each of them."""
    choices = pb.ImportDocumentRequest(
        parent=header.parent,
        details=header.details if header.HasField("unpack") else None,
        keep_all=header.keep_all,
        held_out=header.held_out,
        replace=header.replace,
        keep_both=header.keep_both,
        request_id=request_id and names.storage_key(request_id + source.place),
    )
    # This import reports the refusals itself, also that of a file which turns out to be one document.
    choices.bundled = True
    return choices


def _accept_file(
    runtime: Runtime, source: Source, header: pb.ImportDocumentRequest, path: Path | None
) -> Job:
    header.file_name, header.size_bytes = source.name[-_LONGEST_NAME:], path.stat().st_size if path else 0
    uploads.check(header)
    version = versions.examined(source.version, path, source.encoding) if source.version and path else None
    try:
        with uploads.receive(header, _chunks(path) if path else ()) as (upload, file):
            return Receiver(runtime).accept(header, upload, file, version)
    except UnreadableFile as error:
        return Receiver(runtime).record_unreadable(header, error)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, 1 << 20), b"")


def _request_id(header: pb.ImportDocumentRequest, sha256: str) -> str:
    return header.request_id and names.storage_key(repr((header.request_id, sha256, header.details.case_id)))


def _wait_step(arguments: dict[str, list[str]], key: str) -> Step:
    return Step("corpus.await_documents", "ingest", arguments, key)
