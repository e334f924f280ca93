"""Reads the feed from a cursor, and refuses one that belongs to a history which the store no longer has."""

import time
from collections.abc import Callable, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import InvalidArgument
from snowsift.inference import corpus_scoring
from snowsift.inference.orm import Feed, FeedEntry, FeedGap
from snowsift.runtime.rpc import etags, requests
from snowsift.runtime.storage.database import Reader
from snowsift.v1.inference_pb2 import FindingChange

STALE_CURSOR = "STALE_CURSOR"


def skip_used(connection: sa.Connection) -> None:
    """Makes every feed of a store that was just restored go on after any cursor that it can have given out.

    The backup does not know how far the feeds got after it, nor whether it was restored before. But no feed
    gains an entry each microsecond, so none has reached the number of microseconds since 1970.
    """
    highest = connection.scalar(sa.select(sa.func.max(Feed.cursor))) or 0
    last = max(time.time_ns() // 1000, highest + 1, last_skipped(connection) + 1)
    connection.execute(sa.insert(FeedGap).values(last_cursor=last))


def last_skipped(connection: Session | sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(FeedGap.last_cursor))) or 0


def trimmed_to(reader: Reader, corpus: str) -> int:
    return reader.scalar(sa.select(Feed.trimmed_to).filter_by(corpus=corpus)) or 0


def checked_etag(reader: Reader, corpus: str, cursor: int, etag: str) -> str:
    """Returns the etag of the entry at a follower's cursor, unless the follower cannot go on from there."""
    if cursor < 0:
        raise InvalidArgument("A cursor cannot be negative.", field="cursor")
    if cursor == 0:
        return ""
    entry, trimmed = reader.get(FeedEntry, (corpus, cursor)), trimmed_to(reader, corpus)
    if entry:
        current = _etag(corpus, FindingChange.FromString(entry.change), trimmed)
        if etag == current or (not etag and cursor >= trimmed):
            return current
    if cursor < trimmed:
        raise InvalidArgument(
            f"Cursor {cursor} is older than this feed's retention, and some changes after it are gone. "
            "Discard all that you took from this feed, and read it again from cursor 0, which gives all that "
            "stands. Send each cursor with its etag.",
            reason=STALE_CURSOR,
            field="cursor",
        )
    problem = (
        f"another change at cursor {cursor} than the one with that etag" if entry else f"no cursor {cursor}"
    )
    raise InvalidArgument(
        f"This corpus's feed has {problem}. That happens after a restore from a backup, "
        "and after a corpus is deleted and made again. "
        "Discard all that you took from this feed, and read it again from cursor 0.",
        reason=STALE_CURSOR,
        field="cursor",
    )


def entries_after(reader: Reader, corpus: str, cursor: int, size: int) -> Sequence[FeedEntry]:
    later = sa.select(FeedEntry).where(FeedEntry.corpus == corpus, FeedEntry.cursor > cursor)
    return list(reader.scalars(later.order_by(FeedEntry.cursor).limit(size)))


def messages(
    runtime: Runtime,
    corpus: str,
    entries: Sequence[FeedEntry],
    add_rows: Callable[[Sequence[FindingChange]], None],
    trimmed: int,
) -> list[FindingChange]:
    """Returns as many of the entries as fit one response, with their text, details, cases, rows and etags.

    `trimmed` is how far the feed was trimmed before the entries were read.
    """
    changes, findings = [FindingChange.FromString(entry.change) for entry in entries], []
    for entry, change in zip(entries, changes, strict=True):
        change.etag = _etag(corpus, change, trimmed)
        if key := change.concept or change.table:
            change.permanent_name = names.permanent_name(key)
        if change.HasField("finding"):
            findings.append((entry.revision_key, change.finding))
    corpus_scoring.fill(runtime, corpus, findings)
    add_rows([each for each in changes if each.table])
    described = [each for each in changes if not _is_blank(each)]
    ids = [each.document_id for each in described]
    documents = corpus_client.described_documents(runtime.peers, corpus, ids)
    for change in described:
        if change.document_id in documents:
            change.details.CopyFrom(documents[change.document_id].details)
    about_cases = [each for each in changes if each.cause == FindingChange.CAUSE_CORRECTION]
    named = [id_ for each in about_cases for id_ in (each.case_id, each.other_case_id) if id_]
    cases = {case.case_id: case for case in corpus_client.stored_cases(runtime.peers, corpus, named)}
    for change in about_cases:
        change.cases.extend(cases[id_] for id_ in (change.case_id, change.other_case_id) if id_ in cases)
    return changes[: requests.fitting(changes, len(changes))]


def _is_blank(change: FindingChange) -> bool:
    """Tells whether an entry has only ids, as one does once its document or its concept is deleted."""
    has_result = change.HasField("finding") or change.HasField("summary")
    return has_result and not (change.finding.status or change.summary.status)


def _etag(corpus: str, change: FindingChange, trimmed: int) -> str:
    """Returns an entry's etag.

    An entry that takes a lost one's cursor has another time, and blanking leaves the time alone. In the
    trimmed part, the etag tells a follower who came after the last trimming from one who came before.
    """
    return etags.of(
        corpus, change.cursor, change.create_time.ToNanoseconds(), *[trimmed] * (change.cursor < trimmed)
    )
