"""This module deletes one model version, or all those of a concept or a corpus that is deleted."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import FailedPrecondition
from snowsift.runtime.jobs.ledger import Step
from snowsift.runtime.jobs.orm import Job
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage import naming
from snowsift.training import promotions, versions
from snowsift.training.orm import CorpusChange, DeletedModel, ModelVersion, Promotion
from snowsift.training.tables.orm import CuratedTable
from snowsift.training.versions import ConceptVersions
from snowsift.v1 import training_pb2 as pb

KIND = "delete model"


def delete(runtime: Runtime, request: pb.DeleteModelRequest) -> Job:
    """Deletes a version's rows at once, and starts the job that deletes its file."""
    concept, _ = names.split_model(request.name)
    with versions.lock(runtime, concept), runtime.database.write() as session:
        if job := runtime.jobs.find(session, names.corpus_of(concept), KIND, request.request_id):
            return job
        model = versions.get(session, request.name)
        versions.check_etag(session, model, request.etag)
        if not request.force and versions.get(session, concept) is model:
            raise FailedPrecondition(_what_stops(session, model), reason="NEEDS_FORCE", field="force")
        session.add(DeletedModel(concept=concept, version=model.version))
        # Its examples, audits and evaluations go with it.
        session.delete(model)
        erase = Step("training.erase", "score", {"file": model.file})
        return runtime.jobs.start(
            session, KIND, model.name, erase, request_id=request.request_id, cancellable=False
        )


def erase(runtime: Runtime, run: Run) -> None:
    ConceptVersions(runtime).sweep(run.job.corpus)
    promotions.announce(runtime, "training.end_deletion", run)


def end(run: Run) -> None:
    sharing = (
        sa.select(ModelVersion)
        .filter_by(corpus=run.job.corpus, file=run.arguments["file"])
        .order_by(ModelVersion.id)
    )
    with run.commit() as commit:
        models = [versions.message(commit.session, model) for model in commit.session.scalars(sharing).all()]
        commit.finish_job(pb.DeleteModelResponse(model=run.job.target, sharing=models))


def delete_concept(runtime: Runtime, run: Run) -> None:
    """Removes a concept's or a table's models and their files, and has inference withdraw what they found."""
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
        for table in (CorpusChange, CuratedTable):
            commit.session.execute(sa.delete(table).filter_by(corpus=run.job.corpus))
        commit.report()


def _remove_within(session: Session, key: str) -> None:
    for table in (Promotion, DeletedModel, ModelVersion):
        session.execute(sa.delete(table).where(naming.is_within(table.concept, key)))


def _what_stops(session: Session, model: ModelVersion) -> str:
    others = ModelVersion.concept == model.concept, ModelVersion.id != model.id
    latest = session.scalar(sa.select(sa.func.max(ModelVersion.version)).where(*others))
    is_table = names.is_table(model.concept)
    results = "fill no cells" if is_table else "give no findings or predictions"
    callers = (
        f"Without it, callers who name no version will get model {latest}."
        if latest
        else f"Without it, the {names.noun(model.concept)} will have no model, and {results}."
    )
    subject = f"Model {model.version} of {naming.name_of(session, model.concept)}"
    if versions.promoted_version(session, model.concept) != model.version:
        return f"{subject} is in use, as the latest while none is promoted. {callers}"
    return (
        f"{subject} is promoted. If it is deleted, the feed will withdraw its "
        f"{'cells' if is_table else 'findings'}, and new documents will not be scored until another is "
        f"promoted. {callers}"
    )
