"""These tables hold the verdicts on cases, and each concept's random sample. None holds a document's text.

Every write holds the corpus's feed lock, as the writes of the cases' rows do.
"""

from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.storage.database import Table


class CaseVerdict(Table):
    """A CaseVerdict is on a case's documents as they were. `validity.stands` says how long it holds."""

    __tablename__ = "case_verdicts"
    __table_args__ = (
        UniqueConstraint("concept", "request_id"),
        Index(None, "concept", "contents"),
        Index(None, "concept", "case_id", "document_id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    """Ids sort by time."""
    concept: Mapped[str]
    case_id: Mapped[str]
    document_id: Mapped[str]
    contents: Mapped[str]
    verdict: Mapped[int]
    """This is a `snowsift.v1.Verdict`."""
    is_last: Mapped[bool]
    """This is true of the last verdict on these contents that is not undone."""
    drawn: Mapped[bool]
    opened: Mapped[bool]
    passages: Mapped[list[Any]]
    """Each passage that got an answer is a revision's key and an index."""
    reviewer: Mapped[str]
    definition_version: Mapped[int]
    create_time: Mapped[float]
    request_id: Mapped[str | None]
    undo_id: Mapped[str | None]
    """The request that took the verdict back had this id."""


class VerdictDocument(Table):
    """A row names a document that a verdict covered, whose deletion takes the verdict away."""

    __tablename__ = "case_verdict_documents"

    verdict_id: Mapped[str] = mapped_column(
        ForeignKey("case_verdicts.id", ondelete="CASCADE"), primary_key=True
    )
    document_id: Mapped[str] = mapped_column(primary_key=True, index=True)


class Sample(Table):
    """A Sample is a concept's random sample of cases."""

    __tablename__ = "case_samples"

    id: Mapped[int] = mapped_column(primary_key=True)
    concept: Mapped[str] = mapped_column(unique=True)
    model: Mapped[str]
    """The sample was laid out by this model."""


class FrameEntry(Table):
    """A FrameEntry holds what was known of a case before it could be drawn, which no later model changes."""

    __tablename__ = "case_frames"

    sample_id: Mapped[int] = mapped_column(
        ForeignKey("case_samples.id", ondelete="CASCADE"), primary_key=True
    )
    row_id: Mapped[int] = mapped_column(
        ForeignKey("case_rows.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    contents: Mapped[str]
    probability: Mapped[float]
    stratum: Mapped[int]
    random_number: Mapped[float]
    entry_time: Mapped[float]


class CaseClaim(Table):
    """A CaseClaim keeps a case for the reviewer who was asked about it."""

    __tablename__ = "case_claims"

    concept: Mapped[str] = mapped_column(primary_key=True)
    row_id: Mapped[int] = mapped_column(
        ForeignKey("case_rows.id", ondelete="CASCADE"), primary_key=True, index=True
    )
    reviewer: Mapped[str]
    """This is the key of the reviewer's name."""
    drawn: Mapped[bool]
    time: Mapped[float]
