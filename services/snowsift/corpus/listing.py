"""This module searches, sorts and pages through a corpus's documents, in both directions."""

from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.orm import Session

from snowsift import names
from snowsift.corpus import catalog, filters, links
from snowsift.corpus.orm import Corpus, Document, Revision
from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import requests
from snowsift.v1 import corpus_pb2 as pb

_ORDERS: dict[str, list[requests.Order]] = {
    "id": [Document.sender_id],
    "case": [Document.case_id, Document.sender_id],
    "type": [Document.type, Document.sender_id],
    "date": [Document.date, Document.sender_id],
    "update_time": [Document.update_time, Document.sender_id],
}
_AFTER, _BEFORE = "after", "before"
_FEW = 1000


def list_documents(session: Session, request: pb.ListDocumentsRequest) -> pb.ListDocumentsResponse:
    size, (field, *descending) = requests.page_size(request.page_size), request.order_by.split() or ["id"]
    if field not in _ORDERS or descending not in ([], ["desc"]):
        message = f"order_by must be one of {', '.join(_ORDERS)}, perhaps followed by ' desc'."
        raise InvalidArgument(message, field="order_by")
    columns, order = _ORDERS[field], " ".join([field, *descending])
    side, start = _position(request.page_token, order, columns)
    corpus = catalog.get_corpus(session, names.corpus(request.parent, "parent"))
    query, total = _matching(session, corpus, request)
    falls = bool(descending) != (side == _BEFORE)
    if start:
        query = query.where(sa.tuple_(*columns) < start if falls else sa.tuple_(*columns) > start)
    query = query.order_by(*(column.desc() if falls else column for column in columns))
    rows = list(session.execute(query.limit(size + 1)))
    page = links.messages(session, corpus, rows[:size])
    del page[requests.fitting(page, size) :]

    def token(towards: str, document: Document) -> str:
        return requests.page_token(order, towards, *(str(getattr(document, each.key)) for each in columns))

    back = _AFTER if side == _BEFORE else _BEFORE
    onward = token(side, rows[len(page) - 1][0]) if len(rows) > len(page) else ""
    backward = token(back, rows[0][0]) if start and rows else ""
    if side == _BEFORE:
        page, onward, backward = page[::-1], backward, onward
    return pb.ListDocumentsResponse(
        documents=page, next_page_token=onward, previous_page_token=backward, total_size=total
    )


def _matching(
    session: Session, corpus: Corpus, request: pb.ListDocumentsRequest
) -> tuple[sa.Select[Document, Revision], int]:
    """Returns a query for the documents that match, and their number."""
    conditions = [
        *filters.in_states(request.states),
        *filters.for_criteria(session, corpus, request.criteria, "criteria"),
        *filters.for_query(request.query),
    ]
    ids = sa.select(Document.id).where(Document.corpus_id == corpus.id, *conditions)
    # Only a state needs the revisions, and joining them takes most of a count's time.
    ids = ids.outerjoin(Revision, catalog.IS_CURRENT) if request.states else ids
    # A few matches are quicker to sort than to look for along the index of the order.
    if len(few := session.scalars(ids.limit(_FEW + 1)).all()) <= _FEW:
        query = sa.select(Document, Revision).outerjoin(Revision, catalog.IS_CURRENT)
        return query.where(Document.id.in_(few)), len(few)
    total = session.scalar(ids.with_only_columns(sa.func.count(Document.id))) or 0
    return catalog.documents(corpus).where(*conditions), total


def _position(token: str, order: str, columns: list[requests.Order]) -> tuple[str, tuple[object, ...]]:
    """Returns on which side of a document the page lies, and that document's values in the columns."""
    if not token:
        return _AFTER, ()
    own_order, side, *values = requests.page_start(token, "", "", *[""] * len(columns))
    if own_order == order and side in (_AFTER, _BEFORE):
        with suppress(ValueError):
            return side, tuple(
                each.type.python_type(text) for each, text in zip(columns, values, strict=True)
            )
    raise InvalidArgument("page_token is not one that this list gave out in this order.", field="page_token")
