"""Stored scores, and the feed of what promoted models find. No table here holds text."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.common.runtime.database import Table


class Feed(Table):
    """Its row is locked by every write below for its corpus, so cursors commit in order."""

    __tablename__ = "feeds"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    cursor: Mapped[int]


class SeenDocument(Table):
    """The last change followed for a document. Work based on an earlier one is out of date."""

    __tablename__ = "seen_documents"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]


class Scores(Table):
    """A model's score for every sentence of a revision. With the answers, these give its findings."""

    __tablename__ = "scores"
    __table_args__ = (Index(None, "corpus", "document_id"),)

    model: Mapped[str] = mapped_column(primary_key=True)
    revision_key: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]
    document_id: Mapped[str]
    sentence_ids: Mapped[bytes]
    """16 bytes each."""
    values: Mapped[bytes]
    """Little-endian 32-bit floats."""


class StandingModel(Table):
    """The promoted model of a concept, as of a position in the change log."""

    __tablename__ = "standing_models"

    concept: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    model: Mapped[str]
    position: Mapped[int]


class Published(Table):
    """What the feed has said of a document under a concept."""

    __tablename__ = "published_findings"

    concept: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    revision_key: Mapped[str]
    position: Mapped[int]
    prediction: Mapped[bytes]
    """A `snowsift.v1.Prediction`, whose occurrences have only an index."""


class FeedEntry(Table):
    __tablename__ = "feed_entries"
    __table_args__ = (Index(None, "corpus", "document_id"),)

    corpus: Mapped[str] = mapped_column(primary_key=True)
    cursor: Mapped[int] = mapped_column(primary_key=True)
    document_id: Mapped[str]
    revision_key: Mapped[str]
    change: Mapped[bytes]
    """A `snowsift.v1.FindingChange`, whose occurrence has only an index."""
