"""Scores a model's own corpus, for audits, evaluations and reports. Answers play no part."""

from collections.abc import Sequence

from snowsift.corpus_access import corpus_client, embedder
from snowsift.corpus_access.context import Runtime
from snowsift.internal.v1.corpus_pb2 import StoredDocument
from snowsift.learning.arrays import Floats
from snowsift.learning.features.featurization import Features
from snowsift.learning.models import model as model_file
from snowsift.learning.models.scorers import Texts, texts_in
from snowsift.text.identity import normalize
from snowsift.training import versions
from snowsift.training.versions import ConceptVersions


class CorpusScorer:
    def __init__(self, runtime: Runtime, name: str) -> None:
        self._runtime = runtime
        with runtime.database.read() as session:
            self.version = versions.get(session, name)
            self.learned = versions.learned_positives(session, self.version)
        needed = self.version.encoder
        self._encoder = embedder.same_encoder(
            runtime.embedder.encoder(), needed["model"], needed["fingerprint"]
        )
        self.model = model_file.Model.from_bytes(
            ConceptVersions(runtime).read(self.version.name, self.version.file)
        )
        listed = corpus_client.stored_documents(runtime.peers, self.version.corpus)
        self.documents = {stored.document.document_id: stored for stored in listed}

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
