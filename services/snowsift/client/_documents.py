"""The client's calls on documents and search."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from google.longrunning.operations_pb2 import Operation
from google.protobuf.empty_pb2 import Empty

from snowsift.client._base import Base, corpus_name, many, new_id, or_refusal
from snowsift.common import names
from snowsift.common.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.common.limits import MAX_CAUSE_CHARACTERS
from snowsift.common.notes import TableOptions
from snowsift.common.runtime import reading
from snowsift.common.runtime.uploading import upload
from snowsift.common.sources import Source, unpack
from snowsift.v1 import corpus_pb2, intake_pb2, search_pb2, training_pb2
from snowsift.v1.ocr_pb2 import ReadFileRequest
from snowsift.v1.segmentation_pb2 import SegmentResponse


class Documents(Base):
    def corpus(self, corpus: str) -> corpus_pb2.Corpus:
        return self._call(self._corpus.GetCorpus, corpus_pb2.GetCorpusRequest(name=corpus_name(corpus)))

    def create_corpus(self, corpus: str, *, exist_ok: bool = True) -> str:
        """Returns the corpus's name."""
        request = corpus_pb2.CreateCorpusRequest(
            corpus_id=names.checked_id(corpus.removeprefix("corpora/"), "corpus_id"), request_id=new_id()
        )
        if exist_ok:
            # Looking needs a lesser role than creating.
            with suppress(NotFound):
                return self.corpus(corpus).name
        with suppress(*[AlreadyExists] if exist_ok else []):
            self._call(self._corpus.CreateCorpus, request)
        return corpus_name(corpus)

    def start_import(
        self,
        corpus: str,
        path: str | Path,
        *,
        document_id: str = "",
        details: corpus_pb2.DocumentDetails | None = None,
        revision: int = 0,
        keep_all: bool = False,
        held_out: bool = False,
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
    ) -> Operation:
        """Uploads a file to a corpus that exists. The id is the file's name unless one is given."""
        header = corpus_pb2.ImportDocumentRequest(
            parent=corpus_name(corpus),
            document_id=names.checked_document_id(document_id or Path(path).name),
            details=details,
            sender_revision=revision,
            keep_all=keep_all,
            held_out=held_out,
            replace=replace,
            keep_both=keep_both,
            etag=etag,
            request_id=new_id(),
        )
        return self._connection.attempt(lambda: upload(path, header, self._corpus.ImportDocument))

    def import_file(
        self,
        corpus: str,
        path: str | Path,
        *,
        document_id: str = "",
        case: str = "",
        replace: bool = False,
        keep_both: bool = False,
        etag: str = "",
    ) -> corpus_pb2.ImportDocumentResponse:
        """Makes the corpus if need be, imports one file, and waits. `start_import` has more choices."""
        details = corpus_pb2.DocumentDetails(case_id=case)
        operation = self.start_import(
            self.create_corpus(corpus),
            path,
            document_id=document_id,
            details=details,
            replace=replace,
            keep_both=keep_both,
            etag=etag,
        )
        return self.wait(operation, corpus_pb2.ImportDocumentResponse)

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
        """Uploads one of the documents that `unpack` finds. `held_out` also applies to one that is stored."""
        if held_out:
            with suppress(NotFound):
                if not self.document(corpus, source.document_id).held_out:
                    self.hold_out(corpus, [source.document_id])
        with ExitStack() as stack:
            try:
                path = stack.enter_context(source.file())
            except InvalidArgument as error:
                if source.is_missed:
                    self._list_as_unreadable(corpus, source, error.message, held_out)
                raise
            return self.start_import(
                corpus,
                path,
                document_id=source.document_id,
                details=source.details,
                keep_all=keep_all,
                held_out=held_out,
                replace=replace,
                keep_both=keep_both,
                etag=etag,
            )

    def _list_as_unreadable(self, corpus: str, source: Source, cause: str, held_out: bool) -> None:
        header = corpus_pb2.ImportDocumentRequest(
            parent=corpus_name(corpus),
            document_id=source.document_id,
            details=source.details,
            held_out=held_out,
            request_id=new_id(),
            size_bytes=0,
            unreadable_cause=cause[:MAX_CAUSE_CHARACTERS],
        )
        with suppress(InvalidArgument):
            self.wait(self._connection.attempt(lambda: self._corpus.ImportDocument(iter([header]))), Empty)

    def import_all(
        self, corpus: str, path: str | Path, options: TableOptions | None = None, *, replace: bool = False
    ) -> list[tuple[Source, corpus_pb2.ImportDocumentResponse | InvalidArgument]]:
        """As `import_file`, for each document in an archive or a table of notes. A bad one stops no other."""
        name, sources = self.create_corpus(corpus), unpack(path, options)
        started = [
            or_refusal(partial(self.start_source, replace=replace), name, source) for source in sources
        ]
        ended = (
            each
            if isinstance(each, InvalidArgument)
            else or_refusal(self.wait, each, corpus_pb2.ImportDocumentResponse)
            for each in started
        )
        return list(zip(sources, ended, strict=True))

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

    def document(self, corpus: str, document_id: str) -> corpus_pb2.Document:
        request = corpus_pb2.GetDocumentRequest(name=_document(corpus, document_id))
        return self._call(self._corpus.GetDocument, request)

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
        self, path: str | Path, *, keep_all: bool = False
    ) -> tuple[SegmentResponse, list[corpus_pb2.PageProblem]]:
        """What an import would make of a file, and the pages that it could not read well. Stores nothing."""

        def read(stream: Iterator[ReadFileRequest]) -> tuple[SegmentResponse, list[corpus_pb2.PageProblem]]:
            pages = [response.page for response in self._ocr.ReadFile(stream)]
            return reading.segment(self._segmentation, pages, keep_all), reading.problems(pages)

        return self._connection.attempt(lambda: upload(path, ReadFileRequest(), read))

    def hold_out(
        self,
        corpus: str,
        document_ids: Sequence[str],
        *,
        release: bool = False,
        etags: Mapping[str, str] | None = None,
    ) -> None:
        """Holds documents out of search, review and training, or with `release` puts them back.

        `etags` gives, by id, the etag that a document had when it was read.
        """
        ids = many(document_ids)
        for start in range(0, len(ids), 1000):
            some = ids[start : start + 1000]
            request = corpus_pb2.HoldOutDocumentsRequest(
                parent=corpus_name(corpus),
                document_ids=some,
                etags={each: etags[each] for each in some if each in etags} if etags else None,
                release=release,
                request_id=new_id(),
            )
            self.wait(self._call(self._corpus.HoldOutDocuments, request), Empty)

    def delete_document(self, corpus: str, document_id: str, *, etag: str = "") -> list[training_pb2.Model]:
        """Returns the models that had learned from it."""
        request = corpus_pb2.DeleteDocumentRequest(
            name=_document(corpus, document_id), etag=etag, request_id=new_id()
        )
        self.wait(self._call(self._corpus.DeleteDocument, request), Empty)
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
