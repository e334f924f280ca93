"""Addresses within the page. Most are a resource's name, after a slash."""

from urllib.parse import urlencode

from snowsift.v1.common_pb2 import Occurrence

CORPUS = "/corpora/{corpus}"
CONCEPT = f"{CORPUS}/concepts/{{concept}}"


def link(path: str, /, **query: object) -> str:
    """Leaves out the empty values."""
    given = urlencode({key: value for key, value in query.items() if value not in ("", None)})
    return f"/{path.lstrip('/')}?{given}".removesuffix("?")


def place(corpus: str, occurrence: Occurrence, screen: str = "document") -> str:
    """A document's id goes in the query, since browsers and proxies rewrite slashes and dots in a path."""
    return link(
        f"{corpus}/{screen}",
        id=occurrence.document_id,
        revision=occurrence.revision,
        sentence=occurrence.index,
    )
