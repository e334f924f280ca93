"""Every route gets a RequestContext: the reviewer, a client that calls in their name, and ways to reply."""

from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from snowsift import names
from snowsift.client import Client
from snowsift.errors import NotFound, Unauthenticated
from snowsift.web import failures, templating, urls
from snowsift.web.identity import Identity, Visitor

PAGE_SIZE = 50


class RequestContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.identity: Identity = request.app.state.identity
        self.visitor: Visitor = request.state.visitor
        self.reviewer = self.visitor.name
        path = request.path_params
        self.corpus = names.corpus(f"corpora/{path['corpus']}") if "corpus" in path else ""
        self.concept = names.concept(f"{self.corpus}/concepts/{path['concept']}") if "concept" in path else ""
        self.table = names.table(f"{self.corpus}/tables/{path['table']}") if "table" in path else ""
        self.owner = self.concept or self.table
        """This is the concept or the table whose models the address is about."""

    @property
    def client(self) -> Client:
        if not self.reviewer:
            raise Unauthenticated("Sign in first.")
        return self.identity.client(self.visitor)

    def html(self, template: str, **values: Any) -> str:
        if self.concept and "concept" not in values:
            values["concept"] = self.client.concept(self.concept)
        if self.table and "curated" not in values:
            values["curated"] = self.client.table(self.table)
        return templating.render(
            template,
            reviewer=self.reviewer,
            corpus=self.corpus,
            here=self.here,
            may=self.may,
            only_for=self._only_for,
            offer=self._offer,
            **values,
        )

    def may(self, path: str, method: str = "GET") -> bool:
        """Returns whether an address would let the visitor in."""
        # Roles go by a corpus's present name, and an address may have its permanent id.
        if "~" in self.corpus and f"{path}/".startswith(f"{self.corpus}/"):
            path = self._present_corpus + path.removeprefix(self.corpus)
        return self.visitor.may(method, f"/{path}")

    @cached_property
    def _present_corpus(self) -> str:
        with suppress(NotFound):
            return self.client.corpus(self.corpus).name
        return self.corpus

    def _only_for(self, path: str, method: str = "GET") -> str:
        """Returns the attribute that hides a control from those whom its address would refuse."""
        return "" if self.may(path, method) else " hidden"

    def _offer(self, path: str, text: str) -> str:
        """Returns a link for within a sentence, or only its words for those whom it would refuse."""
        return Markup('<a href="/{}">{}</a>').format(path, text) if self.may(path) else text

    def show(self, template: str, **values: Any) -> Response:
        return HTMLResponse(self.html(template, **values))

    def here(self, suffix: str = "", **changes: object) -> str:
        """Returns this address with another query. A page token is kept only if it is given."""
        query = {**self.request.query_params, "token": "", **changes}
        return urls.link(self.request.url.path + suffix, **query)

    def go(self, path: str, /, **query: object) -> Response:
        """Redirects. A script is only told where to go, since it would otherwise fetch that page twice."""
        address = urls.link(path, **query)
        if failures.is_scripted(self.request):
            return Response(status_code=204, headers={"Location": address})
        return RedirectResponse(address, 303)


def download(name: str, data: bytes, media_type: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, media_type=media_type, headers={"Content-Disposition": disposition})


async def _context(request: Request) -> RequestContext:
    return RequestContext(request)


Context = Annotated[RequestContext, Depends(_context)]
