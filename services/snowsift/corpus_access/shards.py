"""Shards: each revision's features, which corpus writes to the blob store and other services read."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache
from io import SEEK_END
from typing import IO, TypeVar

import numpy as np
from numpy.typing import NDArray

from snowsift import names
from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.internal.v1 import corpus_pb2 as store
from snowsift.learning.arrays import Indices
from snowsift.learning.features import featurization, shard_file
from snowsift.learning.features.blocks import FeatureBlocks
from snowsift.learning.features.featurization import Features
from snowsift.learning.features.pool import DocumentRef, Pool
from snowsift.learning.models.model import EncoderSpec
from snowsift.learning.models.scorers import Texts
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import batched
from snowsift.system import memory
from snowsift.text.identity import normalize
from snowsift.v1.common_pb2 import Occurrence
from snowsift.v1.embedding_pb2 import EmbedRequest, Encoder, GetEmbeddingInfoRequest
from snowsift.v1.snowball_pb2 import Question

EMBED_BATCH = 256
CACHED_POOLS = 3
SHARDS_AT_ONCE = 64
# A long document is featurized in parts of this size.
PART_SENTENCES, PART_CHARACTERS = 4096, 500_000
_REMEMBERED_VECTORS = 2 * PART_SENTENCES
Vector = NDArray[np.float32]
KnownVectors = Callable[[Sequence[str]], Mapping[str, Vector]]
"""Gives the vectors of those normalized texts that need not be encoded."""
T = TypeVar("T")
_storage_key = lru_cache(names.storage_key)


def document_folder(corpus: str, document_id: str) -> str:
    """Holds all that the blob store has of a document, so that deleting it misses nothing."""
    return f"corpora/{_storage_key(corpus)}/documents/{names.storage_key(document_id)}"


def shard_key(corpus: str, document_id: str, revision_key: str, encoder: Encoder) -> str:
    version = _storage_key(f"{featurization.VERSION} {encoder.fingerprint}")[:12]
    return f"{document_folder(corpus, document_id)}/shards/{revision_key}-{version}"


def stored_documents(
    peers: Peers, corpus: str, ids: Sequence[str] = (), *, brief: bool = False
) -> Iterator[store.StoredDocument]:
    request = store.ListStoredDocumentsRequest(parent=corpus, document_ids=ids, page_size=1000, brief=brief)
    while True:
        response = peers.store.ListStoredDocuments(request)
        yield from response.documents
        if not response.more:
            return
        request.after_id = response.documents[-1].document.document_id


def occurrences_at(peers: Peers, corpus: str, places: Sequence[store.Place]) -> list[Occurrence]:
    """One for each place, and empty where there is no such place."""
    requests = (store.GetOccurrencesRequest(parent=corpus, places=some) for some in batched(places))
    return [found for request in requests for found in peers.store.GetOccurrences(request).occurrences]


def texts_of(peers: Peers, corpus: str, revision_key: str) -> Texts:
    """For the models that read a stored revision's text."""

    def texts(indices: Indices) -> dict[int, str]:
        places = [store.Place(revision_key=revision_key, index=index) for index in indices.tolist()]
        return {
            each.index: normalize(each.text) for each in occurrences_at(peers, corpus, places) if each.text
        }

    return texts


def questions_at(peers: Peers, corpus: str, places: Sequence[store.Place]) -> list[Question]:
    """The sentence at each place, between its neighbours."""
    around = [
        store.Place(revision_key=at.revision_key, index=at.index + step)
        for at in places
        for step in (-1, 0, 1)
    ]
    return [
        Question(occurrence=shown, before=before.text, after=after.text)
        for before, shown, after in batched(occurrences_at(peers, corpus, around), 3)
    ]


def sentences_in_use(peers: Peers, corpus: str) -> Iterator[Mapping[str, str]]:
    """Texts by id, some at a time, without those that only held-out or replaced documents have."""
    request = store.ListSentencesRequest(parent=corpus)
    while texts := dict(peers.store.ListSentences(request).sentences):
        yield texts
        request.after_id = max(texts)


def locate(
    peers: Peers, corpus: str, ids: Sequence[str], preferred: Occurrence | None = None
) -> dict[str, store.LocateSentencesResponse.Located]:
    """Those of the sentences that some revision still holds."""
    requests = (
        store.LocateSentencesRequest(parent=corpus, sentence_ids=some, preferred=preferred)
        for some in batched(ids)
    )
    return {s.sentence_id: s for request in requests for s in peers.store.LocateSentences(request).sentences}


def changed_sentences(changes: Sequence[store.Change], *kinds: int) -> list[str]:
    """The ids of the sentences that changes of these kinds touched."""
    packed = b"".join(change.sentence_ids for change in changes if change.kind in kinds)
    return sorted(set(featurization.hexadecimal(np.frombuffer(packed, np.uint8))))


def erased_sentences(peers: Peers, corpus: str, changes: Sequence[store.Change]) -> list[str]:
    """The ids of the sentences that these changes deleted, and that no document holds any more."""
    ids = changed_sentences(changes, store.Change.KIND_DELETED)
    return sorted(set(ids) - locate(peers, corpus, ids).keys())


def same_encoder(running: Encoder, name: str, fingerprint: str) -> Encoder:
    """The running encoder, if it is the one that a model was trained with."""
    if running.fingerprint != fingerprint:
        raise FailedPrecondition(
            f"The model was trained with the encoder {name}, and another, {running.model}, is in use. "
            "Set SNOWSIFT_ENCODER to the model's, or train again.",
            reason="ENCODER_MISMATCH",
        )
    return running


