"""Writes the feed of what promoted models find and fill. An entry is a difference, so a repeat adds none."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.inference import cursors
from snowsift.inference.corpus_scoring import ScoredDocument
from snowsift.inference.orm import Feed, FeedEntry, PromotedModel, Published, SeenDocument, StaleDocument
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage.database import BATCH, batched, insert_missing, insert_or_replace
from snowsift.v1 import inference_pb2 as pb
from snowsift.v1.inference_pb2 import FindingChange

Cause: TypeAlias = FindingChange.Cause.ValueType
_Entry: TypeAlias = tuple[str, FindingChange]
"""An entry is the key of the revision that holds a finding, and a change."""
_CASE_KINDS = {
    Change.KIND_CASE_UPDATED: FindingChange.KIND_CASE_UPDATED,
    Change.KIND_CASE_MERGED: FindingChange.KIND_CASE_MERGED,
    Change.KIND_CASE_UNMERGED: FindingChange.KIND_CASE_UNMERGED,
    Change.KIND_CASE_DELETED: FindingChange.KIND_CASE_DELETED,
}


class _Publication(NamedTuple):
    """A publication is what the feed has said of a document."""

    revision_key: str
    position: int
    prediction: pb.Prediction


_NOTHING = _Publication("", 0, pb.Prediction())


class Writer:
    """A Writer holds the corpus's feed lock for one transaction."""

    def __init__(self, session: Session, corpus: str) -> None:
        self.session, self._corpus = session, corpus
        insert_missing(session, Feed, [{"corpus": corpus, "cursor": 0, "promotion_position": 0}])
        self._feed = session.get_one(Feed, corpus, with_for_update=True)
        self._told_of: set[str] = set()
        """This transaction has added an entry on each of these documents."""

    def seen(self, document_ids: Sequence[str]) -> dict[str, int]:
        """Returns the last change followed for each document. Work based on an earlier one is out of date."""
        query = sa.select(SeenDocument.document_id, SeenDocument.position).filter_by(corpus=self._corpus)
        return dict(self.session.execute(query.where(SeenDocument.document_id.in_(document_ids))).all())

    def see(self, positions: Mapping[str, int]) -> None:
        rows = [{"corpus": self._corpus, "document_id": id_, "position": at} for id_, at in positions.items()]
        insert_or_replace(self.session, SeenDocument, rows)

    def see_promotion(self, position: int) -> bool:
        """Records a promotion as followed, and returns whether it had not been."""
        is_new = self._feed.promotion_position < position
        self._feed.promotion_position = max(self._feed.promotion_position, position)
        return is_new

    def promoted_model(self, concept: str) -> str | None:
        return self.session.scalar(sa.select(PromotedModel.model).filter_by(concept=concept))

    def publish(self, documents: Sequence[ScoredDocument], first_cause: Cause) -> None:
        """Brings the feed up to these predictions. `first_cause` is for a document that is new to it."""
        concepts, ids = (
            {each.extractor.concept for each in documents},
            {each.document_id for each in documents},
        )
        published = self._publications(list(concepts), list(ids))
        rows = []

        def entries(document: ScoredDocument) -> Iterator[_Entry]:
            document_id, key = document.document_id, document.stored.revision_key
            before = published.pop((concept := document.extractor.concept, document_id), None)
            if before and before.position > document.stored.position:
                return
            now = document.prediction()
            if document.failure and before and _is_same_work(before, key, now):
                # A model that cannot be loaded just now takes back nothing that it has said.
                now = before.prediction
            if not before or (before.revision_key, before.prediction) != (key, now):
                cause = _cause(before, key, now) if before else first_cause
                change = partial(FindingChange, cause=cause, concept=concept, document_id=document_id)
                yield from _differences(change, before or _NOTHING, key, now)
                yield key, change(kind=FindingChange.KIND_SCORED, summary=now.summary)
            elif not document.failure:
                return
            rows.append(
                {
                    "concept": concept,
                    "document_id": document_id,
                    "revision_key": key,
                    "position": document.stored.position,
                    "prediction": now.SerializeToString(),
                    "unscored": bool(document.failure),
                }
            )

        self._append(chain.from_iterable(map(entries, documents)))
        insert_or_replace(self.session, Published, rows)

    def delete_document(self, document_id: str, position: int) -> None:
        """Withdraws what was said of a document before its deletion at `position`, and blanks its entries."""
        later_revisions = set()
        for promoted in self.session.scalars(sa.select(PromotedModel).filter_by(corpus=self._corpus)).all():
            before = self._published(promoted.concept, [document_id]).get(document_id, _NOTHING)
            if before.position < position:
                cause = FindingChange.CAUSE_DELETION
                self._withdraw(promoted.concept, promoted.model, {document_id: before}, cause)
            else:
                # The document was imported again, and a job or a reader has published that already.
                later_revisions.add((promoted.concept, before.revision_key))
        own = sa.select(FeedEntry.cursor).filter_by(corpus=self._corpus, document_id=document_id)
        for some in batched(self.session.scalars(own).all()):
            entries = sa.select(FeedEntry).where(FeedEntry.corpus == self._corpus, FeedEntry.cursor.in_(some))
            _blank(self.session.scalars(entries).all(), lambda *about: about not in later_revisions)

    def tell_of_rows(self, table: str, rows: Iterable[tuple[str, str, Cause]]) -> None:
        """Adds an entry for each case's or document's row. It holds no value, so a deletion leaves none."""
        change = partial(FindingChange, kind=FindingChange.KIND_ROW_CHANGED, table=table)
        self._append(("", change(case_id=case, document_id=id_, cause=cause)) for case, id_, cause in rows)

    def tell_of_updates(self, changes: Iterable[Change]) -> None:
        """Adds an entry for each updated document that the feed has named, unless it has just got another."""
        # A change that names sentences only holds a document out, or releases it.
        updated = {
            each.subject for each in changes if each.kind == Change.KIND_UPDATED and not each.sentence_ids
        }
        if ids := updated - self._told_of:
            named = sa.select(FeedEntry.document_id).distinct().filter_by(corpus=self._corpus)
            known = sorted(self.session.scalars(named.where(FeedEntry.document_id.in_(ids))))
            change = partial(
                FindingChange, kind=FindingChange.KIND_DOCUMENT_UPDATED, cause=FindingChange.CAUSE_IMPORT
            )
            self._append(("", change(document_id=id_)) for id_ in known)

    def tell_of_verdict(self, concept: str, case_id: str, document_id: str) -> None:
        """Adds an entry if the concept has a promoted model. Like a row's, it holds no value."""
        if self.promoted_model(concept):
            change = FindingChange(concept=concept, case_id=case_id, document_id=document_id)
            change.kind, change.cause = FindingChange.KIND_VERDICT_CHANGED, FindingChange.CAUSE_ANSWER
            self._append(iter([("", change)]))

    def tell_of_case(self, change: Change) -> bool:
        """Adds an entry for a change to a case, and returns whether the change is new.

        A deletion takes the case's id out of the earlier entries.
        """
        if self._feed.case_position >= change.position:
            return False
        self._feed.case_position = change.position
        entry = FindingChange(kind=_CASE_KINDS[change.kind], case_id=change.subject)
        if change.kind == Change.KIND_CASE_DELETED:
            entry.cause = FindingChange.CAUSE_DELETION
            self._forget_case(change.subject)
        else:
            entry.cause, entry.other_case_id = FindingChange.CAUSE_CORRECTION, change.other_case
        self._append(iter([("", entry)]))
        return True

    def _forget_case(self, case_id: str) -> None:
        naming = (FeedEntry.case_id == case_id) | (FeedEntry.other_case_id == case_id)
        earlier = sa.select(FeedEntry).filter_by(corpus=self._corpus, document_id="").where(naming)
        for entry in self.session.scalars(earlier).all():
            change = FindingChange.FromString(entry.change)
            if change.kind != FindingChange.KIND_CASE_DELETED:
                for field in ("case_id", "other_case_id"):
                    if getattr(change, field) == case_id:
                        setattr(change, field, "")
                        setattr(entry, field, None)
                entry.change = change.SerializeToString()

    def withdraw_some(self, concept: str) -> bool:
        """Withdraws findings of a concept that has no promoted model. Returns whether more may be left."""
        if self.promoted_model(concept):
            return False
        some = sa.select(Published.document_id).filter_by(concept=concept).order_by(Published.document_id)
        published = self._published(concept, self.session.scalars(some.limit(BATCH)).all())
        self._withdraw(concept, "", published, FindingChange.CAUSE_PROMOTION)
        return len(published) == BATCH

    def blank_some(self, concept: str, cursor: int) -> int:
        """Blanks a deleted concept's next entries after a cursor. Returns where to go on, or 0 at the end."""
        entries = cursors.entries_after(self.session, self._corpus, cursor, BATCH)
        _blank(entries, lambda own, _: own == concept)
        return entries[-1].cursor if len(entries) == BATCH else 0

    def _withdraw(
        self, concept: str, model: str, published: Mapping[str, _Publication], cause: Cause
    ) -> None:
        """Withdraws each document's findings, and then its status by a summary that has none."""

        def entries(document_id: str) -> Iterator[_Entry]:
            before = published[document_id]
            change = partial(FindingChange, cause=cause, concept=concept, document_id=document_id)
            summary = pb.Summary(document_id=document_id, model=before.prediction.summary.model or model)
            yield from _differences(change, before, "", pb.Prediction())
            yield "", change(kind=FindingChange.KIND_SCORED, summary=summary)

        self._append(chain.from_iterable(map(entries, sorted(published))))
        for table in (Published, StaleDocument):
            self.session.execute(
                sa.delete(table).where(table.concept == concept, table.document_id.in_(list(published)))
            )

    def _published(self, concept: str, document_ids: Sequence[str]) -> dict[str, _Publication]:
        return {id_: said for (_, id_), said in self._publications([concept], document_ids).items()}

    def _publications(
        self, concepts: Sequence[str], document_ids: Sequence[str]
    ) -> dict[tuple[str, str], _Publication]:
        query = sa.select(
            Published.concept,
            Published.document_id,
            Published.revision_key,
            Published.position,
            Published.prediction,
        )
        rows = self.session.execute(
            query.where(Published.concept.in_(concepts), Published.document_id.in_(document_ids))
        )
        return {
            (concept, id_): _Publication(key, position, pb.Prediction.FromString(data))
            for concept, id_, key, position, data in rows
        }

    def _append(self, entries: Iterator[_Entry]) -> None:
        """Adds the entries a few at a time, since one document can have hundreds of thousands."""
        now = requests.timestamp(time.time())
        while some := list(islice(entries, BATCH)):
            last, rows = max(self._feed.cursor, cursors.last_skipped(self.session)), []
            for cursor, (key, change) in enumerate(some, last + 1):
                change.MergeFrom(FindingChange(cursor=cursor, create_time=now))
                rows.append(
                    {
                        "corpus": self._corpus,
                        "cursor": cursor,
                        "document_id": change.document_id,
                        "revision_key": key,
                        "change": change.SerializeToString(),
                        "case_id": change.case_id or None,
                        "other_case_id": change.other_case_id or None,
                    }
                )
            self._feed.cursor = last + len(rows)
            self._told_of.update(change.document_id for _, change in some)
            self.session.connection().execute(sa.insert(FeedEntry), rows)


