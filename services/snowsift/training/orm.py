"""These tables hold model versions, examples, promotions, audits and evaluations, and no document text."""

from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table


class ModelVersion(Authorship, Table):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("concept", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    concept: Mapped[str]
    """This is the concept or the curated table that the model belongs to."""
    version: Mapped[int]
    file: Mapped[str]
    """This is the file's key in the blob store. Versions that differ only in `threshold` share one."""
    recipe: Mapped[str]
    threshold: Mapped[float]
    encoder: Mapped[dict[str, Any]]
    trials: Mapped[list[Any]] = mapped_column(default=list)
    example_counts: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The examples are counted by role, as they were at the time of training."""
    deleted_count: Mapped[int] = mapped_column(default=0)
    imported: Mapped[bool] = mapped_column(default=False)
    moved_from: Mapped[int | None]
    tuned_on: Mapped[str] = mapped_column(default="")
    """This names the audit that the threshold was chosen from."""
    definition: Mapped[str] = mapped_column(default="")
    definition_version: Mapped[int] = mapped_column(default=0)
    """The model was trained on this version of `definition`. An imported model has neither."""
    request_id: Mapped[str | None]
    figures: Mapped[list[Any]] = mapped_column(default=list)
    """A table's model has the fields of a `ColumnFigures` for each column."""

    @property
    def name(self) -> str:
        return f"{self.concept}/models/{self.version}"


class DeletedModel(Table):
    """A row keeps the number of a deleted version, which is never used again."""

    __tablename__ = "deleted_models"

    concept: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)


class Example(Table):
    """An Example is a sentence that a model learned from, and is kept while the corpus still holds it.

    A table's model learns from whole documents. Their `document_key` stands in for the id of a sentence.
    """

    __tablename__ = "training_examples"

    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)
    sentence_id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]


class AffectedModel(Table):
    """An AffectedModel had learned from a sentence of a document when that was deleted."""

    __tablename__ = "affected_models"

    document: Mapped[str] = mapped_column(primary_key=True)
    """This is a hash of the document's name."""
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)


class Promotion(Table):
    """Promotions are a log. A concept's last row names its promoted model, unless that has been deleted."""

    __tablename__ = "promotions"

    id: Mapped[int] = mapped_column(primary_key=True)
    concept: Mapped[str] = mapped_column(index=True)
    version: Mapped[int]
    user: Mapped[str]
    time: Mapped[float]


class CorpusChange(Table):
    """A row holds the position in a corpus's change log of the last change to one of its documents."""

    __tablename__ = "last_corpus_changes"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]


class Audit(Authorship, Table):
    __tablename__ = "audits"
    __table_args__ = (UniqueConstraint("model_id", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"))
    number: Mapped[int]
    held_out_only: Mapped[bool]
    band_sizes: Mapped[list[Any]]
    learned_count: Mapped[int]
    document_count: Mapped[int]
    position: Mapped[int]
    definition_version: Mapped[int]
    """`position` and `definition_version` say what was measured: see `freshness.Basis`."""


class AuditSample(Table):
    """An AuditSample is an occurrence that an audit drew, and is kept while the corpus holds its sentence."""

    __tablename__ = "audit_samples"

    audit_id: Mapped[int] = mapped_column(ForeignKey("audits.id", ondelete="CASCADE"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    band: Mapped[int]
    sentence_id: Mapped[str] = mapped_column(index=True)
    revision_key: Mapped[str]
    index: Mapped[int]
    score: Mapped[float]


class Evaluation(Table):
    __tablename__ = "evaluations"

    id: Mapped[int] = mapped_column(primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), index=True)
    result: Mapped[bytes]
    """The result is a `snowsift.v1.Evaluation`."""
    position: Mapped[int]
    definition_version: Mapped[int]
    """`position` and `definition_version` say what was measured: see `freshness.Basis`."""
