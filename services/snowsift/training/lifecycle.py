"""Removes the models of a concept or a corpus that is deleted."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus_access.context import Runtime
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage import naming
from snowsift.training import promotions, versions
from snowsift.training.orm import CorpusChange, DeletedModel, ModelVersion, Promotion
from snowsift.training.versions import ConceptVersions


def delete_concept(runtime: Runtime, run: Run) -> None:
    """Removes the concept's models and their files, and has inference withdraw its findings."""
    concept = run.job.target
    runtime.jobs.cancel(Job.corpus == run.job.corpus, naming.is_within(Job.target, concept))
    with versions.lock(runtime, concept), runtime.database.write() as session:
        _remove_within(session, concept)
    ConceptVersions(runtime).sweep(run.job.corpus)
    promotions.announce(runtime, "training.end_concept_deletion", run)


def purge(run: Run) -> None:
    """Removes the rows of a deleted corpus. The corpus service removes its files."""
    with run.commit() as commit:
        _remove_within(commit.session, run.job.corpus)
        commit.session.execute(sa.delete(CorpusChange).filter_by(corpus=run.job.corpus))
        commit.report()


def _remove_within(session: Session, key: str) -> None:
    for table in (Promotion, DeletedModel, ModelVersion):
        session.execute(sa.delete(table).where(naming.is_within(table.concept, key)))
