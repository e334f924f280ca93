"""This module compares users' names. Spellings that differ only by case or spacing belong to one user."""

import unicodedata

OIDC_PREFIX = "oidc:"
"""This prefix begins the name of an OIDC user who is not known by an e-mail address."""


def key(name: str) -> str:
    """Returns what to compare in place of a user's name.

    An OIDC provider's ids are kept as they are, since two of them can differ only by case.
    """
    if name.startswith(OIDC_PREFIX):
        return name
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())
