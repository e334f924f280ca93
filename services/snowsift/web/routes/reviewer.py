"""Asks for the reviewer's name."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response

from snowsift.web.fields import Text
from snowsift.web.identity import MAX_NAME, NAME_PAGE
from snowsift.web.visit import Visiting

router = APIRouter()
Back = Annotated[str, Query(alias="next")]


@router.get(NAME_PAGE)
def ask(visit: Visiting) -> Response:
    needs_token = visit.request.app.state.identity.needs_token
    return visit.show("reviewer.html", needs_token=needs_token, longest=MAX_NAME)


@router.post(NAME_PAGE)
def remember(visit: Visiting, name: Text = "", token: Text = "", back: Back = "") -> Response:
    # Browsers read a backslash as a slash, so anything else could lead to another site.
    response = visit.go(back if re.fullmatch(r"/[a-z][!-\[\]-~]*", back) else "/")
    visit.request.app.state.identity.remember(response, name, token)
    return response
