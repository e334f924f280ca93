"""This module writes the access log.

Entries wait in memory for a moment, so that a read costs no write to disk.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from snowsift.errors import FailedPrecondition, Unavailable
from snowsift.runtime.access.orm import AccessRecord
from snowsift.runtime.jobs.ledger import first_id_at, new_id
from snowsift.runtime.storage import retention
from snowsift.runtime.storage.database import Database, insert_missing

FLUSH_SECONDS = 0.5
MAX_WAITING = 50_000
_AT_ONCE = ("export", "promote", "delete", "manage")
_LONGEST = 2000


class AccessLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[dict[str, Any]] = []
        self._flushing = threading.Lock()

    def check_room(self) -> None:
        if len(self._waiting) >= MAX_WAITING:
            raise Unavailable("The access log cannot be written, so calls are refused.")

    def add(self, documents: Iterable[str], **columns: str) -> None:
        self._waiting.append(entry(documents, **columns))
        if columns["action"] == "export" and columns["outcome"] == "OK":
            # Its reply is still to be sent, and is not sent unless this succeeds.
            self._write()
        elif columns["action"] in _AT_ONCE:
            self.flush()

    def flush(self) -> None:
        """Writes the waiting entries. While the database is down or damaged, they go on waiting."""
        with suppress(Unavailable, FailedPrecondition):
            self._write()

    def _write(self) -> None:
        with self._flushing:
            if rows := self._waiting[:]:
                with self._database.write() as session:
                    insert_missing(session, AccessRecord, rows)
                del self._waiting[: len(rows)]


def entry(documents: Iterable[str], **columns: str) -> dict[str, Any]:
    """Returns the row of an `AccessRecord`."""
    row = {name: _storable(value) for name, value in columns.items()}
    listed = "\n".join(["", *sorted(map(_storable, filter(None, documents))), ""])
    return {**row, "id": new_id(), "time": time.time(), "documents": listed}


def remove_old(database: Database, before: float) -> None:
    retention.remove_rows(database, AccessRecord.id, AccessRecord.id < first_id_at(before))


def documents_in(message: Message) -> Iterator[str]:
    """Yields the ids of the documents that a message names, at any depth."""
    for field in _document_fields(message.DESCRIPTOR):
        value = getattr(message, field.name)
        for item in value if field.is_repeated else [value]:
            yield from documents_in(item) if field.message_type else [item]


def document_of(resource: str) -> str:
    parts = resource.split("/", 3)
    return unquote(parts[-1]) if parts[2:-1] == ["documents"] else ""


@cache
def _document_fields(kind: Descriptor) -> list[FieldDescriptor]:
    """Returns the fields that lead to a document's id. Walking all would visit thousands of boxes."""
    return [
        field
        for field in kind.fields
        if field.name in ("document_id", "document_ids")
        or (field.message_type and field.message_type != kind and _document_fields(field.message_type))
    ]


def _storable(value: str) -> str:
    return value[:_LONGEST].replace("\0", "\ufffd").replace("\n", "\ufffd")
