"""This module renders questions ahead of time, so that the browser shows the next without a call."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Annotated

from fastapi import Body

from snowsift.client import FailedPrecondition
from snowsift.presentation.rows import word
from snowsift.text.places import depends_on_place
from snowsift.v1.snowball_pb2 import Answer, Question, TermQuestion, Verdict
from snowsift.web.context import RequestContext

HeldIds = Annotated[list[str], Body(embed=True, max_length=200)]
"""HeldIds are the sentences and terms that the browser has in hand, or whose answers are on their way."""


def cards(
    context: RequestContext,
    questions: Iterable[Question | TermQuestion],
    held: Collection[str] = (),
    restores: str = "",
) -> list[str]:
    """Renders the questions. `restores` is the verdict that would stand again after an undo."""
    return [
        context.html(
            "_term.html" if isinstance(question, TermQuestion) else "_card.html",
            concept=None,
            concept_name=context.concept,
            asked=question,
            restores=restores,
            depends_on_place=depends_on_place,
        )
        for question in questions
        if (question.term if isinstance(question, TermQuestion) else question.occurrence.sentence_id)
        not in held
    ]


def last_answered(context: RequestContext, given_here: Callable[[Answer], bool]) -> dict[str, list[str]]:
    """Replies with the card of the last question answered on this screen, so that undo works after a reload.

    It must not take back what was answered on another screen.
    """
    last = next(filter(given_here, _undoable(context)), None)
    if last is None:
        raise FailedPrecondition("You have no answer to undo.")
    question = TermQuestion(term=last.term, origin=last.origin) if last.term else _question_of(context, last)
    return {"cards": cards(context, [question], restores=word(Verdict, last.earlier_verdict))}


def _question_of(context: RequestContext, answer: Answer) -> Question:
    shown = answer.occurrence
    around = context.client.excerpt(
        context.corpus, shown.document_id, shown.index, revision=shown.revision, neighbours=1
    )
    before, after = ("".join(sentence.text for sentence in side) for side in (around.before, around.after))
    return Question(
        occurrence=shown, before=before, after=after, origin=answer.origin, coverage=answer.coverage
    )


def _undoable(context: RequestContext) -> Iterator[Answer]:
    """Yields the reviewer's answers that can be undone, newest first.

    A sentence that the reviewer went on to settle is left out, since an undo would take the settlement.
    """
    settled = set()
    for answer in context.client.answers(context.concept, reviewer=context.reviewer, newest_first=True):
        if answer.settles:
            settled.add(answer.occurrence.sentence_id)
        elif (
            answer.standing
            and (answer.term or answer.occurrence.text)
            and answer.occurrence.sentence_id not in settled
        ):
            yield answer
