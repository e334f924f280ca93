"""Who is calling, and whether they may touch the corpus that their request names."""

import hmac
from collections.abc import Mapping
from urllib.parse import unquote

from google.protobuf.message import Message

from snowsift.common import names
from snowsift.common.errors import PermissionDenied, Unauthenticated
from snowsift.common.runtime import calls


class Access:
    """With a token, only its holders get in. They, or without one all local callers, may use every corpus."""

    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode() if token else b""

    def user(self, metadata: Mapping[str, str | bytes]) -> str:
        """The name that the caller's writes are recorded under."""
        given = str(metadata.get(calls.TOKEN_HEADER, "")).encode()
        if self._expected and not hmac.compare_digest(given, self._expected):
            raise Unauthenticated("This server needs a token. Set SNOWSIFT_TOKEN, or send a Bearer token.")
        name = unquote(str(metadata.get(calls.USER_HEADER, "")))
        return "".join(filter(str.isprintable, name))[:200].strip() or "anonymous"

    def check(self, request: Message) -> None:
        """Refuses a request that names a resource outside every corpus, or resources in two."""
        corpora = {
            name if name == names.EVERY_CORPUS else names.corpus_of(name, field)
            for field, name in _resources(request).items()
        }
        if len(corpora) > 1:
            raise PermissionDenied("A request cannot name resources of two corpora.")


def _resources(request: Message) -> dict[str, str]:
    fields = request.DESCRIPTOR.fields_by_name
    found = {field: getattr(request, field) for field in ("name", "parent") if field in fields}
    if request.DESCRIPTOR.name == "SegmentRequest" and not found["parent"]:
        return {}  # Pages that belong to no corpus.
    if "shown" in fields and (document := request.shown.document):  # type: ignore[attr-defined]
        found["shown.document"] = document
    for field in ("concept", "gwas_entry"):
        if field in fields and not found:
            found[f"{field}.name"] = getattr(request, field).name
    return found
