"""This module takes one document's file in: it admits it, stores it and starts its import."""

import hashlib
import io
import json
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import IO

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, changes, details, problems, uploads
from snowsift.corpus.imports import admission, sender_status
from snowsift.corpus.imports.admission import AdmittedUpload, DocumentHistory
from snowsift.corpus.imports.revisions import DocumentUpdate
from snowsift.corpus.orm import Receipt
from snowsift.corpus.uploads import Upload
from snowsift.corpus_access.context import Runtime
from snowsift.documents import formats
from snowsift.documents.containers import note_rows, versions
from snowsift.documents.containers.sources import details_differ
from snowsift.documents.containers.versions import Version
from snowsift.errors import Aborted, AlreadyExists, FailedPrecondition, NotFound, UnreadableFile
from snowsift.presentation.outcomes import DOCUMENT_DELETED, DOCUMENT_EXISTS
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.storage.blobs import Blobs
from snowsift.v1.corpus_pb2 import DocumentDetails, ImportDocumentRequest

KIND = changes.IMPORT
_ROW_WITHDRAWAL = hashlib.sha256(note_rows.WITHDRAWAL).hexdigest()
_KEYS = sa.select(Job.key).filter_by(target=sa.bindparam("target"), kind=KIND).order_by(Job.id.desc())


