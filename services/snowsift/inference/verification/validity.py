"""Works out which verdict stands on a case.

Any verdict stands on exactly the documents that it covered. A yes also stands on a case that has gained
others, unless a later no or unsure covered all of its documents.
"""

from collections import defaultdict

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from snowsift import names
from snowsift.inference.cases.orm import CaseDocument, CaseRow
from snowsift.inference.cases.rows import contents_of
from snowsift.inference.verification.orm import CaseVerdict, VerdictDocument
from snowsift.runtime.storage.database import batched
from snowsift.v1.snowball_pb2 import VERDICT_YES


def stands(session: Session, concept: str) -> sa.ColumnElement[bool]:
    """Returns the condition that joins a CaseRow to its one standing verdict on a concept."""
    corpus, own = names.corpus_of(concept), CaseVerdict.concept == concept
    # Where several verdicts could stand on a case, the last one does.
    last = {row.contents: id_ for id_, row in sorted(grown_cases(session, corpus, own).items())}
    moved = {id_: contents for contents, id_ in last.items()}
    exact = sa.select(CaseVerdict.id, CaseVerdict.contents).where(own, CaseVerdict.is_last)
    for some in batched(sorted(last)):
        for id_, contents in session.execute(exact.where(CaseVerdict.contents.in_(some))):
            moved[min(id_, last[contents])] = "-"
    on = sa.case(moved, value=CaseVerdict.id, else_=CaseVerdict.contents) if moved else CaseVerdict.contents
    return sa.and_(own, CaseVerdict.is_last, CaseRow.contents == on, _is_in(corpus))


def grown_cases(session: Session, corpus: str, chosen: sa.ColumnElement[bool]) -> dict[str, CaseRow]:
    """Maps the id of each chosen yes that still holds, though its case has gained documents, to that case."""
    is_unchanged = sa.exists().where(CaseRow.contents == CaseVerdict.contents, _is_in(corpus))
    yeses = sa.select(CaseVerdict.id).where(
        chosen, CaseVerdict.is_last, CaseVerdict.verdict == VERDICT_YES, ~is_unchanged
    )
    covered = yeses.join(VerdictDocument)
    in_force = (CaseDocument.corpus == corpus) & (CaseDocument.document_id == VerdictDocument.document_id)
    query = covered.join(CaseDocument, in_force).add_columns(
        CaseVerdict.contents, CaseDocument.row_id, CaseDocument.document_id, CaseDocument.revision_key
    )
    documents = defaultdict(list)
    for id_, contents, row_id, document_id, key in session.execute(query):
        documents[id_, contents, row_id].append((document_id, key))
    held = {
        id_: (row_id, len(own))
        for (id_, contents, row_id), own in documents.items()
        if contents_of(own) == contents
    }
    if not held:
        return {}
    later, shared = aliased(CaseVerdict), aliased(VerdictDocument)
    overlaps = (
        covered.join(shared, shared.document_id == VerdictDocument.document_id)
        .join(later, later.id == shared.verdict_id)
        .where(later.concept == CaseVerdict.concept, later.id > CaseVerdict.id)
        .where(later.verdict != VERDICT_YES, later.undo_id.is_(None))
        .add_columns(sa.func.count())
        .group_by(CaseVerdict.id, later.id)
    )
    overruled = {(id_, count) for id_, count in session.execute(overlaps)}
    rows = {
        row.id: row
        for some in batched([row_id for row_id, _ in held.values()])
        for row in session.scalars(sa.select(CaseRow).where(CaseRow.id.in_(some)))
    }
    return {
        id_: rows[row_id]
        for id_, (row_id, count) in held.items()
        if (id_, count) not in overruled and row_id in rows
    }


def _is_in(corpus: str) -> sa.ColumnElement[bool]:
    # As a comparison that no index serves, so that SQLite starts from the few verdicts.
    return CaseRow.corpus + "" == corpus
