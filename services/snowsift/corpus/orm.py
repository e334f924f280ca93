"""This module defines the tables of corpora, documents, cases, sentences, the change log and intake."""

from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table

CANCELLED, REPLACED = "cancelled", "replaced"


class Corpus(Table):
    """Every change to a corpus locks its row, which puts the changes in one order."""

    __tablename__ = "corpora"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    position: Mapped[int]
    """This is the position of the corpus's last change."""
    encoders: Mapped[list[Any]] = mapped_column(server_default='["transformer"]')
    """This has the fields of each `Encoder`, its own first. Until first use, it has only that one's kind."""
    index_salt: Mapped[str] = mapped_column(server_default="")
    """This goes into the name of the search index, so that two installations can share a search server."""
    creator: Mapped[str]
    create_time: Mapped[float]


class Document(Table):
    __tablename__ = "documents"
    __table_args__ = (
        UniqueConstraint("corpus_id", "sender_id"),
        Index(None, "corpus_id", "case_id", "sender_id"),
        Index(None, "corpus_id", "type", "sender_id"),
        Index(None, "corpus_id", "date", "sender_id"),
        Index(None, "corpus_id", "update_time", "sender_id"),
        # Through this one, a search reads the rows in the order in which they lie on disk.
        Index(None, "corpus_id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"))
    sender_id: Mapped[str]
    case_id: Mapped[str]
    type: Mapped[str]
    date: Mapped[str]
    free_metadata: Mapped[dict[str, Any]]
    sent_details: Mapped[dict[str, Any] | None]
    """This holds the four details above as the sender gave them, where they differ. See `details`."""
    corrections: Mapped[dict[str, Any] | None]
    search_text: Mapped[str] = mapped_column(server_default="")
    """This holds the id and the details, folded, since neither database folds letters beyond ASCII."""
    upload: Mapped[dict[str, Any]]
    """This is the `uploads.Upload` of the newest file, whether or not it could be read."""
    error: Mapped[str]
    """This says why that file could not be read."""
    held_out: Mapped[bool] = mapped_column(default=False)
    edit_id: Mapped[str] = mapped_column(default="", server_default="")
    """This changes when another file is accepted, so that the etag changes before that file is read."""
    earlier_files: Mapped[list[Any] | None]
    """This lists the SHA-256 of each replaced file, since one that was never read has no revision."""
    versions: Mapped[list[Any] | None]
    """This has a `versions.Version` for each message about the document, in the order of their arrival."""
    withdrawal: Mapped[str] = mapped_column(default="", server_default="")
    """This is CANCELLED or REPLACED while the document is withdrawn. No revision is then current."""
    position: Mapped[int]
    """This is the position of the document's last change."""
    updater: Mapped[str]
    update_time: Mapped[float]


class DocumentLink(Table):
    """A DocumentLink finds a replacement or an addendum by its parent, which may not have arrived."""

    __tablename__ = "document_links"
    __table_args__ = (Index(None, "corpus_id", "parent"),)

    document_id: Mapped[int] = mapped_column(ForeignKey("documents.id", ondelete="CASCADE"), primary_key=True)
    parent: Mapped[str] = mapped_column(primary_key=True)
    corpus_id: Mapped[int]


class Tombstone(Table):
    """A Tombstone records a deleted document, so that an older file does not bring it back."""

    __tablename__ = "tombstones"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """This is a hash of the sender's id."""
    sender_revision: Mapped[int]
    arrival: Mapped[str]
    with_case: Mapped[bool] = mapped_column(default=False, server_default=false())
    """A document that went with its case does not come back with a higher revision."""


class CaseDetails(Table):
    """CaseDetails holds what was set under one id, which may since have become an alias.

    A case needs no row here. Its documents are enough to make it exist.
    """

    __tablename__ = "case_details"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"), primary_key=True)
    case_id: Mapped[str] = mapped_column(primary_key=True)
    entries: Mapped[dict[str, Any]]
    """This maps each field, and `date`, to its value and the log's position when that was set."""


class CaseAlias(Authorship, Table):
    """A CaseAlias records a merge. The aliases of a case form a tree, from which an undo cuts a branch."""

    __tablename__ = "case_aliases"
    __table_args__ = (Index(None, "corpus_id", "case_id"),)

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"), primary_key=True)
    alias: Mapped[str] = mapped_column(primary_key=True)
    merged_into: Mapped[str]
    case_id: Mapped[str]
    """This is the root of the tree."""
    position: Mapped[int]


