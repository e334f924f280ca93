"""This module reads a table that gives each file its case, type, date and metadata."""

import datetime
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from snowsift.documents.tabular import columns
from snowsift.errors import InvalidArgument
from snowsift.v1.corpus_pb2 import DocumentDetails

COLUMNS = {
    "file": ("file", "filename", "filepath", "path", "document"),
    "case": ("case", "caseid", "casenumber"),
    "type": ("type", "documenttype"),
    "date": ("date", "documentdate"),
}
_DAY_FORMATS = (
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
)
_EITHER_ORDER = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
_TIME = re.compile(r",?[ T]+\d{1,2}:\d\d[\d:.]*\s*(?:[AaPp][Mm])?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?$")


@dataclass(frozen=True)
class ManifestRow:
    where: str
    file: str
    details: DocumentDetails


def read(path: Path, date_format: str = "") -> Iterator[ManifestRow]:
    """Yields the rows under the first line that has a column `file`."""
    needs = "a column `file`, beside any of case, type, date and others"
    for row in columns.read(path, COLUMNS, lambda has: "file" in has and len(has) > 1, needs):
        if "file" not in row.values:
            raise InvalidArgument(f"{row.where} names no file.")
        file = columns.file_id(row.values.pop("file"))
        yield ManifestRow(row.where, file, details(row.values, row.where, date_format))


def details(values: Mapping[str, str], where: str, date_format: str) -> DocumentDetails:
    """Returns a row's details. The message about a date that cannot be read begins with `where`."""
    rest = dict(values)
    date = _date(rest.pop("date"), where and f"{where}: ", date_format) if "date" in rest else ""
    return DocumentDetails(case_id=rest.pop("case", ""), type=rest.pop("type", ""), date=date, metadata=rest)


def _date(text: str, where: str, date_format: str) -> str:
    days = _days(text, date_format)
    if len(days) == 1:
        return days[0]
    fault = f"could be {' or '.join(days)}" if days else "cannot be read"
    fix = "Use YYYY-MM-DD, or give a date format such as '%d/%m/%Y' (--date-format)."
    if re.fullmatch(r"\d{5}(?:\.\d+)?", text):
        fault, fix = "is a spreadsheet's count of days", "Format its column as dates, and save it again."
    raise InvalidArgument(
        f"{where}The date {text[:40]!r} {fault}. {fix}", reason="DATE_AMBIGUOUS" if days else ""
    )


@lru_cache(maxsize=1 << 14)
def _days(text: str, date_format: str) -> list[str]:
    """Returns every day that the text can mean."""
    with suppress(ValueError):
        return [datetime.datetime.fromisoformat(text).date().isoformat()]
    if date_format and (day := _day(text, date_format)):
        return [day]
    if (timeless := _TIME.sub("", text[:80])) != text:
        return _days(timeless, date_format)
    forms = () if date_format else (*_DAY_FORMATS, *_EITHER_ORDER)
    return sorted({_day(text, form) for form in forms} - {""})


def _day(text: str, form: str) -> str:
    try:
        return datetime.datetime.strptime(text, form).date().isoformat()  # noqa: DTZ007
    except (ValueError, re.error):
        return ""
