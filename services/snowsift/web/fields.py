"""These types read forms and addresses. Each number is bounded, so that it fits its field of a request."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from fastapi import Form, Path, Query

from snowsift.errors import InvalidArgument, NotFound

T = TypeVar("T")
LARGEST = 999_999_999
InPath = Annotated[int, Path(ge=1, le=LARGEST)]
InQuery = Annotated[int, Query(ge=0, le=LARGEST)]
InForm = Annotated[int, Form(ge=0, le=LARGEST)]
Percent = Annotated[float, Form(ge=0, le=100)]
Text = Annotated[str, Form()]
Checkbox = Annotated[bool, Form()]


def filtered(listing: Callable[[], T], nothing: Callable[[], T]) -> tuple[T, str]:
    """Returns a list, or else nothing and what is wrong with its filter, to show beside the filter's form."""
    try:
        return listing(), ""
    except (InvalidArgument, NotFound) as error:
        if isinstance(error, NotFound) and not error.field:
            raise
        return nothing(), error.message
