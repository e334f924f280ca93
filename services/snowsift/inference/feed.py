"""The feed of changes to what promoted models find. Each entry is a difference, so a repeat adds none."""

import time
from collections.abc import Mapping
from typing import TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common.errors import InvalidArgument
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import insert_missing
from snowsift.inference import stored
from snowsift.inference.tables import Feed, FeedEntry, Published, SeenDocument, StandingModel
from snowsift.internal.v1.corpus_pb2 import StoredDocument
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange

Cause: TypeAlias = FindingChange.Cause.ValueType
Kind: TypeAlias = FindingChange.Kind.ValueType


class Writer:
    """Holds the corpus's feed lock for one transaction."""

    def __init__(self, session: Session, corpus: str) -> None:
        self._session, self._corpus = session, corpus
        insert_missing(session, Feed, [{"corpus": corpus, "cursor": 0}])
        self._feed = session.get_one(Feed, corpus, with_for_update=True)

    def is_current(self, document_id: str, position: int) -> bool:
        """Whether no later change to the document has been followed."""
        seen = self._session.get(SeenDocument, (self._corpus, document_id))
        return seen is None or seen.position <= position

    def see(self, document_id: str, position: int) -> None:
        self._session.merge(SeenDocument(corpus=self._corpus, document_id=document_id, position=position))

    def stands(self, concept: str, model: str) -> bool:
        standing = self._session.get(StandingModel, concept)
        return standing is not None and standing.model == model

    def publish(
        self, concept: str, document: StoredDocument, prediction: pb.Prediction, first_cause: Cause
    ) -> None:
        """Brings the feed up to this prediction. `first_cause` is for a document that is new to it."""
        now = pb.Prediction(summary=prediction.summary, findings=prediction.findings)
        now.summary.ClearField("best")
        document_id, key = now.summary.document_id, document.revision_key
        row = self._session.get(Published, (concept, document_id))
        before = pb.Prediction.FromString(row.prediction) if row else pb.Prediction()
        if row and (row.position > document.position or (row.revision_key, before) == (key, now)):
            return
        cause = _cause(row, before, key, now) if row else first_cause
        shared = FindingChange(cause=cause, concept=concept, document_id=document_id)
        had, has = _by_id(before), _by_id(now)
        old_key = row.revision_key if row else ""
        for id_, finding in had.items():
            if id_ not in has:
                self._add(shared, FindingChange.KIND_WITHDRAWN, old_key, finding=finding)
        for id_, finding in has.items():
            if id_ not in had:
                self._add(shared, FindingChange.KIND_ADDED, key, finding=finding)
            elif (had[id_], old_key) != (finding, key):
                self._add(shared, FindingChange.KIND_UPDATED, key, finding=finding)
        self._add(shared, FindingChange.KIND_SCORED, key, summary=now.summary)
        self._session.merge(
            Published(
                concept=concept,
                document_id=document_id,
                revision_key=key,
                position=document.position,
                prediction=now.SerializeToString(),
            )
        )

    def withdraw(self, concept: str, document_id: str, position: int) -> None:
        """Takes back what was said of a document before its deletion at `position`."""
        row = self._session.get(Published, (concept, document_id))
        if row and row.position < position:
            shared = FindingChange(
                cause=FindingChange.CAUSE_DELETION, concept=concept, document_id=document_id
            )
            for finding in pb.Prediction.FromString(row.prediction).findings:
                self._add(shared, FindingChange.KIND_WITHDRAWN, row.revision_key, finding=finding)
            self._session.delete(row)
            self._session.flush()

    def _add(
        self,
        shared: FindingChange,
        kind: Kind,
        revision_key: str,
        *,
        finding: pb.Finding | None = None,
        summary: pb.Summary | None = None,
    ) -> None:
        self._feed.cursor += 1
        cursor, now = self._feed.cursor, requests.timestamp(time.time())
        change = FindingChange(cursor=cursor, kind=kind, finding=finding, summary=summary, create_time=now)
        change.MergeFrom(shared)
        self._session.add(
            FeedEntry(
                corpus=self._corpus,
                cursor=cursor,
                revision_key=revision_key,
                change=change.SerializeToString(),
            )
        )


def read(runtime: Runtime, corpus: str, cursor: int, size: int) -> list[FindingChange]:
    later = sa.select(FeedEntry).where(FeedEntry.corpus == corpus, FeedEntry.cursor > cursor)
    with runtime.database.read() as session:
        feed = session.get(Feed, corpus)
        if not 0 <= cursor <= (feed.cursor if feed else 0):
            raise InvalidArgument("This corpus's feed has not given out that cursor.", field="cursor")
        entries = session.scalars(later.order_by(FeedEntry.cursor).limit(size)).all()
    changes = [FindingChange.FromString(entry.change) for entry in entries]
    pairs = zip(entries, changes, strict=True)
    stored.fill(
        runtime,
        corpus,
        [(e.revision_key, change.finding) for e, change in pairs if change.HasField("finding")],
    )
    return changes[: requests.fitting(changes, size)]


def _by_id(prediction: pb.Prediction) -> Mapping[str, pb.Finding]:
    return {finding.finding_id: finding for finding in prediction.findings}


def _cause(row: Published, before: pb.Prediction, revision_key: str, now: pb.Prediction) -> Cause:
    if row.revision_key != revision_key:
        return FindingChange.CAUSE_REPLACEMENT if row.revision_key else FindingChange.CAUSE_IMPORT
    if before.summary.model != now.summary.model:
        return FindingChange.CAUSE_PROMOTION
    if (before.summary.case_id, before.summary.unread) != (now.summary.case_id, now.summary.unread):
        return FindingChange.CAUSE_IMPORT
    return FindingChange.CAUSE_ANSWER
