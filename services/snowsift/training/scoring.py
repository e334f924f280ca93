"""Scores a model's own corpus, for audits, evaluations and reports. Answers play no part."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import Place, StoredDocument
from snowsift.learning.arrays import Array, Floats
from snowsift.learning.features.featurization import Features
from snowsift.learning.models import model as model_file
from snowsift.learning.models.scorers import Texts, texts_in
from snowsift.runtime.jobs.running import Run
from snowsift.runtime.storage.database import batched, batched_by_size
from snowsift.text.identity import normalize
from snowsift.training import versions
from snowsift.training.versions import ConceptVersions
from snowsift.v1.corpus_pb2 import Document, GetCorpusRequest
from snowsift.v1.embedding_pb2 import Encoder

_SENTENCES_AT_ONCE = 4096


class CorpusScorer:
    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime = runtime
        with runtime.database.read() as session:
            self.version = versions.get(session, name)
            self.learned = versions.learned_positives(session, self.version)
        self._encoder = Encoder(**self.version.encoder)
        self.model = model_file.Model.from_bytes(
            ConceptVersions(runtime).read(self.version.name, self.version.file)
        )

    def documents(self, ids: Iterable[str]) -> dict[str, StoredDocument]:
        """Returns those of these documents that the corpus has in force."""
        peers, corpus = self._runtime.peers, self.version.corpus
        return {
            stored.document.document_id: stored
            for some in batched(sorted(set(ids) - {""}))
            for stored in corpus_client.stored_documents(peers, corpus, some)
            if stored.document.state != Document.STATE_WITHDRAWN
        }

    def held_out_ids(self) -> list[str]:
        listed = corpus_client.stored_documents(self._runtime.peers, self.version.corpus, brief=True)
        return [stored.document.document_id for stored in listed if stored.document.held_out]

    def locate(self, sentence_ids: Sequence[str]) -> dict[str, tuple[StoredDocument, Place]]:
        """Returns a document and a place for each of these sentences that a current revision holds."""
        located = corpus_client.locate(self._runtime.peers, self.version.corpus, sentence_ids)
        stored = {
            each.revision_key: each
            for each in self.documents(at.document_id for at in located.values()).values()
        }
        places = {id_: at.place for id_, at in sorted(located.items()) if at.place.revision_key in stored}
        return {id_: (stored[place.revision_key], place) for id_, place in places.items()}

    def in_runs(self, run: Run, held_out_only: bool) -> Iterator[tuple[list[StoredDocument], Array, Floats]]:
        """Yields the documents that have sentences, a few at a time, with their sentences' ids and scores."""
        peers, corpus, done = self._runtime.peers, self.version.corpus, 0
        total = peers.corpus.GetCorpus(GetCorpusRequest(name=corpus)).document_count
        listed = corpus_client.stored_documents(peers, corpus, brief=True)
        for some in batched_by_size(
            listed, lambda stored: stored.document.occurrence_count, _SENTENCES_AT_ONCE
        ):
            run.show(done, total, "documents")
            done += len(some)
            if own := [
                s for s in some if s.document.occurrence_count and (s.document.held_out or not held_out_only)
            ]:
                revisions = [(stored.document.document_id, stored.revision_key) for stored in own]
                shards = list(self._runtime.shards.load(corpus, revisions, self._encoder))
                scores = self.model.score_each(
                    shards, [corpus_client.texts_of(peers, corpus, key) for _, key in revisions]
                )
                yield own, np.concatenate([shard.ids for shard in shards]), np.concatenate(scores)

    def stored(self, document: StoredDocument, texts: Texts | None = None) -> tuple[Features, Floats]:
        corpus = self.version.corpus
        revision = document.document.document_id, document.revision_key
        (features,) = self._runtime.shards.load(corpus, [revision], self._encoder)
        texts = texts or corpus_client.texts_of(self._runtime.peers, corpus, document.revision_key)
        return features, self.model.score(features, texts)

    def unstored(self, documents: Sequence[Sequence[str]]) -> list[Floats]:
        documents = [[normalize(text) for text in texts] for texts in documents]
        vectors = self._runtime.embedder.vectors(
            (text for texts in documents for text in texts), self._encoder
        )
        return [
            self.model.score(self._runtime.embedder.featurize(texts, self._encoder, vectors), texts_in(texts))
            for texts in documents
        ]
