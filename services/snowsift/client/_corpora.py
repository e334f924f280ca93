"""This module holds the client's methods for corpora, and for getting and holding out their documents."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from google.protobuf.empty_pb2 import Empty

from snowsift import names
from snowsift.client._base import Base, corpus_name, many, new_id
from snowsift.errors import AlreadyExists, InvalidArgument, NotFound
from snowsift.v1 import corpus_pb2


class Corpora(Base):
    def corpus(self, corpus: str) -> corpus_pb2.Corpus:
        """Gets a corpus.

        Args:
            corpus: The corpus's id.

        Returns:
            The corpus, with its numbers of documents and sentences.

        Raises:
            NotFound: There is no such corpus.
        """
        return self._call(self._corpus.GetCorpus, corpus_pb2.GetCorpusRequest(name=corpus_name(corpus)))

    def create_corpus(self, corpus: str, *, exist_ok: bool = True) -> str:
        """Makes an empty corpus.

        Args:
            corpus: The id, of up to 63 ASCII letters, digits, `-`, `_` and `.`. It starts with a letter or
                a digit.
            exist_ok: Whether to accept a corpus that already has this id.

        Returns:
            The corpus's full name, such as `corpora/claims`.

        Raises:
            InvalidArgument: The id is not valid.
            AlreadyExists: The corpus exists and `exist_ok` is false, or the id differs from another only
                by case.
        """
        if exist_ok:
            # Getting a corpus needs a lesser role than creating one.
            with suppress(NotFound, InvalidArgument):
                return self.corpus(corpus).name
        request = corpus_pb2.CreateCorpusRequest(
            corpus_id=names.checked_id(corpus.removeprefix("corpora/"), "corpus_id")
        )
        try:
            return self._call(self._corpus.CreateCorpus, request).name
        except AlreadyExists:
            # Either someone has just made it, or the id differs from another only by case.
            if exist_ok:
                with suppress(NotFound):
                    return self.corpus(corpus).name
            raise

    def encode_corpus(self, corpus: str, encoder: str, *, drop_others: bool = False) -> corpus_pb2.Corpus:
        """Moves a corpus to another encoder, and waits. It stays in use, and its models score as before.

        Args:
            corpus: The corpus's id.
            encoder: `static` or `transformer`, of the model that the server is set to.
            drop_others: Whether to delete the vectors of its other encoders, and make no more of them. A
                model that needs one then has the corpus encoded again.

        Returns:
            The corpus, with its encoders.

        Raises:
            NotFound: There is no such corpus.
            FailedPrecondition: The server has no such encoder.
        """
        request = corpus_pb2.EncodeCorpusRequest(
            name=corpus_name(corpus), encoder=encoder, drop_others=drop_others
        )
        return self.wait(self._call(self._corpus.EncodeCorpus, request), corpus_pb2.Corpus)

    def document(self, corpus: str, document_id: str) -> corpus_pb2.Document:
        """Gets a document, without its text.

        Args:
            corpus: The corpus's id.
            document_id: The document's id.

        Returns:
            The document's details, its state, its etag and the problems of its pages.

        Raises:
            NotFound: There is no such corpus or document.
        """
        request = corpus_pb2.GetDocumentRequest(name=names.document(corpus_name(corpus), document_id))
        return self._call(self._corpus.GetDocument, request)

    def hold_out(
        self,
        corpus: str,
        document_ids: Sequence[str],
        *,
        release: bool = False,
        etags: Mapping[str, str] | None = None,
    ) -> None:
        """Holds documents out of search, review and training, and waits. They are still scored.

        The documents are sent 1,000 at a time, and an error leaves the earlier batches changed.

        Args:
            corpus: The corpus's id.
            document_ids: The documents' ids.
            release: Whether to put the documents back in use instead.
            etags: The etag that each document had when it was read, by id.

        Raises:
            NotFound: There is no such corpus or document.
            Aborted: A document has been changed or deleted since its etag was read.
        """
        ids = many(document_ids)
        for start in range(0, len(ids), 1000):
            batch = ids[start : start + 1000]
            request = corpus_pb2.HoldOutDocumentsRequest(
                parent=corpus_name(corpus),
                document_ids=batch,
                etags={id_: etags[id_] for id_ in batch if id_ in etags} if etags else None,
                release=release,
                request_id=new_id(),
            )
            self.wait(self._call(self._corpus.HoldOutDocuments, request), Empty)
