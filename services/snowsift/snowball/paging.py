"""Pages both ways through a list whose rows have rising numbers."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from snowsift.runtime.rpc import requests

Key = TypeVar("Key", int, str)


class Page(NamedTuple):
    rows: slice
    previous_token: str
    next_token: str


def page(keys: Sequence[Key], request: requests.PageRequest, none: Key, *, newest_first: bool) -> Page:
    """Returns the page that a request asks for, of rows whose `keys` are in the list's order.

    A token holds the key of the row before its page, or `none`, so a new row moves no later page.
    """
    size, (last,) = requests.page_size(request.page_size), requests.page_start(request.page_token, none)
    start = sum(key >= last if newest_first else key <= last for key in keys) if last else 0
    return Page(
        slice(start, start + size),
        requests.page_token(keys[start - size - 1] if start > size else none) if start else "",
        requests.page_token(keys[start + size - 1]) if start + size < len(keys) else "",
    )
