"""This module puts the screens together behind the guard."""

import pkgutil
from importlib import import_module

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from snowsift.runtime.access.oidc import Provider
from snowsift.runtime.settings import Settings
from snowsift.web import failures, routes
from snowsift.web.guard import Guard
from snowsift.web.identity import Identity

SCREENS = [
    import_module(module.name)
    for module in pkgutil.walk_packages(routes.__path__, f"{routes.__name__}.")
    if not module.ispkg
]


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
