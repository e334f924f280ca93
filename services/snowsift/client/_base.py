"""This module holds the client's constructor, its resource names and its calls on operations."""

import os
import uuid
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from google.longrunning.operations_pb2 import CancelOperationRequest, ListOperationsRequest, Operation
from google.protobuf.message import Message

from snowsift import names
from snowsift.client._connection import Connection, EmbeddedProcess, Locate, Progress
from snowsift.errors import InvalidArgument, NotFound
from snowsift.runtime import listening, processes, tokens
from snowsift.runtime.home import Endpoint
from snowsift.runtime.rpc.tls import Trust, public_trust
from snowsift.runtime.rpc.uploading import CHUNK_BYTES, InMemory, Sendable, chunks_of
from snowsift.runtime.settings import DEFAULT_HOME
from snowsift.v1 import corpus_pb2, snowball_pb2, table_pb2
from snowsift.v1.access_pb2_grpc import AccessServiceStub
from snowsift.v1.comparison_pb2_grpc import ComparisonServiceStub
from snowsift.v1.corpus_pb2_grpc import CorpusServiceStub
from snowsift.v1.gwas_pb2_grpc import GwasServiceStub
from snowsift.v1.inference_pb2_grpc import InferenceServiceStub
from snowsift.v1.intake_pb2_grpc import IntakeServiceStub
from snowsift.v1.ocr_pb2_grpc import OcrServiceStub
from snowsift.v1.search_pb2_grpc import SearchServiceStub
from snowsift.v1.segmentation_pb2_grpc import SegmentationServiceStub
from snowsift.v1.snowball_pb2_grpc import SnowballServiceStub
from snowsift.v1.table_pb2_grpc import TableServiceStub
from snowsift.v1.training_pb2_grpc import TrainingServiceStub
from snowsift.v1.verification_pb2_grpc import VerificationServiceStub

M = TypeVar("M", bound=Message)
T = TypeVar("T")
Version = int | Literal["latest", "promoted", "previous"] | None
"""A Version names a model. None means the promoted one, or the latest while none is promoted."""
File = str | Path | bytes
"""A File is a path, or a file's bytes. A string is always a path, so text has the argument `text`."""


