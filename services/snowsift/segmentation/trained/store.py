"""This module keeps each corpus's trained filter in the blob store."""

import time
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from snowsift import names
from snowsift.errors import InvalidArgument, NotFound
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.blobs import Blobs
from snowsift.v1.segmentation_pb2 import LabelledParagraph, ParagraphFilter

if TYPE_CHECKING:
    from snowsift.segmentation.trained.classifier import ParagraphClassifier

_SUFFIX = "/paragraphFilter"

FILTER_FILE = "paragraph-filter.zip"


class FilterStore:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def load(self, corpus: str) -> "ParagraphClassifier | None":
        try:
            return _parsed(self._blobs.get(filter_key(names.corpus(corpus, "parent"))))
        except NotFound:
            return None

    def train(self, corpus: str, paragraphs: Iterable[LabelledParagraph], store: bool) -> ParagraphFilter:
        # scikit-learn takes a second to import, and segmenting needs none of it.
        from snowsift.segmentation.trained.training import train

        name = names.corpus(corpus, "parent") + _SUFFIX
        classifier = train(paragraphs)
        about = classifier.about
        about.name, about.creator, about.create_time.seconds = name, calls.current().user, int(time.time())
        if store:
            self._blobs.put(filter_key(corpus), classifier.to_bytes())
        return about

    def describe(self, name: str) -> ParagraphFilter:
        if classifier := self.load(_corpus_of(name)):
            return classifier.about
        raise _missing(name)

    def delete(self, name: str) -> None:
        key = filter_key(_corpus_of(name))
        try:
            self._blobs.size(key)
        except NotFound:
            raise _missing(name) from None
        self._blobs.delete([key])


@lru_cache(maxsize=8)
def _parsed(data: bytes) -> "ParagraphClassifier":
    """Parses a filter's file. It is fetched for each document, so every replica sees a change at once."""
    # Only a corpus with a trained filter needs NumPy.
    from snowsift.segmentation.trained.classifier import ParagraphClassifier

    return ParagraphClassifier.from_bytes(data)


def filter_key(corpus: str) -> str:
    return f"corpora/{names.storage_key(corpus)}/{FILTER_FILE}"


def _corpus_of(name: str) -> str:
    corpus = names.corpus_of(name)
    if name != corpus + _SUFFIX:
        raise InvalidArgument(
            f"{name[:200]!r} is not a name of the form corpora/{{corpus}}{_SUFFIX}.", field="name"
        )
    return corpus


def _missing(name: str) -> NotFound:
    return NotFound(f"{names.last(_corpus_of(name))} has no trained paragraph filter.", reason="NO_FILTER")
