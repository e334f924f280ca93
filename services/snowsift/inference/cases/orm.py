"""These tables hold each case, and what the models in use say of it. None holds a sentence's text.

They are filled when a corpus's table is first asked for. Every write holds the corpus's feed lock.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, Session, mapped_column

from snowsift.runtime.storage.database import TEXT, Table
from snowsift.runtime.storage.matching import json_pairs
from snowsift.v1 import inference_pb2 as pb

WAITING = pb.STATUS_UNSPECIFIED
"""A result with this status has yet to be worked out, and its other values mean nothing."""
FOUND = (pb.STATUS_CONFIRMED, pb.STATUS_FLAGGED)
CURRENT = pb.FindingChange.CAUSE_UNSPECIFIED
_HAS_VERDICT = sa.text("verdict IS NOT NULL")


class CaseTableState(Table):
    """A row says how far a corpus's rows have followed its documents."""

    __tablename__ = "case_tables"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    """The change log has been followed up to this position."""
    filled_to: Mapped[str | None]
    """The first filling goes on after the document with this id. It is None once that has ended."""
    refused: Mapped[dict[str, Any]]
    """This maps each case that lacks documents, which were refused or are still being read, to the cause."""


class CaseRow(Table):
    """A CaseRow is a case that has or lacks a document. A document without a case is a case of its own."""

    __tablename__ = "case_rows"
    __table_args__ = (UniqueConstraint("corpus", "case_id", "document_id"), Index(None, "contents"))

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    """With an index of its own, SQLite reads a corpus's rows in their stored order, which is much quicker."""
    case_id: Mapped[str]
    document_id: Mapped[str]
    """Only a document without a case has its id here, and then `case_id` is empty."""
    date: Mapped[str]
    """The date is YYYY-MM-DD, YYYY-MM, YYYY or empty."""
    document_count: Mapped[int]
    unread: Mapped[str]
    """This says what could not be read. It is empty for a case that was read whole."""
    contents: Mapped[str]
    """This hash changes when the case gains or loses a document, or one gets another revision."""
    position: Mapped[int]
    """The date and the fields were read at this position of the change log."""
    fields: Mapped[dict[str, Any]]
    search_text: Mapped[str]
    """This is the id and the fields' values, without letter case."""


YEAR = sa.func.substr(CaseRow.date, sa.literal_column("1"), sa.literal_column("4"), type_=TEXT)


def field_value(session: Session, name: str) -> sa.ColumnElement[str]:
    """Returns the value of a CaseRow's field, which is empty where it has none."""
    pairs = json_pairs(session, CaseRow.fields)
    value = sa.select(pairs.c.value).where(pairs.c.key == name).correlate(CaseRow).scalar_subquery()
    return sa.func.coalesce(value, sa.literal_column("''"), type_=TEXT)


class CaseDocument(Table):
    """A CaseDocument is a document in force, as far as the change log has been followed."""

    __tablename__ = "case_documents"
    __table_args__ = (Index(None, "corpus", "position"),)

    corpus: Mapped[str] = mapped_column(primary_key=True)
    document_id: Mapped[str] = mapped_column(primary_key=True)
    row_id: Mapped[int] = mapped_column(ForeignKey("case_rows.id", ondelete="CASCADE"), index=True)
    revision_key: Mapped[str]
    unread: Mapped[str]
    position: Mapped[int]
    """The document was read at this position of the change log."""


class CaseColumn(Table):
    """A CaseColumn is a concept that has a model in use. It has a CaseResult for every CaseRow."""

    __tablename__ = "case_columns"

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    concept: Mapped[str] = mapped_column(unique=True)
    model: Mapped[str]
    problem: Mapped[str]
    """This says why the model could not score the waiting results when that was last tried."""
    labels_version: Mapped[str]
    labels: Mapped[bytes] = mapped_column(deferred=True)
    """The results agree with this `GetLabelsResponse`, which has only the verdicts."""


