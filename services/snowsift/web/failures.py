"""This module turns an error into a page, or into a message for the page's scripts."""

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from snowsift.runtime.rpc import statuses
from snowsift.web import templating
from snowsift.web.identity import Visitor

STATUSES = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


def is_scripted(request: Request) -> bool:
    return request.headers.get("x-requested-with") == "snowsift"


def response(request: Request, error: Exception) -> Response:
    status, message = _described(error)
    if is_scripted(request):
        return JSONResponse({"message": message}, status)
    reviewer = getattr(request.state, "visitor", Visitor()).name
    page = templating.render("failure.html", reviewer=reviewer, status=status, message=message)
    return HTMLResponse(page, status)


def _described(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = next(part for part in reversed(first["loc"]) if isinstance(part, str))
        if first["loc"][0] == "body":
            return 400, f"Check the {field.replace('_', ' ')}. {first['msg']}."
        if first["type"] == "missing":
            return 400, f"The address lacks a value for “{field}”."
        return 400, f"The address has a wrong value for “{field}”. {first['msg']}."
    if isinstance(error, HTTPException):
        is_absent = error.status_code in (404, 405)
        return error.status_code, "There is no such page." if is_absent else error.detail
    known = statuses.expected(error)
    status = STATUSES.get(known.code, 500)
    return status, known.message + (" Try again in a moment." if status > 500 else "")
