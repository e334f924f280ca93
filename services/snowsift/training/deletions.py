"""Records what the deletion of a document means for the models that learned from it."""

from collections.abc import Sequence

import sqlalchemy as sa

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import batched, insert_missing
from snowsift.training import versions
from snowsift.training.assessment import freshness
from snowsift.training.orm import AffectedModel, Audit, AuditSample, Example, ModelVersion
from snowsift.v1 import training_pb2 as pb


def forget_deleted(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Counts, for each model, the sentences that it learned from and that are gone, and drops their ids."""
    freshness.note_changes(runtime, corpus, changes)
    _note_affected(runtime, corpus, changes)
    erased = corpus_client.erased_sentences(runtime.peers, corpus, changes)
    erased += [document_key(corpus, each.subject) for each in changes if each.kind == Change.KIND_DELETED]
    if not erased:
        return
    with runtime.database.write() as session:
        for model in session.scalars(
            sa.select(ModelVersion).filter_by(corpus=corpus).order_by(ModelVersion.id).with_for_update()
        ):
            for some in batched(erased):
                gone = sa.delete(Example).where(Example.model_id == model.id, Example.sentence_id.in_(some))
                model.deleted_count += len(session.scalars(gone.returning(Example.role)).all())
        ours = AuditSample.audit_id.in_(
            sa.select(Audit.id).join(ModelVersion).where(ModelVersion.corpus == corpus)
        )
        for some in batched(erased):
            session.execute(sa.delete(AuditSample).where(ours, AuditSample.sentence_id.in_(some)))


def affected(runtime: Runtime, request: pb.ListAffectedModelsRequest) -> pb.ListModelsResponse:
    ours = AffectedModel.document == document_key(*names.split_document(request.name))
    query = sa.select(ModelVersion).join(AffectedModel).where(ours)
    with runtime.database.read() as session:
        rows, token = requests.page_of_rows(session, query, ModelVersion.id, request)
        return pb.ListModelsResponse(
            models=[versions.message(session, row) for row in rows], next_page_token=token
        )


def _note_affected(runtime: Runtime, corpus: str, changes: Sequence[Change]) -> None:
    """Notes the models that learned from a deleted document's sentence, even one that another still holds."""
    learners = sa.select(Example.model_id).join(ModelVersion).where(ModelVersion.corpus == corpus).distinct()
    for change in (change for change in changes if change.kind == Change.KIND_DELETED):
        key = document_key(corpus, change.subject)
        for some in batched([key, *corpus_client.changed_sentences([change], Change.KIND_DELETED)]):
            with runtime.database.write() as session:
                ids = session.scalars(learners.where(Example.sentence_id.in_(some)))
                insert_missing(session, AffectedModel, [{"document": key, "model_id": id_} for id_ in ids])


def document_key(corpus: str, document_id: str) -> str:
    return names.storage_key(names.document(corpus, document_id))