class CaseResult(Table):
    __tablename__ = "case_results"
    __table_args__ = (
        Index(None, "column_id", "shown", "row_id"),
        Index(None, "row_id"),
        Index(None, "column_id", "verdict", sqlite_where=_HAS_VERDICT, postgresql_where=_HAS_VERDICT),
    )

    column_id: Mapped[int] = mapped_column(
        ForeignKey("case_columns.id", ondelete="CASCADE"), primary_key=True
    )
    row_id: Mapped[int] = mapped_column(ForeignKey("case_rows.id", ondelete="CASCADE"), primary_key=True)
    status: Mapped[int]
    """This `snowsift.v1.Status` takes in the answers on passages, and not the verdict on the case."""
    verdict: Mapped[bool | None]
    """This copies the verdict that stands, so that the table's queries need no join for it."""
    shown: Mapped[int]
    """This is the status with that verdict taken in."""
    probability: Mapped[float]
    """This is the model's probability, from the passages that were not answered no."""
    call: Mapped[bool]
    """This is the model's call on those passages."""
    finding_count: Mapped[int]
    stamp: Mapped[str]
    """The stamp is drawn anew when the result starts to wait, so that work which began earlier is dropped."""
    passages: Mapped[bytes]
    """These are the places of a confirmed or flagged case's best passages."""


class StoredTable(Table):
    """A StoredTable is a curated table that has a model. It has a StoredRow for each document or case."""

    __tablename__ = "filled_tables"

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    name: Mapped[str] = mapped_column(unique=True)
    by_case: Mapped[bool]
    basis: Mapped[str]
    """This hash changes with the model, its promotion and the table's etag, and then every row waits."""
    curated_version: Mapped[int]
    """The rows have followed the table's own rows and its corrections up to this version."""


class StoredRow(Table):
    __tablename__ = "filled_rows"
    __table_args__ = (
        UniqueConstraint("table_id", "case_id", "document_id"),
        Index(None, "table_id", "cause"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    table_id: Mapped[int] = mapped_column(ForeignKey("filled_tables.id", ondelete="CASCADE"))
    case_id: Mapped[str]
    document_id: Mapped[str]
    """A document's row has only its id here, and then `case_id` is empty."""
    cause: Mapped[int]
    """This `FindingChange.Cause` says why the row waits to be filled. It is CURRENT once that is done."""
    stamp: Mapped[str]
    """The stamp is drawn anew when the row starts to wait, so that work which began earlier is dropped."""
    case_row_id: Mapped[int] = mapped_column(index=True, default=0)
    """This is its case's CaseRow. While the row waits, that may be gone."""
    model: Mapped[str] = mapped_column(default="")
    contents: Mapped[str] = mapped_column(default="")
    """This is a hash of all that `own` depends on."""
    revisions: Mapped[dict[str, Any]] = mapped_column(default={})
    """This maps the documents' ids to the keys of the revisions that were read."""
    own: Mapped[bytes] = mapped_column(default=b"")
    shown: Mapped[bytes] = mapped_column(default=b"")
    """These are a `snowsift.v1.FilledRow` with the model's own cells, and the one that users see.

    Their passages have only a document's id and an index.
    """
    is_published: Mapped[bool] = mapped_column(default=False)


class StoredCell(Table):
    """A StoredCell repeats what a cell of `StoredRow.shown` is sorted, counted and filtered by."""

    __tablename__ = "filled_cells"
    __table_args__ = (
        Index(None, "table_id", "certainty", "row_id", "heading", "state"),
        Index(None, "table_id", "heading", "state"),
    )

    row_id: Mapped[int] = mapped_column(ForeignKey("filled_rows.id", ondelete="CASCADE"), primary_key=True)
    heading: Mapped[str] = mapped_column(primary_key=True)
    table_id: Mapped[int]
    state: Mapped[int]
    certainty: Mapped[int]
    """This is the confidence in millionths, and more than that for what people gave."""
    search_text: Mapped[str]
    """This has a line break before and after the key of each value."""
