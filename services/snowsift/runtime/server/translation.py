"""Turns the names in a caller's request into keys, and the keys in the reply into names.

This happens once, where a call enters Snowsift. `naming` says what a key is.
"""

import re
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, TypeVar

from google.protobuf import symbol_database
from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status

from snowsift import names
from snowsift.errors import SnowsiftError
from snowsift.runtime.rpc import statuses
from snowsift.runtime.storage.database import Database
from snowsift.runtime.storage.naming import NameTable

M = TypeVar("M", bound=Message)

NAME_FIELDS = frozenset(
    {"name", "parent", "corpus", "concept", "document", "model", "operation", "resource", "target"}
    | {"tuned_on", "undoes", "table", "correction", "models"}
)
"""These fields can hold a resource name. Others may hold users' text, which is never changed."""
_ID = r"[A-Za-z0-9][\w.~-]*"
_RESOURCE = re.compile(f"corpora/({_ID})(?:/(concept|table)s/({_ID}))?")
_IN_PROSE = re.compile(f"(?:{_RESOURCE.pattern}|(corpus|concept|table) ({_ID}))(?<!\\.)")
_NEW_IDS = {
    "CreateCorpusRequest": "corpus_id",
    "CreateConceptRequest": "concept_id",
    "CreateConceptFromColumnRequest": "concept_id",
}


class Translation:
    """A Translation serves one call, and reads the table of names only if a message holds a name."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._named: dict[tuple[str, str], str] = {}
        """`_named` holds the request's keys by kind and last part, to translate an error's words."""

    def request(self, message: M) -> M:
        """Puts keys in place of the request's names."""
        _rewrite(message, self.key, self._status)
        if field := _NEW_IDS.get(message.DESCRIPTOR.name):
            parent = "corpora" if field == "corpus_id" else f"{getattr(message, 'parent', '')}/concepts"
            name = names.checked_id(getattr(message, field), field)
            setattr(message, field, names.last(self._key(field.removesuffix("_id"), parent, name)))
        return message

    def response(self, message: M) -> M:
        """Returns the reply with names in place of its keys."""
        if not _fields(message.DESCRIPTOR) or not self._table:
            return message
        copy = type(message)()
        copy.CopyFrom(message)
        _rewrite(copy, self.name, self._status)
        return copy

    def error(self, error: SnowsiftError) -> SnowsiftError:
        """Puts names in place of the keys that an error mentions."""
        if self._named and self._table:
            error.message = _IN_PROSE.sub(self._mention, error.message)
            error.operation = self.name(error.operation)
        return error

    def refresh(self) -> None:
        """Reads the names again when they are next needed, since this call has changed one."""
        vars(self).pop("_table", None)

    def key(self, name: str) -> str:
        if not (match := _RESOURCE.match(name)):
            return name
        key = self._key("corpus", "corpora", match[1])
        if match[2]:
            kind = "table" if self._table.table_key(key, match[3]) else match[2]
            key = self._key(kind, f"{key}/{kind}s", match[3])
        return key + name[match.end() :]

    def name(self, key: str) -> str:
        if not (match := _RESOURCE.match(key)):
            return key
        child = f"/{match[2]}s/{self._table.name(match[0])}" if match[2] else ""
        return f"corpora/{self._table.name(f'corpora/{match[1]}')}{child}{key[match.end() :]}"

    @cached_property
    def _table(self) -> NameTable:
        with self._database.read() as session:
            return NameTable(session)

    def _key(self, kind: str, parent: str, name: str) -> str:
        key = self._table.key(parent, name)
        self._named[kind, names.last(key)] = key
        return key

    def _mention(self, match: re.Match[str]) -> str:
        if not match[4]:
            return self.name(match[0])
        key = self._named.get((match[4], match[5]))
        return f"{match[4]} {self._table.name(key)}" if key else match[0]

    def _status(self, status: Status) -> None:
        status.CopyFrom(statuses.to_status(self.error(statuses.from_status(status))))


def _rewrite(message: Any, convert: Callable[[str], str], convert_status: Callable[[Status], None]) -> None:
    if isinstance(message, Status):
        convert_status(message)
    elif isinstance(message, Packed):
        inner = symbol_database.Default().GetSymbol(message.TypeName()).FromString(message.value)
        _rewrite(inner, convert, convert_status)
        message.Pack(inner)
    else:
        for field in _fields(message.DESCRIPTOR):
            value = getattr(message, field.name)
            if not field.message_type and field.is_repeated:
                value[:] = [convert(name) for name in value]
            elif not field.message_type:
                if value.startswith("corpora/"):
                    setattr(message, field.name, convert(value))
            elif field.is_repeated or message.HasField(field.name):
                for item in value if field.is_repeated else [value]:
                    _rewrite(item, convert, convert_status)


@cache
def _fields(kind: Descriptor) -> list[FieldDescriptor]:
    """Returns the fields that hold a name at some depth. Only these are walked, as replies can be large."""

    def holds_name(field: FieldDescriptor) -> bool:
        if inner := field.message_type:
            is_opaque = inner.full_name in ("google.protobuf.Any", "google.rpc.Status")
            return is_opaque or (inner != kind and bool(_fields(inner)))
        return (
            field.name in NAME_FIELDS
            and field.type == field.TYPE_STRING
            and (field.is_repeated == (field.name == "models"))
        )

    return list(filter(holds_name, kind.fields))
