"""Model versions, what they learned from, and promotions."""

from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.common.runtime.database import Table


class Model(Table):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("concept", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    concept: Mapped[str]
    version: Mapped[int]
    file: Mapped[str]
    """The key of the model file in the blob store."""
    recipe: Mapped[str]
    threshold: Mapped[float]
    encoder: Mapped[dict[str, Any]]
    trials: Mapped[list[Any]]
    example_counts: Mapped[dict[str, Any]]
    """By role, as trained."""
    deleted_count: Mapped[int]
    creator: Mapped[str]
    create_time: Mapped[float]

    @property
    def name(self) -> str:
        return f"{self.concept}/models/{self.version}"


class Example(Table):
    """A sentence that a model learned from, while the corpus still holds it."""

    __tablename__ = "training_examples"

    model_id: Mapped[int] = mapped_column(ForeignKey("models.id", ondelete="CASCADE"), primary_key=True)
    sentence_id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]


class Promotion(Table):
    """A log. A concept's last row names its promoted model."""

    __tablename__ = "promotions"

    id: Mapped[int] = mapped_column(primary_key=True)
    concept: Mapped[str] = mapped_column(index=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id"))
    user: Mapped[str]
    time: Mapped[float]
