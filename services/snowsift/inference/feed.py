"""The feed of changes to what promoted models find. Each entry is a difference, so a repeat adds none."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.common.errors import InvalidArgument
from snowsift.common.runtime import requests
from snowsift.common.runtime.context import Runtime
from snowsift.common.runtime.database import insert_missing, insert_or_replace
from snowsift.inference import stored
from snowsift.inference.stored import Judged
from snowsift.inference.tables import Feed, FeedEntry, Published, SeenDocument, StandingModel
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange

Cause: TypeAlias = FindingChange.Cause.ValueType
_Entry: TypeAlias = tuple[str, FindingChange]
"""A change, after the key of the revision that holds its finding."""


class _Said(NamedTuple):
    """What the feed has said of a document."""

    revision_key: str
    position: int
    prediction: pb.Prediction


_NOTHING = _Said("", 0, pb.Prediction())


class Writer:
    """Holds the corpus's feed lock for one transaction."""

    def __init__(self, session: Session, corpus: str) -> None:
        self._session, self._corpus = session, corpus
        insert_missing(session, Feed, [{"corpus": corpus, "cursor": 0}])
        self._feed = session.get_one(Feed, corpus, with_for_update=True)

    def seen(self, document_ids: Sequence[str]) -> dict[str, int]:
        """The last change followed for each. Work based on an earlier one is out of date."""
        query = sa.select(SeenDocument.document_id, SeenDocument.position).filter_by(corpus=self._corpus)
        return dict(self._session.execute(query.where(SeenDocument.document_id.in_(document_ids))).all())

    def see(self, positions: Mapping[str, int]) -> None:
        rows = [{"corpus": self._corpus, "document_id": id_, "position": at} for id_, at in positions.items()]
        insert_or_replace(self._session, SeenDocument, rows)

    def stands(self, concept: str, model: str) -> bool:
        standing = self._session.get(StandingModel, concept)
        return standing is not None and standing.model == model

    def publish(self, concept: str, documents: Sequence[Judged], first_cause: Cause) -> None:
        """Brings the feed up to these predictions. `first_cause` is for a document that is new to it."""
        published = self._published(concept, [each.document_id for each in documents])
        entries, rows = list[_Entry](), []
        for judged in documents:
            document_id, key, position = (
                judged.document_id,
                judged.stored.revision_key,
                judged.stored.position,
            )
            now, before = judged.predict(with_best=False), published.get(document_id)
            if before and (
                before.position > position or (before.revision_key, before.prediction) == (key, now)
            ):
                continue
            cause = _cause(before, key, now) if before else first_cause
            change = partial(FindingChange, cause=cause, concept=concept, document_id=document_id)
            entries += _differences(change, before or _NOTHING, key, now)
            entries.append((key, change(kind=FindingChange.KIND_SCORED, summary=now.summary)))
            rows.append(
                {
                    "concept": concept,
                    "document_id": document_id,
                    "revision_key": key,
                    "position": position,
                    "prediction": now.SerializeToString(),
                }
            )
        self._append(entries)
        insert_or_replace(self._session, Published, rows)

    def withdraw(self, concept: str, document_id: str, position: int) -> None:
        """Takes back what was said of a document before its deletion at `position`."""
        before = self._published(concept, [document_id]).get(document_id)
        if before and before.position < position:
            cause = FindingChange.CAUSE_DELETION
            change = partial(FindingChange, cause=cause, concept=concept, document_id=document_id)
            self._append(list(_differences(change, before, "", pb.Prediction())))
            self._session.execute(sa.delete(Published).filter_by(concept=concept, document_id=document_id))
            before = None
        # What still stands was published by a promotion's job, after the document was imported again.
        self._blank(concept, document_id, before.revision_key if before else None)

    def _blank(self, concept: str, document_id: str, spared_revision: str | None) -> None:
        """Leaves the ids alone, which a follower needs, and the cursors without a gap."""
        entries = sa.select(FeedEntry).filter_by(corpus=self._corpus, document_id=document_id)
        for entry in self._session.scalars(entries).all():
            change = FindingChange.FromString(entry.change)
            if change.concept == concept and entry.revision_key != spared_revision:
                if change.HasField("finding"):
                    change.finding.CopyFrom(pb.Finding(finding_id=change.finding.finding_id))
                else:
                    change.summary.CopyFrom(pb.Summary(document_id=document_id, model=change.summary.model))
                entry.revision_key, entry.change = "", change.SerializeToString()

    def _published(self, concept: str, document_ids: Sequence[str]) -> dict[str, _Said]:
        query = sa.select(
            Published.document_id, Published.revision_key, Published.position, Published.prediction
        )
        rows = self._session.execute(
            query.where(Published.concept == concept, Published.document_id.in_(document_ids))
        )
        return {
            id_: _Said(key, position, pb.Prediction.FromString(data)) for id_, key, position, data in rows
        }

    def _append(self, entries: Sequence[_Entry]) -> None:
        now, rows = requests.timestamp(time.time()), []
        for cursor, (key, change) in enumerate(entries, self._feed.cursor + 1):
            change.MergeFrom(FindingChange(cursor=cursor, create_time=now))
            rows.append(
                {
                    "corpus": self._corpus,
                    "cursor": cursor,
                    "document_id": change.document_id,
                    "revision_key": key,
                    "change": change.SerializeToString(),
                }
            )
        self._feed.cursor += len(rows)
        if rows:
            self._session.connection().execute(sa.insert(FeedEntry), rows)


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


def _differences(
    change: Callable[..., FindingChange], before: _Said, key: str, now: pb.Prediction
) -> Iterator[_Entry]:
    had = {finding.finding_id: finding for finding in before.prediction.findings}
    has = {finding.finding_id: finding for finding in now.findings}
    for id_, finding in had.items():
        if id_ not in has:
            yield before.revision_key, change(kind=FindingChange.KIND_WITHDRAWN, finding=finding)
    for id_, finding in has.items():
        if id_ not in had:
            yield key, change(kind=FindingChange.KIND_ADDED, finding=finding)
        elif (had[id_], before.revision_key) != (finding, key):
            yield key, change(kind=FindingChange.KIND_UPDATED, finding=finding)


def _cause(before: _Said, revision_key: str, now: pb.Prediction) -> Cause:
    said = before.prediction.summary
    if before.revision_key != revision_key:
        return FindingChange.CAUSE_REPLACEMENT if before.revision_key else FindingChange.CAUSE_IMPORT
    if said.model != now.summary.model:
        return FindingChange.CAUSE_PROMOTION
    if (said.case_id, said.unread) != (now.summary.case_id, now.summary.unread):
        return FindingChange.CAUSE_IMPORT
    return FindingChange.CAUSE_ANSWER
