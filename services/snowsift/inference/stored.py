"""Findings in a stored corpus: from stored scores where there are any, else from the shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from snowsift.common.runtime import reading, shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.text.identity import ID_BYTES
from snowsift.inference.extractors import NO_SENTENCES, Extractor, Scored
from snowsift.inference.tables import Scores
from snowsift.internal.v1.corpus_pb2 import Place, StoredDocument
from snowsift.v1 import inference_pb2 as pb


@dataclass(frozen=True)
class Judged:
    stored: StoredDocument
    scored: Scored
    prediction: pb.Prediction

    @property
    def document_id(self) -> str:
        return self.stored.document.document_id


def judge(runtime: Runtime, extractor: Extractor, documents: Sequence[StoredDocument]) -> Iterator[Judged]:
    keys = [stored.revision_key for stored in documents]
    with runtime.database.read() as session:
        rows = session.scalars(
            sa.select(Scores).where(Scores.model == extractor.info.name, Scores.revision_key.in_(keys))
        )
        known = {row.revision_key: _unpacked(row) for row in rows} | {"": NO_SENTENCES}
    encoder = None
    for stored in documents:
        scored, document = known.get(stored.revision_key), stored.document
        if scored is None:
            encoder = encoder or extractor.check(runtime.shards.encoder())
            texts = shards.texts_of(runtime.peers, extractor.corpus, stored.revision_key)
            scored = extractor.score(runtime.shards.load(extractor.corpus, stored, encoder), texts)
        unread = reading.unread_in(document)
        yield Judged(
            stored, scored, extractor.judge(scored, document.document_id, document.details.case_id, unread)
        )


def packed(extractor: Extractor, judged: Judged) -> dict[str, object]:
    """A row of `Scores`."""
    return {
        "model": extractor.info.name,
        "revision_key": judged.stored.revision_key,
        "corpus": extractor.corpus,
        "document_id": judged.document_id,
        "sentence_ids": judged.scored.ids.tobytes(),
        "values": judged.scored.scores.astype("<f4").tobytes(),
    }


def fill(runtime: Runtime, corpus: str, findings: Sequence[tuple[str, pb.Finding]]) -> None:
    """Gives each finding, paired with its revision's key, its text and place."""
    places = [Place(revision_key=key, index=finding.occurrence.index) for key, finding in findings]
    for (_, finding), found in zip(
        findings, shards.occurrences_at(runtime.peers, corpus, places), strict=True
    ):
        finding.occurrence.CopyFrom(found)


def _unpacked(row: Scores) -> Scored:
    return Scored(
        np.frombuffer(row.sentence_ids, np.uint8).reshape(-1, ID_BYTES), np.frombuffer(row.values, "<f4")
    )
