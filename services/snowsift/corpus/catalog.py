"""This module finds corpora and documents in the database, and builds their messages."""

import json
import secrets
import time
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus.orm import CANCELLED, REPLACED, Corpus, Cursor, Document, Revision, Tombstone
from snowsift.documents.containers import versions
from snowsift.documents.containers.messages import Status
from snowsift.errors import AlreadyExists, NotFound
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsResponse
from snowsift.runtime.jobs.following import FOLLOWERS
from snowsift.runtime.rpc import calls, etags, requests
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import insert_missing
from snowsift.v1 import corpus_pb2 as pb
from snowsift.v1.embedding_pb2 import Encoder

ABSENT = "absent"
"""This etag stands for an id that has no document."""
DocumentRow = tuple[Document, Revision | None]
IS_CURRENT = (Revision.document_id == Document.id) & Revision.current
# These queries are built once, since building takes longer than running them.
LIVE_CORPORA = sa.select(Corpus).where(naming.is_live(Corpus.name))
"""This leaves out a corpus that is being deleted, which still has its row."""
IN_FORCE = Document.withdrawal == ""
_CORPUS = LIVE_CORPORA.filter_by(name=sa.bindparam("name"))
_LOCKED_CORPUS = _CORPUS.with_for_update(key_share=True)
_DOCUMENTS = sa.select(Document, Revision).outerjoin(Revision, IS_CURRENT)
_DOCUMENT = _DOCUMENTS.where(
    Document.corpus_id == sa.bindparam("corpus"), Document.sender_id == sa.bindparam("id")
)
_TOMBSTONE = sa.select(Tombstone).filter_by(corpus_id=sa.bindparam("corpus"), key=sa.bindparam("key"))
_STATUSES: dict[int | str, pb.Document.Status.ValueType] = {
    Status.PRELIMINARY: pb.Document.STATUS_PRELIMINARY,
    Status.FINAL: pb.Document.STATUS_FINAL,
    Status.CORRECTED: pb.Document.STATUS_CORRECTED,
    CANCELLED: pb.Document.STATUS_CANCELLED,
    REPLACED: pb.Document.STATUS_REPLACED,
}


def create_corpus(session: Session, name: str, request_id: str, *, exist_ok: bool = False) -> Corpus:
    user, now = calls.current().user, time.time()
    repeat = requests.is_repeat(session, name, request_id)
    row = {"name": name, "position": 0, "creator": user, "create_time": now}
    insert_missing(session, Corpus, [row | {"encoders": ["default"], "index_salt": new_salt()}])
    corpus = get_corpus(session, name)
    if corpus.create_time == now:
        naming.register(session, name)
        session.add_all(
            Cursor(corpus_id=corpus.id, follower=follower, position=0, time=now) for follower in FOLLOWERS
        )
    elif not (repeat or exist_ok):
        raise AlreadyExists(f"The corpus {names.last(name)} already exists.")
    return corpus


def get_corpus(session: Session, name: str, *, lock: bool = False) -> Corpus:
    """Returns the corpus. A lock holds until the transaction ends, so the row is read only once under it."""
    locked: dict[str, Corpus] = session.info.setdefault("locked_corpora", {})
    corpus = locked.get(name) or session.scalar(_LOCKED_CORPUS if lock else _CORPUS, {"name": name})
    if corpus is None:
        raise NotFound(f"There is no corpus {names.last(name)}.")
    if lock:
        locked[name] = corpus
    return corpus


def new_salt() -> str:
    return secrets.token_hex(8)


def index_key(name: str, salt: str) -> str:
    return names.storage_key(name + salt)


def encoders_of(corpus: Corpus) -> list[Encoder]:
    return [Encoder(**fields) for fields in corpus.encoders if isinstance(fields, dict)]


def documents(corpus: Corpus) -> sa.Select[Document, Revision]:
    """Returns a query for each document with its current revision, which is None if it was never read."""
    return _DOCUMENTS.where(Document.corpus_id == corpus.id)


def add_brief_documents(
    session: Session, query: sa.Select[Document, Revision], response: ListStoredDocumentsResponse
) -> None:
    """Adds the query's documents to the response, with only the fields that scoring needs.

    It reads plain columns, since building objects would cost more than scoring the documents does.
    """
    columns = query.with_only_columns(
        *(Document.sender_id, Document.case_id, Document.error, Document.held_out, Document.position),
        *(Revision.key, Revision.occurrence_count, sa.cast(Revision.problems, sa.Text), Document.withdrawal),
    )
    for id_, case, error, held_out, position, key, count, as_json, withdrawal in (
        session.connection().execute(columns).all()
    ):
        document = response.documents.add(revision_key=key, position=position).document
        document.document_id, document.details.case_id = id_, case
        document.error = "" if withdrawal else error
        document.held_out, document.occurrence_count = held_out, count or 0
        if key and as_json != "[]":
            document.page_problems.extend(problems(json.loads(as_json)))
        document.state = _state(error, bool(key), as_json != "[]", withdrawal)


def find_document(
    session: Session, corpus: Corpus, sender_id: str
) -> tuple[Document | None, Revision | None]:
    row = session.execute(_DOCUMENT, {"corpus": corpus.id, "id": sender_id}).first()
    return (row[0], row[1]) if row else (None, None)


def find_tombstone(session: Session, corpus: Corpus, sender_id: str) -> Tombstone | None:
    return session.scalar(_TOMBSTONE, {"corpus": corpus.id, "key": names.storage_key(sender_id)})


