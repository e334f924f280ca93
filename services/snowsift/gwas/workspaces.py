"""Keeps a job's files, which hold articles' text, for no longer than they are needed."""

import time
from collections.abc import Iterator, Sequence
from typing import IO

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.gwas import messages
from snowsift.gwas.orm import Workspace
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.jobs.running import LeaseLost, Run
from snowsift.v1.gwas_pb2 import ReadGwasResultsResponse

KEPT_SECONDS = 24 * 3600
SWEEP_SECONDS = 600


def create(runtime: Runtime, corpus: str) -> str:
    folder = f"corpora/{names.storage_key(corpus)}/work/{new_id()}"
    with runtime.database.write() as session:
        session.add(Workspace(folder=folder, expire_time=time.time() + KEPT_SECONDS))
    return folder


def claim(session: Session, folder: str, operation: str) -> bool:
    """Gives the folder to an operation, unless an earlier request with its id gave it one."""
    if session.scalar(sa.select(Workspace).filter_by(operation=operation)):
        return False
    session.execute(
        sa.update(Workspace).filter_by(folder=folder).values(operation=operation, expire_time=None)
    )
    return True


def keep(runtime: Runtime, run: Run, data: bytes | IO[bytes]) -> str:
    # A new key each time, so that a run which has lost its lease overwrites nothing.
    key = f"{run.arguments['folder']}/{new_id()}"
    runtime.blobs.put(key, data)
    run.renew()
    if run.abandoned.is_set():
        # The job's clean-up may have come and gone.
        runtime.blobs.delete([key])
        raise LeaseLost
    return key


def empty(runtime: Runtime, folder: str, but: Sequence[str] = ()) -> None:
    runtime.blobs.delete([key for key, _ in runtime.blobs.files(folder) if key not in but])


def release(session: Session, folder: str, results: Sequence[str]) -> None:
    ended = {"results": results, "expire_time": time.time() + KEPT_SECONDS}
    session.execute(sa.update(Workspace).filter_by(folder=folder).values(ended))


def read_results(runtime: Runtime, operation: str) -> Iterator[ReadGwasResultsResponse]:
    workspace = _ended(runtime, operation)
    if workspace is None or not workspace.results:
        raise NotFound(
            f"{operation} has no results to read. They are there from its end, for a day or until deleted.",
            reason="NO_RESULTS",
        )
    for key in workspace.results:
        with runtime.blobs.local_path(key) as path, path.open("rb") as file:
            yield from messages.read_all(ReadGwasResultsResponse, file)


def delete_results(runtime: Runtime, operation: str) -> None:
    if workspace := _ended(runtime, operation):
        _remove(runtime, workspace.folder)


def sweep(runtime: Runtime) -> None:
    expired = sa.select(Workspace.folder).where(Workspace.expire_time < time.time())
    for folder in runtime.database.scalars(expired):
        _remove(runtime, folder)


def _ended(runtime: Runtime, operation: str) -> Workspace | None:
    names.split_operation(operation)
    query = sa.select(Workspace).filter_by(operation=operation).where(Workspace.expire_time.is_not(None))
    return runtime.database.scalar(query)


def _remove(runtime: Runtime, folder: str) -> None:
    runtime.blobs.delete_folder(folder)
    runtime.database.execute(sa.delete(Workspace).filter_by(folder=folder))
