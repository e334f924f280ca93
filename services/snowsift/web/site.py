"""Puts the screens together behind the guard."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.settings import Settings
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
    people,
    review,
    reviewer,
)

SCREENS = (
    reviewer,
    people,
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


def create(identity: Identity, settings: Settings, host: str) -> FastAPI:
    """Builds the app. It keeps no state, so a restart or another replica changes nothing for a browser."""
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.identity, app.state.provider, app.state.url = identity, Provider.of(settings), settings.web_url
    for screen in SCREENS:
        app.include_router(screen.router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, failures.response)
    app.add_middleware(Guard, host=host, settings=settings, identity=identity)
    return app
