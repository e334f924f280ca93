"""Reads a table that gives each file its case, type, date and metadata, as a spreadsheet saves it."""

import csv
import datetime
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from snowsift.common.errors import InvalidArgument
from snowsift.v1.corpus_pb2 import DocumentDetails

_COLUMNS = {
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
Cells = Sequence[str]


@dataclass(frozen=True)
class Entry:
    where: str
    file: str
    details: DocumentDetails


def read(path: Path, date_format: str = "") -> Iterator[Entry]:
    """The rows under the first line that has a column `file`."""
    headings, rows = _table(path)
    for number, cells in rows:
        where = f"{path.name} line {number}"
        if any(cells[len(headings) :]):
            raise InvalidArgument(
                f"{where} has more cells than the header. Quote a cell that holds the separator."
            )
        values = {heading: cell for heading, cell in zip(headings, cells, strict=False) if heading and cell}
        if values and "file" not in values:
            raise InvalidArgument(f"{where} names no file.")
        if values and list(map(_column, cells)) != headings:
            file = unicodedata.normalize("NFC", values.pop("file")).replace("\\", "/").removeprefix("./")
            yield Entry(where, file, details(values, where, date_format))


def details(values: Mapping[str, str], where: str, date_format: str) -> DocumentDetails:
    rest = dict(values)
    date = _date(rest.pop("date"), where, date_format) if "date" in rest else ""
    return DocumentDetails(case_id=rest.pop("case", ""), type=rest.pop("type", ""), date=date, metadata=rest)


def _table(path: Path) -> tuple[list[str], list[tuple[int, Cells]]]:
    for rows in _readings(path):
        for at, (_, cells) in enumerate(rows):
            headings = list(map(_column, cells))
            if "file" in headings and sum(map(bool, headings)) > 1:
                if twice := [name for name in headings if name and headings.count(name) > 1]:
                    raise InvalidArgument(f"{path.name} has more than one column for {twice[0]!r}.")
                return headings, rows[at + 1 :]
    raise InvalidArgument(f"{path.name} needs a column `file`, beside any of case, type, date and others.")


def _readings(path: Path) -> Iterator[list[tuple[int, Cells]]]:
    """The numbered rows of each sheet, or under each separator."""
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            import openpyxl

            for sheet in openpyxl.load_workbook(path, data_only=True).worksheets:
                yield [(number, list(map(_cell, row))) for number, row in enumerate(sheet.values, 1)]
            return
        text = path.read_text("utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            yield [(reader.line_num, list(map(_cell, row))) for row in reader]
    except UnicodeDecodeError:
        raise InvalidArgument(f'{path.name} is not UTF-8 text. Save it as "CSV UTF-8" or as XLSX.') from None
    except (zipfile.BadZipFile, KeyError, csv.Error):
        raise InvalidArgument(
            f"{path.name} is damaged, or is not the kind of table that its name says."
        ) from None
    except OSError as error:
        raise InvalidArgument(f"{path}: {error.strerror}.") from None


def _cell(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value).strip()


def _column(heading: str) -> str:
    key = re.sub("[ _-]", "", heading.casefold())
    return next((name for name, spellings in _COLUMNS.items() if key in spellings), heading)


def _date(text: str, where: str, date_format: str) -> str:
    with suppress(ValueError):
        return datetime.datetime.fromisoformat(text).date().isoformat()
    days = set()
    for form in [date_format] if date_format else [*_DAY_FORMATS, *_EITHER_ORDER]:
        with suppress(ValueError, re.error):
            days.add(datetime.datetime.strptime(text, form).date().isoformat())  # noqa: DTZ007
    if len(days) == 1:
        return days.pop()
    fault = f"could be {' or '.join(sorted(days))}" if days else "cannot be read"
    raise InvalidArgument(
        f"{where}: the date {text!r} {fault}. Use YYYY-MM-DD, or a --date-format such as '%d/%m/%Y'."
    )
