"""This module reads JSON Lines, or a JSON array of objects, as a table."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from snowsift.documents import refusals
from snowsift.documents.tabular.lines import Line, RowFault, TextLines, as_text, too_large
from snowsift.errors import UnreadableFile
from snowsift.limits import MAX_TEXT_BYTES

_MOST_KEYS = 2000
_MOST_CONTAINERS = 4_000_000


def reader(text: TextLines, is_array: bool) -> Callable[[], Iterator[Line]]:
    """Finds the objects' keys, and returns a function that yields the table's lines."""
    records = partial(_json_array if is_array else _json_lines, text)
    return partial(_keyed, records, _keys(records()))


def _json_lines(text: TextLines) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(text(), 1):
        try:
            yield number, json.loads(line, strict=False) if line.strip() else {}
        except (ValueError, RecursionError):
            yield number, None


def _json_array(text: TextLines) -> Iterator[tuple[int, object]]:
    whole, containers = io.StringIO(), 0
    for line in text():
        # An object takes up to two hundred bytes, however short it is.
        if (containers := containers + line.count("{") + line.count("[")) > _MOST_CONTAINERS:
            raise too_large(f"A JSON array may have up to {_MOST_CONTAINERS:,} objects and lists.")
        if whole.write(line) and whole.tell() > MAX_TEXT_BYTES:
            raise too_large(f"A JSON array may have up to {MAX_TEXT_BYTES >> 20} MiB, and JSON Lines more.")
    try:
        records = json.loads(whole.getvalue(), strict=False)
    except (ValueError, RecursionError) as error:
        if not whole.getvalue().rstrip().endswith("]"):
            raise refusals.truncated("JSON") from None
        raise UnreadableFile(
            f"The JSON is damaged at line {getattr(error, 'lineno', 1)}. Mend it there, or export it again.",
            reason="FILE_DAMAGED",
        ) from None
    if not records:
        raise refusals.empty()
    return enumerate(records, 1)


def _keys(records: Iterable[tuple[int, object]]) -> list[str]:
    keys: dict[str, None] = {}
    for _, record in records:
        keys.update(dict.fromkeys(record if isinstance(record, dict) else ()))
        if len(keys) > _MOST_KEYS:
            raise too_large(f"Its objects have more than the limit of {_MOST_KEYS:,} different keys.")
    if not keys:
        raise UnreadableFile(
            "It is neither JSON Lines, with a whole object on each line, nor a JSON array of objects.",
            reason="FILE_UNSUPPORTED",
        )
    return list(keys)


def _keyed(records: Callable[[], Iterator[tuple[int, object]]], keys: Sequence[str]) -> Iterator[Line]:
    """Yields a header of every key, and a line for each object."""
    yield 0, [key.strip().encode(errors="replace").decode() for key in keys]
    for number, record in records():
        if not isinstance(record, dict):
            yield number, RowFault("is not a whole JSON object.")
            continue
        try:
            # Encoding refuses the half of a surrogate pair that JSON can spell.
            yield number, [as_text(record.get(key)).encode().decode() for key in keys]
        except UnicodeError:
            yield number, RowFault("is not UTF-8 text: it has half of a surrogate pair.")
        except RecursionError:
            yield number, RowFault("is nested too deeply.")
