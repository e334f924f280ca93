"""These helpers check a request's text, page through lists, and recognise repeated requests."""

import base64
import json
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Protocol, TypeVar

import sqlalchemy as sa
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy.orm import InstrumentedAttribute, Mapped, Session, mapped_column

from snowsift.errors import InvalidArgument
from snowsift.runtime.rpc import calls
from snowsift.runtime.storage.database import Reader, Table
from snowsift.runtime.storage.naming import is_within

T = TypeVar("T")
M = TypeVar("M", bound=Message)
Order = InstrumentedAttribute[Any]

DEFAULT_PAGE = 100
MAX_PAGE = 500
# gRPC clients take 4 MiB unless told otherwise.
MESSAGE_BYTES = 3 << 20


class PageRequest(Protocol):
    page_size: int
    page_token: str


class Authorship:
    """A table with Authorship records who made each row and when, from the call or the job under way."""

    creator: Mapped[str] = mapped_column(default=lambda: calls.current().user)
    create_time: Mapped[float] = mapped_column(default=time.time)


class ServedRequest(Table):
    """A ServedRequest is a write that has been carried out, where no other table keeps its request id."""

    __tablename__ = "served_requests"

    scope: Mapped[str] = mapped_column(primary_key=True)
    request_id: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str]
    time: Mapped[float]


def is_repeat(session: Session, scope: str, request_id: str) -> bool:
    """Returns whether the request was served before. If not, it counts as served after the commit."""
    if not checked_request_id(request_id):
        return False
    if session.get(ServedRequest, (scope, request_id)):
        return True
    user = calls.current().user
    session.add(ServedRequest(scope=scope, request_id=request_id, user=user, time=time.time()))
    return False


def forget_requests(session: Session, scope: str) -> None:
    """Removes the request ids of a deleted resource, and of those under it."""
    session.execute(sa.delete(ServedRequest).where(is_within(ServedRequest.scope, scope)))


def checked_text(value: str, field: str, limit: int) -> str:
    if len(value) > limit:
        raise InvalidArgument(f"{field} has {len(value):,} characters. The limit is {limit:,}.", field=field)
    if "\0" in value:
        raise InvalidArgument(f"{field} holds a NUL character.", field=field)
    return value


def checked_request_id(value: str) -> str | None:
    return checked_text(value, "request_id", 128) or None


def page_size(asked: int) -> int:
    if asked < 0:
        raise InvalidArgument("page_size cannot be negative.", field="page_size")
    return min(asked or DEFAULT_PAGE, MAX_PAGE)


def page_token(*position: str | int) -> str:
    return base64.urlsafe_b64encode(json.dumps(position).encode()).decode()


def page_start(token: str, *start: str | int) -> list[Any]:
    """Returns the position in a page token, which must have the types of `start`, or else `start`."""
    try:
        position = json.loads(base64.urlsafe_b64decode(token)) if token else start
        if [type(part) for part in position] == [type(part) for part in start] and all(map(_sane, position)):
            return list(position)
    except (ValueError, TypeError):
        pass
    raise InvalidArgument("page_token is not one that this list gave out.", field="page_token")


def page(rows: Sequence[T], size: int, key: Callable[[T], str | int]) -> tuple[Sequence[T], str]:
    """Returns a page and the next one's token, from a query for `size + 1` rows."""
    return rows[:size], page_token(key(rows[size - 1])) if len(rows) > size else ""


def page_of_rows(
    reader: Reader, query: sa.Select[T], order: Order, request: PageRequest, *, newest_first: bool = False
) -> tuple[Sequence[T], str]:
    """Returns the page of rows that a request asks for, and the next one's token.

    The rows come in the order of a column of positive numbers or of text, which must tell them apart. For
    `newest_first`, the column must hold ids from `new_id`.
    """
    size = page_size(request.page_size)
    (last,) = page_start(request.page_token, "z" if newest_first else order.type.python_type())
    if newest_first:
        query = query.where(order < last).order_by(order.desc())
    else:
        query = query.where(order > last).order_by(order)
    return page(list(reader.scalars(query.limit(size + 1))), size, lambda row: getattr(row, order.key))


def shortened(messages: Sequence[M], keys: Sequence[str | int], token: str) -> tuple[Sequence[M], str]:
    """Returns as much of a page as fits one response, and the next token. Each message has its row's key."""
    count = fitting(messages, MAX_PAGE)
    return messages[:count], page_token(keys[count - 1]) if count < len(messages) else token


def fitting(messages: Sequence[Message], most: int) -> int:
    """Returns how many of the messages go into one response: at least one, and no more than `most`."""
    sizes = accumulate(message.ByteSize() for message in messages[:most])
    return max(1, sum(size <= MESSAGE_BYTES for size in sizes))


def in_messages(items: Sequence[M]) -> Iterator[Sequence[M]]:
    """Yields the items in runs that each fit one message."""
    start = 0
    while start < len(items):
        count = fitting(items[start : start + MAX_PAGE], MAX_PAGE)
        yield items[start : start + count]
        start += count


def timestamp(seconds: float | None) -> Timestamp | None:
    return None if seconds is None else Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e6) * 1000)


def message_of(kind: type[M], row: object, **others: Any) -> M:
    """Returns a message that has the row's value in each field of the same name, and `others` in the rest."""
    values = {}
    for field in kind.DESCRIPTOR.fields:
        value = getattr(row, field.name, None)
        values[field.name] = timestamp(value) if field.message_type is Timestamp.DESCRIPTOR else value
    return kind(**values | others)


def _sane(part: str | int) -> bool:
    return b"\0" not in part.encode() if isinstance(part, str) else 0 <= part < 2**31
