"""This module chooses the back end of the search index, and imports only that one."""

from pathlib import Path

from snowsift.errors import InvalidArgument
from snowsift.search.index import Index


def open_index(url: str) -> Index:
    """Returns the index at `sqlite:///DIR`, `elasticsearch+http(s)://...` or `opensearch+http(s)://...`.

    Nothing is contacted until the first call.
    """
    scheme, _, rest = url.partition("://")
    if scheme == "sqlite" and rest.startswith("/") and rest != "/":
        from snowsift.search.sqlite import SqliteIndex

        return SqliteIndex(Path(rest[1:]))
    product, _, transport = scheme.partition("+")
    if product in ("elasticsearch", "opensearch") and transport in ("http", "https"):
        from snowsift.search.clients import connect
        from snowsift.search.server import ServerIndex

        return ServerIndex(connect(url))
    # The URL may hold a password, so it is not repeated.
    raise InvalidArgument(
        "The search URL must be sqlite:///FOLDER, elasticsearch+http(s)://HOST:PORT "
        "or opensearch+http(s)://HOST:PORT.",
        reason="BAD_SEARCH_URL",
    )
