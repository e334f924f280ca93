"""This module finds the case that an id stands for."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus.orm import CaseAlias

_CASE = sa.select(CaseAlias.case_id).filter_by(corpus_id=sa.bindparam("corpus"), alias=sa.bindparam("id"))


def resolve(session: Session, corpus_id: int, case_id: str) -> str:
    """Returns the case that the id was merged into, or else the id itself."""
    return case_id and (session.scalar(_CASE, {"corpus": corpus_id, "id": case_id}) or case_id)


def of_cases(session: Session, corpus_id: int, case_ids: Sequence[str]) -> dict[str, list[CaseAlias]]:
    """Returns each case's aliases, oldest merge first. So an alias comes before that which it is part of."""
    query = sa.select(CaseAlias).where(CaseAlias.corpus_id == corpus_id, CaseAlias.case_id.in_(case_ids))
    found = defaultdict(list)
    for alias in session.scalars(query.order_by(CaseAlias.position)):
        found[alias.case_id].append(alias)
    return found
