"""This module builds the ACK that answers a message, in HL7's original mode."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from typing import Any

import hl7

HEADER_BYTES = 4096
_MSH = re.compile(rb"MSH([!-/:-@\[-`{-~])([!-/:-@\[-`{-~]{4,5})\1[^\r\n\x0b\x1c]*")
_STAND_IN = b"MSH|^~\\&|||||||||P|2.5.1"
_FIELDS = 18
# MSA-3 and ERR-8 may be no longer than these.
_SHORT_CAUSE, _CAUSE = 80, 250


class Condition(Enum):
    """These are the conditions of HL7's table 0357 that Snowsift reports."""

    SEGMENT_SEQUENCE_ERROR = 100
    REQUIRED_FIELD_MISSING = 101
    DATA_TYPE_ERROR = 102
    TABLE_VALUE_NOT_FOUND = 103
    DUPLICATE_KEY_IDENTIFIER = 205
    APPLICATION_INTERNAL_ERROR = 207


@dataclass(frozen=True)
class Result:
    code: str
    """AA says that the message is stored, AE that its content is refused, and AR that it was not taken."""
    cause: str = ""
    condition: Condition = Condition.APPLICATION_INTERNAL_ERROR


ACCEPTED = Result("AA")


def acknowledgement(message: bytes, result: Result) -> bytes:
    """Returns the ACK for a message, of which only the start is needed.

    What it repeats of the header keeps its bytes, so that it is right in any character set.
    """
    header = _header(message)
    ack, source = header.create_ack(result.code), header.segment("MSH")
    separator, component = header.separators[1], header.separators[3]
    own = str(ack.segment("MSH")).split(separator)
    own[6] = datetime.now(UTC).strftime("%Y%m%d%H%M%S%z")
    own += [""] * 5 + [str(source(18))] if str(source(18)) else []
    lines = [own, ["MSA", result.code, str(source(10))]]
    if result.cause:
        cause = result.cause.encode("ascii", "replace").decode()
        lines[1].append(header.escape(_shortened(cause, _SHORT_CAUSE)))
        code = [str(result.condition.value), result.condition.name.replace("_", " ").capitalize(), "HL70357"]
        text = header.escape(_shortened(cause, _CAUSE))
        if str(source(12)) < "2.5":
            code[1] = text
            lines.append(["ERR", component * 3 + header.separators[4].join(code)])
        else:
            lines.append(["ERR", "", "", component.join(code), "E", "", "", "", text])
    return "".join(f"{separator.join(fields)}\r" for fields in lines).encode("latin-1")


def _header(message: bytes) -> Any:
    """Returns the MSH with every field that an ACK repeats, or a stand-in if there is none."""
    found = _MSH.search(message[:HEADER_BYTES])
    is_valid = found and len(set(found[1] + found[2])) == 1 + len(found[2])
    line = (found[0] if found and is_valid else _STAND_IN).decode("latin-1")
    fields = (line.split(line[3]) + [""] * _FIELDS)[:_FIELDS]
    fields[8] += line[4] * 2
    return hl7.parse(line[3].join([*fields, "."]))


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."