def encoder_spec(encoder: Encoder) -> EncoderSpec:
    return EncoderSpec(
        encoder.model, encoder.fingerprint, encoder.dimension, encoder.max_tokens, encoder.pooling
    )


@dataclass(frozen=True)
class Snapshot:
    """A corpus as it stood at one position of its change log, without the documents that are held out."""

    position: int
    encoder: Encoder
    pool: Pool
    revisions: Mapping[str, str]
    """The key of each document's revision."""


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


def _in_parts(texts: Iterable[str]) -> Iterator[list[str]]:
    part, characters = [], 0
    for text in texts:
        part.append(text)
        characters += len(text)
        if len(part) == PART_SENTENCES or characters >= PART_CHARACTERS:
            yield part
            part, characters = [], 0
    if part:
        yield part


class Shards:
    def __init__(self, blobs: Blobs, peers: Peers, threads: int) -> None:
        self._blobs, self._peers = blobs, peers
        self._workers = ThreadPoolExecutor(threads, "blocks")
        self._snapshots: OrderedDict[str, Snapshot] = OrderedDict()
        self._loading: dict[str, threading.Lock] = {}

    def encoder(self) -> Encoder:
        return self._peers.embedding.GetEmbeddingInfo(GetEmbeddingInfoRequest()).encoder

    def vectors(self, texts: Iterable[str], encoder: Encoder) -> dict[str, Vector]:
        """The vectors of the texts, by their normalized form."""
        vectors: dict[str, Vector] = {}
        for some in batched(sorted(dict.fromkeys(map(normalize, texts)), key=len), EMBED_BATCH):
            running, more = self.embed(some)
            if running.fingerprint != encoder.fingerprint:
                raise Unavailable("The embedding service's replicas do not all run the same encoder.")
            vectors |= more
        return vectors

    def embed(self, texts: Sequence[str]) -> tuple[Encoder, dict[str, Vector]]:
        """One call's vectors by text, and the encoder that made them."""
        response = self._peers.embedding.Embed(EmbedRequest(texts=texts))
        vectors = np.frombuffer(response.vectors, "<f4").reshape(-1, response.encoder.dimension)
        return response.encoder, dict(zip(texts, vectors, strict=True))

    def featurize(self, texts: Sequence[str], encoder: Encoder, known: Mapping[str, Vector] = {}) -> Features:
        """One document's features. Only the texts that are not `known` are encoded."""
        texts = [normalize(text) for text in texts]
        vectors = {**known, **self.vectors((text for text in texts if text not in known), encoder)}
        matrix = np.array([vectors[text] for text in texts], np.float32).reshape(-1, encoder.dimension)
        return featurization.featurize(texts, matrix)

    def new_shard(
        self, texts: Iterable[str], encoder: Encoder, known: KnownVectors = lambda _: {}
    ) -> AbstractContextManager[IO[bytes]]:
        """Makes a document's shard as a temporary file, in memory that does not grow with the document."""

        def parts() -> Iterator[Features]:
            recent: dict[str, Vector] = {}
            for part in _in_parts(map(normalize, texts)):
                if len(recent) > _REMEMBERED_VECTORS:
                    recent.clear()
                recent |= known([text for text in dict.fromkeys(part) if text not in recent])
                recent |= self.vectors((text for text in part if text not in recent), encoder)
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
        """The shard, or None when it is missing or damaged."""
        return _parsed(*self._blobs.get_each([key]))

    def load(self, corpus: str, revisions: Sequence[tuple[str, str]], encoder: Encoder) -> Iterator[Features]:
        """Shards by document id and revision key. Without one, starts a rebuild and names it in the error."""
        for some in batched(revisions, SHARDS_AT_ONCE):
            for shard in map(
                _parsed, self._blobs.get_each([shard_key(corpus, *each, encoder) for each in some])
            ):
                if shard is None:
                    operation = self._peers.store.RebuildShards(store.RebuildShardsRequest(parent=corpus))
                    raise FailedPrecondition(
                        f"The corpus is being encoded again with {encoder.model}. Wait for {operation.name}.",
                        reason="REBUILDING",
                        operation=operation.name,
                    )
                yield shard

    def snapshot(self, corpus: str) -> Snapshot:
        """The corpus as it stands. Only the shards that are new since the last call are read."""
        with self._loading.setdefault(corpus, threading.Lock()):
            probe = store.ListStoredDocumentsRequest(parent=corpus, page_size=1)
            position, encoder = self._peers.store.ListStoredDocuments(probe).position, self.encoder()
            known = self._snapshots.get(corpus)
            if known and known.encoder.fingerprint != encoder.fingerprint:
                known = None
            if known is None or known.position != position:
                known = self._read_corpus(corpus, position, encoder, known.pool.shelf if known else None)
            self._snapshots.pop(corpus, None)
            self._snapshots[corpus] = known
            if len(self._snapshots) > CACHED_POOLS:
                self._snapshots.popitem(last=False)
            return known

    def _read_corpus(
        self, corpus: str, position: int, encoder: Encoder, earlier: FeatureBlocks | None
    ) -> Snapshot:
        documents = {
            stored.revision_key: DocumentRef(about.document_id, about.details.case_id, stored.revision_key)
            for stored in stored_documents(self._peers, corpus, brief=True)
            if stored.revision_key and not (about := stored.document).held_out
        }

        def load(keys: Sequence[str]) -> Iterator[Features]:
            return self.load(corpus, [(documents[key].key, key) for key in keys], encoder)

        shelf = FeatureBlocks(list(documents), load, earlier, self._workers.map)
        revisions = {each.key: each.shard for each in documents.values()}
        return Snapshot(position, encoder, Pool(documents.values(), shelf), revisions)
