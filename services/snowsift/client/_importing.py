"""This module holds the client's methods for putting documents into a corpus."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import File, corpus_name, given_file, new_id
from snowsift.client._batch_sender import BatchSender
from snowsift.client._corpora import Corpora
from snowsift.documents.containers.importing import import_source, in_batches
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import unpack
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.presentation.import_problems import bundle_problem, printable
from snowsift.presentation.outcomes import Refusal, is_unlisted, target_of
from snowsift.runtime.rpc.uploading import Sendable, upload
from snowsift.v1 import corpus_pb2
from snowsift.v1.corpus_pb2 import (
    DocumentDetails,
    ImportDocumentRequest,
    ImportDocumentResponse,
    ImportProblem,
)


class Imports(Corpora):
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
            document_id: The document's id. By default it is the file's name, or a hash of the bytes or the
                text. A message's own id wins.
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
        file, file_id = given_file(path, text, document_id)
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

    def import_problems(self, corpus: str) -> Iterator[ImportProblem]:
        """Lists the refused archives and tables, and the imports that have not sent all their files.

        Args:
            corpus: The corpus's id.

        Yields:
            The problems.

        Raises:
            NotFound: There is no such corpus.
        """
        request = corpus_pb2.ListImportProblemsRequest(parent=corpus_name(corpus))
        return self._pages(self._corpus.ListImportProblems, request, "problems")

    def report_import_problem(self, corpus: str, problem_id: str, problem: ImportProblem) -> ImportProblem:
        """Adds a problem to the corpus's list, in place of any that has the same id.

        Args:
            corpus: The corpus's id.
            problem_id: An id of up to 63 ASCII letters and digits.
            problem: What is wrong, and with which file or import.

        Returns:
            The problem as it was stored.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: The id or the problem is not valid.
        """
        request = corpus_pb2.ReportImportProblemRequest(name=_problem(corpus, problem_id), problem=problem)
        request.problem.source = printable(problem.source)
        request.problem.cause = printable(problem.cause)
        return self._call(self._corpus.ReportImportProblem, request)

    def dismiss_import_problem(self, corpus: str, problem_id: str) -> None:
        """Takes a problem off the corpus's list. It is no error if the problem is not there.

        Args:
            corpus: The corpus's id.
            problem_id: The problem's id, which is the last part of its name.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: The id is not valid.
        """
        request = corpus_pb2.DeleteImportProblemRequest(name=_problem(corpus, problem_id))
        self._call(self._corpus.DeleteImportProblem, request)

    def update_import_problems(self, corpus: str, sent: Iterable[tuple[Source, Refusal | None]]) -> None:
        """Reports each archive or table that was refused in whole or in part, and dismisses the others.

        Args:
            corpus: The corpus's id.
            sent: Each document that was sent, with its refusal, or with None if it was accepted.

        Raises:
            NotFound: There is no such corpus.
        """
        bundles = defaultdict(list)
        for source, refusal in sent:
            # The server lists a plain file whose id is taken, but never sees one that is refused here.
            is_missing = isinstance(refusal, InvalidArgument) and is_unlisted(source, refusal)
            if source.is_bundled or (is_missing and source.details.case_id):
                bundles[source.file_id, source.origin or str(source.path.absolute())].append(
                    (source, refusal)
                )
        for (file_id, origin), results in bundles.items():
            # Another patient's archive of the same name must not take this one's problem off the list.
            problem_id = names.storage_key(ascii((file_id, origin)))
            if problem := bundle_problem(file_id, results):
                self.report_import_problem(corpus, problem_id, problem)
            else:
                self.dismiss_import_problem(corpus, problem_id)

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


def _problem(corpus: str, problem_id: str) -> str:
    return f"{corpus_name(corpus)}/importProblems/{problem_id}"
