"""A frame is a concept's cases as the statistics need them. This module reads and stores frames.

A case enters the frame with the probability that it has then. Later models leave that alone, since they
have learned from the verdicts. A case whose documents change enters again, with a new random number.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.errors import NotFound
from snowsift.inference.cases.orm import WAITING, CaseColumn, CaseResult, CaseRow
from snowsift.inference.verification.orm import CaseVerdict, FrameEntry, Sample
from snowsift.inference.verification.validity import stands
from snowsift.learning import counting
from snowsift.learning.arrays import Array, Mask
from snowsift.learning.counting import KNOWN, NO, OPEN, UNSURE, YES, Cases
from snowsift.runtime.storage.database import Database, insert_or_replace
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, STATUS_FLAGGED
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_UNSURE, VERDICT_YES

_OUTCOMES: dict[int, int] = {VERDICT_YES: YES, VERDICT_NO: NO, VERDICT_UNSURE: UNSURE}


@dataclass(frozen=True)
class CaseList:
    """A CaseList holds a corpus's cases in the order of their rows' ids, as each array of a frame does."""

    ids: Array
    contents: Array
    is_read: Mask

    @classmethod
    def read(cls, session: Session, corpus: str) -> "CaseList":
        query = sa.select(CaseRow.id, CaseRow.contents, CaseRow.unread == "").filter_by(corpus=corpus)
        return cls(*_arrays(session, query.order_by(CaseRow.id), int, object, bool))


@dataclass(frozen=True)
class Frame:
    concept: str
    model: str
    """This is the model in use. `sample_model` laid out the sample."""
    sample_model: str
    listed: CaseList
    cases: Cases
    is_read: Mask
    """Only the cases that were read whole and scored are sampled and counted."""
    probability: Array
    """The probability and `flagged` are by the model in use."""
    flagged: Mask
    is_stored: Mask
    verdicts: Sequence[CaseVerdict]
    """These are the standing verdicts, oldest first, and `positions` says where their cases are."""
    positions: Array


@contextmanager
def reading(database: Database) -> Iterator[Session]:
    """Gives a session in which the list of cases and their frames agree."""
    with database.snapshot() as connection, Session(connection) as session:
        yield session


def read(session: Session, listed: CaseList, concept: str, *, new_sample: bool = False) -> Frame:
    """Returns the frame. Cases that have yet to enter it are given what they would enter with."""
    column = session.scalar(sa.select(CaseColumn).filter_by(concept=concept))
    if column is None:
        raise NotFound(f"The concept {names.last(concept)} has no model yet. Train one first.")
    results = sa.select(CaseResult.status, CaseResult.probability).filter_by(column_id=column.id)
    status, probability = _arrays(session, results.order_by(CaseResult.row_id), int, float)
    query = sa.select(CaseRow.id, CaseVerdict).join(CaseVerdict, stands(session, concept))
    standing = session.execute(query.order_by(CaseVerdict.id)).all()
    verdicts, positions = [row[1] for row in standing], listed.ids.searchsorted([row[0] for row in standing])
    outcome, drawn = np.full(len(status), OPEN), np.zeros(len(status), bool)
    outcome[positions] = [_OUTCOMES[verdict.verdict] for verdict in verdicts]
    # A yes from before its case gained documents makes the case known, and is no part of the sample.
    drawn[positions] = [
        verdict.drawn and verdict.contents == contents
        for verdict, contents in zip(verdicts, listed.contents[positions], strict=True)
    ]
    outcome[status == STATUS_CONFIRMED] = YES
    flagged, is_read = status == STATUS_FLAGGED, listed.is_read & (status != WAITING)

    sample = session.scalar(sa.select(Sample).filter_by(concept=concept))
    stored, is_stored = _stored(session, listed, sample)
    # One that entered as known is open again after an undo.
    is_stored &= (stored.stratum != KNOWN) | (outcome != OPEN)
    drawn &= is_stored & (stored.stratum != KNOWN)
    stored = replace(stored, outcome=outcome, answered=outcome != OPEN, drawn=drawn)
    if new_sample:
        sampled = is_stored & is_read
        stored.random_number[sampled] = counting.renumbered(stored[sampled])
    entering = np.choose(outcome, [probability, 0, 1, probability])
    strata = counting.strata(probability, flagged, outcome)
    has_begun = drawn.any() and not new_sample
    if not has_begun:
        is_stored &= (stored.probability == entering) & (stored.stratum == strata) & (not new_sample)
    cases = replace(
        stored,
        probability=np.where(is_stored, stored.probability, entering),
        stratum=np.where(is_stored, stored.stratum, strata),
        entry_time=np.where(is_stored, stored.entry_time, time.time()) * has_begun,
        drawn=drawn & has_begun,
    )
    sample_model = sample.model if sample and has_begun else column.model
    return Frame(
        concept,
        column.model,
        sample_model,
        listed,
        cases,
        is_read,
        probability,
        flagged,
        is_stored,
        verdicts,
        positions,
    )


def store(session: Session, frame: Frame) -> None:
    """Stores the entries of the cases that have just entered the frame."""
    sample = session.scalar(sa.select(Sample).filter_by(concept=frame.concept)) or Sample(
        concept=frame.concept
    )
    sample.model = frame.sample_model
    session.add(sample)
    session.flush()
    if not (new := frame.is_read & ~frame.is_stored).any():
        return
    existing = sa.select(CaseRow.id).filter_by(corpus=names.corpus_of(frame.concept))
    new &= np.isin(frame.listed.ids, session.scalars(existing).all())
    columns = {
        "row_id": frame.listed.ids,
        "contents": frame.listed.contents,
        **{
            name: getattr(frame.cases, name)
            for name in ("probability", "stratum", "random_number", "entry_time")
        },
    }
    rows = zip(*(values[new].tolist() for values in columns.values()), strict=True)
    insert_or_replace(
        session, FrameEntry, [dict(zip(columns, row, strict=True), sample_id=sample.id) for row in rows]
    )


def _stored(session: Session, listed: CaseList, sample: Sample | None) -> tuple[Cases, Mask]:
    """Returns the cases as they are stored, with no outcomes, and which of them are."""
    entry = FrameEntry
    query = sa.select(entry.row_id, entry.probability, entry.stratum, entry.random_number, entry.entry_time)
    query = query.join(CaseRow, (CaseRow.id == entry.row_id) & (CaseRow.contents == entry.contents))
    ids, *found = _arrays(
        session, query.where(entry.sample_id == (sample.id if sample else -1)), int, float, int, float, float
    )
    at, size = listed.ids.searchsorted(ids), len(listed.ids)
    probability, stratum, number, entry_time, is_stored = (
        np.zeros(size, kind) for kind in (float, int, float, float, bool)
    )
    probability[at], stratum[at], number[at], entry_time[at] = found
    is_stored[at] = True
    number[~is_stored] = [_random_number(contents) for contents in listed.contents[~is_stored].tolist()]
    nothing = np.zeros(size, bool)
    return Cases(probability, stratum, number, entry_time, np.full(size, OPEN), nothing, nothing), is_stored


def _random_number(contents: str) -> float:
    """Returns a number from 0 to 1 that a case has under every concept."""
    return int.from_bytes(hashlib.sha256(contents.encode()).digest()[:6]) / 2**48


def _arrays(session: Session, query: sa.Executable, *kinds: type) -> list[Array]:
    # Straight from the driver, since making a row for each of many cases takes longer than the query.
    with session.connection().execute(query) as result:
        table = np.array(result.cursor.fetchall(), [(f"f{at}", kind) for at, kind in enumerate(kinds)])
    return [table[f"f{at}"].copy() for at in range(len(kinds))]
