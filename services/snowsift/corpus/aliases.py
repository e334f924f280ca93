"""This module finds the case that an id stands for, and knows the ids of deleted cases."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus.orm import CaseAlias, CaseTombstone

_CASE = sa.select(CaseAlias.case_id).filter_by(corpus_id=sa.bindparam("corpus"), alias=sa.bindparam("id"))
_DELETED = sa.select(CaseTombstone.key).where(
    CaseTombstone.corpus_id == sa.bindparam("corpus"),
    CaseTombstone.key.in_(sa.bindparam("keys", expanding=True)),
)


def resolve(session: Session, corpus_id: int, case_id: str) -> str:
    """Returns the case that the id was merged into, or else the id itself."""
    return case_id and (session.scalar(_CASE, {"corpus": corpus_id, "id": case_id}) or case_id)


def resolve_all(session: Session, corpus_id: int, case_ids: Sequence[str]) -> dict[str, str]:
    """Maps each id to what `resolve` returns for it."""
    query = sa.select(CaseAlias).where(CaseAlias.corpus_id == corpus_id, CaseAlias.alias.in_(case_ids))
    return {id_: id_ for id_ in case_ids} | {row.alias: row.case_id for row in session.scalars(query)}


def of_cases(session: Session, corpus_id: int, case_ids: Sequence[str]) -> dict[str, list[CaseAlias]]:
    """Returns each case's aliases, oldest merge first. So an alias comes before that which it is part of."""
    query = sa.select(CaseAlias).where(CaseAlias.corpus_id == corpus_id, CaseAlias.case_id.in_(case_ids))
    found = defaultdict(list)
    for alias in session.scalars(query.order_by(CaseAlias.position)):
        found[alias.case_id].append(alias)
    return found


def other_ids(session: Session, corpus_id: int, case_id: str) -> list[str]:
    """Returns the other ids that stand for the same case."""
    case = resolve(session, corpus_id, case_id)
    ids = [case, *(each.alias for each in of_cases(session, corpus_id, [case])[case])]
    return [id_ for id_ in ids if id_ != case_id]


def deleted(session: Session, corpus_id: int, case_ids: Iterable[str]) -> set[str]:
    """Returns those of the ids that a deleted case had."""
    by_key = {names.storage_key(id_): id_ for id_ in case_ids if id_}
    keys = session.scalars(_DELETED, {"corpus": corpus_id, "keys": list(by_key)}) if by_key else ()
    return {by_key[key] for key in keys}


def reopen(session: Session, corpus_id: int, case_id: str) -> None:
    """Lets imports use the id of a deleted case again."""
    session.execute(sa.delete(CaseTombstone).filter_by(corpus_id=corpus_id, key=names.storage_key(case_id)))