class CaseTombstone(Table):
    """A CaseTombstone records a deleted case or alias, so that a late file does not bring it back."""

    __tablename__ = "case_tombstones"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """This is a hash of the id."""


class Revision(Table):
    """A Revision is one version of a document. It is kept when replaced, because answers point into it."""

    __tablename__ = "revisions"
    __table_args__ = (UniqueConstraint("document_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    """This names the revision to other services. Unlike an id or a number, it is never used again."""
    document_id: Mapped[int] = mapped_column(ForeignKey("documents.id", ondelete="CASCADE"))
    number: Mapped[int]
    current: Mapped[bool]
    original: Mapped[str]
    """This is the file's key in the blob store."""
    sha256: Mapped[str]
    keep_all: Mapped[bool]
    encoding: Mapped[str] = mapped_column(server_default="")
    media_type: Mapped[str]
    page_count: Mapped[int]
    occurrence_count: Mapped[int]
    problems: Mapped[list[Any]]
    """This holds [page, cause, failed] for each `PageProblem`."""
    rotations: Mapped[dict[str, Any]]
    """This maps each rotated page to its rotation in degrees. Boxes lie on the rotated page.

    It also lists every page of an embedded PDF or image, since those can be drawn.
    """
    outline: Mapped[bytes | None] = mapped_column(deferred=True)
    """This is a `snowsift.internal.v1.Outline`, or None if no sentence has a section."""
    creator: Mapped[str]
    create_time: Mapped[float]


class RevisionText(Table):
    """A RevisionText holds the large parts of a revision, so that listing documents does not read them."""

    __tablename__ = "revision_texts"

    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id", ondelete="CASCADE"), primary_key=True)
    text: Mapped[str]
    paragraphs: Mapped[bytes]
    """This is a `snowsift.v1.SegmentResponse` that holds only the paragraphs, the dropped ones too."""


class Sentence(Table):
    __tablename__ = "sentences"
    __table_args__ = (Index(None, "corpus_id", "copy_key"),)

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
    """The text is normalized."""
    first_revision_key: Mapped[str]
    """This names the revision whose shard may hold the sentence's vector."""
    copy_key: Mapped[int] = mapped_column(server_default="0")
    """Near-copies have the same key."""


class Occurrence(Table):
    __tablename__ = "occurrences"
    __table_args__ = (UniqueConstraint("revision_id", "index"), Index(None, "corpus_id", "sentence_id", "id"))

    id: Mapped[int] = mapped_column(primary_key=True)
    revision_id: Mapped[int] = mapped_column(ForeignKey("revisions.id", ondelete="CASCADE"))
    index: Mapped[int]
    corpus_id: Mapped[int]
    sentence_id: Mapped[str]
    start: Mapped[int]
    end: Mapped[int]
    page: Mapped[int]
    regions: Mapped[bytes]
    """This is a `snowsift.v1.Occurrence` that holds only the regions."""
    text: Mapped[str | None]
    """This is set only where the text differs from the normalized sentence."""
    section: Mapped[str] = mapped_column(server_default="")


class Change(Table):
    __tablename__ = "changes"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[str]
    subject: Mapped[str]
    other_case: Mapped[str] = mapped_column(server_default="")
    sentence_ids: Mapped[bytes]
    """This is emptied once every follower has passed the change."""
    user: Mapped[str]
    time: Mapped[float]


class Cursor(Table):
    __tablename__ = "change_cursors"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"), primary_key=True)
    follower: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    time: Mapped[float]
    problem: Mapped[str | None]
    """The problem is why the follower last failed to move on from here."""


class ImportProblem(Table):
    """An ImportProblem is a refused archive or table, or an import that has not sent all its files."""

    __tablename__ = "import_problems"

    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    problem: Mapped[bytes]
    """This is a `snowsift.v1.ImportProblem` without its name."""


class Receipt(Table):
    """A Receipt records that a file from an inbox is safely stored.

    It outlives the document, so that a late resend adds nothing.
    """

    __tablename__ = "receipts"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    sender_revision: Mapped[int] = mapped_column(primary_key=True)
    inbox: Mapped[str]
    job_id: Mapped[str] = mapped_column(index=True)
    sha256: Mapped[str] = mapped_column(server_default="")
    time: Mapped[float]


class ParkedMessage(Table):
    """A ParkedMessage records a refused message. Its body is not kept, since it could hold anything."""

    __tablename__ = "parked_messages"

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    """All resends of one message have the same key."""
    message_id: Mapped[str]
    inbox: Mapped[str]
    corpus: Mapped[str]
    document_id: Mapped[str]
    cause: Mapped[str]
    time: Mapped[float]
