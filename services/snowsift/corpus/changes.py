"""This module writes and reads the change log.

Writers lock the corpus's row, so positions commit in order and without gaps.
"""

import time
from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus.orm import Change, Corpus, Cursor, Document
from snowsift.internal.v1 import corpus_pb2 as pb
from snowsift.runtime.jobs.ledger import Jobs
from snowsift.runtime.jobs.orm import Job, JobState
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.database import Database

CHANGED = "corpus changed"
BATCH_CHANGES = 500
BATCH_BYTES = 1 << 20
IMPORT = "import"
"""This is the kind of an import's job."""
# During a bulk import, a follower waits this long so that it handles the changes in batches.
GATHER_SECONDS = 1
_GATHER_CHANGES = 50

_IMPORTING = sa.exists().where(Job.corpus == Corpus.name, Job.state == JobState.RUNNING, Job.kind == IMPORT)
_WAITED = Cursor.time < sa.bindparam("rested")
_BEHIND = sa.select(Cursor.follower).join(Corpus).where(Cursor.position < Corpus.position)
_DUE = _BEHIND.where(
    _WAITED | (Corpus.position - Cursor.position >= _GATHER_CHANGES) | ~_IMPORTING
).distinct()
_PASSED = sa.select(sa.func.min(Cursor.position)).filter_by(corpus_id=sa.bindparam("corpus"))
_SECOND_IMPORT = (
    sa.select(Job.id)
    .filter_by(corpus=sa.bindparam("name"), state=JobState.RUNNING, kind=IMPORT)
    .offset(1)
    .limit(1)
)
_CURSORS = sa.select(Cursor).filter_by(corpus_id=sa.bindparam("corpus"))
_NEXT_CORPUS = (
    _BEHIND.with_only_columns(Corpus.id, Corpus.name, Cursor.position)
    .where(Cursor.follower == sa.bindparam("follower"))
    .where(Corpus.name.not_in(sa.bindparam("except_corpora", expanding=True)))
    .order_by(Cursor.time)
)
_LATER = (
    sa.select(Change.position, Change.kind, Change.subject, Change.other_case, Change.sentence_ids)
    .where(Change.corpus_id == sa.bindparam("corpus"), Change.position > sa.bindparam("after"))
    .order_by(Change.position)
    .limit(BATCH_CHANGES)
)
_EMPTYING = (
    sa.update(Change)
    .where(Change.corpus_id == sa.bindparam("corpus"))
    .where(Change.position.between(sa.bindparam("first"), sa.bindparam("last")))
    .values(sentence_ids=b"", other_case="")
)


def record(
    database: Database,
    session: Session,
    corpus: Corpus,
    kind: pb.Change.Kind.ValueType,
    subject: str,
    sentence_ids: Iterable[str] = (),
    *,
    other_case: str = "",
) -> int:
    """Adds a change, and returns its position."""
    session.add(Change(**next_row(corpus, kind, subject, sentence_ids, other_case)))
    # While a further import runs, the followers gather changes, and find this one when they next look.
    if kind != pb.Change.KIND_ADDED or not session.connection().scalar(_SECOND_IMPORT, {"name": corpus.name}):
        database.announce(session, CHANGED)
    return corpus.position


def next_row(
    corpus: Corpus,
    kind: pb.Change.Kind.ValueType,
    subject: str,
    sentence_ids: Iterable[str],
    other_case: str = "",
) -> dict[str, object]:
    """Moves the corpus's position on, and returns the row of the change that gets it."""
    corpus.position += 1
    return {
        "corpus_id": corpus.id,
        "position": corpus.position,
        "kind": pb.Change.Kind.Name(kind),
        "subject": subject,
        "other_case": other_case,
        "sentence_ids": bytes.fromhex("".join(sentence_ids)),
        "user": calls.current().user,
        "time": time.time(),
    }


def record_document(
    database: Database,
    session: Session,
    corpus: Corpus,
    kind: pb.Change.Kind.ValueType,
    document: Document,
    sentence_ids: Iterable[str] = (),
) -> None:
    """Adds a change to a document, and notes on the document who made it and when."""
    document.updater, document.update_time = calls.current().user, time.time()
    document.position = record(database, session, corpus, kind, document.sender_id, sentence_ids)


def passed_position(session: Session, corpus: Corpus) -> int:
    """Returns the last position that every follower has passed."""
    return session.scalar(_PASSED, {"corpus": corpus.id}) or 0


def awaited_position(session: Session, corpus: Corpus, position: int) -> int | None:
    """Returns the position if some follower has yet to pass it, and otherwise None."""
    return position if position > passed_position(session, corpus) else None


def followers_due(session: Session) -> set[str]:
    return set(session.scalars(_DUE, {"rested": time.time() - GATHER_SECONDS}))


def pending(
    session: Session, follower: str, except_corpora: Sequence[str]
) -> pb.FollowChangesResponse | None:
    """Returns a follower's next changes, from the corpus that it has read least recently."""
    row = session.execute(_NEXT_CORPUS, {"follower": follower, "except_corpora": except_corpora}).first()
    if row is None:
        return None
    response, size = pb.FollowChangesResponse(corpus=row.name), 0
    for change in session.connection().execute(_LATER, {"corpus": row.id, "after": row.position}).all():
        if size < BATCH_BYTES:
            response.changes.add(**change._asdict())
            size += len(change.sentence_ids)
    return response


def note_problem(database: Database, follower: str, corpus: str, problem: str) -> None:
    of_corpus = sa.select(Corpus.id).filter_by(name=corpus).scalar_subquery()
    cursor = sa.update(Cursor).filter_by(corpus_id=of_corpus, follower=follower)
    database.execute(cursor.where(Cursor.problem.is_distinct_from(problem)).values(problem=problem))


def advance(jobs: Jobs, session: Session, corpus: Corpus, follower: str, position: int) -> None:
    """Moves a cursor, and ends the imports and deletions that every follower has now passed."""
    cursors = {each.follower: each for each in session.scalars(_CURSORS, {"corpus": corpus.id})}
    before, cursor = min(each.position for each in cursors.values()), cursors[follower]
    cursor.position, cursor.time = max(cursor.position, min(position, corpus.position)), time.time()
    cursor.problem = None
    after = min(each.position for each in cursors.values())
    if after > before:
        session.connection().execute(_EMPTYING, {"corpus": corpus.id, "first": before + 1, "last": after})
        jobs.settle(session, corpus.name, after)
