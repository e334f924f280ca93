"""This module builds addresses within the page. Most are a resource's name, after a slash."""

from urllib.parse import urlencode

from snowsift.v1.common_pb2 import Occurrence

CORPUS = "/corpora/{corpus}"
CONCEPT = f"{CORPUS}/concepts/{{concept}}"
TABLE = f"{CORPUS}/tables/{{table}}"


def link(path: str, /, **query: object) -> str:
    """Returns the address of a path with a query, from which empty values are left out."""
    given = urlencode({key: value for key, value in query.items() if value not in ("", None)})
    return f"/{path.lstrip('/')}?{given}".removesuffix("?")


def place(corpus: str, occurrence: Occurrence, screen: str = "document") -> str:
    """Returns an occurrence's address. The id is in the query, as browsers and proxies rewrite paths."""
    return link(
        f"{corpus}/{screen}",
        id=occurrence.document_id,
        revision=occurrence.revision,
        sentence=occurrence.index,
    )
