"""Renames and deletes a corpus."""

from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.jobs.tables import Job
from snowsift.v1 import corpus_pb2 as pb


def rename(runtime: Runtime, request: pb.RenameCorpusRequest) -> pb.Corpus:
    raise NotImplementedError


def delete(runtime: Runtime, request: pb.DeleteCorpusRequest) -> Job:
    raise NotImplementedError