class Base:
    def __init__(
        self,
        address: str | Locate | None = None,
        *,
        home: str | Path | None = None,
        token: str | None = None,
        tls: bool | None = None,
        ca: str | Path | None = None,
        user: str = "",
        timeout: float = 600,
        patience: float = 5,
        progress: Progress | None = None,
    ) -> None:
        """Connects to a server, or to the embedded store, which it starts if need be.

        Args:
            address: The server's `HOST:PORT`. By default it is SNOWSIFT_SERVER, and without that the store is
                embedded.
            home: The embedded store's folder. By default it is SNOWSIFT_HOME.
            token: An API token or an OIDC token. By default it is the first in SNOWSIFT_TOKEN_FILE, or
                SNOWSIFT_TOKEN. Without any, the home's token is used if its server listens at `address`.
            tls: Whether to use TLS. By default it is used beyond loopback, and whenever an authority is
                named.
            ca: The file of the certificate authority to trust. By default it is SNOWSIFT_TLS_CA.
            user: The name to record writes under, unless the token has a user. By default it is the system's
                user.
            timeout: The most seconds that a call may take.
            patience: How many seconds to keep repeating a call while a service is down or busy.
            progress: A function that is given the metadata of each operation that the client waits for.
                Without one, what holds an operation up for long is logged as a warning.

        Raises:
            FailedPrecondition: The embedded store cannot be started, or the authority's file cannot be read.
        """
        self._embedded = EmbeddedProcess(Path(home) if home else None)
        address = address or (None if home else os.environ.get("SNOWSIFT_SERVER"))
        self._home = Path(home or os.environ.get("SNOWSIFT_HOME") or DEFAULT_HOME).expanduser().absolute()
        if not token and (file := os.environ.get("SNOWSIFT_TOKEN_FILE")):
            token = tokens.FileToken.of(Path(file))
        token = token or os.environ.get("SNOWSIFT_TOKEN", "")
        locate: Locate
        if callable(address) or not address:
            locate = address or self._embedded.locate
        elif token:
            locate = partial(
                Endpoint, address, token if isinstance(token, tokens.FileToken) else token.strip()
            )
        else:
            locate = partial(processes.endpoint, self._home, address)
        trust = trust_for(address, tls, ca) if address and not callable(address) else None
        self._connection = Connection(
            locate, user=user, timeout=timeout, patience=patience, progress=progress, trust=trust
        )
        self._call, self._pages = self._connection.call, self._connection.pages
        channel = self._connection.channel.grpc
        self._ocr, self._segmentation = OcrServiceStub(channel), SegmentationServiceStub(channel)
        self._corpus, self._intake = CorpusServiceStub(channel), IntakeServiceStub(channel)
        self._search, self._snowball = SearchServiceStub(channel), SnowballServiceStub(channel)
        self._training, self._inference = TrainingServiceStub(channel), InferenceServiceStub(channel)
        self._comparison = ComparisonServiceStub(channel)
        self._gwas, self._access = GwasServiceStub(channel), AccessServiceStub(channel)
        self._verification, self._tables = VerificationServiceStub(channel), TableServiceStub(channel)

    def close(self) -> None:
        """Closes the connection, and stops the embedded services if this client started them."""
        self._connection.channel.close()
        self._embedded.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def corpora(self) -> Iterator[corpus_pb2.Corpus]:
        """Lists the corpora in which the caller has a role.

        Yields:
            Each corpus, with its numbers of documents and sentences.

        Example:
            >>> "corpora/claims" in [corpus.name for corpus in client.corpora()]
            True
        """
        return self._pages(self._corpus.ListCorpora, corpus_pb2.ListCorporaRequest(), "corpora")

    def concepts(self, corpus: str = "") -> Iterator[snowball_pb2.Concept]:
        """Lists the concepts of one corpus, or of all.

        Args:
            corpus: The corpus's id. By default every corpus is listed.

        Yields:
            Each concept, with the `tally` of its review.
        """
        for name in [corpus_name(corpus)] if corpus else [stored.name for stored in self.corpora()]:
            request = snowball_pb2.ListConceptsRequest(parent=name)
            yield from self._pages(self._snowball.ListConcepts, request, "concepts")

    def tables(self, corpus: str = "") -> Iterator[table_pb2.Table]:
        """Lists the curated tables of one corpus, or of all.

        Args:
            corpus: The corpus's id. By default every corpus is listed.
        """
        for name in [corpus_name(corpus)] if corpus else [stored.name for stored in self.corpora()]:
            yield from self._pages(
                self._tables.ListTables, table_pb2.ListTablesRequest(parent=name), "tables"
            )

    def table_name(self, table: str) -> str:
        """Returns a curated table's full resource name.

        Args:
            table: The table, as `CORPUS/NAME` or by an id that only one corpus has.

        Raises:
            NotFound: No corpus has a table with this id.
            InvalidArgument: Several corpora have one.
        """
        if "/" in table:
            names.checked_id(names.last(table).partition("~")[0], "name")
            return table if table.count("/") > 1 else "corpora/" + table.replace("/", "/tables/")
        if name := _only(self.tables(), table):
            return name
        raise NotFound(f"There is no table {table}. Name a new one as CORPUS/{table}.")

    def concept_name(self, concept: str) -> str:
        """Returns a concept's full resource name. Passing that name saves a look-up on every call.

        Args:
            concept: The concept, as `CORPUS/CONCEPT` or by an id that only one corpus has.

        Raises:
            NotFound: No corpus has a concept with this id.
            InvalidArgument: Several corpora have one.

        Example:
            >>> client.concept_name("unrecorded")
            'corpora/claims/concepts/unrecorded'
        """
        if "/" in concept:
            return concept if concept.count("/") > 1 else "corpora/" + concept.replace("/", "/concepts/")
        # The calls on models take a table too, and the others say what to use for one.
        if name := _only(self.concepts(), concept) or _only(self.tables(), concept):
            return name
        raise NotFound(f"There is no concept {concept}.")

    def operations(self, corpus: str, *, running: bool = False) -> Iterator[Operation]:
        """Lists a corpus's imports, trainings and other jobs.

        Args:
            corpus: The corpus's id.
            running: Whether to list only those that have not ended.

        Yields:
            Each operation, newest first.
        """
        request = ListOperationsRequest(name=corpus_name(corpus), filter="done=false" if running else "")
        return self._pages(self._connection.operations.ListOperations, request, "operations")

    def poll(self, operation: Operation | str, seconds: float = 0) -> Operation:
        """Waits until an operation is done or the time is up.

        Args:
            operation: The operation, or its name.
            seconds: How long to wait at most.

        Returns:
            The operation as it then stands. If it failed, its `error` is set and nothing is raised.

        Raises:
            NotFound: There is no such operation.
        """
        return self._connection.poll(operation_name(operation), seconds)

    def wait(self, operation: Operation | str, result: type[M]) -> M:
        """Waits until an operation is done.

        Args:
            operation: The operation, or its name.
            result: The message class of the operation's response.

        Returns:
            The operation's response.

        Raises:
            SnowsiftError: The operation failed or was cancelled. The subclass says why.

        Example:
            >>> from snowsift.v1.training_pb2 import Model
            >>> operation = client.start_training("claims/unrecorded")
            >>> client.wait(operation, Model).recipe
            'default'
        """
        return result.FromString(self._connection.wait(operation_name(operation)).response.value)

    def cancel(self, operation: Operation | str) -> None:
        """Cancels an operation, unless its work is already done.

        Args:
            operation: The operation, or its name.

        Raises:
            NotFound: There is no such operation.
        """
        request = CancelOperationRequest(name=operation_name(operation))
        self._call(self._connection.operations.CancelOperation, request)

    def _download(self, method: Callable[[M], Iterator[Any]], request: M) -> bytes:
        return self._connection.attempt(lambda: b"".join(piece.chunk for piece in method(request)))

    def _upload(self, method: Callable[[Iterator[M]], T], piece: Callable[..., M], data: bytes) -> T:
        return self._connection.attempt(lambda: method(piece(chunk=chunk) for chunk in chunks_of(data)))

    def _model(self, concept: str, version: Version) -> str:
        return self.concept_name(concept) + ("" if version is None else f"/models/{version}")


