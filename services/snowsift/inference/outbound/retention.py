"""This module trims the feed.

Of the entries that are older than the retention, only the last on each finding, document, row and case stays,
and only if that still exists. So the feed from cursor 0 always gives all that stands.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import sqlalchemy as sa

from snowsift.inference import cursors
from snowsift.inference.cases.filled_cells import published_rows
from snowsift.inference.orm import Feed, FeedEntry, Published
from snowsift.inference.outbound.orm import Subscription
from snowsift.runtime.storage.database import BATCH, Database, Reader, batched
from snowsift.v1.inference_pb2 import FindingChange

_MERGES = (FindingChange.KIND_CASE_MERGED, FindingChange.KIND_CASE_UNMERGED)
_ENDINGS = (
    FindingChange.KIND_WITHDRAWN,
    FindingChange.KIND_CASE_DELETED,
    FindingChange.KIND_DOCUMENT_UPDATED,
)


def trim(database: Database, before: float) -> None:
    """Trims each feed up to a time, and no further than its slowest subscription has got."""
    for corpus in database.scalars(sa.select(Feed.corpus)):
        while _trim_some(database, corpus, before):
            pass


def _trim_some(database: Database, corpus: str, before: float) -> bool:
    """Trims the next entries, and returns whether more may be due."""
    start, held = cursors.trimmed_to(database, corpus), _held_from(database, corpus)
    later = (
        FindingChange.FromString(entry.change)
        for entry in cursors.entries_after(database, corpus, max(start - 1, 0), BATCH)
    )
    old = list(takewhile(lambda each: each.create_time.seconds < before and each.cursor <= held, later))
    if len(old) < 2:
        return False
    # The last one stays whatever it says, since a follower that has read them all goes on from it.
    end = old.pop().cursor
    related = _about_the_same(database, corpus, old, end)
    needless = {*_needless(related), *_about_what_is_gone(database, corpus, related)}
    with database.write() as session:
        feed = session.get(Feed, corpus, with_for_update=True)
        if feed is None or feed.trimmed_to != start or _held_from(session, corpus) < end:
            return False
        feed.trimmed_to = end
        for some in batched(sorted(needless)):
            session.execute(sa.delete(FeedEntry).filter_by(corpus=corpus).where(FeedEntry.cursor.in_(some)))
    return True


def _held_from(reader: Reader, corpus: str) -> float:
    slowest = reader.scalar(sa.select(sa.func.min(Subscription.cursor)).filter_by(corpus=corpus))
    return float("inf") if slowest is None else slowest


def _about_the_same(
    database: Database, corpus: str, changes: Sequence[FindingChange], end: int
) -> list[FindingChange]:
    """Returns the entries before `end` that are on these changes' documents and cases, newest first."""
    earlier = sa.select(FeedEntry.change).filter_by(corpus=corpus).where(FeedEntry.cursor < end)
    documents = {each.document_id for each in changes}
    found = list(database.scalars(earlier.where(FeedEntry.document_id.in_(documents - {""}))))
    if "" in documents:
        named = FeedEntry.case_id.in_({each.case_id for each in changes}) | FeedEntry.case_id.is_(None)
        found += database.scalars(earlier.filter_by(document_id="").where(named))
    return sorted(map(FindingChange.FromString, found), key=lambda each: -each.cursor)


def _about_what_is_gone(database: Database, corpus: str, changes: Sequence[FindingChange]) -> Iterator[int]:
    """Yields the cursors of the entries on rows and verdicts that are gone, which they do not say."""
    on_rows = [each for each in changes if each.kind == FindingChange.KIND_ROW_CHANGED]
    rows = published_rows(database, corpus, on_rows)
    yield from (each.cursor for each in on_rows if (each.table, each.case_id, each.document_id) not in rows)
    for each in changes:
        is_on_document = each.kind == FindingChange.KIND_VERDICT_CHANGED and each.document_id
        if is_on_document and not database.get(Published, (each.concept, each.document_id)):
            yield each.cursor


def _needless(newest_first: Sequence[FindingChange]) -> Iterator[int]:
    """Yields the cursors of the entries that a follower who starts from 0 can do without."""
    seen = set()
    for change in newest_first:
        finding_id = change.finding.finding_id
        kind = 0 if finding_id else _MERGES[0] if change.kind in _MERGES else change.kind
        subject = kind, change.concept, change.table, change.case_id, change.document_id, finding_id
        is_gone = (
            change.kind in _ENDINGS
            or (change.kind == FindingChange.KIND_SCORED and not change.summary.status)
            or not (change.case_id or change.document_id)
        )
        if is_gone or subject in seen:
            yield change.cursor
        seen.add(subject)
