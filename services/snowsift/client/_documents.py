"""The client's calls on documents and search."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import corpus_name, new_id
from snowsift.client._importing import Imports
from snowsift.corpus_access import reading
from snowsift.runtime.rpc.uploading import upload
from snowsift.system.spool import Spool
from snowsift.v1 import corpus_pb2, intake_pb2, search_pb2, training_pb2
from snowsift.v1.ocr_pb2 import Page, ReadFileRequest
from snowsift.v1.segmentation_pb2 import SegmentResponse


class Documents(Imports):
    def retry_document(
        self, corpus: str, document_id: str, *, etag: str = ""
    ) -> corpus_pb2.ImportDocumentResponse:
        request = corpus_pb2.RetryDocumentRequest(
            name=_document(corpus, document_id), etag=etag, request_id=new_id()
        )
        return self.wait(self._call(self._corpus.RetryDocument, request), corpus_pb2.ImportDocumentResponse)

    def documents(self, corpus: str) -> Iterator[corpus_pb2.Document]:
        request = corpus_pb2.ListDocumentsRequest(parent=corpus_name(corpus), page_size=500)
        return self._pages(self._corpus.ListDocuments, request, "documents")

    def documents_page(
        self,
        corpus: str,
        *,
        states: Sequence[corpus_pb2.Document.State.ValueType] = (),
        size: int = 0,
        token: str = "",
    ) -> corpus_pb2.ListDocumentsResponse:
        request = corpus_pb2.ListDocumentsRequest(
            parent=corpus_name(corpus), states=states, page_size=size, page_token=token
        )
        return self._call(self._corpus.ListDocuments, request)

    def page(self, corpus: str, document_id: str, page: int, *, revision: int = 0) -> corpus_pb2.DocumentPage:
        """One page's sentences and paragraphs, the dropped ones too."""
        request = corpus_pb2.GetDocumentPageRequest(
            name=_document(corpus, document_id), revision=revision, page=page
        )
        return self._call(self._corpus.GetDocumentPage, request)

    def page_image(
        self, corpus: str, document_id: str, page: int, *, revision: int = 0, max_side: int = 0
    ) -> corpus_pb2.PageImage:
        """The upright page, on which the boxes lie. Only PDFs and images have one."""
        request = corpus_pb2.RenderDocumentPageRequest(
            name=_document(corpus, document_id), revision=revision, page=page, max_side=max_side
        )
        return self._call(self._corpus.RenderDocumentPage, request)

    def excerpt(
        self, corpus: str, document_id: str, index: int, *, revision: int = 0, neighbours: int = 2
    ) -> corpus_pb2.Excerpt:
        """The sentence at `index`, with `neighbours` on each side."""
        request = corpus_pb2.GetExcerptRequest(
            name=_document(corpus, document_id), revision=revision, index=index, neighbour_count=neighbours
        )
        return self._call(self._corpus.GetExcerpt, request)

    def read_document(self, corpus: str, document_id: str) -> SegmentResponse:
        """The cleaned text, the sentences, and every paragraph, the dropped ones too."""
        request = corpus_pb2.ReadDocumentRequest(name=_document(corpus, document_id))
        return self._connection.attempt(lambda: reading.joined(self._corpus.ReadDocument(request)))

    def read_file(
        self, path: str | Path, *, keep_all: bool = False, encoding: str = ""
    ) -> tuple[SegmentResponse, list[corpus_pb2.PageProblem]]:
        """Reads a file as an import would, and stores nothing.

        Args:
            path: The file, which is one document.
            keep_all: Whether to keep headers, footers and page numbers.
            encoding: The encoding of a text file or a web page that declares none.

        Returns:
            The text, sentences and paragraphs, and the pages that could not be read well.

        Raises:
            InvalidArgument: The file cannot be read.
        """
        file = self.read_large_file(path, keep_all=keep_all, encoding=encoding)
        return file.message(), file.problems

    def read_large_file(
        self, path: str | Path, *, keep_all: bool = False, encoding: str = ""
    ) -> reading.SegmentedFile:
        """Reads a file as `read_file` does. The result's `text` and `sentences` stay on disk until used."""

        def read(stream: Iterator[ReadFileRequest]) -> reading.SegmentedFile:
            pages = Spool(Page, (response.page for response in self._ocr.ReadFile(stream)))
            return reading.SegmentedFile(self._segmentation, pages, keep_all)

        return self._connection.attempt(lambda: upload(path, ReadFileRequest(encoding=encoding), read))

    def start_deletion(self, corpus: str, document_id: str, *, etag: str = "") -> Operation:
        """Starts to delete a document. Deletions that run together end sooner than one after another."""
        request = corpus_pb2.DeleteDocumentRequest(
            name=_document(corpus, document_id), etag=etag, request_id=new_id()
        )
        return self._call(self._corpus.DeleteDocument, request)

    def delete_document(self, corpus: str, document_id: str, *, etag: str = "") -> list[training_pb2.Model]:
        """Deletes a document, and returns the models that had learned from it."""
        self.wait(self.start_deletion(corpus, document_id, etag=etag), Empty)
        return list(self.affected_models(corpus, document_id))

    def affected_models(self, corpus: str, document_id: str) -> Iterator[training_pb2.Model]:
        """The models that had learned from a document when it was deleted."""
        request = training_pb2.ListAffectedModelsRequest(name=_document(corpus, document_id))
        return self._pages(self._training.ListAffectedModels, request, "models")

    def receipt(self, corpus: str, document_id: str, revision: int = 0) -> intake_pb2.Receipt:
        request = intake_pb2.GetReceiptRequest(name=_document(corpus, document_id), sender_revision=revision)
        return self._call(self._intake.GetReceipt, request)

    def parked_messages(self, corpus: str = "-") -> Iterator[intake_pb2.ParkedMessage]:
        request = intake_pb2.ListParkedMessagesRequest(parent=corpus_name(corpus))
        return self._pages(self._intake.ListParkedMessages, request, "messages")

    def search(self, corpus: str, phrase: str, *, affirmed_only: bool = False) -> Iterator[search_pb2.Hit]:
        request = search_pb2.SearchRequest(
            parent=corpus_name(corpus), phrase=phrase, affirmed_only=affirmed_only
        )
        return self._pages(self._search.Search, request, "hits")

    def search_page(
        self, corpus: str, phrase: str, *, affirmed_only: bool = False, size: int = 0, token: str = ""
    ) -> search_pb2.SearchResponse:
        """Its `total_size` counts the hits."""
        request = search_pb2.SearchRequest(
            parent=corpus_name(corpus),
            phrase=phrase,
            affirmed_only=affirmed_only,
            page_size=size,
            page_token=token,
        )
        return self._call(self._search.Search, request)

    def rebuild_index(self, corpus: str) -> None:
        request = search_pb2.RebuildIndexRequest(parent=corpus_name(corpus), request_id=new_id())
        self.wait(self._call(self._search.RebuildIndex, request), Empty)


def _document(corpus: str, document_id: str) -> str:
    return names.document(corpus_name(corpus), document_id)
