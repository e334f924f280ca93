"""This module holds the client's methods for listing, reading and deleting documents."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import File, corpus_name, given_file, new_id
from snowsift.client._imports.importing import Imports
from snowsift.client._search import Search
from snowsift.corpus_access import reading
from snowsift.runtime.rpc.uploading import upload
from snowsift.system.spool import Spool
from snowsift.v1 import corpus_pb2, intake_pb2, training_pb2
from snowsift.v1.ocr_pb2 import Page, ReadFileRequest
from snowsift.v1.segmentation_pb2 import SegmentResponse


class Documents(Imports, Search):
    def retry_document(
        self, corpus: str, document_id: str, *, etag: str = ""
    ) -> corpus_pb2.ImportDocumentResponse:
        """Reads a document's newest file again, as after a failure or an upgrade, and waits.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            etag: The etag that the document had when it was read. Without one, nothing is checked.

        Returns:
            The document, and what the import did. Where an earlier release took a message for plain text,
            it has the `counts` of the documents that take its place.

        Raises:
            NotFound: There is no such corpus or document.
            Aborted: The document has been changed or deleted since `etag` was read.
            FailedPrecondition: The file was never stored, or the document is withdrawn.
            InvalidArgument: The file still cannot be read.
        """
        request = corpus_pb2.RetryDocumentRequest(
            name=_document(corpus, document_id), etag=etag, request_id=new_id()
        )
        return self.wait(self._call(self._corpus.RetryDocument, request), corpus_pb2.ImportDocumentResponse)

    def documents(
        self,
        corpus: str,
        *,
        query: str = "",
        criteria: corpus_pb2.DocumentCriteria | None = None,
        states: Sequence[corpus_pb2.Document.State.ValueType] = (),
        order_by: str = "id",
    ) -> Iterator[corpus_pb2.Document]:
        """Lists the documents of a corpus, or those that match.

        Args:
            corpus: The corpus's id.
            query: Words, or parts of words, that must all be in a document's id, case, type or metadata.
            criteria: The case, type, dates and metadata that the documents must have.
            states: The states that the documents must be in. Without any, all documents are listed.
            order_by: `id`, `case`, `type`, `date` or `update_time`, perhaps followed by ` desc`.

        Yields:
            The documents.

        Raises:
            NotFound: There is no such corpus.
        """
        request = corpus_pb2.ListDocumentsRequest(
            parent=corpus_name(corpus), query=query, criteria=criteria, states=states, order_by=order_by
        )
        request.page_size = 500
        return self._pages(self._corpus.ListDocuments, request, "documents")

    def documents_page(
        self,
        corpus: str,
        *,
        query: str = "",
        criteria: corpus_pb2.DocumentCriteria | None = None,
        states: Sequence[corpus_pb2.Document.State.ValueType] = (),
        order_by: str = "id",
        size: int = 0,
        token: str = "",
    ) -> corpus_pb2.ListDocumentsResponse:
        """Lists one page of what `documents` lists.

        Args:
            corpus: The corpus's id.
            query: Words, or parts of words, that must all be in a document's id, case, type or metadata.
            criteria: The case, type, dates and metadata that the documents must have.
            states: The states that the documents must be in. Without any, all documents are listed.
            order_by: `id`, `case`, `type`, `date` or `update_time`, perhaps followed by ` desc`.
            size: The most results on the page: 100 by default, and at most 500.
            token: The `next_page_token` or the `previous_page_token` of another page.

        Returns:
            The documents, their number on all pages, and the tokens of the pages on either side.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: A state, the order, the size or the token is not valid.
        """
        request = corpus_pb2.ListDocumentsRequest(
            parent=corpus_name(corpus), query=query, criteria=criteria, states=states, order_by=order_by
        )
        request.page_size, request.page_token = size, token
        return self._call(self._corpus.ListDocuments, request)

    def page(self, corpus: str, document_id: str, page: int, *, revision: int = 0) -> corpus_pb2.DocumentPage:
        """Gets one page of a document.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            page: The page's number, from 1.
            revision: The revision. Zero means the current one.

        Returns:
            The page's sentences and paragraphs, including the paragraphs that were dropped.

        Raises:
            NotFound: There is no such corpus, document, revision or page.
        """
        request = corpus_pb2.GetDocumentPageRequest(
            name=_document(corpus, document_id), revision=revision, page=page
        )
        return self._call(self._corpus.GetDocumentPage, request)

    def page_image(
        self, corpus: str, document_id: str, page: int, *, revision: int = 0, max_side: int = 0
    ) -> corpus_pb2.PageImage:
        """Draws one page of a PDF or a scan.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            page: The page's number, from 1.
            revision: The revision. Zero means the current one.
            max_side: The most pixels along the longer side: 1,600 by default, and from 100 to 2,400.

        Returns:
            A JPEG of the upright page, which the boxes of its sentences and paragraphs fit.

        Raises:
            NotFound: There is no such corpus, document, revision or page, or the stored file is missing.
            FailedPrecondition: The file is not a PDF or an image, or it is damaged.
            InvalidArgument: `max_side` is out of range.
        """
        request = corpus_pb2.RenderDocumentPageRequest(
            name=_document(corpus, document_id), revision=revision, page=page, max_side=max_side
        )
        return self._call(self._corpus.RenderDocumentPage, request)

    def excerpt(
        self, corpus: str, document_id: str, index: int, *, revision: int = 0, neighbours: int = 2
    ) -> corpus_pb2.Excerpt:
        """Gets a sentence with those around it.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            index: The sentence's index in the document, from 0.
            revision: The revision. Zero means the current one.
            neighbours: How many sentences to get on each side, up to 50.

        Returns:
            The sentence, and the sentences before and after it.

        Raises:
            NotFound: There is no such corpus, document, revision or sentence.
            InvalidArgument: `neighbours` is out of range.
        """
        request = corpus_pb2.GetExcerptRequest(
            name=_document(corpus, document_id), revision=revision, index=index, neighbour_count=neighbours
        )
        return self._call(self._corpus.GetExcerpt, request)

    def read_document(self, corpus: str, document_id: str, *, revision: int = 0) -> SegmentResponse:
        """Gets the whole text of a stored document.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            revision: The revision. Zero means the current one, which is empty for a withdrawn document.

        Returns:
            The cleaned text, the sentences, and all paragraphs, including those that were dropped.

        Raises:
            NotFound: There is no such corpus or document, or none of its files has been read.
        """
        request = corpus_pb2.ReadDocumentRequest(name=_document(corpus, document_id), revision=revision)
        return self._connection.attempt(lambda: reading.joined(self._corpus.ReadDocument(request)))

    def read_file(
        self, path: File | None = None, *, text: str | None = None, keep_all: bool = False, encoding: str = ""
    ) -> tuple[SegmentResponse, list[corpus_pb2.PageProblem]]:
        """Reads a file as an import would, and stores nothing.

        Args:
            path: The file or its bytes. It is one document, or messages about one patient.
            text: In place of `path`, the content of a text file or a message.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            encoding: The encoding of a text file or a web page that declares none.

        Returns:
            The text, sentences and paragraphs, and the pages that could not be read well.

        Raises:
            InvalidArgument: The file cannot be read.
        """
        file = self.read_large_file(path, text=text, keep_all=keep_all, encoding=encoding)
        return file.message(), file.problems

    def read_large_file(
        self, path: File | None = None, *, text: str | None = None, keep_all: bool = False, encoding: str = ""
    ) -> reading.SegmentedFile:
        """Reads a file as `read_file` does, but keeps the result on disk until it is used.

        Args:
            path: The file or its bytes. It is one document, or messages about one patient.
            text: In place of `path`, the content of a text file or a message.
            keep_all: Whether to keep headers, footers, page numbers and scraps.
            encoding: The encoding of a text file or a web page that declares none.

        Returns:
            The file, with its `text`, its `sentences` and the `problems` of its pages.

        Raises:
            InvalidArgument: The file cannot be read.
        """

        def read(stream: Iterator[ReadFileRequest]) -> reading.SegmentedFile:
            pages = Spool(Page, (response.page for response in self._ocr.ReadFile(stream)))
            return reading.SegmentedFile.of(self._segmentation, pages, keep_all)

        file = path if isinstance(path, str | Path) and text is None else given_file(path, text)[0]
        return self._connection.attempt(lambda: upload(file, ReadFileRequest(encoding=encoding), read))

    def start_deletion(self, corpus: str, document_id: str, *, etag: str = "") -> Operation:
        """Starts to delete a document. Deletions that run together end sooner than one after another.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            etag: The etag that the document had when it was read. Without one, nothing is checked.

        Returns:
            The operation, for `wait`.

        Raises:
            NotFound: There is no such corpus or document.
            Aborted: The document has been changed or deleted since `etag` was read.
        """
        request = corpus_pb2.DeleteDocumentRequest(
            name=_document(corpus, document_id), etag=etag, request_id=new_id()
        )
        return self._call(self._corpus.DeleteDocument, request)

    def delete_document(self, corpus: str, document_id: str, *, etag: str = "") -> list[training_pb2.Model]:
        """Deletes a document with all its revisions, and waits.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            etag: The etag that the document had when it was read. Without one, nothing is checked.

        Returns:
            The models that had learned from the document.

        Raises:
            NotFound: There is no such corpus or document.
            Aborted: The document has been changed or deleted since `etag` was read.
        """
        self.wait(self.start_deletion(corpus, document_id, etag=etag), Empty)
        return list(self.affected_models(corpus, document_id))

    def affected_models(self, corpus: str, document_id: str) -> Iterator[training_pb2.Model]:
        """Lists the models that had learned from a document when it was deleted.

        Args:
            corpus: The corpus's id.
            document_id: The id that the deleted document had.

        Yields:
            The models, oldest first.

        Raises:
            InvalidArgument: An id is not valid.
        """
        request = training_pb2.ListAffectedModelsRequest(name=_document(corpus, document_id))
        return self._pages(self._training.ListAffectedModels, request, "models")

    def receipt(self, corpus: str, document_id: str, revision: int = 0) -> intake_pb2.Receipt:
        """Gets the receipt for a document that was sent through the intake queue.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.
            revision: The sender's own revision number. Zero means the highest that was accepted.

        Returns:
            The receipt, which says how far the import has come.

        Raises:
            NotFound: The file has not been accepted, and its message should be sent again.
        """
        request = intake_pb2.GetReceiptRequest(name=_document(corpus, document_id), sender_revision=revision)
        return self._call(self._intake.GetReceipt, request)

    def parked_messages(self, corpus: str = "-") -> Iterator[intake_pb2.ParkedMessage]:
        """Lists the intake messages that were refused.

        Args:
            corpus: The corpus's id, or `-` for all messages, including those that name no corpus.

        Yields:
            The messages with their causes, oldest first.

        Raises:
            InvalidArgument: The corpus's id is not valid.
        """
        request = intake_pb2.ListParkedMessagesRequest(parent=corpus_name(corpus))
        return self._pages(self._intake.ListParkedMessages, request, "messages")


def _document(corpus: str, document_id: str) -> str:
    return names.document(corpus_name(corpus), document_id)
