"""These tables hold model versions, the training table, reports on articles, and the folders of jobs."""

from typing import Any

from sqlalchemy import UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from snowsift.runtime.rpc.requests import Authorship
from snowsift.runtime.storage.database import Table


class Version(Authorship, Table):
    __tablename__ = "gwas_models"
    __table_args__ = (UniqueConstraint("model", "version"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    corpus: Mapped[str] = mapped_column(index=True)
    model: Mapped[str]
    version: Mapped[int]
    file: Mapped[str]
    """This is the file's key in the blob store."""
    recipe: Mapped[str]
    article_count: Mapped[int] = mapped_column(default=0)
    operation: Mapped[str] = mapped_column(default="")
    """This names the job that trained the version, and is empty for one that was imported."""

    @property
    def name(self) -> str:
        return f"{self.model}/versions/{self.version}"


class VersionCounter(Table):
    """A row holds a model's highest version number so far. It outlives the model, so no number is reused."""

    __tablename__ = "gwas_version_counters"

    model: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]
    last_version: Mapped[int]


class PendingFile(Table):
    """A PendingFile is being stored or deleted. It is removed unless a version refers to it."""

    __tablename__ = "gwas_pending_files"

    file: Mapped[str] = mapped_column(primary_key=True)
    corpus: Mapped[str]


class CuratedArticle(Table):
    """This is the only table that holds articles' text. The text lies in the row, so the two go together."""

    __tablename__ = "gwas_entries"

    corpus: Mapped[str] = mapped_column(primary_key=True)
    pmid: Mapped[str] = mapped_column(primary_key=True)
    entry: Mapped[bytes]
    """The entry is a `snowsift.v1.GwasEntry`."""
    article: Mapped[bytes] = mapped_column(deferred=True)
    """The article is an `Article` as JSON."""


class ArticleReport(Table):
    __tablename__ = "gwas_articles"

    operation: Mapped[str] = mapped_column(primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)
    report: Mapped[bytes]
    """The report is a `snowsift.v1.GwasArticle`."""


class Workspace(Table):
    """A Workspace is a folder of the blob store. Its row comes before its files, so a crash orphans none."""

    __tablename__ = "gwas_workspaces"

    folder: Mapped[str] = mapped_column(primary_key=True)
    operation: Mapped[str | None] = mapped_column(unique=True)
    results: Mapped[list[Any]] = mapped_column(default=list)
    """The files with these keys outlast the job."""
    expire_time: Mapped[float | None]
    """This is None while the job runs."""
