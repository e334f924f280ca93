"""This module obeys a sender's status: it admits a message, and records what that says of its document.

Every version is kept with the document, and its state follows from them all. So their order does not matter.
"""

from dataclasses import asdict, replace

from sqlalchemy.orm import Session

from snowsift.corpus import catalog, changes, details, links, sentences, uploads
from snowsift.corpus.details import Details
from snowsift.corpus.imports import revisions
from snowsift.corpus.imports.admission import AdmittedUpload, DocumentHistory
from snowsift.corpus.orm import CANCELLED, REPLACED, Corpus, Document, Revision
from snowsift.corpus.uploads import Upload
from snowsift.documents.containers import versions
from snowsift.documents.containers.messages import Status
from snowsift.documents.containers.versions import Version
from snowsift.errors import Aborted, AlreadyExists
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.presentation.outcomes import DOCUMENT_DELETED, DOCUMENT_EXISTS
from snowsift.runtime.storage.database import Database
from snowsift.v1.corpus_pb2 import ImportDocumentRequest
from snowsift.v1.corpus_pb2 import ImportDocumentResponse as Response

_CHOICE = "Keep both (--keep-both), or replace it (--replace)."


class NeedsStoredFile(Aborted):
    """The message and the stored file each have only a part of the text, and must be sent as one."""

    def __init__(self, stored: Upload) -> None:
        super().__init__("The document's stored file is missing or has changed. Send its messages again.")
        self.stored = stored


def admit(
    session: Session, upload: Upload, request: ImportDocumentRequest, version: Version, base: str
) -> AdmittedUpload:
    """Locks the corpus, and finds the message's document. Raises AlreadyExists or Aborted.

    `base` is the hash of the stored file that the upload has been joined with, if any. The upload is outdated
    if its file need not be read.
    """
    corpus = catalog.get_corpus(session, upload.corpus, lock=True)
    is_doubtful = version.has_bare_patient and upload.case_id == version.patient and not request.keep_both
    if is_doubtful and links.may_join_two_people(session, corpus, version):
        remedy = "If it is one person, keep both (--keep-both)."
        raise AlreadyExists(f"{versions.TWO_PEOPLE.format(version.patient)} {remedy}", reason=DOCUMENT_EXISTS)
    history = _find_history(session, corpus, upload, request, version)
    # A message's own patient does not move a document that has a case.
    if upload.case_id != version.patient or not (history.document and history.document.case_id):
        history.check_case(upload.case_id, request.replace)
    known = catalog.versions_of(history.document) if history.document else []
    version = versions.in_context(version, known)
    is_new = all(each.key != version.key for each in known)
    if is_new and not (request.keep_both or request.replace):
        _check_parents(session, corpus, version)
    upload = history.as_newest(uploads.with_id(upload, history.document_id))
    upload = replace(upload, fingerprint=version.fingerprint, sender_revision=0)
    read = versions.to_read(versions.with_version(known, version))
    is_wanted = bool(read) and read[-1].fingerprint == version.fingerprint
    needs_reading = (is_wanted and _is_unread(history, upload, is_new)) or (is_new and version in read[:-1])
    if needs_reading and len(read) > 1 and history.newest and history.newest.fingerprint:
        if history.newest.sha256 != base:
            raise NeedsStoredFile(history.newest)
        upload = replace(upload, fingerprint=read[-1].fingerprint)
    return AdmittedUpload(upload, not needs_reading, history.originals(upload.sha256), version)


def _find_history(
    session: Session, corpus: Corpus, upload: Upload, request: ImportDocumentRequest, version: Version
) -> DocumentHistory:
    """Returns the history of the id under which the message's document is stored, or is to be stored."""
    own = DocumentHistory(session, corpus, upload.document_id)
    catalog.check_etag(request.etag, corpus, upload.document_id, own.document, own.revision)
    refusal = _refusal(session, own, upload, request, version)
    if own.document and not refusal and version.patient:
        return own
    forms = links.under_aliases(session, corpus.id, version)
    same = [
        document.sender_id
        for document in links.named(session, corpus, version.names)
        if document.versions
        and all(any(map(each.is_of_same_document, forms)) for each in catalog.versions_of(document))
    ]
    if version.withdraws and len(same) > 1:
        if version.sender and version.patient and not refusal:
            return own  # It cancels an order, and so each of that order's tests.
        raise AlreadyExists(
            f"The withdrawal of {version.id} fits several documents, such as {same[0]} and {same[1]}. "
            "Send it with the document's whole id and its patient, or delete the document.",
            reason=DOCUMENT_EXISTS,
        )
    if same and own.document is None and own.tombstone is None:
        own = DocumentHistory(session, corpus, same[0])
        refusal = _refusal(session, own, upload, request, version)
    if refusal is None:
        return own
    ids = (id_ for each in forms for id_ in links.copy_ids(own.document_id, each))
    copies = [DocumentHistory(session, corpus, id_) for id_ in ids]
    may_add = own.document and (request.keep_both or _is_namesake(session, own.document, upload, version))
    for copy in sorted(copies, key=lambda copy: copy.document is None):
        objection = _refusal(session, copy, upload, request, version)
        if objection and copy.document is None:
            raise objection
        if not objection and (copy.document or may_add):
            return copy
    raise refusal


