"""A shard holds a revision's features. The corpus service writes it to the blob store, and others read it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from io import SEEK_END
from sys import intern
from typing import IO, TypeVar

import numpy as np

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.embedder import Embedder, Vector
from snowsift.errors import FailedPrecondition
from snowsift.internal.v1 import corpus_pb2 as store
from snowsift.learning.features import featurization, shard_file
from snowsift.learning.features.featurization import Features
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import batched, batched_by_size
from snowsift.system import memory
from snowsift.text.identity import normalize
from snowsift.text.outline import Outline
from snowsift.v1.embedding_pb2 import Encoder

SHARDS_AT_ONCE = 64
# A long document is featurized in parts of this size.
PART_SENTENCES, PART_CHARACTERS = 4096, 500_000
_REMEMBERED_VECTORS = 2 * PART_SENTENCES
KnownVectors = Callable[[Sequence[str]], Mapping[str, Vector]]
"""A KnownVectors function gives the vectors of those normalized texts that need not be encoded."""
T = TypeVar("T")
_NO_OUTLINE = Outline()
_storage_key = lru_cache(names.storage_key)


def document_folder(corpus: str, document_id: str) -> str:
    """Returns the folder with all of a document's blobs, so that a deletion misses nothing."""
    return f"corpora/{_storage_key(corpus)}/documents/{names.storage_key(document_id)}"


def shard_key(corpus: str, document_id: str, revision_key: str, encoder: Encoder) -> str:
    version = _storage_key(f"{featurization.VERSION} {encoder.fingerprint}")[:12]
    return f"{document_folder(corpus, document_id)}/shards/{revision_key}-{version}"


def is_damaged(data: bytes) -> bool:
    """Tells whether a shard's bytes have changed. A shard of another version is outdated, and not damaged."""
    try:
        Features.from_bytes(data)
    except FailedPrecondition as error:
        return error.reason == "SHARD_DAMAGED"
    return False


def _parsed(data: bytes | None) -> Features | None:
    try:
        return None if data is None else Features.from_bytes(data)
    except FailedPrecondition:
        return None


class ShardStore:
    def __init__(self, blobs: Blobs, peers: Peers, embedder: Embedder) -> None:
        self._blobs, self._peers, self._embedder = blobs, peers, embedder

    def new_shard(
        self, texts: Iterable[str], encoder: Encoder, known: KnownVectors = lambda _: {}
    ) -> AbstractContextManager[IO[bytes]]:
        """Makes a document's shard as a temporary file, in memory that does not grow with the document."""

        def parts() -> Iterator[Features]:
            recent: dict[str, Vector] = {}
            for part in batched_by_size(map(normalize, texts), len, PART_CHARACTERS, PART_SENTENCES):
                if len(recent) > _REMEMBERED_VECTORS:
                    recent.clear()
                recent |= known([text for text in dict.fromkeys(part) if text not in recent])
                recent |= self._embedder.vectors((text for text in part if text not in recent), encoder)
                yield featurization.featurize(part, np.array([recent[text] for text in part], np.float32))

        return shard_file.written(parts(), encoder.dimension)

    def with_features(self, texts: Iterable[str], encoder: Encoder, use: Callable[[Features], T]) -> T:
        """Calls `use` with the features of a document that is not stored, one large document at a time."""
        with self.new_shard(texts, encoder) as file:
            sentences = file.seek(0, SEEK_END) // encoder.dimension
            file.seek(0)
            with memory.exclusive(sentences * memory.BYTES_PER_SENTENCE):
                return use(Features.from_bytes(file.read()))

    def read(self, key: str) -> Features | None:
        """Returns the shard, or None when it is missing or damaged."""
        return _parsed(*self._blobs.get_each([key]))

    def load(
        self,
        corpus: str,
        revisions: Sequence[tuple[str, str]],
        encoder: Encoder,
        outlines: Mapping[str, Outline] | None = None,
    ) -> Iterator[Features]:
        """Yields the shards of these document ids and revision keys, each with its outline.

        A caller that has the `outlines`, by revision key, saves the call for them.
        If a shard is missing or damaged, it starts a rebuild and names that in the error.
        """
        for some in batched(revisions):
            known = self._outlines(corpus, [key for _, key in some]) if outlines is None else outlines
            for (_, key), shard in zip(some, self._shards(corpus, some, encoder), strict=True):
                yield shard.under(known.get(key, _NO_OUTLINE))

    def _outlines(self, corpus: str, keys: Sequence[str]) -> dict[str, Outline]:
        return {
            each.key: Outline(tuple(each.outline.starts), tuple(map(intern, each.outline.names)))
            for each in corpus_client.stored_outlines(self._peers, corpus, keys)
        }

    def _shards(
        self, corpus: str, revisions: Sequence[tuple[str, str]], encoder: Encoder
    ) -> Iterator[Features]:
        for some in batched(revisions, SHARDS_AT_ONCE):
            for shard in map(
                _parsed, self._blobs.get_each([shard_key(corpus, *revision, encoder) for revision in some])
            ):
                if shard is None:
                    request = store.RebuildShardsRequest(parent=corpus, encoder=encoder)
                    operation = self._peers.store.RebuildShards(request)
                    raise FailedPrecondition(
                        f"The corpus is being encoded with {encoder.model}. Wait for {operation.name}.",
                        reason="REBUILDING",
                        operation=operation.name,
                    )
                yield shard
