"""Chooses the case that a reviewer verifies next, and keeps it for them."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.inference.cases.orm import CaseRow
from snowsift.inference.verification.frames import Frame
from snowsift.inference.verification.orm import CaseClaim, CaseVerdict
from snowsift.inference.verification.validity import stands
from snowsift.learning import counting
from snowsift.learning.arrays import Array, Indices
from snowsift.runtime.access import users
from snowsift.runtime.rpc import calls
from snowsift.v1.verification_pb2 import CaseQuestion, NextCaseRequest

# A stratum's sample cannot grow past a case that someone has left lying, so this is short.
CLAIM_SECONDS = 15 * 60
NEWLY_FLAGGED_EVERY = 3


class Choice(NamedTuple):
    concept: str
    row_id: int
    reason: CaseQuestion.Reason.ValueType
    verdict_id: str = ""
    """This verdict stood when the choice was made."""


class Queue(NamedTuple):
    """A Queue holds the positions of cases in the order to ask, each with its reason."""

    frames: Sequence[Frame]
    positions: Indices
    reasons: Array
    wanted: int
    """A case is asked about for the first concept that has this outcome."""

    def choice(self, turn: int) -> Choice:
        at = self.positions[turn]
        frame = next(frame for frame in self.frames if frame.cases.outcome[at] == self.wanted)
        verdict_id = "".join(frame.verdicts[int(index)].id for index in np.flatnonzero(frame.positions == at))
        return Choice(frame.concept, int(frame.listed.ids[at]), self.reasons[turn].item(), verdict_id)


def queue(frames: Sequence[Frame], order: NextCaseRequest.Order.ValueType) -> Queue:
    """Returns the cases to ask about. Where there are several concepts, their orders take turns."""
    wanted = counting.UNSURE if order == NextCaseRequest.ORDER_UNSURE else counting.OPEN
    is_wanted = np.any([frame.cases.outcome == wanted for frame in frames], axis=0)

    def merged(orders: Iterator[Indices]) -> Indices:
        turns = np.full(len(is_wanted), np.inf)
        for own in orders:
            turns[own] = np.minimum(turns[own], np.arange(len(own)))
        positions = np.flatnonzero(is_wanted & np.isfinite(turns))
        return np.asarray(positions[np.argsort(turns[positions], kind="stable")])

    parts = (
        {CaseQuestion.REASON_CHOSEN: merged(_by_choice(frame, order) for frame in frames)} if order else {}
    )
    if not order:
        drawn = np.flatnonzero(np.all([frame.is_read for frame in frames], axis=0))
        flagged = [(frame, _by_choice(frame, NextCaseRequest.ORDER_FLAGGED)) for frame in frames]
        if len(frames[0].verdicts) % NEWLY_FLAGGED_EVERY == NEWLY_FLAGGED_EVERY - 1:
            newly = (own[frame.cases.stratum[own] < counting.FLAGGED] for frame, own in flagged)
            parts[CaseQuestion.REASON_NEWLY_FLAGGED] = merged(newly)
        parts[CaseQuestion.REASON_DRAWN] = merged(drawn[counting.order(f.cases[drawn])] for f in frames)
        parts[CaseQuestion.REASON_NOT_FULLY_READ] = merged(own[~frame.is_read[own]] for frame, own in flagged)
    reasons = np.repeat(list(parts), [len(part) for part in parts.values()])
    return Queue(frames, np.concatenate(list(parts.values())), reasons, wanted)


def take(session: Session, waiting: Queue) -> tuple[Choice | None, int]:
    """Claims the first case that no one else has. Returns it, and how many are with others."""
    concepts, ids = (
        [frame.concept for frame in waiting.frames],
        waiting.frames[0].listed.ids[waiting.positions],
    )
    live = CaseClaim.concept.in_(concepts), CaseClaim.time > time.time() - CLAIM_SECONDS
    claims = session.scalars(sa.select(CaseClaim).where(*live).order_by(CaseClaim.time.desc())).all()
    is_held = np.isin(ids, [each.row_id for each in claims if each.reviewer != caller()])
    held_count = len(np.unique(ids[is_held]))
    # The case that the caller has in hand, or has just undone, comes again.
    own = [each.row_id for each in claims if each.reviewer == caller() and each.drawn]
    is_drawn = ~is_held & (waiting.reasons == CaseQuestion.REASON_DRAWN)
    again = [turn for row_id in own for turn in np.flatnonzero(is_drawn & (ids == row_id))]
    for turn in np.append(np.array(again, np.intp), np.flatnonzero(~is_held)):
        choice = waiting.choice(int(turn))
        standing = stands(session, choice.concept)
        now = sa.select(CaseVerdict.id).select_from(CaseRow).outerjoin(CaseVerdict, standing)
        found = session.execute(now.where(CaseRow.id == choice.row_id)).first()
        if found and (found.id or "") == choice.verdict_id:
            claim(session, choice.concept, choice.row_id, drawn=choice.reason == CaseQuestion.REASON_DRAWN)
            return choice, held_count
    return None, held_count


def claim(session: Session, concept: str, row_id: int, *, drawn: bool) -> bool:
    """Gives the caller a case, and returns whether it was drawn. It stays so, whoever verifies it."""
    earlier = session.get(CaseClaim, (concept, row_id))
    drawn = drawn or bool(earlier and earlier.drawn)
    session.merge(CaseClaim(concept=concept, row_id=row_id, reviewer=caller(), drawn=drawn, time=time.time()))
    return drawn


def _by_choice(frame: Frame, order: NextCaseRequest.Order.ValueType) -> Indices:
    if order == NextCaseRequest.ORDER_UNSURE:
        return np.asarray(frame.positions[frame.cases.outcome[frame.positions] == counting.UNSURE])
    is_flagged = order == NextCaseRequest.ORDER_FLAGGED
    among = frame.flagged if is_flagged else ~frame.flagged & (frame.is_read | (frame.probability > 0))
    positions = np.flatnonzero(among & ~frame.cases.answered)
    return positions[np.argsort(frame.probability[positions] * (1 if is_flagged else -1), kind="stable")]


def caller() -> str:
    return users.key(calls.current().user)