def _only(listed: Iterator[snowball_pb2.Concept | table_pb2.Table], id_: str) -> str:
    """Returns the name of the one that has this id, or nothing."""
    matches = [stored.name for stored in listed if names.last(stored.name) == id_]
    if len(matches) > 1:
        choices = ", ".join(f"{names.last(names.corpus_of(name))}/{id_}" for name in matches)
        raise InvalidArgument(
            f"Several corpora have a {names.noun(matches[0])} {id_}. Name one of: {choices}."
        )
    return matches[0] if matches else ""


def trust_for(address: str, tls: bool | None, ca: str | Path | None) -> Trust | None:
    ca = ca or os.environ.get("SNOWSIFT_TLS_CA")
    if tls is None:
        tls = bool(ca) or not all(
            listening.is_loopback(replica.rpartition(":")[0]) for replica in address.split(",")
        )
    return public_trust(Path(ca) if ca else None) if tls else None


def corpus_name(corpus: str) -> str:
    return "corpora/" + corpus.removeprefix("corpora/")


def operation_name(operation: Operation | str) -> str:
    return operation if isinstance(operation, str) else str(operation.name)


def given_file(
    path: File | None, text: str | None, document_id: str = "", case: str = ""
) -> tuple[Sendable, str]:
    """Returns the file to send and its document's id, which for bytes or text is by default their hash."""
    if (path is None) == (text is None):
        raise InvalidArgument("Give either a file or `text`.")
    if isinstance(path, str | Path):
        return path, names.checked_document_id(document_id or Path(path).name)
    if not isinstance(path, bytes | bytearray | memoryview | None):
        raise InvalidArgument("Give a file's path or its bytes. For an open file, give `file.read()`.")
    content = (text or "").encode(errors="replace") if path is None else bytes(path)
    file_id = names.checked_document_id(document_id or names.content_id([content], case))
    # Text is no PDF, whatever its id ends in.
    return InMemory(f"{file_id}.txt" if path is None and document_id else file_id, content), file_id


def many(texts: Sequence[str]) -> Sequence[str]:
    """Returns the texts, taking a lone string for one text and not for a text of each letter."""
    return [texts] if isinstance(texts, str) else texts


def runs(rows: Sequence[M]) -> Iterator[tuple[int, Sequence[M]]]:
    """Yields the rows in runs that fit one request, each with the position of its first."""
    start = size = 0
    for end, row in enumerate(rows, 1):
        size += row.ByteSize()
        if size > CHUNK_BYTES or end - start == 1000 or end == len(rows):
            yield start, rows[start:end]
            start, size = end, 0


def new_id() -> str:
    return uuid.uuid4().hex
