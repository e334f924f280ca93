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
BATCH_CHANGES = 50
BATCH_BYTES = 1 << 20
IMPORT = "import"
"""This is the kind of an import's job."""
# During a bulk import, a follower waits this long so that it handles the changes in batches.
GATHER_SECONDS = 1

_IMPORTING = sa.exists().where(Job.corpus == Corpus.name, Job.state == JobState.RUNNING, Job.kind == IMPORT)
_WAITED = Cursor.time < sa.bindparam("rested")
_BEHIND = sa.select(Cursor.follower).join(Corpus).where(Cursor.position < Corpus.position)
_DUE = _BEHIND.where(_WAITED | (Corpus.position - Cursor.position >= BATCH_CHANGES) | ~_IMPORTING).distinct()
_PASSED = sa.select(sa.func.min(Cursor.position)).filter_by(corpus_id=sa.bindparam("corpus"))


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
    corpus.position += 1
    session.add(
        Change(
            corpus_id=corpus.id,
            position=corpus.position,
            kind=pb.Change.Kind.Name(kind),
            subject=subject,
            other_case=other_case,
            sentence_ids=bytes.fromhex("".join(sentence_ids)),
            user=calls.current().user,
            time=time.time(),
        )
    )
    database.announce(session, CHANGED)
    return corpus.position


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
    behind = sa.select(Corpus, Cursor.position).join(Cursor, Cursor.corpus_id == Corpus.id)
    behind = behind.where(Cursor.follower == follower, Cursor.position < Corpus.position)
    row = session.execute(behind.where(Corpus.name.not_in(except_corpora)).order_by(Cursor.time)).first()
    if row is None:
        return None
    corpus, position = row
    response, size = pb.FollowChangesResponse(corpus=corpus.name), 0
    later = sa.select(Change).where(Change.corpus_id == corpus.id, Change.position > position)
    for change in session.scalars(later.order_by(Change.position).limit(BATCH_CHANGES)).all():
        if size < BATCH_BYTES:
            response.changes.add(
                position=change.position,
                kind=pb.Change.Kind.Value(change.kind),
                subject=change.subject,
                other_case=change.other_case,
                sentence_ids=change.sentence_ids,
            )
            size += len(change.sentence_ids)
    return response


def advance(jobs: Jobs, session: Session, corpus: Corpus, follower: str, position: int) -> None:
    """Moves a cursor, and ends the imports and deletions that every follower has now passed."""
    before = passed_position(session, corpus)
    cursor = session.get_one(Cursor, (corpus.id, follower))
    cursor.position, cursor.time = max(cursor.position, min(position, corpus.position)), time.time()
    after = passed_position(session, corpus)
    if after > before:
        done = sa.update(Change).where(
            Change.corpus_id == corpus.id, Change.position.between(before + 1, after)
        )
        session.execute(done.values(sentence_ids=b""))
        jobs.settle(session, corpus.name, after)
