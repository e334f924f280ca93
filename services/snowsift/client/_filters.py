"""This module holds the client's calls on a corpus's trained paragraph filter."""

from collections.abc import Iterator, Sequence

from snowsift.client._base import runs
from snowsift.client._corpora import Corpora
from snowsift.v1 import segmentation_pb2 as pb


class Filters(Corpora):
    def train_filter(
        self, corpus: str, paragraphs: Sequence[pb.LabelledParagraph], *, validate_only: bool = False
    ) -> pb.ParagraphFilter:
        """Trains a corpus's paragraph filter, which then applies to the documents that arrive.

        Args:
            corpus: The corpus's id.
            paragraphs: The paragraphs, each labelled as one to keep or to drop.
            validate_only: Whether only to measure the filter, and not to save it.

        Returns:
            The filter, with how well it and the built-in rules did on held-out labels.

        Raises:
            InvalidArgument: There are too few labels.
            NotFound: There is no such corpus.
        """
        parent = self._existing(corpus)

        def requests() -> Iterator[pb.TrainParagraphFilterRequest]:
            yield pb.TrainParagraphFilterRequest(parent=parent, validate_only=validate_only)
            for _, some in runs(paragraphs):
                yield pb.TrainParagraphFilterRequest(paragraphs=some)

        return self._connection.attempt(lambda: self._segmentation.TrainParagraphFilter(requests()))

    def paragraph_filter(self, corpus: str) -> pb.ParagraphFilter:
        """Returns a corpus's trained paragraph filter.

        Args:
            corpus: The corpus's id.

        Raises:
            NotFound: There is no such corpus, or it has no filter.
        """
        request = pb.GetParagraphFilterRequest(name=f"{self._existing(corpus)}/paragraphFilter")
        return self._call(self._segmentation.GetParagraphFilter, request)

    def delete_filter(self, corpus: str) -> None:
        """Deletes a corpus's paragraph filter, so that the built-in rules alone apply to later imports.

        Args:
            corpus: The corpus's id.

        Raises:
            NotFound: There is no such corpus, or it has no filter.
        """
        request = pb.DeleteParagraphFilterRequest(name=f"{self._existing(corpus)}/paragraphFilter")
        self._call(self._segmentation.DeleteParagraphFilter, request)

    def _existing(self, corpus: str) -> str:
        """Returns the name of a corpus that exists. Segmentation would keep a filter under a misspelt one."""
        return self.corpus(corpus).name
