"""This module keeps a few calls of BatchImportDocuments under way, so that the server is never idle."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any, cast

from google.longrunning.operations_pb2 import Operation
from google.protobuf.duration_pb2 import Duration

from snowsift.client._connection import Connection
from snowsift.presentation.outcomes import Refusal
from snowsift.runtime.rpc import statuses
from snowsift.v1.corpus_pb2 import (
    BatchImportDocumentsRequest,
    BatchImportDocumentsResponse,
    ImportDocumentRequest,
)

IN_FLIGHT = 3
_CALL_SECONDS, _WAIT = 600, Duration(seconds=3)
_WORTH_WAITING = 20
"""For fewer files, asking after each one takes less time than waiting for the batch."""


class BatchSender(ThreadPoolExecutor):
    def __init__(self, connection: Connection, stub: Any, corpus: str) -> None:
        super().__init__(IN_FLIGHT, "batches")
        self._connection, self._corpus = connection, corpus
        self._call = partial(stub.BatchImportDocuments, timeout=_CALL_SECONDS)
        self._sent = deque[tuple[BatchImportDocumentsRequest, Future[BatchImportDocumentsResponse]]]()

    def send(self, files: Sequence[ImportDocumentRequest]) -> None:
        wait = _WAIT if len(files) >= _WORTH_WAITING else None
        request = BatchImportDocumentsRequest(parent=self._corpus, requests=files, wait=wait)
        self._sent.append((request, self.submit(copy_context().run, self._call, request)))

    def results(self, *, all_of_them: bool) -> Iterator[Operation | Refusal]:
        """Yields the results of the oldest batches, until there is room for another or none is left."""
        while len(self._sent) >= (1 if all_of_them else IN_FLIGHT):
            request, sent = self._sent.popleft()
            # Only the caller's thread repeats a call, since that may have this process take over the store.
            response = self._connection.call(self._call, request) if sent.exception() else sent.result()
            for each in response.results:
                yield (
                    each.operation
                    if each.HasField("operation")
                    else cast(Refusal, statuses.from_status(each.refusal))
                )
