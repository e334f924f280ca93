"""Renames and deletes a concept."""

from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.tables import Job
from snowsift.v1 import snowball_pb2 as pb


def rename(runtime: Runtime, request: pb.RenameConceptRequest) -> pb.Concept:
    raise NotImplementedError


def delete(runtime: Runtime, request: pb.DeleteConceptRequest) -> Job:
    raise NotImplementedError
