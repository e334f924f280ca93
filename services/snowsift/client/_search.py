"""This module holds the client's methods for searching a corpus."""

from collections.abc import Iterator, Sequence

from google.protobuf.empty_pb2 import Empty

from snowsift.client._base import Base, corpus_name, many, new_id
from snowsift.v1 import search_pb2


class Search(Base):
    def search(
        self, corpus: str, phrase: str, *, affirmed_only: bool = False, sections: Sequence[str] = ()
    ) -> Iterator[search_pb2.Hit]:
        """Finds the sentences that hold a phrase.

        A sentence that occurs in several places is found once, and once more for each heading, such as
        "Family history", that gives its mentions other flags.

        Args:
            corpus: The corpus's id.
            phrase: Words that must occur together, in any inflection. It may have up to 500 characters.
            affirmed_only: Whether to leave out sentences in which every mention is negated, historical,
                hypothetical or about someone else.
            sections: The headings to search under, in any letter case. By default all sentences are searched.

        Yields:
            The hits, best first. It ends at the 10,000th match.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: The phrase is too long, or has no word or number.
        """
        request = search_pb2.SearchRequest(
            parent=corpus_name(corpus), phrase=phrase, affirmed_only=affirmed_only, sections=many(sections)
        )
        return self._pages(self._search.Search, request, "hits")

    def search_page(
        self,
        corpus: str,
        phrase: str,
        *,
        affirmed_only: bool = False,
        sections: Sequence[str] = (),
        size: int = 0,
        token: str = "",
    ) -> search_pb2.SearchResponse:
        """Gets one page of the hits that `search` finds.

        Args:
            corpus: The corpus's id.
            phrase: Words that must occur together, in any inflection. It may have up to 500 characters.
            affirmed_only: Whether to leave out sentences in which every mention is negated, historical,
                hypothetical or about someone else.
            sections: The headings to search under, in any letter case. By default all sentences are searched.
            size: The most results on the page: 100 by default, and at most 500.
            token: The `next_page_token` or the `previous_page_token` of another page.

        Returns:
            The hits and the tokens of the pages around them. `total_size` counts the sentences that hold the
            phrase, before the filters leave any out. If they are few, `longer_words` names the words that
            hold it.

        Raises:
            NotFound: There is no such corpus.
            InvalidArgument: The phrase, the size or the token is not valid.
        """
        request = search_pb2.SearchRequest(
            parent=corpus_name(corpus),
            phrase=phrase,
            affirmed_only=affirmed_only,
            sections=many(sections),
            with_longer_words=True,
            page_size=size,
            page_token=token,
        )
        return self._call(self._search.Search, request)

    def copies(self, corpus: str, sentence_id: str) -> Iterator[search_pb2.Hit]:
        """Finds a sentence and its near-copies, each once for every document that holds it.

        Args:
            corpus: The corpus's id.
            sentence_id: The sentence's id.

        Yields:
            The hits. Every wording comes once before any comes again.

        Raises:
            NotFound: There is no such corpus.
        """
        request = search_pb2.SearchRequest(parent=corpus_name(corpus), copies_of=sentence_id, page_size=500)
        return self._pages(self._search.Search, request, "hits")

    def copies_page(
        self, corpus: str, sentence_id: str, *, size: int = 0, token: str = ""
    ) -> search_pb2.SearchResponse:
        """Gets one page of the hits that `copies` finds.

        Args:
            corpus: The corpus's id.
            sentence_id: The sentence's id.
            size: The most results on the page: 100 by default, and at most 500.
            token: The `next_page_token` or the `previous_page_token` of another page.

        Raises:
            NotFound: There is no such corpus.
        """
        request = search_pb2.SearchRequest(
            parent=corpus_name(corpus), copies_of=sentence_id, page_size=size, page_token=token
        )
        return self._call(self._search.Search, request)

    def sections(self, corpus: str) -> Iterator[search_pb2.Section]:
        """Lists the headings that a corpus's sentences stand under.

        Args:
            corpus: The corpus's id.

        Yields:
            Each heading with its numbers of documents and sentences, those of the most documents first.

        Raises:
            NotFound: There is no such corpus.
        """
        request = search_pb2.ListSectionsRequest(parent=corpus_name(corpus), page_size=500)
        return self._pages(self._search.ListSections, request, "sections")

    def rebuild_index(self, corpus: str) -> None:
        """Builds a corpus's search index again from the database, and waits.

        Args:
            corpus: The corpus's id.

        Raises:
            NotFound: There is no such corpus.
        """
        request = search_pb2.RebuildIndexRequest(parent=corpus_name(corpus), request_id=new_id())
        self.wait(self._call(self._search.RebuildIndex, request), Empty)
