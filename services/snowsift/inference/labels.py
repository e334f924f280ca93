"""Keeps the labels that a concept's feed is published under, and notes the documents that new ones touch.

The feed of every published document agrees with the stored labels, unless the document is noted as stale.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.inference import feed
from snowsift.inference.extractors import AnswerOverrides
from snowsift.inference.orm import FeedLabels, PromotedModel, StaleDocument
from snowsift.internal.v1.corpus_pb2 import Change, FindDocumentsRequest
from snowsift.internal.v1.snowball_pb2 import FindCurrentLabelsRequest, GetLabelsResponse
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.rpc.peers import Peers
from snowsift.runtime.storage.database import Reader, batched, insert_or_replace
from snowsift.text.identity import ID_BYTES

_MOST_COMPARED = 50_000
_STAMPS = (
    sa.select(PromotedModel.model, PromotedModel.concept, FeedLabels.stamp, FeedLabels.version)
    .outerjoin(FeedLabels, FeedLabels.concept == PromotedModel.concept)
    .where(PromotedModel.corpus == sa.bindparam("corpus"))
)


@dataclass(frozen=True)
class Deleted:
    """Deleted lists what a deletion took away. The snowball service may not have heard of it yet."""

    document_ids: Collection[str] = ()
    sentence_ids: Collection[str] = ()


class FeedLabelStore:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._database = runtime, runtime.database
        self._parsed: dict[str, tuple[str, AnswerOverrides]] = {}

    def answers(self, session: Session, corpus: str, models: Collection[str]) -> dict[str, AnswerOverrides]:
        """Returns the stored labels for each of the models that is promoted.

        Call it under the feed's lock, which keeps them as they are.
        """
        answers = {}
        for model, concept, stamp, _ in session.execute(_STAMPS, {"corpus": corpus}).all():
            if model in models:
                known = self._parsed.get(concept)
                if known is None or known[0] != stamp:
                    known = self._parsed[concept] = stamp, AnswerOverrides.of(_stored(session, concept))
                answers[model] = known[1]
        return answers

    def current(self, corpus: str, changes: Sequence[Change]) -> set[str]:
        """Returns the promoted concepts whose stored labels still hold after these changes."""
        if sum(len(change.sentence_ids) for change in changes) > _MOST_COMPARED * ID_BYTES:
            return set()
        with self._database.read() as session:
            versions = {
                row.concept: row.version or "" for row in session.execute(_STAMPS, {"corpus": corpus})
            }
        sentence_ids = corpus_client.changed_sentences(changes, *Change.Kind.values())
        request = FindCurrentLabelsRequest(parent=corpus, known_versions=versions, sentence_ids=sentence_ids)
        return set(self._runtime.peers.labels.FindCurrentLabels(request).concepts)

    def refresh(self, concept: str, deleted: Deleted | None = None) -> None:
        """Stores the labels as they are now, or some that are newer still."""
        corpus = names.corpus_of(concept)
        current = sa.select(FeedLabels.stamp, FeedLabels.version).filter_by(concept=concept)
        while True:
            with self._database.read() as session:
                state = session.execute(current).first()
            version = state.version if state and not deleted else ""
            given = self._runtime.labels(concept, version)
            if given.version == version:
                return
            now = verdicts_only(given, deleted or Deleted())
            before = _stored(self._database, concept)
            touched = set(touched_documents(self._runtime.peers, corpus, before, now))
            with self._database.write() as session:
                if not feed.Writer(session, corpus).promoted_model(concept):
                    return
                # Labels that another thread stored meanwhile may be older or newer than these.
                if session.execute(current).first() == state:
                    row = {"concept": concept, "stamp": new_id(), "version": now.version}
                    insert_or_replace(session, FeedLabels, [row | {"labels": now.SerializeToString()}])
                    mark_stale(session, concept, touched)
                    return


def touched_documents(
    peers: Peers, corpus: str, before: GetLabelsResponse, now: GetLabelsResponse
) -> Iterator[str]:
    """Yields the ids of the documents on which two sets of labels may differ."""
    yield from (document_id for document_id, *_ in _places(before) ^ _places(now))
    sentences = (set(before.positives) ^ set(now.positives)) | (set(before.negatives) ^ set(now.negatives))
    sentences |= set(before.excluded) ^ set(now.excluded)
    for some in batched(sorted(sentences)):
        for response in peers.store.FindDocuments(FindDocumentsRequest(parent=corpus, sentence_ids=some)):
            yield from response.document_ids


def mark_stale(session: Session, concept: str, document_ids: Collection[str]) -> None:
    stamp = new_id()
    rows = [{"concept": concept, "document_id": id_, "stamp": stamp} for id_ in document_ids]
    insert_or_replace(session, StaleDocument, rows)


def _stored(reader: Reader, concept: str) -> GetLabelsResponse:
    data = reader.scalar(sa.select(FeedLabels.labels).filter_by(concept=concept))
    return GetLabelsResponse.FromString(data or b"")


def verdicts_only(given: GetLabelsResponse, deleted: Deleted) -> GetLabelsResponse:
    kept = GetLabelsResponse(
        positives=[id_ for id_ in given.positives if id_ not in deleted.sentence_ids],
        negatives=[id_ for id_ in given.negatives if id_ not in deleted.sentence_ids],
        excluded=[id_ for id_ in given.excluded if id_ not in deleted.sentence_ids],
        places=[place for place in given.places if place.document_id not in deleted.document_ids],
    )
    # Labels with some left out have no version, so the next refresh compares them all again.
    if (kept.positives, kept.negatives, kept.places) == (given.positives, given.negatives, given.places):
        kept.version = given.version
    return kept


def _places(labels: GetLabelsResponse) -> set[tuple[str, bytes]]:
    return {(place.document_id, place.SerializeToString()) for place in labels.places}