def _blank(entries: Iterable[FeedEntry], is_meant: Callable[[str, str], bool]) -> None:
    """Leaves only the ids, which a follower needs, in entries whose concept and revision key are meant."""
    for entry in entries:
        change = FindingChange.FromString(entry.change)
        if change.concept and is_meant(change.concept, entry.revision_key):
            if change.HasField("finding"):
                change.finding.CopyFrom(pb.Finding(finding_id=change.finding.finding_id))
            elif change.HasField("summary"):
                change.summary.CopyFrom(
                    pb.Summary(document_id=change.document_id, model=change.summary.model)
                )
            entry.revision_key, entry.change = "", change.SerializeToString()


def _differences(
    change: Callable[..., FindingChange], before: _Publication, key: str, now: pb.Prediction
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


def _is_same_work(before: _Publication, revision_key: str, now: pb.Prediction) -> bool:
    said, says = before.prediction.summary, now.summary
    return (before.revision_key, said.model, said.case_id) == (revision_key, says.model, says.case_id)


def _cause(before: _Publication, revision_key: str, now: pb.Prediction) -> Cause:
    said = before.prediction.summary
    if before.revision_key != revision_key:
        return FindingChange.CAUSE_REPLACEMENT if before.revision_key else FindingChange.CAUSE_IMPORT
    if said.model != now.summary.model:
        return FindingChange.CAUSE_PROMOTION
    if (said.case_id, said.unread) != (now.summary.case_id, now.summary.unread):
        return FindingChange.CAUSE_IMPORT
    # An earlier release made no call on the document as a whole.
    is_upgrade = not said.unread and not said.HasField("probability")
    return FindingChange.CAUSE_PROMOTION if is_upgrade else FindingChange.CAUSE_ANSWER
