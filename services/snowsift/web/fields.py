"""These types read forms and addresses. Each number is bounded, so that it fits its field of a request."""

from typing import Annotated

from fastapi import Form, Path, Query

LARGEST = 999_999_999
InPath = Annotated[int, Path(ge=1, le=LARGEST)]
InQuery = Annotated[int, Query(ge=0, le=LARGEST)]
InForm = Annotated[int, Form(ge=0, le=LARGEST)]
Percent = Annotated[float, Form(ge=0, le=100)]
Text = Annotated[str, Form()]
Checkbox = Annotated[bool, Form()]
