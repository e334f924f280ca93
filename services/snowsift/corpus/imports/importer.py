"""This module imports a file: it stores it, has it read and encoded, and makes its document visible."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import IO

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, changes, encoding, uploads
from snowsift.corpus.imports import admission
from snowsift.corpus.imports.revisions import DocumentUpdate, ParsedRevision
from snowsift.corpus.orm import Receipt
from snowsift.corpus.uploads import Upload
from snowsift.corpus_access.context import Runtime
from snowsift.corpus_access.reading import SegmentedFile
from snowsift.errors import Aborted, AlreadyExists, Cancelled, FailedPrecondition, NotFound, UnreadableFile
from snowsift.internal.v1.ocr_pb2 import InspectFileRequest, PageList, ReadPagesRequest
from snowsift.presentation.outcomes import DOCUMENT_DELETED
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import LeaseLost, Run
from snowsift.runtime.storage.blobs import Blobs
from snowsift.system import memory
from snowsift.system.spool import Spool
from snowsift.v1.corpus_pb2 import ImportDocumentRequest
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response
from snowsift.v1.ocr_pb2 import Page

KIND = changes.IMPORT
# A crash loses no more than this many pages of a task's work.
PAGES_PER_TASK = 4
_KEYS = sa.select(Job.key).filter_by(target=sa.bindparam("target"), kind=KIND).order_by(Job.id.desc())


class Importer:
    """An Importer starts import jobs, and has a method for each of their tasks."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def accept(self, header: ImportDocumentRequest, chunks: Iterable[bytes]) -> Job:
        """Stores a file and records its job. A file that is too large is recorded as unreadable.

        Raises AlreadyExists or Aborted, with nothing stored, where the file may not go in under its id.
        """
        uploads.check(header)
        with self._runtime.database.read() as session:
            catalog.get_corpus(session, header.parent)
        try:
            with uploads.receive(header, chunks) as (upload, file):
                return self._accept(upload, file, header)
        except UnreadableFile as error:
            with self._runtime.database.write() as session:
                if job := self._find_repeat(session, header):
                    return job
                upload = admission.admit(session, uploads.described(header, ""), header).upload
                job = self._start(session, upload, header.request_id)
                self._runtime.jobs.fail(session, job, error)
            return job

    def retry(self, name: str, request_id: str, etag: str = "") -> Job:
        corpus, document_id = names.split_document(name)
        with self._runtime.database.write() as session:
            locked = catalog.get_corpus(session, corpus, lock=True)
            if job := self._runtime.jobs.find(session, corpus, KIND, request_id):
                return job
            document, _ = catalog.get_unchanged_document(session, locked, document_id, etag)
            upload = Upload(**document.upload)
            if not upload.sha256:
                raise FailedPrecondition(
                    f"The file was not stored, so it must be sent again. {document.error}"
                )
            if job := self._job_without_reading(session, upload, request_id):
                return job
            job = self._start(session, upload, request_id)
            accepted = {
                "corpus": corpus,
                "document_id": document_id,
                "sender_revision": upload.sender_revision,
            }
            session.execute(sa.update(Receipt).filter_by(**accepted).values(job_id=job.id))
            return job

    def inspect(self, run: Run) -> None:
        """Reads a short file at once, and has a long one read by page range."""
        upload = Upload(**run.arguments["upload"])
        info = self._runtime.peers.stored_files.InspectFile(
            InspectFileRequest(blob=upload.original, sha256=upload.sha256, file_name=upload.file_name)
        )
        arguments = run.arguments | {"media_type": info.media_type, "page_count": info.page_count}
        if info.page_count <= PAGES_PER_TASK:
            self._commit(run, upload, self._read(run, upload, 1, info.page_count), info.media_type)
            return
        ranges = [
            Step("corpus.read", "ingest", arguments | {"first": first}, f"{first:09}")
            for first in range(1, info.page_count + 1, PAGES_PER_TASK)
        ]
        with run.commit() as commit:
            commit.progress(0, info.page_count, "pages")
            commit.then(Step("corpus.assemble", "ingest", arguments), after=ranges)

    def read_range(self, run: Run) -> None:
        first = run.arguments["first"]
        last = min(first + PAGES_PER_TASK - 1, run.arguments["page_count"])
        pages = self._read(run, Upload(**run.arguments["upload"]), first, last)
        with run.commit() as commit:
            commit.progress(last - first + 1)
            commit.report(PageList(pages=pages).SerializeToString())

    def assemble(self, run: Run) -> None:
        pages = Spool(Page, (page for result in run.results() for page in PageList.FromString(result).pages))
        self._commit(run, Upload(**run.arguments["upload"]), pages, run.arguments["media_type"])

    def clean_up(self, run: Run) -> None:
        """Lists a file that failed with its cause, so that its case is not taken for fully read."""
        error = run.job_error
        with run.commit() as commit:
            update = DocumentUpdate(self._runtime.database, commit.session, Upload(**run.arguments["upload"]))
            if update.is_pending or not isinstance(error, Cancelled):
                update.apply(error=error.message)
            commit.finish_job(after=update.awaited_position())
            unused = update.unused_originals()
        self._runtime.blobs.delete(unused)

    def _accept(self, upload: Upload, file: IO[bytes], header: ImportDocumentRequest) -> Job:
        """Stores the file and returns its job.

        Blobs are written outside the corpus's lock. So the upload is admitted again after each write, until
        no blob is missing.
        """
        blobs, request_id = self._runtime.blobs, header.request_id
        checked: set[str] = set()
        restored: set[str] = set()
        unclaimed: set[str] = set()
        try:
            while True:
                with self._runtime.database.write() as session:
                    if job := self._find_repeat(session, header):
                        unclaimed -= restored
                        break
                    admitted = admission.admit(session, upload, header)
                    unclaimed -= admitted.originals
                    key, unchecked = admitted.upload.original, admitted.originals - checked
                    if not unchecked:
                        job = self._job_without_reading(
                            session, admitted.upload, request_id, admitted.is_outdated, bool(restored)
                        )
                        if job is None and key in unclaimed:
                            job = self._start(session, admitted.upload, request_id)
                            unclaimed.remove(key)
                        if job:
                            break
                checked |= unchecked
                damaged = {blob for blob in unchecked if not _is_intact(blobs, blob, upload.sha256)}
                restored |= damaged
                for blob in damaged if unchecked else [key]:
                    file.seek(0)
                    blobs.put(blob, file)
                    unclaimed.add(blob)
        except (Aborted, AlreadyExists, NotFound) as error:
            # A restored file belongs to its document, for as long as that exists.
            is_gone = error.reason in (DOCUMENT_DELETED, NotFound.code)
            blobs.delete(unclaimed if is_gone else unclaimed - restored)
            raise
        blobs.delete(unclaimed)
        return job

    def _find_repeat(self, session: Session, header: ImportDocumentRequest) -> Job | None:
        """Returns the job of a request that was carried out before, whatever has happened since."""
        catalog.get_corpus(session, header.parent, lock=True)
        return self._runtime.jobs.find(session, header.parent, KIND, header.request_id)

    def _job_without_reading(
        self,
        session: Session,
        upload: Upload,
        request_id: str,
        is_outdated: bool = False,
        is_restored: bool = False,
    ) -> Job | None:
        """Returns the job if one is already reading this file, or if there is nothing to read."""
        jobs, target = self._runtime.jobs, names.document(upload.corpus, upload.document_id)
        if job := jobs.find(session, upload.corpus, KIND, "", self._key(session, upload)):
            return job
        update = DocumentUpdate(self._runtime.database, session, upload)
        if update.needs_reading and not is_outdated:
            return None
        job = jobs.start(session, KIND, target, None, request_id=request_id)
        response = update.skip() if is_outdated else update.apply()
        response.original_restored = is_restored
        jobs.finish(session, job, response, update.awaited_position())
        return job

    def _start(self, session: Session, upload: Upload, request_id: str) -> Job:
        DocumentUpdate(self._runtime.database, session, upload).reserve()
        arguments = {"upload": asdict(upload)}
        return self._runtime.jobs.start(
            session,
            KIND,
            names.document(upload.corpus, upload.document_id),
            Step("corpus.inspect", "ingest", arguments),
            request_id=request_id,
            key=self._key(session, upload),
            clean_up=Step("corpus.clean_up", "ingest", arguments),
        )

    def _key(self, session: Session, upload: Upload) -> str:
        """Returns the job's key, by which the same file, sent again, joins its running import.

        The key is empty if another file came in between.
        """
        key = names.storage_key(json.dumps(asdict(replace(upload, arrival="", original=""))))
        keys = session.scalars(_KEYS, {"target": names.document(upload.corpus, upload.document_id)}).all()
        return "" if key in keys[1:] else key

    def _read(self, run: Run, upload: Upload, first: int, last: int) -> Spool[Page]:
        request = ReadPagesRequest(
            blob=upload.original,
            sha256=upload.sha256,
            file_name=upload.file_name,
            encoding=upload.encoding,
            first_page=first,
            last_page=last,
        )
        pages = Spool(Page)
        for response in self._runtime.peers.stored_files.ReadPages(request):
            run.check()
            pages.append(response.page)
        return pages

    def _commit(self, run: Run, upload: Upload, pages: Spool[Page], media_type: str) -> None:
        runtime = self._runtime
        file = SegmentedFile(runtime.peers.segmentation, pages, upload.keep_all, upload.corpus)
        shard = encoding.write_shard(runtime, upload.corpus, upload.document_id, run.job.id, file.sentences)
        try:
            with memory.exclusive(file.size), run.commit() as commit:
                update = DocumentUpdate(runtime.database, commit.session, upload)
                response = update.apply(ParsedRevision(run.job.id, media_type, file))
                commit.progress(0, file.page_count, "pages")
                commit.finish_job(response, update.awaited_position())
                unused = update.unused_originals()
        except LeaseLost:
            # A deletion that cancelled this import may have erased the files before the shard came.
            with runtime.database.read() as session:
                cancelled = session.get_one(Job, run.job.id).error is not None
            runtime.blobs.delete([shard] if cancelled else [])
            raise
        kept = response.outcome in (Response.OUTCOME_ADDED, Response.OUTCOME_REPLACED)
        runtime.blobs.delete(unused if kept else {shard, *unused})


def _is_intact(blobs: Blobs, key: str, sha256: str) -> bool:
    try:
        return blobs.sha256(key) == sha256
    except NotFound:
        return False
