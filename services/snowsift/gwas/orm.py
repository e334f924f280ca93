"""Model versions, the training table, reports on articles, and where jobs keep their files."""

from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.storage.database import Table


class Version(Table):
    __tablename__ = "gwas_models"
    __table_args__ = (UniqueConstraint("model", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    model: Mapped[str]
    version: Mapped[int]
    file: Mapped[str]
    """The key of the model file in the blob store."""
    recipe: Mapped[str]
    article_count: Mapped[int] = mapped_column(default=0)
    operation: Mapped[str] = mapped_column(default="")
    """Empty for a version that was imported."""
    creator: Mapped[str]
    create_time: Mapped[float]

    @property
    def name(self) -> str:
        return f"{self.model}/versions/{self.version}"


class VersionCounter(Table):
    """A model's highest version number so far. The row outlives the model, so that no number is reused."""

    __tablename__ = "gwas_version_counters"

    model: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]
    last_version: Mapped[int]


class PendingFile(Table):
    """A model file that is being stored or deleted. It is removed unless a version refers to it."""

    __tablename__ = "gwas_pending_files"

    file: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]


class CuratedArticle(Table):
    """The only table that holds articles' text. It lies in the row, so that the two go together."""

    __tablename__ = "gwas_entries"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    pmid: Mapped[str] = mapped_column(primary_key=True)
    entry: Mapped[bytes]
    """A `snowsift.v1.GwasEntry`."""
    article: Mapped[bytes] = mapped_column(deferred=True)
    """An `Article` as JSON."""


class ArticleReport(Table):
    __tablename__ = "gwas_articles"

    operation: Mapped[str] = mapped_column(primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    report: Mapped[bytes]
    """A `snowsift.v1.GwasArticle`."""


class Workspace(Table):
    """A folder of the blob store. The row comes before any file in it, so that a crash orphans none."""

    __tablename__ = "gwas_workspaces"

    folder: Mapped[str] = mapped_column(primary_key=True)
    operation: Mapped[str | None] = mapped_column(unique=True)
    results: Mapped[list[Any]] = mapped_column(default=list)
    """The keys of the files that outlast the job."""
    expire_time: Mapped[float | None]
    """None while its job runs."""
