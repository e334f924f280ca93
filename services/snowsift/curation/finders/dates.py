"""This module finds dates. The table shows their layout, and its rows whether the day stands first."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import lru_cache
from itertools import product
from typing import Annotated, NamedTuple

from dateutil import parser
from pydantic import Field

from snowsift.curation.finders.text import FILLER, Curated, Mention, Text, count_found

_MONTHS = [names[-1] for names in parser.parserinfo.MONTHS]
_MONTH = f"(?:{'|'.join(name for names in parser.parserinfo.MONTHS for name in names)})(?![a-z])"
_DAY = r"\0{0,20}(?:[12]\d|3[01]|0?[1-9])(?!\d)(?: ?(?:st|nd|rd|th))?"
_YEAR = r"(?:1[89]|2[01])\d\d"
_GAP = r"[ ,./_-]{0,4}"
_DATE = re.compile(
    rf"(?=[\0\dadfjmnos])(?<![^\W_])(?:{_YEAR}(?:[-/.]\d\d?[-/.]\d\d?|[01]\d[0-3]\d|[-/ ]{_MONTH}[-/ ]\d\d?)"
    rf"|\d\d? ?(?P<mark>[-/.]) ?\d\d? ?(?P=mark) ?(?:{_YEAR}|\d\d)"
    rf"|{_DAY}{_GAP}(?:day )?(?:of )?{_MONTH}(?:{_GAP}(?:of )?{_YEAR}|(?:[-/ ']|, )?\d\d(?![:,]? ?\d))"
    rf"|{_MONTH}{_GAP}(?:the )?{_DAY}(?:{_GAP}{_YEAR}|(?:[-/]|, '?)\d\d)"
    rf"|(?P<month>{_MONTH}{_GAP}(?:of )?{_YEAR}|(?:0?[1-9]|1[012])[-/]{_YEAR}"
    rf"|{_YEAR}[-/](?:0[1-9]|1[012]))|(?P<year>(?:19|20)\d\d))(?!\d)",
    re.IGNORECASE,
)
_TIME = re.compile(r",?[ T:]+\d\d?:\d\d[\d:.]* ?(?:[AaPp][Mm])? ?(?:Z|UTC|[+-]\d\d:?\d\d)?$")
_LONGEST = 60
_NEW_YEAR = datetime.fromisoformat("2000-01-01")


class Written(NamedTuple):
    """Written is a date as it stands in a text, with what it means in each order of day and month."""

    span: tuple[int, int]
    form: str
    month_first: date | None
    day_first: date | None
    parts: int
    """This is 1 for a year alone, 2 for a month, and 3 for a day."""
    has_century: bool


@lru_cache(maxsize=1 << 14)
def _parsed(text: str, day_first: bool) -> date | None:
    spaced = re.sub(r"(?i)(?<=\d) ?(?:st|nd|rd|th)|\b(?:day|of|the)\b|[\W_]", " ", text)
    words = re.sub(r"(?<=\d)(?=[^\d ])|(?<=[^\d ])(?=\d)", " ", spaced).split()
    is_numeric = all(map(str.isdigit, words))
    if len(words) == 3 and len(words[0]) <= 2 and len(words[2]) == 2:
        words[2] = f"20{words[2]}"
    day_first &= is_numeric and len(words) == 3 and len(words[0]) <= 2
    try:
        read = parser.parse(" ".join(words), default=_NEW_YEAR, dayfirst=day_first).date()
    except (ValueError, OverflowError):
        return None
    # dateutil takes the other order where the given one is impossible.
    is_swapped = is_numeric and len(words) == 3 and len(words[0]) <= 2 and int(words[day_first]) != read.month
    return None if is_swapped else read


def _scan(text: Text) -> Iterator[Written]:
    for match in _DATE.finditer(text.in_digits):
        spelling = match[0].replace(FILLER, "")
        readings = _parsed(spelling, False), _parsed(spelling, True)
        if any(readings):
            form = re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", spelling))
            has_century = bool(re.search(r"\d{4}", spelling))
            parts = 1 if match["year"] else 2 if match["month"] else 3
            yield Written(text.span(*match.span()), form, *readings, parts, has_century)


@lru_cache(maxsize=1 << 14)
def read(value: str) -> Written | None:
    """Returns the date that a whole cell holds. A time of day may follow it."""
    text = Text.of(_TIME.sub("", value) if len(value) <= _LONGEST else "")
    return next((found for found in _scan(text) if found.span == (1, len(text.words) - 1)), None)


def key(value: str) -> str | None:
    """Returns what the spellings of a date share. One that can be read in two ways equals only its like."""
    if not (own := read(value)):
        return None
    days = own.month_first, own.day_first
    return " or ".join(dict.fromkeys(str(day)[: 1 + 3 * own.parts] for day in days if day))


def _order(dates: Sequence[Written]) -> bool | None:
    """Returns whether the day stands first, if the dates that can be read only one way agree on it."""
    first = Counter(not own.month_first for own in dates if not (own.month_first and own.day_first))
    return next((order for order, count in first.items() if count > 0.8 * first.total()), None)


def _fields(day: date) -> dict[str, str]:
    month = _MONTHS[day.month - 1]
    suffix = "th" if day.day in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    return {
        "<yyyy>": f"{day.year}",
        "<yy>": f"{day.year % 100:02}",
        "<mm>": f"{day.month:02}",
        "<m>": f"{day.month}",
        "<yyyymmdd>": day.isoformat().replace("-", ""),
        "<dd>": f"{day.day:02}",
        "<d>": f"{day.day}",
        "<dth>": f"{day.day}{suffix}",
        "<Month>": month,
        "<Mon>": month[:3],
        "<MONTH>": month.upper(),
        "<MON>": month[:3].upper(),
        "<month>": month.lower(),
        "<mon>": month[:3].lower(),
    }


def _layouts(value: str, day: date) -> Iterator[str]:
    """Yields each layout in which the date gives this value."""
    fields = _fields(day)
    pieces = re.findall(r"\d+(?:st|nd|rd|th)?|[^\W\d]+|.", _TIME.sub("", " ".join(value.split())))
    options = [[name for name in fields if fields[name] == piece] or [piece] for piece in pieces]
    for layout in map("".join, product(*options)):
        parts = re.findall("<(.)", layout.lower())
        if len(set(parts)) == len(parts) and not re.search(r"\d", layout):
            yield layout


@dataclass(frozen=True)
class DateFinder:
    table_day_first: bool = False
    text_day_first: bool = False
    """This order holds in a record whose own dates do not show one."""
    decade: Annotated[int, Field(ge=1800, le=2200)] = 2000
    """A year of two digits is put in the century that brings it nearest to this."""
    layouts: tuple[str, str, str] = ("", "", "<yyyy>-<mm>-<dd>")
    """These write a year, a month and a day, no finer than most of the table's. With "" it is no value."""

    @classmethod
    def learn(cls, cells: Curated, texts: Sequence[Text]) -> "DateFinder":
        curated = [(value, own) for values in cells for value in values if (own := read(value))]
        dates = [own for _, own in curated]
        years = sorted(
            day.year for own in dates if own.has_century and (day := own.month_first or own.day_first)
        )
        decade = round((years[len(years) // 50] + years[-1 - len(years) // 50]) // 2, -1) if years else 2000
        in_table, in_texts = _order(dates), _order([own for text in texts for own in text.found(_scan)])
        usual = next((order for order in (in_texts, in_table) if order is not None), False)
        options, finest = [], sorted(own.parts for own in dates)[len(dates) // 2] - 1 if dates else 2
        for table_order in (usual, not usual) if in_table is None else (in_table,):
            finder, counts = cls(table_order, usual, decade), [Counter[str]() for _ in cls.layouts]
            for value, own in curated:
                counts[own.parts - 1].update(_layouts(value, finder._date(own, table_order)))
            of_year, of_month, of_day = (
                max(own, key=own.__getitem__, default="")
                for own in (counts[min(at, finest)] for at in range(3))
            )
            finder = replace(finder, layouts=(of_year, of_month, of_day or cls.layouts[2]))
            options += [finder, replace(finder, text_day_first=not usual)]
        return max(options, key=lambda option: count_found(option, cells, texts))

    def mentions(self, text: Text) -> list[Mention]:
        dates, found = text.found(_scan), []
        day_first = self.text_day_first if (shown := _order(dates)) is None else shown
        for own in dates:
            if self.layouts[own.parts - 1]:
                day = self._date(own, day_first)
                value = self._write(day, own.parts)
                found.append(Mention(*own.span, value, value, (own.form,), day.toordinal()))
        return found

    def key(self, value: str) -> str:
        own = read(value)
        return (own and self._write(self._date(own, self.table_day_first), own.parts)) or value

    def _date(self, own: Written, day_first: bool) -> date:
        day = (own.day_first if day_first else own.month_first) or own.day_first or own.month_first
        assert day
        if own.has_century or (day.year, day.month, day.day) == (2000, 2, 29):
            return day
        return day.replace(year=day.year + 100 * round((self.decade - day.year) / 100))

    def _write(self, day: date, parts: int) -> str:
        fields = _fields(day)
        return re.sub(r"<\w+>", lambda name: fields.get(name[0], ""), self.layouts[parts - 1])