def _is_namesake(session: Session, document: Document, upload: Upload, version: Version) -> bool:
    """Returns whether a message is an original of another patient, sender or type that only shares the id.

    A later version, or the same text, may instead be that document after it was moved to another patient.
    """
    known = catalog.versions_of(document)
    is_original = version.has_text and not version.is_edit and version.status <= Status.FINAL
    is_other_text = bool(known) and all(
        each.fingerprint != version.fingerprint and version.number <= max(1, each.number) for each in known
    )
    is_other_type = len({details.sent(document).type, upload.type} - {""}) > 1
    return (
        is_original and is_other_text and (is_other_type or not links.has_origin(session, document, version))
    )


def _refusal(
    session: Session,
    history: DocumentHistory,
    upload: Upload,
    request: ImportDocumentRequest,
    version: Version,
) -> AlreadyExists | None:
    """Returns the error for a message that may not use this id. It never names the other patient."""
    document, name = history.document, history.document_id
    if document is None:
        if history.tombstone and not request.replace:
            remedy = "To add this file anyway, ask to replace it (--replace)."
            message = f"The document {name} was deleted, and stays deleted. {remedy}"
            return AlreadyExists(message, reason=DOCUMENT_DELETED)
        return None
    known = catalog.versions_of(document)
    has_case = bool(document.case_id or details.sent(document).case_id)
    is_other_case = has_case and not details.fits_case(session, document, upload.case_id)
    if not links.has_origin(session, document, version) and (known or is_other_case):
        return _other_patient(f"The corpus's document {name} is", "or delete that one first")
    if request.replace:
        return None
    if upload.case_id != version.patient and is_other_case:
        difference = "another case"
    elif any(map(version.contradicts, known)) and all(each.key != version.key for each in known):
        difference = "other content, with nothing to say which is later"
    elif version.withdraws and details.fits_case(session, document, version.patient):
        return None
    elif not known and not history.originals(upload.sha256) and (history.revision or not document.error):
        difference = "other content"
    else:
        return None
    message = f"The corpus already has a document {name}, and this one has {difference}. {_CHOICE}"
    return AlreadyExists(message, reason=DOCUMENT_EXISTS)


def _check_parents(session: Session, corpus: Corpus, version: Version) -> None:
    for parent_id in version.replaces:
        is_taken = catalog.find_document(session, corpus, parent_id)[0] is not None
        if is_taken and not links.parent(session, corpus, parent_id, version):
            raise _other_patient(f"The message replaces {parent_id}, which is", "and that one stays in use")


def _other_patient(subject: str, remedy: str) -> AlreadyExists:
    return AlreadyExists(
        f"{subject} another patient's or another sender's. Keep both (--keep-both), {remedy}.",
        reason=DOCUMENT_EXISTS,
    )


def _is_unread(history: DocumentHistory, upload: Upload, is_new: bool) -> bool:
    """Returns whether the corpus lacks a reading of this text."""
    newest, revision = history.newest, history.revision
    if newest is None or not newest.sha256 or history.document is None:
        return True
    if newest.fingerprint != upload.fingerprint:
        # A resend does not undo a better copy that a user has put in its place.
        return is_new or bool(newest.fingerprint)
    has_failed = newest.sha256 == upload.sha256 and revision and any(row[2] for row in revision.problems)
    has_failed = bool(has_failed or history.document.error) and not history.is_being_replaced
    return has_failed or upload.keep_all > newest.keep_all


