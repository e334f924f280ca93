"""This module imports each document of an archive or a table of notes that was sent as one file."""

import shutil
import time
from collections import Counter
from collections.abc import Iterable, Sequence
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
from snowsift.errors import AlreadyExists, InvalidArgument, UnreadableFile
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
    try:
        with uploads.receive(header, chunks) as (upload, file), scratch_folder() as folder:
            with runtime.database.read() as session:
                if job := find(runtime, session, header, upload.sha256):
                    return job
            with (folder / "upload").open("wb") as copy:
                shutil.copyfileobj(file, copy)
            columns = {field.name: value for field, value in header.unpack.ListFields()}
            unpacker = Unpacker(TableOptions(**columns, encoding=header.encoding))
            if sources := unpacker.sources(folder / "upload", header.document_id, upload.file_name):
                return _start_all(runtime, header, sources, _request_id(header, upload.sha256))
        raise UnreadableFile("The table lists files, and holds no notes.", reason="COLUMN_MISSING")
    except UnreadableFile as error:
        _report(runtime, header, pb.ImportProblem(state=pb.ImportProblem.STATE_REFUSED, cause=error.message))
        raise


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
    jobs, sent, report_time = [], list[tuple[Source, outcomes.Refusal | None]](), 0.0
    for source in sources:
        if time.monotonic() >= report_time:
            sending = pb.ImportProblem.STATE_SENDING
            _report(
                runtime,
                header,
                pb.ImportProblem(state=sending, sent_count=len(sent), total_count=len(sources)),
            )
            report_time = time.monotonic() + problems.SILENT_SECONDS / 3
        try:
            jobs.append(_start(runtime, header, source, request_id).id)
            sent.append((source, None))
        except (InvalidArgument, AlreadyExists) as error:
            sent.append((source, error))
    _report(runtime, header, bundle_problem(header.document_id, sent))
    arguments = {
        "jobs": jobs,
        "refusals": [outcomes.of_refusal(source, error) for source, error in sent if error],
        "refused": [source.document_id for source, error in sent if error][:_MOST_NAMED],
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


def _start(runtime: Runtime, header: pb.ImportDocumentRequest, source: Source, request_id: str) -> Job:
    """Starts one document's import. A new revision of the file is no request to replace each of them."""
    choices = pb.ImportDocumentRequest(
        parent=header.parent,
        details=header.details,
        keep_all=header.keep_all,
        held_out=header.held_out,
        replace=header.replace,
        keep_both=header.keep_both,
        request_id=request_id and names.storage_key(request_id + source.place),
    )
    return import_source(source, choices, partial(_accept_file, Importer(runtime)))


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
