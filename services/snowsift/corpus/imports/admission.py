"""This module decides whether an upload may be stored under its id.

Nothing is replaced unless the sender asked for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import aliases, catalog, changes, details, uploads
from snowsift.corpus.orm import Corpus, Document, Revision, Tombstone
from snowsift.corpus.uploads import Upload
from snowsift.documents.containers.versions import Version
from snowsift.errors import Aborted, AlreadyExists
from snowsift.presentation.outcomes import DOCUMENT_DELETED, DOCUMENT_EXISTS
from snowsift.runtime.jobs.ledger import time_of
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.storage.database import Database
from snowsift.v1.corpus_pb2 import ImportDocumentRequest

_CLEAN_UPS = sa.select(Job.clean_up).filter_by(
    target=sa.bindparam("target"), kind=changes.IMPORT, state=JobState.RUNNING
)
_FILES = sa.select(Revision.sha256, Revision.original).filter_by(document_id=sa.bindparam("document"))
_TAKEN = sa.select(Document.sender_id).where(
    Document.corpus_id == sa.bindparam("corpus"), Document.sender_id.in_(sa.bindparam("ids", expanding=True))
)
_DELETED = sa.select(Tombstone.key).where(
    Tombstone.corpus_id == sa.bindparam("corpus"), Tombstone.key.in_(sa.bindparam("keys", expanding=True))
)


@dataclass(frozen=True)
class AdmittedUpload:
    """An AdmittedUpload is an upload that was not refused, with the id that it gets."""

    upload: Upload
    is_outdated: bool
    """This is true if a newer file has replaced this one, so that the import must change nothing."""
    originals: frozenset[str]
    """These are the keys under which the blob store should already hold the same bytes."""
    version: Version | None = None
    """This is what a message says of its document."""
    is_first: bool = False
    """This is true if the id has never had a document, so that the file must be read."""


def unused(session: Session, corpus: Corpus, uploads: Sequence[Upload]) -> list[bool]:
    """Tells of each upload whether its id has never had a document, and its case was not deleted."""
    ids = {names.storage_key(each.document_id): each.document_id for each in uploads}
    values = {"corpus": corpus.id, "ids": list(ids.values()), "keys": list(ids)}
    used = {*session.scalars(_TAKEN, values), *map(ids.get, session.scalars(_DELETED, values))}
    gone = aliases.deleted(session, corpus.id, (each.case_id for each in uploads))
    return [each.document_id not in used and each.case_id not in gone for each in uploads]


def is_unused(database: Database, upload: Upload) -> bool:
    with database.read() as session:
        return unused(session, catalog.get_corpus(session, upload.corpus), [upload])[0]


def admit(session: Session, upload: Upload, request: ImportDocumentRequest) -> AdmittedUpload:
    """Locks the corpus, and applies the rules for a known id. Raises AlreadyExists or Aborted."""
    corpus = catalog.get_corpus(session, upload.corpus, lock=True)
    history = DocumentHistory(session, corpus, upload.document_id)
    catalog.check_etag(request.etag, corpus, upload.document_id, history.document, history.revision)
    history.check_case(upload.case_id, request.replace)
    if request.replace or history.is_ordered_by_revision(upload):
        return AdmittedUpload(upload, False, history.originals(upload.sha256))
    document = history.document
    is_withdrawn_row = document and document.withdrawal and request.match_details
    if document and is_withdrawn_row and details.fits_case(session, document, upload.case_id):
        # An earlier export does not bring back a note that was deleted since.
        return AdmittedUpload(upload, True, frozenset())
    refusal = history.refusal(upload, request)
    if refusal is None:
        return history.admit(upload)
    copies = [DocumentHistory(session, corpus, id_) for id_ in _copy_ids(upload)] if upload.sha256 else []
    # A file that was kept beside the other is found again without `keep_both`, so that resuming works.
    for copy in copies:
        if copy.document and copy.refusal(upload, request) is None:
            return copy.admit(upload)
    free = next((copy for copy in copies if copy.document is None), None)
    if free and free.tombstone:
        raise _deleted_error(free.document_id, free.tombstone, "give it another id")
    if free and request.keep_both and history.document:
        return free.admit(upload)
    raise refusal


def admit_joined(session: Session, upload: Upload, base: str) -> AdmittedUpload:
    """Admits a note that was joined with the stored file whose hash is `base`, or raises Aborted."""
    corpus = catalog.get_corpus(session, upload.corpus, lock=True)
    history = DocumentHistory(session, corpus, upload.document_id)
    if history.newest is None or history.newest.sha256 != base:
        raise Aborted("Other rows of the note have arrived meanwhile.")
    upload = replace(upload, keep_all=upload.keep_all or history.newest.keep_all)
    return AdmittedUpload(history.as_newest(upload), False, history.originals(upload.sha256))


def running_uploads(session: Session, name: str) -> list[Upload]:
    """Returns the uploads of a document that were accepted and are still being read."""
    steps = session.scalars(_CLEAN_UPS, {"target": name})
    return [Upload(**step["arguments"]["upload"]) for step in steps if step]


class DocumentHistory:
    """A DocumentHistory holds what a corpus knows of one id: its document, files and deletion."""

    def __init__(self, session: Session, corpus: Corpus, document_id: str) -> None:
        self._session, self._corpus, self.document_id = session, corpus, document_id
        self.document, self.revision = catalog.find_document(session, corpus, document_id)
        self.tombstone = catalog.find_tombstone(session, corpus, document_id)
        self._uploads: list[Upload] = []
        """These are the stored upload, then the newer ones that are being read. The last one will win."""
        self._files: list[tuple[str, str]] = []
        if self.document:
            stored = Upload(**self.document.upload)
            running = running_uploads(session, names.document(corpus.name, document_id))
            self._uploads = [stored]
            for other in sorted(running, key=lambda other: other.arrival):
                self._uploads += [other] if self._uploads[-1].is_older_than(other) else []
            self._files = [
                *(
                    (row.sha256, row.original)
                    for row in session.execute(_FILES, {"document": self.document.id})
                ),
                *((other.sha256, other.original) for other in (stored, *running) if other.sha256),
            ]

    @property
    def newest(self) -> Upload | None:
        """Returns the upload that the document will have once all are read."""
        return self._uploads[-1] if self._uploads else None

    @property
    def is_being_replaced(self) -> bool:
        return len(self._uploads) > 1

    def as_newest(self, upload: Upload) -> Upload:
        """Returns an upload that wins over all that were admitted before it, even if it arrived first."""
        return replace(upload, arrival=max(upload.arrival, f"{self.newest.arrival}0" if self.newest else ""))

    def originals(self, sha256: str) -> frozenset[str]:
        return frozenset(key for digest, key in self._files if digest == sha256)

    def find_numbered(self, sender_revision: int) -> Upload | None:
        """Returns the stored or running upload that its sender gave this number, if there is one."""
        return next((known for known in self._uploads if known.sender_revision == sender_revision), None)

    def is_other_case(self, given: str, known: str = "") -> bool:
        """Returns whether a file names another case than the document has, or than `known` did before."""
        if self.document is None:
            return False
        known = known or details.sent(self.document).case_id or self.document.case_id
        if not _differ(known, given):
            return False
        cases = aliases.resolve_all(self._session, self._corpus.id, [known, given])
        is_corrected_to_it = (
            details.has_corrected_case(self.document) and cases[given] == self.document.case_id
        )
        return cases[given] != cases[known] and not is_corrected_to_it

    def check_case(self, case_id: str, may_replace: bool) -> None:
        """Refuses a file for a deleted case, and one that a correction would give to the wrong patient."""
        if self.document and details.has_corrected_case(self.document):
            if may_replace and self.is_other_case(case_id):
                raise AlreadyExists(
                    f"The case of the document {self.document_id} was corrected by hand, and this one names "
                    "another. Keep both (--keep-both), or first change that correction.",
                    reason=DOCUMENT_EXISTS,
                    field="details.case_id",
                )
            return
        is_deleted = bool(aliases.deleted(self._session, self._corpus.id, [case_id]))
        if may_replace and is_deleted:
            aliases.reopen(self._session, self._corpus.id, case_id)
        went_with_case = self.document is None and self.tombstone and self.tombstone.with_case
        if not may_replace and (is_deleted or went_with_case):
            # The message may be stored, so it does not name the case.
            raise AlreadyExists(
                f"The case of {self.document_id} was deleted, and stays deleted. "
                "To add this file anyway, ask to replace it (--replace).",
                reason=DOCUMENT_DELETED,
                field="details.case_id",
            )

    def is_ordered_by_revision(self, upload: Upload) -> bool:
        """Returns whether the sender's revision number makes the upload newer or older than what is known."""
        if self.document is None:
            known = [self.tombstone.sender_revision] if self.tombstone else []
        else:
            known = [other.sender_revision for other in self._uploads]
            # A document without a number came from elsewhere, and may be another patient's.
            if not any(known) and self.is_other_case(upload.case_id):
                return False
        return upload.sender_revision > 0 and upload.sender_revision not in known

    def refusal(self, upload: Upload, request: ImportDocumentRequest) -> AlreadyExists | None:
        """Returns the error for an upload that may not use this id without being asked to, or None."""
        if self.document is None:
            remedy = "ask to replace it (--replace)"
            return _deleted_error(self.document_id, self.tombstone, remedy) if self.tombstone else None
        newest = self._uploads[-1]
        case = newest.case_id if self.is_being_replaced else ""
        case = case or self.document.case_id
        is_known = bool(upload.sha256) and (
            bool(self.originals(upload.sha256)) or upload.sha256 in (self.document.earlier_files or ())
        )
        # A file that could not be read may be sent again under another encoding.
        encodings = [
            known.encoding or "windows-1252"
            for known in (self.revision, None if self.document.error else newest)
            if known and known.sha256 == upload.sha256
        ]
        # An entry for a file that never arrived holds nothing that could be lost.
        if (self._files or self.document.versions) and not is_known:
            difference = "other content"
        elif upload.encoding and encodings and upload.encoding not in encodings:
            difference = "another encoding"
        elif self.is_other_case(upload.case_id, newest.case_id):
            difference = "another case"
        elif request.match_details and self._has_other_details(upload):
            difference = "other details"
        else:
            return None
        if case and not upload.case_id and not request.match_details:
            difference += f". If it replaces that, it gets the case {case}"
        return AlreadyExists(
            f"The corpus already has a document {self.document_id}{f' (case {case})' if case else ''}, and "
            f"this one has {difference}. Keep both (--keep-both), or replace it (--replace).",
            reason=DOCUMENT_EXISTS,
            field="document_id",
        )

    def admit(self, upload: Upload) -> AdmittedUpload:
        """Admits an upload that has no refusal here, and that was not sent to replace anything."""
        upload = uploads.with_id(upload, self.document_id)
        originals = self.originals(upload.sha256)
        if self.document is None:
            return AdmittedUpload(upload, False, originals, is_first=self.tombstone is None)
        newest = self._uploads[-1]
        if self.revision and self.revision.sha256 == upload.sha256:
            upload = replace(upload, encoding=self.revision.encoding)
        elif upload.sha256 == newest.sha256:
            upload = replace(upload, encoding=upload.encoding or newest.encoding)
        if upload.sha256 == newest.sha256:
            return AdmittedUpload(
                replace(upload, keep_all=upload.keep_all or newest.keep_all), False, originals
            )
        # Sending the current file again is the way to drop a newer one that could not be read.
        if self.revision and self.revision.sha256 == upload.sha256 and len(self._uploads) == 1:
            return AdmittedUpload(replace(upload, keep_all=self.revision.keep_all), False, originals)
        is_earlier = bool(originals) or upload.sha256 in (self.document.earlier_files or ())
        return AdmittedUpload(upload, is_earlier, originals)

    def _has_other_details(self, upload: Upload) -> bool:
        assert self.document
        sent = details.sent(self.document)
        both = sent, details.current(self.document)
        if all(_differ(each.type, upload.type) for each in both):
            return True
        if all(_differ(each.date, upload.date) for each in both):
            return True
        if not (upload.metadata and all(each.metadata.items() - upload.metadata.items() for each in both)):
            return False
        # An export repeats the patient's numbers among its columns, and a merge changes those.
        ids = aliases.other_ids(self._session, self._corpus.id, upload.case_id)
        return not _differ(sent.case_id, upload.case_id) and set(ids).isdisjoint(sent.metadata.values())


def _differ(stored: str, given: str) -> bool:
    return bool(stored and given and stored != given)


def _copy_ids(upload: Upload) -> list[str]:
    """Returns the ids for keeping both. The second is for equal files of different patients."""
    details = (upload.case_id, upload.type, upload.date, upload.metadata)
    marks = (names.storage_key(repr((upload.document_id, upload.sha256, *more))) for more in ((), details))
    stem, dot, suffix = upload.document_id.rpartition(".")
    if not (stem and suffix.isalnum() and len(suffix) <= 5):
        stem, dot, suffix = upload.document_id, "", ""
    return [f"{stem[: names.MAX_DOCUMENT_ID - 20]}~{mark[:8]}{dot}{suffix}" for mark in marks]


def _deleted_error(document_id: str, tombstone: Tombstone, remedy: str) -> AlreadyExists:
    day = datetime.fromtimestamp(time_of(tombstone.arrival), UTC).date()
    return AlreadyExists(
        f"The document {document_id} was deleted on {day}, and stays deleted. "
        f"To add this file anyway, {remedy}.",
        reason=DOCUMENT_DELETED,
        field="document_id",
    )
