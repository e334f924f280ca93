"""This module implements TrainingService."""

from collections.abc import Iterator
from itertools import chain

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.runtime.jobs.operations import operation
from snowsift.runtime.rpc import requests
from snowsift.runtime.rpc.uploading import chunks_of
from snowsift.training import (
    deletions,
    from_column,
    promotions,
    removal,
    report,
    thresholds,
    transfer,
    versions,
)
from snowsift.training.assessment import audits, evaluating
from snowsift.training.orm import Audit, ModelVersion
from snowsift.training.tables import catalog, learning
from snowsift.training.trainer import Trainer
from snowsift.v1 import assessment_pb2 as assessment
from snowsift.v1 import training_pb2 as pb
from snowsift.v1.training_pb2_grpc import TrainingServiceServicer

Context = grpc.ServicerContext


class TrainingServicer(TrainingServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def TrainModel(self, request: pb.TrainModelRequest, context: Context) -> Operation:
        if names.is_table(request.parent):
            return operation(learning.start(self._runtime, request))
        return operation(Trainer(self._runtime).start(request))

    def CreateConceptFromColumn(
        self, request: pb.CreateConceptFromColumnRequest, context: Context
    ) -> Operation:
        return operation(from_column.start(self._runtime, request))

    def GetModel(self, request: pb.GetModelRequest, context: Context) -> pb.Model:
        with self._database.read() as session:
            return versions.message(session, versions.get(session, request.name))

    def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        if request.parent.count("/") == 1:
            return versions.promoted_page(self._runtime, request)
        is_table = names.is_table(request.parent)
        concept = (names.table if is_table else names.concept)(request.parent, "parent")
        query = sa.select(ModelVersion).filter_by(concept=concept)
        with self._database.read() as session:
            rows, token = requests.page_of_rows(session, query, ModelVersion.version, request)
            models = [versions.message(session, row) for row in rows]
            if is_table:
                catalog.get(session, concept)
        if not (models or is_table):
            # Fails with NOT_FOUND where there is no such concept.
            self._runtime.labels(concept)
        return pb.ListModelsResponse(models=models, next_page_token=token)

    def ListAffectedModels(
        self, request: pb.ListAffectedModelsRequest, context: Context
    ) -> pb.ListModelsResponse:
        return deletions.affected(self._runtime, request)

    def PromoteModel(self, request: pb.PromoteModelRequest, context: Context) -> Operation:
        return operation(promotions.promote(self._runtime, request))

    def DeleteModel(self, request: pb.DeleteModelRequest, context: Context) -> Operation:
        return operation(removal.delete(self._runtime, request))

    def ExportModel(
        self, request: pb.ExportModelRequest, context: Context
    ) -> Iterator[pb.ExportModelResponse]:
        for chunk in chunks_of(transfer.export_file(self._runtime, request.name)):
            yield pb.ExportModelResponse(chunk=chunk)

    def ImportModel(self, request_iterator: Iterator[pb.ImportModelRequest], context: Context) -> pb.Model:
        header = next(request_iterator)
        chunks = (request.chunk for request in chain([header], request_iterator))
        return transfer.import_file(self._runtime, header.parent, chunks)

    def MoveThreshold(self, request: pb.MoveThresholdRequest, context: Context) -> pb.MoveThresholdResponse:
        return thresholds.move(self._runtime, request)

    def RenderReport(
        self, request: pb.RenderReportRequest, context: Context
    ) -> Iterator[pb.RenderReportResponse]:
        html, quoted = report.render(self._runtime, names.of_concept(request.name))
        yield pb.RenderReportResponse(document_ids=sorted(quoted))
        for chunk in chunks_of(html.encode()):
            yield pb.RenderReportResponse(chunk=chunk)

    def CreateAudit(self, request: assessment.CreateAuditRequest, context: Context) -> Operation:
        return operation(audits.start(self._runtime, request))

    def GetAudit(self, request: assessment.GetAuditRequest, context: Context) -> assessment.Audit:
        return audits.get(self._runtime, request.name).message()

    def ListAudits(
        self, request: assessment.ListAuditsRequest, context: Context
    ) -> assessment.ListAuditsResponse:
        with self._database.read() as session:
            model = versions.get(session, names.of_concept(request.parent, "parent"))
            query = sa.select(Audit).filter_by(model_id=model.id)
            rows, token = requests.page_of_rows(session, query, Audit.number, request)
        messages = [audits.AuditState(self._runtime, model, row).message() for row in rows]
        return assessment.ListAuditsResponse(audits=messages, next_page_token=token)

    def NextAuditBatch(
        self, request: assessment.NextAuditBatchRequest, context: Context
    ) -> assessment.AuditBatch:
        state = audits.get(self._runtime, request.name)
        return assessment.AuditBatch(questions=state.questions(), audit=state.message())

    def EvaluateModel(
        self, request_iterator: Iterator[assessment.EvaluateModelRequest], context: Context
    ) -> Operation:
        return operation(evaluating.start(self._runtime, request_iterator))
