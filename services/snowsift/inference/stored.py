"""Findings in a stored corpus: from stored scores where there are any, else from the shards."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import sqlalchemy as sa

from snowsift.common import summaries
from snowsift.common.runtime import reading, requests, shards
from snowsift.common.runtime.context import Runtime
from snowsift.common.text.identity import ID_BYTES
from snowsift.inference.extractors import NO_SENTENCES, Extractor, Scored
from snowsift.inference.tables import Scores
from snowsift.internal.v1.corpus_pb2 import ListStoredDocumentsRequest, Place, StoredDocument
from snowsift.v1 import inference_pb2 as pb

# Bounds the work of one call, also where findings are far apart.
DOCUMENTS_AT_ONCE = 250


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


def findings_page(
    runtime: Runtime, extractor: Extractor, only: str, size: int, after: str, partial: str, skip: int
) -> tuple[list[pb.Finding], tuple[str, str, int] | None]:
    """The findings in the documents after `after`, less the first `skip` sentences of `partial`.

    Also returns those three values for the next page, unless this is the last.
    """
    request = ListStoredDocumentsRequest(
        parent=extractor.corpus,
        document_ids=[only] if only else [],
        after_id=after,
        page_size=DOCUMENTS_AT_ONCE,
    )
    listed = runtime.peers.store.ListStoredDocuments(request)

    def each_finding() -> Iterator[tuple[str, pb.Finding, tuple[str, str, int]]]:
        previous = after
        for judged in judge(runtime, extractor, listed.documents):
            for finding in judged.prediction.findings:
                if judged.document_id != partial or finding.occurrence.index >= skip:
                    yield (
                        judged.stored.revision_key,
                        finding,
                        (previous, judged.document_id, finding.occurrence.index),
                    )
            previous = judged.document_id

    found = list(islice(each_finding(), size + 1))
    fill(runtime, extractor.corpus, [(key, finding) for key, finding, _ in found])
    findings = [finding for _, finding, _ in found]
    count = requests.fitting(findings, size)
    following = (listed.documents[-1].document.document_id, "", 0) if listed.more else None
    # A document deleted since it was listed leaves findings without text.
    return [f for f in findings[:count] if f.occurrence.text], found[count][2] if len(
        found
    ) > count else following


def summaries_page(
    runtime: Runtime, extractor: Extractor, by_case: bool, size: int, after_case: str, after_id: str
) -> tuple[list[pb.Summary], tuple[str, str] | None]:
    """The rows after a document, and the last document that they cover unless no row follows."""
    request = ListStoredDocumentsRequest(
        parent=extractor.corpus,
        by_case=by_case,
        after_case=after_case,
        after_id=after_id,
        page_size=DOCUMENTS_AT_ONCE,
    )
    rows, bests, ends = [], [], []
    key = summaries.case_key if by_case else lambda summary: ("", summary.document_id)
    groups = groupby(_all_after(runtime, extractor, request), lambda judged: key(judged.prediction.summary))
    for _, group in islice(groups, size + 1):
        documents = list(group)
        own = [judged.prediction.summary for judged in documents]
        rows.append(summaries.of_case(own) if by_case else own[0])
        ends.append((own[-1].case_id, own[-1].document_id))
        if rows[-1].HasField("best"):
            holder = next(
                j for j in documents if j.prediction.summary.best.finding_id == rows[-1].best.finding_id
            )
            bests.append((holder.stored.revision_key, rows[-1].best))
    fill(runtime, extractor.corpus, bests)
    count = requests.fitting(rows, size)
    return rows[:count], ends[count - 1] if len(rows) > count else None


def _all_after(
    runtime: Runtime, extractor: Extractor, request: ListStoredDocumentsRequest
) -> Iterator[Judged]:
    while True:
        listed = runtime.peers.store.ListStoredDocuments(request)
        yield from judge(runtime, extractor, listed.documents)
        if not listed.more:
            return
        last = listed.documents[-1].document
        request.after_case, request.after_id = last.details.case_id, last.document_id


def _unpacked(row: Scores) -> Scored:
    return Scored(
        np.frombuffer(row.sentence_ids, np.uint8).reshape(-1, ID_BYTES), np.frombuffer(row.values, "<f4")
    )
