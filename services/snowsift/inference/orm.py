"""These tables hold stored scores, and the feed of what promoted models find. None holds text."""

from sqlalchemy import Index
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.storage.database import Table


class Feed(Table):
    """A Feed is a corpus's cursor. Every write below locks its row, so that cursors commit in order."""

    __tablename__ = "feeds"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    cursor: Mapped[int]
    promotion_position: Mapped[int]
    """The last promotion that was followed has this position in the change log."""
    case_position: Mapped[int] = mapped_column(server_default="0")
    """The last change to a case that was followed has this position."""
    trimmed_to: Mapped[int] = mapped_column(server_default="0")
    """The retention may have removed entries before this cursor."""


class FeedGap(Table):
    """A FeedGap records a restore from a backup. No feed gives out a cursor up to this one again."""

    __tablename__ = "feed_gaps"

    last_cursor: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)


class SeenDocument(Table):
    """A SeenDocument is the last change followed for a document.

    Work based on an earlier one is out of date.
    """

    __tablename__ = "seen_documents"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]


class Scores(Table):
    """A row holds a model's score for every sentence of a revision.

    With the answers, these give its findings.
    """

    __tablename__ = "scores"
    __table_args__ = (Index(None, "corpus", "document_id"),)

    model: Mapped[str] = mapped_column(primary_key=True)
    revision_key: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]
    document_id: Mapped[str]
    sentence_ids: Mapped[bytes]
    """Each id takes 16 bytes."""
    values: Mapped[bytes]
    """The values are little-endian 32-bit floats."""


class PromotedModel(Table):
    """A row names a concept's promoted model, as far as the change log has been followed."""

    __tablename__ = "standing_models"

    concept: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    model: Mapped[str]


class FeedLabels(Table):
    """A row holds the labels that a concept's findings are published under."""

    __tablename__ = "feed_labels"

    concept: Mapped[str] = mapped_column(primary_key=True)
    stamp: Mapped[str]
    """The stamp is drawn anew for each write."""
    version: Mapped[str]
    labels: Mapped[bytes]
    """The labels are a `GetLabelsResponse` with only the verdicts."""


class StaleDocument(Table):
    """A StaleDocument is one whose published findings may not agree with the labels."""

    __tablename__ = "stale_documents"

    concept: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    stamp: Mapped[str]
    """The stamp is drawn anew for each write, so that work which began earlier does not remove the row."""


class Published(Table):
    """A row holds what the feed has said of a document under a concept."""

    __tablename__ = "published_findings"
    __table_args__ = (Index(None, "concept", "unscored"),)

    concept: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    revision_key: Mapped[str]
    position: Mapped[int]
    prediction: Mapped[bytes]
    """This is a `snowsift.v1.Prediction`, whose occurrences have only an index."""
    unscored: Mapped[bool]
    """This is true if the model could not score the document, which is then tried again."""


class FeedEntry(Table):
    __tablename__ = "feed_entries"
    __table_args__ = (Index(None, "corpus", "document_id"),)

    corpus: Mapped[str] = mapped_column(primary_key=True)
    cursor: Mapped[int] = mapped_column(primary_key=True)
    document_id: Mapped[str]
    revision_key: Mapped[str]
    change: Mapped[bytes]
    """This is a `snowsift.v1.FindingChange`, whose occurrence has only an index."""
    case_id: Mapped[str | None]
    other_case_id: Mapped[str | None]
    """Only an entry about a case has these two, and its `document_id` is empty."""