def get_document(session: Session, corpus: Corpus, sender_id: str) -> DocumentRow:
    document, revision = find_document(session, corpus, sender_id)
    if document is None:
        raise NotFound(f"The corpus {names.last(corpus.name)} has no document {sender_id}.")
    return document, revision


def last_revision(session: Session, document: Document) -> Revision | None:
    """Returns the current revision, or the one that would be current if the document were not withdrawn."""
    own = sa.select(Revision).filter_by(document_id=document.id)
    return session.scalar(own.order_by(Revision.number.desc()).limit(1))


def versions_of(document: Document) -> list[versions.Version]:
    return [versions.Version(**fields) for fields in document.versions or ()]


def get_revision(session: Session, name: str, number: int) -> tuple[Corpus, Revision]:
    """Returns the corpus and a document's revision by its number. Zero means the current revision."""
    corpus_name, document_id = names.split_document(name)
    corpus = get_corpus(session, corpus_name)
    document, revision = get_document(session, corpus, document_id)
    if number:
        revision = session.scalar(sa.select(Revision).filter_by(document_id=document.id, number=number))
    if revision is None:
        cause = "Its sender has withdrawn it." if document.withdrawal else document.error
        raise NotFound(f"{document_id} has no such revision. {cause}".strip())
    return corpus, revision


def problems(rows: list[Any]) -> list[pb.PageProblem]:
    """Returns the messages for a revision's `problems`."""
    return [pb.PageProblem(page=page, cause=cause, failed=failed) for page, cause, failed in rows]


def _state(
    error: str, has_revision: bool, has_problems: bool, withdrawal: str
) -> pb.Document.State.ValueType:
    if withdrawal:
        return pb.Document.STATE_WITHDRAWN
    if not has_revision:
        return pb.Document.STATE_UNREADABLE if error else pb.Document.STATE_PENDING
    return pb.Document.STATE_PARTLY_READ if error or has_problems else pb.Document.STATE_READ


def corpus_message(session: Session, corpus: Corpus) -> pb.Corpus:
    without_text = Revision.id.is_(None) & IN_FORCE
    totals = documents(corpus).with_only_columns(
        sa.func.count(Document.id),
        sa.func.coalesce(sa.func.sum(Revision.occurrence_count), 0),
        sa.func.count(Document.id).filter(without_text, Document.error != ""),
        sa.func.count(Document.id).filter(without_text, Document.error == ""),
        sa.func.count(Document.id).filter(~IN_FORCE),
    )
    document_count, occurrence_count, unreadable, pending, withdrawn = session.execute(totals).one()
    return pb.Corpus(
        name=corpus.name,
        uid=names.permanent_id(corpus.name),
        etag=etags.of(corpus.name, naming.name_of(session, corpus.name), corpus.position),
        document_count=document_count,
        occurrence_count=int(occurrence_count),
        unreadable_count=unreadable,
        pending_count=pending,
        withdrawn_count=withdrawn,
        encoders=encoders_of(corpus),
        creator=corpus.creator,
        create_time=requests.timestamp(corpus.create_time),
    )


def document_etag(corpus: Corpus, document: Document, revision: Revision | None) -> str:
    """Returns the document's etag, which the first reading of its file does not change."""
    return etags.of(
        corpus.name,
        document.sender_id,
        document.edit_id,
        revision.number if revision else 1,
        (document.case_id, document.type, document.date, sorted(document.free_metadata.items())),
        document.held_out,
        *filter(None, [document.withdrawal]),
    )


def check_etag(
    etag: str, corpus: Corpus, sender_id: str, document: Document | None, revision: Revision | None
) -> None:
    """Refuses a write made from an older view of a document. Call it under the corpus's lock."""
    if document is None:
        etags.check(etag, ABSENT, f"The document {sender_id} has been deleted meanwhile.")
    elif etag:
        current = document_etag(corpus, document, revision)
        etags.check(etag, current, f"The document {sender_id} has been changed meanwhile.")


def get_unchanged_document(session: Session, corpus: Corpus, sender_id: str, etag: str) -> DocumentRow:
    """Gets a document for a write, if it still has the etag that the writer read."""
    if etag:
        check_etag(etag, corpus, sender_id, *find_document(session, corpus, sender_id))
    return get_document(session, corpus, sender_id)


def document_message(corpus: Corpus, document: Document, revision: Revision | None) -> pb.Document:
    message = pb.Document(
        name=names.document(corpus.name, document.sender_id),
        document_id=document.sender_id,
        details=pb.DocumentDetails(
            case_id=document.case_id, type=document.type, date=document.date, metadata=document.free_metadata
        ),
        state=_state(
            document.error, revision is not None, bool(revision and revision.problems), document.withdrawal
        ),
        error="" if document.withdrawal else document.error,
        sender_revision=document.upload["sender_revision"],
        held_out=document.held_out,
        corrected=sorted(document.corrections or ()),
        sent_details=pb.DocumentDetails(**document.sent_details) if document.sent_details else None,
        etag=document_etag(corpus, document, revision),
        updater=document.updater,
        update_time=requests.timestamp(document.update_time),
    )
    if document.withdrawal or document.versions:
        status = document.withdrawal or versions.latest(versions_of(document)).status
        message.sender_status = _STATUSES[status]
    if revision:
        message.MergeFrom(
            pb.Document(
                page_problems=problems(revision.problems),
                revision=revision.number,
                sha256=revision.sha256,
                media_type=revision.media_type,
                page_count=revision.page_count,
                occurrence_count=revision.occurrence_count,
            )
        )
    return message
