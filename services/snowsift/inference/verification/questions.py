"""Builds the question on a case. It gives no reviewer a hint of what another has said."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import NotFound
from snowsift.inference.cases.orm import CaseColumn, CaseResult, CaseRow
from snowsift.inference.cases.table import CaseTable
from snowsift.inference.verification import frames, verdicts
from snowsift.inference.verification.choosing import Choice, caller
from snowsift.inference.verification.orm import CaseVerdict
from snowsift.internal.v1.corpus_pb2 import Place
from snowsift.runtime.access import users
from snowsift.v1 import verification_pb2 as pb
from snowsift.v1.inference_pb2 import STATUS_CONFIRMED, STATUS_FLAGGED
from snowsift.v1.snowball_pb2 import VERDICT_NO, VERDICT_UNSURE, Concept, Question

SHOWN_PASSAGES = 3
# Every confirmed passage is shown, up to this many, so that a no reaches all that speaks against it.
MOST_CONFIRMED = 9


class Questions:
    def __init__(self, runtime: Runtime, table: CaseTable, given: verdicts.Verdicts) -> None:
        self._runtime, self._table, self._verdicts = runtime, table, given

    def about(self, concept: Concept, column: CaseColumn, choice: Choice) -> pb.CaseQuestion:
        with frames.reading(self._runtime.database) as session:
            if not (row := session.get(CaseRow, choice.row_id)):
                raise NotFound("The case has just been merged or deleted. Ask again.")
            result = session.get(CaseResult, (column.id, row.id))
            standing = verdicts.standing(session, concept.name, row)
            on_case = sa.select(CaseVerdict).filter_by(
                concept=concept.name, case_id=row.case_id, document_id=row.document_id, undo_id=None
            )
            past = session.scalars(on_case.order_by(CaseVerdict.id)).all()
            keys = verdicts.revision_keys(session, row)
        noes = [each for each in past if each.verdict == VERDICT_NO and each.contents == row.contents]
        return pb.CaseQuestion(
            concept=concept.name,
            definition=concept.definition,
            case_id=row.case_id,
            document_id=row.document_id,
            reason=choice.reason,
            flagged=bool(result and (result.call or result.status == STATUS_FLAGGED)),
            passages=self._passages(column, row.id, keys, noes),
            document_count=row.document_count,
            not_fully_read=bool(row.unread),
            earlier=self._earlier(standing or past[-1], past) if standing or past else None,
            etag=verdicts.etag(concept, row, standing),
        )

    def _earlier(self, verdict: CaseVerdict, past: Sequence[CaseVerdict]) -> pb.CaseVerdict:
        """Returns a verdict as the caller may see it. One of their own on the same documents reveals it."""
        (whole,) = self._verdicts.messages(verdict.concept, [verdict])
        peers = (each.reviewer for each in (verdict, *past) if each.contents == verdict.contents)
        if verdict.verdict == VERDICT_UNSURE or caller() in map(users.key, peers):
            return whole
        return pb.CaseVerdict(reviewer=whole.reviewer, standing=whole.standing, create_time=whole.create_time)

    def _passages(
        self, column: CaseColumn, row_id: int, keys: Mapping[str, str], noes: Sequence[CaseVerdict]
    ) -> list[Question]:
        """Returns the confirmed passages, then those that a no on the case has answered, then the best.

        Without the second kind, whoever checks a no would never see what speaks most for the concept.
        """
        best = self._table.passages(column, row_id, SHOWN_PASSAGES)
        if sum(finding.status == STATUS_CONFIRMED for finding in best) == SHOWN_PASSAGES:
            best = self._table.passages(column, row_id, MOST_CONFIRMED)
        ranked = {
            (keys[each.occurrence.document_id], each.occurrence.index): each
            for each in best
            if each.occurrence.document_id in keys
        }
        confirmed = [place for place, finding in ranked.items() if finding.status == STATUS_CONFIRMED]
        answered = [(key, index) for no in noes for key, index in no.passages if key in keys.values()]
        shown = list(dict.fromkeys([*confirmed, *answered, *ranked]))[: max(SHOWN_PASSAGES, len(confirmed))]
        places = [Place(revision_key=key, index=index) for key, index in shown]
        questions = corpus_client.questions_at(self._runtime.peers, column.corpus, places)
        # A passage that stands in for a heading has that heading as its section.
        for question, place in zip(questions, shown, strict=True):
            if place in ranked:
                question.occurrence.CopyFrom(ranked[place].occurrence)
        return questions
