"""This module lists the gwas service's task functions, by the names that stored tasks hold."""

from functools import partial

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.gwas import jobs, reading_tasks
from snowsift.gwas.orm import ArticleReport, CuratedArticle, PendingFile, Version, VersionCounter, Workspace
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Functions, Run
from snowsift.runtime.storage.naming import is_within

NEEDS_JOB = sa.exists().where(ArticleReport.operation == Job.corpus + "/operations/" + Job.id)
"""The reports on a job's articles are listed under that job, which therefore stays as long."""


def functions(runtime: Runtime) -> Functions:
    return {
        "gwas.read": partial(reading_tasks.split, runtime),
        "gwas.read_run": partial(reading_tasks.read_run, runtime),
        "gwas.gather": partial(reading_tasks.gather, runtime),
        "gwas.train": partial(jobs.train, runtime),
        "gwas.label": partial(jobs.label, runtime),
        "gwas.fold": partial(jobs.fold, runtime),
        "gwas.score": partial(jobs.score, runtime),
        "gwas.tidy": partial(jobs.tidy, runtime),
        "gwas.purge": _purge,
    }


def _purge(run: Run) -> None:
    """Removes a deleted corpus's models, entries and reports. The corpus service removes their files."""
    corpus = run.job.corpus
    with run.commit() as commit:
        for table in (Version, VersionCounter, PendingFile, CuratedArticle):
            commit.session.execute(sa.delete(table).filter_by(corpus=corpus))
        commit.session.execute(sa.delete(ArticleReport).where(is_within(ArticleReport.operation, corpus)))
        folder = f"corpora/{names.storage_key(corpus)}"
        commit.session.execute(sa.delete(Workspace).where(is_within(Workspace.folder, folder)))
        commit.report()
