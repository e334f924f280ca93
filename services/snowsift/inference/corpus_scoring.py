"""Scores a stored corpus's documents, from stored scores where there are any, and else from the shards."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from snowsift.corpus_access import corpus_client, reading
from snowsift.corpus_access.context import Runtime
from snowsift.errors import SnowsiftError
from snowsift.inference.extractors import NO_SENTENCES, Extractor, SentenceScores
from snowsift.inference.orm import Scores
from snowsift.inference.results import DocumentResult
from snowsift.internal.v1.corpus_pb2 import Place, StoredDocument
from snowsift.runtime.storage.database import batched_by_size
from snowsift.system import memory
from snowsift.text.identity import ID_BYTES
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import Document

# Enough that each array operation is worth its call, and few enough to stay in the processor's cache.
SENTENCES_AT_ONCE = 4096
NO_OUTLINE = Outline()


@dataclass(frozen=True)
class ScoredDocument:
    extractor: Extractor
    stored: StoredDocument
    scored: SentenceScores
    failure: SnowsiftError | None = None
    """The failure says why there are no scores."""
    outline: Outline = NO_OUTLINE
    within: Sequence[range] | None = None
    """If these are given, only the sentences at these indices count."""
    is_new: bool = False
    """New scores are not stored yet."""

    @property
    def document_id(self) -> str:
        return self.stored.document.document_id

    @cached_property
    def result(self) -> DocumentResult:
        document = self.stored.document
        unread = f"It could not be scored. {self.failure}" if self.failure else reading.unread_in(document)
        return DocumentResult(
            self.extractor,
            self.scored,
            self.outline,
            document.document_id,
            document.details.case_id,
            unread,
            self.stored.revision_key,
            self.within,
        )

    def prediction(self) -> pb.Prediction:
        if self.stored.document.state == Document.STATE_WITHDRAWN:
            # A summary without a status says nothing of the document, as after its deletion.
            return pb.Prediction(
                summary=pb.Summary(document_id=self.document_id, model=self.extractor.info.name)
            )
        return self.result.prediction()


def score_documents(
    runtime: Runtime, extractor: Extractor, documents: Sequence[StoredDocument]
) -> Iterator[ScoredDocument]:
    keys = [stored.revision_key for stored in documents]
    if any(keys):
        # The call on a document needs the model, and is made inside the feed's transactions.
        extractor.model()
    query = sa.select(Scores.revision_key, Scores.sentence_ids, Scores.values).filter_by(
        model=extractor.info.name
    )
    with runtime.database.read() as session:
        rows = session.execute(query.where(Scores.revision_key.in_(keys)))
        known = {key: _unpacked(ids, values) for key, ids, values in rows} | {"": NO_SENTENCES}
    listed = corpus_client.stored_outlines(runtime.peers, extractor.corpus, keys) if keys else ()
    outlines = {each.key: Outline(each.outline.starts, each.outline.names) for each in listed}
    encoder, stored_keys = None, set(known)
    for some in in_runs(documents, SENTENCES_AT_ONCE):
        if new := [(s.document.document_id, s.revision_key) for s in some if s.revision_key not in known]:
            encoder = encoder or extractor.check(runtime.embedder.encoder())
            texts = [corpus_client.texts_of(runtime.peers, extractor.corpus, key) for _, key in new]
            longest = max(stored.document.occurrence_count for stored in some)
            with memory.exclusive(longest * memory.BYTES_PER_SENTENCE):
                shards = runtime.shards.load(extractor.corpus, new, encoder, outlines)
                scored = extractor.score(list(shards), texts)
            known.update(zip((key for _, key in new), scored, strict=True))
        for stored in some:
            outline = outlines.get(stored.revision_key, NO_OUTLINE)
            is_new = stored.revision_key not in stored_keys
            yield ScoredDocument(extractor, stored, known[stored.revision_key], None, outline, is_new=is_new)


def in_runs(documents: Iterable[StoredDocument], sentences: int) -> Iterator[list[StoredDocument]]:
    """Yields runs of documents with about that many sentences, and no more than one statement takes."""
    return batched_by_size(documents, lambda stored: stored.document.occurrence_count, sentences)


def packed(extractor: Extractor, document: ScoredDocument) -> dict[str, object]:
    """Returns the document's row of `Scores`."""
    return {
        "model": extractor.info.name,
        "revision_key": document.stored.revision_key,
        "corpus": extractor.corpus,
        "document_id": document.document_id,
        "sentence_ids": document.scored.ids.tobytes(),
        "values": document.scored.scores.astype("<f4").tobytes(),
    }


def fill(runtime: Runtime, corpus: str, findings: Sequence[tuple[str, pb.Finding]]) -> None:
    """Gives each finding, paired with its revision's key, its text and place."""
    places = [Place(revision_key=key, index=finding.occurrence.index) for key, finding in findings]
    for (_, finding), occurrence in zip(
        findings, corpus_client.occurrences_at(runtime.peers, corpus, places), strict=True
    ):
        finding.occurrence.CopyFrom(occurrence)


def _unpacked(ids: bytes, values: bytes) -> SentenceScores:
    return SentenceScores(np.frombuffer(ids, np.uint8).reshape(-1, ID_BYTES), np.frombuffer(values, "<f4"))
