"""Removes the verdicts on what is deleted, and keeps the others under their cases' present ids.

A frame's entries and the claims go with their cases' rows.
"""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.inference import feed
from snowsift.inference.cases.orm import CaseRow
from snowsift.inference.verification.orm import CaseClaim, CaseVerdict, Sample, VerdictDocument
from snowsift.inference.verification.validity import grown_cases
from snowsift.internal.v1.corpus_pb2 import Change
from snowsift.runtime.storage import naming
from snowsift.runtime.storage.database import Database, batched

_BY_CONCEPT = (CaseVerdict, Sample, CaseClaim)


def follow(database: Database, corpus: str, changes: Sequence[Change]) -> None:
    def subjects(kind: int) -> list[str]:
        return [change.subject for change in changes if change.kind == kind]

    _follow_ids(database, corpus)
    documents, cases, concepts = map(
        subjects, (Change.KIND_DELETED, Change.KIND_CASE_DELETED, Change.KIND_PROMOTED)
    )
    if not (documents or cases or concepts):
        return
    ours = sa.delete(CaseVerdict).where(naming.is_within(CaseVerdict.concept, corpus))
    with database.write() as session:
        feed.Writer(session, corpus)
        for some in batched(documents):
            covering = sa.select(VerdictDocument.verdict_id).where(VerdictDocument.document_id.in_(some))
            session.execute(ours.where(CaseVerdict.id.in_(covering)))
        for some in batched(cases):
            session.execute(ours.where(CaseVerdict.case_id.in_(some)))
        for table in _BY_CONCEPT if concepts else ():
            session.execute(
                sa.delete(table).where(table.concept.in_(concepts), ~naming.is_live(table.concept))
            )


def _follow_ids(database: Database, corpus: str) -> None:
    """Moves each verdict that now holds for a case with another id."""
    with database.read() as session:
        some = sa.select(CaseVerdict.id).where(naming.is_within(CaseVerdict.concept, corpus)).limit(1)
        if not (session.scalar(some) and _moved(session, corpus)):
            return
    with database.write() as session:
        feed.Writer(session, corpus)
        for id_, row in _moved(session, corpus).items():
            verdict = session.get_one(CaseVerdict, id_)
            verdict.case_id, verdict.document_id = row.case_id, row.document_id


def _moved(session: Session, corpus: str) -> dict[str, CaseRow]:
    ours = naming.is_within(CaseVerdict.concept, corpus)
    # As a comparison that no index serves, so that SQLite starts from the few verdicts.
    same = (CaseRow.contents == CaseVerdict.contents) & (CaseRow.corpus + "" == corpus)
    query = sa.select(CaseVerdict.id, CaseRow).join(CaseRow, same)
    moved = dict(session.execute(query.where(ours, CaseVerdict.case_id != CaseRow.case_id)).all())
    grown = grown_cases(session, corpus, ours)
    for some in batched(sorted(grown)):
        named = sa.select(CaseVerdict.id, CaseVerdict.case_id).where(CaseVerdict.id.in_(some))
        moved |= {id_: grown[id_] for id_, case in session.execute(named) if case != grown[id_].case_id}
    return moved


def purge(session: Session, corpus: str) -> None:
    for table in _BY_CONCEPT:
        session.execute(sa.delete(table).where(naming.is_within(table.concept, corpus)))
