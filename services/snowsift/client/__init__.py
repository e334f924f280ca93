"""A typed client for Snowsift's gRPC services.

    with Client() as client:
        client.import_file("claims", "letter.pdf")
        for hit in client.search("claims", "no documentation"):
            print(hit.occurrence.page, hit.occurrence.text)

A corpus is named by its id. A concept is named by `CORPUS/CONCEPT`, or by its id where that is unique. Full
resource names work for both. Failures raise a subclass of `SnowsiftError`.
"""

from snowsift.client._access import Access
from snowsift.client._base import Version
from snowsift.client._filters import Filters
from snowsift.client._findings import FindingFilters, Findings
from snowsift.client._gwas import GWAS_CORPUS, CuratedFiles, accepted
from snowsift.client._lifecycle import Lifecycle
from snowsift.client._reviews import Verdict
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source, unpack
from snowsift.errors import (
    Aborted,
    AlreadyExists,
    Cancelled,
    DeadlineExceeded,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
    ResourceExhausted,
    SnowsiftError,
    Unauthenticated,
    Unavailable,
)

__all__ = [
    "GWAS_CORPUS",
    "Aborted",
    "AlreadyExists",
    "Cancelled",
    "Client",
    "CuratedFiles",
    "DeadlineExceeded",
    "FailedPrecondition",
    "FindingFilters",
    "InvalidArgument",
    "NotFound",
    "PermissionDenied",
    "ResourceExhausted",
    "SnowsiftError",
    "Source",
    "TableOptions",
    "Unauthenticated",
    "Unavailable",
    "Verdict",
    "Version",
    "accepted",
    "unpack",
]


class Client(Lifecycle, Filters, Findings, Access):
    """Every call, over one connection. Threads can share it."""
