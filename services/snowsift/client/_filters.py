"""The client's calls on a corpus's trained paragraph filter."""

from collections.abc import Iterator, Sequence

from snowsift.client._base import Base, corpus_name, runs
from snowsift.v1 import corpus_pb2
from snowsift.v1 import segmentation_pb2 as pb


class Filters(Base):
    def train_filter(
        self, corpus: str, paragraphs: Sequence[pb.LabelledParagraph], *, validate_only: bool = False
    ) -> pb.ParagraphFilter:
        """Puts the filter in force for the documents that arrive from now on, unless `validate_only`."""
        parent = self._existing(corpus)

        def requests() -> Iterator[pb.TrainParagraphFilterRequest]:
            yield pb.TrainParagraphFilterRequest(parent=parent, validate_only=validate_only)
            for _, some in runs(paragraphs):
                yield pb.TrainParagraphFilterRequest(paragraphs=some)

        return self._connection.attempt(lambda: self._segmentation.TrainParagraphFilter(requests()))

    def paragraph_filter(self, corpus: str) -> pb.ParagraphFilter:
        request = pb.GetParagraphFilterRequest(name=f"{self._existing(corpus)}/paragraphFilter")
        return self._call(self._segmentation.GetParagraphFilter, request)

    def delete_filter(self, corpus: str) -> None:
        request = pb.DeleteParagraphFilterRequest(name=f"{self._existing(corpus)}/paragraphFilter")
        self._call(self._segmentation.DeleteParagraphFilter, request)

    def _existing(self, corpus: str) -> str:
        """The segmentation service knows no corpora, and would keep a filter under a misspelt name."""
        return self._call(self._corpus.GetCorpus, corpus_pb2.GetCorpusRequest(name=corpus_name(corpus))).name
