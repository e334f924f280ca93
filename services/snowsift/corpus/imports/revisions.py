"""This module applies an upload to its document, in the one transaction that makes it visible."""

import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus import catalog, changes, details, sentences
from snowsift.corpus.orm import Corpus, Document, Occurrence, Revision, RevisionText
from snowsift.corpus.uploads import Upload
from snowsift.corpus_access.reading import SegmentedFile
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.database import Database
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response
from snowsift.v1.corpus_pb2 import PageProblem

_CHANGES = {
    Response.OUTCOME_ADDED: Change.KIND_ADDED,
    Response.OUTCOME_REPLACED: Change.KIND_REPLACED,
    Response.OUTCOME_UPDATED: Change.KIND_UPDATED,
}


@dataclass(frozen=True)
class ParsedRevision:
    key: str
    media_type: str
    file: SegmentedFile


class DocumentUpdate:
    """A DocumentUpdate applies one upload to its document's current row, under the corpus lock."""

    def __init__(self, database: Database, session: Session, upload: Upload) -> None:
        self._database, self._session, self._upload = database, session, upload
        self._corpus = catalog.get_corpus(session, upload.corpus, lock=True)
        self._document, self._revision = catalog.find_document(session, self._corpus, upload.document_id)
        self._is_withdrawn = bool(self._document and self._document.withdrawal)
        if self._document and self._is_withdrawn:
            self._revision = catalog.last_revision(session, self._document)
        self.has_new_revision = self._has_logged = False
        self._previous = Upload(**self._document.upload) if self._document else None

    @property
    def needs_reading(self) -> bool:
        """Returns False if the upload is out of date, or has been read before with no page failing."""
        read_whole = self._revision and not any(failed for _, _, failed in self._revision.problems)
        return not self._is_superseded and not (self._is_current_file and read_whole)

    @property
    def is_pending(self) -> bool:
        """Returns whether this upload is the document's only file, and has not been read."""
        unread = self._document is not None and self._revision is None and not self._document.error
        return unread and self._previous is not None and self._previous.arrival == self._upload.arrival

    def reserve(self) -> None:
        """Lists a new document as pending, so that its case is not taken for fully read meanwhile.

        For a stored document, it notes that another file is on its way.
        """
        if self._is_superseded:
            return
        document, upload = self._document or self._update_document("")[0], self._upload
        if self._previous and self._previous.sha256 != upload.sha256:
            document.edit_id = upload.arrival
            files = {*(document.earlier_files or ()), self._previous.sha256}
            document.earlier_files = sorted(files - {""})

    def skip(self) -> Response:
        """Returns the response for an upload that a newer file has superseded, and changes nothing."""
        return self._response(Response.OUTCOME_SUPERSEDED)

    def apply(self, parsed: ParsedRevision | None = None, error: str = "") -> Response:
        """Stores the document's details, and its new revision or the reason why there is none."""
        if self._is_superseded:
            return self.skip()
        document, changed = self._update_document(error)
        outcome = Response.OUTCOME_UPDATED if changed else Response.OUTCOME_UNCHANGED
        touched: set[str] = set()
        if parsed and self._differs(parsed):
            outcome = Response.OUTCOME_REPLACED if self._revision else Response.OUTCOME_ADDED
            touched = self._add_revision(document, parsed)
        if outcome in _CHANGES:
            kind = _CHANGES[outcome]
            changes.record_document(self._database, self._session, self._corpus, kind, document, touched)
            self._has_logged = True
        return self._response(Response.OUTCOME_SUPERSEDED if self._is_withdrawn else outcome)

    def awaited_position(self) -> int | None:
        """Returns the position that the followers must pass before the import is done, or None."""
        position = self._document.position if self._document else 0
        if self._has_logged:
            return position
        return changes.awaited_position(self._session, self._corpus, position)

    def unused_originals(self) -> set[str]:
        """Returns the keys of this upload's file and the one before, if nothing refers to them any more."""
        unused = {upload.original for upload in (self._upload, self._previous) if upload}
        if self._document and (unused := unused - {self._document.upload["original"]}):
            used = sa.select(Revision.original).filter_by(document_id=self._document.id)
            unused -= set(self._session.scalars(used))
        return unused

    @cached_property
    def _is_superseded(self) -> bool:
        deleted = catalog.find_tombstone(self._session, self._corpus, self._upload.document_id)
        if deleted and (self._upload.arrival < deleted.arrival or self._upload.is_older_than(deleted)):
            return True
        return self._previous is not None and self._upload.is_older_than(self._previous)

    @property
    def _is_current_file(self) -> bool:
        upload, revision = self._upload, self._revision
        read_as = revision and (revision.sha256, revision.keep_all, revision.encoding)
        return read_as == (upload.sha256, upload.keep_all, upload.encoding)

    def _differs(self, parsed: ParsedRevision) -> bool:
        if self._revision is None or not self._is_current_file:
            return True
        stored = self._session.get_one(RevisionText, self._revision.id)
        if (stored.text, self._revision.problems) != (parsed.file.text, _rows(parsed.file.problems)):
            return True
        places = sa.select(Occurrence.start, Occurrence.end, Occurrence.page, Occurrence.section)
        rows = self._session.execute(
            places.filter_by(revision_id=self._revision.id).order_by(Occurrence.index)
        )
        read = ((each.start, each.end, each.page, each.section) for each in parsed.file.sentences)
        return (
            list(map(tuple, rows)) != list(read) or stored.paragraphs != parsed.file.serialized_paragraphs()
        )

    def _update_document(self, error: str) -> tuple[Document, bool]:
        upload = self._upload
        if self._revision and self._is_current_file:
            upload = replace(upload, original=self._revision.original)
        if self._previous:
            # A file without a revision number must not let an old numbered file in again.
            upload = replace(upload, sender_revision=upload.sender_revision or self._previous.sender_revision)
        document = self._document = self._document or new_document(self._corpus, upload)
        sent, previous = details.sent(document), self._previous
        is_resend = previous is not None and previous.sha256 == upload.sha256
        if (
            is_resend
            and sent.case_id
            and upload.case_id
            and details.fits_case(self._session, document, upload.case_id)
        ):
            # It keeps the id under which it first came, to which the undoing of a merge takes it back.
            upload = replace(upload, case_id=sent.case_id)
        given = asdict(details.Details(upload.case_id, upload.type, upload.date, upload.metadata))
        is_newer = previous is not None and upload.sender_revision > previous.sender_revision
        is_whole = is_newer or upload.replaces_details
        given = {} if upload.fingerprint else given
        sent = replace(sent, **{name: value for name, value in given.items() if value or is_whole})
        changed = details.store(self._session, document, sent) or document.error != error
        document.error, document.upload = error, asdict(upload)
        if previous is None:
            self._session.add(document)
            self._session.flush()
        return document, changed

    def _add_revision(self, document: Document, parsed: ParsedRevision) -> set[str]:
        """Returns the ids of the sentences that the document gained or lost."""
        old, occurrences = self._revision, parsed.file.sentences
        old_ids = sentences.ids_in(self._session, Revision.id == old.id) if old else set()
        if old:
            old.current = False
        revision = self._revision = new_revision(self._upload, parsed)
        revision.document_id, revision.original = document.id, document.upload["original"]
        revision.number, revision.current = old.number + 1 if old else 1, not self._is_withdrawn
        self._session.add(revision)
        self._session.flush()
        paragraphs = parsed.file.serialized_paragraphs()
        self._session.add(RevisionText(revision_id=revision.id, text=parsed.file.text, paragraphs=paragraphs))
        ids = sentences.store(self._session, self._corpus, revision, occurrences)
        self.has_new_revision = True
        return set() if self._is_withdrawn else old_ids ^ ids

    def _response(self, outcome: Response.Outcome.ValueType) -> Response:
        if self._document is None:
            return Response(outcome=outcome)
        revision = None if self._is_withdrawn else self._revision
        document = catalog.document_message(self._corpus, self._document, revision)
        return Response(document=document, outcome=outcome)


def new_revision(upload: Upload, parsed: ParsedRevision) -> Revision:
    """Returns a first revision, without the id of its document."""
    return Revision(
        key=parsed.key,
        number=1,
        current=True,
        original=upload.original,
        sha256=upload.sha256,
        keep_all=upload.keep_all,
        encoding=upload.encoding,
        media_type=parsed.media_type,
        page_count=parsed.file.page_count,
        occurrence_count=len(parsed.file.sentences),
        problems=_rows(parsed.file.problems),
        rotations=parsed.file.rotations,
        outline=sentences.serialized_outline(parsed.file.sentences),
        creator=calls.current().user,
        create_time=time.time(),
    )


def new_document(corpus: Corpus, upload: Upload) -> Document:
    return Document(
        corpus_id=corpus.id,
        sender_id=upload.document_id,
        case_id="",
        type="",
        date="",
        free_metadata={},
        upload=asdict(upload),
        error="",
        position=0,
        held_out=upload.held_out,
        edit_id=upload.arrival,
        updater=calls.current().user,
        update_time=time.time(),
    )


def _rows(problems: list[PageProblem]) -> list[list[object]]:
    return [[problem.page, problem.cause, problem.failed] for problem in problems]
