"""This module reads the excerpts of a corpus that is too large to hold in memory."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.shards import ShardStore
from snowsift.internal.v1 import corpus_pb2 as store
from snowsift.internal.v1.search_pb2 import GetShortlistRequest
from snowsift.learning.features import excerpts
from snowsift.learning.features.featurization import Features
from snowsift.learning.pool import PoolDocument
from snowsift.learning.selection.shortlist import Located, Wanted
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import batched
from snowsift.v1.embedding_pb2 import Encoder

CACHED_SENTENCES = 150_000
_MOST_PLACES = 30_000
_Key = tuple[str, str, Wanted]
_Cut = tuple[Features, excerpts.Excerpt]


class ExcerptCache:
    """An ExcerptCache keeps the excerpts that were used last. None gets stale, as revisions never change."""

    def __init__(self) -> None:
        self._excerpts, self._size, self._lock = OrderedDict[_Key, _Cut](), 0, threading.Lock()

    def find(self, key: _Key) -> _Cut | None:
        with self._lock:
            if found := self._excerpts.get(key):
                self._excerpts.move_to_end(key)
            return found

    def add(self, key: _Key, cut: _Cut) -> None:
        with self._lock:
            if self._excerpts.setdefault(key, cut) is cut:
                self._size += len(cut[0])
            while self._size > CACHED_SENTENCES:
                self._size -= len(self._excerpts.popitem(last=False)[1][0])


@dataclass
class Places:
    """Places holds what has been looked up in a corpus at one position of its change log."""

    position: int
    samples: dict[tuple[str, int], list[str]] = field(default_factory=dict)
    sentences: dict[str, Located | None] = field(default_factory=dict)
    documents: dict[str, tuple[str, str]] = field(default_factory=dict)
    """This has the case and the revision's key of each document."""

    @property
    def is_full(self) -> bool:
        return len(self.sentences) + len(self.documents) > 2 * _MOST_PLACES


@dataclass(frozen=True)
class LargeCorpus:
    """A LargeCorpus is the services' `shortlist.Source`."""

    name: str
    encoder: Encoder
    peers: Peers
    shards: ShardStore
    cache: ExcerptCache
    places: Places
    revisions: dict[str, str] = field(default_factory=dict)
    """This has the revision's key of each document whose excerpt was given out."""

    def ids_after(self, start: str, count: int) -> Sequence[str]:
        if (start, count) not in self.places.samples:
            request = store.ListSentencesRequest(
                parent=self.name, after_id=start, page_size=count, only_ids=True
            )
            self.places.samples[start, count] = sorted(self.peers.store.ListSentences(request).sentences)
        return self.places.samples[start, count]

    def locate(self, ids: Sequence[str]) -> Mapping[str, Located]:
        known = self.places.sentences
        new = sorted(set(ids).difference(known))
        found: dict[str, Located | None] = dict.fromkeys(new)
        for id_, at in corpus_client.locate(self.peers, self.name, new).items():
            # A document that is replaced meanwhile must not be read at the index of its other revision.
            own = at.case_id, at.place.revision_key
            if at.in_use and self.places.documents.setdefault(at.document_id, own) == own:
                found[id_] = Located(at.document_id, at.place.index, at.text)
        known |= found
        return {id_: located for id_ in ids if (located := known[id_])}

    def search(self, terms: Mapping[str, float], size: int) -> Sequence[str]:
        request = GetShortlistRequest(parent=self.name, terms=terms, size=size)
        return list(self.peers.shortlists.GetShortlist(request).sentence_ids)

    def sample_cases(self, most_documents: int) -> Sequence[str]:
        request = store.SampleCasesRequest(parent=self.name, most_documents=most_documents)
        return list(self.peers.store.SampleCases(request).document_ids)

    def lengths(self, documents: Sequence[str]) -> Mapping[str, int]:
        lengths = {}
        for some in batched(documents):
            for stored in corpus_client.stored_documents(self.peers, self.name, some, brief=True):
                if stored.revision_key and not (about := stored.document).held_out:
                    self.places.documents.setdefault(
                        about.document_id, (about.details.case_id, stored.revision_key)
                    )
                    lengths[about.document_id] = about.occurrence_count
        return lengths

    def excerpts(self, wanted: Mapping[str, Wanted]) -> Iterator[PoolDocument]:
        known, missing = self.places.documents, []
        self.lengths([id_ for id_ in wanted if id_ not in known])
        for id_ in filter(known.__contains__, wanted):
            case, self.revisions[id_] = known[id_]
            if cut := self.cache.find(key := (self.revisions[id_], self.encoder.fingerprint, wanted[id_])):
                yield PoolDocument(id_, case, *cut)
            else:
                missing.append((id_, key))
        shards = self.shards.load(self.name, [(id_, key[0]) for id_, key in missing], self.encoder)
        for (id_, key), shard in zip(missing, shards, strict=True):
            cut = excerpts.cut(shard, *wanted[id_])
            if wanted[id_].centres is not None:
                self.cache.add(key, cut)
            yield PoolDocument(id_, known[id_][0], *cut)
