"""This module imports each document of an archive or a table of notes that was sent as one file."""

import shutil
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, problems, uploads
from snowsift.corpus.imports.importer import Importer
from snowsift.corpus_access.context import Runtime
from snowsift.documents.containers.importing import import_source
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source, Unpacker
from snowsift.errors import AlreadyExists, InvalidArgument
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
_OUTCOMES = {
    "replaced": pb.ImportDocumentResponse.OUTCOME_REPLACED,
    "added": pb.ImportDocumentResponse.OUTCOME_ADDED,
    "updated": pb.ImportDocumentResponse.OUTCOME_UPDATED,
    "unchanged": pb.ImportDocumentResponse.OUTCOME_UNCHANGED,
}


def accept(runtime: Runtime, header: pb.ImportDocumentRequest, chunks: Iterable[bytes]) -> Job:
    """Starts the import of a file. With `unpack`, the job that it returns waits for each document's."""
    if not header.HasField("unpack"):
        return Importer(runtime).accept(header, chunks)
    uploads.check(header)
    if header.etag:
        raise InvalidArgument("An etag belongs to one document, and cannot go with unpack.", field="etag")
    with runtime.database.read() as session:
        catalog.get_corpus(session, header.parent)
    with uploads.receive(header, chunks) as (upload, file), scratch_folder() as folder:
        request_id = _request_id(header, upload.sha256)
        with runtime.database.read() as session:
            if job := find(runtime, session, header, upload.sha256):
                return job
        with (folder / "upload").open("wb") as copy:
            shutil.copyfileobj(file, copy)
        columns = {field.name: value for field, value in header.unpack.ListFields()}
        unpacker = Unpacker(TableOptions(**columns, encoding=header.encoding))
        sources = unpacker.sources(folder / "upload", header.document_id, upload.file_name)
        if not sources:
            raise InvalidArgument("The table lists files, and holds no notes. Name its column of text.")
        results = [(source, _start(runtime, header, source, request_id)) for source in sources]
    sent = [(source, None if isinstance(result, str) else result) for source, result in results]
    problem = bundle_problem(header.document_id, sent)
    arguments = {
        "jobs": [result for _, result in results if isinstance(result, str)],
        "refusals": [outcomes.of_refusal(source, error) for source, error in sent if error],
    }
    name = f"{header.parent}/importProblems/{names.storage_key(header.document_id)}"
    with runtime.database.write() as session:
        if problem:
            problems.report(session, pb.ReportImportProblemRequest(name=name, problem=problem))
        else:
            problems.delete(session, name)
        target, step = names.document(header.parent, header.document_id), _wait_step(arguments, "")
        return runtime.jobs.start(session, header.parent, KIND, target, step, request_id=request_id)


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
                "The corpus lists the causes with its documents and its import problems."
            )
            commit.jobs.fail(commit.session, commit.job, InvalidArgument(message, reason="PARTLY_IMPORTED"))
        else:
            outcome = next(value for word, value in _OUTCOMES.items() if counts[word])
            commit.finish_job(pb.ImportDocumentResponse(outcome=outcome, counts=counts))


def _start(
    runtime: Runtime, header: pb.ImportDocumentRequest, source: Source, request_id: str
) -> str | outcomes.Refusal:
    """Starts one document's import, and returns the id of its job or its refusal."""
    # A row's own id can be that of another table's row, so the file's revision says nothing about it.
    is_own = source.document_id == header.document_id or source.document_id.startswith(f"{source.file_id}/")
    choices = pb.ImportDocumentRequest(
        parent=header.parent,
        details=header.details,
        sender_revision=header.sender_revision if is_own else 0,
        keep_all=header.keep_all,
        held_out=header.held_out,
        replace=header.replace,
        keep_both=header.keep_both,
        request_id=request_id and names.storage_key(request_id + source.place),
    )
    try:
        return import_source(source, choices, partial(_accept_file, Importer(runtime))).id
    except (InvalidArgument, AlreadyExists) as error:
        return error


def _accept_file(importer: Importer, header: pb.ImportDocumentRequest, path: Path | None) -> Job:
    if path is None:
        return importer.accept(header, ())
    header.file_name, header.size_bytes = path.name, path.stat().st_size
    with path.open("rb") as file:
        return importer.accept(header, iter(partial(file.read, 1 << 20), b""))


def _request_id(header: pb.ImportDocumentRequest, sha256: str) -> str:
    return header.request_id and names.storage_key(repr((header.request_id, sha256, header.details.case_id)))


def _wait_step(arguments: dict[str, list[str]], key: str) -> Step:
    return Step("corpus.await_documents", "ingest", arguments, key)
