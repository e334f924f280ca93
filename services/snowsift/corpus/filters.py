"""This module builds conditions on the rows of `catalog.documents`."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus import aliases, uploads
from snowsift.corpus.cases import reading
from snowsift.corpus.catalog import IN_FORCE
from snowsift.corpus.details import folded
from snowsift.corpus.orm import CaseAlias, Corpus, Document, Revision
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import requests
from snowsift.runtime.storage import matching
from snowsift.v1 import corpus_pb2 as pb

MAX_QUERY = 200
_NO_ERROR = Document.error == ""
_WHOLE = _NO_ERROR & (sa.cast(Revision.problems, sa.Text) == "[]")
_STATES = {
    pb.Document.STATE_READ: _WHOLE,
    pb.Document.STATE_PARTLY_READ: Revision.id.is_not(None) & ~_WHOLE,
    pb.Document.STATE_UNREADABLE: Revision.id.is_(None) & ~_NO_ERROR & IN_FORCE,
    pb.Document.STATE_PENDING: Revision.id.is_(None) & _NO_ERROR & IN_FORCE,
    pb.Document.STATE_WITHDRAWN: ~IN_FORCE,
}


def in_states(states: Sequence[pb.Document.State.ValueType]) -> Iterator[sa.ColumnElement[bool]]:
    if set(states) - _STATES.keys():
        message = "A state must be read, partly read, unreadable, pending or withdrawn."
        raise InvalidArgument(message, field="states")
    if states:
        yield sa.or_(*(_STATES[state] for state in set(states)))


def for_query(query: str) -> Iterator[sa.ColumnElement[bool]]:
    for word in set(folded(requests.checked_text(query, "query", MAX_QUERY)).split()):
        yield Document.search_text.contains(word, autoescape=True)


def for_criteria(
    session: Session, corpus: Corpus, criteria: pb.DocumentCriteria, path: str
) -> Iterator[sa.ColumnElement[bool]]:
    """Yields the conditions. An error names the criteria by `path`."""
    criteria.first_date, criteria.last_date = criteria.first_date.strip(), criteria.last_date.strip()
    uploads.check_details(criteria, path, ("first_date", "last_date"))
    if criteria.last_date and criteria.first_date[: len(criteria.last_date)] > criteria.last_date:
        raise InvalidArgument("The first date is after the last.", field=f"{path}.first_date")
    if case_id := criteria.case_id.strip():
        yield Document.case_id.in_(_cases(session, corpus, case_id))
    if wanted := folded(criteria.type):
        types = session.scalars(sa.select(Document.type).filter_by(corpus_id=corpus.id).distinct())
        yield Document.type.in_([each for each in types if folded(each) == wanted])
    yield from _in_period(criteria.first_date, criteria.last_date)
    for key, value in criteria.metadata.items():
        yield matching.has_pair(session, Document.free_metadata, key, value)


def _cases(session: Session, corpus: Corpus, case_id: str) -> list[str]:
    """Returns the case that has the id. For lack of one, it returns those whose id or alias looks like it."""
    if exact := reading.messages(session, corpus, [aliases.resolve(session, corpus.id, case_id)]):
        return [exact[0].case_id]
    wanted = folded(case_id)
    own = sa.select(Document.case_id, Document.case_id).filter_by(corpus_id=corpus.id)
    merged = sa.select(CaseAlias.alias, CaseAlias.case_id).filter_by(corpus_id=corpus.id)
    candidates = own.where(Document.search_text.contains(wanted, autoescape=True)).union(merged)
    return [case for id_, case in session.execute(candidates) if folded(id_) == wanted]


def _in_period(first: str, last: str) -> Iterator[sa.ColumnElement[bool]]:
    """Yields the conditions for a date to share a day with a period. Each date may be a year or a month."""
    if first:
        yield (Document.date >= first) | Document.date.in_([first[: len("YYYY")], first[: len("YYYY-MM")]])
    if last:
        yield (Document.date != "") & (sa.func.substr(Document.date, 1, len(last)) <= last)
