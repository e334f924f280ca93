"""This module defines version 1 of the intake message, and makes the checks that need no file."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import quote

from google.protobuf.json_format import ParseDict
from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError

from snowsift import names
from snowsift.corpus import uploads
from snowsift.errors import InvalidArgument
from snowsift.runtime.settings import Inbox
from snowsift.v1.corpus_pb2 import DocumentDetails, ImportDocumentRequest, TableColumns

Text = Annotated[str, Field(max_length=16_000, pattern="^[^\x00]*$")]
Column = Literal[
    "text_column", "id_column", "case_column", "type_column", "date_column", "date_format", "line_column"
]


class IntakeMessage(BaseModel):
    # A misspelt key such as "case_id" would otherwise lose the case silently.
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    version: Literal[1]
    corpus: Text
    inbox: Text
    path: Text
    id: Text
    revision: Annotated[StrictInt, Field(ge=1, lt=2**63)]
    case: Text | None = None
    type: Text | None = None
    date: Text | None = None
    metadata: dict[Text, Text] | None = None
    sha256: Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")] | None = None
    encoding: Text | None = None
    unpack: dict[Column, Text] | None = None

    @property
    def corpus_name(self) -> str:
        return f"corpora/{self.corpus}"

    @property
    def key(self) -> str:
        """Returns a key that all messages about one revision of one document share."""
        return names.storage_key(f"{self.corpus}\n{self.id}\n{self.revision}")

    @property
    def receipt_path(self) -> str:
        stem = quote(self.id, safe="")
        return (
            f"{self.corpus}/{stem if len(stem) <= 200 else names.storage_key(self.id)}.{self.revision}.json"
        )

    def header(self, corpus: str, size: int = 0) -> ImportDocumentRequest:
        return ImportDocumentRequest(
            parent=corpus,
            document_id=self.id,
            file_name=self.path,
            details=DocumentDetails(
                case_id=self.case or "", type=self.type or "", date=self.date or "", metadata=self.metadata
            ),
            sender_revision=self.revision,
            size_bytes=size,
            encoding=self.encoding or "",
            unpack=None if self.unpack is None else ParseDict(self.unpack, TableColumns()),
            request_id=f"intake-{self.key}",
        )


def parse(body: Any, inboxes: Mapping[str, Inbox]) -> IntakeMessage:
    if not isinstance(body, dict):
        raise InvalidArgument("The task's argument must be one JSON object.")
    try:
        message = IntakeMessage.model_validate(body)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))[:60]!a}: {e['msg']}." for e in error.errors()[:5])
        raise InvalidArgument(" ".join(faults)) from None
    if message.inbox not in inboxes:
        raise InvalidArgument(f"There is no inbox {message.inbox[:80]!r}.")
    if message.corpus not in inboxes[message.inbox].corpora:
        raise InvalidArgument(
            f"The inbox {message.inbox} is not set up for the corpus {message.corpus[:80]!r}."
        )
    if (
        "\\" in message.path
        or {"", ".", ".."} & set(message.path.split("/"))
        or not message.path.isprintable()
    ):
        raise InvalidArgument(
            "The path must lie inside the inbox: relative, separated by '/', and without '..'."
        )
    uploads.check(message.header(message.corpus_name))
    return message
