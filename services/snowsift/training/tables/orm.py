"""These tables hold curated tables. A subject is the id of the document or the case that a row describes."""

from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.corpus_access import records
from snowsift.curation.records import Column
from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table
from snowsift.v1 import table_pb2 as pb

_UNSEEN = {"kind": "none", "reason": "It is recognised once some of its rows have documents."}


class CuratedTable(Authorship, Table):
    __tablename__ = "curated_tables"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    corpus: Mapped[str] = mapped_column(index=True)
    key_column: Mapped[str]
    key_kind: Mapped[int] = mapped_column(default=pb.Table.KEY_KIND_DOCUMENT_ID)
    headings: Mapped[list[Any]] = mapped_column(default=list)
    recognized: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """This has the fields of each column that was recognised, by heading, and under "" what holds of rows."""
    chosen: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """This has the fields that people set, which outweigh those."""
    basis: Mapped[str] = mapped_column(default="")
    """This is a hash of the rows and the documents that the columns were recognised from."""
    edition: Mapped[int] = mapped_column(default=0)
    """The edition rises when an import changes the rows, and when a column changes."""
    version: Mapped[int] = mapped_column(default=0)
    """The version rises with every change to what is said of some subject."""

    @property
    def is_by_case(self) -> bool:
        return self.key_kind == pb.Table.KEY_KIND_CASE

    @property
    def columns(self) -> dict[str, Column]:
        return {name: self._column(name) for name in self.headings if name != self.key_column}

    @property
    def unreached_from(self) -> int | None:
        """Returns the number from which a row that is blank throughout has not been abstracted yet."""
        number: int | None = self.recognized.get("", {}).get("unreached_from")
        return number

    def ids(self, subject: str) -> dict[str, Any]:
        """Returns the fields of a message that name this subject."""
        return dict(zip(("case_id", "document_id"), records.ids_of(self.is_by_case, subject), strict=True))

    def _column(self, name: str) -> Column:
        recognized, chosen = self.recognized.get(name, _UNSEEN), self.chosen.get(name, {})
        is_overruled = chosen.get("kind", recognized["kind"]) != recognized["kind"]
        reason = "A person has set its kind." if is_overruled else recognized["reason"]
        return Column(**recognized | chosen | {"name": name, "reason": reason})


class CuratedRow(Table):
    __tablename__ = "curated_rows"
    __table_args__ = tuple(Index(None, "table_id", column) for column in ("number", "folded", "subject"))

    id: Mapped[int] = mapped_column(primary_key=True)
    table_id: Mapped[int] = mapped_column(ForeignKey("curated_tables.id", ondelete="CASCADE"))
    number: Mapped[int]
    key: Mapped[str]
    folded: Mapped[str]
    """This is the key as `keys.fold` returns it."""
    cells: Mapped[dict[str, Any]]
    """The cells go by heading, without the key. A column that the row's files lacked is left out."""
    matches: Mapped[dict[str, Any]]
    """This maps each id that the key fits to its subject. The two differ for a case's alias."""
    match_count: Mapped[int] = mapped_column(default=0)
    """This counts those subjects."""
    subject: Mapped[str]
    """The subject is empty unless there is exactly one."""


class Correction(Authorship, Table):
    """Corrections are a log. Of a cell's corrections that are not undone, the last stands."""

    __tablename__ = "curated_corrections"
    __table_args__ = (
        UniqueConstraint("table_id", "request_id"),
        Index(None, "table_id", "subject"),
        Index(None, "table_id", "given_id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    table_id: Mapped[int] = mapped_column(ForeignKey("curated_tables.id", ondelete="CASCADE"))
    given_id: Mapped[str]
    """This was the subject at the time. The correction goes back to it when a merge of cases is undone."""
    subject: Mapped[str]
    column: Mapped[str]
    values: Mapped[list[Any]]
    undone: Mapped[bool] = mapped_column(default=False)
    request_id: Mapped[str | None]


class SubjectVersion(Table):
    """A row holds the table's version at the last change to a subject's rows or corrections."""

    __tablename__ = "curated_subjects"
    __table_args__ = (Index(None, "table_id", "version"),)

    table_id: Mapped[int] = mapped_column(
        ForeignKey("curated_tables.id", ondelete="CASCADE"), primary_key=True
    )
    subject: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]


class Contradiction(Table):
    __tablename__ = "contradictions"

    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)
    rank: Mapped[int] = mapped_column(primary_key=True)
    row_id: Mapped[int] = mapped_column(ForeignKey("curated_rows.id", ondelete="CASCADE"), index=True)
    column: Mapped[str]
    values: Mapped[list[Any]]
    """These are the model's values."""
    confidence: Mapped[float]
    document_id: Mapped[str] = mapped_column(default="", index=True)
    revision_key: Mapped[str] = mapped_column(default="")
    index: Mapped[int] = mapped_column(default=0)
    """The last three say where the passage is, if there is one."""
