"""Scores a stored corpus's documents, from stored scores where there are any, and else from the shards."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import sqlalchemy as sa

from snowsift.corpus_access import corpus_client, reading
from snowsift.corpus_access.context import Runtime
from snowsift.errors import SnowsiftError
from snowsift.inference.extractors import NO_SENTENCES, Extractor, SentenceScores
from snowsift.inference.orm import Scores
from snowsift.inference.results import DocumentResult
from snowsift.internal.v1.corpus_pb2 import Place, StoredDocument
from snowsift.learning.arrays import offsets_of, run_sums
from snowsift.learning.models import model as model_file
from snowsift.runtime.storage.database import batched_by_size
from snowsift.system import memory
from snowsift.text.identity import ID_BYTES
from snowsift.text.outline import Outline
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.corpus_pb2 import Document

# Enough that each array operation is worth its call, and few enough to stay in the processor's cache.
SENTENCES_AT_ONCE = 4096
NO_OUTLINE = Outline()
_STORED = sa.select(Scores.revision_key, Scores.model, Scores.sentence_ids, Scores.values).where(
    Scores.model.in_(sa.bindparam("models", expanding=True)),
    Scores.revision_key.in_(sa.bindparam("keys", expanding=True)),
)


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

    def under(self, extractor: Extractor) -> "ScoredDocument":
        return ScoredDocument(extractor, self.stored, self.scored, self.failure, self.outline, self.within)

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
    return (scored for (scored,) in score_with_each(runtime, [extractor], documents))


def score_with_each(
    runtime: Runtime, extractors: Sequence[Extractor], documents: Sequence[StoredDocument]
) -> Iterator[list[ScoredDocument]]:
    """Yields each document as scored by each extractor. Those share an encoder, so a shard is read once."""
    keys, corpus = [stored.revision_key for stored in documents], extractors[0].corpus
    # The call on a document needs the model, and is made inside the feed's transactions.
    models = [extractor.model() for extractor in extractors] if any(keys) else []
    names = [extractor.info.name for extractor in extractors]
    known: dict[str, dict[str, SentenceScores]] = {key: {} for key in keys} | {
        "": dict.fromkeys(names, NO_SENTENCES)
    }
    with runtime.database.read() as session:
        for key, name, ids, values in session.execute(_STORED, {"models": names, "keys": keys}):
            known[key][name] = _unpacked(ids, values)
    listed = corpus_client.stored_outlines(runtime.peers, corpus, keys) if keys else ()
    outlines = {each.key: Outline(each.outline.starts, each.outline.names) for each in listed}
    for some in in_runs(documents, SENTENCES_AT_ONCE):
        fresh: dict[str, list[SentenceScores]] = {}
        if new := [
            (s.document.document_id, s.revision_key) for s in some if len(known[s.revision_key]) < len(names)
        ]:
            texts = [corpus_client.texts_of(runtime.peers, corpus, key) for _, key in new]
            longest = max(stored.document.occurrence_count for stored in some)
            with memory.exclusive(longest * memory.BYTES_PER_SENTENCE):
                shards = list(runtime.shards.load(corpus, new, extractors[0].info.encoder, outlines))
                scores = model_file.score_with_each(models, shards, texts)
                for (_, key), shard, *own in zip(new, shards, *scores, strict=True):
                    fresh[key] = [SentenceScores(shard.ids, each) for each in own]
                del shards, shard
        for stored in some:
            outline, kept = outlines.get(key := stored.revision_key, NO_OUTLINE), known[stored.revision_key]
            yield [
                ScoredDocument(
                    extractor,
                    stored,
                    kept.get(name) or fresh[key][at],
                    None,
                    outline,
                    is_new=name not in kept,
                )
                for at, (name, extractor) in enumerate(zip(names, extractors, strict=True))
            ]


def may_have_findings(
    runtime: Runtime, extractor: Extractor, documents: Sequence[StoredDocument]
) -> list[str]:
    """Returns the documents' ids, less those in which stored scores and the answers rule out a finding."""
    by_key = {stored.revision_key: stored.document.document_id for stored in documents if stored.revision_key}
    with runtime.database.read() as session:
        values = {"models": [extractor.info.name], "keys": list(by_key)}
        rows = session.connection().execute(_STORED, values).all()
    if rows:
        keys, _, ids, scores = zip(*rows, strict=True)
        answers, whole = extractor.answers, _unpacked(b"".join(ids), b"".join(scores))
        yeses = b"".join(id_ for id_, is_yes in answers.verdicts.items() if is_yes)
        # The first half of an id is quicker to compare, and a chance match only keeps a document.
        is_yes = np.isin(whole.ids.view(np.uint64)[:, 0], np.frombuffer(yeses, np.uint64)[::2])
        leads = is_yes | (whole.scores >= extractor.model().least_finding_score)
        counts = run_sums(leads, offsets_of(np.array([len(own) // ID_BYTES for own in ids])))
        for key in compress(keys, counts == 0):
            if by_key[key] not in answers.seen:
                del by_key[key]
    return list(by_key.values())


def in_runs(documents: Iterable[StoredDocument], sentences: int) -> Iterator[list[StoredDocument]]:
    """Yields runs of documents with about that many sentences, and no more than one statement takes."""
    return batched_by_size(documents, lambda stored: stored.document.occurrence_count, sentences)


def packed(document: ScoredDocument) -> dict[str, object]:
    """Returns the document's row of `Scores`."""
    return {
        "model": document.extractor.info.name,
        "revision_key": document.stored.revision_key,
        "corpus": document.extractor.corpus,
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
