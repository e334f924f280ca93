"""Puts the screens together behind the guard."""

from functools import lru_cache

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from snowsift.client import Client
from snowsift.web import failures
from snowsift.web.guard import Guard
from snowsift.web.identity import Identity
from snowsift.web.routes import (
    adding,
    answers,
    audits,
    concepts,
    corpora,
    documents,
    findings,
    gwas,
    gwas_table,
    models,
    operations,
    pages,
    review,
    reviewer,
)

SCREENS = (
    reviewer,
    corpora,
    documents,
    adding,
    pages,
    concepts,
    review,
    answers,
    models,
    audits,
    findings,
    operations,
    gwas,
    gwas_table,
)


def create(services: str, token: str, host: str) -> FastAPI:
    """The page keeps no state, so a restart or another replica changes nothing for a browser."""

    @lru_cache(maxsize=256)
    def client_of(user: str) -> Client:
        return Client(services, token=token, user=user, patience=1)

    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.client_of, app.state.identity = client_of, Identity(token)
    for screen in SCREENS:
        app.include_router(screen.router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, failures.response)
    app.add_middleware(Guard, host=host, identity=app.state.identity)
    return app
