"""TrainingService."""

from collections.abc import Iterator

import grpc
import sqlalchemy as sa
from google.longrunning.operations_pb2 import Operation

from snowsift.common import names
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.operations import operation
from snowsift.internal.v1.snowball_pb2 import GetLabelsRequest
from snowsift.training import versions
from snowsift.training.tables import Model
from snowsift.training.trainer import Trainer
from snowsift.v1 import training_pb2 as pb
from snowsift.v1.training_pb2_grpc import TrainingServiceServicer

Context = grpc.ServicerContext
CHUNK_BYTES = 1 << 20


class TrainingServicer(TrainingServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database

    def TrainModel(self, request: pb.TrainModelRequest, context: Context) -> Operation:
        return operation(Trainer(self._runtime).start(request))

    def GetModel(self, request: pb.GetModelRequest, context: Context) -> pb.Model:
        with self._database.read() as session:
            return versions.message(session, versions.get(session, request.name))

    def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        concept = names.concept(request.parent, "parent")
        size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
        query = (
            sa.select(Model).where(Model.concept == concept, Model.version > after).order_by(Model.version)
        )
        with self._database.read() as session:
            rows, token = requests.page(
                session.scalars(query.limit(size + 1)).all(), size, lambda row: row.version
            )
            models = [versions.message(session, row) for row in rows]
        if not models:
            # Fails with NOT_FOUND where there is no such concept.
            self._runtime.peers.labels.GetLabels(GetLabelsRequest(name=concept))
        return pb.ListModelsResponse(models=models, next_page_token=token)

    def PromoteModel(self, request: pb.PromoteModelRequest, context: Context) -> Operation:
        with self._database.write() as session:
            model = versions.get(session, request.name)
            return operation(versions.promote(self._runtime, session, model, request.request_id))

    def ExportModel(
        self, request: pb.ExportModelRequest, context: Context
    ) -> Iterator[pb.ExportModelResponse]:
        with self._database.read() as session:
            key = versions.get(session, request.name).file
        data = self._runtime.blobs.get(key)
        for start in range(0, len(data), CHUNK_BYTES):
            yield pb.ExportModelResponse(chunk=data[start : start + CHUNK_BYTES])
