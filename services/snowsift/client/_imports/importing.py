"""This module holds the client's methods for putting documents into a corpus."""

from collections.abc import Generator, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift.client._base import File, corpus_name, given_file, new_id
from snowsift.client._imports.batch_sender import BatchSender
from snowsift.client._imports.problems import ImportProblems
from snowsift.documents.containers.importing import import_source, in_batches
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import unpack
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.presentation.outcomes import Refusal, target_of
from snowsift.runtime.rpc.uploading import Sendable, upload
from snowsift.v1.corpus_pb2 import (
    DocumentDetails,
    ImportDocumentRequest,
    ImportDocumentResponse,
)


class Imports(ImportProblems):
    def start_import(
        self,
        corpus: str,
        path: File | None = None,
        *,
        text: str | None = None,
        document_id: str = "",
        details: DocumentDetails | None = None,
        revision: int = 0,
        keep_all: bool = False,
        held_out: bool = False,
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
        encoding: str = "",
    ) -> Operation:
        """Uploads a file to a corpus that exists, and starts its import.

        Args:
            corpus: The corpus's id.
            path: The file or its bytes. It is one document, or a file of HL7 v2, FHIR or C-CDA.
            text: In place of `path`, the content of a text file or a message.
            document_id: The document's id. By default it is the file's name, or a hash of the content and
                the case. A message's own id wins.
            details: The document's case, type, date and metadata.
            revision: The sender's own number for this file. A higher number than the stored one replaces the
                document, and a lower one never does.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            held_out: Whether a new document is held out of search, review and training.
            replace: Whether to replace the document that has this id, or to bring back a deleted one.
            keep_both: Whether to give the file a new id if another document has this one.
            etag: The etag that the document had when it was read. Without one, nothing is checked.
            encoding: The encoding of a text file or a web page that declares none.

        Returns:
            The operation, for `wait`. It fails if the file cannot be read.

        Raises:
            NotFound: There is no such corpus.
            AlreadyExists: The id belongs to other content, another case or a deleted document, and no
                argument says what to do about it.
            Aborted: The document has been changed or deleted since `etag` was read.
            InvalidArgument: The file cannot be opened, or an argument is not valid.
        """
        file, file_id = given_file(path, text, document_id, details.case_id if details else "")
        header = ImportDocumentRequest(
            parent=corpus_name(corpus),
            document_id=file_id,
            details=details,
            sender_revision=revision,
            keep_all=keep_all,
            held_out=held_out,
            replace=replace,
            keep_both=keep_both,
            etag=etag,
            encoding=encoding,
            request_id=new_id(),
        )
        return self._send(header, Path(file) if isinstance(file, str) else file)

    def import_file(
        self,
        corpus: str,
        path: File | None = None,
        *,
        text: str | None = None,
        document_id: str = "",
        case: str = "",
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
    ) -> ImportDocumentResponse:
        """Imports one file and waits, after making the corpus if need be. `start_import` has more options.

        Args:
            corpus: The corpus's id.
            path: The file or its bytes. It is one document, or a file of HL7 v2, FHIR or C-CDA.
            text: In place of `path`, the content of a text file or a message.
            document_id: The document's id. By default it is the file's name, or a hash of the bytes or the
                text. A message's own id wins.
            case: The case or patient that the document belongs to.
            replace: Whether to replace the document that has this id, or to bring back a deleted one.
            keep_both: Whether to give the file a new id if another document has this one.
            etag: The etag that the document had when it was read. Without one, nothing is checked.

        Returns:
            The document, and what the import did. For a file of several messages, it has their `counts`.

        Raises:
            AlreadyExists: The id belongs to other content, another case or a deleted document, and no
                argument says what to do about it.
            Aborted: The document has been changed or deleted since `etag` was read.
            InvalidArgument: The file cannot be read, or an argument is not valid.
        """
        operation = self.start_import(
            self.create_corpus(corpus),
            path,
            text=text,
            document_id=document_id,
            details=DocumentDetails(case_id=case),
            replace=replace,
            keep_both=keep_both,
            etag=etag,
        )
        return self.wait(operation, ImportDocumentResponse)

    def start_source(
        self,
        corpus: str,
        source: Source,
        *,
        keep_all: bool = False,
        held_out: bool = False,
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
    ) -> Operation:
        """Uploads one of the documents that `unpack` finds, and starts its import.

        Args:
            corpus: The corpus's id.
            source: The document, with its id and details.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            held_out: Whether to hold the document out of search, review and training, even if it is already
                stored.
            replace: Whether to replace the document that has this id, or to bring back a deleted one.
            keep_both: Whether to give the file a new id if another document has this one.
            etag: The etag that the document had when it was read. Without one, nothing is checked.

        Returns:
            The operation, for `wait`. It fails if the document cannot be read.

        Raises:
            NotFound: There is no such corpus.
            AlreadyExists: The id belongs to other content, another case or a deleted document, and no
                argument says what to do about it.
            Aborted: The document has been changed or deleted since `etag` was read.
            InvalidArgument: The document cannot be unpacked, or an argument is not valid.
        """
        choices = ImportDocumentRequest(
            parent=corpus_name(corpus),
            keep_all=keep_all,
            held_out=held_out,
            replace=replace,
            keep_both=keep_both,
            etag=etag,
            request_id=new_id(),
        )
        return self._held_out(choices, import_source(source, choices, self._send))

    def start_sources(
        self,
        corpus: str,
        sources: Iterable[Source],
        *,
        keep_all: bool = False,
        held_out: bool = False,
        replace: bool = False,
        keep_both: bool = False,
    ) -> Generator[Operation | Refusal]:
        """Does what `start_source` does for many documents. Small texts go in batches, which is much quicker.

        Args:
            corpus: The corpus's id.
            sources: The documents. They are sent as the results are taken, and a few batches ahead.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            held_out: Whether to hold the documents out of search, review and training.
            replace: Whether to replace the documents that have the same ids, or to bring back deleted ones.
            keep_both: Whether to give a document a new id if another one has its id.

        Yields:
            Each document's operation, or the error with which it was refused, in order.

        Raises:
            NotFound: There is no such corpus.
        """
        shared = ImportDocumentRequest(
            parent=corpus_name(corpus),
            keep_all=keep_all,
            held_out=held_out,
            replace=replace,
            keep_both=keep_both,
        )

        def choices(_: Source) -> ImportDocumentRequest:
            own = ImportDocumentRequest(request_id=new_id())
            own.MergeFrom(shared)
            return own

        with BatchSender(self._connection, self._corpus, shared.parent) as sender:
            for group in chain(in_batches(sources, choices), [None]):
                is_batch = isinstance(group, list)
                for started in sender.results(all_of_them=not is_batch):
                    yield self._held_out(shared, started) if isinstance(started, Operation) else started
                if isinstance(group, list):
                    sender.send([request for _, request in group])
                elif group:
                    try:
                        yield self._held_out(shared, import_source(group, choices(group), self._send))
                    except (InvalidArgument, AlreadyExists) as error:
                        yield error

    def import_all(
        self,
        corpus: str,
        path: str | Path,
        options: TableOptions | None = None,
        *,
        replace: bool = False,
        keep_both: bool = False,
    ) -> list[tuple[Source, ImportDocumentResponse | Refusal]]:
        """Imports each document in a ZIP archive, a table or a batch of messages, as `import_file` does.

        Args:
            corpus: The corpus's id.
            path: The archive, the table or the batch. Any other file is one document.
            options: The table's columns, date format and encoding. By default the columns are found by their
                headings.
            replace: Whether to replace the documents that have the same ids, or to bring back deleted ones.
            keep_both: Whether to give a document a new id if another one has its id.

        Returns:
            Each document with its result. One that is unreadable or refused has its error in place of a
            result, and does not stop the others.

        Raises:
            InvalidArgument: The corpus's id is not valid.
        """
        name, sources = self.create_corpus(corpus), unpack(path, options)
        started = list(self.start_sources(name, sources, replace=replace, keep_both=keep_both))
        refusals = (None if isinstance(start, Operation) else start for start in started)
        self.update_import_problems(name, zip(sources, refusals, strict=True))
        return [(source, self._result(start)) for source, start in zip(sources, started, strict=True)]

    def _send(self, header: ImportDocumentRequest, path: Sendable | None) -> Operation:
        if path:
            return self._connection.attempt(lambda: upload(path, header, self._corpus.ImportDocument))
        operation = self._connection.attempt(lambda: self._corpus.ImportDocument(iter([header])))
        self.wait(operation, Empty)
        return operation

    def _held_out(self, choices: ImportDocumentRequest, operation: Operation) -> Operation:
        """Holds out a document that was stored before, if that is asked for."""
        if (
            choices.held_out
            and not ImportDocumentResponse.FromString(operation.response.value).document.held_out
        ):
            with suppress(NotFound):
                if not self.document(choices.parent, target_of(operation)).held_out:
                    self.hold_out(choices.parent, [target_of(operation)])
        return operation

    def _result(self, started: Operation | Refusal) -> ImportDocumentResponse | Refusal:
        if isinstance(started, Operation) and started.HasField("response"):
            return ImportDocumentResponse.FromString(started.response.value)
        try:
            return self.wait(started, ImportDocumentResponse) if isinstance(started, Operation) else started
        except InvalidArgument as error:
            return error
