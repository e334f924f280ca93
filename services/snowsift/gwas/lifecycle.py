"""Removes the gwas rows of a corpus that is deleted."""

import sqlalchemy as sa

from snowsift import names
from snowsift.gwas.orm import ArticleReport, Entry, PendingFile, Version, VersionCounter, Workspace
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.naming import is_within


def purge(run: Run) -> None:
    """Removes the corpus's models, entries and reports. The corpus service removes their files."""
    corpus = run.job.corpus
    with run.ending() as end:
        for table in (Version, VersionCounter, PendingFile, Entry):
            end.session.execute(sa.delete(table).filter_by(corpus=corpus))
        end.session.execute(sa.delete(ArticleReport).where(is_within(ArticleReport.operation, corpus)))
        folder = f"corpora/{names.storage_key(corpus)}"
        end.session.execute(sa.delete(Workspace).where(is_within(Workspace.folder, folder)))
        end.report()
