"""The gwas service's part in the deletion of a whole corpus."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common import names
from snowsift.gwas.tables import ArticleReport, Entry, PendingFile, Version, VersionCounter, Workspace


def holdings(session: Session, corpus: str) -> tuple[int, int]:
    """Returns how many gwas models the corpus has, and how many entries its training table has."""
    models = session.scalar(sa.select(sa.func.count(Version.model.distinct())).filter_by(corpus=corpus))
    entries = session.scalar(sa.select(sa.func.count(Entry.pmid)).filter_by(corpus=corpus))
    return models or 0, entries or 0


def purge(session: Session, corpus: str) -> None:
    """Deletes every gwas row of the corpus. The caller removes the corpus's blobs."""
    for table in (Version, VersionCounter, PendingFile, Entry):
        session.execute(sa.delete(table).filter_by(corpus=corpus))
    for column, prefix in (
        (ArticleReport.operation, f"{corpus}/operations/"),
        (Workspace.folder, f"corpora/{names.storage_key(corpus)}/"),
    ):
        # LIKE would ignore case on SQLite, and so reach another corpus's rows.
        session.execute(sa.delete(column.class_).where(sa.func.substr(column, 1, len(prefix)) == prefix))
