"""This package is a typed client for Snowsift's gRPC services.

A corpus is named by its id. A concept or a curated table is named by `CORPUS/NAME`, or by its id where
that is unique. Full resource names work for all three.

A failure raises a subclass of `SnowsiftError`. Beside those that a method lists, any call can raise
`InvalidArgument`, `Unauthenticated`, `PermissionDenied`, `Unavailable`, `ResourceExhausted` or
`DeadlineExceeded`. A method that yields may raise only once its results are read.

The examples use a corpus `claims` with a trained concept `unrecorded`, and a GWAS model `catalog`.

Example:
    >>> from snowsift.client import Client
    >>> with Client() as client:
    ...     _ = client.import_file("letters", "letter.txt")
    ...     for hit in client.search("letters", "no documentation"):
    ...         print(hit.occurrence.page, hit.occurrence.text)
    1 There is no documentation of the pulse in the chart.
"""

from snowsift.client._access import Access
from snowsift.client._answers import Verdict
from snowsift.client._assessments import Assessments
from snowsift.client._base import File, Version
from snowsift.client._case_table import CaseTable
from snowsift.client._cases import Cases
from snowsift.client._extracting import Extraction
from snowsift.client._filters import Filters
from snowsift.client._findings import FindingFilters, Findings
from snowsift.client._gwas.entries import accepted
from snowsift.client._gwas.files import CuratedFiles
from snowsift.client._gwas.models import GWAS_CORPUS
from snowsift.client._lifecycle import Lifecycle
from snowsift.client._models import is_table_model
from snowsift.client._subscriptions import Subscriptions
from snowsift.client._tables.filling import Filling
from snowsift.client._tables.training import Blank, ColumnKind, Match
from snowsift.client._verification import Verification
from snowsift.documents.containers.notes import TableOptions
from snowsift.documents.containers.sources import Source
from snowsift.documents.containers.unpacking import unpack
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
    "Blank",
    "Cancelled",
    "Client",
    "ColumnKind",
    "CuratedFiles",
    "DeadlineExceeded",
    "Extraction",
    "FailedPrecondition",
    "File",
    "FindingFilters",
    "InvalidArgument",
    "Match",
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
    "is_table_model",
    "unpack",
]


class Client(
    Lifecycle, Filling, Filters, Findings, Cases, CaseTable, Verification, Assessments, Subscriptions, Access
):
    """A Client makes every call over one connection. Threads can share it, and `with` closes it."""