class StatusUpdate:
    """A StatusUpdate applies one admitted message to its document and to those that it is linked with."""

    def __init__(self, database: Database, session: Session, admitted: AdmittedUpload) -> None:
        assert admitted.version
        self._database, self._session, self._version = database, session, admitted.version
        self._upload, self._is_read = admitted.upload, not admitted.is_outdated
        self._corpus = catalog.get_corpus(session, admitted.upload.corpus, lock=True)

    def apply(self) -> Response:
        """Stores the status, the details and the links. The response holds if the file is not read."""
        session, corpus, upload, version = self._session, self._corpus, self._upload, self._version
        stored, _ = catalog.find_document(session, corpus, upload.document_id)
        unread = replace(upload, sha256="", fingerprint="")
        document = stored or revisions.new_document(corpus, upload if self._is_read else unread)
        before, was_withdrawn = catalog.versions_of(document), bool(document.withdrawal)
        known = versions.with_version(before, version)
        own, last = next(each for each in known if each.key == version.key), versions.latest(known)
        document.versions = [asdict(each) for each in known]
        is_changed = self._describe(document, is_last=own is last and own.sent == version.sent)
        is_changed = is_changed or (own is last and len(known) > len(before))
        session.add(document)
        session.flush()
        links.store(session, document, version)
        self._obey(document)
        if stored and is_changed and was_withdrawn == bool(document.withdrawal):
            changes.record_document(self._database, session, corpus, Change.KIND_UPDATED, document)
        if version.withdraws and document.withdrawal and not was_withdrawn:
            outcome = Response.OUTCOME_WITHDRAWN
        elif (document.withdrawal and not version.withdraws) or own not in (last, *versions.to_read(known)):
            outcome = Response.OUTCOME_SUPERSEDED
        else:
            outcome = Response.OUTCOME_UPDATED if is_changed else Response.OUTCOME_UNCHANGED
        row = catalog.get_document(session, corpus, upload.document_id)
        return Response(document=catalog.document_message(corpus, *row), outcome=outcome)

    def _describe(self, document: Document, is_last: bool) -> bool:
        """Takes the last version's details, and missing ones from any other. Returns whether any is new."""
        upload, version, sent = self._upload, self._version, details.sent(document)
        case, known = sent.case_id, catalog.versions_of(document)
        # After a merge or a correction, a sender's last word can name another patient than its first.
        is_moved = any(each.patient == case and not each.has_same_origin(version) for each in known)
        # A case that a user gave stays through the sender's later messages.
        is_given = upload.case_id != version.patient and not details.fits_case(
            self._session, document, upload.case_id
        )
        if upload.case_id and (is_given or not case or (is_moved and is_last and version in known)):
            case = upload.case_id
        is_named = version.patient in ("", case) or is_moved
        given = upload.metadata | ({} if is_named else {"patient": version.patient})
        if is_last:
            now = Details(case, upload.type or sent.type, upload.date or sent.date, sent.metadata | given)
        else:
            now = Details(case, sent.type or upload.type, sent.date or upload.date, given | sent.metadata)
        return details.store(self._session, document, now)

    def _obey(self, document: Document) -> None:
        session, corpus, version = self._session, self._corpus, self._version
        named = links.named(session, corpus, [version.id]) if version.withdraws else []
        own = [document, *(each for each in named if each.versions and each is not document)]
        named_by = links.children(session, corpus, set().union(*map(links.names_of, own))).values()
        children = [each for some in named_by for each in some if each is not document]
        is_replaced = any(
            not version.names.isdisjoint(each.replaces) and links.has_origin(session, document, each)
            for child in children
            for each in catalog.versions_of(child)
        )
        for each in (*own, *children):
            is_final = each.withdrawal == REPLACED or (is_replaced and each is document)
            withdrawal = REPLACED if is_final else CANCELLED if self._is_cancelled(each) else ""
            set_withdrawal(self._database, session, corpus, each, withdrawal)
        for parent_id in version.replaces:
            if (parent := links.parent(session, corpus, parent_id, version)) and parent is not document:
                set_withdrawal(self._database, session, corpus, parent, REPLACED)

    def _is_cancelled(self, document: Document) -> bool:
        last = versions.latest(catalog.versions_of(document))
        parent = last.goes_with_parent and links.parent(self._session, self._corpus, last.addendum_to, last)
        above = catalog.versions_of(parent) if parent else []
        return self._has_cancellation(last) or (
            bool(above) and self._has_cancellation(versions.latest(above))
        )

    def _has_cancellation(self, last: Version) -> bool:
        """Returns whether a document's last status withdraws it, or its order was cancelled."""
        others = links.named(self._session, self._corpus, last.names) if last.parts else []
        known = (each for other in others for each in catalog.versions_of(other))
        return last.withdraws or any(each.cancels_order_of(last) for each in known)


def set_withdrawal(
    database: Database, session: Session, corpus: Corpus, document: Document, withdrawal: str
) -> None:
    """Withdraws a document, or puts it back in use. Without a current revision, it counts nowhere."""
    is_turned, document.withdrawal = bool(withdrawal) != bool(document.withdrawal), withdrawal
    if is_turned:
        ids: set[str] = set()
        if revision := catalog.last_revision(session, document):
            revision.current, ids = not withdrawal, sentences.ids_in(session, Revision.id == revision.id)
        changes.record_document(database, session, corpus, Change.KIND_REPLACED, document, ids)
