"""Questions, rendered ahead of time so that the browser shows the next without a call."""

from collections.abc import Collection, Iterable
from typing import Annotated

from fastapi import Body

from snowsift.client import FailedPrecondition
from snowsift.v1.snowball_pb2 import ORIGIN_AUDIT, Question, TermQuestion
from snowsift.web.visit import Visit

Held = Annotated[list[str], Body(embed=True, max_length=200)]
"""The sentences' ids and the terms that the browser has in hand, or whose answers are on their way."""


def cards(
    visit: Visit, questions: Iterable[Question | TermQuestion], held: Collection[str] = ()
) -> list[str]:
    return [
        visit.html("_term.html" if isinstance(each, TermQuestion) else "_card.html", concept=None, asked=each)
        for each in questions
        if (each.term if isinstance(each, TermQuestion) else each.occurrence.sentence_id) not in held
    ]


def last_answered(visit: Visit, *, in_audit: bool) -> list[str]:
    """For undo after a reload. An audit must not take back a review's answer, nor the other way round."""
    own = visit.client.answers_page(
        visit.concept, reviewer=visit.reviewer, standing_only=True, newest_first=True
    )
    last = next((e for e in own.answers if (e.origin == ORIGIN_AUDIT) == in_audit and not e.settles), None)
    if last is None:
        raise FailedPrecondition("You have no answer to undo.")
    if last.term:
        return cards(visit, [TermQuestion(term=last.term)])
    shown = last.occurrence
    around = visit.client.excerpt(
        visit.corpus, shown.document_id, shown.index, revision=shown.revision, neighbours=1
    )
    before, after = ("".join(each.text for each in side) for side in (around.before, around.after))
    return cards(visit, [Question(occurrence=shown, before=before, after=after, origin=last.origin)])
