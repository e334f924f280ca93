"""Reads the page of rows that a request asks for."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

import sqlalchemy as sa
from sqlalchemy.orm import InstrumentedAttribute, Session

from snowsift.runtime.rpc import requests

T = TypeVar("T")


class PageRequest(Protocol):
    page_size: int
    page_token: str


def page(
    session: Session, query: sa.Select[T], order: InstrumentedAttribute[int], request: PageRequest
) -> tuple[Sequence[T], str]:
    """Returns the rows in order of a column of positive numbers, and the next page's token."""
    size, (after,) = requests.page_size(request.page_size), requests.page_start(request.page_token, 0)
    rows = session.scalars(query.where(order > after).order_by(order).limit(size + 1)).all()
    return requests.page(rows, size, lambda row: getattr(row, order.key))
