"""This module implements MeasurementService."""

import grpc

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1 import training_pb2 as pb
from snowsift.internal.v1.training_pb2_grpc import MeasurementServiceServicer
from snowsift.training import versions
from snowsift.training.assessment import audits, evaluating


class MeasurementServicer(MeasurementServiceServicer):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def GetMeasurements(
        self, request: pb.GetMeasurementsRequest, context: grpc.ServicerContext
    ) -> pb.GetMeasurementsResponse:
        model = versions.read(self._runtime, names.of_concept(request.name))
        state = audits.last_finished(self._runtime, model, any_threshold=True)
        return pb.GetMeasurementsResponse(
            audit=state.message() if state else None,
            audit_steps=audits.curve_points(state.curve(at_every_score=True)) if state else (),
            evaluation=evaluating.last(self._runtime, model, any_threshold=True),
        )
