"""This module lists the roles that each address needs.

The services refuse what a caller may not do. This lets the page refuse it first, before a form is shown or an
upload is read.
"""

import re

_ANY = ("reader", "reviewer", "ingester")
_READ = ("reader", "reviewer")
_REVIEW = ("reviewer",)
_ADMIN: tuple[str, ...] = ()
_CONCEPT, _TABLE = "/concepts/[^/]+", "/tables/[^/]+"
_EITHER = f"({_CONCEPT}|{_TABLE})"
# By the path after the corpus's own. The first that matches holds.
_ROLES = {
    "GET": {
        "|/documents?|/case|/operations/.*": _ANY,
        f"/settings|/subscriptions|/case/.*|{_EITHER}/(manage|rename|delete)": _ADMIN,
        f"/new-concept|{_CONCEPT}/(review.*|verify.*|settings|models/[^/]+/audits.*)": _REVIEW,
        f"/new-table|{_TABLE}/(check.*|new-concept)": _REVIEW,
        ".*": _READ,
    },
    "POST": {
        "/-/(documents|manifest|import-(plan|outcomes|progress|problems/dismiss))": ("ingester",),
        "/document/(retry|replace|details)|/case/details|/-/details": ("ingester",),
        "/(case|subscriptions)/.*": _ADMIN,
        "/operations/.*": ("reviewer", "ingester"),
        f"/delete|{_EITHER}/(manage|rename|delete)": _ADMIN,
        f"/document/.*|{_EITHER}/models/(roll-back|[^/]+/(promote|delete))": _ADMIN,
        "/gwas/(models/import|models/.*/delete|table/[^/]+/delete)": _ADMIN,
        "/gwas/-/extraction": _READ,
        ".*": _REVIEW,
    },
}


def needed(method: str, path: str) -> tuple[str, tuple[str, ...]]:
    """Returns the corpus, if the path has one, and the roles that will do beside admin."""
    if re.fullmatch("(?s)/people(/.*)?|/corpora/[^/]+/rename", path):
        return "-", _ADMIN
    if not (within := re.fullmatch("(?s)/corpora/([^/]+)(.*)", path)):
        return "", ()
    patterns = _ROLES["GET" if method in ("GET", "HEAD") else "POST"].items()
    return within[1], next(roles for pattern, roles in patterns if re.fullmatch(f"(?s){pattern}", within[2]))
