"""Questions, rendered ahead of time so that the browser shows the next without a call."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Annotated

from fastapi import Body

from snowsift.client import FailedPrecondition
from snowsift.presentation.rows import word
from snowsift.text.places import depends_on_place
from snowsift.v1.snowball_pb2 import Answer, Question, TermQuestion, Verdict
from snowsift.web.context import RequestContext

Held = Annotated[list[str], Body(embed=True, max_length=200)]
"""The sentences' ids and the terms that the browser has in hand, or whose answers are on their way."""


def cards(
    context: RequestContext,
    questions: Iterable[Question | TermQuestion],
    held: Collection[str] = (),
    restores: str = "",
) -> list[str]:
    """Renders the questions. `restores` is the verdict that would stand again after an undo."""
    return [
        context.html(
            "_term.html" if isinstance(each, TermQuestion) else "_card.html",
            concept=None,
            asked=each,
            restores=restores,
            depends_on_place=depends_on_place,
        )
        for each in questions
        if (each.term if isinstance(each, TermQuestion) else each.occurrence.sentence_id) not in held
    ]


def last_answered(context: RequestContext, given_here: Callable[[Answer], bool]) -> list[str]:
    """For undo after a reload, which must not take back what was answered on another screen."""
    last = next(filter(given_here, _undoable(context)), None)
    if last is None:
        raise FailedPrecondition("You have no answer to undo.")
    restores = word(Verdict, last.earlier_verdict)
    if last.term:
        return cards(context, [TermQuestion(term=last.term, origin=last.origin)], restores=restores)
    shown = last.occurrence
    around = context.client.excerpt(
        context.corpus, shown.document_id, shown.index, revision=shown.revision, neighbours=1
    )
    before, after = ("".join(each.text for each in side) for side in (around.before, around.after))
    return cards(
        context,
        [Question(occurrence=shown, before=before, after=after, origin=last.origin)],
        restores=restores,
    )


def _undoable(context: RequestContext) -> Iterator[Answer]:
    """Newest first. On a sentence that the reviewer went on to settle, an undo would take the settlement."""
    settled = set()
    for each in context.client.answers(context.concept, reviewer=context.reviewer, newest_first=True):
        if each.settles:
            settled.add(each.occurrence.sentence_id)
        elif (
            each.standing
            and (each.term or each.occurrence.text)
            and each.occurrence.sentence_id not in settled
        ):
            yield each
