"""This module reads the dates of a table's column. It never guesses the order of day and month."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from snowsift.documents.tabular import cells
from snowsift.errors import InvalidArgument

_FORMATS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%d%b%Y"),
    *("%B %d, %Y", "%b %d, %Y", "%B %d %Y", "%b %d %Y"),
)
_WITHOUT_DAY = ("%Y", "%Y-%m", "%Y/%m", "%m/%Y", "%m-%Y", "%B %Y", "%b %Y", "%b-%Y")
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y")
_EITHER_ORDER = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d{4}\b", re.ASCII)
_TIME = re.compile(
    r"(?:,?[ T:]+\d{1,2}:\d\d[\d:.]*\s*(?:[AaPp][Mm])?|(?<=\A\d{8})\d{4}[\d.]*)"
    r"(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?$"
)
_YEARS = range(1800, 2200)
_SAMPLE = 1000


@dataclass(frozen=True)
class DateReader:
    date_format: str = ""
    """This is the user's format for `strptime`."""
    orders: tuple[str, ...] = (*_DAY_FIRST, *_MONTH_FIRST)
    """These are the formats that a date such as 01/02/2026 may have."""

    @classmethod
    def for_column(cls, column: Iterable[str], date_format: str) -> Self:
        """Returns a reader that takes the order of day and month from dates such as 25/03/2026."""
        orders: set[tuple[str, ...]] = set()
        has_either = False
        dates = () if date_format else (cell for cell in column if not cells.is_missing(cell))
        for count, cell in enumerate(dates):
            if found := _EITHER_ORDER.match(cell):
                has_either = True
                if (int(found[1]) > 12 or int(found[2]) > 12) and _readings(cell, cls()):
                    orders.add(_DAY_FIRST if int(found[1]) > 12 else _MONTH_FIRST)
            elif count > _SAMPLE and not has_either:
                break
        return cls(date_format, orders.pop()) if len(orders) == 1 else cls(date_format)

    def read(self, cell: str) -> str:
        """Returns YYYY-MM-DD, or only YYYY-MM or YYYY if the cell says no more, or nothing for no value.

        >>> [DateReader().read(cell) for cell in ("25/03/2026 14:05", "March 2026", "2026", "NULL")]
        ['2026-03-25', '2026-03', '2026', '']
        """
        if cells.is_missing(cell):
            return ""
        readings = _readings(cells.whole(cell), self)
        if len(readings) == 1:
            return readings[0]
        fault = f"could be {' or '.join(readings)}" if readings else "cannot be read"
        fix = "Use YYYY-MM-DD, or give a date format such as '%d/%m/%Y' (--date-format)."
        if re.fullmatch(r"\d{5}(?:\.\d+)?", cell):
            fault, fix = "is a spreadsheet's count of days", "Format its column as dates, and save it again."
        raise InvalidArgument(
            f"The date {cell[:40]!r} {fault}. {fix}", reason="DATE_AMBIGUOUS" if readings else ""
        )


@lru_cache(maxsize=1 << 14)
def _readings(text: str, reader: DateReader) -> list[str]:
    """Returns every date that the text can mean."""
    with suppress(ValueError):
        return [datetime.datetime.fromisoformat(text).date().isoformat()]
    if reader.date_format and (date := _date(text, reader.date_format)):
        return [date]
    if (timeless := _TIME.sub("", text[:80])) != text:
        return _readings(timeless, reader)
    forms = () if reader.date_format else reader.orders if _EITHER_ORDER.match(text) else _FORMATS
    if dates := sorted({_date(text, form) for form in forms} - {""}):
        return dates
    return [date for form in _WITHOUT_DAY if (date := _date(text, form)) and int(date[:4]) in _YEARS][:1]


def _date(text: str, form: str) -> str:
    try:
        date = datetime.datetime.strptime(text, form).date().isoformat()  # noqa: DTZ007
    except (ValueError, re.error):
        return ""
    return date if re.search("%[djcx]", form) else date[:7] if re.search("%[mbB]", form) else date[:4]
