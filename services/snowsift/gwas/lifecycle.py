"""Removes the gwas rows of a corpus that is deleted."""

import sqlalchemy as sa

from snowsift import names
from snowsift.gwas.orm import ArticleReport, CuratedArticle, PendingFile, Version, VersionCounter, Workspace
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.naming import is_within


def purge(run: Run) -> None:
    """Removes the corpus's models, entries and reports. The corpus service removes their files."""
    corpus = run.job.corpus
    with run.commit() as commit:
        for table in (Version, VersionCounter, PendingFile, CuratedArticle):
            commit.session.execute(sa.delete(table).filter_by(corpus=corpus))
        commit.session.execute(sa.delete(ArticleReport).where(is_within(ArticleReport.operation, corpus)))
        folder = f"corpora/{names.storage_key(corpus)}"
        commit.session.execute(sa.delete(Workspace).where(is_within(Workspace.folder, folder)))
        commit.report()
