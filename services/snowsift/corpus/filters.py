"""This module builds conditions on the rows of `catalog.documents`."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift.corpus import uploads
from snowsift.corpus.orm import Document, Revision
from snowsift.errors import InvalidArgument
from snowsift.v1 import corpus_pb2 as pb

_NO_ERROR = Document.error == ""
_WHOLE = _NO_ERROR & (sa.cast(Revision.problems, sa.Text) == "[]")
_STATES = {
    pb.Document.STATE_READ: _WHOLE,
    pb.Document.STATE_PARTLY_READ: Revision.id.is_not(None) & ~_WHOLE,
    pb.Document.STATE_UNREADABLE: Revision.id.is_(None) & ~_NO_ERROR,
    pb.Document.STATE_PENDING: Revision.id.is_(None) & _NO_ERROR,
}


def in_states(states: Sequence[pb.Document.State.ValueType]) -> sa.ColumnElement[bool]:
    if set(states) - _STATES.keys():
        raise InvalidArgument("A state must be read, partly read, unreadable or pending.", field="states")
    return sa.or_(*(_STATES[state] for state in set(states))) if states else sa.true()


def for_criteria(session: Session, criteria: pb.DocumentCriteria) -> Iterator[sa.ColumnElement[bool]]:
    # The criteria always come from a caller's FindingCriteria, so errors name its fields.
    uploads.check_details(criteria, "criteria.documents", ("first_date", "last_date"))
    for column, value in ((Document.case_id, criteria.case_id), (Document.type, criteria.type)):
        if value:
            yield column == value
    yield from _in_period(criteria.first_date, criteria.last_date)
    # A path into the JSON would not do for a key with quotes or dots.
    json_pairs = sa.func.json_each if session.get_bind().dialect.name == "sqlite" else sa.func.json_each_text
    for key, value in criteria.metadata.items():
        pairs = json_pairs(Document.free_metadata).table_valued("key", "value")
        yield sa.exists().where(pairs.c.key == key, pairs.c.value == value)


def _in_period(first: str, last: str) -> Iterator[sa.ColumnElement[bool]]:
    """Yields the conditions for a date to share a day with a period. Each date may be a year or a month."""
    if first:
        yield (Document.date >= first) | Document.date.in_([first[: len("YYYY")], first[: len("YYYY-MM")]])
    if last:
        yield (Document.date != "") & (sa.func.substr(Document.date, 1, len(last)) <= last)
        if first[: len(last)] > last:
            yield sa.false()
