"""This module serves jobs as `google.longrunning` operations."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import grpc
import sqlalchemy as sa
from google.longrunning import operations_pb2 as pb
from google.longrunning import operations_pb2_grpc
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.errors import InvalidArgument, NotFound, Unimplemented
from snowsift.runtime.jobs.ledger import JOB_ENDED, JOB_OF_ID, Jobs
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import requests
from snowsift.v1.common_pb2 import OperationMetadata

MAX_WAIT_SECONDS = 30
_FILTERS: dict[str, sa.ColumnElement[bool]] = {
    "": sa.true(),
    "done=true": Job.state == JobState.DONE,
    "done=false": Job.state != JobState.DONE,
}


def operation(job: Job, cause: str = "") -> pb.Operation:
    done = job.state == JobState.DONE
    message, metadata = pb.Operation(name=job.name, done=done), requests.message_of(OperationMetadata, job)
    if job.state == JobState.SETTLING:
        metadata.status_message = (
            "Waiting for search, snowball, training and inference to take in the change."
        )
    metadata.status_message = cause or metadata.status_message
    message.metadata.Pack(metadata)
    if done and job.error:
        message.error.MergeFromString(job.error)
    elif done and job.response:
        message.response.MergeFromString(job.response)
    elif done:
        message.response.Pack(Empty())
    return message


def get_job(jobs: Jobs, name: str, field: str = "name") -> Job:
    corpus, job_id = names.split_operation(name, field)
    job = jobs.database.scalar(JOB_OF_ID, {"job": job_id})
    if job is None or job.corpus != corpus:
        raise NotFound(f"There is no operation {name}. One that has ended is kept for a limited time.")
    # A task or a follower that meets the damage cannot always record that, and the job would never end.
    if jobs.database.is_damaged and job.state != JobState.DONE:
        raise jobs.database.damage()
    return job


class OperationsServicer(operations_pb2_grpc.OperationsServicer):  # type: ignore[misc]
    def __init__(self, jobs: Jobs, causes: Callable[[Sequence[Job]], Mapping[str, str]]) -> None:
        """`causes` says, by their ids, what holds jobs up."""
        self._jobs, self._causes = jobs, causes

    def GetOperation(self, request: pb.GetOperationRequest, context: grpc.ServicerContext) -> pb.Operation:
        return self._explained([get_job(self._jobs, request.name)])[0]

    def WaitOperation(self, request: pb.WaitOperationRequest, context: grpc.ServicerContext) -> pb.Operation:
        asked = request.timeout.ToTimedelta().total_seconds() if request.HasField("timeout") else float("inf")
        end = time.monotonic() + min(asked, MAX_WAIT_SECONDS, context.time_remaining() - 0.5)

        def ended() -> Job | None:
            job = get_job(self._jobs, request.name)
            return job if job.end_time else None

        job = self._jobs.database.watch(
            JOB_ENDED, ended, lambda: time.monotonic() < end and context.is_active()
        )
        return self._explained([job or get_job(self._jobs, request.name)])[0]

    def ListOperations(
        self, request: pb.ListOperationsRequest, context: grpc.ServicerContext
    ) -> pb.ListOperationsResponse:
        corpus = names.corpus(request.name.removesuffix("/operations"))
        condition = _FILTERS.get(request.filter.replace(" ", ""))
        if condition is None:
            raise InvalidArgument("The filter must be empty, done=true or done=false.", field="filter")
        query = sa.select(Job).where(Job.corpus == corpus, condition)
        jobs, token = requests.page_of_rows(self._jobs.database, query, Job.id, request, newest_first=True)
        return pb.ListOperationsResponse(operations=self._explained(jobs), next_page_token=token)

    def CancelOperation(self, request: pb.CancelOperationRequest, context: grpc.ServicerContext) -> Empty:
        self._jobs.cancel(Job.id == get_job(self._jobs, request.name).id)
        return Empty()

    def DeleteOperation(self, request: Any, context: grpc.ServicerContext) -> Empty:
        raise Unimplemented("Operations stay until their retention ends, since they make a repeat harmless.")

    def _explained(self, jobs: Sequence[Job]) -> list[pb.Operation]:
        causes = self._causes(jobs)
        return [operation(job, causes.get(job.id, "")) for job in jobs]
