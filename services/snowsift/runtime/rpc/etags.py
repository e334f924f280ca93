"""This module makes and checks etags as in AIP-154, so that a write from an older view is refused."""

import hashlib

from snowsift.errors import Aborted

STALE = "STALE"


def of(*state: object) -> str:
    """Returns the etag of a resource, from its key and whatever a writer could overwrite unseen.

    Each part must have a `repr` that is the same in every process, as strings, numbers and lists do.
    """
    return hashlib.sha256(repr(state).encode()).hexdigest()[:24]


def check(given: str, current: str, change: str) -> None:
    """Refuses the write if it gives an etag that is not the current one. Call it under the resource's lock.

    `change` is a sentence that says what has happened since the caller read the resource.
    """
    if given and given != current:
        raise Aborted(f"{change} Nothing was changed. Reload it, and try again.", reason=STALE, field="etag")
