"""This module defines a document as another system sends it: with its id, patient, version and status."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from snowsift.v1.corpus_pb2 import DocumentDetails

ADDENDUM = "/addendum-"
"""An addendum that is sent under its parent's id gets that id, then this, then a mark of its text."""

UNIQUE_LENGTH = 16
"""A shorter id of a FHIR resource, such as "1", may be in use on other servers too."""


class Status(IntEnum):
    """The statuses are in the order in which a document passes through them."""

    PRELIMINARY = 1
    FINAL = 2
    CORRECTED = 3
    WITHDRAWN = 4
    """The sender has cancelled or superseded the document, or entered it in error."""


@dataclass(frozen=True)
class SentDocument:
    """A sent document is one of the documents in a message, a batch or a bundle."""

    id: str
    """The id is the sender's, with the authority that assigned it."""
    content: bytes
    """This is a file of the same format that holds this document alone, and all that is needed to read it."""
    details: DocumentDetails = field(default_factory=DocumentDetails)
    """The case is the patient. The metadata has the key `encounter`."""
    status: Status = Status.FINAL
    version: int = 0
    """This is the sender's own count of the document's versions, or zero."""
    changed: datetime | None = None
    """This is when the sender last changed the document, which is not when it was sent."""
    replaces: tuple[str, ...] = ()
    """These are the ids of other documents whose place this one takes."""
    addendum_to: str = ""
    place: str = ""
    """The place says where the document is within its file, such as " message 7"."""
    fault: str = ""
    """The fault says why the document cannot be read."""
    sender: str = ""
    """This names the sending facility. No other may change the document."""
    sent: datetime | None = None
    """The time of sending orders two versions that nothing else tells apart."""
    is_edit: bool = False
    """This is true if the message says that it changes a document which was sent before."""
    has_text: bool = True
    """This is false if the message gives only a status, whatever remarks come with that."""
    is_document: bool = True
    """This is false for a message that is about something else, such as an admission."""
    aliases: tuple[str, ...] = ()
    """A replacement, an addendum or a withdrawal may name this document by one of these."""
    address: str = ""
    """This is a FHIR resource's `Type/id`, after the URL of its server if that is known."""
    patient_address: str = ""
    """This is the address of the patient's resource, where the case may be a record number."""
    clues: Mapping[str, str] = field(default_factory=dict)
    """These can show that two servers share an address: `name`, `custodian_id`, `custodian` and `date`."""
    parts: tuple[str, ...] = ()
    """These name a result's observations. `code|2` stands for those of one specimen or sub-id."""
    is_partial: bool = False
    """This is true if the message corrects or deletes some parts, and so may leave others out."""


def qualified(value: str, authority: str) -> str:
    """Returns an id with its assigning authority, so that two hospitals' 12345 stay apart.

    An OID is spelt alike whether it comes from HL7 v2, FHIR or CDA.
    """
    authority = authority.removeprefix("urn:oid:").removeprefix("urn:uuid:")
    return f"{authority}|{value}" if authority and value else value
