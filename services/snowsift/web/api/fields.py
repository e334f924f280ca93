"""This module fills a request message from JSON, and from a query's or a form's fields."""

from collections.abc import Iterable
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from snowsift.errors import InvalidArgument

_AS_TEXT = ("google.protobuf.Timestamp", "google.protobuf.Duration", "google.protobuf.FieldMask")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def from_json(value: object, message: Message) -> None:
    """Adds a JSON object to the message. An unknown key is refused, since a misspelt one would be lost."""
    if not isinstance(value, dict):
        raise InvalidArgument("A request must be a JSON object.")
    try:
        json_format.ParseDict(value, message)
    except (json_format.ParseError, AttributeError, OverflowError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:600].encode(errors="replace").decode()
        raise InvalidArgument(f"The request is not valid. {cause}") from None


def from_pairs(pairs: Iterable[tuple[str, str]], message: Message) -> None:
    """Adds fields such as `details.case_id=7` to the message. A list's field is given once for each item."""
    tree: dict[str, Any] = {}
    for path, value in pairs:
        _put(tree, message.DESCRIPTOR, path, value, path[:100])
    from_json(tree, message)


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def is_scalar(field: FieldDescriptor) -> bool:
    """Returns whether JSON gives the field's value as a string, a number or a boolean."""
    return field.message_type is None or field.message_type.full_name in _AS_TEXT


def _put(tree: dict[str, Any], kind: Any, path: str, value: str, shown: str) -> None:
    name, _, rest = path.partition(".")
    field = kind.fields_by_name.get(name) or kind.fields_by_camelcase_name.get(name)
    if field is None or (rest and is_scalar(field)):
        known = ", ".join(kind.fields_by_name)
        raise InvalidArgument(f"There is no field {shown!r}. A {kind.name} has: {known}.", field=shown)
    if is_scalar(field):
        given = _BOOLEANS.get(value.lower(), value) if field.type == field.TYPE_BOOL else value
        if field.is_repeated:
            tree.setdefault(field.name, []).append(given)
        elif tree.setdefault(field.name, given) != given:
            raise InvalidArgument(f"The field {shown!r} takes one value.", field=shown)
    elif is_map(field) and rest:
        tree.setdefault(field.name, {})[rest] = value
    elif field.is_repeated or (value and not rest):
        raise InvalidArgument(f"Give the field {shown!r} in a JSON body, or its parts by name.", field=shown)
    elif rest and field.message_type:
        _put(tree.setdefault(field.name, {}), field.message_type, rest, value, shown)
    else:
        tree.setdefault(field.name, {})