class Receiver:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def accept(
        self, header: ImportDocumentRequest, upload: Upload, file: IO[bytes], version: Version | None = None
    ) -> Job:
        """Stores a file and records its job. `version` is what a message says of its document.

        Raises AlreadyExists or Aborted, with nothing stored, where the file may not go in under its id.
        """
        if upload.sha256 == _ROW_WITHDRAWAL:
            version = versions.row_withdrawal(upload.document_id, upload.case_id)
        try:
            if version:
                return self._accept_message(header, upload, file, version)
            try:
                return self._accept(
                    header, upload, file, partial(admission.admit, upload=upload, request=header)
                )
            except AlreadyExists as error:
                if error.reason == DOCUMENT_EXISTS and (job := self._join_rows(header, upload, file)):
                    return job
                raise
        except AlreadyExists as error:
            if error.reason == DOCUMENT_EXISTS and upload.case_id and not header.bundled:
                with self._runtime.database.write() as session:
                    problems.report_refused(session, upload)
            raise

    def record_unreadable(self, header: ImportDocumentRequest, error: UnreadableFile) -> Job:
        """Lists a file that is too large, or that its sender could not give, with the cause."""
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
            document, revision = catalog.get_unchanged_document(session, locked, document_id, etag)
            upload = Upload(**document.upload)
            if document.withdrawal:
                raise FailedPrecondition("The sender has withdrawn the document, so it is not read.")
            if not upload.sha256:
                raise FailedPrecondition(
                    f"The file was not stored, so it must be sent again. {document.error}"
                )
            job = self._start(session, upload, request_id)
            if document.error or revision is None or any(failed for _, _, failed in revision.problems):
                accepted = {"corpus": corpus, "document_id": document_id}
                receipt = sa.update(Receipt).filter_by(**accepted, sender_revision=upload.sender_revision)
                session.execute(receipt.values(job_id=job.id))
            return job

    def _accept_message(
        self, header: ImportDocumentRequest, upload: Upload, file: IO[bytes], version: Version
    ) -> Job:
        """Accepts a message. One that has only a part of the text is stored with those of the rest."""
        whole, base, missing = file, "", ""
        while True:
            try:
                admit = partial(
                    sender_status.admit, upload=upload, request=header, version=version, base=base
                )
                return self._accept(header, upload, whole, admit)
            except sender_status.NeedsStoredFile as need:
                stored = need.stored
                if stored.original == missing:
                    raise
            try:
                earlier = self._runtime.blobs.get(stored.original)
            except NotFound:
                # A newer file may just have taken its place.
                missing = stored.original
                continue
            file.seek(0)
            files = (earlier, stored.encoding), (file.read(), header.encoding)
            batch = formats.reader(formats.HL7).batch(files)
            upload = replace(upload, sha256=hashlib.sha256(batch).hexdigest())
            whole, base = io.BytesIO(batch), stored.sha256

    def _accept(
        self,
        header: ImportDocumentRequest,
        upload: Upload,
        file: IO[bytes],
        admit: Callable[[Session], AdmittedUpload],
    ) -> Job:
        """Stores the file and returns its job.

        Blobs are written outside the corpus's lock. So the upload is admitted again after each write, until
        no blob is missing. The file of a new document is written at once, which saves it a round.
        """
        blobs, request_id = self._runtime.blobs, header.request_id
        checked: set[str] = set()
        restored: set[str] = set()
        unclaimed: set[str] = set()
        try:
            if admission.is_unused(self._runtime.database, upload):
                file.seek(0)
                blobs.put(upload.original, file)
                unclaimed.add(upload.original)
            while True:
                with self._runtime.database.write() as session:
                    if job := self._find_repeat(session, header):
                        unclaimed -= restored
                        break
                    admitted = admit(session)
                    unclaimed -= admitted.originals
                    key, unchecked = admitted.upload.original, admitted.originals - checked
                    if not unchecked:
                        job = self._job_without_reading(session, admitted, request_id, bool(restored))
                        if job is None and key in unclaimed:
                            if admitted.version:
                                sender_status.StatusUpdate(self._runtime.database, session, admitted).apply()
                            job = self._start(session, admitted.upload, request_id)
                            unclaimed.remove(key)
                        if job:
                            if upload.case_id and not header.bundled:
                                problems.delete_refused(session, upload)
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

    def _join_rows(self, header: ImportDocumentRequest, upload: Upload, file: IO[bytes]) -> Job | None:
        """Adds a note's rows to those that are stored. Returns None if the two are not parts of one note."""
        file.seek(0)
        if formats.by_content(file.read(formats.HEAD_BYTES)) is not formats.NOTE_ROWS:
            return None
        file.seek(0)
        rows, base = file.read(), None
        while True:
            with self._runtime.database.read() as session:
                history = DocumentHistory(
                    session, catalog.get_corpus(session, upload.corpus), upload.document_id
                )
                is_other_case = history.is_other_case(upload.case_id)
            document, is_same, base = history.document, base == history.newest, history.newest
            if is_same or not (document and base and base.file_name.endswith(note_rows.FILE_NAME)):
                return None
            kind = DocumentDetails(type=details.sent(document).type)
            if is_other_case or details_differ(kind, header.details):
                return None
            try:
                stored = self._runtime.blobs.get(base.original)
                if (whole := note_rows.merged(stored, rows)) is None:
                    return None
                joined = replace(upload, sha256=hashlib.sha256(whole).hexdigest())
                if whole == stored:
                    joined = replace(joined, date="", metadata={})
                admit = partial(admission.admit_joined, upload=joined, base=base.sha256)
                return self._accept(header, joined, io.BytesIO(whole), admit)
            except (Aborted, NotFound):
                # Other rows came in between, and their file has taken the place of this one.
                continue

    def _find_repeat(self, session: Session, header: ImportDocumentRequest) -> Job | None:
        """Returns the job of a request that was carried out before, whatever has happened since."""
        catalog.get_corpus(session, header.parent, lock=True)
        return self._runtime.jobs.find(session, header.parent, KIND, header.request_id)

    def _job_without_reading(
        self, session: Session, admitted: AdmittedUpload, request_id: str, is_restored: bool
    ) -> Job | None:
        """Returns the job if one is already reading this file, or if there is nothing to read."""
        database, jobs, upload = self._runtime.database, self._runtime.jobs, admitted.upload
        if admitted.is_first or (admitted.version and not admitted.is_outdated):
            return None
        if admitted.version:
            response = sender_status.StatusUpdate(database, session, admitted).apply()
            corpus = catalog.get_corpus(session, upload.corpus)
            position = changes.awaited_position(session, corpus, corpus.position)
        elif job := jobs.find(session, upload.corpus, KIND, "", self._key(session, upload)):
            return job
        else:
            update = DocumentUpdate(database, session, upload)
            if update.needs_reading and not admitted.is_outdated:
                return None
            response = update.skip() if admitted.is_outdated else update.apply()
            position = update.awaited_position()
        target = names.document(upload.corpus, upload.document_id)
        job = jobs.start(session, KIND, target, None, request_id=request_id)
        response.original_restored = is_restored
        jobs.finish(session, job, response, position)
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
        key = names.storage_key(json.dumps(vars(upload) | {"arrival": "", "original": ""}))
        keys = session.scalars(_KEYS, {"target": names.document(upload.corpus, upload.document_id)}).all()
        return "" if key in keys[1:] else key


def _is_intact(blobs: Blobs, key: str, sha256: str) -> bool:
    try:
        return blobs.sha256(key) == sha256
    except NotFound:
        return False
